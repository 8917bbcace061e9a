"""The scalings that all of Attune's steps use."""

import math

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

FEW = 20
"""With this many nodes or edges, an estimate from the target counts as much as its default."""


def centred(rows: Matrix) -> Matrix:
    return rows - rows.mean(axis=0)


def spread(rows: Matrix) -> float:
    """The root mean square of the centred rows.

    Its floor keeps rounding errors small where all texts are the same.
    """
    return max(math.sqrt(np.square(centred(rows)).mean()), 1e-3)


def in_spreads(scores: Matrix) -> Matrix:
    """nodes × classes scores, each less its node's mean, with a spread of 1."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    return scores / spread(scores)
