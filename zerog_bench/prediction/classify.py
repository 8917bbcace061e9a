"""Classifies a graph that needs no labels."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zerog_bench.models.encoder.files import DEFAULT_ENCODER
from zerog_bench.planning.catalog import Catalog, GraphRef
from zerog_bench.planning.suite import as_list
from zerog_bench.prediction.fits import FitRequest, explaining_failures, fit_method, load_fit
from zerog_bench.tasks.answers import class_scores

log = logging.getLogger(__name__)

DEFAULT_METHOD = "attune"
DEFAULT_WITH_SOURCES = "zerog"
ATTUNE_ENCODERS = (DEFAULT_ENCODER, "intfloat/e5-small-v2")


def predict(
    graph: GraphRef,
    *,
    method: str | None = None,
    sources: GraphRef | Sequence[GraphRef] = (),
    settings: Mapping[str, Any] | None = None,
    fit: str | Path | None = None,
    allow_old_fit: bool = False,
    seed: int = 0,
    data_dir: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> pd.DataFrame:
    """A row for each node: `id`, `prediction`, `score`, `runner_up` and `runner_up_score`.

    `fit` is a folder to keep the fitted method in. Given alone, it is the fit to predict with.
    One that other code made is trained again, or without sources is refused unless allowed.
    """
    catalog, sources = Catalog(data_dir), as_list(sources)
    stored = catalog.stored(catalog.add(graph))
    folder = Path(fit).expanduser().absolute() if fit else None
    default = DEFAULT_WITH_SOURCES if sources else "" if folder else DEFAULT_METHOD
    method, settings = method or default, dict(settings or {})
    if method == "attune" and settings.keys().isdisjoint(["encoder", "attune.encoder"]):
        settings["attune.encoder"] = ATTUNE_ENCODERS
    request = FitRequest(
        method=method,
        sources=sources,
        settings=settings,
        seed=seed,
        device=device,
        precision=precision,
    )
    with explaining_failures():
        if folder and not sources:
            run = load_fit(folder, request, catalog, stored, allow_old_fit)
        else:
            run = fit_method(request, catalog, stored, folder)
        target = run.readable(catalog.graph(stored.name).as_target())
        scores = class_scores(run.predict(target).result, target, run.spec.may_abstain)

    # Any answer is made up where all classes tie, or where the method has nothing to go by.
    undecided = np.isnan(scores[:, 0]) | (scores.min(axis=1) == scores.max(axis=1))
    is_linked = run.reads_edges & np.isin(np.arange(target.num_nodes), target.edges[0])
    undecided |= ~is_linked & np.array([not text for text in target.texts])
    if undecided.any():
        log.warning(
            "%d nodes have no prediction: no class is ahead for them, the method abstained, or "
            "they have no text that it can read.",
            undecided.sum(),
        )
    labels, rows = np.array(target.class_labels, dtype=object), np.arange(len(scores))
    others = np.sort(scores, axis=1)[:, :-1]
    # There is no runner-up where several other classes all tie.
    all_tie = (target.num_classes > 2) & (others[:, :1] == others).all(axis=1)
    columns: dict[str, Any] = {"id": target.ids}
    for name, score, is_empty in (
        ("prediction", "score", undecided),
        ("runner_up", "runner_up_score", undecided | all_tie),
    ):
        best = scores.argmax(axis=1)
        columns[name] = np.where(is_empty, "", labels[best])
        columns[score] = np.where(is_empty, np.nan, scores[rows, best])
        scores[rows, best] = -np.inf
    return pd.DataFrame(columns)
