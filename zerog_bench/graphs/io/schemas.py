"""The columns of a graph's three tables, and how they are found in a header."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from zerog_bench.errors import UsageError, quoted
from zerog_bench.graphs.io import limits

logger = logging.getLogger(__name__)

HEADER_LINES = 20
"""The header is among this many lines at the top of a file."""
NEIGHBOURS = "neighbours"
"""The one column whose values may be lists."""
_INDEX_NAMES = ("", "unnamed: 0")


@dataclass(frozen=True, kw_only=True)
class Schema:
    """The columns of one table, and the most rows that it may have."""

    kind: str
    """What the rows are, and the name of the table's file."""
    columns: Mapping[str, tuple[str, ...]]
    """For each part of the graph, the names that its column may have. The first one found wins."""
    required: tuple[str, ...]
    limit: limits.Limit
    takes_index: bool = False
    """The unnamed first column that pandas writes may stand in for the first of `columns`."""
    way_out: str = "Rename the right one."
    """What to do about a missing column."""

    def name_of(self, part: str) -> str:
        """The usual name of a part's column, or the one that an option gave."""
        return (*self.columns[part], part)[0]


NODES = Schema(
    kind="nodes",
    columns={
        "id": ("id",),
        "text": ("text", "abstract"),
        "title": ("title",),
        "label": ("label",),
        "split": ("split",),
        "train_mask": ("train_mask",),
        "val_mask": ("val_mask", "valid_mask"),
        "test_mask": ("test_mask",),
    },
    required=("id", "text"),
    limit=limits.NODE_ROWS,
    takes_index=True,
    way_out="Rename the right one, or name it to `data import`, as with --id and --text.",
)
EDGES = Schema(
    kind="edges",
    columns={"source": ("source",), "target": ("target",)},
    required=("source", "target"),
    limit=limits.EDGE_ROWS,
    way_out="Rename the right one, or use `data import` with --source and --target or --no-header.",
)
CLASSES = Schema(
    kind="classes",
    columns={"label": ("label",), "name": ("name",), "description": ("description",)},
    required=("label",),
    limit=limits.CLASS_ROWS,
    takes_index=True,
)


class Header:
    """A row of column names in `source`, matched to the columns of a schema.

    Attributes:
        positions: The position of each part's column.
        missing: The required parts that have no column.
        unread: The positions of the other named columns.
        key_candidates: The same where pandas' index stands in for the key, and otherwise empty.
    """

    def __init__(self, cells: Sequence[object], schema: Schema, source: str) -> None:
        limits.COLUMNS.check(len(cells), source)
        self.schema, self.source = schema, source
        self.cells = [str(cell).strip() for cell in cells]
        self.names = [column_name(cell) for cell in cells]
        self.positions: dict[str, int] = {}
        for part, accepted in schema.columns.items():
            if there := [name for name in map(column_name, accepted) if name in self.names]:
                self.positions[part] = self.names.index(there[0])
        key = next(iter(schema.columns))
        has_index = bool(self.positions) and self.names[0] in _INDEX_NAMES
        if has_index and schema.takes_index:
            self.positions = {key: 0} | self.positions
        self.missing = [part for part in schema.required if part not in self.positions]
        self.unread = {
            cell: at
            for at, cell in enumerate(self.cells)
            if at not in self.positions.values() and self.names[at] not in _INDEX_NAMES
        }
        self.key_candidates = self.unread if has_index and self.positions.get(key) == 0 else {}

    def distance(self) -> tuple[int, bool]:
        """How far the row is from being the header. A row with one value may be a title."""
        return len(self.missing), sum(name != "" for name in self.names) < 2

    def fault(self) -> str:
        """A message that names the missing columns, those that are there, and the way out."""
        names = " or ".join(repr(self.schema.name_of(part)) for part in self.missing)
        return f"no column {names}. The columns are {listed(self.cells)}. {self.schema.way_out}"

    def check(self) -> None:
        """Refuse a column that is missing or appears twice, and warn of a nearly right name."""
        if self.missing:
            raise UsageError(f"{self.source} has {self.fault()}")
        for name in (self.names[at] for at in self.positions.values()):
            if name and (count := self.names.count(name)) > 1:
                raise UsageError(f"{self.source} has {count} columns named '{name}'. Keep one.")
        for part, accepted in self.schema.columns.items():
            if part in self.positions or not accepted:
                continue
            for near in get_close_matches(part, map(column_name, self.unread), n=1, cutoff=0.7):
                logger.warning(
                    "%s: the column '%s' is not read. Did you mean '%s'?", self.source, near, part
                )


def column_name(cell: object) -> str:
    """A header cell without its case, stray spaces or byte-order mark."""
    return str(cell).replace("\ufeff", "").strip().lower()


def listed(values: Sequence[str], most: int = 50) -> str:
    """A user's values as a message lists them."""
    shown = ", ".join(map(quoted, values[:most])) or "none"
    return f"{shown} and more" if len(values) > most else shown
