"""Trains a method on its sources once: the fit is saved, and serves for as long as it holds."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from zerog_bench.errors import UsageError
from zerog_bench.execution.method import Checkpoints, MethodRun
from zerog_bench.graphs.sketch import Sketch
from zerog_bench.graphs.types import Graph
from zerog_bench.identity.comparison import Certainty, Difference, describe
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.planning.settings import as_json
from zerog_bench.plugins.failures import described
from zerog_bench.results.saved_fit import Reports, SavedFit
from zerog_bench.results.store import Store
from zerog_bench.system.files import atomic, relative

log = logging.getLogger(__name__)


def fit_once(
    run: MethodRun,
    planned: PlannedCell,
    store: Store,
    checkpoints: Checkpoints,
    others: Sequence[Store] = (),
) -> tuple[Reports, SavedFit | None]:
    """Make `run` ready to predict. Return what its fit reported, and that fit if `store` has it.

    A fit that holds is taken from `store`, or else copied there from one of the `others`.
    """
    if fit := planned.saved_fit:
        settings = planned.cell.changed or "its default settings"
        log.info("Using %s, fitted on %s, with %s", fit.method, ", ".join(fit.sources), settings)
        loading = run.load(fit.folder)
        return fit.reports or loading, None
    names = planned.cell.sources if run.spec.uses_sources else ()
    if not (names and run.can_save):
        return run.fit([planned.graphs[name].read() for name in names], checkpoints), None
    folder = store.fit_folder(planned.fit_name)
    with store.lock(folder.name):
        if fit := reusable_fit(planned, store, others):
            log.info("  Reusing the fit in %s", relative(fit.folder))
            if fit.folder != folder:
                with atomic(folder) as scratch:
                    shutil.copytree(fit.folder, scratch)
                    store.set_aside_fit(folder.name)
            run.earlier += [fit.fingerprint] if fit.fingerprint else []
            loading = run.load(folder)
            return fit.reports or loading, SavedFit.read(folder)
        sources = [planned.graphs[name].read() for name in names]
        reports = run.fit(sources, checkpoints)
        run.check_fits_read()
        try:
            with atomic(folder) as scratch:
                _save(run, planned, sources, reports, scratch)
                store.set_aside_fit(folder.name)
        except Exception as error:  # A fit that may have taken days can still be scored.
            log.warning("The fit of %s is not saved. %s", run.spec.name, described(error))
            return reports, None
        log.info("  The fit is saved in %s", relative(folder))
        return reports, SavedFit.read(folder)


def known_changes(planned: PlannedCell) -> list[Difference]:
    """What has changed since the fit of `--fit`, which may have come without its inputs."""
    changes = planned.fit_changes(planned.saved_fit) if planned.saved_fit else []
    known = [one for one in changes if one.certainty is Certainty.CERTAIN or one.part == "code"]
    return [one for one in known if one.part != "precision"]


def reusable_fit(planned: PlannedCell, store: Store, others: Sequence[Store]) -> SavedFit | None:
    """A saved fit that holds for the cell: the current one, an earlier one, or another folder's."""
    name = planned.fit_name
    own = store.fit_folder(name)
    elsewhere = filter(Path.exists, (other.fit_folder(name) for other in others))
    newest_first = sorted(elsewhere, key=lambda folder: -folder.stat().st_mtime)
    for place in filter(Path.exists, [own, *store.earlier_fits(name), *newest_first]):
        try:
            fit = SavedFit.read(place)
            changes = planned.fit_changes(fit)
            if not changes:
                fit.check_files()
        except UsageError:
            log.warning("The fit in %s is damaged, and is trained again.", relative(place))
            continue
        if changes and place == own:
            log.info("  The saved fit is out of date (%s).", describe(changes))
        # A record counts the calls of its fit, so that fit is made again, from the cached replies.
        if not (changes or fit.asked_language_model):
            return fit
    return None


def _save(
    run: MethodRun, planned: PlannedCell, sources: Sequence[Graph], reports: Reports, folder: Path
) -> None:
    config, made = planned.config, run.completed(planned.fit_fingerprint)
    run.save(folder)
    # A fit that started from another has seen that one's sources too.
    earlier = {
        name if made.data.get(name, content) == content else f"an earlier {name}": content
        for fit in planned.loaded_fits
        for name, content in fit.sources.items()
    }
    # It is scored with the prediction settings of its cell, unless that is one point of many.
    of_grid = planned.listing.grid.keys() & config.spec.prediction_settings
    saved = SavedFit(
        method=config.spec.name,
        settings={k: v for k, v in as_json(config.settings).items() if k not in of_grid},
        encoder=config.encoder,
        encoder_revision=made.encoder,
        max_tokens=config.max_tokens,
        prefix=config.prefix,
        seed=planned.fit_seed,
        sources=earlier | made.data,
        fingerprint=made,
        reports=reports,
        asked_language_model=bool(reports.usage.replies),
        folder=folder,
    )
    for sketch in (file for fit in planned.loaded_fits for file in fit.folder.glob("*.sketch")):
        shutil.copy(sketch, folder)
    for graph in sources:
        Sketch.of(graph).write(saved.sketch_of(graph.name))
    saved.write(folder)
