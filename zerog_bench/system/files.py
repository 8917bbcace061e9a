"""Where files go, and how they are written so that a kill never leaves half of one."""

import gzip
import hashlib
import json
import os
import re
import shutil
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from itertools import count
from pathlib import Path
from typing import BinaryIO, cast

import platformdirs
import psutil

Stamp = tuple[int, ...]

_DAY_SECONDS = 24 * 3600


def absolute(path: str | Path) -> Path:
    """The whole path without `..`, but with its links, whose targets may change."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def relative(path: str | Path, start: str | Path = ".") -> str:
    """The path as seen from `start`. On Windows, one on another drive stays whole."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.fspath(path)


def stamp_of(path: str | Path) -> Stamp | None:
    """What changes whenever a file is written. None where there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (this runs for every file that a plugin opens)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def cache_dir() -> Path:
    """The folder for everything that can be computed again."""
    return Path(os.environ.get("ZEROG_BENCH_CACHE") or platformdirs.user_cache_dir("zerog-bench"))


def data_folder(given: str | Path | None = None) -> Path:
    """The folder of graphs and downloads."""
    default = os.environ.get("ZEROG_BENCH_DATA") or platformdirs.user_data_dir("zerog-bench")
    return Path(given or default).expanduser().absolute()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write a file or a folder to; it becomes `path` only when whole.

    A file replaces an existing one. A folder never replaces one that has content.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_leftovers_once(path.parent)
    scratch = path.with_name(f".{_host()}-{os.getpid()}-{uuid.uuid4().hex[:8]}.partial")
    try:
        yield scratch
        for file in filter(Path.is_file, [scratch, *scratch.rglob("*")]):
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        if scratch.is_dir() and path.is_dir():
            path.rmdir()  # Windows does not replace even an empty folder.
        scratch.replace(path)
    finally:
        _remove(scratch)


def remove_leftovers(folder: Path) -> None:
    """Delete what killed processes left half written in a folder.

    Whether a process on another host is still alive cannot be told, so its files stay for a day.
    """
    for scratch in folder.glob(".*.partial"):
        if writer := re.fullmatch(r"\.(?:(\w{8})-(\d+)-\w{8}|[0-9a-f]{32})\.partial", scratch.name):
            with suppress(OSError):
                is_dead = writer[1] == _host() and not psutil.pid_exists(int(writer[2]))
                if is_dead or time.time() - scratch.stat().st_mtime > _DAY_SECONDS:
                    _remove(scratch)


_remove_leftovers_once = cache(remove_leftovers)


def _host() -> str:
    return digest(socket.gethostname())[:8]


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def is_taken(folder: Path) -> bool:
    """Whether anything but an empty folder is there."""
    return folder.exists() and (not folder.is_dir() or any(folder.iterdir()))


def open_unzipped(path: Path) -> BinaryIO:
    """Open a file, unzipped if its content is gzip. pandas' `nodes.parquet.gz` is not."""
    with path.open("rb") as stream:
        is_gzipped = stream.read(2) == b"\x1f\x8b"
    return cast(BinaryIO, gzip.open(path)) if is_gzipped else path.open("rb")


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def move_aside(path: Path, suffix: str) -> Path:
    """Rename a file or folder by adding `suffix` and the first number that is free."""
    names = (path.with_name(f"{path.name}{suffix}{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def slug(name: str) -> str:
    """A readable piece of a file name, safe whatever `name` holds. Not unique: add a digest."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:40] or "x"


def digest(value: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """A short hash of a file's content, or of all the visible files under a folder."""
    if path.is_dir():
        children = (child for child in path.iterdir() if not child.name.startswith("."))
        return digest({child.name: file_digest(child) for child in children})
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


@lru_cache(maxsize=2**14)
def stamped_digest(path: Path, stamp: Stamp) -> str | None:
    """A file's hash, taken once. None where it cannot be read, or has changed since that stamp."""
    try:
        content = file_digest(path)
    except OSError:
        return None
    return content if stamp_of(path) == stamp else None
