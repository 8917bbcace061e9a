"""Few-shot classification: a method also gets a few labelled nodes of each class."""

from dataclasses import replace
from typing import Any

import numpy as np

from zerog_bench.errors import Inapplicable
from zerog_bench.graphs.types import UNLABELLED, Graph, SupervisedTarget, Target
from zerog_bench.tasks.answers import Matrix, class_scores, node_vectors, unit_rows
from zerog_bench.tasks.base import Evaluation, TaskContext
from zerog_bench.tasks.classification import ScoredNodes


class FewShot:
    """The task that reveals a few labels, to the method or to prototypes of its vectors."""

    def __init__(self, graph: Graph, context: TaskContext) -> None:
        self._context, shots = context, context.shots or 1
        scored = ScoredNodes.of(graph, context.sample)
        # One order for any number of shots, so that a larger draw holds a smaller one.
        order = context.rng.permutation(graph.num_nodes)
        order = order[scored.spare[order]]
        train = np.zeros(graph.num_nodes, dtype=bool)
        counts = {}
        for label in np.unique(graph.labels[graph.labels != UNLABELLED]):
            # A class keeps one node to be scored on, unless it has no other.
            most = min(shots, max(np.sum(graph.labels == label) - 1, 1))
            drawn = order[graph.labels[order] == label][:most]
            train[drawn], counts[label] = True, len(drawn)
        self.scored, self._labelled = scored.revealing(train, np.zeros_like(train))
        if shots not in counts.values() or not all(m.any() for m in self.scored.masks.values()):
            raise Inapplicable(
                f"No class of '{graph.name}' can spare {shots} labelled nodes outside its test "
                "nodes. Choose fewer --shots."
            )
        fewer = sum(count < shots for count in counts.values())
        note = f"{fewer} of {len(counts)} classes had fewer than {shots} labelled nodes to spare."
        self._notes = (note,) if fewer else ()
        # Vectors are drawn without labels, which only the prototypes use.
        self.target: Target = self._labelled if context.call == "predict" else graph.as_target()

    def score(self, answer: Any) -> Evaluation:
        if self._context.call == "predict":
            rows = class_scores(answer, self.target, self._context.may_abstain)
        else:
            rows = _prototype_scores(answer, self._labelled)
        return replace(self.scored.evaluate(rows), notes=self._notes)


def _prototype_scores(embedded: Any, target: SupervisedTarget) -> Matrix:
    """wanted × classes: the cosine with the mean of each class's unit-length training vectors."""
    vectors = node_vectors(embedded, target, np.arange(target.num_nodes))
    members = target.train_labels == np.arange(target.num_classes)[:, None]  # classes × training
    scores = vectors[target.wanted] @ unit_rows(members @ vectors[target.train_nodes]).T
    scores[:, ~members.any(axis=1)] = -2  # A class without a training node is below any cosine.
    return scores
