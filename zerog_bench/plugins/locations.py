"""Names a plugin's files without naming a folder of the machine, and finds them again."""

import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Self, TypeVar

from zerog_bench.plugins.hooks import PROJECT
from zerog_bench.system.files import absolute, cache_dir, digest, relative, stamp_of, write_text

T = TypeVar("T")

_ELSEWHERE = "<elsewhere>"
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/lib64", "/usr/share", "/System")
_INSTALLED = ("site-packages", "dist-packages", ".dist-info", ".egg-info")


@dataclass(frozen=True)
class Locations:
    """A name starts from a plugin's package, the import path, `./`, or `<elsewhere>`."""

    packages: dict[str, Path]
    """Installed plugins and the code's own package, which count although they are libraries."""
    import_path: tuple[Path, ...]
    working_folder: Path

    @classmethod
    def here(cls, own_package: str) -> Self:
        found = map(package_path, {own_package, *plugin_packages()} - {PROJECT})
        folders = dict.fromkeys(absolute(folder) for folder in sys.path)
        return cls(
            {path.name: path for path in found if path and (path.is_dir() or is_library(path))},
            tuple(folder for folder in folders if not is_library(folder)),
            Path.cwd(),
        )

    def own(self, files: Mapping[str, T]) -> dict[Path, T]:
        """Those that are the user's or a plugin's, among the thousands that a process loads.

        Hidden files, such as `.env`, hold keys and tools' settings rather than inputs.
        """
        packages = tuple(f"{path}{os.sep}" for path in self.packages.values())
        kept = (f for f in files if not is_library(f) or f"{f}{os.sep}".startswith(packages))
        return {Path(file): files[file] for file in kept if not Path(file).name.startswith(".")}

    def name(self, path: Path, opened_from: str | None) -> str | None:
        """None for a file in a hidden folder of the user's home, where libraries keep caches."""
        for name in self._names(path, opened_from == str(self.working_folder)):
            # A file that was looked for in vain is found under no name on the import path.
            if (found := self.find(name)) == path or not (found or path.exists()):
                return name
        if str(path).startswith(f"{Path.home()}{os.sep}.") or not path.exists():
            return None
        key = digest(str(path))
        if not (cache_dir() / "paths" / key).exists():
            write_text(cache_dir() / "paths" / key, str(path))
        return f"{_ELSEWHERE}/{key}/{path.name}"

    def _names(self, path: Path, is_relative: bool) -> Iterator[str]:
        from_here = f"./{Path(relative(path, self.working_folder)).as_posix()}"
        if is_relative:
            yield from_here
        folders = sorted(self.import_path, key=lambda folder: -len(folder.parts))
        packages = (p.parent for p in self.packages.values() if path.is_relative_to(p))
        for folder in (*packages, *folders):
            if path.is_relative_to(folder):
                yield path.relative_to(folder).as_posix()
        if path.is_relative_to(self.working_folder):
            yield from_here

    def find(self, name: str) -> Path | None:
        first, _, rest = name.partition("/")
        if first == ".":
            return absolute(self.working_folder / rest)
        if first == _ELSEWHERE:
            with suppress(OSError):
                return Path((cache_dir() / "paths" / rest.partition("/")[0]).read_text("utf-8"))
            return None
        if first in self.packages:
            return self.packages[first] / rest
        candidates = [folder / name for folder in self.import_path]
        return next(filter(Path.exists, candidates), None)


def package_path(top: str) -> Path | None:
    """A top-level package's folder or module's file, found without importing it."""
    with suppress(ImportError, ValueError):
        if spec := find_spec(top):
            place = next(iter(spec.submodule_search_locations or ()), spec.origin)
            return absolute(place) if place and stamp_of(place) else None
    return None


@cache
def plugin_packages() -> frozenset[str]:
    return frozenset(point.module.partition(".")[0] for point in entry_points(group=PROJECT))


@cache
def is_library(path: str | Path) -> bool:
    """Part of the system, of Python, of an installed package or of the harness."""
    whole = f"{path}{os.sep}"
    return whole.startswith(_library_folders()) or any(f"{n}{os.sep}" in whole for n in _INSTALLED)


@cache
def _library_folders() -> tuple[str, ...]:
    python = map(sysconfig.get_path, ("stdlib", "platstdlib", "scripts"))
    harness = str(Path(__file__).parents[1])
    return tuple(f"{Path(folder)}{os.sep}" for folder in (*_SYSTEM, *python, harness))
