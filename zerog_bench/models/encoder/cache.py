"""Frozen embeddings on disk, each with the seconds that it took."""

import hashlib
import logging
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zerog_bench.system.files import atomic, cache_dir, digest

log = logging.getLogger(__name__)


def entry_path(texts: Sequence[str], *how: object) -> Path:
    """The file of a whole list of texts.

    A vector's last digits depend on the rest of its batch, so sharing single texts would make a
    result depend on what had run before.
    """
    content = hashlib.sha256()
    for text in texts:
        raw = text.encode(errors="surrogatepass")
        content.update(len(raw).to_bytes(8) + raw)
    return cache_dir() / "embeddings" / f"{content.hexdigest()[:24]}-{digest(how)}.npz"


def read_entry(path: Path) -> tuple[NDArray[np.float32], float] | None:
    if not path.exists():
        return None
    try:
        with path.open("rb") as stream, np.load(stream) as entry:
            return entry["vectors"], float(entry["seconds"])
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError, OSError):
        log.warning("The cached embedding %s is damaged, and is computed again.", path)
        return None


def write_entry(path: Path, vectors: NDArray[np.float32], seconds: float) -> None:
    with atomic(path) as scratch, scratch.open("wb") as stream:
        np.savez(stream, vectors=vectors, seconds=seconds)
