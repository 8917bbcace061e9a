"""Carries a job to another process, which loads the job's own plugins and no others."""

import sys
from contextlib import chdir
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Self

import cloudpickle

from zerog_bench.execution.jobs import Job
from zerog_bench.plugins.files import module_name, new_module, run_file
from zerog_bench.plugins.reads import reads_of
from zerog_bench.plugins.registry import BUILT_IN, registry
from zerog_bench.plugins.values import is_importable, module_of


def worker_key(job: Job) -> tuple[str, Path | None]:
    """Jobs with equal keys may follow each other in one process.

    A result depends on every module that its process has loaded. So each module of a plugin's
    methods gets a process of its own, while the built-in ones are unloaded between jobs.
    """
    code = job.cells[0].planned.config.code
    return code.provider, None if code.provider == BUILT_IN else code.file


@dataclass(frozen=True)
class PickledJob:
    """A job can be unpickled only once the plugins that define its classes are loaded."""

    plugins: dict[str, list[str | Path]]
    """By provider, the method's first: its modules, or its file."""
    built_in_package: str | None
    import_path: list[str]
    assignments: bytes
    """Applied first, so that a module which imports one of these values gets the new one."""
    content: bytes

    @classmethod
    def of(cls, job: Job) -> Self:
        config, tasks = job.cells[0].planned.config, [cell.planned.task for cell in job.cells]
        parts = [config.spec.implementation, config.spec.settings, tasks[0].spec.implementation]
        for part in (*parts, *(task.transform.apply for task in tasks if task.transform)):
            if (module := module_of(part)) and not is_importable(module):
                cloudpickle.register_pickle_by_value(module)
        codes = (config.code, *(code for task in tasks for code in task.codes))
        package = config.code.package if config.code.provider == BUILT_IN else None
        plugins = {code.provider: _sources(code.provider) for code in codes}
        assignments = cloudpickle.dumps([one for code in codes for one in code.assignments])
        return cls(plugins, package, list(sys.path), assignments, cloudpickle.dumps(job))

    def open(self) -> Job:
        sys.path += [folder for folder in self.import_path if folder not in sys.path]
        if self.built_in_package:
            _unload(self.built_in_package)
        reads = reads_of(next(iter(self.plugins)))
        with chdir(Path.cwd()), reads.watching():
            for assignment in cloudpickle.loads(self.assignments):
                assignment.apply()
        for provider, sources in self.plugins.items():
            for source in sources:
                _load(source, provider)
        with chdir(Path.cwd()), reads.watching():
            job: Job = cloudpickle.loads(self.content)
        return job


def _sources(provider: str) -> list[str | Path]:
    if Path(provider) in registry().files:
        return [Path(provider)]
    points = [] if provider == BUILT_IN else registry().entry_points.get(provider, [])
    return [point.module for point in points]


def _load(source: str | Path, provider: str) -> None:
    """A worker keeps the code that it has loaded, also if the file is edited meanwhile."""
    if isinstance(source, str):
        with chdir(Path.cwd()), reads_of(provider).watching():
            import_module(source)
    elif module_name(source) not in sys.modules:
        module = new_module(source)
        with reads_of(provider).watching():
            run_file(module, source)


def _unload(package: str) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]
    reads_of(BUILT_IN).opened.clear()
