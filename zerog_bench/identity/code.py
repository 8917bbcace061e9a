"""Identifies the code behind a plugin, and all else of the user's that it read while it ran."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from pydantic import BaseModel

from zerog_bench.errors import UsageError
from zerog_bench.identity.comparison import Difference, differences
from zerog_bench.identity.data_files import WEIGHTS, data_files_digest
from zerog_bench.identity.fingerprint import UNKNOWN, Fingerprint, unknown_but_equal_to_itself
from zerog_bench.identity.locations import Locations, package_path, plugin_packages
from zerog_bench.identity.syntax import Fields, Syntax, syntax_of, with_parents
from zerog_bench.identity.watching import (
    Reads,
    is_provider,
    loaded_modules,
    matches,
    reads_of,
    stamp_when_read,
)
from zerog_bench.system.files import Stamp, absolute, digest, stamp_of, stamped_digest
from zerog_bench.system.secrets import is_secret
from zerog_bench.version import BUILT_IN, PROJECT

_ABSENT = "absent"
_WEIGHTS = WEIGHTS.split("|")
_WHERE_IT_RUNS = re.compile(
    r"HOME|USERPROFILE|PATH|(OLD)?PWD|TMPDIR|TE?MP|SHLVL|_|CUDA_VISIBLE_DEVICES|HOSTNAME|DISPLAY"
    r"|STY|WINDOW(ID)?|COLUMNS|LINES|TERM(_.*)?|TMUX.*|(SSH|XDG|DBUS|VSCODE|ZEROG_BENCH)_.*"
    r"|SLURM(?!_ARRAY_TASK_ID).*"
)
"""Variables of the machine and the shell, which code reads when it copies the whole environment."""


@dataclass(frozen=True, kw_only=True)
class Code:
    """A method, task, transform or dataset's builder, as it is when a command starts."""

    provider: str
    """The distribution or the plugin file that it came from."""
    digest: str
    """Of the implementation's own module. What else it needs shows only when it runs."""
    file: Path | None
    """That module's file. A notebook has none."""
    file_digest: str
    modules: tuple[str, ...]
    """The names of that module, and of those that declare the settings."""
    settings: dict[Path | None, Fields]
    """By file, the settings that it declares."""
    locations: Locations
    environment: dict[str, str] = field(repr=False)
    """A hash of each variable, taken before a worker or a cluster sets its own."""
    data_files: str | None

    @classmethod
    def of(
        cls,
        implementation: Any,
        provider: str,
        *,
        settings: type[BaseModel] = BaseModel,
        declared: Iterable[Any] = (),
        downloads: Path | None = None,
    ) -> Self:
        """Identify a class, a function or a `"module:name"`, without importing anything.

        `declared` holds what else of the specification bears on results. `downloads` is given for
        code that does not declare its inputs: any data file near it then counts, but for those in
        that folder.
        """
        owners = [c for c in settings.__mro__ if issubclass(c, BaseModel) and c is not BaseModel]
        names = [name for name, one in settings.model_fields.items() if not one.exclude]
        fields: dict[Path | None, Fields] = {}
        for owner in owners:
            place = _file_of(module_of(owner))
            fields[place] = fields.get(place, frozenset()) | {(owner.__name__, n) for n in names}
        if isinstance(implementation, str):
            module, name = implementation.partition(":")[0], implementation
            file = _locate(module)
        else:
            name = getattr(implementation, "__qualname__", "value")
            module = getattr(module_of(implementation), "__name__", "")
            file = _file_of(module_of(implementation))
        own = syntax_of(file.read_bytes(), fields.get(file, frozenset())).digest if file else ""
        is_single = file and package_path(_top(module)) is None
        files = [file] if file and is_single else []
        files += [Path(provider)] if Path(provider).is_absolute() else []
        locations = Locations.here(_top(module), *files)
        return cls(
            provider=provider,
            digest=digest([own, name, *declared]) if file else unknown_but_equal_to_itself(),
            file=file,
            file_digest=own,
            modules=(module, *(owner.__module__ for owner in owners)),
            settings=fields,
            locations=locations,
            environment={k: digest(v) for k, v in os.environ.items() if not is_secret(k, v)},
            data_files=data_files_digest(locations, [downloads]) if downloads else None,
        )

    @property
    def is_built_in(self) -> bool:
        return self.provider == BUILT_IN

    @property
    def reads(self) -> Reads:
        return reads_of(self.provider)

    def check_loaded(self, name: str) -> None:
        """Refuse to run another version of the module than the one that was hashed."""
        file = self.file
        if file and self._digest(file, stamp_when_read(str(file))) != self.file_digest:
            raise UsageError(
                f"The code of {name} changed after it was loaded. Run it again, in a notebook "
                "after reloading the module."
            )

    def hash_modules(self) -> None:
        """Hash the code's modules now, before the user has time to edit them."""
        self._modules(())

    def changes(
        self, stored: Fingerprint, planned: Fingerprint, settings: Sequence[Mapping[str, Any]] = ()
    ) -> list[Difference]:
        """How a stored result differs from what this code would now make under `planned`."""

        def content(name: str, then: str) -> str:
            path = self.locations.find(name)
            now = self._digest(path, stamp_of(path)) if path else UNKNOWN
            # A result may be copied without its inputs, so a missing one need not have changed.
            return UNKNOWN if now == _ABSENT != then else now

        def listing(name: str) -> str:
            folder, _, pattern = name.rpartition("//")
            path = self.locations.find(folder)
            return self._listing(path, matches(path, pattern), stored.written) if path else UNKNOWN

        seen = {
            "read": {name: content(name, then) for name, then in (stored.read or {}).items()},
            "listed": {name: listing(name) for name in stored.listed},
            "environment": {name: self.environment.get(name, "") for name in stored.environment},
        }
        return differences(stored, planned.model_copy(update=seen), settings)

    def completed(self, planned: Fingerprint, others: Sequence["Code"] = ()) -> Fingerprint:
        """`planned`, with all that this code and `others` have read and written so far."""
        watched = [code.reads for code in (self, *others) if not code.is_built_in]
        outputs = {path for reads in watched for path in reads.written()}
        written = {*planned.written, *map(self.locations.short_name, filter(stamp_of, outputs))}
        files: dict[Path, str | None] = dict.fromkeys(self._modules(others))
        listed, variables = dict(planned.listed), set(planned.environment)
        for reads in watched:
            files |= {Path(path): start for path, start in reads.files.items()}
            variables |= reads.variables
            for (folder, pattern), (found, start) in reads.listings.items():
                is_scratch = folder in outputs and not stamp_of(folder)
                if self.locations.is_own(f"{folder}{os.sep}{pattern}") and not is_scratch:
                    name = f"{self.locations.name(Path(folder), start)}//{pattern}"
                    listed[name] = self._listing(Path(folder), found, written)
        environment = {
            name: self.environment.get(name, "")
            for name in sorted(variables)
            if not (_WHERE_IT_RUNS.fullmatch(name) or is_secret(name, os.environ.get(name, "")))
        }
        read = dict(sorted(((planned.read or {}) | self._hashed(files, outputs)).items()))
        seen = {"read": read, "listed": listed, "environment": environment}
        return planned.model_copy(update=seen | {"written": tuple(sorted(written))})

    def _hashed(self, files: Mapping[Path, str | None], outputs: Collection[str]) -> dict[str, str]:
        """By name, the hash of each input among the files, as it was when the code read it."""
        files = {path: start for path, start in files.items() if self.locations.is_own(str(path))}
        # A model's folder is read whole, but only its configuration is opened by Python.
        for path in [path for path in files if path.name.endswith("config.json")]:
            files |= {w: files[path] for w in path.parent.glob("*") if w.suffix[1:] in _WEIGHTS}
        hashes = {}
        for path, start in files.items():
            stamp = stamp_when_read(str(path))
            is_scratch = str(path) in outputs or (stamp and not path.is_file())
            if path != self.file and not is_scratch:
                hashes[self.locations.name(path, start)] = self._digest(path, stamp)
        return hashes

    def _modules(self, others: Sequence["Code"]) -> list[Path]:
        """The user's modules that are loaded, and the built-in ones that the code imports.

        A process has loaded the declarations of all the built-in plugins, and perhaps other plugin
        files too. An edit to one of those should spare the rest.
        """
        providers = {code.provider for code in (self, *others)}
        packages = {name.removesuffix(".py") for name in self.locations.packages}
        loaded = loaded_modules(packages) if providers != {BUILT_IN} else {}
        found = [
            Path(path)
            for path, name in loaded.items()
            if self.locations.is_own(path)
            and not _is_built_in(name)
            and (path in providers or not is_provider(path))
            and not self._is_made_by_a_library(name)
        ]
        names = {name for module in self.modules for name in with_parents(module)}
        found += filter(None, [self.file, *map(_locate, filter(_is_built_in, names))])
        for path in found:
            tree = self._syntax(path, stamp_when_read(str(path)))
            imported = map(_locate, filter(_is_built_in, tree.imports if tree else ()))
            found += {file for file in imported if file and file not in found}
        return found

    def _is_made_by_a_library(self, module: str) -> bool:
        """Whether the module is a library's, which may have written it to a temporary file."""
        path = package_path(_top(module))
        return bool(path and not self.locations.is_own(str(path)))

    def _listing(self, folder: Path, found: Iterable[str], written: Collection[str]) -> str:
        own = set(written)
        return digest([n for n in found if self.locations.short_name(str(folder / n)) not in own])

    def _syntax(self, path: Path, stamp: Stamp | None) -> Syntax | None:
        source = _source(path, stamp) if stamp and path.suffix == ".py" else None
        return None if source is None else syntax_of(source, self.settings.get(path, frozenset()))

    def _digest(self, path: Path, stamp: Stamp | None) -> str:
        if stamp is None:
            return _ABSENT
        if path.name == ".env" and (source := _source(path, stamp)) is not None:
            lines = source.decode(errors="replace").splitlines()
            return digest([line for line in lines if not is_secret(*_assignment(line))])
        tree = self._syntax(path, stamp)
        return tree.digest if tree else stamped_digest(path, stamp) or UNKNOWN


def module_of(code: Any) -> ModuleType | None:
    """Where a class, a function or a `partial` of one was defined."""
    defined = code.func if isinstance(code, partial) else code
    return sys.modules.get(getattr(defined, "__module__", ""))


def _top(module: str) -> str:
    return module.partition(".")[0]


def _is_built_in(module: str) -> bool:
    return _top(module) != PROJECT and plugin_packages().get(_top(module)) == BUILT_IN


def _assignment(line: str) -> tuple[str, str]:
    name, _, value = line.partition("=")
    return name.strip(), value


@cache
def _source(path: Path, stamp: Stamp) -> bytes | None:
    """A file's content. None where it cannot be read, or has changed since that stamp."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content if stamp_of(path) == stamp else None


def _file_of(module: Any) -> Path | None:
    file = getattr(module, "__file__", None)
    return absolute(file) if file and file.endswith(".py") and stamp_of(file) else None


def _locate(module: str) -> Path | None:
    top, *rest = module.split(".")
    if (start := package_path(top)) is None:
        return None
    stem = start.joinpath(*rest)
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)
