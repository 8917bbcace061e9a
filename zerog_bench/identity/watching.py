"""Sees which modules, files, folders and environment variables a plugin's code reads.

Each file is noted with its stamp at the time, so a later edit is never credited to code or data
that this process loaded before it.
"""

import glob
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, wraps
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from zerog_bench.identity.locations import is_library, plugin_packages
from zerog_bench.system.files import Stamp, absolute, stamp_of

_CHANGED_WHILE_READ: Stamp = (-1,)
_IMPORT_SYSTEM = ("importlib._bootstrap", "_frozen_importlib")
_READS_NO_INPUTS = (
    *_IMPORT_SYSTEM,  # What a library reads as it is imported.
    *("importlib.metadata", "linecache", "tensorboard", "zerog_bench.system.curves"),
    *("zerog_bench.identity", "zerog_bench.models", "zerog_bench.system.checkpoints"),
)
_NATIVE_CALLS = (
    ("torch", "save", "save"),
    ("safetensors.torch", "serialize_file", "save"),
    ("safetensors.torch", "safe_open", "load"),
    ("safetensors.numpy", "safe_open", "load"),
)
"""A module, its function that opens a file from compiled code, and the event to raise for it."""

_stamps: dict[str, Stamp | None] = {}
"""Each file as it was last read. None where it was looked for and not there."""
_modules: dict[str, tuple[str, object]] = {}
"""By file: the module's name, and its `__spec__`, which a reload replaces."""
_installed: dict[str, str] = {}
"""The files of the installed modules by name. Nobody edits those, so each is looked at once."""
_active: list["Reads"] = []


@dataclass
class Reads:
    """All that one plugin has read in this process, since it may keep any of it in memory."""

    files: dict[str, str | None] = field(default_factory=dict)
    """By absolute path: the working folder, if the file was opened by a relative path."""
    listings: dict[tuple[str, str], tuple[list[str], str | None]] = field(default_factory=dict)
    """By folder and pattern: the first matches, and the working folder as above."""
    variables: set[str] = field(default_factory=set)
    _before_writing: dict[str, Stamp | None] = field(default_factory=dict)
    _in_this_job: set[object] = field(default_factory=set)

    def start_job(self) -> None:
        self._in_this_job.clear()

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hooks()
        for module, function, event in _NATIVE_CALLS:
            if hasattr(sys.modules.get(module), function):
                _add_event(sys.modules[module], function, event)
        note_modules()
        _active.append(self)
        try:
            yield
        finally:
            _active.pop()
            note_modules(were_watched=True)

    def written(self) -> set[str]:
        """What the plugin wrote itself, such as a log or a cache, and is no input."""
        for path, before in list(self._before_writing.items()):
            # A database is opened for writing, and is mostly just read.
            if path in self.files and before and before == stamp_of(path):
                del self._before_writing[path]
        return set(self._before_writing)

    def forget(self, inputs: Iterable[Path]) -> None:
        """Leave out these files and folders, which a fingerprint covers in another way."""
        starts = tuple(f"{absolute(path)}{os.sep}" for path in inputs)
        self.files = {k: v for k, v in self.files.items() if not f"{k}{os.sep}".startswith(starts)}
        for key in [key for key in self.listings if f"{Path(*key)}{os.sep}".startswith(starts)]:
            del self.listings[key]

    def note_write(self, given: str) -> None:
        self._before_writing.setdefault(str(absolute(given)), stamp_of(given))

    def note_file(self, given: str) -> None:
        path, stamp = str(absolute(given)), stamp_of(given)
        has_changed = path in self._in_this_job and _stamps[path] != stamp
        _stamps[path] = _CHANGED_WHILE_READ if has_changed else stamp
        self.files[path] = _given_from(given)
        self._in_this_job.add(path)

    def note_listing(self, folder: str, pattern: str) -> None:
        if (key := (str(absolute(folder)), pattern)) not in self._in_this_job:
            self.listings[key] = matches(*key), _given_from(folder)
            self._in_this_job.add(key)


_reads: dict[str, Reads] = {}


def reads_of(provider: str) -> Reads:
    return _reads.setdefault(provider, Reads())


def is_provider(path: str) -> bool:
    """Whether this is the file of a plugin that has been loaded."""
    return path in _reads


def matches(folder: str | Path, pattern: str) -> list[str]:
    found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted(name for name in found if "__pycache__" not in name)


def stamp_when_read(path: str) -> Stamp | None:
    return _stamps[path] if path in _stamps else stamp_of(path)


def note_modules(*, were_watched: bool = False) -> None:
    """Catch up with the modules that were imported or reloaded since the last call."""
    for name in sys.modules.keys() - _installed.keys():
        module = sys.modules.get(name)
        about = vars(module) if type(module) is ModuleType and name != "__main__" else {}
        if not isinstance(file := about.get("__file__"), str):
            continue
        path, spec = str(absolute(file)), about.get("__spec__")
        if is_library(path):
            _installed[name] = path
        elif path not in _modules or _modules[path][1] is not spec:
            _modules[path] = (name, spec)
            if not (were_watched and path in _stamps):
                _stamps[path] = stamp_of(path)


def loaded_modules(packages: Collection[str]) -> dict[str, str]:
    """By file, the names of the user's loaded modules, and of those in these installed packages."""
    note_modules()
    own = {
        path: name
        for path, (name, spec) in _modules.items()
        if getattr(sys.modules.get(name), "__spec__", ...) is spec
    }
    return own | {path: name for name, path in _installed.items() if name.split(".")[0] in packages}


def _given_from(path: str) -> str | None:
    return None if Path(path).is_absolute() else str(Path.cwd())


@cache
def _install_hooks() -> None:
    """Listen to Python's audit events, and add events for two ways of asking that have none."""
    sys.addaudithook(_audit)
    for name in ("exists", "isfile", "isdir"):
        _add_event(os.path, name, "exists")
    for name in ("exists", "is_file", "is_dir"):
        _add_event(Path, name, "exists")
    _add_event(type(os.environ), "__getitem__", "variable")


@cache
def _add_event(owner: Any, name: str, event: str) -> None:
    """Make a module's function or a class's method raise an event whenever it is called."""
    call = getattr(owner, name)

    @wraps(call)
    def audited(*arguments: Any, **options: Any) -> Any:
        compiler = sys.modules.get("torch.compiler")
        if not getattr(compiler, "is_dynamo_compiling", bool)():  # It cannot trace `_audit`.
            _audit(event, arguments, depth=2)
        return call(*arguments, **options)

    if isinstance(owner, ModuleType):
        audited.__module__ = owner.__name__  # So that it can still be pickled.
    setattr(owner, name, audited)


def _audit(event: str, arguments: tuple[Any, ...], depth: int = 1) -> None:
    if _active and event in _EVENTS:
        # A file descriptor or an unusable name must fail in the caller's own call, if at all.
        with suppress(TypeError, ValueError, LookupError, OSError):
            _EVENTS[event](_active[-1], sys._getframe(depth), *arguments)


def _on_open(reads: Reads, caller: FrameType, file: Any, mode: Any, flags: int) -> None:
    name = os.fsdecode(file)
    if caller.f_globals.get("__name__", "").startswith(_IMPORT_SYSTEM):
        if not flags & os.O_WRONLY:  # An import looks for the bytecode first, and may write it.
            reads.note_file(source_from_cache(name) if name.endswith(".pyc") else name)
    elif _is_for_plugin(caller, through_libraries=True):
        if flags & (os.O_WRONLY | os.O_RDWR):
            reads.note_write(name)
        if not flags & os.O_WRONLY:
            reads.note_file(name)


def _on_database(reads: Reads, caller: FrameType, database: Any) -> None:
    name = os.fsdecode(database)
    name = url2pathname(urlsplit(name).path) if name.startswith("file:") else name
    _on_open(reads, caller, name, None, os.O_RDWR)


def _on_creation(reads: Reads, caller: FrameType, path: Any) -> None:
    _on_open(reads, caller, path, None, os.O_WRONLY)


def _on_glob(reads: Reads, caller: FrameType, folder: Any, pattern: Any) -> None:
    if _is_for_plugin(caller):
        whole = Path(os.fsdecode(pattern))
        plain = next((part for part in whole.parents if not glob.has_magic(str(part))), Path())
        start = Path(os.fsdecode(folder or "."), plain)
        reads.note_listing(str(start), whole.relative_to(plain).as_posix())


def _on_listing(reads: Reads, caller: FrameType, folder: Any, pattern: str = "*") -> None:
    # A glob is noted by its pattern, and not by the folders that it goes through.
    if not any(map(_is_globbing, (caller, caller.f_back))):
        _on_glob(reads, caller, folder, pattern)


def _on_exists(reads: Reads, caller: FrameType, file: Any, *_: Any) -> None:
    path = Path(os.fsdecode(file))
    _on_listing(reads, caller, path.parent, glob.escape(path.name))


def _on_variable(reads: Reads, caller: FrameType, environ: Any, name: Any) -> None:
    if _is_for_plugin(caller):
        reads.variables.add(os.fsdecode(name))


_EVENTS: dict[str, Callable[..., None]] = {
    "open": _on_open,
    "sqlite3.connect": _on_database,
    "os.mkdir": lambda reads, caller, path, *_: _on_creation(reads, caller, path),
    "os.rename": lambda reads, caller, old, new, *_: _on_creation(reads, caller, new),
    "save": lambda reads, caller, content, path, *_: _on_creation(reads, caller, path),
    "load": lambda reads, caller, path, *_: _on_open(reads, caller, path, None, os.O_RDONLY),
    "os.listdir": _on_listing,
    "os.scandir": _on_listing,
    "glob.glob/2": lambda reads, caller, pattern, _, root, __: _on_glob(
        reads, caller, root, pattern
    ),
    "pathlib.Path.glob": _on_glob,
    "pathlib.Path.rglob": lambda reads, caller, root, end: _on_glob(
        reads, caller, root, f"**/{end}"
    ),
    "exists": _on_exists,
    "variable": _on_variable,
}


def _is_globbing(frame: FrameType | None) -> bool:
    if frame is None:
        return False
    steps = ("_select_from", "_iterate_directories")  # Those of pathlib before Python 3.13.
    return frame.f_globals.get("__name__") == "glob" or frame.f_code.co_name in steps


def _is_for_plugin(frame: FrameType | None, *, through_libraries: bool = False) -> bool:
    """Whether the call was made by a plugin's code, perhaps through the standard library.

    A file counts also where another library opens it. Those list many folders and read many
    variables for their own ends.
    """
    while frame:
        module, file = frame.f_globals.get("__name__", ""), frame.f_globals.get("__file__")
        if module.startswith(_READS_NO_INPUTS):
            return False
        if (top := module.partition(".")[0]) not in sys.stdlib_module_names:
            is_harness = top == __name__.partition(".")[0]
            if not is_harness and (top in plugin_packages() or not (file and is_library(file))):
                return True
            if not through_libraries:
                return False
        frame = frame.f_back
    return through_libraries
