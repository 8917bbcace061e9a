"""Puts rows on one footing where some of them were scored on a sample of the nodes."""

from collections.abc import Sequence

import numpy as np

from zerog_bench.results.merging import disagreements, grouped
from zerog_bench.results.packing import pack
from zerog_bench.results.record import Record, Scope
from zerog_bench.tasks import classification


class Samples:
    """The smallest sample of each target. A larger one holds it, as do all the nodes."""

    def __init__(self, records: Sequence[Record], scope: Scope) -> None:
        self._scope = scope
        # Where the seed draws labelled nodes, a sample changes that draw too.
        usable = [r for r in records if r.has_node_results(scope) and not r.listing.task.uses_seed]
        # A trial on a sample does not count once its cell has run on all nodes.
        in_full = {r.cell.identity("sample") for r in usable if not r.cell.sample}
        sampled = [
            record
            for record in usable
            if record.cell.identity("sample") not in in_full and not record.listing.semi_supervised
        ]
        self._smallest = {
            key: min(same, key=lambda record: (record.scores[scope].nodes, record.stem))
            for key, same in grouped(sampled, _key).items()
        }

    def rescored(self, record: Record) -> Record:
        """The record with its score on its target's sample, or as it is if it cannot have one."""
        sample, scope = self._smallest.get(_key(record)), self._scope
        if not (sample and record.has_node_results(scope)):
            return record
        if f"data ({record.cell.target})" in disagreements([record, sample]):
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
        return record.model_copy(
            update={"scores": {scope: score}, "rescored_on": sample.cell.sample}
        )


def _key(record: Record) -> tuple[str, bool]:
    """A grid has tables of its own."""
    return record.cell.target, bool(record.listing.grid)
