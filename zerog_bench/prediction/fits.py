"""A fitted method outside a sweep: for `predict`, `tsne` and notebooks."""

import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from zerog_bench.errors import Inapplicable, Unavailable, UsageError
from zerog_bench.execution.fits import fit_once, known_changes
from zerog_bench.execution.method import Checkpoints, MethodRun
from zerog_bench.execution.task import answering_call
from zerog_bench.graphs.types import Graph
from zerog_bench.identity.comparison import describe
from zerog_bench.planning.catalog import Catalog
from zerog_bench.planning.cells import resolve_suite
from zerog_bench.planning.grids import candidates
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.planning.preparation import prepare_cells
from zerog_bench.planning.request import Request
from zerog_bench.planning.saved_fits import check_saved_fit, other_training
from zerog_bench.planning.settings import Overrides, as_json
from zerog_bench.plugins.failures import described
from zerog_bench.plugins.registry import registry
from zerog_bench.results.saved_fit import SavedFit
from zerog_bench.results.store import Store
from zerog_bench.system.files import atomic, cache_dir, is_taken, move_aside

log = logging.getLogger(__name__)


def load_fit(
    fit: str | Path,
    *,
    settings: Mapping[str, Any] | None = None,
    data_dir: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Any:
    """Load a saved fit, to look into it. Its method must be registered, and runs today's code.

    Args:
        fit: A folder in a results folder's `fits/`, or one that `predict --fit` kept.
        settings: Those that only prediction reads, such as `{"zerog.predict_rounds": 2}`.
        data_dir, device, precision: As in `run`.

    Returns:
        The method's own object. What you pass to its `predict` is not checked for leaks.
    """
    request = Request.of(locals(), is_scored=False)
    suite, saved = resolve_suite(request), request.saved_fit
    assert saved is not None
    ((config,),) = candidates(suite.methods[0], suite, Overrides(settings, data_dir))
    config.fetch_declared_files()
    check_saved_fit(saved, config, encoder := config.encoder_files())
    run = MethodRun(config, encoder, saved.seed, request.hardware[0].resolved())
    run.load(saved.folder)
    return run.method


def one_graph_request(arguments: Mapping[str, Any], live: str | None = None) -> Request:
    """The request in the `locals()` of `predict` or `tsne`, whose `fit` may mean one to keep."""
    graph, method, seed = (arguments[name] for name in ("graph", "method", "seed"))
    own = {"targets": graph, "methods": method, "seeds": seed, "fit": None, "out": None}
    return Request.of(arguments, **own, is_scored=False, live=live)


def fitted(
    request: Request, keep: Path | None = None, allow_old_fit: bool = False
) -> tuple[MethodRun, Graph]:
    """The request's one method, ready to predict, and its one target. `keep` gets its fit."""
    for spec in map(registry().methods.__getitem__, request.methods):
        if spec.semi_supervised:
            raise UsageError(f"{spec.name} needs labels of the target. Choose a zero-shot method.")
        if request.sources and not spec.uses_sources:
            raise UsageError(
                f"{spec.name} learns from no source: leave --source out, or use zerog."
            )
    catalog = Catalog(request.data_dir)
    (planned,) = prepare_cells(request, catalog)
    if planned.inapplicable:
        raise UsageError(planned.inapplicable)
    if planned.unavailable:
        raise Unavailable(planned.unavailable)
    changes = known_changes(planned)
    if planned.config.code.is_built_in:  # Each release loads the fits of the earlier ones.
        changes = [one for one in changes if one.part not in ("code", "read")]
    if changes and not allow_old_fit:
        raise UsageError(
            f"The fit in {request.fit} is out of date, after a change in {describe(changes)}. "
            "Train it again by naming its sources and settings, or add --allow-old-fit."
        )
    if planned.saved_fit and planned.saved_fit.fingerprint is None:
        log.warning("This fit is from an earlier release, which did not record its code.")
    run = MethodRun.of(planned, request.hardware[0].resolved())
    answering_call(planned.task.spec, run)
    if keep and not run.can_save:
        raise UsageError(f"--fit has nothing to keep: {run.spec.name} has no save and load.")
    if keep and is_taken(keep) and _holds(SavedFit.read(keep), planned):
        run.load(keep)
    else:
        _fit(run, planned, request, keep)
    run.check_fits_read()
    return run, catalog.graph(planned.cell.target)


def _holds(kept: SavedFit, planned: PlannedCell) -> bool:
    """Whether a kept fit is current. One that another training was asked for is refused."""
    kept.check_files()
    made = planned.fit_fingerprint
    if (
        (kept.method, kept.seed) != (planned.cell.method, planned.fit_seed)
        or kept.encoder_revision != made.encoder
        or (kept.fingerprint.data if kept.fingerprint else kept.sources) != made.data
        or other_training(kept, planned.config)
    ):
        raise UsageError(
            f"{kept.folder} holds a fit with another method, sources or settings. To use it, "
            "leave those options out; to train anew, name another folder."
        )
    if changes := planned.fit_changes(kept):
        log.warning("%s is out of date (%s), and is trained again.", kept.folder, describe(changes))
    return not changes


def _fit(run: MethodRun, planned: PlannedCell, request: Request, keep: Path | None) -> None:
    """Fit the method as `run` does, with the cache as its results folder."""
    folder = cache_dir() / "checkpoints" / planned.fit_name
    checkpoints = Checkpoints(folder, planned.fit_fingerprint)
    _, fit = fit_once(run, planned, Store(cache_dir()), checkpoints, request.other_stores)
    shutil.rmtree(folder, ignore_errors=True)
    if keep and fit is None:
        raise UsageError(f"--fit has nothing to keep, since {run.spec.name} saved no fit.")
    if keep and fit:
        with atomic(keep) as scratch:
            shutil.copytree(fit.folder, scratch)
            fit.model_copy(update={"settings": as_json(planned.config.settings)}).write(scratch)
            if is_taken(keep):
                log.warning("The earlier fit is now %s.", move_aside(keep, "-old-"))


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Turn a method's error into a message, since outside a sweep no record holds it."""
    try:
        yield
    except (UsageError, Unavailable):
        raise
    except Inapplicable as error:
        raise UsageError(str(error)) from error
    except (Exception, SystemExit) as error:
        raise UsageError(f"The method failed. {described(error)}") from error
