"""Identifies the code behind a plugin, and all else of the user's that it read while it ran."""

import re
import sys
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from zerog_bench.errors import UsageError
from zerog_bench.plugins.assignments import Assignment, assignments_to
from zerog_bench.plugins.files import is_plugin_file
from zerog_bench.plugins.locations import Locations, is_library, package_path, plugin_packages
from zerog_bench.plugins.reads import (
    loaded_modules,
    reads_of,
    stamp_when_read,
    was_opened_by_a_plugin,
    was_written,
)
from zerog_bench.plugins.registry import BUILT_IN
from zerog_bench.plugins.specs import Settings
from zerog_bench.plugins.syntax import Fields, Syntax, syntax_of, with_parents
from zerog_bench.plugins.values import is_importable, is_sent_by_value, module_of, value_digest
from zerog_bench.system.files import Stamp, absolute, digest, file_digest, stamp_of

UNKNOWN = "unknown"
"""Starts the hash of code that cannot be identified, and stands for a file that changed in use."""
_ABSENT = "absent"
_FILE_NAME = re.compile(r"[\w./ -]{0,200}\w\.[A-Za-z]\w*")
_READ_NATIVELY = (
    *(".safetensors", ".pt", ".onnx", ".gguf", ".faiss"),
    *(".h5", ".hdf5", ".parquet", ".arrow", ".feather"),
)
"""Libraries may open these without Python's help, so the audit hook does not see them."""


@dataclass(frozen=True)
class Code:
    """Found without importing anything."""

    provider: str
    digest: str
    """Of the implementation's own module or values. What else it needs shows only when it runs."""
    file: Path | None
    """That module's file; None for an implementation that is identified by its values."""
    module: str
    syntax: Syntax
    settings: dict[Path, Fields]
    """Where the settings are declared."""
    locations: Locations
    assignments: tuple[Assignment, ...] = ()
    """What this process has set on the modules that the code uses. They are part of `digest`."""

    @classmethod
    def of(
        cls,
        implementation: Any,
        provider: str,
        settings: type[Settings] = Settings,
        declared: Iterable[Any] = (),
    ) -> Self:
        """`declared` holds what else of the specification bears on results."""
        fields = _declared_fields(settings)
        is_named = isinstance(implementation, str)
        module = None if is_named else module_of(implementation)
        name = implementation.partition(":")[0] if is_named else getattr(module, "__name__", "")
        file = _locate(name) if is_named else _file_of(module)
        syntax = syntax_of(file.read_bytes() if file else b"", fields.get(file, frozenset()))
        parts: list[Any] = [syntax.digest if file else None]
        if not is_named and file and is_sent_by_value(implementation):
            file, parts = None, [value_digest(implementation, settings)]
        if is_sent_by_value(settings):
            parts.append(value_digest(settings, settings))
        code = cls(provider, "", file, name, syntax, fields, Locations.here(_top(name)))
        hashed = ((value_digest(one.value, settings), one) for one in code._assignments())
        assigned = {f"{one.module} {one.path} {made}": one for made, one in hashed if made}
        parts += [getattr(implementation, "__qualname__", implementation if is_named else "value")]
        whole = digest([*parts, *declared, *sorted(assigned)])
        return replace(
            code,
            digest=whole if all(parts) else f"{UNKNOWN} {uuid.uuid4().hex[:8]}",
            assignments=tuple(assigned.values()),
        )

    @property
    def package(self) -> str:
        return _top(self.module)

    def check_loaded(self, name: str) -> None:
        """Refuse to run another version of the module than the one that was hashed."""
        file = self.file
        if file and self._digest(file, stamp_when_read(str(file))) != self.syntax.digest:
            raise UsageError(
                f"The code of {name} changed after it was loaded. Run it again, in a notebook "
                "after reloading the module."
            )

    def read(self, providers: Iterable[str] = ()) -> dict[str, str]:
        """By name, a hash of each file that this plugin or `providers` opened or have loaded."""
        paths = self._loaded({self.provider, *providers})
        found = {}
        for path, folder in (dict(self._unseen(paths)) | paths).items():
            stamp = stamp_when_read(str(path))
            is_scratch = was_written(str(path)) or (stamp and not path.is_file())
            if not is_scratch and path != self.file and (name := self.locations.name(path, folder)):
                found[name] = self._digest(path, stamp)
        return dict(sorted(found.items()))

    def changed(self, read: Mapping[str, str], *, surely: bool = False) -> list[str]:
        """The names in an earlier `read` that no longer hold.

        With `surely`, a file that is missing now, or was not identified then, does not count.
        """
        names = []
        for name, then in read.items():
            path = self.locations.find(name)
            now = self._digest(path, stamp_of(path)) if path else _ABSENT
            if now != then and not (surely and (now == _ABSENT or then == UNKNOWN)):
                names.append(name)
        return names

    def may_read(self, setting: str, read: Iterable[str]) -> bool:
        """Whether unchanged code could make use of a setting that was added later."""
        paths = filter(None, map(self.locations.find, read))
        trees = [self.syntax, *(self._syntax(path, stamp_of(path)) for path in paths)]
        return any(tree.may_read(setting) for tree in trees if tree)

    def _loaded(self, providers: Collection[str]) -> dict[Path, str | None]:
        """Each file, with the folder that it was opened from if its path was relative."""
        opened = {k: v for one in providers for k, v in reads_of(one).opened.items()}
        paths, modules = self.locations.own(opened), self._modules(providers)
        if self.provider == BUILT_IN:
            # The registry has loaded every declaration, and an edit to one should spare the rest.
            return dict.fromkeys(self._named(modules, with_parents(self.module), paths)) | paths
        # Outside a worker, other plugins load modules too. Those count if this code names them.
        tops = {path: _top(name) for path, name in modules.items()}
        of_others = plugin_packages() | {tops[p] for p in modules if was_opened_by_a_plugin(p)}
        own = {
            self.package,
            *filter(is_plugin_file, tops.values()),
            *set(tops.values()) - of_others,
        }
        return dict.fromkeys(self._named(tops, own, paths)) | paths

    def _modules(self, providers: Collection[str]) -> dict[Path, str]:
        """The loaded modules of the user and of plugins, but no other plugin's single file."""
        return {
            path: name
            for path, name in self.locations.own(loaded_modules()).items()
            if (
                str(path) in providers if is_plugin_file(name) else not self._is_library(_top(name))
            )
        }

    def _named(
        self, modules: Mapping[Path, str], names: Iterable[str], start: Iterable[Path] = ()
    ) -> list[Path]:
        """The modules with these names, and those that they or the code name in turn."""
        wanted, found = set(names), None
        while True:
            trees = self._trees([*start, *(found or ())])
            wanted |= {word for _, tree in trees for word in tree.words}
            before, found = found, [path for path, name in modules.items() if name in wanted]
            if found == before:
                return found

    def _assignments(self) -> Iterator[Assignment]:
        modules = self._modules([self.provider])
        for path in self._named({p: _top(name) for p, name in modules.items()}, [self.package]):
            name = modules[path]
            source = _source(path, stamp_when_read(str(path)))
            if source is not None and is_importable(sys.modules[name]) and not is_plugin_file(name):
                # A plugin's own modules fill their registries and caches themselves.
                is_plugins = _top(name) in plugin_packages() or was_opened_by_a_plugin(path)
                yield from assignments_to(sys.modules[name], source, containers=not is_plugins)

    def _is_library(self, top: str) -> bool:
        """Some libraries write modules to temporary files, and import those."""
        path = package_path(top)
        return bool(path and is_library(path) and path.name not in self.locations.packages)

    def _unseen(self, paths: Collection[Path]) -> Iterator[tuple[Path, str | None]]:
        """Files that may matter although Python did not open them.

        These are weights beside a model's configuration, and files that the code spells out: those
        of a kind that libraries read natively, and missing ones if the code asks what exists.
        """
        here = self.locations.working_folder
        for path in paths:
            if path.name.endswith("config.json"):
                yield from ((weights, None) for weights in path.parent.glob("*.safetensors"))
        for path, tree in self._trees(paths) if self.provider != BUILT_IN else ():
            asks = bool(tree.words & {"exists", "is_file", "isfile"})
            for word in filter(_FILE_NAME.fullmatch, tree.words):
                places = [absolute(folder / word) for folder in (path.parent, here)]
                present = list(filter(stamp_of, places))
                matters = word.endswith(_READ_NATIVELY) if present else asks
                for file in (present or places) if matters else ():
                    is_relative = file == places[1] and not Path(word).is_absolute()
                    yield file, str(here) if is_relative else None

    def _trees(self, paths: Iterable[Path]) -> Iterator[tuple[Path, Syntax]]:
        """The implementation's own module, and those among the paths."""
        yield self.file or self.locations.working_folder / "script", self.syntax
        for path in paths:
            if tree := self._syntax(path, stamp_when_read(str(path))):
                yield path, tree

    def _syntax(self, path: Path, stamp: Stamp | None) -> Syntax | None:
        if (source := _source(path, stamp)) is None:
            return None
        return syntax_of(source, self.settings.get(path, frozenset()))

    def _digest(self, path: Path, stamp: Stamp | None) -> str:
        if stamp is None:
            return _ABSENT
        tree = self._syntax(path, stamp)
        return tree.digest if tree else str(_content(path, stamp) or UNKNOWN)


def _top(module: str) -> str:
    return module.partition(".")[0]


def _source(path: Path, stamp: Stamp | None) -> bytes | None:
    """None for a file that is no module, is missing, or has changed since that stamp."""
    content = _content(path, stamp) if stamp and path.suffix == ".py" else None
    return content if isinstance(content, bytes) else None


@cache
def _content(path: Path, stamp: Stamp) -> bytes | str | None:
    """A module's source or another file's hash, unless the file has changed since that stamp."""
    try:
        content = path.read_bytes() if path.suffix == ".py" else file_digest(path)
    except OSError:
        return None
    return content if stamp_of(path) == stamp else None


def _declared_fields(settings: type[Settings]) -> dict[Any, Fields]:
    recorded = [name for name, field in settings.model_fields.items() if not field.exclude]
    fields: dict[Path | None, Fields] = {}
    for owner in settings.__mro__[: settings.__mro__.index(Settings)]:
        file = _file_of(module_of(owner))
        fields[file] = fields.get(file, frozenset()) | {(owner.__name__, n) for n in recorded}
    return fields


def _file_of(module: Any) -> Path | None:
    file = getattr(module, "__file__", None)
    return absolute(file) if file and file.endswith(".py") and stamp_of(file) else None


def _locate(module: str) -> Path | None:
    top, *rest = module.split(".")
    if (start := package_path(top)) is None:
        return None
    stem = start.joinpath(*rest)
    candidates = (stem / "__init__.py", stem.with_suffix(".py"))
    return next(filter(Path.is_file, candidates), None)
