"""The built-in transforms. Each takes a target, its value and a generator, and returns a copy."""

from dataclasses import replace

import numpy as np
from numpy.random import RandomState

from zerog_bench.graphs.edges import random_non_edges, shuffled_edges
from zerog_bench.graphs.types import Graph


def names_only(graph: Graph, value: None, rng: RandomState) -> Graph:
    return replace(graph, class_descriptions=("",) * graph.num_classes)


def no_edges(graph: Graph, value: None, rng: RandomState) -> Graph:
    return graph.with_edges([[], []])


def rewire(graph: Graph, share: float, rng: RandomState) -> Graph:
    """Replace that share of the edges by as many between nodes that were not linked."""
    count = round(share * graph.num_edges)
    kept = shuffled_edges(graph.edges, rng)[:, count:]
    added = random_non_edges(graph.edges, graph.num_nodes, count, rng)
    return graph.with_edges(np.hstack([kept, added]))


def first_words(graph: Graph, count: int, rng: RandomState) -> Graph:
    texts = (" ".join(text.split(maxsplit=count)[:count]) for text in graph.texts)
    return replace(graph, texts=tuple(texts))
