"""Where each row errs on one split: its accuracy on groups of the scored nodes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from zerog_bench import Record
from zerog_bench.reporting import (
    Column,
    Entry,
    Heading,
    Line,
    NodeResults,
    Note,
    Results,
    Table,
    by_block,
    conditions,
    described,
    row_line,
)
from zerog_tables.splits import fullest_split, split_title

Groups = tuple[list[str], NDArray[np.int64]]
"""The groups' names, and each node's position among them."""

_DEGREES = {0: "0", 1: "1", 2: "2", 3: "3–5", 6: "6–10", 11: "11–30", 31: "over 30"}
_HOMOPHILY = {-1: "none", 0: "0–24", 25: "25–49", 50: "50–74", 75: "75–99", 100: "100"}
"""Each group's name, by its lowest value."""


def per_class(results: Results) -> Table | None:
    return _table(results, "by true class", lambda n: (list(n.classes), n.array("labels")))


def by_degree(results: Results) -> Table | None:
    title = "by the number of neighbours"
    return _table(results, title, lambda nodes: _binned(nodes.array("degrees"), _DEGREES))


def by_homophily(results: Results) -> Table | None:
    title = "by the percent of a node's labelled neighbours that have its class"
    return _table(results, title, lambda nodes: _binned(nodes.array("homophily"), _HOMOPHILY))


def _binned(values: NDArray[np.int64], bins: dict[int, str]) -> Groups:
    return list(bins.values()), np.digitize(values, list(bins)) - 1


def _table(results: Results, title: str, group: Callable[[NodeResults], Groups]) -> Table | None:
    if (column := fullest_split(results)) is None:
        return None
    rows = by_block(row for row in results.rows if results.runs(row, column))
    known, scope = _nodes_by_graph(results, column), results.scope
    records = [
        record for record in results.finished(rows, [column]) if record.has_node_results(scope)
    ]
    grouped_nodes = {
        record.stem: group(nodes)
        for record in records
        if (nodes := record.nodes or known.get(_graph(record)))
    }
    records = [record for record in records if record.stem in grouped_nodes]
    if not records:
        return None
    names = grouped_nodes[records[0].stem][0]

    def members(position: int, record: Record) -> NDArray[np.bool_]:
        """The scored nodes in a group: none where they are unknown, or the classes are others."""
        own_names, positions = grouped_nodes.get(record.stem, ([], None))
        if own_names != names:
            return np.zeros(0, bool)
        return np.asarray(record.scored_nodes(scope) & (positions == position))

    def accuracy(position: int, record: Record) -> float | None:
        nodes = members(position, record)
        return 100 * float(record.correct_nodes()[nodes].mean()) if nodes.any() else None

    sizes = {at: size for at in range(len(names)) if (size := members(at, records[0]).sum())}
    counts = [Entry(text=f"{size:,}") for size in (sum(sizes.values()), *sizes.values())]
    lines = [Line("nodes", counts, display_name="Nodes", reference=True)]
    for row in rows:
        whole, runs = results.score(row, column), results.runs(row, column)
        parts = [replace(runs.entry(partial(accuracy, at), "–"), notes=()) for at in sizes]
        lines.append(row_line(row, [whole, *parts], measured=[whole]))

    cause = results.why_rows_incomparable(rows, column)
    notes = [Note(f"The rows are not compared: {cause}.", severity="caveat")] if cause else []
    heading = partial(Heading, best=None if cause else "highest")
    table = Table(
        f"Accuracy (%) on {split_title(results, column)}, {title}.",
        [heading("all", display_name="All", notes=notes), *(heading(names[at]) for at in sizes)],
        lines,
        conditions=conditions(results, rows, [column]),
    )
    return described(table, results, rows, [column])


def _nodes_by_graph(results: Results, column: Column) -> dict[str | None, NodeResults]:
    """The nodes' labels and degrees on each copy of the target, for records that lack them."""
    records = (r for row in results.all_rows for r in row.records if column.holds(r))
    return {_graph(record): record.nodes for record in records if record.nodes}


def _graph(record: Record) -> str | None:
    return record.fingerprint.data[record.cell.target] if record.fingerprint else None
