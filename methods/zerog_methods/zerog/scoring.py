"""ZeroG's mathematics: from the embeddings of a graph's texts to its loss or its predictions."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from zerog_bench import UNLABELLED
from zerog_methods.adjacency import directed_adjacency, propagation_matrix, to_device
from zerog_methods.sampling import Indices

Mask = NDArray[np.bool_]

MIN_DEVIATION = 1e-6


@dataclass(frozen=True)
class PromptedGraph:
    """A training subgraph or a whole target, of n nodes and C classes, ready to be scored."""

    features: Tensor
    """n × d, with one more row where there is a prompt node."""
    classes: Tensor
    """C × d."""
    propagation: Tensor
    """P = D^-½ (A + I) D^-½, sparse."""
    isolated: Tensor
    """n booleans."""
    rounds: int

    def aggregate(self, h: Tensor) -> Tensor:
        """H ← P H, λ times, and then without the prompt node."""
        n = len(self.isolated)
        own = h[:n]
        for _ in range(self.rounds):
            h = self.propagation @ h
        # With the prompt node as their only neighbour, all isolated nodes would end up alike.
        return torch.where(self.isolated[:, None], own, h[:n])

    def loss(self, labels: Tensor) -> Tensor:
        """Training compares by dot product. As (P H) Zᵀ = P (H Zᵀ), C columns move instead of d."""
        logits = self.aggregate(self.features @ self.classes.T)
        return functional.cross_entropy(logits, labels, ignore_index=UNLABELLED)

    def scores(self) -> Tensor:
        """Prediction compares by cosine. n × C: each node's cosines times its vector's length."""
        return self.aggregate(self.features @ functional.normalize(self.classes).T)


def prompted_graph(
    nodes: Tensor,
    prompt: Tensor | None,
    classes: Tensor,
    edges: Indices,
    has_text: Mask,
    *,
    rounds: int,
    normalise: bool,
) -> PromptedGraph:
    """nodes: n × d. prompt: 1 × d. classes: C × d. edges: 2 × E, both ways. has_text: n."""
    n = len(nodes)
    isolated = to_device(np.bincount(edges[0], minlength=n) == 0, nodes.device)
    h = nodes
    if prompt is not None:
        h = torch.cat([nodes, prompt])
        has_text = np.append(has_text, True)
        edges = link_prompt_node(edges, n)
    # A node without text starts at zero, and takes its class from its neighbours.
    if normalise:
        h, classes = standardise(h, has_text), standardise(classes)
    else:
        h = h * to_device(has_text, h.device)[:, None]
    propagation = propagation_matrix(directed_adjacency(edges, len(h)), h.device)
    return PromptedGraph(h, classes, propagation, isolated, rounds)


def standardise(rows: Tensor, counted: Mask | None = None) -> Tensor:
    """Zero mean and unit deviation in each dimension, over the counted rows; the rest are zero.

    A dimension that hardly varies becomes zero too: dividing would turn noise into a feature.
    """
    counted = np.ones(len(rows), dtype=bool) if counted is None else counted
    if counted.sum() < 2:
        return rows * 0
    sample = rows if counted.all() else rows[to_device(np.flatnonzero(counted), rows.device)]
    variance, mean = torch.var_mean(sample, dim=0)
    scale = (variance >= MIN_DEVIATION**2) / variance.clamp(min=MIN_DEVIATION**2).sqrt()
    return (rows - mean).mul_(scale).mul_(to_device(counted, rows.device)[:, None])


def link_prompt_node(edges: Indices, n: int) -> Indices:
    """Add node n, joined to every other in both directions."""
    links = np.stack([np.arange(n), np.full(n, n)])
    return np.hstack([edges, links, links[::-1]])
