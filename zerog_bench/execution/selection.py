"""Chooses a point of a grid by its score on held-out sources. The target is never read here."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from zerog_bench.execution.jobs import Job
from zerog_bench.execution.method import Checkpoints, MethodRun
from zerog_bench.execution.task import TaskRun
from zerog_bench.graphs.halves import halves_by_class
from zerog_bench.graphs.types import Graph
from zerog_bench.identity.fingerprint import Fingerprint
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.planning.settings import MethodConfig, as_json, training_settings
from zerog_bench.results.merging import grouped
from zerog_bench.results.record import Selection, Trial
from zerog_bench.system.files import digest, write_text
from zerog_bench.system.hardware import Hardware

log = logging.getLogger(__name__)

Folds = dict[str, tuple[list[Graph], Graph]]
"""By the name of what is held out: the graphs to fit on, and the graph to score."""


def select(
    planned: PlannedCell, job: Job, hardware: Hardware
) -> tuple[int, Selection, Fingerprint]:
    """The place of the best candidate, how it was chosen, and what that choice depends on.

    The choice is kept in the results folder, for other targets and for the method's ablations.
    """
    chooser = planned.parent or planned
    assert chooser.fingerprint is not None
    of_sources = {"data": chooser.fit_fingerprint.data}
    kept = Checkpoints(
        job.choice_folder(chooser), chooser.fingerprint.model_copy(update=of_sources)
    )
    file, settings = kept.folder / "selection.json", chooser.cell.settings
    with job.store.lock(f"choice-{chooser.fit_key}"):
        if (made := kept.resume(chooser.config.code, settings)) and file.exists():
            selection = Selection.model_validate_json(file.read_bytes())
        else:
            selection, run = _try_all(chooser, hardware, job.checkpoints / "trials")
            kept.note(made := run.completed(kept.fingerprint, chooser.task.codes), settings)
            write_text(file, selection.model_dump_json())
    best = [trial.settings for trial in selection.trials].index(selection.chosen)
    log.info("  The sources chose %s", selection.chosen)
    if planned.parent:
        values = as_json(planned.candidates[best].settings)
        chosen = {key: values[key] for key in planned.cell.select}
        selection = Selection(chosen=chosen, trials=(), seconds=0)
    return best, selection, made


def _try_all(
    planned: PlannedCell, hardware: Hardware, checkpoints: Path
) -> tuple[Selection, MethodRun]:
    """The trials with the best of them, or the first of several, and the last trial's run."""
    sources = [planned.graphs[name].read() for name in planned.cell.sources]
    configs, seed = planned.candidates, planned.fit_seed
    task = replace(planned.task, transform=None)
    metric = task.spec.facts.metrics[0]
    points = [{key: as_json(c.settings)[key] for key in planned.cell.select} for c in configs]
    scores: list[dict[str, float]] = [{} for _ in configs]
    start = time.perf_counter()

    def fit_key(number: int) -> str:
        return digest(training_settings(planned.config.spec, points[number]))

    for fold, (name, (training, held_out)) in enumerate(_folds(sources, planned.config).items()):
        # Every labelled node counts, since no result on this graph is reported as a test's.
        held_out = replace(held_out, splits=np.full(held_out.num_nodes, ""))
        for key, numbers in grouped(range(len(configs)), fit_key).items():
            about = f"{name} held out, and {points[numbers[0]]}"
            log.info("  Trying with %s", about)
            try:
                run = MethodRun(configs[numbers[0]], planned.encoder, seed, hardware)
                trial = TaskRun(task, held_out, run, seed)
                run.fit(
                    training, Checkpoints(checkpoints / f"{fold}-{key}", planned.fit_fingerprint)
                )
                for n in numbers:
                    answer = run.predict(trial.target, configs[n].settings, call=trial.call).result
                    scores[n][name] = trial.score(answer).scores["all"].metrics[metric.name]
            except Exception as error:
                error.add_note(f"(With {about}.)")
                raise
    seconds = time.perf_counter() - start
    trials = [Trial(settings=p, scores=own) for p, own in zip(points, scores, strict=True)]
    best = max(range(len(trials)), key=lambda number: metric.sign * trials[number].score)
    return Selection(chosen=points[best], trials=tuple(trials), seconds=seconds), run


def _folds(sources: Sequence[Graph], config: MethodConfig) -> Folds:
    if not config.spec.uses_sources:
        return {source.name: ([], source) for source in sources}
    if len(sources) > 1:
        return {one.name: ([s for s in sources if s is not one], one) for one in sources}
    first, second = halves_by_class(sources[0])
    name = sources[0].name
    return {f"{name} (half 1)": ([second], first), f"{name} (half 2)": ([first], second)}
