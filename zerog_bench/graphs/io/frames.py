"""Graphs from pandas frames."""

import pandas as pd

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io.assembly import Metadata, assemble
from zerog_bench.graphs.io.schemas import CLASSES, EDGES, NODES, Header, Schema, column_name
from zerog_bench.graphs.io.string_tables import StringTable, table_from_columns
from zerog_bench.graphs.types import Graph


def graph_from_frames(
    nodes: pd.DataFrame,
    edges: pd.DataFrame,
    classes: pd.DataFrame,
    *,
    name: str,
    domain: str | None = None,
    description: str | None = None,
    origin: str = "",
) -> Graph:
    """Make a graph from frames with a graph folder's columns, checked and cleaned as files are.

    Ids and labels become strings, a missing value reads as empty, and a named index is a column.

    Args:
        nodes: Has `id` and `text`, and optionally `title`, `label` and `split`.
        edges: Has `source` and `target`, which hold the nodes' ids.
        classes: Has `label`, and optionally `name` and `description`.
        name: The graph's name in results and messages.
        domain: The kind of graph, such as `citation`.
        description: A text about the whole graph. By default it lists the classes.
        origin: Where the data came from, in words.

    Returns:
        The graph, with its nodes and classes in the order of their frames.
    """
    return assemble(
        table_from_frame(nodes, NODES, name),
        table_from_frame(edges, EDGES, name),
        table_from_frame(classes, CLASSES, name),
        name,
        Metadata(domain, description, origin),
    )


def table_from_frame(frame: pd.DataFrame, schema: Schema, graph_name: str) -> StringTable:
    source = f"{graph_name}'s {schema.kind} frame"
    if not isinstance(frame, pd.DataFrame):
        raise UsageError(f"{source} must be a pandas DataFrame, not {type(frame).__name__}.")
    schema.limit.check(len(frame), source)
    frame = frame.dropna(how="all") if frame.index.names == [None] and frame.shape[1] else frame
    rows, present = frame.index, set(map(column_name, frame.columns))
    levels = [name for name in frame.index.names if name and column_name(name) not in present]
    frame = frame.reset_index(levels) if levels else frame
    header = Header(list(frame), schema, source)
    return table_from_columns(header, lambda at: frame.iloc[:, at], rows, "index")
