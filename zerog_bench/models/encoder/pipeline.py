"""An encoder that is not one transformer and its pooling, such as a table of static embeddings."""

from collections.abc import Sequence
from typing import Any

import torch
from sentence_transformers.sentence_transformer.modules import StaticEmbedding

from zerog_bench.models.encoder.facts import Facts, Pooling


class Pipeline:
    """sentence-transformers runs it whole, in fp32. It has its own pooling alone."""

    def __init__(self, modules: Any, max_tokens: int) -> None:
        self._modules = modules
        self._max_tokens = min(max_tokens, modules.max_seq_length or max_tokens)
        if isinstance(modules[0], StaticEmbedding):
            modules.tokenizer.enable_truncation(self._max_tokens)
        else:
            modules.max_seq_length = self._max_tokens

    def facts(self) -> Facts:
        return Facts(
            parameters=sum(weights.numel() for weights in self._modules.parameters()),
            max_tokens=self._max_tokens,
            blind_poolings=[],
            is_transformer=False,
        )

    def embed(self, texts: Sequence[str], pooling: Pooling, prefix: str = "") -> torch.Tensor:
        """texts × width."""
        vectors = self._modules.encode(
            list(texts) or [""], prompt=prefix or None, show_progress_bar=False
        )
        return torch.tensor(vectors[: len(texts)], device=self._modules.device)
