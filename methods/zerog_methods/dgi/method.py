"""Deep Graph Infomax (Veličković et al., 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from zerog_bench import Context, Graph, Target
from zerog_methods.adjacency import propagation_matrix
from zerog_methods.dgi import InfomaxSettings
from zerog_methods.infomax import contrast, infomax_network, minimise
from zerog_methods.matching import match_classes


@dataclass
class DGI:
    settings: InfomaxSettings
    context: Context

    def fit(self, sources: Sequence[Graph]) -> None:
        """All learning is on the target."""

    def predict(self, target: Target) -> Tensor:
        return match_classes(*self.embed(target))

    def embed(self, target: Target) -> tuple[Tensor, Tensor]:
        """Train a new network on the target, and return nodes × width and classes × width."""
        features = self.context.encoder.embed(target.texts)
        adjacency = propagation_matrix(target.adjacency(), features.device)
        network = infomax_network(features.shape[1]).to(features.device)

        def loss(step: int) -> Tensor:
            real, corrupted, summary = network(features, adjacency)
            return contrast(network, real, corrupted, summary)

        minimise(loss, network, self.settings, self.context)
        with torch.no_grad():
            return network.encoder(features, adjacency), self.context.encoder.embed(
                target.class_texts
            )
