"""Runs one job. A worker process, a cluster node and `--debug` all call `run_job`."""

import errno
import shutil
import threading
import traceback
from collections.abc import Collection, Sequence
from contextlib import chdir
from dataclasses import replace
from enum import Enum, auto

import numpy as np
from filelock import Timeout

from zerog_bench.errors import Inapplicable, Unavailable, UsageError
from zerog_bench.execution.jobs import Job
from zerog_bench.execution.method import MethodRun, Phase
from zerog_bench.execution.selection import select
from zerog_bench.execution.task import TaskRun, answering_call
from zerog_bench.planning.fingerprints import completed, named_files
from zerog_bench.planning.preparation import PreparedCell
from zerog_bench.planning.settings import as_json
from zerog_bench.plugins.language_model import Recording
from zerog_bench.plugins.reads import reads_of
from zerog_bench.results.packing import unpack
from zerog_bench.results.record import Record, Selection, Training
from zerog_bench.system.files import atomic, digest, write_text
from zerog_bench.system.hardware import Hardware
from zerog_bench.system.meters import PeakMemory
from zerog_bench.system.spreadsheet import to_csv
from zerog_bench.tasks.base import Evaluation
from zerog_bench.version import package_versions

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

preempted = threading.Event()
"""Set when a cluster takes the job away. The exit that follows is then no fault of the method."""


class Outcome(Enum):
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
        left = sorted(job.unfinished(), key=lambda prepared: prepared.cell.target)
        outcome = _run_cells(job, left, hardware) if left else Outcome.FINISHED
        job.current_cell_file.unlink(missing_ok=True)
    return outcome


def _run_cells(job: Job, left: list[PreparedCell], hardware: Hardware) -> Outcome:
    from torch import AcceleratorError

    first, store = left[0], job.store
    cell, failed = first.cell, False
    try:
        _check_unchanged(first)
        for provider in {code.provider for one in left for code in one.planned.task.codes}:
            reads_of(provider).start_job()
        sources, selection = [first.graphs[name].read() for name in cell.sources], None
        if cell.select:
            trials = job.checkpoints / "trials" / _state_name(first, cell.sources, hardware)
            config, selection = select(first, sources, hardware, trials)
            left = [replace(one, planned=replace(one.planned, config=config)) for one in left]
            first, sources = left[0], sources if config.spec.uses_sources else []
        run = MethodRun(
            first.planned.config,
            first.encoder,
            first.planned.fit_seed,
            hardware,
            metered=True,
            replies=first.replies,
        )
        answering_call(first.planned.task.spec, run)  # A run has one task. This spares the fit.
        with PeakMemory(hardware) as memory:
            fit = run.fit(sources, job.checkpoints / _state_name(first, cell.sources, hardware))
            memory.end_fit()
            while left:
                prepared, device_is_lost = left[0], False
                job.current_cell_file.write_text(prepared.cell.key)
                try:
                    record = _predict(job, prepared, run, fit, memory, selection)
                except (Exception, SystemExit) as error:
                    record = _record_of(error, prepared, hardware)
                    device_is_lost = isinstance(error, AcceleratorError)
                failed |= record.status == "failed"
                store.write(record)
                left.pop(0)
                if device_is_lost and left:
                    return Outcome.CUT_SHORT  # CUDA refuses all further work in this process.
    except (Exception, SystemExit) as error:
        failed = not isinstance(error, Inapplicable)
        for prepared in left:
            store.write(_record_of(error, prepared, hardware))
    if failed:
        return Outcome.FAILED
    shutil.rmtree(job.checkpoints, ignore_errors=True)
    return Outcome.FINISHED


def _check_unchanged(prepared: PreparedCell) -> None:
    """The fingerprint was taken when the run began, perhaps hours before this job."""
    config, planned = prepared.planned.config, prepared.fingerprint
    if planned and named_files(config.spec, config.settings) != planned.files:
        raise UsageError(f"A file of {config.spec.name} changed after the run began. Run it again.")


def _state_name(prepared: PreparedCell, graphs: Sequence[str] | None, hardware: Hardware) -> str:
    """A checkpoint is taken up only under the fingerprint that made it."""
    assert prepared.fingerprint is not None
    made = completed(prepared.fingerprint, hardware.precision).model_dump()
    settings = as_json(prepared.planned.config.settings)
    if graphs is not None:
        made |= {"data": {name: made["data"][name] for name in graphs}, "task": None}
        for key in prepared.planned.config.spec.prediction_settings:
            settings.pop(key, None)
    return digest([made, settings])


def _predict(
    job: Job,
    prepared: PreparedCell,
    run: MethodRun,
    fit: Phase,
    memory: PeakMemory,
    selection: Selection | None,
) -> Record:
    cell, planned = prepared.cell, prepared.planned
    hardware, store = run.context.hardware, job.store
    checkpoints = job.checkpoints / cell.key / _state_name(prepared, None, hardware)
    graph = prepared.graphs[cell.target].read()
    task = TaskRun(planned.task, graph, run, cell.seed or 0, cell.sample)
    run.context.replies = replies = prepared.replies
    memory.start_prediction()
    prediction = run.predict(task.target, planned.config.settings, checkpoints, task.call)
    peak = memory.bytes()
    evaluation = task.score(prediction.result)
    trainable, total = prediction.reports.parameters or fit.reports.parameters or (None, None)
    usage, is_replay = fit.reports.usage | prediction.reports.usage, isinstance(replies, Recording)
    if isinstance(replies, Recording):
        evaluation = _as_far_as_recorded(evaluation, replies, usage.unrecorded, prepared)
    elif replies:
        evaluation = replace(evaluation, notes=(*evaluation.notes, *usage.notes(replies.model)))
    record = prepared.record(
        "ok",
        hardware.precision,
        run.files_read(planned.task.codes),
        scores=evaluation.scores,
        notes=evaluation.notes,
        nodes=evaluation.nodes,
        correct=evaluation.correct,
        fit_seconds=fit.seconds,
        predict_seconds=None if is_replay else prediction.seconds,  # The model's time is unknown.
        training=_summed([*fit.reports.loops, *prediction.reports.loops]),
        selection=selection,
        trainable_parameters=trainable,
        total_parameters=total if run.spec.has_parameters else None,
        language_model=usage.summary(replies.model) if replies else None,
        peak_memory_bytes=peak,
        figures=fit.reports.figures | prediction.reports.figures,
        tokens_read=run.context.encoder.max_tokens if run.spec.uses_encoder else None,
        hardware=hardware.describe(),
        versions=package_versions(),
    )
    store.set_aside(cell)
    if evaluation.predictions is not None:
        write_text(store.predictions_path(cell), to_csv(evaluation.predictions))
    if evaluation.raw_scores is not None:
        with atomic(store.scores_path(cell)) as scratch, scratch.open("wb") as stream:
            np.save(stream, evaluation.raw_scores.astype(np.float32))
    return record


def _as_far_as_recorded(
    evaluation: Evaluation,
    recording: Recording,
    unrecorded: Collection[int],
    prepared: PreparedCell,
) -> Evaluation:
    """A node that nobody put to the model is no abstention, so a set that has one is not scored."""
    size = prepared.graphs[prepared.cell.target].facts.nodes
    scores = {
        scope: score
        for scope, score in evaluation.scores.items()
        if not (score.mask and unpack(score.mask, size)[list(unrecorded)].any())
    }
    if prepared.planned.listing.scope not in scores:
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


def _record_of(error: BaseException, prepared: PreparedCell, hardware: Hardware) -> Record:
    if preempted.is_set() or (isinstance(error, OSError) and error.errno in _NO_ROOM):
        raise error
    if isinstance(error, Inapplicable | Unavailable):
        inapplicable = isinstance(error, Inapplicable)
        reason = str(error)
        return prepared.record(
            "skipped", hardware.precision, reason=reason, inapplicable=inapplicable
        )
    reason = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
    return prepared.record(
        "failed",
        hardware.precision,
        reason=" ".join([reason, *getattr(error, "__notes__", ())]),
        traceback="".join(traceback.format_exception(error)),
        hardware=hardware.describe(),
        versions=package_versions(),
    )
