"""GraphCL (You et al., 2020), in its node-level form."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zerog_bench import Context, Graph, Target
from zerog_methods.adjacency import propagation_matrix
from zerog_methods.graphcl import GraphCLSettings
from zerog_methods.graphcl.views import AUGMENTATIONS
from zerog_methods.infomax import contrast, infomax_network, minimise, summarise
from zerog_methods.matching import match_classes


@dataclass
class GraphCL:
    settings: GraphCLSettings
    context: Context

    def fit(self, sources: Sequence[Graph]) -> None:
        """All learning is on the target."""

    def predict(self, target: Target) -> Tensor:
        return match_classes(*self.embed(target))

    def embed(self, target: Target) -> tuple[Tensor, Tensor]:
        """Train a new network on the target, and return nodes × width and classes × width."""
        features, edges = self.context.encoder.embed(target.texts), target.adjacency()
        adjacency = propagation_matrix(edges, features.device)
        network = infomax_network(features.shape[1]).to(features.device)
        augment = AUGMENTATIONS[self.settings.augmentation]

        def summary_of_a_view(rng: np.random.Generator) -> Tensor:
            nodes, links = augment(features, edges, self.settings.ratio, rng)
            return summarise(network.encoder(nodes, propagation_matrix(links, features.device)))

        def loss(step: int) -> Tensor:
            rng = np.random.default_rng([self.context.seed, step])
            real, corrupted, _ = network(features, adjacency)
            first = contrast(network, real, corrupted, summary_of_a_view(rng))
            second = contrast(network, real, corrupted, summary_of_a_view(rng))
            return (first + second) / 2

        minimise(loss, network, self.settings, self.context)
        with torch.no_grad():
            return network.encoder(features, adjacency), self.context.encoder.embed(
                target.class_texts
            )
