"""A cell's task and transform, from the names that a suite or the user gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from pydantic import TypeAdapter, ValidationError

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io.downloads import downloads_folder
from zerog_bench.identity.code import Code
from zerog_bench.identity.fingerprint import UNKNOWN
from zerog_bench.plugins.registry import NO_TRANSFORM, registry
from zerog_bench.plugins.specs import TaskSpec, TransformSpec
from zerog_bench.system.files import data_folder, digest
from zerog_bench.version import BUILT_IN

DEFAULT_SHOTS = 5


@dataclass(frozen=True)
class TaskConfig:
    """A task with all its choices made, and the transform that its target goes through first."""

    spec: TaskSpec
    shots: int | None
    transform: TransformSpec | None
    value: Any
    codes: tuple[Code, ...]
    """Of those two that are not built in. The harness's number stands for the others."""

    @property
    def transform_name(self) -> str:
        if self.transform is None:
            return ""
        return self.transform.name + ("" if self.value is None else f"={self.value}")

    @property
    def uses_seed(self) -> bool:
        return self.spec.uses_seed or bool(self.transform and self.transform.uses_seed)

    @property
    def digest(self) -> str | None:
        hashes = [code.digest for code in self.codes]
        unknown = next((one for one in hashes if one.startswith(UNKNOWN)), None)
        return unknown or (digest(hashes) if hashes else None)


def configure_tasks(
    task: str, shots: Sequence[int] = (), transforms: Sequence[str] = ()
) -> list[TaskConfig]:
    """One for each number of shots and each transform."""
    found = registry()
    spec = found.tasks[task]
    found.tasks.check_unambiguous(task)
    if shots and not spec.uses_shots:
        raise UsageError(f"The task {task} takes no shots. Add --task few-shot, or leave them out.")
    counts: Sequence[int | None] = shots or [DEFAULT_SHOTS if spec.uses_shots else None]
    declared = (spec.calls, spec.labels_for, [metric.name for metric in spec.facts.metrics])
    of_task = _code(spec.implementation, found.tasks.providers[task], *declared)
    configs = []
    for count, (transform, value) in product(counts, map(_parse, transforms or [NO_TRANSFORM])):
        provider = found.transforms.providers[transform.name] if transform else BUILT_IN
        codes = (*of_task, *_code(transform and transform.apply, provider))
        configs.append(TaskConfig(spec, count, transform, value, codes))
    return configs


def _code(implementation: Any, provider: str, *declared: Any) -> list[Code]:
    if provider == BUILT_IN:
        return []
    downloads = downloads_folder(data_folder())
    return [Code.of(implementation, provider, declared=declared, downloads=downloads)]


def _parse(text: str) -> tuple[TransformSpec | None, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if name == NO_TRANSFORM and not equals:
        return None, None
    spec = registry().transforms[name]
    registry().transforms.check_unambiguous(name)
    if spec.value is None:
        if equals:
            raise UsageError(f"The transform {name} takes no value. Write {name} alone.")
        return spec, None
    if not equals:
        raise UsageError(f"The transform {name} needs a value, as in {name}=1. {spec.summary}")
    try:
        return spec, TypeAdapter(spec.value).validate_strings(value)
    except ValidationError as error:
        raise UsageError(f"The transform {text} is refused. {error.errors()[0]['msg']}.") from error
