"""Names a plugin's files without naming a folder of the machine, and finds them again."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from zerog_bench.system.files import absolute, atomic, cache_dir, digest, relative, stamp_of
from zerog_bench.version import PROJECT

_ELSEWHERE = "<elsewhere>"
_SYSTEM = ("/proc", "/sys", "/etc", "/usr/lib", "/usr/lib64", "/usr/share", "/System")
_INSTALLED = ("site-packages", "dist-packages", ".dist-info", ".egg-info")


@dataclass(frozen=True)
class Locations:
    """A name starts from a plugin's package, the import path, `./`, `~/` or `<elsewhere>`."""

    packages: dict[str, Path]
    """Installed plugins and the code's own package, which count although they are libraries."""
    import_path: tuple[Path, ...]
    roots: tuple[Path, ...]
    """The working folder, and then the code's own."""

    @classmethod
    def here(cls, package: str, *files: Path) -> Self:
        """The locations of code in a top-level `package`, or in these plugin files or scripts."""
        own = package_path(package)
        found = {own, *map(package_path, plugin_packages())} - {package_path(PROJECT)}
        # Weights lie beside a package as often as in it, unless it is installed.
        places = [path if is_library(path) else path.parent for path in (own, *files) if path]
        folders = dict.fromkeys(absolute(folder) for folder in sys.path)
        return cls(
            {path.name: path for path in found if path and (path.is_dir() or is_library(path))},
            tuple(folder for folder in folders if not is_library(folder)),
            tuple(dict.fromkeys([Path.cwd(), *places])),
        )

    def is_own(self, path: str) -> bool:
        """Whether a file is the user's or a plugin's, among the thousands that a process reads."""
        if is_library(path):
            return _is_under(path, *self.packages.values())
        return not _is_under(path, cache_dir())

    def name(self, path: Path, opened_from: str | None = None) -> str:
        """A path's name. `opened_from` is the working folder, if the code gave a relative path."""
        for name in self._names(path, opened_from == str(self.roots[0])):
            if self.find(name) == path:
                return name
        key = digest(str(path))
        if not (file := cache_dir() / "paths" / key).exists():
            with atomic(file) as scratch:
                scratch.write_bytes(os.fsencode(path))
        return f"{_ELSEWHERE}/{key}/{path.name}"

    def short_name(self, path: str) -> str:
        """A name that is quick to make, and serves for telling files apart but not for `find`."""
        for root, start in zip(self.roots, [".", *(r.name for r in self.roots[1:])], strict=True):
            if path.startswith(folder := os.path.join(root, "")):  # noqa: PTH118
                return f"{start}/{path.removeprefix(folder).replace(os.sep, '/')}"
        return f"{_ELSEWHERE}/{digest(path)}"

    def _names(self, path: Path, is_relative: bool) -> Iterator[str]:
        if is_relative:
            yield f"./{Path(relative(path, self.roots[0])).as_posix()}"
        folders = sorted(self.import_path, key=lambda folder: -len(folder.parts))
        packages = (p.parent for p in self.packages.values() if path.is_relative_to(p))
        starts = [("", folder) for folder in (*packages, *folders)]
        for start, folder in (*starts, ("./", self.roots[0]), ("~/", Path.home())):
            if path.is_relative_to(folder):
                yield start + path.relative_to(folder).as_posix()

    def find(self, name: str) -> Path | None:
        """The file that has this name here and now. It need not exist."""
        first, _, rest = name.partition("/")
        if first == _ELSEWHERE:
            with suppress(OSError):
                return Path(os.fsdecode((cache_dir() / "paths" / rest.split("/")[0]).read_bytes()))
            return None
        if start := (self.packages | {".": self.roots[0], "~": Path.home()}).get(first):
            return absolute(start / rest)
        return next(filter(Path.exists, (folder / name for folder in self.import_path)), None)


def package_path(top: str) -> Path | None:
    """A top-level package's folder or module's file, found without importing it."""
    with suppress(ImportError, ValueError):
        if spec := find_spec(top):
            place = next(iter(spec.submodule_search_locations or ()), spec.origin)
            return absolute(place) if place and stamp_of(place) else None
    return None


@cache
def plugin_packages() -> dict[str, str]:
    """The top-level packages of the installed plugins, each with its distribution's name."""
    points = entry_points(group=PROJECT)
    return {p.module.partition(".")[0]: p.dist.name if p.dist else p.name for p in points}


@cache
def is_library(path: str | Path) -> bool:
    """Whether a file is part of the system, of Python, of an installed package or the harness."""
    is_installed = any(f"{name}{os.sep}" in f"{path}{os.sep}" for name in _INSTALLED)
    return is_installed or f"{path}{os.sep}".startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    python = map(sysconfig.get_path, ("stdlib", "platstdlib", "scripts"))
    harness = str(Path(__file__).parents[1])
    return tuple(f"{Path(folder)}{os.sep}" for folder in (*_SYSTEM, *python, harness))


def _is_under(path: str, *folders: Path) -> bool:
    return f"{path}{os.sep}".startswith(tuple(f"{folder}{os.sep}" for folder in folders))
