"""Which nodes a node draws on, and how much."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from zerog_methods.adjacency import directed_adjacency
from zerog_methods.attune.arrays import FEW, Matrix

LEAST_SIGNAL = 0.15
"""Texts are taken to hold this much signal, so a very low correlation is the edges' fault."""
_MARGIN = 0.01  # Keeps the edges' weight finite, and above 0 for the nodes without text.
_DENSE = 500  # The most nodes whose adjacency is made dense.
_BLOCK = 2048  # Nodes compared with the landmarks at a time.


@dataclass(frozen=True)
class Reliability:
    strength: float
    """The correlation between the classes of linked nodes."""
    signal: float
    """The share of the text scores' variance that is not noise."""

    @property
    def edges_over_texts(self) -> float:
        """The signal-to-noise ratio of a neighbour's class, over that of a node's own text."""
        explained = self.strength**2
        return explained / (1 - explained) * (1 - self.signal) / self.signal


def estimate_reliability(adjacency: csr_array, scores: Matrix) -> Reliability:
    """Noise lowers the scores' correlation once, and the edges lower it once for each hop.

    So the correlation is signal · strength over one hop, and signal · strength² over two.
    """
    witnesses = scores.shape[1] - 1  # Each edge is tested once in each direction of the scores.
    # A few edges prove little by their texts, but tight groups are seldom chance.
    assumed = FEW * has_communities(adjacency)
    one_hop, two_hops = correlations(adjacency, scores, assumed / witnesses)
    # With few edges, a low correlation is more likely chance than a faint trace of strong edges.
    tests = adjacency.nnz / 2 * witnesses + assumed
    least = min((tests * LEAST_SIGNAL + FEW) / (tests + FEW), 1 - _MARGIN)
    strength = min(two_hops / one_hop, one_hop / least) if one_hop > 0 else 0
    strength = float(np.clip(strength, _MARGIN, 1 - _MARGIN))
    return Reliability(strength, float(np.clip(one_hop / strength, least, 1 - _MARGIN)))


def correlations(adjacency: csr_array, scores: Matrix, perfect_edges: float) -> tuple[float, float]:
    """Of centred nodes × classes scores with a spread of 1: over one hop, and over two.

    A walk starts on any edge, and its second hop does not go back. `perfect_edges` are added.
    """
    degrees, added = adjacency.sum(axis=1), 2 * perfect_edges * scores.shape[1]
    around, squares = adjacency @ scores, adjacency @ np.square(scores).sum(axis=1)
    # Around a node, the products of distinct neighbours are the squared sum less the squares.
    between, passable = np.square(around).sum(axis=1) - squares, degrees > 1
    two_hops = (between[passable] / (degrees[passable] - 1)).sum()
    return (
        float(((scores * around).sum() + added) / max(squares.sum() + added, _MARGIN)),
        float((two_hops + added) / max(squares[passable].sum() + added, _MARGIN)),
    )


def has_communities(adjacency: csr_array) -> bool:
    """Whether a small graph's Bethe Hessian has a second negative eigenvalue (Saade et al., 2014).

    A larger graph is not tested, since its own edges outweigh the few that this would add.
    """
    linked = np.flatnonzero(adjacency.sum(axis=1))
    if not 0 < len(linked) <= _DENSE:
        return False
    edges = adjacency[linked][:, linked].toarray().astype(float)
    degrees = edges.sum(axis=1)
    branching = max(degrees @ degrees / degrees.sum() - 1, 1)
    hessian = np.diag(branching - 1 + degrees) - math.sqrt(branching) * edges
    return bool(np.linalg.eigvalsh(hessian)[1] < -1e-6)


def nearest_texts(texts: Sequence[str], vectors: Matrix, count: int, landmarks: int) -> csr_array:
    """nodes × nodes: a row averages over a node's nearest landmarks, by nodes × width vectors.

    A fixed number of landmarks keeps the time linear. They are spread evenly over the sorted
    texts, so that the order of the nodes does not choose them.
    """
    ordered = sorted(range(len(texts)), key=texts.__getitem__)
    chosen = np.array(ordered[:: math.ceil(len(texts) / landmarks)])
    count = min(count, len(chosen) // FEW) + 1  # A landmark is nearest to itself.
    vectors = normalize(vectors)
    candidates = vectors[chosen].T
    nearest = [
        chosen[np.argpartition(vectors[at : at + _BLOCK] @ candidates, -count)[:, -count:]]
        for at in range(0, len(texts), _BLOCK)
    ]
    links = np.stack([np.arange(len(texts)).repeat(count), np.concatenate(nearest).ravel()])
    return directed_adjacency(links, len(texts)) / np.float32(count)


def smooth(signal: Matrix, propagation: csr_array, weight: float, steps: int) -> Matrix:
    """Iterate Z ← signal + weight / (1 + weight) · propagation Z, for a nodes × anything signal."""
    damped, smoothed = propagation * np.float32(weight / (1 + weight)), signal
    for _ in range(steps):
        smoothed = damped @ smoothed
        smoothed += signal
    return smoothed
