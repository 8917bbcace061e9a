"""GraphCL's four augmentations. Each maps features (nodes × width) and an adjacency to a view."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import breadth_first_order, connected_components
from torch import Tensor

from zerog_methods.adjacency import adjacency_of
from zerog_methods.graphcl import Augmentation
from zerog_methods.sampling import Indices


class View(NamedTuple):
    nodes: Indices
    """The positions that its nodes have in the whole graph, in rising order."""
    features: Tensor
    adjacency: csr_array


def perturb_edges(features: Tensor, adjacency: csr_array, ratio: float, rng: Generator) -> View:
    """Half of the change removes edges, and half adds edges between random nodes."""
    size, pairs = len(features), np.stack(triu(adjacency).coords)
    count = int(pairs.shape[1] * ratio / 2)
    moved = rng.choice(pairs.shape[1], count, replace=False)
    pairs[:, moved] = rng.integers(size, size=(2, count))
    return View(np.arange(size), features, adjacency_of(pairs[:, pairs[0] != pairs[1]], size))


def mask_features(features: Tensor, adjacency: csr_array, ratio: float, rng: Generator) -> View:
    size = len(features)
    masked = torch.tensor(
        rng.choice(size, int(size * ratio), replace=False), device=features.device
    )
    return View(np.arange(size), features.index_fill(0, masked, 0), adjacency)


def drop_nodes(features: Tensor, adjacency: csr_array, ratio: float, rng: Generator) -> View:
    return _keep_first(rng.permutation(len(features)), features, adjacency, ratio)


def take_subgraph(features: Tensor, adjacency: csr_array, ratio: float, rng: Generator) -> View:
    """The nodes nearest to a random one, and then other components, in a random order."""
    nearest = breadth_first_order(adjacency, rng.integers(len(features)), return_predecessors=False)
    count, components = connected_components(adjacency, directed=False)
    others = np.argsort(rng.permutation(count)[components], kind="stable")
    others = others[components[others] != components[nearest[0]]]
    return _keep_first(np.concatenate([nearest, others]), features, adjacency, ratio)


def _keep_first(order: Indices, features: Tensor, adjacency: csr_array, ratio: float) -> View:
    kept = np.sort(order[: len(features) - int(len(features) * ratio)])
    rows = torch.tensor(kept, device=features.device)
    return View(kept, features[rows], adjacency[kept][:, kept])


AUGMENTATIONS: dict[Augmentation, Callable[[Tensor, csr_array, float, Generator], View]] = {
    "edge": perturb_edges,
    "mask": mask_features,
    "node": drop_nodes,
    "subgraph": take_subgraph,
}
