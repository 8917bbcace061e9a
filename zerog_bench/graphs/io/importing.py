"""Makes a graph from files in other layouts than a graph folder's: `data import`."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from zerog_bench.errors import UsageError, quoted
from zerog_bench.graphs.faults import MISSING, class_fault, plain_spelling
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.assembly import Metadata, assemble, joined
from zerog_bench.graphs.io.network_files import (
    edges_from_neighbours,
    read_edge_list,
    read_xml_graph,
)
from zerog_bench.graphs.io.pyg import metadata_of, tables_of
from zerog_bench.graphs.io.schemas import (
    CLASSES,
    EDGES,
    NEIGHBOURS,
    NODES,
    Schema,
    column_name,
    listed,
)
from zerog_bench.graphs.io.string_tables import STRING, StringTable, normalised_keys, row_numbers
from zerog_bench.graphs.io.table_files import READERS, extension, read_table
from zerog_bench.graphs.io.torch_files import read_pyg
from zerog_bench.graphs.types import Graph

logger = logging.getLogger(__name__)

_TABLES = (*READERS, ".txt")
_PYG_FILES = (".pt", ".pth")
_WHOLE_GRAPHS = (".graphml", ".gexf", *_PYG_FILES)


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
    """Read the graph that `zerog-bench data import` would write. The keywords are its options.

    Args:
        nodes: A table of nodes, or a whole graph as GraphML, GEXF or `.pt`.
        name: The graph's name in results and messages.
        edges: A table of edges.
        classes: A table like `classes.csv`. Without it, the labels are the classes' names.
        id: The column of the nodes' ids. Each column has a graph folder's name by default.
        text: The column of their texts, or several to join.
        label: The column of their classes.
        split: The column that holds `train`, `val` or `test`.
        source: The column of one end of the edges.
        target: The column of their other end.
        neighbours: A column of lists of ids, in place of `edges`.
        no_header: Whether `edges` is a plain list, with two ids on each line.
        drop_dangling: Whether to drop and count edges to unknown nodes, and not refuse them.

    Returns:
        The graph. Nothing is written.
    """
    path = _path_of_type(nodes, (*_TABLES, *_WHOLE_GRAPHS))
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
    text_parts = {f"text {at + 1}" if at else "text": column for at, column in enumerate(texts)}
    named = {"id": id, **text_parts, "label": label, "split": split, NEIGHBOURS: neighbours}
    schema = _with_columns(NODES, named)
    if texts:
        schema = replace(schema, columns={k: v for k, v in schema.columns.items() if k != "title"})
    if not (id or edges or neighbours):
        schema = replace(schema, required=schema.required[1:])  # The rows' numbers will do.

    metadata = Metadata(origin=f"imported from {os.fsencode(path.name).decode(errors='replace')}")
    is_pyg = extension(path) in _PYG_FILES
    with limits.naming_memory_errors(f"{path} and {edges}" if edges else path):
        class_table = read_table(_path_of_type(classes, _TABLES), CLASSES) if classes else None
        if is_pyg:
            data = read_pyg(path)
            node_table, edge_table, class_table = tables_of(data, path, schema, named, class_table)
            metadata = metadata_of(data, metadata)
        elif is_whole:
            node_table, edge_table = read_xml_graph(path, schema)
        else:
            node_table = read_table(path, schema)
            if "id" not in node_table.columns:
                node_table = node_table.with_columns(id=row_numbers(len(node_table)))
            edge_table = _edges(node_table, edges, {"source": source, "target": target}, no_header)
        if len(texts) > 1:
            node_table = node_table.with_columns(text=joined(*map(node_table.column, text_parts)))
        if class_table is None:
            class_table = _classes_from_labels(node_table)
        tables = node_table, edge_table, class_table
        graph = assemble(
            *tables, name, metadata, drop_dangling=drop_dangling, count_reverses=not is_pyg
        )
    # A graph folder would keep no trace of the columns that hold what the classes lack.
    if graph.unread_class_columns and (fault := class_fault(graph)):
        raise UsageError(fault)
    return graph


def _path_of_type(file: str | Path, extensions: Sequence[str]) -> Path:
    path = Path(file).expanduser()
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name the file in it.")
    if extension(path) not in extensions:
        raise UsageError(
            f"{path} has none of the extensions {', '.join(extensions)}, which tell its format. "
            "Each may end in .gz. An edge list without a header needs --no-header."
        )
    return path


def _with_columns(schema: Schema, named: Mapping[str, str | None]) -> Schema:
    """The schema in which the named columns are required, and serve no other part by default."""
    chosen = {part: column for part, column in named.items() if column is not None}
    taken: dict[str, str] = {}
    for part, column in chosen.items():
        if part != "id" and (other := taken.setdefault(column_name(column), part)) != part:
            options = " and ".join(f"--{one.split()[0]}" for one in (other, part))
            raise UsageError(f"{options} both name {quoted(column)}. Leave one of them out.")
    usual = {
        part: tuple(name for name in names if name not in taken or part == "id")
        for part, names in schema.columns.items()
    }
    return replace(
        schema,
        columns=usual | {part: (column,) for part, column in chosen.items()},
        required=tuple(dict.fromkeys([*schema.required, *chosen])),
        takes_index=schema.takes_index and not named.get("id"),
    )


def _edges(
    nodes: StringTable, file: str | Path | None, named: Mapping[str, str | None], no_header: bool
) -> StringTable:
    if NEIGHBOURS in nodes.columns:
        return edges_from_neighbours(nodes)
    if not file:
        logger.warning("The graph has no edges, since neither --edges nor --neighbours is given.")
        return StringTable(nodes.source, ())
    if no_header:
        return read_edge_list(Path(file).expanduser(), nodes)
    return read_table(_path_of_type(file, _TABLES), _with_columns(EDGES, named))


def _classes_from_labels(nodes: StringTable) -> StringTable:
    """One class for each label. A label that may be a slip or a missing value is refused."""
    if "label" not in nodes.columns:
        raise UsageError(
            f"{nodes.source} has no labels to take the classes from. Its other columns are "
            f"{listed(nodes.unread)}. Name the labels' with --label, or give --classes."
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
    return StringTable(source, labels, "label", {"label": pa.chunked_array([labels], STRING)})
