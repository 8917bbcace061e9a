"""Makes a graph from files in other layouts than a graph folder's: `data import`."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zerog_bench.errors import UsageError
from zerog_bench.graphs.faults import MISSING, class_fault, plain_spelling
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.assembly import assemble, joined, without_dangling
from zerog_bench.graphs.io.edge_lists import edges_from_neighbours, read_edge_list
from zerog_bench.graphs.io.pyg import assemble_data, classes_of, edges_of, labels_of, nodes_of
from zerog_bench.graphs.io.schemas import (
    CLASSES,
    EDGES,
    NODES,
    Schema,
    column_name,
    quoted,
    unread_columns,
)
from zerog_bench.graphs.io.string_tables import (
    NEIGHBOURS,
    STRING,
    StringTable,
    normalised_keys,
    row_numbers,
)
from zerog_bench.graphs.io.table_files import READERS, extension, read_table
from zerog_bench.graphs.io.torch_files import read_pyg
from zerog_bench.graphs.io.xml_files import FORMATS, read_xml_graph
from zerog_bench.graphs.types import Graph

if TYPE_CHECKING:
    from torch_geometric.data import Data

logger = logging.getLogger(__name__)

_TABLES = (*READERS, ".txt")
_WHOLE_GRAPHS = (*FORMATS, ".pt", ".pth")


def import_graph(
    nodes: str | Path,
    *,
    name: str,
    edges: str | Path | None = None,
    classes: str | Path | None = None,
    id: str | None = None,
    text: str | Sequence[str] = (),
    label: str | None = None,
    split: str | None = None,
    source: str | None = None,
    target: str | None = None,
    neighbours: str | None = None,
    no_header: bool = False,
    drop_dangling: bool = False,
) -> Graph:
    """The graph that `zerog-bench data import` would write. The keywords are its options."""
    path = _checked(nodes, (*_TABLES, *_WHOLE_GRAPHS))
    is_whole = extension(path) in _WHOLE_GRAPHS
    if is_whole and (edges or neighbours or id):
        raise UsageError(
            f"{path} has its own ids and edges: leave out --id, --edges, --neighbours."
        )
    if edges and neighbours:
        raise UsageError("Give --edges or --neighbours, not both.")
    if not edges and (no_header or source or target):
        raise UsageError("--no-header, --source and --target describe the file of --edges. Add it.")
    if no_header and (source or target):
        raise UsageError("With --no-header, the edges have no columns for --source and --target.")

    texts = [text] if isinstance(text, str) else list(text)
    text_parts = {"text" + f" {at + 1}" * bool(at): column for at, column in enumerate(texts)}
    named = {"id": id, **text_parts, "label": label, "split": split, NEIGHBOURS: neighbours}
    schema = _with_options(NODES, named)
    if texts:
        schema = replace(schema, columns={k: v for k, v in schema.columns.items() if k != "title"})
    if not (id or edges or neighbours):
        schema = replace(schema, required=schema.required[1:])  # The rows' numbers will do.

    files = filter(None, (path, edges))
    with limits.naming_memory_errors(" and ".join(map(str, files))):
        edge_columns = {"source": source, "target": target}
        data = None
        class_table = read_table(_checked(classes, _TABLES), CLASSES) if classes else None
        if extension(path) in FORMATS:
            node_table, edge_table = read_xml_graph(path, schema)
        elif is_whole:
            data = read_pyg(path)
            node_table, edge_table, class_table = _tables_of(data, path, schema, named, class_table)
        else:
            node_table = read_table(path, schema)
            if "id" not in node_table.columns:
                node_table = node_table.with_columns(id=row_numbers(len(node_table)))
            edge_table = _edges(node_table, edges, edge_columns, no_header)
        if len(texts) > 1:
            node_table = node_table.with_columns(text=joined(*map(node_table.column, text_parts)))
        if class_table is None:
            class_table = _classes_from_labels(node_table)
        dropped = Counter[str]()
        if drop_dangling:
            edge_table = without_dangling(edge_table, node_table, dropped)

        tables = node_table, edge_table, class_table
        origin = f"imported from {os.fsencode(path.name).decode(errors='replace')}"
        if data is not None:
            graph = assemble_data(data, *tables, name=name, origin=origin, dropped=dropped)
        else:
            graph = assemble(*tables, name=name, origin=origin, cleaned_before=dropped)
        # A graph folder would keep no trace of the columns that hold what the classes lack.
        if graph.unread_class_columns and (fault := class_fault(graph)):
            raise UsageError(fault)
    return graph


def _checked(file: str | Path, extensions: Sequence[str]) -> Path:
    path = Path(file).expanduser()
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name the file in it.")
    if extension(path) not in extensions:
        raise UsageError(
            f"{path} has none of the extensions {', '.join(extensions)}, which tell its format. "
            "Each may end in .gz. An edge list without a header needs --no-header."
        )
    return path


def _with_options(schema: Schema, named: Mapping[str, str | None]) -> Schema:
    """The columns that options name are required, and serve no other part by their usual name."""
    chosen = {part: column for part, column in named.items() if column is not None}
    options = {part: f"--{part.split()[0]}" for part in named}
    taken = {column_name(column): part for part, column in chosen.items() if part != "id"}
    for part, column in chosen.items():
        if part != "id" and (other := taken[column_name(column)]) != part:
            raise UsageError(f"{options[part]} and {options[other]} both name {quoted(column)}.")
    usual = {
        part: tuple(name for name in names if name not in taken or part == "id")
        for part, names in schema.columns.items()
    }
    return replace(
        schema,
        columns=usual | {part: (column,) for part, column in chosen.items()},
        required=tuple(dict.fromkeys([*schema.required, *chosen])),
        takes_index=schema.takes_index and not named.get("id"),
        options=options | dict(schema.options),
    )


def _edges(
    nodes: StringTable, file: str | Path | None, named: Mapping[str, str | None], no_header: bool
) -> StringTable:
    if NEIGHBOURS in nodes.columns:
        return edges_from_neighbours(nodes)
    if not file:
        logger.warning("The graph has no edges, since neither --edges nor --neighbours is given.")
        return StringTable(nodes.source, {}, ())
    if no_header:
        return read_edge_list(Path(file).expanduser(), nodes)
    return read_table(_checked(file, _TABLES), _with_options(EDGES, named))


def _tables_of(
    data: "Data",
    path: Path,
    schema: Schema,
    named: Mapping[str, str | None],
    given: StringTable | None,
) -> tuple[StringTable, StringTable, StringTable | None]:
    """Nodes, edges and classes. The attributes of `data` are the nodes' columns."""
    usual = {"text": ("raw_texts", "text"), "title": ("title",), "label": ("y",)}
    names = {k: v if named.get(k) else usual.get(k, ()) for k, v in schema.columns.items()}
    header, name = sorted(data.keys()), str(path)
    positions = replace(schema, columns=names).find_columns(header, name)
    columns = {part: data[header[at]] for part, at in positions.items()}
    has_numbers = "label" in columns and np.asarray(columns["label"]).dtype.kind in "biuf"
    numbers = columns.pop("label") if has_numbers else None
    nodes = replace(nodes_of(data, name, **columns), unread=unread_columns(header, positions))
    # The names in `data` are those of the numbers in y, or of those that stand in for it.
    are_named = "label" not in columns and (data.y is None or numbers is data.y)
    own = classes_of(data, name) if are_named else None
    if has_numbers:
        labels = row_numbers(CLASSES.limit.most) if own is None else own.column("label")
        if given is not None and not pc.any(pc.is_in(labels, given.column("label"))).as_py():
            labels = row_numbers(CLASSES.limit.most)
        nodes = nodes.with_columns(label=labels_of(numbers, len(nodes), labels, name))
    return nodes, edges_of(data, nodes.column("id"), name), own if given is None else given


def _classes_from_labels(nodes: StringTable) -> StringTable:
    if "label" not in nodes.columns:
        others = ", ".join(map(quoted, nodes.unread)) or "none"
        raise UsageError(
            f"{nodes.source} has no labels to take the classes from. Its other columns are "
            f"{others}. Name the labels' with --label, or give a table of classes with --classes."
        )
    values = normalised_keys(nodes.column("label"))
    labels = sorted(filter(None, pc.unique(values).to_pylist()))
    source = f"The label column of {nodes.source}"
    CLASSES.limit.check(len(labels), source)
    # GEXF and Gephi's tables call a node's name its label, and give it the id by default.
    own_ids = {
        label
        for label in values.filter(pc.equal(values, nodes.column("id"))).to_pylist()
        if not label.isdecimal() and pc.sum(pc.equal(values, label)).as_py() == 1
    }
    spellings: dict[str, str] = {}
    for label in labels:
        twin = spellings.setdefault(plain_spelling(label), label)
        if twin != label:
            doubt = f"is also spelled {quoted(twin)}. Use one spelling"
        elif label in own_ids:
            doubt = "is the node's own id. Name the column of the classes with --label"
        elif label.lower() in (*MISSING, "-1"):
            doubt = "may mean that the node has none. Leave such labels empty"
        else:
            continue
        raise nodes.error(
            pc.index(values, label).as_py(),
            f"the label {quoted(label)} {doubt}, or list it as a class of its own in --classes.",
        )
    return StringTable(source, {"label": pa.chunked_array([labels], STRING)}, labels, "label")
