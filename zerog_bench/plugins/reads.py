"""Sees which modules and files a plugin reads, through an audit hook and `sys.modules`.

Each file is noted with its stamp at the time, so a later edit is never credited to code or data
that this process loaded before it.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from zerog_bench.system.files import Stamp, absolute, stamp_of

CHANGED_WHILE_READ: Stamp = (-1,)

_stamps: dict[str, Stamp | None] = {}
"""Each file as it was last read. None where it was looked for and not there."""
_before_writing: dict[str, Stamp | None] = {}
_modules: dict[str, tuple[str, object]] = {}
"""By file: the module's name, and its `__spec__`, which a reload replaces."""
_active: list["Reads"] = []


@dataclass
class Reads:
    """All that one plugin has opened in this process, since it may keep any of it in memory."""

    opened: dict[str, str | None] = field(default_factory=dict)
    """By absolute path: the working folder, if the file was opened by a relative path."""
    _in_this_job: set[str] = field(default_factory=set)

    def start_job(self) -> None:
        self._in_this_job.clear()

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        note_modules()
        _active.append(self)
        try:
            yield
        finally:
            _active.pop()
            note_modules(were_watched=True)

    def forget(self, folders: Iterable[Path]) -> None:
        """Leave out these files and folders, which the fingerprint covers in another way."""
        starts = tuple(f"{absolute(folder)}{os.sep}" for folder in folders)
        self.opened = {
            k: v for k, v in self.opened.items() if not f"{k}{os.sep}".startswith(starts)
        }

    def note(self, given: str) -> None:
        path = str(absolute(given))
        if path.endswith(".pyc"):  # An import looks for the bytecode first.
            path, given = (source_from_cache(path),) * 2
        elif path in _modules and path in _stamps:
            return  # A traceback quotes the file, which loads nothing.
        stamp = stamp_of(path)
        has_changed = path in self._in_this_job and _stamps[path] != stamp
        _stamps[path] = CHANGED_WHILE_READ if has_changed else stamp
        self.opened[path] = None if Path(given).is_absolute() else str(Path.cwd())
        self._in_this_job.add(path)


_reads: dict[str, Reads] = {}


def reads_of(provider: str) -> Reads:
    return _reads.setdefault(provider, Reads())


def was_opened_by_a_plugin(path: Path) -> bool:
    return any(str(path) in reads.opened for reads in _reads.values())


@contextmanager
def unwatched() -> Iterator[None]:
    """For the harness's own files, while a plugin's call is under way."""
    note_modules(were_watched=True)
    paused, _active[:] = _active[:], []
    try:
        yield
    finally:
        _active[:] = paused


def stamp_when_read(path: str) -> Stamp | None:
    return _stamps[path] if path in _stamps else stamp_of(path)


def was_written(path: str) -> bool:
    """What a plugin writes itself, such as a log or a cache, is not an input."""
    if path not in _before_writing:
        return False
    return _before_writing[path] is None or _before_writing[path] != stamp_of(path)


def note_modules(*, were_watched: bool = False) -> None:
    """Catch up with the modules that were imported or reloaded while nothing was watching."""
    for name, module in list(sys.modules.items()):
        about = vars(module) if type(module) is ModuleType and name != "__main__" else {}
        if isinstance(file := about.get("__file__"), str):
            path, spec = _module_path(file), about.get("__spec__")
            if path not in _modules or _modules[path][1] is not spec:
                _modules[path] = (name, spec)
                if not (were_watched and path in _stamps):
                    _stamps[path] = stamp_of(path)


def loaded_modules() -> dict[str, str]:
    """The name of each module in `sys.modules`, by its file."""
    note_modules()
    return {
        path: name
        for path, (name, spec) in _modules.items()
        if name in sys.modules and vars(sys.modules[name]).get("__spec__") is spec
    }


@cache
def _module_path(file: str) -> str:
    return str(absolute(file))


@cache
def _install_hook() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not _active or event not in ("open", "os.rename", "sqlite3.connect"):
        return
    # A file descriptor or an unusable name must fail in the caller's own call, if at all.
    with suppress(TypeError, ValueError, OSError):
        name = os.fsdecode(arguments[1 if event == "os.rename" else 0])
        flags = arguments[2] if event == "open" else os.O_RDWR
        if flags & (os.O_WRONLY | os.O_RDWR):
            _before_writing.setdefault(str(absolute(name)), stamp_of(name))
        if event != "os.rename" and not flags & os.O_WRONLY:
            _active[-1].note(name)
