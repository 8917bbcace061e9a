"""The contract that every method must keep, checked on small graphs."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from zerog_bench.errors import Inapplicable, UsageError
from zerog_bench.execution.method import Checkpoints, MethodRun
from zerog_bench.execution.task import TaskRun, answering_call
from zerog_bench.graphs.toy import TOPICS, toy_graph
from zerog_bench.graphs.types import Graph, SupervisedTarget, Target, TextGraph
from zerog_bench.models.language.messages import Question
from zerog_bench.models.language.replies import Reply
from zerog_bench.planning.fingerprints import input_digests, planned_fingerprint
from zerog_bench.planning.language_models import find_service
from zerog_bench.planning.request import Request
from zerog_bench.planning.settings import Overrides
from zerog_bench.planning.suite import Suite, as_list
from zerog_bench.planning.tasks import configure_tasks
from zerog_bench.plugins.failures import described
from zerog_bench.plugins.language_settings import LanguageModelSettings
from zerog_bench.plugins.registry import registry
from zerog_bench.system.checkpoints import Checkpoint
from zerog_bench.system.secrets import redact
from zerog_bench.tasks.answers import check_shape, node_part

Scores = NDArray[np.float64]

_STEPS = 3


class _Broken(Exception):
    """A clause does not hold. The message says how to mend it."""


class _Waived(Exception):
    """A clause does not apply, by the method's own declaration."""


class _TopicSpotter:
    """Replies where no service is named, so that a check costs nothing."""

    model = "a stand-in"

    def replies(self, questions: Sequence[Question]) -> list[Reply]:
        def topic(data: str) -> str:
            return max(TOPICS, key=lambda name: sum(map(data.count, TOPICS[name].split())))

        return [Reply(text=topic(question.data)) for question in questions]


class _AfterFirstStep(Checkpoint):
    """What a run leaves that is killed in its second step."""

    def is_due(self, steps: int, last: int) -> bool:
        return steps == 1


def check(
    method: str,
    *,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    task: str | None = None,
    shots: int | None = None,
    transform: str | None = None,
) -> pd.DataFrame:
    """Try a method's contract on small graphs.

    Args:
        method: A registered method's name.
        settings, device: As in `run`.
        task, shots, transform: What to try it on. By default, the first task that it can answer.

    Returns:
        A row for each clause: `check`, `status` (`ok`, `failed` or `skipped`) and `advice`.
    """
    checks = _ContractCheck(method, settings, device)
    checks.choose_task(task, shots, transform)
    classifies = checks.task.spec.scores_nodes and checks.call == "predict"
    first: dict[str, Callable[[], None]] = {"fits and predicts": checks.runs}
    if classifies:
        first |= {"shape": checks.shape, "finite scores": checks.can_be_scored}
    else:
        first |= {"the task can score the answer": checks.can_be_scored}
    clauses = first | {
        "inputs left unchanged": checks.inputs_unchanged,
        "another number of classes": checks.second_target,
        "repeatable by seed": checks.repeatable,
        "resumes from a checkpoint": checks.resumes,
        **({"a loaded fit scores alike": checks.loads} if checks.saves else {}),
        "predict leaves the fit unchanged": checks.state_unchanged,
        **({"scores follow the classes' order": checks.follows_classes} if classifies else {}),
        "sources as declared": checks.sources_as_declared,
        "parameter count": checks.parameter_count,
    }
    rows: list[tuple[str, str, str]] = []
    for name, clause in clauses.items():
        try:
            if any(status == "failed" for _, status, _ in rows[: len(first)]):
                raise _Waived("Mend the failure above first.")
            clause()
            rows.append((name, "ok", ""))
        except _Waived as reason:
            rows.append((name, "skipped", str(reason)))
        except (_Broken, UsageError, Inapplicable) as advice:
            rows.append((name, "failed", redact(str(advice))))
        except Exception as error:
            rows.append((name, "failed", redact(_advice_for(error))))
    return pd.DataFrame(rows, columns=["check", "status", "advice"])


def _advice_for(error: Exception) -> str:
    if "read-only" in str(error):
        return f"It writes to an input ({described(error)}). Copy the array before changing it."
    return (
        f"{described(error)}. A method is built as Class(settings, context), then fit(sources) is "
        "called once, with no sources if it declares uses_sources=False, and predict(target) for "
        "targets of any size."
    )


def _numbers(answer: Any) -> Scores:
    """A copy of an answer, for comparing it with another. Of `embed`'s, the node vectors."""
    nodes = node_part(answer)
    try:
        return np.array(nodes, dtype=np.float64)
    except (TypeError, ValueError):
        raise _Waived("Its answers to this task are no arrays, and cannot be compared.") from None


class _ContractCheck:
    """The clauses of the contract. Later ones use the fit and the answer of `runs`."""

    def __init__(self, method: str, settings: Mapping[str, Any] | None, device: str) -> None:
        self.spec = spec = registry().methods[method]
        overrides = Overrides(settings)
        short = {"max_steps": _STEPS} if "max_steps" in spec.settings.model_fields else {}
        self.config = overrides.configure(spec, overrides.apply(Suite()), short | dict(spec.fixed))
        self.config.fetch_declared_files()
        self.files = input_digests(self.config)
        self.hardware = Request(device=device, precision="fp32").hardware[0].resolved()
        self.encoder = self.config.encoder_files()
        asks = isinstance(self.config.settings, LanguageModelSettings)
        self.replies = (find_service(self.config) or _TopicSpotter()) if asks else None
        self.possible_sources = [
            toy_graph("source-1", ["medicine", "finance", "gardening"]),
            toy_graph("source-2", ["computing", "weather", "law", "finance"], seed=1),
        ]
        self.sources = self.possible_sources if spec.uses_sources else []
        self.graph = toy_graph("target", ["astronomy", "cooking", "football", "music"])

    def choose_task(self, name: str | None, shots: int | None, transform: str | None) -> None:
        """Set the task: the named one, or else the first that the method can answer."""
        tasks, self.call, self.saves = registry().tasks, "predict", False
        candidates = [tasks[name]] if name else list(tasks.specs.values())
        chosen = candidates[0]
        with suppress(Exception):
            run = self._start()
            self.saves = run.can_save and self.spec.uses_sources
            for task in candidates:
                with suppress(Inapplicable):
                    chosen, self.call = task, answering_call(task, run)
                    break
        (self.task,) = configure_tasks(chosen.name, as_list(shots), as_list(transform))

    def _start(self, seed: int = 0) -> MethodRun:
        return MethodRun(self.config, self.encoder, seed, self.hardware, replies=self.replies)

    def _fit(self, seed: int = 0) -> MethodRun:
        run = self._start(seed)
        self.fitted = run.fit(self.sources)
        return run

    def _scores(self, run: MethodRun, target: Target) -> Scores:
        return _numbers(run.predict(target, call=self.call).result)

    def _same(self, one: Scores, other: Scores, *, exactly: bool) -> bool:
        tolerance = 1e-6 if exactly and not self.hardware.is_cuda else 2e-3
        scale = np.nan_to_num(np.abs(one)).max()
        return np.allclose(one, other, rtol=0, atol=tolerance * scale, equal_nan=True)

    def _needs_equal_answers(self) -> None:
        if not self.spec.deterministic:
            raise _Waived("It declares deterministic=False.")
        _numbers(self.first.result)

    def runs(self) -> None:
        self.run = self._start()
        self.problem = TaskRun(self.task, self.graph, self.run, 0)
        self.target = self.problem.target
        self.pristine = copy.deepcopy([*self.sources, self.target])
        self.fitted = self.run.fit(self.sources)
        self.first = self.run.predict(self.target, call=self.call)

    def shape(self) -> None:
        check_shape(self.first.result, self.target)

    def can_be_scored(self) -> None:
        self.problem.score(self.first.result)
        with suppress(_Waived):
            self.scores = _numbers(self.first.result)

    def inputs_unchanged(self) -> None:
        given: list[TextGraph] = [*self.sources, self.target]
        for graph, before in zip(given, self.pristine, strict=True):
            for field in fields(graph):
                if not np.array_equal(getattr(graph, field.name), getattr(before, field.name)):
                    raise _Broken(
                        f"It changed `{field.name}` of a graph that it was given. Work on a copy: "
                        "torch.tensor(array) copies, while torch.from_numpy shares the memory."
                    )

    def second_target(self) -> None:
        try:
            pair = TaskRun(self.task, toy_graph("pair", ["law", "music"], 9, seed=2), self.run, 0)
            pair.score(self.run.predict(pair.target, call=self.call).result)
        except Inapplicable as reason:
            raise _Waived(reason) from reason
        except Exception as error:
            raise _Broken(
                f"It fails on a second target, with two classes ({type(error).__name__}: {error}). "
                "Take the numbers of nodes and classes from each target, and keep none from before."
            ) from error

    def repeatable(self) -> None:
        self._needs_equal_answers()
        if not self._same(self.scores, self._scores(self._fit(), self.target), exactly=True):
            raise _Broken(
                "Two runs with one seed gave different scores. Seed your own generators from "
                "context.seed (the global ones are seeded for you), or declare deterministic=False."
            )
        if not self.spec.uses_seed:
            other = self._scores(self._fit(seed=1), self.target)
            if not self._same(self.scores, other, exactly=True):
                raise _Broken("Another seed gave other scores. Remove uses_seed=False.")

    def resumes(self) -> None:
        if not (self.fitted.loops or self.first.reports.loops):
            return

        planned = planned_fingerprint(self.config, {}, self.encoder, self.files)

        def answer(folder: Path, checkpoint_type: type[Checkpoint]) -> Any:
            run = self._start()
            run.context.checkpoint_type = checkpoint_type
            run.fit(self.sources, Checkpoints(folder / "fit", planned))
            checkpoints = Checkpoints(folder / "predict", planned)
            return run.predict(self.target, None, checkpoints, self.call).result

        with TemporaryDirectory() as folder:
            unbroken = answer(Path(folder), _AfterFirstStep)
            if not any(Path(folder).rglob("*.pt")):
                return
            resumed = answer(Path(folder), Checkpoint)
        if self.spec.deterministic and not self._same(
            _numbers(unbroken), _numbers(resumed), exactly=True
        ):
            raise _Broken(
                "A fit that was resumed after its first step gave other scores. Put all that the "
                "loop carries from step to step into training_steps' state, the optimiser too."
            )

    def loads(self) -> None:
        loaded = self._start()
        with TemporaryDirectory() as folder:
            self.run.save(Path(folder, "fit"))
            loaded.load(Path(folder, "fit"))
            scores = self._scores(loaded, self.target)
        self._needs_equal_answers()
        if not self._same(self.scores, scores, exactly=True):
            raise _Broken(
                "After save and load it gave other scores, and `run` reuses saved fits. In load, "
                "restore all that fit leaves on the method, and put modules in eval mode."
            )

    def state_unchanged(self) -> None:
        self._needs_equal_answers()
        if not self._same(self.scores, self._scores(self.run, self.target), exactly=True):
            raise _Broken(
                "The first target scored differently after a second one. In predict, work on a "
                "copy of what you adapt, put modules in eval mode, and make generators anew."
            )
        # Transforms and held-out edges change a target, and leave its name.
        altered = replace(
            self.target.with_edges(self.target.edges[:, ::3]), texts=self.target.texts[::-1]
        )
        if not self._same(
            self._scores(self._fit(), altered), self._scores(self.run, altered), exactly=True
        ):
            raise _Broken(
                "A changed target was scored like an earlier one of its name. Keep nothing by a "
                "graph's name: its texts and edges differ between tasks and transforms."
            )

    def follows_classes(self) -> None:
        self._needs_equal_answers()
        order, target = np.array([2, 0, 3, 1]), self.target
        names = ("class_labels", "class_names", "class_descriptions")
        changes: dict[str, Any] = {n: tuple(getattr(target, n)[i] for i in order) for n in names}
        if isinstance(target, SupervisedTarget):
            changes["train_labels"] = order.argsort()[target.train_labels]
            changes["val_labels"] = order.argsort()[target.val_labels]
        reordered = self._scores(self.run, replace(target, **changes))
        if not self._same(self.scores[:, order], reordered, exactly=False):
            raise _Broken(
                "Reordering the classes did not reorder the scores alike. Column j must score "
                "target.class_texts[j]: do not sort the classes, or tie weights to their places."
            )

    def sources_as_declared(self) -> None:
        if self.spec.uses_sources:
            return
        run, read = self._start(), set()

        class Watched(Graph):
            def __getattribute__(self, name: str) -> Any:
                if run.method is not None and name in ("texts", "labels", "edges"):
                    read.add(name)
                return super().__getattribute__(name)

        # A method may insist on getting no sources, which keeps the contract too.
        with suppress(Exception):
            run.fit([Watched(**vars(source)) for source in self.possible_sources])
            run.predict(self.target, call=self.call)
        if read:
            raise _Broken(
                f"It reads the {' and '.join(sorted(read))} of its sources, but declares "
                "uses_sources=False, so a run would give it none and score it untrained. "
                "Remove uses_sources=False."
            )

    def parameter_count(self) -> None:
        if not self.spec.has_parameters:
            raise _Waived("It declares has_parameters=False.")
        counts = self.first.reports.parameters or self.fitted.parameters
        if counts is None or not 0 <= counts[0] <= counts[1]:
            raise _Broken(
                "In fit, call context.report_parameters(trainable=…, total=…), with the trainable "
                "ones among the total, or declare has_parameters=False."
            )
