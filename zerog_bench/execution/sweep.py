"""Runs what a results folder still lacks."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Protocol

from zerog_bench.errors import UsageError
from zerog_bench.execution.history import note_run
from zerog_bench.execution.jobs import Job, group_into_jobs
from zerog_bench.execution.staleness import mark_stale_records
from zerog_bench.planning.catalog import Catalog
from zerog_bench.planning.cells import Request, plan_cells
from zerog_bench.planning.preparation import PreparedCell, prepare_cells
from zerog_bench.results.record import Record, merge_listings
from zerog_bench.results.store import Store
from zerog_bench.system.console import progress_bar
from zerog_bench.system.files import remove_leftovers

log = logging.getLogger(__name__)


class Executor(Protocol):
    def run(self, jobs: Sequence[Job]) -> Iterator[Job]: ...


def sweep(request: Request, executor: Executor) -> list[Record]:
    """The outcome of each requested cell."""
    catalog = Catalog(request.data_dir)
    cells = plan_cells(request, catalog)
    store = open_store(request)
    store.records(quietly=True)  # Refuses a newer format before any work.
    prepared_cells = prepare_cells(cells, catalog)
    del catalog  # It holds the graphs, which each job reads for itself.
    try:
        (store.folder / "records").mkdir(parents=True, exist_ok=True)
        store.upgrade()
    except (PermissionError, NotADirectoryError) as error:
        raise UsageError(f"Cannot write results to {store.folder}: {error.strerror}.") from error

    precision = request.named_precision
    if request.rerun:
        # All at once, so that after an interruption the plain command finishes the rerun.
        runnable = [prepared for prepared in prepared_cells if not prepared.unavailable]
        for job in group_into_jobs(runnable, store, precision):
            job.discard_results()
    settled = {
        prepared.cell.key: _settle(prepared, store, precision) for prepared in prepared_cells
    }
    for reason, count in Counter(r.reason for r in settled.values() if r and r.reason).items():
        log.warning("Skipping %d cell%s. %s", count, "s" * (count > 1), reason)
    jobs = group_into_jobs((t for t in prepared_cells if not settled[t.cell.key]), store, precision)
    stale = (t.changes(store.read(t.cell), precision) for j in jobs for t in j.cells)
    for parts, count in Counter(", ".join(parts) for parts in stale if parts).items():
        log.info("Stored cells that are out of date (%s): %d", parts, count)
    left = sum(len(job.cells) for job in jobs)
    log.info("%d of %d cells to run; results go to %s", left, len(prepared_cells), store.folder)
    if jobs:
        note_run(request)
    with progress_bar("cells", left) as advance, ExitStack() as afterwards:
        afterwards.callback(mark_stale_records, store, prepared_cells)
        for job in executor.run(jobs) if jobs else ():
            for prepared in job.cells:
                record = store.read(prepared.cell)
                record = record or prepared.record("failed", reason="Its record has gone missing.")
                settled[record.cell.key] = record
                _announce(record, store)
                advance(1)
    for folder in (store.folder, *store.folder.glob("*/")):
        remove_leftovers(folder)
    return [record for record in settled.values() if record]


def open_store(request: Request) -> Store:
    if request.folder.is_file():
        raise UsageError(f"The results folder {request.folder} is a file.")
    return Store(request.folder)


def _settle(prepared: PreparedCell, store: Store, precision: str | None) -> Record | None:
    """The outcome of a cell that needs no job."""
    cell = prepared.cell
    stored = store.read(cell)
    if prepared.inapplicable:
        record = prepared.record("skipped", reason=prepared.inapplicable, inapplicable=True)
    elif prepared.unavailable:
        record = prepared.record("skipped", reason=prepared.unavailable)
        if stored and stored.status == "ok":
            return record  # A download that is missing today must not cost a finished result.
    else:
        is_done = partial(prepared.is_done, precision=precision)
        stored = stored if is_done(stored) else store.restore(cell, is_done)
        if stored is None:
            return None
        first, *rest = merge_listings(
            *prepared.planned.listings, stored.listing, *stored.also_listed
        )
        overlap = prepared.overlap(stored.scores)
        facts = {name: graph.facts for name, graph in prepared.graphs.items()}
        update = {"cell": cell, "listing": first, "also_listed": tuple(rest), "graphs": facts}
        record = stored.model_copy(update=update | {"stale": (), "overlap": overlap})
    if record != stored:
        store.write(record)
    return record


def _announce(record: Record, store: Store) -> None:
    cell = f"{record.listing.label} on {record.cell.target}"
    shots = f"{record.cell.shots}-shot" if record.cell.shots else ""
    if details := ", ".join(filter(None, [shots, record.cell.transform])):
        cell += f" ({details})"
    if record.status == "ok":
        score = record.scores[record.listing.scope].metrics[record.metric.name]
        log.info("  %s: %.2f%s", cell, score, record.metric.unit)
    elif record.status == "skipped":
        log.warning("%s was skipped. %s", cell, record.reason)
    else:
        log.warning("%s failed. %s (see %s)", cell, record.reason, store.record_path(record.cell))
