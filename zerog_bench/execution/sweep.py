"""Runs what a results folder still lacks."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

from zerog_bench.errors import UsageError
from zerog_bench.execution.history import note_run
from zerog_bench.execution.jobs import group_into_jobs
from zerog_bench.execution.local import run_locally
from zerog_bench.execution.records import new_record, overlap
from zerog_bench.execution.repeated_failures import RepeatedFailures
from zerog_bench.execution.slurm import Slurm, check_slurm, run_on_slurm
from zerog_bench.execution.staleness import mark_stale_records
from zerog_bench.identity.comparison import describe
from zerog_bench.planning.catalog import Catalog
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.planning.preparation import prepare_cells
from zerog_bench.planning.request import Request
from zerog_bench.results.record import Record, merge_listings
from zerog_bench.results.store import Store
from zerog_bench.system.console import progress_bar
from zerog_bench.system.files import remove_leftovers

log = logging.getLogger(__name__)


def sweep(request: Request, slurm: Slurm | None = None) -> list[Record]:
    """The outcome of each requested cell."""
    if slurm:
        check_slurm(slurm, request)
    for asked in () if slurm else request.hardware:
        if asked.is_cuda or asked.precision == "bf16":
            asked.resolved()  # Missing hardware is refused before any download.
    catalog, store = Catalog(request.data_dir), request.store
    cells = prepare_cells(request, catalog, store.records(quietly=True))
    del catalog  # It holds the graphs, which each job reads for itself.
    try:
        (store.folder / "records").mkdir(parents=True, exist_ok=True)
        store.rename_records()
    except (PermissionError, NotADirectoryError) as error:
        raise UsageError(f"Cannot write results to {store.folder}: {error.strerror}.") from error

    if request.rerun:
        # All at once, so that after an interruption the plain command finishes the rerun.
        runnable = [planned for planned in cells if not planned.unavailable]
        for job in group_into_jobs(runnable, store):
            job.discard_results()
    settled = {planned.cell.key: _settle(planned, store) for planned in cells}
    for reason, count in Counter(r.reason for r in settled.values() if r and r.reason).items():
        log.warning("Skipping %d %s. %s", count, "cell" if count == 1 else "cells", reason)
    to_run = [planned for planned in cells if not settled[planned.cell.key]]
    jobs, left = group_into_jobs(to_run, store, request.other_stores), len(to_run)
    _explain_reruns(to_run, store)
    log.info("%d of %d cells to run; results go to %s", left, len(cells), store.folder)
    if jobs:
        note_run(request)
    ending = run_on_slurm(jobs, request, slurm) if slurm and jobs else run_locally(jobs, request)
    failures = RepeatedFailures(jobs)
    with progress_bar("cells", left) as advance, ExitStack() as afterwards:
        afterwards.callback(mark_stale_records, store, cells)
        for job in ending:
            records = [
                store.read(one.cell) or new_record(one, "failed", reason="Its record is missing.")
                for one in job.cells
            ]
            settled |= {record.cell.key: record for record in records}
            advance(len(records))
            failures.note(job, records)
    for folder in (store.folder, *store.folder.glob("*/")):
        remove_leftovers(folder)
    return [record for record in settled.values() if record]


def _settle(planned: PlannedCell, store: Store) -> Record | None:
    """The outcome of a cell that needs no job."""
    cell = planned.cell
    stored = store.read(cell)
    if planned.inapplicable:
        record = new_record(planned, "skipped", reason=planned.inapplicable, inapplicable=True)
    elif planned.unavailable:
        record = new_record(planned, "skipped", reason=planned.unavailable)
        if stored and stored.status == "ok":
            return record  # A download that is missing today must not cost a finished result.
    else:
        stored = stored if planned.is_done(stored) else store.restore(cell, planned.is_done)
        if stored is None:
            return None
        first, *rest = merge_listings(*planned.listings, stored.listing, *stored.also_listed)
        shared = overlap(planned, stored.scores)
        facts = {name: graph.facts for name, graph in planned.graphs.items()}
        update = {"cell": cell, "listing": first, "also_listed": tuple(rest), "graphs": facts}
        record = stored.model_copy(update=update | {"stale": (), "overlap": shared})
    if record != stored:
        store.write(record)
    return record


def _explain_reruns(cells: Sequence[PlannedCell], store: Store) -> None:
    stored = ((planned, store.read(planned.cell)) for planned in cells)
    changes = [one.changes(record) for one, record in stored if record and record.status == "ok"]
    for reasons, count in Counter(map(describe, changes)).items():
        log.info("Stored cells that are out of date (%s): %d", reasons, count)
    if any(change.part == "data_files" for found in changes for change in found):
        log.info("A method that declares its inputs, as in MethodSpec(files=[]), ignores others.")
