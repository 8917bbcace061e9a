"""Attune, step by step. docs/attune.md numbers the steps alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from zerog_bench import Context, Graph, Target
from zerog_methods.adjacency import normalised_adjacency
from zerog_methods.attune import AttuneSettings
from zerog_methods.attune.arrays import Matrix, centred, spread
from zerog_methods.attune.self_training import Discriminant, self_train
from zerog_methods.attune.smoothing import estimate_reliability, nearest_texts, smooth
from zerog_methods.attune.texts import Evidence, read_texts
from zerog_methods.sampling import Indices

Learner = Callable[[Indices, Evidence, Discriminant], Matrix]
"""Some nodes of the target, with what is known of them → their scores, nodes × classes."""


@dataclass
class Attune:
    settings: AttuneSettings
    context: Context

    def fit(self, sources: Sequence[Graph]) -> None:
        """All learning happens on the target."""

    def predict(self, target: Target) -> Matrix:
        def learn(_: Indices, evidence: Evidence, discriminant: Discriminant) -> Matrix:
            learned = evidence.features.shape[1] * target.num_classes * bool(self.settings.rounds)
            frozen = sum(encoder.parameter_count for encoder in self.context.encoders)
            self.context.report_parameters(trainable=learned, total=frozen + learned)
            return self_train(evidence, discriminant, self.settings.rounds)

        return attune(target, self.settings, self.context, learn)


def attune(target: Target, settings: AttuneSettings, context: Context, learn: Learner) -> Matrix:
    result = np.zeros((target.num_nodes, target.num_classes), dtype=np.float32)
    written = np.flatnonzero([bool(text.strip()) for text in target.texts])
    if not written.size:
        return result

    # 1. Embed and score each node that has a text.
    evidence = read_texts(target, written, settings, context)

    # 2. Estimate the strength of the edges and the noise of the texts.
    adjacency = target.adjacency()
    reliability = estimate_reliability(adjacency[written][:, written], evidence.scores)
    edge_weight = settings.edge_weight * reliability.edges_over_texts

    # 3. Add the nearest texts to each node's own, and smooth over the edges.
    texts = [target.texts[node] for node in written]
    nearest = nearest_texts(texts, evidence.features, settings.text_neighbours, settings.landmarks)
    own = np.hstack([np.ones_like(result[written, :1]), evidence.features, evidence.scores])
    signal = np.zeros((target.num_nodes, own.shape[1]), dtype=np.float32)
    signal[written] = own + nearest @ own
    signal = smooth(signal, normalised_adjacency(adjacency), edge_weight, settings.steps)
    reached = np.flatnonzero(signal[:, 0] > 1e-30)  # The others have no text nearby.
    signal = signal[reached, 1:] / signal[reached, :1]
    features, scores = np.hsplit(signal, [evidence.features.shape[1]])
    lengths = np.linalg.norm(features, axis=1, keepdims=True).clip(min=1e-2)
    features, scores = centred(features / lengths), centred(scores / lengths)
    features /= spread(features) * math.sqrt(features.shape[1])
    evidence = Evidence(features, scores / spread(scores), evidence.mean_scores)

    # 4. Learn the classes and their shares from the target's own nodes.
    result[reached] = scores = learn(reached, evidence, Discriminant(features, settings.ridge))
    context.report(
        edge_strength=reliability.strength,
        text_signal=reliability.signal,
        edge_weight=edge_weight,
        class_shares=np.bincount(scores.argmax(axis=1), minlength=target.num_classes) / len(scores),
    )
    return result
