"""Each scores the 2 × P pairs of a target, and returns P numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from zerog_bench import Context, Graph, LinkTarget, Settings

_PAIRS_AT_ONCE = 2**14


@dataclass
class TextCosine:
    settings: Settings
    context: Context

    def fit(self, sources: Sequence[Graph]) -> None:
        self.context.report_parameters(trainable=0, total=self.context.encoder.parameter_count)

    def predict_links(self, target: LinkTarget) -> Tensor:
        vectors = self.context.encoder.embed(target.texts)
        blocks = torch.tensor(target.pairs, device=vectors.device).split(_PAIRS_AT_ONCE, dim=1)
        return torch.cat([torch.cosine_similarity(*vectors[pairs]) for pairs in blocks])


@dataclass
class CommonNeighbours:
    settings: Settings
    context: Context

    def fit(self, sources: Sequence[Graph]) -> None:
        self.context.report_parameters(trainable=0, total=0)

    def predict_links(self, target: LinkTarget) -> NDArray[np.float32]:
        adjacency = target.adjacency()
        blocks = np.hsplit(
            target.pairs, range(_PAIRS_AT_ONCE, target.pairs.shape[1], _PAIRS_AT_ONCE)
        )
        return np.concatenate([(adjacency[a] * adjacency[b]).sum(axis=1) for a, b in blocks])
