"""Link prediction: tell a graph's held-out edges from pairs of nodes that have none."""

from typing import Any

import numpy as np
import pandas as pd

from zerog_bench.errors import Inapplicable, UsageError
from zerog_bench.graphs.edges import random_non_edges, shuffled_edges
from zerog_bench.graphs.types import Graph, LinkTarget
from zerog_bench.results.record import Metric, Score
from zerog_bench.tasks.answers import Matrix, as_numpy, node_vectors
from zerog_bench.tasks.base import Evaluation, TaskContext

METRICS = (
    Metric("roc_auc", "ROC AUC", short="AUC", unit="%"),
    Metric("average_precision", "average precision", short="AP", unit="%"),
)
_PAIRS_AT_ONCE = 4096


class LinkPrediction:
    """The task that holds out a tenth of the edges, and draws as many non-edges."""

    def __init__(self, graph: Graph, context: TaskContext) -> None:
        self._call, rng, count = context.call, context.rng, graph.num_edges // 10
        if not count:
            raise Inapplicable(f"'{graph.name}' has fewer than ten edges, so none can be held out.")
        held_out, kept = np.hsplit(shuffled_edges(graph.edges, rng), [count])
        pairs = np.hstack([held_out, random_non_edges(graph.edges, graph.num_nodes, count, rng)])
        order = rng.permutation(2 * count)
        self._is_edge, self._pairs = order < count, pairs[:, order]
        self.target = LinkTarget(
            **graph.with_edges(kept).without_labels(),
            wanted=np.arange(graph.num_nodes),
            pairs=self._pairs.copy(),
        )

    def score(self, answer: Any) -> Evaluation:
        from sklearn.metrics import average_precision_score, roc_auc_score

        scores = self._cosines(answer) if self._call == "embed" else self._checked(answer)
        result = Score(
            metrics={
                "roc_auc": 100 * roc_auc_score(self._is_edge, scores),
                "average_precision": 100 * average_precision_score(self._is_edge, scores),
            }
        )
        source, target = np.array(self.target.ids, dtype=object)[self._pairs]
        columns = {"source": source, "target": target, "is_edge": self._is_edge, "score": scores}
        return Evaluation(scores={"test": result, "all": result}, predictions=pd.DataFrame(columns))

    def _cosines(self, embedded: Any) -> Matrix:
        nodes, places = np.unique(self._pairs.ravel(), return_inverse=True)
        vectors, ends = node_vectors(embedded, self.target, nodes), places.reshape(2, -1)
        blocks = np.hsplit(ends, range(_PAIRS_AT_ONCE, ends.shape[1], _PAIRS_AT_ONCE))
        cosines = [np.einsum("ij,ij->i", vectors[one], vectors[other]) for one, other in blocks]
        # Equal vectors must tie, whatever rounding makes of their lengths.
        return np.concatenate(cosines).round(12)

    def _checked(self, answer: Any) -> Matrix:
        scores = np.asarray(as_numpy(answer), dtype=np.float64)
        if scores.shape != self._is_edge.shape or not np.isfinite(scores).all():
            raise UsageError(
                f"predict_links must return {len(self._is_edge)} finite scores, one for each "
                f"column of target.pairs. Its answer has the shape {scores.shape}."
            )
        return scores
