"""How the harness calls a task and its transform, for `run` and `check` alike."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from zerog_bench.errors import Inapplicable, UsageError
from zerog_bench.execution.method import MethodRun
from zerog_bench.graphs.faults import class_fault
from zerog_bench.graphs.types import Graph, Target
from zerog_bench.planning.tasks import TaskConfig
from zerog_bench.plugins.context import seed_everything
from zerog_bench.plugins.specs import TaskSpec, resolve
from zerog_bench.results.record import Sample, Score
from zerog_bench.tasks.answers import as_numpy
from zerog_bench.tasks.base import Evaluation, TaskContext

_TRANSFORM, _TASK, _SCORING = range(2**31, 2**31 + 3)
"""Streams of random numbers, apart from each other and from a method's."""


def answering_call(task: TaskSpec, run: MethodRun) -> str:
    """The method's call that answers the task. Raises `Inapplicable` where it has none."""
    name = run.spec.name
    if run.spec.semi_supervised and not task.labels_for:
        raise Inapplicable(f"{name} needs labels of the target, and the task {task.name} has none.")
    calls = ["predict"] if run.spec.semi_supervised else task.calls
    for call in calls:
        if hasattr(run.implementation, call):
            return call
    wanted = " or ".join(f"{call}(target)" for call in calls)
    raise Inapplicable(f"{name} has no {wanted}, which the task {task.name} needs.")


class TaskRun:
    """One task on one graph, from the method's input to its scores."""

    def __init__(
        self,
        config: TaskConfig,
        graph: Graph,
        run: MethodRun,
        seed: int,
        sample: Sample | None = None,
    ) -> None:
        self._config, self._seed = config, seed if config.spec.uses_seed else 0
        self.call = answering_call(config.spec, run)
        if transform := config.transform:
            with self._running(seed if transform.uses_seed else 0, _TRANSFORM) as rng:
                changed = resolve(transform.apply)(graph, config.value, rng)
            graph = _checked(changed, graph, transform.name)
            if config.spec.needs_class_texts(run.spec) and (fault := class_fault(graph)):
                raise UsageError(f"After the transform {config.transform_name}: {fault}")
        with self._running(self._seed, _TASK) as rng:
            context = TaskContext(
                rng=rng,
                call=self.call,
                seed=self._seed if config.spec.uses_seed else run.context.seed,
                shots=config.shots,
                sample=sample,
                semi_supervised=run.spec.semi_supervised,
                may_abstain=run.spec.may_abstain,
            )
            self._task = resolve(config.spec.implementation)(graph, context)
        for code in config.codes:
            code.check_loaded(f"the task {config.spec.name} or its transform")
        self.target: Target = self._task.target
        if not isinstance(self.target, Target):
            raise UsageError(
                f"The target of the task {config.spec.name} must be a zerog_bench.Target, which "
                "has no labels. graph.as_target() makes one."
            )

    def score(self, answer: Any) -> Evaluation:
        spec = self._config.spec
        with self._running(self._seed, _SCORING):
            result = self._task.score(as_numpy(answer))
        if isinstance(result, Mapping):
            score = Score(metrics={name: float(value) for name, value in result.items()})
            result = Evaluation(scores={"test": score, "all": score})
        names = [metric.name for metric in spec.facts.metrics]
        if not isinstance(result, Evaluation) or not all(
            score.metrics.keys() >= {*names} and all(map(math.isfinite, score.metrics.values()))
            for score in result.scores.values()
        ):
            raise UsageError(
                f"The task {spec.name} must score an answer with a dict of finite numbers that "
                f"holds {', '.join(names)}."
            )
        return result

    @contextmanager
    def _running(self, seed: int, stream: int) -> Iterator[np.random.RandomState]:
        seed_everything(seed, stream, 1)
        codes = self._config.codes
        watch = codes[0].reads.watching() if codes else nullcontext()
        with redirect_stdout(sys.stderr), watch:
            yield np.random.RandomState([seed, stream])


def _checked(changed: Any, graph: Graph, transform: str) -> Graph:
    """A transform's graph, which is refused unless it has the same nodes and classes."""
    if not (
        isinstance(changed, Graph)
        and (changed.name, tuple(changed.ids)) == (graph.name, graph.ids)
        and (tuple(changed.class_labels), len(changed.texts))
        == (graph.class_labels, graph.num_nodes)
        and np.array_equal(changed.labels, graph.labels)
        and np.array_equal(changed.splits, graph.splits)
    ):
        raise UsageError(
            f"The transform {transform} must return a Graph with the same name, nodes, classes, "
            "labels and splits. dataclasses.replace(graph, …) makes such a copy."
        )
    if changed.edges is not graph.edges:
        changed = changed.with_edges(changed.edges)
    return replace(changed, texts=tuple(changed.texts))
