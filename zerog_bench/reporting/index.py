"""All the records that tables may draw on, sorted into rows, before any option narrows them."""

from collections.abc import Iterable
from dataclasses import dataclass

from zerog_bench.reporting.rows import Row, find_rows
from zerog_bench.results.merging import grouped
from zerog_bench.results.published import with_published
from zerog_bench.results.record import Record


@dataclass(frozen=True)
class Index:
    """The rows of every task, and which of their records are published."""

    rows: tuple[Row, ...]
    """By task and shots, with the points of a task's grids after its other rows."""
    domains: dict[str, str]
    """Each graph's domain, where it has one."""
    published: list[Record]
    """All the published records, also those that a rerun replaces."""
    has_own_records: bool
    _published_cells: frozenset[int]
    """By `id`: a record's copies share its `Cell` object, and a rerun has an equal one."""

    @classmethod
    def of(cls, records: Iterable[Record], leaderboard: bool) -> "Index":
        """The index of the user's records, and with `leaderboard` of the published ones too."""
        own, published, standing = with_published(list(records), leaderboard)
        listed = [
            record.model_copy(update={"listing": listing})
            for record in (*own, *standing)
            for listing in (record.listing, *record.also_listed)
        ]
        groups = grouped(listed, lambda r: (r.cell.task, r.cell.shots or 0, bool(r.listing.grid)))
        domains = {(name, g.domain) for r in listed for name, g in r.graphs.items() if g.domain}
        return cls(
            tuple(row for key in sorted(groups) for row in find_rows(groups[key])),
            dict(sorted(domains)),
            published,
            bool(own),
            frozenset(id(record.cell) for record in standing),
        )

    @property
    def records(self) -> list[Record]:
        return [record for row in self.rows for record in row.records]

    @property
    def names(self) -> set[str]:
        """The names of the rows, labels and graphs, which `rename` may replace."""
        names = {name for row in self.rows for name in (row.name, row.listing.label)}
        for record in self.records:
            names.update([record.cell.target], record.cell.sources)
            names.update(*(split.sources for split in record.listing.splits))
        return names

    def is_published(self, record: Record) -> bool:
        return id(record.cell) in self._published_cells
