"""The hooks. A plugin is a module with any of them, each marked with `@hookimpl`."""

# mypy: disable-error-code="empty-body"

from collections.abc import Iterable

import pluggy

from zerog_bench.plugins.specs import (
    DatasetSpec,
    MethodSpec,
    SuiteSpec,
    TableSpec,
    TaskSpec,
    TransformSpec,
)
from zerog_bench.version import PROJECT

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def zerog_methods() -> Iterable[MethodSpec]:
    """The methods that this plugin adds."""


@hookspec
def zerog_tasks() -> Iterable[TaskSpec]:
    """The tasks that this plugin adds."""


@hookspec
def zerog_transforms() -> Iterable[TransformSpec]:
    """The transforms of a target that this plugin adds."""


@hookspec
def zerog_datasets() -> Iterable[DatasetSpec]:
    """The datasets that this plugin adds."""


@hookspec
def zerog_suites() -> Iterable[SuiteSpec]:
    """The suites that this plugin adds."""


@hookspec
def zerog_tables() -> Iterable[TableSpec]:
    """The tables and figures that this plugin adds."""
