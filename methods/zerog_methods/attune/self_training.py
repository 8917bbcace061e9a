"""Learns the classes, and their shares, from the target's own unlabelled nodes."""

import math

import numpy as np
from scipy.special import softmax

from zerog_methods.attune.arrays import FEW, Matrix
from zerog_methods.attune.texts import WIDTH, Evidence

WORDING = 0.7
"""How far wording moves a class's mean score, in spreads."""
SHARPNESS = 1.5
"""Log odds for one spread of score."""
ADDED_SHARE = 0.1
"""Divided among the classes, so that one that has lost all its nodes can win some back."""


def head_start(mean_scores: Matrix, nodes: int) -> Matrix:
    """What each class keeps of its lead in mean score over the others.

    A lead comes from a class text that suits any node, or from a class that holds most nodes.
    The more classes there are, the larger is the lead that wording alone gives one of them.
    """
    classes = len(mean_scores)
    leads = mean_scores * classes / (classes - 1)
    excess = np.maximum(leads - WORDING * math.sqrt(math.log(classes / 2)), 0)
    return (nodes * excess + FEW * mean_scores) / (nodes + FEW)


class Discriminant:
    """Linear discriminant analysis on centred nodes × width features of mean length 1."""

    def __init__(self, features: Matrix, ridge: float) -> None:
        count, width = features.shape
        covariance = features.T @ features / count + ridge / WIDTH * np.eye(width, dtype=np.float32)
        self._features, self._whitened = features, features @ np.linalg.inv(covariance)

    def scores(self, members: Matrix) -> Matrix:
        """nodes × classes weights, which make each class's centre → nodes × classes scores."""
        products = self._whitened @ (self._features.T @ members)
        # Half of a centre's product with itself puts the boundary midway between two centres.
        return products - (members * products).sum(axis=0) / 2


def self_train(evidence: Evidence, discriminant: Discriminant, rounds: int) -> Matrix:
    """nodes × classes log odds, by expectation and maximisation."""
    scores, (nodes, classes) = evidence.scores, evidence.scores.shape
    start = head_start(evidence.mean_scores, nodes)
    log_odds = SHARPNESS * (scores + start)
    for _ in range(rounds):
        beliefs = softmax(log_odds, axis=1)
        shares = beliefs.mean(axis=0) + (ADDED_SHARE + FEW / nodes) / classes
        members = beliefs / (nodes * shares)
        # Centring on the nodes holds a large class back. Centring on the classes' centres does not.
        balanced = scores - members.mean(axis=1) @ scores
        learned = discriminant.scores(members) / math.sqrt(classes)
        log_odds = SHARPNESS * (balanced + start + learned) + np.log(shares)
    return log_odds
