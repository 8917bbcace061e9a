"""Runs one job. A worker process, a cluster node and `--debug` all call `run_job`."""

import errno
import shutil
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import chdir
from dataclasses import replace
from enum import Enum, auto

from filelock import Timeout

from zerog_bench.errors import Inapplicable, UsageError
from zerog_bench.execution.fits import fit_once, known_changes
from zerog_bench.execution.jobs import Job
from zerog_bench.execution.method import Checkpoints, MethodRun
from zerog_bench.execution.records import new_record, record_of_error
from zerog_bench.execution.selection import select
from zerog_bench.execution.task import TaskRun, answering_call
from zerog_bench.identity.comparison import describe
from zerog_bench.models.language.model import Recording
from zerog_bench.planning.fingerprints import input_digests
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.results.packing import unpack
from zerog_bench.results.record import Record, Selection, Training
from zerog_bench.results.saved_fit import Reports, SavedFit
from zerog_bench.system.hardware import Hardware
from zerog_bench.tasks.base import Evaluation

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

preempted = threading.Event()
"""Set when a cluster takes the job away. The exit that follows is then no fault of the method."""


class Outcome(Enum):
    """How an attempt at a job ended."""

    FINISHED = auto()
    FAILED = auto()
    """Every cell has its record, and at least one failed."""
    CUT_SHORT = auto()
    """A cell failed in a way that left the others without a record."""
    HELD = auto()
    """Another run has the job."""


def run_job(job: Job, hardware: Hardware, wait: bool = True) -> Outcome:
    """Write a record for each cell. With `wait`, wait for any other run that has the job."""
    try:
        lock = job.lock().acquire(blocking=wait)
    except Timeout:
        return Outcome.HELD
    with lock, chdir(job.working_folder):
        job.current_cell_file.unlink(missing_ok=True)
        left = sorted(job.unfinished(), key=lambda planned: planned.cell.target)
        outcome = _run_cells(job, left, hardware.resolved()) if left else Outcome.FINISHED
        job.current_cell_file.unlink(missing_ok=True)
    return outcome


def _run_cells(job: Job, left: list[PlannedCell], hardware: Hardware) -> Outcome:
    from torch import AcceleratorError

    failed = False
    try:
        _check_unchanged(left[0])
        for code in (code for planned in left for code in planned.other_codes):
            code.reads.start_job()
        selection = chosen_under = None
        if left[0].cell.select:
            best, selection, chosen_under = select(left[0], job, hardware)
            left = [replace(one, candidates=(one.candidates[best],)) for one in left]
        first = left[0]
        run = MethodRun.of(first, hardware, metered=True)
        answering_call(first.task.spec, run)  # A run has one task. This spares the fit.
        curves = job.store.folder / "tensorboard" / first.fit_name
        checkpoints = Checkpoints(job.checkpoints / "fit", first.fit_fingerprint, curves)
        fit, saved = fit_once(run, first, job.store, checkpoints, job.other_stores)
        run.earlier += filter(None, [chosen_under])
        while left:
            planned, device_is_lost = left[0], False
            job.current_cell_file.write_text(planned.cell.key)
            try:
                record = _predict(job, planned, run, fit, selection, saved)
            except (Exception, SystemExit) as error:
                record = _record_of(error, planned, hardware)
                device_is_lost = isinstance(error, AcceleratorError)
            failed |= record.status == "failed"
            job.write(record)
            left.pop(0)
            if device_is_lost and left:
                return Outcome.CUT_SHORT  # CUDA refuses all further work in this process.
    except (Exception, SystemExit) as error:
        failed = not isinstance(error, Inapplicable)
        for planned in left:
            job.write(_record_of(error, planned, hardware))
    if failed:
        return Outcome.FAILED
    shutil.rmtree(job.checkpoints, ignore_errors=True)
    return Outcome.FINISHED


def _check_unchanged(planned: PlannedCell) -> None:
    """Refuse files that have changed since the run began, perhaps hours before this job."""
    name = planned.config.spec.name
    if planned.fingerprint and input_digests(planned.config) != planned.fingerprint.files:
        raise UsageError(f"A file of {name} changed after the run began. Run it again.")


def _predict(
    job: Job,
    planned: PlannedCell,
    run: MethodRun,
    fit: Reports,
    selection: Selection | None,
    saved: SavedFit | None,
) -> Record:
    cell, store = planned.cell, job.store
    assert planned.fingerprint is not None
    curves = store.folder / "tensorboard" / cell.key
    checkpoints = Checkpoints(job.checkpoints / cell.key, planned.fingerprint, curves)
    graph = planned.graphs[cell.target].read()
    task = TaskRun(planned.task, graph, run, cell.seed or 0, cell.sample)
    run.context.replies = replies = planned.replies
    prediction = run.predict(task.target, planned.config.settings, checkpoints, task.call)
    run.check_fits_read()
    evaluation, own = task.score(prediction.result), prediction.reports
    trainable, total = own.parameters or fit.parameters or (None, None)
    usage, is_replay = fit.usage | own.usage, isinstance(replies, Recording)
    if isinstance(replies, Recording):
        evaluation = _as_far_as_recorded(evaluation, replies, usage.unrecorded, planned)
    elif replies:
        evaluation = replace(evaluation, notes=(*evaluation.notes, *usage.notes(replies.model)))
    is_timed = fit.hardware == own.hardware  # A saved fit may come from another machine.
    record = new_record(
        planned,
        "ok",
        run.context.hardware,
        fingerprint=run.completed(planned.fingerprint, planned.other_codes),
        scores=evaluation.scores,
        notes=(*evaluation.notes, *_notes_on_saved_fit(planned)),
        nodes=evaluation.nodes,
        correct=evaluation.correct,
        fit=saved.folder.name if saved else None,
        fit_seconds=fit.seconds if is_timed else None,
        predict_seconds=None if is_replay else own.seconds,  # The model's time is unknown.
        peak_memory_bytes=max(fit.peak_memory_bytes, own.peak_memory_bytes) if is_timed else None,
        training=_summed([*fit.loops, *own.loops]),
        curves=fit.curves | own.curves,
        selection=selection,
        trainable_parameters=trainable,
        total_parameters=total if run.spec.has_parameters else None,
        language_model=usage.summary(replies.model) if replies else None,
        figures=fit.figures | own.figures,
        tokens_read=run.context.encoder.max_tokens if run.spec.uses_encoder else None,
    )
    store.write_answers(cell, evaluation.predictions, evaluation.raw_scores)
    return record


def _notes_on_saved_fit(planned: PlannedCell) -> Iterator[str]:
    if changes := known_changes(planned):
        yield f"The saved fit was trained before a change in {describe(changes)}."
    if planned.saved_fit and not planned.saved_fit.reports:
        yield "The saved fit is from an earlier release, and may not have been trained in full."
    if not all(fit.reports for fit in planned.loaded_fits):
        yield "The saved fit's sources were compared with the target by name and hash alone."


def _as_far_as_recorded(
    evaluation: Evaluation,
    recording: Recording,
    unrecorded: Collection[int],
    planned: PlannedCell,
) -> Evaluation:
    """The evaluation without any set of nodes that the recording does not cover."""
    size = planned.graphs[planned.cell.target].facts.nodes
    scores = {
        scope: score
        for scope, score in evaluation.scores.items()
        if not (score.mask and unpack(score.mask, size)[list(unrecorded)].any())
    }
    if planned.listing.scope not in scores:
        raise Inapplicable(
            f"{recording.model} lacks replies for some of the scored nodes. {recording.note}"
        )
    return replace(evaluation, scores=scores, notes=(*evaluation.notes, recording.note))


def _summed(loops: Sequence[Training]) -> Training | None:
    if not loops:
        return None
    epochs = sum(loop.epochs for loop in loops)
    return Training(
        steps=sum(loop.steps for loop in loops),
        planned_steps=sum(loop.planned_steps for loop in loops),
        capped=any(loop.capped for loop in loops),
        epoch_seconds=sum(loop.epoch_seconds * loop.epochs for loop in loops) / epochs,
        epochs=epochs,
    )


def _record_of(error: BaseException, planned: PlannedCell, hardware: Hardware) -> Record:
    """The record of a method's error. One that is not the method's fault is raised again."""
    if preempted.is_set() or (isinstance(error, OSError) and error.errno in _NO_ROOM):
        raise error
    return record_of_error(error, planned, hardware)
