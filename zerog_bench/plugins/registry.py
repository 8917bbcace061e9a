"""Finds plugins, one at a time, so that a broken one stops nothing else."""

import logging
from contextlib import chdir, nullcontext
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, Generic, TypeVar

import pluggy

from zerog_bench.errors import UsageError, unknown
from zerog_bench.graphs.io.downloads import Download
from zerog_bench.identity.watching import note_modules, reads_of
from zerog_bench.plugins import hooks
from zerog_bench.plugins.failures import described
from zerog_bench.plugins.single_file import check_neighbours, new_module, run_file
from zerog_bench.plugins.specs import (
    DatasetSpec,
    MethodSpec,
    Settings,
    SuiteSpec,
    TableSpec,
    TaskSpec,
    TransformSpec,
)
from zerog_bench.results.record import Metric
from zerog_bench.version import BUILT_IN, PROJECT

log = logging.getLogger(__name__)

Spec = MethodSpec | TaskSpec | TransformSpec | DatasetSpec | SuiteSpec | TableSpec
S = TypeVar("S", MethodSpec, TaskSpec, TransformSpec, DatasetSpec, SuiteSpec, TableSpec)

NO_TRANSFORM = "none"
_DIRECT = "a call to register"


@dataclass
class SpecsByName(Generic[S]):
    """The specifications of one kind, by name, in the order that they were registered."""

    kind: str
    type: type[S]
    specs: dict[str, S] = field(default_factory=dict)
    providers: dict[str, str] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    """For a name that was already taken, the provider that came too late."""

    def __getitem__(self, name: str) -> S:
        if name not in self.specs:
            raise unknown(self.kind, name, self.specs)
        return self.specs[name]

    def check_unambiguous(self, name: str) -> None:
        """Refuse a name that a plugin file also claims, since its user does not mean the other."""
        if (late := self.refused.get(name, "")).endswith(".py") and name in self.providers:
            raise UsageError(
                f"Both {late} and {self.providers[name]} have a {self.kind} named '{name}'. "
                "Rename yours, or leave that plugin file out."
            )

    def add(self, spec: S, provider: str) -> None:
        if not isinstance(spec, self.type):
            raise UsageError(f"{spec!r} is not a {self.type.__name__}.")
        _check(spec)
        owner = self.providers.get(spec.name)
        # A notebook cell that is run again replaces what it registered before.
        if owner is not None and not owner == provider == _DIRECT:
            self.refused[spec.name] = provider
            raise UsageError(f"The {self.kind} name '{spec.name}' is already taken by {owner}.")
        self.specs[spec.name], self.providers[spec.name] = spec, provider

    def remove(self, provider: str) -> None:
        self.refused = {name: late for name, late in self.refused.items() if late != provider}
        for name in [name for name, owner in self.providers.items() if owner == provider]:
            del self.specs[name], self.providers[name]


class Registry:
    """The specifications of all the plugins that a process has loaded."""

    def __init__(self) -> None:
        self.methods = SpecsByName("method", MethodSpec)
        self.tasks = SpecsByName("task", TaskSpec)
        self.transforms = SpecsByName("transform", TransformSpec)
        self.datasets = SpecsByName("dataset", DatasetSpec)
        self.suites = SpecsByName("suite", SuiteSpec)
        self.tables = SpecsByName("table", TableSpec)
        self._kinds: list[SpecsByName[Any]] = list(vars(self).values())
        self.files: set[Path] = set()
        """The plugin files loaded so far. A worker process loads its own."""
        self.entry_points: dict[str, list[EntryPoint]] = {}

    def load_installed(self) -> None:
        points = [(p.dist.name if p.dist else p.name, p) for p in entry_points(group=PROJECT)]
        # The built-ins come first, so that a published name always means the same method.
        for package, point in sorted(points, key=lambda pair: (pair[0] != BUILT_IN, pair[0])):
            self.entry_points.setdefault(package, []).append(point)
            watch = nullcontext() if package == BUILT_IN else reads_of(package).watching()
            try:
                with chdir(Path.cwd()), watch:
                    self.add_plugin(point.load(), package)
            except (Exception, SystemExit) as error:
                _report(f"{package} ({point.value})", error)

    def load_file(self, path: Path) -> None:
        """Run a Python file as a plugin. It can import the modules beside it."""
        if not (path.is_file() and path.suffix == ".py"):
            raise UsageError(f"The plugin {path} is not a Python file.")
        path = path.resolve()
        self.files.discard(path)
        for known in self._kinds:  # A file that is loaded again replaces what it registered.
            known.remove(str(path))
        module = new_module(path)
        try:
            check_neighbours(path)
            reads_of(str(path)).start_job()
            with chdir(Path.cwd()), reads_of(str(path)).watching():
                run_file(module, path)
                self.add_plugin(module, str(path))
        except (Exception, SystemExit) as error:
            _report(str(path), error)
        else:
            self.files.add(path)

    def can_load_afresh(self, provider: str) -> bool:
        """Whether the provider is a plugin file or an installed package, and no script."""
        return Path(provider) in self.files or provider in self.entry_points

    def describe(self, provider: str) -> tuple[str, str]:
        """A provider's name and version for records, which name no folder."""
        if points := self.entry_points.get(provider):
            return provider, points[0].dist.version if points[0].dist else ""
        return Path(provider).name, ""

    def add_plugin(self, plugin: object, provider: str) -> None:
        """Add what a module's hooks return."""
        manager = pluggy.PluginManager(PROJECT)
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()
        if not manager.get_hookcallers(plugin):
            raise UsageError("It has no function marked with @hookimpl.")
        for known in self._kinds:
            for specs in getattr(manager.hook, f"zerog_{known.kind}s")():
                for spec in [specs] if isinstance(specs, Spec) else specs:
                    try:
                        known.add(spec, provider)
                    except UsageError as error:
                        log.warning("The plugin %s is partly left out. %s", provider, error)

    def add(self, spec: Spec) -> None:
        next(known for known in self._kinds if isinstance(spec, known.type)).add(spec, _DIRECT)


def _check(spec: Spec) -> None:
    if isinstance(spec, MethodSpec | TaskSpec) and not isinstance(spec.implementation, type | str):
        raise UsageError(f'The implementation of {spec.name} must be a class or "module:Class".')
    if isinstance(spec, MethodSpec):
        if not (isinstance(spec.settings, type) and issubclass(spec.settings, Settings)):
            raise UsageError(f"The settings of {spec.name} must extend zerog_bench.Settings.")
        if isinstance(spec.files, str | Path | Download):
            raise UsageError(f"The files of {spec.name} must be a list.")
        if required := [k for k, f in spec.settings.model_fields.items() if f.is_required()]:
            raise UsageError(f"The setting {spec.name}.{required[0]} needs a default.")
    if isinstance(spec, TaskSpec):
        for field_name, items in (("metrics", spec.metrics), ("calls", spec.calls)):
            if isinstance(items, str | Metric) or not items:
                raise UsageError(f"The {field_name} of {spec.name} must be a list of one or more.")
    if isinstance(spec, TransformSpec) and ("=" in spec.name or spec.name == NO_TRANSFORM):
        raise UsageError(f"A transform cannot be named '{spec.name}'.")


def _report(plugin: str, error: BaseException) -> None:
    log.warning("The plugin %s failed to load and is left out. %s", plugin, described(error))


@cache
def registry() -> Registry:
    """This process's registry, with every installed plugin."""
    found = Registry()
    found.load_installed()
    return found


def register(*plugins: object) -> None:
    """Register `plugins`: specifications, modules with hooks, or paths of Python files."""
    if plugins:
        note_modules()  # A module that is edited from now on is not the one that runs here.
    for plugin in plugins:
        if isinstance(plugin, Spec):
            registry().add(plugin)
        elif isinstance(plugin, str | Path):
            registry().load_file(Path(plugin))
        else:
            registry().add_plugin(plugin, getattr(plugin, "__name__", type(plugin).__name__))
