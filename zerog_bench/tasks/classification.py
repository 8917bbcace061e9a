"""What the two classification tasks share: which nodes are scored, and how."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from zerog_bench.graphs.types import UNLABELLED, Graph, SupervisedTarget
from zerog_bench.results.packing import pack, pack_integers
from zerog_bench.results.record import Metric, NodeResults, Sample, Scope, Score
from zerog_bench.tasks.answers import Matrix
from zerog_bench.tasks.base import Evaluation

Mask = NDArray[np.bool_]
Labels = NDArray[np.int64]

ABSTAINED = -1
METRICS = (
    Metric("accuracy", short="Acc.", unit="%"),
    Metric("macro_f1", "macro-F1", short="F1", unit="%"),
)


@dataclass(frozen=True)
class ScoredNodes:
    """The nodes of a labelled graph on which a method is marked."""

    graph: Graph
    masks: dict[Scope, Mask]
    wanted: NDArray[np.int64]
    """The nodes that the method must answer for."""
    spare: Mask
    """The labelled nodes whose labels a method may be given."""

    @classmethod
    def of(cls, graph: Graph, sample: Sample | None = None) -> Self:
        labelled, marked = graph.labels != UNLABELLED, graph.splits == "test"
        masks: dict[Scope, Mask] = {
            "test": labelled & marked if marked.any() else labelled,
            "all": labelled,
        }
        wanted, reserved = np.arange(graph.num_nodes), marked
        if sample:
            # The same nodes for every method and seed, and a larger sample holds a smaller one.
            candidates = np.flatnonzero(masks[sample.scope])
            wanted = np.sort(np.random.RandomState(0).permutation(candidates)[: sample.size])
            masks = {sample.scope: np.isin(np.arange(graph.num_nodes), wanted)}
            if len(wanted) < len(candidates):
                reserved = marked | masks[sample.scope]
        return cls(graph, masks, wanted, labelled & ~reserved)

    def revealing(self, train: Mask, val: Mask) -> tuple[Self, SupervisedTarget]:
        """A target with the labels of these nodes, and the nodes that are left to score."""
        target = SupervisedTarget(
            **self.graph.without_labels(),
            wanted=self.wanted,
            train_nodes=np.flatnonzero(train),
            train_labels=self.graph.labels[train],
            val_nodes=np.flatnonzero(val),
            val_labels=self.graph.labels[val],
        )
        masks = {scope: mask & ~train & ~val for scope, mask in self.masks.items()}
        return replace(self, masks=masks), target

    def evaluate(self, rows: Matrix) -> Evaluation:
        """Score `rows`, which is wanted × classes. A node gets its best class, and NaN abstains."""
        graph, predicted = self.graph, np.full(self.graph.num_nodes, ABSTAINED)
        predicted[self.wanted] = np.where(np.isnan(rows[:, 0]), ABSTAINED, rows.argmax(axis=1))
        names = np.array([*graph.class_labels, ""], dtype=object)  # ABSTAINED picks the last.
        answers = {"id": np.array(graph.ids, dtype=object), "prediction": names[predicted]}
        return Evaluation(
            scores={scope: score(predicted, graph.labels, m) for scope, m in self.masks.items()},
            correct=pack((predicted == graph.labels) & (predicted != ABSTAINED)),
            nodes=NodeResults(
                classes=graph.class_names,
                predicted=pack_integers(predicted),
                labels=pack_integers(graph.labels),
                degrees=pack_integers(np.bincount(graph.edges[0], minlength=graph.num_nodes)),
                homophily=pack_integers(node_homophily(graph)),
            ),
            predictions=pd.DataFrame(answers).iloc[self.wanted],
            raw_scores=rows,
        )


def node_homophily(graph: Graph) -> Labels:
    """Each node's value of `NodeResults.homophily`."""
    own, other = graph.labels[graph.edges]
    known, alike = (
        np.bincount(graph.edges[0, (other != UNLABELLED) & chosen], minlength=graph.num_nodes)
        for chosen in (True, own == other)
    )
    return np.where(known > 0, 100 * alike // np.maximum(known, 1), -1)


def score(predictions: Labels, labels: Labels, scored: Mask) -> Score:
    from sklearn.metrics import f1_score

    truth, answers = labels[scored], predictions[scored]

    def metrics(given: Labels) -> dict[str, float]:
        f1 = f1_score(truth, given, labels=np.unique(truth), average="macro", zero_division=0)
        return {"accuracy": 100 * np.mean(given == truth), "macro_f1": 100 * float(f1)}

    return Score(
        metrics=metrics(answers),
        baseline=metrics(np.full_like(truth, np.bincount(truth).argmax())),
        abstention=100 * np.mean(answers == ABSTAINED),
        nodes=len(truth),
        mask=pack(scored),
    )
