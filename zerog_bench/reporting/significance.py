"""Paired tests against one row. No result here depends on which rows are printed."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from zerog_bench.reporting.columns import Column
from zerog_bench.reporting.rows import Row
from zerog_bench.reporting.runs import Runs
from zerog_bench.reporting.samples import proper_sample
from zerog_bench.results.merging import differing_inputs, grouped
from zerog_bench.results.record import Scope
from zerog_bench.results.statistics import holm, paired_p_value, signed_rank_p_value

Tests = dict[Row, tuple[float, float]]
"""Each row's difference in points, and its p."""


def on_split(rows: Sequence[Row], against: Row, column: Column, scope: Scope) -> Tests:
    """Each pair is tested on the nodes that both sides have scored."""
    tests, theirs = {}, Runs.of(filter(column.holds, against.records)).finished
    for row in rows if theirs else ():
        own = Runs.of(filter(column.holds, row.records)).finished
        both = [*own, *theirs]
        if not (own and all(record.has_node_results(scope) for record in both)):
            continue
        if differing_inputs(both):
            continue
        if against.listing.task.uses_seed and proper_sample(own[0]) != proper_sample(theirs[0]):
            continue  # The sample changes which nodes are labelled.
        shared = np.all([record.scored_nodes(scope) for record in both], axis=0)
        if shared.any():
            first, second = (
                np.stack([r.correct_nodes()[shared] for r in s]) for s in (own, theirs)
            )
            tests[row] = 100 * (first.mean() - second.mean()), paired_p_value(first, second)
    return tests


def across_targets(by_split: Mapping[Column, Tests]) -> Tests:
    """For the rows that were tested on every split. A target counts once, by its splits' mean."""
    targets = grouped(by_split, lambda column: column.target).values()
    if len(targets) < 2:
        return {}
    first, *others = by_split.values()
    gaps = {
        row: [fmean(by_split[column][row][0] for column in columns) for columns in targets]
        for row in first
        if all(row in tests for tests in others)
    }
    return {row: (fmean(own), signed_rank_p_value(own)) for row, own in gaps.items()}


def corrected(tests: Tests) -> Tests:
    adjusted = holm([p for _, p in tests.values()])
    return {row: (tests[row][0], p) for row, p in zip(tests, adjusted, strict=True)}
