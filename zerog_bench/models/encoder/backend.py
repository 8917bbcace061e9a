"""What the encoder needs from the library or service that computes its embeddings."""

from collections.abc import Sequence
from typing import Literal, Protocol

import torch
from pydantic import BaseModel

Pooling = Literal["model", "first", "mean", "last"]
"""The model's own, or else the last hidden state of the first token, of all, or of the last."""


class Facts(BaseModel):
    """What only a loaded model can tell. It is cached, so that the model need not load again."""

    parameters: int
    max_tokens: int
    blind_poolings: list[Pooling]
    """The poolings that give one vector to all texts that start alike."""
    is_transformer: bool = True


class Backend(Protocol):
    """A loaded model. `Encoder` adds the cache, the timing and the check of the pooling."""

    @property
    def facts(self) -> Facts: ...

    def embed(self, texts: Sequence[str], pooling: Pooling, prefix: str) -> torch.Tensor:
        """texts × width, fp32, on the device. A `prefix` replaces the model's own prompt."""
