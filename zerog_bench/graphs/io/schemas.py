"""The columns of a graph's three tables, and how they are found in a header."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from zerog_bench.errors import UsageError, quoted
from zerog_bench.graphs.io import limits

logger = logging.getLogger(__name__)

HEADER_LINES = 20
"""The header is among this many lines at the top of a file."""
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
    options: Mapping[str, str] = field(default_factory=dict)
    """The options of `data import` that name the columns."""

    def name_of(self, part: str) -> str:
        """The usual name of a part's column, or the one that an option gave."""
        return (*self.columns[part], part)[0]

    def missing(self, header: Sequence[object]) -> list[str]:
        """The required parts that have no column in `header`."""
        found = self.positions(header)
        return [part for part in self.required if part not in found]

    def distance(self, cells: Sequence[object]) -> tuple[int, bool]:
        """How far a row is from being the header. A row with one value may be a title."""
        return len(self.missing(cells)), sum(cell != "" for cell in cells) < 2

    def why_not_header(self, header: Sequence[object]) -> str:
        """A message that names the missing columns, those that are there, and the way out."""
        missing = self.missing(header)
        names = " or ".join(repr(self.name_of(part)) for part in missing)
        there = ", ".join(quoted(str(cell).strip()) for cell in header[:50]) or "none"
        options = " and ".join(dict.fromkeys(filter(None, map(self.options.get, missing))))
        by_option = f", or name it to `data import` with {options}" if options else ""
        return f"no column {names}. The columns are {there}. Rename the right one{by_option}."

    def find_columns(self, header: Sequence[object], source: str) -> dict[str, int]:
        """`positions`, after refusing a faulty header and warning of nearly right names."""
        limits.COLUMNS.check(len(header), source)
        if self.missing(header):
            raise UsageError(f"{source} has {self.why_not_header(header)}")
        names, positions = list(map(column_name, header)), self.positions(header)
        for name in filter(None, (names[at] for at in positions.values())):
            if names.count(name) > 1:
                raise UsageError(
                    f"{source} has {names.count(name)} columns named '{name}'. Keep one of them."
                )
        unread = set(map(column_name, unread_columns(header, positions)))
        for part in (part for part in self.columns if self.columns[part] and part not in positions):
            for near in get_close_matches(part, unread, n=1, cutoff=0.7):
                logger.warning(
                    "%s: the column '%s' is not read. Did you mean '%s'?", source, near, part
                )
        return positions

    def positions(self, header: Sequence[object]) -> dict[str, int]:
        """The position in `header` of each part's column."""
        names, positions = list(map(column_name, header)), {}
        for part, accepted in self.columns.items():
            if there := [name for name in map(column_name, accepted) if name in names]:
                positions[part] = names.index(there[0])
        key = next(iter(self.columns))
        if self.takes_index and positions and key not in positions and names[0] in _INDEX_NAMES:
            return {key: 0, **positions}
        return positions

    def key_candidates(self, header: Sequence[object]) -> dict[str, int]:
        """The positions of the unread columns, if pandas' index stands in for the key."""
        positions, key = self.positions(header), next(iter(self.columns))
        if positions.get(key) != 0 or column_name(header[0]) not in _INDEX_NAMES:
            return {}
        unread = set(unread_columns(header, positions))
        return {name: at for at, cell in enumerate(header) if (name := str(cell).strip()) in unread}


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
    options={"id": "--id", "text": "--text"},
)
EDGES = Schema(
    kind="edges",
    columns={"source": ("source",), "target": ("target",)},
    required=("source", "target"),
    limit=limits.EDGE_ROWS,
    options={"source": "--source", "target": "--target (without a header, add --no-header)"},
)
CLASSES = Schema(
    kind="classes",
    columns={"label": ("label",), "name": ("name",), "description": ("description",)},
    required=("label",),
    limit=limits.CLASS_ROWS,
    takes_index=True,
)


def unread_columns(header: Sequence[object], positions: Mapping[str, int]) -> tuple[str, ...]:
    return tuple(
        str(cell).strip()
        for at, cell in enumerate(header)
        if at not in positions.values() and column_name(cell) not in _INDEX_NAMES
    )


def column_name(cell: object) -> str:
    """A header cell without its case, stray spaces or byte-order mark."""
    return str(cell).replace("\ufeff", "").strip().lower()
