"""The graph folder: nodes, edges, classes and `dataset.toml`."""

import csv
import logging
import tomllib
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tomli_w

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.assembly import Metadata, assemble, default_description
from zerog_bench.graphs.io.schemas import CLASSES, EDGES, NODES, Schema, listed
from zerog_bench.graphs.io.string_tables import STRING
from zerog_bench.graphs.io.table_files import READERS, read_table
from zerog_bench.graphs.types import Graph
from zerog_bench.system.files import atomic, is_taken

logger = logging.getLogger(__name__)

_SCHEMAS = (NODES, EDGES, CLASSES)
_ENDINGS = [extension + zipped for extension in READERS for zipped in ("", ".gz")]
_TABLE_NAMES = {schema.kind + ending for schema in _SCHEMAS for ending in _ENDINGS}
_TOML = "dataset.toml"
_TEXT_KEYS = ("domain", "description", "origin")
_DEFAULT_ORIGIN = "a graph folder"


def is_graph_folder(path: str | Path) -> bool:
    """Whether `path` holds any of a graph's tables. `read_graph` says what else it lacks."""
    try:
        return any(file.name.lower() in _TABLE_NAMES for file in Path(path).iterdir())
    except (OSError, ValueError):
        return False


def read_graph(folder: str | Path, name: str | None = None) -> Graph:
    """Read a graph folder. Raises `UsageError` for one that is faulty or past a limit.

    Args:
        folder: Holds the tables of nodes, edges and classes, and optionally `dataset.toml`.
        name: The graph's name. By default it is the folder's.

    Returns:
        The graph, with its nodes and classes in the order of their files.
    """
    folder = Path(folder)
    try:
        if not folder.is_dir():
            raise UsageError(
                f"{folder} is not a folder. A graph is a folder that holds nodes.csv, edges.csv "
                "and classes.csv. `zerog-bench data import` makes one from other files."
            )
        node_file, edge_file, class_file = (_find_table(folder, schema) for schema in _SCHEMAS)
        metadata = _read_metadata(folder)
    except OSError as error:
        raise UsageError(f"Cannot read the graph folder {folder}: {error}") from None
    with limits.naming_memory_errors(folder):
        classes = read_table(class_file, CLASSES)  # The smallest first, to find its faults at once.
        nodes, edges = read_table(node_file, NODES), read_table(edge_file, EDGES)
        return assemble(nodes, edges, classes, name or folder.resolve().name, metadata)


def read_origin(folder: Path) -> str:
    """The origin that a graph folder states, without reading its tables."""
    return _read_metadata(folder).origin


def write_graph(graph: Graph, folder: str | Path) -> None:
    """Write a graph folder, whole or not at all.

    Args:
        graph: The graph, which `read_graph` then gives back under the folder's name.
        folder: A new or empty folder.
    """
    folder = Path(folder)
    try:
        check_is_free(folder)
        with atomic(folder.resolve()) as scratch:
            scratch.mkdir()
            _write_files(graph, scratch)
    except OSError as error:
        raise UsageError(f"Cannot write the graph folder {folder}: {error}") from error


def check_is_free(folder: Path) -> None:
    """Refuse a place that holds anything but an empty folder."""
    if is_taken(folder):
        raise UsageError(f"{folder} already exists and is not an empty folder. Name a new one.")


def _one_file(folder: Path, names: Collection[str]) -> Path | None:
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if len(found) > 1:
        raise UsageError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def _find_table(folder: Path, schema: Schema) -> Path:
    if found := _one_file(folder, [schema.kind + ending for ending in _ENDINGS]):
        return found
    there = [f"{p.name}/" if p.is_dir() else p.name for p in sorted(folder.glob("[!.]*"))]
    raise UsageError(
        f"{folder} has no {schema.kind}.csv, nor that table as {', '.join(list(READERS)[1:])}. "
        f"Its files are {listed(there)}. Rename the right one, convert it with `zerog-bench data "
        f"import`, or add one with the header '{','.join(schema.required)}'."
        + (" For a graph without edges, the header alone will do." if schema is EDGES else "")
    )


def _read_metadata(folder: Path) -> Metadata:
    if not (path := _one_file(folder, [_TOML])):
        for other in folder.glob("[!.]*"):
            if get_close_matches(other.name.lower(), [_TOML], cutoff=0.75):
                logger.warning("%s is not read. Did you mean to name it %s?", other, _TOML)
        return Metadata(origin=_DEFAULT_ORIGIN)
    limits.TOML_BYTES.check(path.stat().st_size, str(path))
    try:
        about = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f'{path}: {error}. Write UTF-8 lines such as domain = "web".') from None
    for key, value in about.items():
        if key in _TEXT_KEYS:
            if not isinstance(value, str):
                raise UsageError(f'{path}: {key} must be a text in quotes, as in {key} = "...".')
        elif key == "cleaning":
            if not isinstance(value, dict) or any(type(n) is not int for n in value.values()):
                raise UsageError(f"{path}: [cleaning] holds whole numbers only. Put others above.")
        elif get_close_matches(key.lower(), _TEXT_KEYS, cutoff=0.7):
            raise UsageError(f"{path}: unknown key '{key}'. The keys are {listed(_TEXT_KEYS)}.")
        elif isinstance(value, dict) and set(value) & set(_TEXT_KEYS):
            raise UsageError(f"{path}: keys under [{key}] are not read. Remove that line.")
        else:
            logger.warning("%s: the key '%s' is not read.", path, key)
    origin, cleaning = about.get("origin", _DEFAULT_ORIGIN), about.get("cleaning", {})
    return Metadata(about.get("domain"), about.get("description"), origin, cleaning)


def _write_files(graph: Graph, folder: Path) -> None:
    ids = pa.array(graph.ids, STRING)
    # UNLABELLED is -1, which picks the empty label at the end.
    labels = np.array([*graph.class_labels, ""], dtype=object)[graph.labels]
    splits = graph.splits.tolist()
    for node, value in graph.other_splits.items():
        splits[node] = splits[node] or value
    nodes = {
        "id": ids,
        "text": pa.array(graph.texts, STRING),
        "label": pa.array(labels, STRING),
        "split": pa.array(splits, STRING),
    }
    pq.write_table(pa.table(nodes), folder / "nodes.parquet")
    sources, targets = graph.edges[:, graph.edges[0] < graph.edges[1]]
    edges = {"source": ids.take(sources), "target": ids.take(targets)}
    pq.write_table(pa.table(edges), folder / "edges.parquet")

    with (folder / "classes.csv").open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["label", "name", "description"])
        writer.writerows(
            zip(graph.class_labels, graph.class_names, graph.class_descriptions, strict=True)
        )

    # A default description is left out, so that it follows later edits to the classes.
    is_default = graph.description == default_description(graph.class_names)
    about = {
        "domain": graph.domain,
        "description": None if is_default else graph.description,
        "origin": graph.origin,
        "cleaning": graph.cleaning or None,
    }
    with (folder / _TOML).open("wb") as binary:
        tomli_w.dump({key: value for key, value in about.items() if value is not None}, binary)
