"""Writes a set of files into a folder that may also hold the user's own."""

import hashlib
import json
import logging
from collections.abc import Callable, Mapping
from pathlib import Path

from zerog_bench.system.files import atomic, move_aside, write_text

log = logging.getLogger(__name__)

_LEDGER = ".zerog-bench.json"
"""For each file that was written here, the hashes that its content may have."""


def write_outputs(
    folder: Path, files: Mapping[str, bytes], covers: Callable[[str], bool] = lambda name: True
) -> None:
    """Write the files, and remove each earlier output that `covers` accepts and `files` lacks.

    Nothing is lost: a file in the way that is not ours, or that was edited, is moved aside.
    """
    ours = read_ledger(folder)
    new = {name: [_hash(content)] for name, content in files.items()}
    # Both contents are ours until the end, so that a kill in between disowns neither.
    _write_ledger(folder, ours | {name: [*ours.get(name, []), *new[name]] for name in new})
    for path in sorted(folder.iterdir()):
        name = path.name
        if name in files or (name in ours and covers(name)):
            content = _hash(path.read_bytes()) if path.is_file() else None
            if content not in ours.get(name, []) + new.get(name, []):
                kept = move_aside(path, ".kept-")
                log.warning(
                    "%s is not as zerog-bench wrote it, so it is kept as %s.", path, kept.name
                )
            elif name not in files:
                path.unlink()
    for name, data in files.items():
        path = folder / name
        if not (path.exists() and path.read_bytes() == data):
            with atomic(path) as scratch:
                scratch.write_bytes(data)
    _write_ledger(folder, {name: ours[name] for name in ours if not covers(name)} | new)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def read_ledger(folder: Path) -> dict[str, list[str]]:
    """The files that `write_outputs` has put into a folder."""
    try:
        ledger = json.loads((folder / _LEDGER).read_bytes())
        return {name: list(hashes) for name, hashes in ledger.items()}
    except (OSError, ValueError, AttributeError, TypeError):
        return {}


def _write_ledger(folder: Path, ledger: Mapping[str, list[str]]) -> None:
    write_text(folder / _LEDGER, json.dumps(ledger, sort_keys=True) + "\n")
