"""Classifies a graph that needs no labels."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zerog_bench.identity.fingerprint import live_mark
from zerog_bench.models.encoder.model_files import DEFAULT_ENCODER
from zerog_bench.planning.catalog import GraphRef
from zerog_bench.planning.request import Request
from zerog_bench.prediction.fits import explaining_failures, fitted, one_graph_request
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
    reuse: bool = False,
) -> pd.DataFrame:
    """Classify the nodes of a graph, which needs no labels.

    Args:
        graph: A dataset's name, a graph folder's path, or a `Graph`.
        method: By default `attune`, or `zerog` where there are sources.
        sources: The graphs to train on.
        settings: What `--set` would hold, such as `{"zerog.max_steps": 20}`.
        fit: A folder to keep the fitted method in. Without sources, it is the fit to predict with.
        allow_old_fit: Predict with `fit` although the method's code or files have changed since.
        seed: Of the fit.
        data_dir, device, precision: As in `run`.
        reuse: Let an earlier fit of your own method serve, as in `run`.

    Returns:
        A row for each node: `id`, `prediction`, `score`, `runner_up` and `runner_up_score`.
    """
    return classify(one_graph_request(locals(), live=live_mark(reuse)), fit, allow_old_fit)


def classify(request: Request, fit: str | Path | None, allow_old_fit: bool) -> pd.DataFrame:
    """The work of `predict`, for Python and the command alike."""
    keep = Path(fit).expanduser().absolute() if fit and request.sources else None
    request = replace(request, fit=fit, seeds=()) if fit and not keep else _with_defaults(request)
    with explaining_failures():
        run, graph = fitted(request, keep, allow_old_fit)
        target = run.readable(graph.as_target())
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


def _with_defaults(request: Request) -> Request:
    (method,) = request.methods or [DEFAULT_WITH_SOURCES if request.sources else DEFAULT_METHOD]
    settings = dict(request.settings)
    if method == "attune" and settings.keys().isdisjoint(["encoder", "attune.encoder"]):
        settings["attune.encoder"] = ATTUNE_ENCODERS
    return replace(request, methods=[method], settings=settings)
