"""The columns of the tables: one split each."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from zerog_bench.reporting.rows import numbered
from zerog_bench.results.merging import grouped
from zerog_bench.results.record import Record, SplitKind


@dataclass(frozen=True, order=True)
class Column:
    """One split, under one transform of its target."""

    target: str
    sources: tuple[str, ...]
    """Empty for a target that was run with no sources."""
    kind: SplitKind
    transform: str = ""

    @property
    def key(self) -> str:
        """How `--column` names this one split."""
        return f"{self.target}:{'+'.join(self.sources)}"

    def holds(self, record: Record) -> bool:
        """Whether `record` is of this split. One that ignores sources is of all its target's."""
        cell = record.cell
        ignores_sources = not (record.listing.uses_sources or cell.sources)
        is_target = (cell.target, cell.transform) == (self.target, self.transform)
        return is_target and (ignores_sources or cell.sources == self.sources)


def find_columns(records: Sequence[Record], domains: Mapping[str, str]) -> list[Column]:
    """Enough columns to hold every record: in-domain first, then in the suite's order.

    Targets that no suite places come last, by domain and name.
    """
    columns = {
        Column(record.cell.target, split.sources, split.kind, record.cell.transform)
        for record in records
        for split in record.listing.splits
    }
    columns |= {
        Column(record.cell.target, (), "in-domain", record.cell.transform)
        for record in records
        if not any(column.holds(record) for column in columns)
    }
    places = {
        record.cell.target: record.listing.target_position
        for record in sorted(records, key=lambda record: (record.finished, record.stem))
        if record.listing.target_position is not None
    }

    def order(column: Column) -> tuple[Any, ...]:
        place, domain = places.get(column.target, math.inf), domains.get(column.target, "~")
        return column.kind != "in-domain", place, domain, column

    return sorted(columns, key=order)


def name_columns(
    columns: Sequence[Column],
    domains: Mapping[str, str],
    graph_name: Callable[[str], str],
    outside: Sequence[Record],
) -> dict[Column, str]:
    """The target's name, and where that is not enough, where the sources come from.

    A split without sources is called so, unless it holds a record that was trained `outside`.
    """
    names = {}
    for target, splits in grouped(columns, lambda c: graph_name(c.target)).items():
        kinds = [{domains.get(source, "") for source in column.sources} for column in splits]
        origins = ["+".join(sorted(some)) if all(some) else "" for some in kinds]
        if not all(origins) or len(set(origins)) < len(origins):
            origins = ["+".join(map(graph_name, c.sources)) for c in splits]
        for column, origin in zip(splits, origins, strict=True):
            detail = f" (from {origin})" if len(splits) > 1 else ""
            if not column.sources:
                detail = "" if any(map(column.holds, outside)) else " (no sources)"
            names[column] = target + detail
    return dict(zip(columns, numbered([names[column] for column in columns]), strict=True))
