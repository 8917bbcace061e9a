"""The frozen encoder that methods share, with its cache. The model loads only on a cache miss."""

import hashlib
import logging
import zipfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np
import torch
from numpy.typing import NDArray

from zerog_bench.errors import UsageError, unknown
from zerog_bench.models.encoder.backend import Backend, Facts, Pooling
from zerog_bench.models.encoder.model_files import DEFAULT_ENCODER, EncoderFiles
from zerog_bench.system.files import atomic, cache_dir, digest, write_text
from zerog_bench.system.hardware import Hardware
from zerog_bench.system.meters import Clock
from zerog_bench.version import HARNESS

if TYPE_CHECKING:
    from zerog_bench.models.encoder.trainable import TrainableEncoder

log = logging.getLogger(__name__)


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
        key = digest([files.revision, self._max_tokens, HARNESS])
        self._facts_file = cache_dir() / "encoders" / f"{key}.json"
        self._known_facts = None if metered else _read_facts(self._facts_file)

    @property
    def parameter_count(self) -> int:
        return self._facts.parameters

    @property
    def max_tokens(self) -> int:
        """What texts are cut to: the length that was asked for, or the model's limit if lower."""
        return self._facts.max_tokens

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
            path = _entry_path(texts, *how, self._hardware.describe())
            if entry := read_entry(path):
                vectors, seconds = torch.from_numpy(entry[0]).to(self._hardware.device), entry[1]
            else:
                start = self._clock.now()
                vectors = self._backend.embed(texts, pooling, prefix)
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

    @cached_property
    def _backend(self) -> Backend:
        return self._load()

    @property
    def _facts(self) -> Facts:
        return self._known_facts or self._backend.facts

    def _load(self) -> Backend:
        # Loading may draw random numbers, and whether it happens depends on the cache.
        with self._clock.paused(), torch.random.fork_rng(devices=[]):
            from zerog_bench.models.encoder.loading import load

            backend = load(self._files, self._max_tokens, self._hardware)
            self._known_facts = backend.facts  # This first pass also reads the weights from disk.
            if _read_facts(self._facts_file) != backend.facts:
                write_text(self._facts_file, backend.facts.model_dump_json())
        return backend

    def _check_pooling(self, pooling: Pooling) -> None:
        if pooling not in get_args(Pooling):
            raise unknown("pooling", pooling, get_args(Pooling))
        if pooling != "model" and not self._facts.is_transformer:
            raise UsageError(
                f"The encoder '{self.name}' is not one transformer, and has its own pooling alone. "
                "Add --set METHOD.pooling=model."
            )
        if pooling in self._facts.blind_poolings:
            raise UsageError(
                f"Under the encoder '{self.name}', a text's vector is that of its first token, "
                "which in a decoder sees nothing of the rest. Choose another pooling, as with "
                f"--set METHOD.pooling=last, or a bidirectional encoder such as {DEFAULT_ENCODER}."
            )


def _read_facts(path: Path) -> Facts | None:
    try:
        return Facts.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return None


def _entry_path(texts: Sequence[str], *how: object) -> Path:
    """The cache's file for a whole list of texts.

    A vector's last digits depend on the rest of its batch, so sharing single texts would make a
    result depend on what had run before.
    """
    content = hashlib.sha256()
    for text in texts:
        raw = text.encode(errors="surrogatepass")
        content.update(len(raw).to_bytes(8) + raw)
    return cache_dir() / "embeddings" / f"{content.hexdigest()[:24]}-{digest(how)}.npz"


def read_entry(path: Path) -> tuple[NDArray[np.float32], float] | None:
    """The cached vectors, and the seconds that they took."""
    if not path.exists():
        return None
    try:
        with path.open("rb") as stream, np.load(stream) as entry:
            return entry["vectors"], float(entry["seconds"])
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError, OSError):
        log.warning("The cached embedding %s is damaged, and is computed again.", path)
        return None


def write_entry(path: Path, vectors: NDArray[np.float32], seconds: float) -> None:
    with atomic(path) as scratch, scratch.open("wb") as stream:
        np.savez(stream, vectors=vectors, seconds=seconds)
