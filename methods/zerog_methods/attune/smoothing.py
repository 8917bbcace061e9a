"""Which nodes a node listens to, and how much."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from zerog_methods.attune.texts import Matrix

_BLOCK = 2048  # Nodes compared with the landmarks at a time.


def edge_agreement(adjacency: csr_array, scores: Matrix) -> float:
    """The slope of the neighbours' mean scores on a node's own, for nodes × classes scores.

    It is near 0 for random edges, 1 where linked nodes score alike, and negative where they
    score oppositely.
    """
    degrees = adjacency.sum(axis=1)
    linked = degrees > 0
    if not linked.any():
        return 0.0
    scores = scores - scores[linked].mean(axis=0)
    own, around = scores[linked], (adjacency @ scores)[linked] / degrees[linked, None]
    return float((own * around).sum() / max((own * own).sum(), 1e-6))


def text_links(
    texts: Sequence[str], vectors: Matrix, count: int, landmarks: int
) -> NDArray[np.int64]:
    """2 × links: each node with its `count` nearest landmarks, for nodes × width vectors.

    A fixed number of landmarks keeps the time linear. They are spread evenly over the sorted
    texts, so that the order of the nodes does not choose them.
    """
    ordered = sorted(range(len(texts)), key=texts.__getitem__)
    chosen = np.array(ordered[:: math.ceil(len(texts) / landmarks)])
    count = min(count + 1, len(chosen))  # A landmark is nearest to itself.
    vectors = normalize(vectors)
    candidates = vectors[chosen].T
    nearest = [
        chosen[np.argpartition(vectors[at : at + _BLOCK] @ candidates, -count)[:, -count:]]
        for at in range(0, len(texts), _BLOCK)
    ]
    return np.stack([np.arange(len(texts)).repeat(count), np.concatenate(nearest).ravel()])


def smooth(signal: Matrix, pull: csr_array, weight: float, steps: int) -> Matrix:
    """Iterate Z ← (signal + pull Z) / (1 + weight), for a nodes × anything signal.

    `pull` is a weighted sum of normalised graphs, and `weight` the sum of their weights.
    """
    smoothed = signal
    for _ in range(steps):
        smoothed = pull @ smoothed
        smoothed += signal
        smoothed /= 1 + weight
    return smoothed
