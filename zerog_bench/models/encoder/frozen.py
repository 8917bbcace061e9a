"""The frozen encoder that methods share. Its libraries are imported only to load the model."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, get_args

import torch

from zerog_bench.errors import UsageError, unknown
from zerog_bench.models.encoder.cache import entry_path, read_entry, write_entry
from zerog_bench.models.encoder.facts import Facts, Pooling, read_facts, write_facts
from zerog_bench.models.encoder.model_files import DEFAULT_ENCODER, EncoderFiles
from zerog_bench.system.hardware import Hardware
from zerog_bench.system.meters import Clock
from zerog_bench.version import HARNESS

if TYPE_CHECKING:
    from zerog_bench.models.encoder.network import Network
    from zerog_bench.models.encoder.pipeline import Pipeline
    from zerog_bench.models.encoder.trainable import TrainableEncoder


class Encoder:
    """What a method gets as `context.encoder`."""

    def __init__(
        self,
        files: EncoderFiles,
        max_tokens: int,
        prefix: str,
        hardware: Hardware,
        clock: Clock,
        metered: bool,
    ) -> None:
        """With `metered`, the model is loaded even where the cache would do, to count as memory."""
        self.name = files.name
        self._files = files
        self._max_tokens, self._prefix = files.tokens_read(max_tokens), prefix
        self._hardware = hardware
        self._clock = clock
        self._facts = None if metered else read_facts(files, self._max_tokens)

    def _load(self) -> "Network | Pipeline":
        # Loading may draw random numbers, and happens or not as the cache has it.
        with self._clock.paused(), torch.random.fork_rng(devices=[]):
            from zerog_bench.models.encoder.loading import load

            network = load(self._files, self._max_tokens, self._hardware)
            self._facts = network.facts()  # This first pass also reads the weights from disk.
            write_facts(self._files, self._max_tokens, self._facts)
        return network

    @cached_property
    def _network(self) -> "Network | Pipeline":
        return self._load()

    def _known(self) -> Facts:
        if self._facts is None:
            _ = self._network
        assert self._facts is not None
        return self._facts

    @property
    def parameter_count(self) -> int:
        return self._known().parameters

    @property
    def max_tokens(self) -> int:
        """What texts are cut to: the length that was asked for, or the model's limit if lower."""
        return self._known().max_tokens

    def embed(
        self, texts: Sequence[str], *, pooling: Pooling = "model", prefix: str = ""
    ) -> torch.Tensor:
        """texts × width, fp32, on the device. Cached on disk by content.

        `prefix` takes the place of the suite's, and that of the model's own default prompt.
        """
        if isinstance(texts, str):
            raise TypeError("embed takes a list of texts, not one text.")
        self._check_pooling(pooling)
        prefix = prefix or self._prefix
        with self._clock.paused():
            how = (self._files.revision, self._max_tokens, pooling, prefix, HARNESS)
            path = entry_path(texts, *how, self._hardware.describe())
            if entry := read_entry(path):
                vectors, seconds = torch.from_numpy(entry[0]).to(self._hardware.device), entry[1]
            else:
                start = self._clock.now()
                vectors = self._network.embed(texts, pooling, prefix)
                seconds = self._clock.now() - start
                write_entry(path, vectors.cpu().numpy(), seconds)
        self._clock.add(seconds)
        return vectors

    def trainable(self, *, pooling: Pooling = "first") -> "TrainableEncoder":
        """A private copy to fine-tune. It never touches the cached embeddings."""
        network = self._load()
        from zerog_bench.models.encoder.network import Network
        from zerog_bench.models.encoder.trainable import TrainableEncoder

        if not isinstance(network, Network):
            raise UsageError(f"The encoder '{self.name}' is not one transformer that can be tuned.")
        self._check_pooling(pooling)
        return TrainableEncoder(network, self._clock, pooling, self._prefix)

    def _check_pooling(self, pooling: Pooling) -> None:
        if pooling not in get_args(Pooling):
            raise unknown("pooling", pooling, get_args(Pooling))
        if pooling != "model" and not self._known().is_transformer:
            raise UsageError(
                f"The encoder '{self.name}' is not one transformer, and has its own pooling alone. "
                "Add --set METHOD.pooling=model."
            )
        if pooling in self._known().blind_poolings:
            raise UsageError(
                f"Under the encoder '{self.name}', a text's vector is that of its first token, "
                "which in a decoder sees nothing of the rest. Choose another pooling, as with "
                f"--set METHOD.pooling=last, or a bidirectional encoder such as {DEFAULT_ENCODER}."
            )
