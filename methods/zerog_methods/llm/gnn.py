"""LLM-GNN (Chen et al., 2024)."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances
from torch import Tensor
from torch.nn.functional import normalize

from zerog_bench import UNLABELLED, Context, Graph, SupervisedTarget, Target
from zerog_methods.adjacency import normalised_adjacency
from zerog_methods.llm import LLMGNNSettings
from zerog_methods.llm.question import ask_for_classes
from zerog_methods.sampling import Indices
from zerog_methods.supervised import GCNSettings
from zerog_methods.supervised.method import SemiSupervised

_MOST_CANDIDATES = 4096  # k-medoids needs all their distances.
_PASSES = 3


@dataclass
class LLMGNN:
    settings: LLMGNNSettings
    context: Context

    def fit(self, sources: Sequence[Graph]) -> None:
        """All learning is on the target."""

    def predict(self, target: Target) -> Tensor:
        settings, context = self.settings, self.context
        budget, rng = settings.per_class * target.num_classes, np.random.default_rng(context.seed)
        drawn = rng.permutation(context.language_model.askable(target))
        candidates = np.sort(drawn[: max(_MOST_CANDIDATES, budget)])

        # 1. Pick the nodes that represent the smoothed features.
        features = normalize(context.encoder.embed(target.texts)).cpu().numpy()
        propagation = normalised_adjacency(target.adjacency())
        smoothed = (propagation @ (propagation @ features))[candidates]
        nodes = candidates[medoids(smoothed, budget)]

        # 2. Ask for their classes.
        answers = ask_for_classes(target, nodes, settings, context)
        named, none = answers != UNLABELLED, nodes[:0]

        # 3. Train a GCN on the answers. Without validation nodes, its last state is scored.
        annotated = SupervisedTarget(
            **vars(target),
            train_nodes=nodes[named],
            train_labels=answers[named],
            val_nodes=none,
            val_labels=none,
        )
        training = GCNSettings(**settings.model_dump(include=set(GCNSettings.model_fields)))
        return SemiSupervised(training, context).predict(annotated)


def medoids(rows: NDArray[np.float32], count: int) -> Indices:
    """At most `count` rows, such that the rows' distances to the nearest of them have a low sum."""
    if len(rows) <= count:
        return np.arange(len(rows))
    distances, chosen = pairwise_distances(rows), deque[int](maxlen=count - 1)
    # Add the row that lowers the sum most. After the first pass, it replaces the oldest choice.
    for _ in range(_PASSES * count):
        kept = list(chosen)
        nearest = distances[kept].min(axis=0, initial=np.inf)
        best = int(np.minimum(distances, nearest).sum(axis=1).argmin())
        chosen.append(best)
    return np.unique([*kept, best])
