"""The restricted subgraphs that ZeroG trains on: small, and with many of their graph's classes."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from zerog_bench import UNLABELLED, Graph, UsageError
from zerog_methods.sampling import (
    Indices,
    induced_edges,
    sampled_neighbourhoods,
    small_neighbourhoods,
)

ENOUGH = 100
"""With fewer subgraphs than this, whatever the user has not fixed is relaxed."""
_SAMPLE_HOPS, _SAMPLE_PER_HOP = 2, 3


@dataclass(frozen=True)
class Subgraph:
    graph: Graph
    nodes: Indices
    """Positions in `graph`."""
    edges: Indices
    """2 × E positions in `nodes`."""


@dataclass(frozen=True)
class Subgraphs:
    """Those of one source, with the values that the filter settled on."""

    graph: Graph
    adjacency: csr_array
    centres: Indices
    sets: csr_array
    hops: int
    min_classes: int

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, position: int) -> Subgraph:
        members = self.sets[[position]].sorted_indices()
        edges = induced_edges(self.adjacency, members)
        return Subgraph(self.graph, members.indices.astype(np.int64), edges)


def extract(
    graph: Graph, hops: int | None = None, min_classes: int | None = None, max_nodes: int = 100
) -> Subgraphs:
    """Keep each k-hop subgraph of at most `max_nodes` nodes and at least `min_classes` classes."""
    adjacency = graph.adjacency()
    labelled = np.flatnonzero(graph.labels != UNLABELLED)
    one_hot = csr_array(
        (np.ones(len(labelled), dtype=np.float32), (labelled, graph.labels[labelled])),
        shape=(graph.num_nodes, graph.num_classes),
    )

    @cache
    def small(k: int) -> tuple[Indices, csr_array, Indices]:
        centres, sets = small_neighbourhoods(adjacency, k, max_nodes)
        return centres, sets, np.diff((sets @ one_hot).indptr)

    counts = {}
    for k, minimum in _filters(graph, hops, min_classes):
        counts[k, minimum] = np.count_nonzero(small(k)[2] >= minimum)
        if counts[k, minimum] >= ENOUGH:
            break
    k, minimum = max(counts, key=lambda tried: counts[tried])
    if counts[k, minimum] == 0:
        raise UsageError(
            f"The source '{graph.name}' has no {k}-hop subgraph of at most {max_nodes} nodes with "
            f"{minimum} or more classes, so ZeroG has nothing to train on. Change the settings "
            "hops, min_classes or max_nodes, or leave this source out."
        )
    centres, sets, classes = small(k)
    kept = classes >= minimum
    return Subgraphs(graph, adjacency, centres[kept], sets[kept], k, minimum)


def miniature(graph: Graph, max_nodes: int) -> Graph:
    """A fixed part of `graph`, of at most `max_nodes` nodes, to be scored in place of the whole.

    It is the subgraph induced by small neighbourhoods of random labelled nodes. Single nodes would
    have no edges between them, and one large neighbourhood would have few of the classes.
    """
    if graph.num_nodes <= max_nodes:
        return graph
    rng, adjacency = np.random.default_rng(0), graph.adjacency()
    labelled = np.flatnonzero(graph.labels != UNLABELLED)
    centres = rng.permutation(labelled)[: max_nodes // (1 + _SAMPLE_HOPS * _SAMPLE_PER_HOP)]
    sets = sampled_neighbourhoods(adjacency, centres, _SAMPLE_HOPS, _SAMPLE_PER_HOP, rng)
    nodes = np.unique(sets.indices)
    return replace(
        graph,
        ids=tuple(graph.ids[i] for i in nodes),
        texts=tuple(graph.texts[i] for i in nodes),
        edges=np.array(adjacency[nodes][:, nodes].sorted_indices().nonzero(), dtype=np.int64),
        labels=graph.labels[nodes],
        splits=graph.splits[nodes],
    )


def _filters(graph: Graph, hops: int | None, min_classes: int | None) -> list[tuple[int, int]]:
    """The pairs of k and class minimum to try, the paper's first."""
    k = hops or (4 if graph.domain == "co-purchase" else 2)
    minimum = min_classes or -(-graph.num_classes // 2)
    filters = [(k, minimum)]
    while hops is None and k > 2:
        k -= 1
        filters.append((k, minimum))
    while min_classes is None and minimum > 2:
        minimum -= 1
        filters.append((k, minimum))
    if hops is None:
        filters.append((1, minimum))
    return filters
