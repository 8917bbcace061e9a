"""An encoder that learns, within a bound on the memory of a step."""

import logging
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np
import torch

from zerog_bench.errors import UsageError
from zerog_bench.models.encoder.backend import Pooling
from zerog_bench.models.encoder.backward import Batches, JoinBatches
from zerog_bench.models.encoder.batches import Tokens, by_length, distinct
from zerog_bench.models.encoder.dropout import SeededDropout
from zerog_bench.models.encoder.network import Network
from zerog_bench.system.meters import Clock

log = logging.getLogger(__name__)

T = TypeVar("T")

_FLOATS_PER_TOKEN = 24  # Held for the backward pass, for each layer and unit of width.
_SHARE_OF_FREE_MEMORY = 0.4


class TrainableEncoder:
    """Embeddings from a model that starts frozen, with its own dropout off."""

    def __init__(self, network: Network, clock: Clock, pooling: Pooling, prefix: str) -> None:
        self._network = network
        self._pooling, self._prefix = pooling, prefix
        self._clock = clock
        self._tokens: dict[str, Tokens] = {}
        config = self.model.config
        token_bytes = 4 * _FLOATS_PER_TOKEN * config.hidden_size * config.num_hidden_layers
        affordable = int(_SHARE_OF_FREE_MEMORY * network.hardware.free_bytes() / token_bytes)
        self.token_budget = network.hardware.token_budget or affordable

    @property
    def model(self) -> Any:
        """The transformers model, to be changed in place: add adapters, or unfreeze weights."""
        return self._network.model

    def __call__(self, texts: Sequence[str]) -> torch.Tensor:
        """texts × width, fp32, with gradients. Each distinct text is encoded once.

        Batches past the token budget drop their activations, and the backward pass computes
        them again with the same dropout. So on a CPU the budget changes no bit of the result.
        """
        if self.model.training:  # Fused attention would draw dropout that cannot be repeated.
            raise UsageError("Keep the encoder in eval mode, and switch single dropouts on.")
        unique, inverse = distinct(texts)
        new = [text for text in unique if text not in self._tokens]
        network, pooling = self._network, self._pooling
        self._tokens.update(zip(new, network.tokenise(new, pooling, self._prefix), strict=True))
        tokens = [self._tokens[text] for text in unique]
        batches = list(by_length(tokens, network.batch_tokens))
        seeds = torch.randint(2**62, (len(batches),)).tolist()
        encode_batch = network.one_pass(pooling, self._prefix)

        def encode(number: int) -> torch.Tensor:
            with SeededDropout(seeds[number], network.hardware.device):
                return encode_batch([tokens[position] for position in batches[number]])

        sizes = np.cumsum([len(batch) * len(tokens[batch[0]]) for batch in batches])
        work = Batches(encode, list(sizes <= self.token_budget), partial(network.workers, pooling))
        states = JoinBatches.apply(work, *(p for p in self.model.parameters() if p.requires_grad))
        rows = torch.from_numpy(np.concatenate(batches).argsort()[inverse])
        return states.index_select(0, rows.to(states.device))

    def within_memory(self, step: Callable[[], T]) -> T:
        """Run a forward and backward pass; out of GPU memory, again with half the budget."""
        while True:
            self.model.zero_grad()
            try:
                with torch.random.fork_rng(devices=[]):  # A second try draws the same dropout.
                    return step()
            except torch.OutOfMemoryError:
                if self.token_budget == 0:
                    raise
            large = self.token_budget > self._network.batch_tokens
            self.token_budget = self.token_budget // 2 if large else 0
            log.warning("Out of memory; trying a budget of %d tokens.", self.token_budget)
            torch.cuda.empty_cache()

    def embed(self, texts: Sequence[str]) -> torch.Tensor:
        """texts × width, fp32, without gradients."""
        return self._network.embed(texts, self._pooling, self._prefix)

    def finished(self) -> Callable[[Sequence[str]], torch.Tensor]:
        """`embed` for a model that will change no more.

        It keeps its last two answers, a target's nodes and its classes, so that a grid over a
        prediction setting encodes them once. Each use is charged the seconds that they took.
        """
        network, clock, how = self._network, self._clock, (self._pooling, self._prefix)

        @lru_cache(maxsize=2)
        def timed(texts: tuple[str, ...]) -> tuple[torch.Tensor, float]:
            start = clock.now()
            return network.embed(texts, *how), clock.now() - start

        def embed(texts: Sequence[str]) -> torch.Tensor:
            with clock.paused():
                vectors, seconds = timed(tuple(texts))
            clock.add(seconds)
            return vectors.clone()

        return embed
