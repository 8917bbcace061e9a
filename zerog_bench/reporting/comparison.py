"""Compares rows: puts them on the same nodes, says where that fails, and tests them in pairs."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np

from zerog_bench.identity.comparison import describe
from zerog_bench.reporting.columns import Column
from zerog_bench.reporting.rows import Row
from zerog_bench.reporting.runs import Runs
from zerog_bench.results.merging import differing_inputs, grouped
from zerog_bench.results.packing import pack
from zerog_bench.results.record import Record, Scope
from zerog_bench.results.statistics import paired_p_value, signed_rank_p_value
from zerog_bench.tasks import classification

_Key = tuple[str, str | None, bool]
Samples = dict[_Key, Record]
"""For each target, the record on whose nodes the others are rescored."""
Tests = dict[Row, tuple[float, float]]
"""Each row's difference in points, and its p."""

_OTHER_NODES = "they were scored on different samples of nodes"


def smallest_samples(records: Iterable[Record], scope: Scope) -> Samples:
    """The smallest sample of each target. A larger one holds it, as do all the nodes."""
    # Where the seed draws labelled nodes, a sample changes that draw too.
    usable = [r for r in records if r.has_node_results(scope) and not r.listing.task.uses_seed]
    trials = [record for record in usable if _has_whole_sample(record, scope)]
    # A trial on a sample does not count once its cell has run on all nodes.
    in_full = {r.cell.identity("sample") for r in usable if trials and not r.cell.sample}
    counted = grouped((r for r in trials if r.cell.identity("sample") not in in_full), _key)
    return {
        key: min(same, key=lambda record: (record.scores[scope].nodes, record.stem))
        for key, same in counted.items()
    }


def rescored(record: Record, samples: Samples, scope: Scope) -> Record:
    """The record with its score on its target's sample, or as it is if it cannot have one."""
    sample = samples.get(_key(record))
    if not (sample and record.has_node_results(scope)):
        return record
    own, wanted = record.scored_nodes(scope), sample.scored_nodes(scope)
    nodes = own & wanted
    # A reference lacks the nodes that it trained on, as it does without a sample.
    is_covered = nodes.any() if record.listing.semi_supervised else (nodes == wanted).all()
    if not is_covered or (nodes == own).all():
        return record
    metrics = {record.metric.name: 100 * float(np.mean(record.correct_nodes()[nodes]))}
    update = {"metrics": metrics, "nodes": int(nodes.sum()), "mask": pack(nodes)}
    if record.nodes and record.listing.task.metrics == classification.METRICS:
        predicted, labels = record.nodes.array("predicted"), record.nodes.array("labels")
        update = dict(classification.score(predicted, labels, nodes))
    update["baseline"] = sample.scores[scope].baseline
    score = record.scores[scope].model_copy(update=update)
    return record.model_copy(update={"scores": {scope: score}, "rescored_on": sample.cell.sample})


def scope_size(record: Record, scope: Scope) -> int:
    """The number of the target's nodes in a scope."""
    facts = record.graphs[record.cell.target]
    return facts.test_nodes if scope == "test" and facts.test_nodes else facts.labelled


def _has_whole_sample(record: Record, scope: Scope) -> bool:
    """Whether it scored all of a sample. A reference may have trained on a part of its own."""
    if not (sample := record.cell.sample):
        return False
    return not record.listing.semi_supervised or record.scores[scope].nodes == sample.size


def _key(record: Record) -> _Key:
    """Equal for records that share a sample: another copy of a graph or a grid has its own."""
    target = record.cell.target
    content = record.fingerprint.data.get(target) if record.fingerprint else None
    return target, content, bool(record.listing.grid)


def why_incomparable(runs: Iterable[Runs], scope: Scope) -> str | None:
    """Why the scores of `runs` on the nodes of `scope` cannot be compared, or None if they can."""
    records = [record for some in runs for record in some.finished if scope in record.scores]
    if cause := _why_other_inputs(records):
        return cause
    for same_draw in by_draw(records):
        masks = {mask: record for record in same_draw if (mask := record.scores[scope].mask)}
        if len({record.scored_nodes(scope).tobytes() for record in masks.values()}) > 1:
            return _OTHER_NODES
    return None


def by_draw(records: Iterable[Record]) -> Iterable[list[Record]]:
    """The records in a group for each seed where that decides what is scored, or else in one."""
    return grouped(records, lambda r: r.cell.seed if r.listing.task.uses_seed else None).values()


def _why_other_inputs(records: Sequence[Record]) -> str | None:
    if inputs := differing_inputs(records):
        return f"they differ in {describe(inputs)}"
    # Where the seed draws the labelled nodes, a sample changes that draw too.
    samples = set()
    for record in (record for record in records if record.listing.task.uses_seed):
        sample = record.cell.sample
        samples.add(sample if sample and sample.size < scope_size(record, sample.scope) else None)
    return _OTHER_NODES if len(samples) > 1 else None


def paired_tests(rows: Sequence[Row], against: Row, column: Column, scope: Scope) -> Tests:
    """The test of each other zero-shot row, on all the nodes that both sides have scored."""
    tests, theirs = {}, Runs.of(filter(column.holds, against.records)).finished
    for row in (row for row in rows if theirs and row is not against and not row.is_reference):
        own = Runs.of(filter(column.holds, row.records)).finished
        both = [*own, *theirs]
        if not own or not all(r.has_node_results(scope) for r in both) or _why_other_inputs(both):
            continue
        shared = np.all([record.scored_nodes(scope) for record in both], axis=0)
        if shared.any():
            first, second = (
                np.stack([r.correct_nodes()[shared] for r in s]) for s in (own, theirs)
            )
            tests[row] = 100 * (first.mean() - second.mean()), paired_p_value(first, second)
    return tests


def across_targets(by_split: Mapping[Column, Tests]) -> Tests:
    """Wilcoxon's test for each row that has a paired test on all the splits of `by_split`.

    A target is one observation, the mean of its splits. So few could not survive a correction.
    """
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
