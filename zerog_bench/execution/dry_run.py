"""What a run would do, download and ask. It uses no network."""

import logging
from collections.abc import Callable
from functools import cache

import pandas as pd

from zerog_bench.errors import Unavailable
from zerog_bench.execution.fits import reusable_fit
from zerog_bench.graphs.io.downloads import missing_files
from zerog_bench.identity.comparison import describe
from zerog_bench.models.encoder.model_files import DOWNLOAD_BYTES, find_encoder
from zerog_bench.models.language.service import Service
from zerog_bench.planning.catalog import Catalog
from zerog_bench.planning.language_models import declared_replies
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.planning.preparation import prepare_cells
from zerog_bench.planning.request import Request
from zerog_bench.plugins.language_settings import LanguageModelSettings
from zerog_bench.plugins.registry import registry
from zerog_bench.results.record import Record

log = logging.getLogger(__name__)


def plan_frame(request: Request) -> pd.DataFrame:
    """A row for each cell, with its state, its fit, its downloads and its most calls."""
    catalog, store = Catalog(request.data_dir, offline=True), request.store
    fits: dict[str, int] = {}
    rows, is_missing = [], cache(_is_missing)
    # A record of format 1 has another file name until a run upgrades it.
    stored = {r.cell.key: r for r in sorted(store.records(), key=lambda r: not r.stored_as)}
    cells = prepare_cells(request, catalog, list(stored.values()))
    with_sources = (one for one in cells if one.cell.sources and not one.cell.select)
    firsts = {one.fit_key: one for one in with_sources if one.fingerprint}
    others = request.other_stores
    saved = {key for key, one in firsts.items() if reusable_fit(one, store, others)}
    for planned in cells:
        cell, fit_key = planned.cell, planned.fit_key
        state = _state(planned, stored.get(cell.key), request)
        rows.append(
            {
                "method": cell.method,
                "label": planned.listing.label,
                "changed": cell.changed | cell.open_choices,
                "sources": "+".join(cell.sources),
                "target": cell.target,
                "seed": cell.seed,
                "fit": fits.setdefault(fit_key, len(fits) + 1) if cell.sources else None,
                "state": state,
                "downloads": _downloads(planned, catalog, is_missing),
                "task": cell.task,
                "shots": cell.shots,
                "transform": cell.transform,
                "calls": 0 if state == "done" or planned.inapplicable else _most_calls(planned),
                "trains": state != "done" and (request.rerun or fit_key not in saved),
            }
        )
    for reason in dict.fromkeys(filter(None, (one.inapplicable for one in cells))):
        log.warning("%s", reason)
    return pd.DataFrame(rows, dtype=object)


def _state(planned: PlannedCell, record: Record | None, request: Request) -> str:
    if planned.inapplicable:
        return "skipped"
    if planned.is_done(record):
        return "to do" if request.rerun else "done"
    if not record or record.status != "ok":
        return record.status if record else "to do"
    if planned.unavailable:
        return "unchecked"
    return f"stale: {describe(planned.changes(record))}"


def _downloads(
    planned: PlannedCell, catalog: Catalog, is_missing: Callable[[str, bool], bool]
) -> dict[str, int | None]:
    """The missing files and encoder of a cell, with their sizes in bytes where those are known."""
    cell = planned.cell
    files = [file for name in cell.graphs for file in catalog.downloads(name)]
    if replies := declared_replies(planned.config, cell.target):
        files += missing_files([replies.file], catalog.data_dir)
    files += missing_files(planned.config.spec.downloads, catalog.data_dir)
    sizes = {file.name: file.size for file in files}
    config = planned.config
    names = () if planned.encoder else config.encoders
    lacking = [name for name in names if is_missing(name, config.trust_remote_code)]
    return sizes | {name: DOWNLOAD_BYTES.get(name) for name in lacking}


def _is_missing(encoder: str, trust_remote_code: bool) -> bool:
    try:
        find_encoder(encoder, download=False, trust_remote_code=trust_remote_code)
    except Unavailable:
        return True
    return False


def _most_calls(planned: PlannedCell) -> int | None:
    """To a live language model. None where the method or the size of the target does not tell."""
    cell, config = planned.cell, planned.config
    if not (
        isinstance(config.settings, LanguageModelSettings) and isinstance(planned.replies, Service)
    ):
        return 0
    graph, dataset = planned.graphs.get(cell.target), registry().datasets.specs.get(cell.target)
    sizes = graph.facts if graph else dataset.expected if dataset else None
    if sizes is None:
        return None
    nodes = min(sizes.nodes, cell.sample.size) if cell.sample else sizes.nodes
    return config.settings.most_calls(nodes, sizes.classes)
