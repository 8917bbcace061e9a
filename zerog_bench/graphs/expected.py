"""What is known about a dataset's graph in advance, so that no other passes for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zerog_bench.graphs.digest import content_digest
from zerog_bench.graphs.types import UNLABELLED, Graph


@dataclass(frozen=True, kw_only=True)
class Expected:
    """A dataset's numbers of nodes and classes, and whatever else is known of its graph."""

    nodes: int
    classes: int
    class_sizes: Sequence[int] = ()
    """The number of nodes in each class, in the order of the classes."""
    content: str | None = None
    """The hash of everything in the graph, as a record's fingerprint holds it."""

    def difference(self, graph: Graph) -> str | None:
        """How the graph differs, in words that follow its name. None if it does not."""
        if graph.num_nodes != self.nodes:
            return f"has {graph.num_nodes:,} nodes, not {self.nodes:,}"
        if graph.num_classes != self.classes:
            return f"has {graph.num_classes} classes, not {self.classes}"
        if not graph.num_edges:
            return "has no edges, or only self-loops"
        sizes = np.bincount(graph.labels[graph.labels != UNLABELLED], minlength=self.classes)
        for name, size, expected in zip(graph.class_names, sizes, self.class_sizes, strict=False):
            if size != expected:
                return f"has {size:,} nodes in the class '{name}', not {expected:,}"
        if self.content and (found := content_digest(graph)) != self.content:
            return (
                "has other texts, labels, edges, split or descriptions "
                f"(its hash is {found}, not {self.content})"
            )
        return None
