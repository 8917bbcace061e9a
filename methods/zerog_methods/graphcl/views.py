"""GraphCL's four augmentations. Each maps features (nodes × width) and an adjacency to a view."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import breadth_first_order
from torch import Tensor

from zerog_methods.adjacency import adjacency_of
from zerog_methods.graphcl import Augmentation
from zerog_methods.sampling import Indices

View = tuple[Tensor, csr_array]


def perturb_edges(features: Tensor, adjacency: csr_array, ratio: float, rng: Generator) -> View:
    """Half of the change removes edges, and half adds edges between random nodes."""
    pairs = np.stack(triu(adjacency).coords)
    count = int(pairs.shape[1] * ratio / 2)
    moved = rng.choice(pairs.shape[1], count, replace=False)
    pairs[:, moved] = rng.integers(len(features), size=(2, count))
    return features, adjacency_of(pairs[:, pairs[0] != pairs[1]], len(features))


def mask_features(features: Tensor, adjacency: csr_array, ratio: float, rng: Generator) -> View:
    masked = rng.choice(len(features), int(len(features) * ratio), replace=False)
    return features.index_fill(0, torch.tensor(masked, device=features.device), 0), adjacency


def drop_nodes(features: Tensor, adjacency: csr_array, ratio: float, rng: Generator) -> View:
    return _keep_first(rng.permutation(len(features)), features, adjacency, ratio)


def take_subgraph(features: Tensor, adjacency: csr_array, ratio: float, rng: Generator) -> View:
    """The nodes nearest to a random one, within its component."""
    order = breadth_first_order(adjacency, rng.integers(len(features)), return_predecessors=False)
    return _keep_first(order, features, adjacency, ratio)


def _keep_first(order: Indices, features: Tensor, adjacency: csr_array, ratio: float) -> View:
    kept = np.sort(order[: len(features) - int(len(features) * ratio)])
    return features[torch.tensor(kept, device=features.device)], adjacency[kept][:, kept]


AUGMENTATIONS: dict[Augmentation, Callable[[Tensor, csr_array, float, Generator], View]] = {
    "edge": perturb_edges,
    "mask": mask_features,
    "node": drop_nodes,
    "subgraph": take_subgraph,
}
