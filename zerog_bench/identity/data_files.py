"""Lists the data files near a plugin, since a compiled library may read any of them unseen.

A fingerprint holds only the hash of the list. The list itself stays in the cache, so that a record
neither grows with a user's folders nor tells what is in them.
"""

import json
import logging
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from zerog_bench.identity.fingerprint import unknown_but_equal_to_itself
from zerog_bench.identity.locations import Locations
from zerog_bench.system.files import cache_dir, digest, stamp_of, stamped_digest, write_text
from zerog_bench.system.outputs import read_ledger

log = logging.getLogger(__name__)

WEIGHTS = "safetensors|pt|pth|ckpt|bin|onnx|onnx_data|gguf|ggml|keras|tflite|pb|msgpack|model|vec"
_TABLES = "npy|npz|pkl|pickle|joblib|h5|hdf5|nc|mat|parquet|pq|arrow|ipc|feather|orc|avro|lance"
_TEXT_TABLES = "csv|tsv|json|jsonl|ndjson|xlsx|xls|graphml|edgelist|mtx|dat|data"
_DATABASES = "db|sqlite|sqlite3|duckdb|mdb|ldb|sst|faiss|index|ann|ubj|cbm"
_DATA_FILE = re.compile(
    rf"[^.].*\.({WEIGHTS}|{_TABLES}|{_TEXT_TABLES}|{_DATABASES})(-wal|\.(gz|bz2|xz|zst|zip))?",
    re.IGNORECASE,
)

_TOOLS_FOLDER = re.compile(
    r"\.(git|hg|svn|idea|vscode|tox|nox|hypothesis|ipynb_checkpoints|.*\.partial)"
    r"|__pycache__|node_modules|site-packages|wandb|.*\.(egg|dist)-info"
)
_TELLS_OF_NO_INPUTS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "fit.json"}
"""What an environment, a tool's cache or a saved fit holds."""
_GRAPH_TABLE = re.compile(r"(nodes|edges|classes)\.", re.IGNORECASE)
_OF_RESULTS = {
    *("records", "predictions", "scores", "tables", "results.csv"),
    *("fits", "choices", "replaced", "checkpoints", "slurm", "tensorboard"),
}

MOST_ENTRIES = 200_000
_BYTES_TO_HASH, _BYTES_FOR_OPENING = 2**28, 2**16


def data_files_digest(locations: Locations, skipped: Collection[Path]) -> str:
    """A hash of the data files under the working folder and the code's own, less `skipped`."""
    seen = {os.path.realpath(folder) for folder in (cache_dir(), *skipped)}
    entries = (entry for root in locations.roots for entry in _walk(root, seen, is_root=True))
    paths = list(islice(entries, MOST_ENTRIES + 1))
    if len(paths) > MOST_ENTRIES:
        log.warning(
            "There are over %s files under %s, too many to check, so no result of your own code "
            "is reused. Declare its inputs, as in MethodSpec(files=[]), or use a smaller folder.",
            f"{MOST_ENTRIES:,}",
            " and ".join(map(str, locations.roots)),
        )
        return unknown_but_equal_to_itself()
    named = (path for path in paths if _DATA_FILE.fullmatch(path.rpartition(os.sep)[2]))
    listing, hashed = {}, 0
    # The smallest files are known by their content, and the rest by their size and time.
    for stamp, path in sorted((stamp, path) for path in named if (stamp := stamp_of(path))):
        hashed += stamp[0] + _BYTES_FOR_OPENING
        content = stamped_digest(Path(path), stamp) if hashed < _BYTES_TO_HASH else None
        listing[locations.short_name(path)] = content or str(stamp)
    if not (file := _listing_path(name := digest(listing))).exists():
        write_text(file, json.dumps(listing))
    return name


def stored_listing(name: str | None) -> dict[str, str] | None:
    """Each file's hash, in the list of this name. None where the cache lacks that list."""
    with suppress(OSError, ValueError):
        return dict(json.loads(_listing_path(str(name)).read_bytes()))
    return None


def _listing_path(name: str) -> Path:
    return cache_dir() / "data-files" / f"{name}.json"


def _walk(folder: Path, seen: set[str], is_root: bool = False) -> Iterator[str]:
    """Every file that may be an input, and every folder with a slash at its end."""
    if (real := os.path.realpath(folder)) in seen:
        return
    seen.add(real)
    try:
        entries = {entry.name: entry.is_dir() for entry in os.scandir(folder)}
    except OSError:  # The code cannot read it either.
        return
    if not is_root and entries.keys() & _TELLS_OF_NO_INPUTS:
        return
    ours, tables = set(read_ledger(folder)), set(filter(_GRAPH_TABLE.match, entries))
    if len(tables) > 1:
        ours |= tables
    if "records" in entries and entries.keys() & {"runs", "results.csv"}:
        ours |= _OF_RESULTS
    for name in sorted(entries.keys() - ours):
        if not entries[name]:
            yield f"{folder}{os.sep}{name}"
        elif not _TOOLS_FOLDER.fullmatch(name):
            yield f"{folder / name}{os.sep}"
            yield from _walk(folder / name, seen)
