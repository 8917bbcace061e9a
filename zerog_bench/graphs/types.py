"""Text-attributed graphs. A source has labels; the target that a method receives has none."""

from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zerog_bench.graphs.edges import both_ways, edge_codes

if TYPE_CHECKING:
    from scipy.sparse import csr_array

UNLABELLED = -1
SELF_LOOPS = "self-loops dropped"
"""A key of `Graph.cleaning`."""


def domain_name(given: str | None) -> str | None:
    """A domain's name in one spelling, so that `Citation` and `citation` are one domain."""
    return " ".join((given or "").lower().split()) or None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TextGraph:
    """A graph of texts with named classes: what sources and targets share. Arrays are read-only."""

    name: str
    domain: str | None
    """The kind of graph, such as `citation`, in lower case."""
    description: str
    """One text about the whole graph. Never empty."""
    ids: tuple[str, ...]
    texts: tuple[str, ...]
    edges: NDArray[np.int64]
    """2 × E node positions, sorted; each edge in both directions, no duplicate, no self-loop."""
    class_labels: tuple[str, ...]
    class_names: tuple[str, ...]
    """A class's name, or its label where it has none."""
    class_descriptions: tuple[str, ...]
    """A class's description, or the empty string where it has none."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "domain", domain_name(self.domain))
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def __repr__(self) -> str:
        sizes = f"{self.num_nodes} nodes, {self.num_edges} edges, {self.num_classes} classes"
        return f"<{type(self).__name__} {self.name!r}: {sizes}>"

    @property
    def num_nodes(self) -> int:
        return len(self.ids)

    @property
    def num_edges(self) -> int:
        """The number of undirected pairs."""
        return self.edges.shape[1] // 2

    @property
    def num_classes(self) -> int:
        return len(self.class_labels)

    @property
    def class_texts(self) -> tuple[str, ...]:
        """The text that methods see for each class: `name. description`, or the name alone."""
        pairs = zip(self.class_names, self.class_descriptions, strict=True)
        return tuple(f"{name}. {about}" if about else name for name, about in pairs)

    def adjacency(self) -> "csr_array":
        """The symmetric nodes × nodes adjacency as a new sparse matrix of float32 ones."""
        from scipy.sparse import csr_array

        degrees = np.bincount(self.edges[0], minlength=self.num_nodes)
        starts = np.concatenate([[0], degrees.cumsum()])
        ones = np.ones(self.edges.shape[1], dtype=np.float32)
        return csr_array((ones, self.edges[1].copy(), starts), shape=(self.num_nodes,) * 2)

    def with_edges(self, pairs: ArrayLike) -> Self:
        """A copy whose edges are these 2 × E node positions, given in either direction."""
        ends, size = np.asarray(pairs, dtype=np.int64), self.num_nodes
        if ends.ndim != 2 or len(ends) != 2 or ((ends < 0) | (ends >= size)).any():
            raise ValueError(f"Edges are a 2 × E array of node positions from 0 to {size - 1}.")
        return replace(self, edges=both_ways(edge_codes(ends)))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Target(TextGraph):
    """The graph to classify."""

    wanted: NDArray[np.int64]
    """Positions of the nodes whose scores are read: all, or the `--max-test-nodes` sample."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SupervisedTarget(Target):
    """What a method that learns from the target receives: labels of nodes that are not scored."""

    train_nodes: NDArray[np.int64]
    train_labels: NDArray[np.int64]
    val_nodes: NDArray[np.int64]
    """Positions of the validation nodes, of which there may be none."""
    val_labels: NDArray[np.int64]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinkTarget(Target):
    """The graph less its held-out edges, with the pairs of nodes to score."""

    pairs: NDArray[np.int64]
    """2 × P node positions: the held-out edges and as many non-edges, in random order."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Graph(TextGraph):
    """A graph as it was read, with its labels. Methods see only their sources in this form."""

    labels: NDArray[np.int64]
    """Each node's position among the classes, or `UNLABELLED`."""
    splits: NDArray[np.str_]
    """`train`, `val`, `test` or the empty string, for each node."""
    origin: str = ""
    """Where the data came from, in words. Never a path: records are published."""
    cleaning: dict[str, int] = field(default_factory=dict)
    """What was merged or dropped while reading, by description."""
    other_splits: dict[int, str] = field(default_factory=dict)
    """The values of the split column that name no split, by node. Those nodes are unassigned."""
    unread_class_columns: tuple[str, ...] = ()
    """Columns of the classes' table that may hold the names or descriptions that it lacks."""

    def without_labels(self) -> dict[str, Any]:
        """The fields that a `Target` may hold."""
        return {shared.name: getattr(self, shared.name) for shared in fields(TextGraph)}

    def as_target(self) -> Target:
        """The graph without its labels, with every node wanted."""
        return Target(**self.without_labels(), wanted=np.arange(self.num_nodes))
