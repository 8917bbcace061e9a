"""Edge lists as arrays of node positions."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from zerog_bench.errors import Inapplicable

Pairs = NDArray[np.int64]
"""2 × P node positions."""

_BITS = 32  # An edge's code holds its source above these bits, and its target in them.
_TARGET = 2**_BITS - 1


def edge_codes(pairs: Pairs) -> NDArray[np.int64]:
    """One sorted integer for each distinct directed edge that is no self-loop."""
    codes = (pairs[0] << _BITS | pairs[1])[pairs[0] != pairs[1]]
    return _sorted_distinct(codes)


def both_ways(codes: NDArray[np.int64]) -> Pairs:
    """The edges that have these `edge_codes`, sorted, and each in both directions."""
    reverse = (codes & _TARGET) << _BITS | codes >> _BITS
    both = _sorted_distinct(np.concatenate([codes, reverse]))
    edges = np.empty((2, len(both)), dtype=np.int64)
    np.right_shift(both, _BITS, out=edges[0])
    np.bitwise_and(both, _TARGET, out=edges[1])
    return edges


def shuffled_edges(edges: Pairs, rng: np.random.RandomState) -> Pairs:
    """Each undirected edge once, with its lower node first, in random order."""
    once = edges[:, edges[0] < edges[1]]
    return once[:, rng.permutation(once.shape[1])]


def random_non_edges(edges: Pairs, num_nodes: int, count: int, rng: np.random.RandomState) -> Pairs:
    """Distinct pairs that a graph's edges do not join, drawn evenly, with the lower node first."""
    if num_nodes * (num_nodes - 1) - edges.shape[1] < 2 * count:
        raise Inapplicable(f"The graph has fewer than {count:,} pairs of unlinked nodes.")
    linked = edges[0] * num_nodes + edges[1]
    found = np.empty(0, dtype=np.int64)
    while len(found) < count:
        low, high = np.sort(rng.randint(num_nodes, size=(2, 2 * count), dtype=np.int64), axis=0)
        drawn = (low * num_nodes + high)[low < high]
        places = np.searchsorted(linked, drawn).clip(max=len(linked) - 1)
        found = pd.unique(np.concatenate([found, drawn[linked[places] != drawn]]))
    return np.stack(np.divmod(found[:count], num_nodes))


def _sorted_distinct(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """The distinct keys, after sorting in place. `np.unique` hashes them, many times slower."""
    keys.sort()
    first = np.ones(len(keys), dtype=bool)
    first[1:] = keys[1:] != keys[:-1]
    return keys[first]
