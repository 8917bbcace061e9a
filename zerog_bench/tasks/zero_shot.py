"""Zero-shot classification, with the semi-supervised references that stand beside it."""

from typing import Any

import numpy as np

from zerog_bench.errors import Inapplicable, UsageError
from zerog_bench.graphs.types import UNLABELLED, Graph, Target
from zerog_bench.tasks.answers import class_scores
from zerog_bench.tasks.base import Evaluation, TaskContext
from zerog_bench.tasks.classification import Mask, ScoredNodes

_TRAIN_PER_CLASS, _VAL_PER_CLASS = 20, 30


class ZeroShot:
    """The task that reveals no label, except to a semi-supervised reference."""

    def __init__(self, graph: Graph, context: TaskContext) -> None:
        self._may_abstain = context.may_abstain
        self.scored = ScoredNodes.of(graph, context.sample)
        self.target = Target(**graph.without_labels(), wanted=self.scored.wanted)
        if context.semi_supervised:
            train, val = _training_nodes(graph, self.scored.spare, context.seed)
            self.scored, self.target = self.scored.revealing(train, val)
        if not all(mask.any() for mask in self.scored.masks.values()):
            raise UsageError(f"The target '{graph.name}' has no labelled test node to score.")

    def score(self, answer: Any) -> Evaluation:
        return self.scored.evaluate(class_scores(answer, self.target, self._may_abstain))


def _training_nodes(graph: Graph, free: Mask, seed: int) -> tuple[Mask, Mask]:
    """The graph's own training and validation nodes. Those that it lacks are drawn from `free`."""
    labelled = graph.labels != UNLABELLED
    train, val = (labelled & (graph.splits == split) for split in ("train", "val"))
    lacking = [(m, n) for m, n in ((train, _TRAIN_PER_CLASS), (val, _VAL_PER_CLASS)) if not m.any()]
    rng = np.random.default_rng(seed)
    order = rng.permutation(np.flatnonzero(free & ~train & ~val))
    for label in range(graph.num_classes):
        members = graph.labels == label
        allowance = members.sum() // 2 - (members & (train | val)).sum()
        pool = order[graph.labels[order] == label][: max(allowance, 0)]
        for mask, count in lacking:
            mask[pool[:count]] = True
            pool = pool[count:]
    if not train.any():
        raise Inapplicable(f"'{graph.name}' has no labelled node to spare for training.")
    return train, val
