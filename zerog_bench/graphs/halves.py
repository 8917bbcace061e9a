"""Splits a graph by its classes, so that one half can be unseen by a fit on the other."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from zerog_bench.errors import UsageError
from zerog_bench.graphs.types import UNLABELLED, Graph

_FEWEST_CLASSES = 4


def halves_by_class(graph: Graph) -> tuple[Graph, Graph]:
    """Two subgraphs that take the classes in turn, largest first. Both keep unlabelled nodes."""
    sizes = np.bincount(graph.labels[graph.labels != UNLABELLED], minlength=graph.num_classes)
    by_size = sorted(np.flatnonzero(sizes), key=lambda c: (-sizes[c], graph.class_labels[c]))
    if len(by_size) < _FEWEST_CLASSES:
        raise UsageError(
            f"To be split by classes, the only source '{graph.name}' needs {_FEWEST_CLASSES} "
            f"classes with labelled nodes, and it has {len(by_size)}. Add a second source."
        )
    return _of_classes(graph, np.sort(by_size[::2])), _of_classes(graph, np.sort(by_size[1::2]))


def _of_classes(graph: Graph, classes: NDArray[np.int64]) -> Graph:
    is_kept = np.isin(graph.labels, [*classes, UNLABELLED])
    nodes, labels = np.flatnonzero(is_kept), graph.labels[is_kept]
    return replace(
        graph,
        ids=tuple(graph.ids[node] for node in nodes),
        texts=tuple(graph.texts[node] for node in nodes),
        edges=np.searchsorted(nodes, graph.edges[:, is_kept[graph.edges].all(axis=0)]),
        labels=np.where(labels == UNLABELLED, UNLABELLED, np.searchsorted(classes, labels)),
        splits=graph.splits[nodes],
        other_splits={},
        class_labels=tuple(graph.class_labels[c] for c in classes),
        class_names=tuple(graph.class_names[c] for c in classes),
        class_descriptions=tuple(graph.class_descriptions[c] for c in classes),
    )
