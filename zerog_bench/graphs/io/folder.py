"""The graph folder: nodes, edges, classes and `dataset.toml`."""

import csv
import logging
import re
import tomllib
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tomli_w

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.assembly import assemble, default_description
from zerog_bench.graphs.io.schemas import CLASSES, EDGES, NODES, Schema
from zerog_bench.graphs.io.string_tables import STRING
from zerog_bench.graphs.io.table_files import READERS, read_table
from zerog_bench.graphs.types import Graph
from zerog_bench.system.files import atomic, is_taken

logger = logging.getLogger(__name__)

_TABLE_NAMES = {
    schema.kind: {
        schema.kind + extension + zipped for extension in READERS for zipped in ("", ".gz")
    }
    for schema in (NODES, EDGES, CLASSES)
}
_ANY_TABLE = {name for names in _TABLE_NAMES.values() for name in names}
_OTHER_WORDS = {"nodes": "node|vert", "edges": "edge|link|cites", "classes": "class|label|categor"}
_ABOUT = "dataset.toml"
TEXT_KEYS = ("domain", "description", "origin")
DEFAULT_ORIGIN = "a graph folder"


def is_graph_folder(path: str | Path) -> bool:
    """Whether `path` holds any of a graph's tables. `read_graph` says what else it lacks."""
    try:
        return bool(_files_named(Path(path), _ANY_TABLE))
    except (OSError, ValueError):
        return False


def read_graph(folder: str | Path, name: str | None = None) -> Graph:
    """Read a graph folder. The graph is named after the folder unless `name` is given."""
    with limits.naming_memory_errors(folder):
        return _read_folder(Path(folder), name)


def _read_folder(folder: Path, name: str | None) -> Graph:
    try:
        if not folder.is_dir():
            raise UsageError(
                f"{folder} is not a folder. A graph is a folder that holds nodes.csv, edges.csv "
                "and classes.csv. `zerog-bench data import` makes one from other files."
            )
        paths = {schema.kind: _find_table(folder, schema) for schema in (NODES, EDGES, CLASSES)}
        about = _read_about(folder)
        # The smallest first, so that its faults are found at once.
        classes, nodes, edges = (
            read_table(paths[schema.kind], schema) for schema in (CLASSES, NODES, EDGES)
        )
    except OSError as error:
        raise UsageError(f"Cannot read the graph folder {folder}: {error}") from None
    return assemble(
        nodes,
        edges,
        classes,
        name=name or folder.resolve().name,
        domain=about.get("domain"),
        description=about.get("description"),
        origin=about.get("origin", DEFAULT_ORIGIN),
        cleaned_before=about.get("cleaning"),
    )


def read_origin(folder: Path) -> str:
    """The origin that a graph folder states, without reading its tables."""
    return _read_about(folder).get("origin", DEFAULT_ORIGIN)


def write_graph(graph: Graph, folder: str | Path) -> None:
    """Write a graph folder, whole or not at all. `folder` must be new or empty."""
    folder = Path(folder)
    try:
        check_is_free(folder)
        with atomic(folder.resolve()) as scratch:
            scratch.mkdir()
            _write_files(graph, scratch)
    except OSError as error:
        raise UsageError(f"Cannot write the graph folder {folder}: {error}") from error


def check_is_free(folder: Path) -> None:
    if is_taken(folder):
        raise UsageError(f"{folder} already exists and is not an empty folder. Name a new one.")


def _files_named(folder: Path, names: Collection[str]) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name.lower() in names)


def _one_file(folder: Path, names: Collection[str]) -> Path | None:
    found = _files_named(folder, names)
    if len(found) > 1:
        raise UsageError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def _find_table(folder: Path, schema: Schema) -> Path:
    if found := _one_file(folder, _TABLE_NAMES[schema.kind]):
        return found
    others = [
        p for p in sorted(folder.glob("[!.]*")) if p.name.lower() not in {*_ANY_TABLE, _ABOUT}
    ]
    near = [
        path.name
        for path in others
        if re.search(_OTHER_WORDS[schema.kind], path.name.lower())
        or get_close_matches(path.name.lower().partition(".")[0], [schema.kind], cutoff=0.7)
    ]
    lacking = (
        f"{folder} has no {schema.kind}.csv, nor that table as {', '.join(list(READERS)[1:])}."
    )
    if inner := next(filter(is_graph_folder, others), None):
        raise UsageError(f"{lacking} Did you mean the folder {inner}?")
    if near:
        raise UsageError(
            f"{lacking} Did you mean {' or '.join(near[:5])}? Rename it, or convert it with "
            "`zerog-bench data import`."
        )
    way_out = f" Add one with the header '{','.join(schema.required)}'."
    if schema is EDGES:
        way_out += " For a graph without edges, the header alone will do."
    if others:
        names = ", ".join(path.name for path in others[:5])
        way_out += f" `zerog-bench data import` converts other files, and the folder has {names}."
    raise UsageError(lacking + way_out)


def _read_about(folder: Path) -> dict[str, Any]:
    if not (path := _one_file(folder, [_ABOUT])):
        for other in folder.glob("[!.]*"):
            if get_close_matches(other.name.lower(), [_ABOUT], cutoff=0.75):
                logger.warning("%s is not read. Did you mean to name it %s?", other, _ABOUT)
        return {}
    limits.TOML_BYTES.check(path.stat().st_size, str(path))
    try:
        about = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f'{path}: {error}. Write lines such as domain = "citation".') from None
    for key, value in about.items():
        if key in TEXT_KEYS:
            if not isinstance(value, str):
                raise UsageError(f'{path}: {key} must be a text in quotes, as in {key} = "...".')
        elif key == "cleaning":
            if not isinstance(value, dict) or any(type(n) is not int for n in value.values()):
                raise UsageError(
                    f"{path}: [cleaning] holds whole numbers only. Put other keys above it."
                )
        elif near := get_close_matches(key.lower(), TEXT_KEYS, n=1, cutoff=0.7):
            raise UsageError(f"{path}: unknown key '{key}'. Did you mean '{near[0]}'?")
        elif isinstance(value, dict) and set(value) & set(TEXT_KEYS):
            raise UsageError(f"{path}: keys under [{key}] are not read. Remove that line.")
        else:
            logger.warning("%s: the key '%s' is not read.", path, key)
    return about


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
    with (folder / _ABOUT).open("wb") as binary:
        tomli_w.dump({key: value for key, value in about.items() if value is not None}, binary)
