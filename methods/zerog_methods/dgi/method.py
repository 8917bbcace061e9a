"""Deep Graph Infomax (Veličković et al., 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.nn import DeepGraphInfomax

from zerog_bench import Context, Graph, Target
from zerog_methods.adjacency import propagation_matrix
from zerog_methods.dgi import InfomaxSettings
from zerog_methods.matching import match_classes
from zerog_methods.self_supervised import Encoder, minimise


def summarise(nodes: Tensor, *_: Tensor) -> Tensor:
    """nodes × width → width."""
    return nodes.mean(dim=0).sigmoid()


def corrupt(features: Tensor, adjacency: Tensor) -> tuple[Tensor, Tensor]:
    return features[torch.randperm(len(features), device=features.device)], adjacency


def contrast(network: DeepGraphInfomax, real: Tensor, corrupted: Tensor, summary: Tensor) -> Tensor:
    """The cross-entropy of telling real from corrupted nodes (nodes × width) by a summary."""
    # From logits: DeepGraphInfomax.loss has no gradient once a sigmoid rounds to 1.
    logits = torch.stack(
        [network.discriminate(h, summary, sigmoid=False) for h in (real, corrupted)]
    )
    is_real = logits.new_tensor([[1], [0]]).expand_as(logits)
    return F.binary_cross_entropy_with_logits(logits, is_real)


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
        width = features.shape[1]
        network = DeepGraphInfomax(width, Encoder(width), summarise, corrupt).to(features.device)

        def loss(step: int) -> Tensor:
            real, corrupted, summary = network(features, adjacency)
            return contrast(network, real, corrupted, summary)

        minimise(loss, network, self.settings, self.context)
        with torch.no_grad():
            return network.encoder(features, adjacency), self.context.encoder.embed(
                target.class_texts
            )
