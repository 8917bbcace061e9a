"""Reads the answers of outside code, from files, frames or arrays, as class scores."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from zerog_bench.errors import UsageError, quoted, unknown
from zerog_bench.graphs.faults import MISSING
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.assembly import positions_among
from zerog_bench.graphs.io.frames import table_from_frame
from zerog_bench.graphs.io.schemas import Schema, listed
from zerog_bench.graphs.io.string_tables import STRING, StringTable
from zerog_bench.graphs.io.table_files import READERS, extension, read_table
from zerog_bench.graphs.types import Graph
from zerog_bench.system.spreadsheet import as_text
from zerog_bench.tasks.answers import Matrix, as_numpy, class_scores

Key = tuple[str, int | None]
"""A target, and a seed if the answers have one."""

_SCHEMA = Schema(
    kind="answers",
    columns={"id": ("id",), "prediction": ("prediction",)},
    required=("id", "prediction"),
    limit=limits.NODE_ROWS,
)


def by_target(answers: str | Path | Mapping[Any, Any], targets: Collection[str]) -> dict[Key, Any]:
    """Each file, frame or array, by its target and seed."""
    if isinstance(answers, Mapping):
        given = [(key if isinstance(key, tuple) else (key, None), answers[key]) for key in answers]
    else:
        files = [f for f in sorted(Path(answers).expanduser().glob("[!.~]*")) if _is_table(f)]
        given = [(_key(file, targets), file) for file in files]
    if not given:
        raise UsageError(
            f"{answers} holds no answers. Give a folder with GRAPH.csv for each target."
        )
    found: dict[Key, Any] = {}
    for (target, seed), answer in given:
        if target not in targets:
            raise unknown("target among the answers", str(target), targets)
        if any(name == target and (own == seed or None in (own, seed)) for name, own in found):
            raise UsageError(f"{target} is answered twice. Give it once, or once for each seed.")
        found[target, seed] = answer
    return found


def _is_table(file: Path) -> bool:
    return extension(file) in READERS


def _key(file: Path, targets: Collection[str]) -> Key:
    stem = file.name[: file.name.lower().rindex(extension(file))]
    target, _, seed = stem.rpartition(".")
    return (
        (target, int(seed)) if stem not in targets and target and seed.isdecimal() else (stem, None)
    )


def scores_of(answer: Any, graph: Graph) -> Matrix:
    """nodes × classes, with a row of NaN for a node without an answer."""
    if isinstance(answer, str | Path):
        classes = _classes_in(read_table(Path(answer), _SCHEMA), graph)
    elif isinstance(answer, pd.DataFrame | pd.Series):
        frame = answer if answer.ndim == 2 else answer.rename("prediction").to_frame()
        classes = _classes_in(table_from_frame(frame, _SCHEMA, graph.name), graph)
    else:
        classes = np.asarray(as_numpy(answer))
        if classes.shape == (graph.num_nodes, graph.num_classes):
            with suppress(UsageError, ValueError):
                return class_scores(classes, graph.as_target(), may_abstain=True)
        known = range(-1, graph.num_classes)
        is_sound = classes.shape == (graph.num_nodes,) and classes.dtype.kind in "iu"
        if not (is_sound and np.isin(classes, known).all()):
            raise UsageError(
                f"The answers for {graph.name} hold {classes.dtype} in the shape {classes.shape}. "
                f"Give {graph.num_nodes} × {graph.num_classes} scores, with each row finite or all "
                f"NaN, or each node's class as a position from 0 to {known[-1]} (-1 for none), or "
                "a frame of id and prediction."
            )
    is_chosen = classes[:, None] == np.arange(graph.num_classes)
    return np.where(classes[:, None] < 0, np.nan, is_chosen)


def _classes_in(table: StringTable, graph: Graph) -> NDArray[np.int64]:
    """Each node's class by its position, or -1."""
    nodes = _positions(table.column("id"), graph.ids)
    classes = _positions(table.column("prediction"), graph.class_labels, graph.class_names)
    is_empty = table.column("prediction").to_pandas().str.lower().isin(["", *MISSING]).to_numpy()
    for column, is_wrong, cause in (
        ("id", nodes < 0, f"is no node of {graph.name}. Use the ids that `data export` wrote"),
        ("id", pd.Index(nodes).duplicated(), "is given twice. Keep one answer for each node"),
        (
            "prediction",
            (classes < 0) & ~is_empty,
            f"is no class of {graph.name}, whose labels are {listed(graph.class_labels)}",
        ),
    ):
        for row in np.flatnonzero(is_wrong).tolist():
            value = quoted(table.column(column)[row].as_py())
            raise table.error(row, f"the {column} {value} {cause}.")
    predicted = np.full(graph.num_nodes, -1)
    predicted[nodes] = classes
    return predicted


def _positions(values: pa.ChunkedArray, *spellings: Sequence[str]) -> NDArray[np.int64]:
    """Each value's position in the first list that has it, also as `predict` guards it in CSV."""
    found = np.full(len(values), -1)
    for keys in (*spellings, map(as_text, spellings[0])):
        if (found < 0).any():
            found = np.where(found < 0, positions_among(values, pa.array(keys, STRING)), found)
    return found
