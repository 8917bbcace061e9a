"""Sorts texts into batches with next to no padding, and spreads the batches over the cores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Tokens = NDArray[np.int32]


def distinct(texts: Sequence[str]) -> tuple[list[str], list[int]]:
    """The distinct texts, and the position among them of each text."""
    positions: dict[str, int] = {}
    inverse = [positions.setdefault(text, len(positions)) for text in texts]
    return list(positions), inverse


def by_length(tokens: Sequence[Tokens], batch_tokens: int) -> Iterator[NDArray[np.int64]]:
    """Yield the positions of each batch, longest texts first."""
    lengths = np.array([len(ids) for ids in tokens])
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        size = max(1, batch_tokens // lengths[order[start]])
        yield order[start : start + size]
        start += size


def pad(tokens: Sequence[Tokens], pad_id: int, device: str) -> dict[str, torch.Tensor]:
    """A model's inputs, each texts × longest."""
    lengths = np.array([len(ids) for ids in tokens])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, dtype=np.int64)
    ids[mask] = np.concatenate(tokens)
    return {
        "input_ids": torch.from_numpy(ids).to(device),
        "attention_mask": torch.from_numpy(mask).long().to(device),
    }


def map_on_cores(function: Callable[[Any], Any], batches: Iterable[Any]) -> Iterator[Any]:
    """A `map` in which each core takes whole batches.

    That beats spreading each operation over all cores: no core waits for another after every small
    operation, which costs a tenth on an idle machine and several times the work on a busy one.
    """
    threads = torch.get_num_threads()
    if threads == 1:
        yield from map(function, batches)
        return
    try:
        yield from _pool(threads).map(function, batches)  # Ctrl-C cancels those not yet begun.
    finally:
        torch.set_num_threads(threads)  # Otherwise new threads would inherit the workers' one core.


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """A pool that lasts, because the allocator keeps the memory that a thread frees for it."""
    return ThreadPoolExecutor(threads, initializer=_use_one_core)


def _use_one_core() -> None:
    torch.get_num_threads()  # Settles this thread's default first, which would overrule ours.
    torch.set_num_threads(1)
