"""Intervals, paired tests and ranks."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

LEVEL = 0.05


def wilson_interval(accuracy: float, nodes: int) -> tuple[float, float]:
    """The 95% interval of an accuracy, in percent.

    Seeds score the same nodes, so they do not add to `nodes`. A mean over seeds varies less from
    node to node than one run does, so for it the interval errs on the wide side.
    """
    from statsmodels.stats.proportion import proportion_confint

    low, high = proportion_confint(accuracy / 100 * nodes, nodes, LEVEL, method="wilson")
    return 100 * low, 100 * high


def paired_p_value(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> float:
    """The two-sided p of equal accuracy, from two seeds × nodes arrays of right-or-wrong bits.

    Where no seed changes a bit, this is McNemar's exact test. Otherwise it is a t-test whose
    variance has three terms: the nodes', paired, and each method's seeds'. Pooling seeds as if they
    were more nodes, or leaving their terms out, would call a lucky seed significant.
    """
    from scipy.special import bdtr, stdtr

    gaps = first.mean(axis=0) - second.mean(axis=0)  # (nodes,)
    samples = [gaps, first.mean(axis=1), second.mean(axis=1)]
    terms = [(x.var(ddof=1) / len(x), len(x) - 1) for x in samples if len(x) > 1]
    variance = sum(term for term, _ in terms)
    if variance < 1e-18 or all((bits == bits[0]).all() for bits in (first, second)):
        wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
        return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
    freedom = variance**2 / sum(term**2 / degrees for term, degrees in terms)  # Satterthwaite
    return 2 * float(stdtr(freedom, -abs(gaps.mean()) / math.sqrt(variance)))


def signed_rank_p_value(differences: Sequence[float]) -> float:
    """The two-sided p of Wilcoxon's test that the differences centre on zero."""
    from scipy.stats import wilcoxon

    rounded = np.round(differences, 9)  # Equal means may differ in their last bit.
    return float(wilcoxon(rounded).pvalue) if rounded.any() else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values adjusted for being tested together, in the order given."""
    # statsmodels' version collects garbage at each call, which takes longer than a whole table.
    order = np.argsort(p_values)
    scaled = np.sort(p_values) * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()


def ranks(values: Sequence[float]) -> list[float]:
    """1 for the highest. Ties share the mean of their ranks."""
    from scipy.stats import rankdata

    # Equal means may differ in their last bit.
    return rankdata(-np.round(values, 9)).tolist()
