"""Carries a job to another process, which loads the job's own plugins and no others."""

import logging
import sys
from collections.abc import Iterable
from contextlib import chdir
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Self

import cloudpickle

from zerog_bench.execution.jobs import Job
from zerog_bench.identity.code import module_of
from zerog_bench.identity.watching import reads_of
from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.single_file import is_plugin_file, module_name, new_module, run_file
from zerog_bench.version import BUILT_IN

log = logging.getLogger(__name__)


def warn_of_live_jobs(jobs: Iterable[Job]) -> None:
    if names := dict.fromkeys(job.config.spec.name for job in jobs if job.is_live):
        log.warning(
            "Workers import the modules of %s afresh, and miss whatever this process has set on "
            "them. Pass such values as settings, or run one job at a time on one device.",
            ", ".join(names),
        )


def worker_key(job: Job) -> tuple[str, Path | None]:
    """A key that is equal for jobs which may follow each other in one process.

    A result depends on every module of the user's that its process has loaded. So each module of a
    plugin's methods gets a process of its own.
    """
    code = job.config.code
    return code.provider, None if code.is_built_in else code.file


@dataclass(frozen=True)
class PickledJob:
    """A job can be unpickled only once the plugins that define its classes are loaded."""

    plugins: dict[str, list[str | Path]]
    """By provider, the method's first: its modules, or its file."""
    import_path: list[str]
    content: bytes

    @classmethod
    def of(cls, job: Job) -> Self:
        spec, tasks = job.config.spec, [planned.task for planned in job.cells]
        parts = [spec.implementation, spec.settings, tasks[0].spec.implementation]
        if parent := job.cells[0].parent:
            parts += [parent.config.spec.implementation, parent.config.spec.settings]
        for part in (*parts, *(task.transform.apply for task in tasks if task.transform)):
            if (module := module_of(part)) and not _is_importable(module):
                cloudpickle.register_pickle_by_value(module)
        codes = (job.config.code, *(code for planned in job.cells for code in planned.other_codes))
        plugins = {code.provider: _sources(code.provider) for code in codes}
        return cls(plugins, list(sys.path), cloudpickle.dumps(job))

    def open(self) -> Job:
        """Load the plugins that are not loaded yet, and return the job."""
        sys.path += [folder for folder in self.import_path if folder not in sys.path]
        for provider, sources in self.plugins.items():
            for source in sources:
                with chdir(Path.cwd()), reads_of(provider).watching():
                    if isinstance(source, str):
                        import_module(source)
                    elif module_name(source) not in sys.modules:
                        run_file(new_module(source), source)
        with chdir(Path.cwd()), reads_of(next(iter(self.plugins))).watching():
            job: Job = cloudpickle.loads(self.content)
        return job


def _is_importable(module: ModuleType) -> bool:
    """Whether a worker can import the module. A script, or a module loaded by its path, is not."""
    top = module.__name__.partition(".")[0]
    if top == "__main__":
        return False
    return is_plugin_file(top) or any(finder.find_spec(top, None) for finder in sys.meta_path)


def _sources(provider: str) -> list[str | Path]:
    if Path(provider) in registry().files:
        return [Path(provider)]
    points = [] if provider == BUILT_IN else registry().entry_points.get(provider, [])
    return [point.module for point in points]
