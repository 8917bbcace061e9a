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
    one_hop, two_hops = correlations(adjacency, scores)
    strength = min(two_hops / one_hop, one_hop / LEAST_SIGNAL) if one_hop > 0 else 0
    strength = float(np.clip(strength, _MARGIN, 1 - _MARGIN))
    return Reliability(strength, float(np.clip(one_hop / strength, LEAST_SIGNAL, 1 - _MARGIN)))


def correlations(adjacency: csr_array, scores: Matrix) -> tuple[float, float]:
    """Of centred nodes × classes scores with a spread of 1: over one hop, and over two.

    A walk starts on any edge, and its second hop does not go back.
    """
    degrees, classes = adjacency.sum(axis=1), scores.shape[1]
    squares, around = np.square(scores).sum(axis=1), adjacency @ scores
    squares_around = adjacency @ squares
    # Around a node, the products of distinct neighbours are the squared sum less the squares.
    between, passable = np.square(around).sum(axis=1) - squares_around, degrees > 1
    two_hops = (between[passable] / (degrees[passable] - 1)).sum()
    # A small graph cannot tell, and is given a few perfect edges. Each class is one more witness.
    prior = 2 * FEW * classes / (classes - 1)
    return (
        float(((scores * around).sum() + prior) / (squares_around.sum() + prior)),
        float((two_hops + prior) / (squares_around[passable].sum() + prior)),
    )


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
