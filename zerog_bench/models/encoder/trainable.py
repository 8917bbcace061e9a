"""An encoder that learns, within a bound on the memory of a step."""

import logging
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np
import torch

from zerog_bench.errors import UsageError
from zerog_bench.models.encoder.backend import Pooling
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
            with torch.enable_grad(), SeededDropout(seeds[number], network.hardware.device):
                return encode_batch([tokens[position] for position in batches[number]])

        sizes = np.cumsum([len(batch) * len(tokens[batch[0]]) for batch in batches])
        held = sizes <= self.token_budget
        weights = [tensor for tensor in self.model.parameters() if tensor.requires_grad]
        states = _JoinBatches.apply(encode, held, partial(network.map_batches, pooling), *weights)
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


class _JoinBatches(torch.autograd.Function):
    """The states of all batches as one tensor, with activations only for the `held` batches.

    `encode` gives a batch's states by its number, with the same bits at every call. Gradients are
    summed in the batches' order, so neither `held` nor the number of cores changes a bit.
    """

    @staticmethod
    def forward(ctx: Any, encode: Any, held: Any, map_batches: Any, *weights: Any) -> Any:
        def first_pass(number: int) -> Any:
            states = encode(number)
            return states if held[number] else states.detach()

        ctx.encode, ctx.held, ctx.map_batches, ctx.weights = encode, held, map_batches, weights
        ctx.states = list(map_batches(first_pass, range(len(held))))
        return torch.cat(ctx.states)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> Any:
        parts = gradient.split([len(states) for states in ctx.states])

        def differentiate(number: int) -> tuple[torch.Tensor, ...]:
            states = ctx.states[number] if ctx.held[number] else ctx.encode(number)
            return torch.autograd.grad(states, ctx.weights, parts[number], materialize_grads=True)

        totals = [torch.zeros_like(weights) for weights in ctx.weights]
        for gradients in ctx.map_batches(differentiate, range(len(parts))):
            for total, part in zip(totals, gradients, strict=True):
                total += part
        return None, None, None, *totals
