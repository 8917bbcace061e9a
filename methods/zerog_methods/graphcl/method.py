"""GraphCL (You et al., 2020), with each node contrasted against itself in another view."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zerog_bench import Context, Graph, Target
from zerog_methods.adjacency import propagation_matrix, to_device
from zerog_methods.graphcl import GraphCLSettings
from zerog_methods.graphcl.views import AUGMENTATIONS
from zerog_methods.matching import match_classes
from zerog_methods.prefetching import prefetching
from zerog_methods.self_supervised import Encoder, minimise


def info_nce(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """Both are batch × width. Each row has to pick its own node out of the other view's rows."""
    logits = F.normalize(first) @ F.normalize(second).T / temperature
    own = torch.arange(len(logits), device=logits.device)
    return (F.cross_entropy(logits, own) + F.cross_entropy(logits.T, own)) / 2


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
        settings, context = self.settings, self.context
        features, adjacency = context.encoder.embed(target.texts), target.adjacency()
        width, device = features.shape[1], features.device
        encoder = Encoder(width)
        head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        network = nn.ModuleList([encoder, head]).to(device)
        augment = AUGMENTATIONS[settings.augmentation]

        def two_views(step: int) -> list[tuple[Tensor, Tensor, Tensor]]:
            """Each view's features and propagation matrix, and its rows of the batch's nodes."""
            rng = np.random.default_rng([context.seed, step])
            one, other = (augment(features, adjacency, settings.ratio, rng) for _ in range(2))
            in_both = np.intersect1d(one.nodes, other.nodes, assume_unique=True)
            batch = rng.permutation(in_both)[: settings.batch_size]
            return [
                (
                    view.features,
                    propagation_matrix(view.adjacency, device),
                    to_device(np.searchsorted(view.nodes, batch), device),
                )
                for view in (one, other)
            ]

        with prefetching(two_views, ahead=2) as views_of:

            def loss(step: int) -> Tensor:
                first, second = (
                    head(encoder(inputs, propagation).index_select(0, rows))
                    for inputs, propagation, rows in views_of(step)
                )
                return info_nce(first, second, settings.temperature)

            minimise(loss, network, settings, context)
        with torch.no_grad():
            nodes = encoder(features, propagation_matrix(adjacency, device))
        return nodes, context.encoder.embed(target.class_texts)
