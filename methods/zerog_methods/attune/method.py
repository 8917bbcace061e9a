"""Attune, step by step. docs/attune.md numbers the steps alike."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from zerog_bench import Context, Graph, Target
from zerog_methods.adjacency import adjacency_of, normalised_adjacency
from zerog_methods.attune import AttuneSettings
from zerog_methods.attune.smoothing import edge_agreement, smooth, text_links
from zerog_methods.attune.texts import Matrix, class_vectors, embed, word_matches

# Edges earn trust between these two agreements. The least trust is there for nodes without text.
NO_AGREEMENT, FULL_AGREEMENT, LEAST_TRUST = 0.05, 0.5, 0.01
# A class's lead in mean score is put down to its wording up to this many spreads, and the excess
# is enlarged: smoothing narrows the scores of single nodes, but leaves their mean as it is.
WORDING_LIMIT, EXCESS_GAIN = 0.6, 1.75
# With this many nodes, an estimate from the target gets half of the weight that it can have.
FEW_FOR_MEANS, FEW_FOR_NEIGHBOURS, FEW_FOR_RIDGE = 20, 200, 400
TEMPERATURE, SHARE_WEIGHT = 0.1, 0.1


class Attune:
    def __init__(self, settings: AttuneSettings, context: Context) -> None:
        self.settings = settings
        self.context = context

    def fit(self, sources: Sequence[Graph]) -> None:
        """All learning happens on the target."""

    def predict(self, target: Target) -> Matrix:
        settings, context, size = self.settings, self.context, target.num_nodes
        nodes, classes = embed(target.texts, context), class_vectors(target, context)
        learned = classes.size if settings.rounds else 0
        context.report_parameters(
            trainable=learned, total=context.encoder.parameter_count + learned
        )
        result = np.zeros((size, target.num_classes), dtype=np.float32)
        written = np.flatnonzero([bool(text.strip()) for text in target.texts])
        if not written.size:
            return result
        texts, nodes = [target.texts[node] for node in written], nodes[written]

        # 1. Score each node that has a text: written × classes.
        scores = nodes @ classes.T + settings.word_weight * word_matches(texts, target.class_texts)
        scores -= scores.mean(axis=1, keepdims=True)

        # 2. Set each class's mean score aside, and keep of it what wording does not explain.
        means = scores.mean(axis=0)
        scores -= means
        nodes -= nodes.mean(axis=0)
        head_start = _head_start(means / _spread(scores), len(texts))

        # 3. Trust the edges as far as linked nodes score alike.
        agreement = edge_agreement(target.adjacency()[written][:, written], scores)
        trust = float(np.interp(agreement, (NO_AGREEMENT, FULL_AGREEMENT), (LEAST_TRUST, 1)))

        # 4. Smooth embeddings and scores over the edges and over links between similar texts.
        links = written[text_links(texts, nodes, settings.text_neighbours, settings.landmarks)]
        by_edges = settings.edge_weight * trust
        by_texts = settings.text_weight * len(texts) / (len(texts) + FEW_FOR_NEIGHBOURS)
        pull = by_edges * normalised_adjacency(target.adjacency())
        pull += by_texts * normalised_adjacency(adjacency_of(links, size))
        signal = np.zeros((size, 1 + nodes.shape[1] + len(classes)), dtype=np.float32)
        signal[written] = np.hstack([np.ones_like(nodes[:, :1]), nodes, scores])
        signal = smooth(signal, pull, by_edges + by_texts, settings.steps)
        reached = signal[:, 0] > 1e-9  # The other nodes have no text nearby, and keep equal scores.
        features, scores = np.hsplit(signal[reached, 1:], [nodes.shape[1]])
        del signal
        lengths = np.linalg.norm(features, axis=1, keepdims=True).clip(min=1e-12)
        features, scores = _centred(features / lengths), _centred(scores / lengths)
        scores /= _spread(scores)

        # 5. Learn the classes from the target's own nodes.
        scores = _self_train(features, scores, head_start, settings)

        result[reached] = scores
        context.report(
            edge_agreement=agreement,
            edge_trust=trust,
            class_shares=np.bincount(scores.argmax(axis=1), minlength=len(classes)) / len(scores),
        )
        return result


def _head_start(means: Matrix, count: int) -> Matrix:
    """What each class keeps of its mean score, given in spreads, over `count` nodes.

    A high mean comes from a class text that suits any node, or from a class that holds most nodes.
    The first is the likelier for a small lead, the second for a large one.
    """
    # The means sum to 0, so a lead of 1 over the other classes is a mean of 1 − 1 / classes.
    excess = EXCESS_GAIN * np.maximum(means - WORDING_LIMIT * (1 - 1 / len(means)), 0)
    return (count * excess + FEW_FOR_MEANS * means) / (count + FEW_FOR_MEANS)


def _self_train(
    features: Matrix, text_scores: Matrix, head_start: Matrix, settings: AttuneSettings
) -> Matrix:
    """nodes × width features and nodes × classes scores, both centred → nodes × classes."""
    (count, width), classes = features.shape, len(head_start)
    penalty = settings.ridge * (count + FEW_FOR_RIDGE) / width
    inverse = np.linalg.inv(features.T @ features + penalty * np.eye(width, dtype=np.float32))
    scores = text_scores + head_start
    for _ in range(settings.rounds):
        beliefs = softmax(scores / TEMPERATURE, axis=1)
        # Beliefs spread by about 1 / √classes, and the text scores by 1.
        weights = math.sqrt(classes) * inverse @ (features.T @ beliefs)
        # The added share lets a class that has lost all its nodes win some back.
        log_shares = np.log(beliefs.mean(axis=0) + 0.25 / classes)
        scores = text_scores / 2 + features @ weights + (head_start + SHARE_WEIGHT * log_shares)
    return scores


def _centred(rows: Matrix) -> Matrix:
    return rows - rows.mean(axis=0)


def _spread(scores: Matrix) -> float:
    """The root mean square. Its floor keeps rounding errors small where all texts are the same."""
    return max(math.sqrt(np.square(scores).mean()), 1e-3)
