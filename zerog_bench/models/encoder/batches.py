"""Texts to tokens, once, and tokens to length-sorted batches with next to no padding."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Tokens = NDArray[np.int32]

_CHARACTERS_PER_TOKEN = 100  # Far above real text; it only keeps a giant text from stalling.
_TEXTS_AT_ONCE = 2048


def distinct(texts: Sequence[str]) -> tuple[list[str], list[int]]:
    """The distinct texts, and the position among them of each text."""
    positions: dict[str, int] = {}
    inverse = [positions.setdefault(text, len(positions)) for text in texts]
    return list(positions), inverse


def tokenise(transformer: Any, texts: Sequence[str], prompt: str, max_tokens: int) -> list[Tokens]:
    """Each text's tokens. sentence-transformers knows the model's own way to add a prompt."""
    unpadded = {
        "common": {"return_tensors": None},
        "text": {"padding": False, "truncation": True, "max_length": max_tokens},
    }
    tokens = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        # A bare string could be taken for the address of an image.
        chunk = [
            {"text": text.strip()[: max_tokens * _CHARACTERS_PER_TOKEN]}
            for text in texts[start : start + _TEXTS_AT_ONCE]
        ]
        encoded = transformer.preprocess(chunk, prompt=prompt, processing_kwargs=unpadded)
        # A tokenizer that adds no marks of its own gives an empty text no token.
        tokens += [np.array(ids or [0], dtype=np.int32) for ids in encoded["input_ids"]]
    return tokens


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
