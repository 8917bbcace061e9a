"""Graphs from pandas frames."""

import pandas as pd

from zerog_bench.graphs.io.assembly import assemble
from zerog_bench.graphs.io.schemas import CLASSES, EDGES, NODES
from zerog_bench.graphs.io.string_tables import table_from_frame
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
    """A graph from frames with the columns of a graph folder, checked and cleaned as files are.

    `nodes` has `id` and `text`, and optionally `label` and `split`; `edges` has `source` and
    `target`; `classes` has `label`, and optionally `name` and `description`. Ids and labels become
    strings, and a missing value reads as empty.
    """
    return assemble(
        table_from_frame(nodes, NODES, f"{name}'s nodes frame"),
        table_from_frame(edges, EDGES, f"{name}'s edges frame"),
        table_from_frame(classes, CLASSES, f"{name}'s classes frame"),
        name=name,
        domain=domain,
        description=description,
        origin=origin,
    )
