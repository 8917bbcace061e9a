"""Puts rows on one footing where some of them were scored on a sample of the nodes."""

from collections.abc import Iterable

import numpy as np

from zerog_bench.results.merging import grouped
from zerog_bench.results.packing import pack
from zerog_bench.results.record import Record, Scope
from zerog_bench.tasks import classification

_Key = tuple[str, str | None, bool]
Samples = dict[_Key, Record]
"""For each target, the record on whose nodes the others are rescored."""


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
