"""What the texts alone say about each node's class."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from zerog_bench import Context, Target
from zerog_methods.attune import AttuneSettings
from zerog_methods.attune.arrays import Matrix, centred, in_spreads, spread
from zerog_methods.sampling import Indices

WIDTH = 128
"""Principal components that are kept of the embeddings. More cost time and change little."""
_WORD = re.compile(r"\w\w+")
_CHARACTERS = 1500  # About as much of a text as the encoder reads.


@dataclass(frozen=True)
class Evidence:
    features: Matrix
    """nodes × at most `WIDTH`, centred."""
    scores: Matrix
    """nodes × classes, centred, with a spread of 1."""
    mean_scores: Matrix
    """Each class's mean score before centring, in spreads."""


def read_texts(
    target: Target, nodes: Indices, settings: AttuneSettings, context: Context
) -> Evidence:
    """What the encoders and the shared words say about `nodes`, which all have a text."""
    embeddings, cosines = [], []
    for encoder in context.encoders:
        prefix = settings.prefixes.get(encoder.name, "")
        vectors, phrasings = (
            normalize(encoder.embed(texts, prefix=prefix).cpu().numpy())
            for texts in (target.texts, _phrasings(target))
        )
        vectors = vectors[nodes]
        embeddings.append(centred(vectors) / (spread(vectors) * math.sqrt(vectors.shape[1])))
        cosines.append(in_spreads(vectors @ _class_vectors(phrasings, target.num_classes).T))
    matches = word_matches([target.texts[node] for node in nodes], target.class_texts)
    words = settings.word_weight * in_spreads(matches)
    return Evidence(
        features=_principal_components(np.hstack(embeddings)),
        scores=centred(in_spreads(in_spreads(np.sum(cosines, axis=0)) + words)),
        # E5's means say far more of wording than of class sizes, so the first encoder gives them.
        mean_scores=in_spreads(cosines[0] + words).mean(axis=0),
    )


def _phrasings(target: Target) -> list[str]:
    """Three texts for each class: first all the classes' first, and so on."""
    pairs = zip(target.class_names, target.class_descriptions, strict=True)
    return [
        *target.class_texts,
        *(description or name for name, description in pairs),
        *(f"An example of {name}" for name in target.class_names),
    ]


def _class_vectors(phrasings: Matrix, count: int) -> Matrix:
    """classes × width, of unit length: what sets each class apart from the others."""
    classes = normalize(phrasings.reshape(-1, count, phrasings.shape[1]).sum(axis=0))
    # All classes share the domain's direction, and the vaguest would win every node by it.
    centre = classes.mean(axis=0, keepdims=True)
    domain = normalize(centre)
    classes -= centre
    return normalize(classes - classes @ domain.T @ domain)


def _principal_components(rows: Matrix) -> Matrix:
    return rows @ np.linalg.eigh(rows.T @ rows).eigenvectors[:, -WIDTH:]


def word_matches(texts: Sequence[str], class_texts: Sequence[str]) -> Matrix:
    """nodes × classes: TF-IDF cosines, which keep rare terms that a small encoder blurs."""
    counter = HashingVectorizer(analyzer=_stems, alternate_sign=False, norm=None, dtype=np.float32)
    nodes, classes = counter.transform(texts), counter.transform(class_texts)
    # Words that no node uses would only lower the scores of the class that has them.
    classes = classes.multiply(nodes.getnnz(axis=0) > 0).tocsr()
    classes.eliminate_zeros()
    weights = TfidfTransformer(sublinear_tf=True).fit(nodes)
    return (weights.transform(nodes) @ weights.transform(classes).T).toarray()


def _stems(text: str) -> list[str]:
    return [word.removesuffix("s")[:6] for word in _WORD.findall(text[:_CHARACTERS].lower())]
