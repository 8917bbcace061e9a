"""The parts of a table: its notes, entries, headings and lines."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from zerog_bench.results.record import Record

NO_VALUE = "–"


@dataclass(frozen=True)
class Note:
    """A remark on a table or on one of its parts. Equal footnotes share one mark."""

    text: str
    mark: str = ""
    """A symbol such as †, which is always explained. By default, the next free letter."""
    severity: Literal["background", "normal", "caveat"] = "normal"
    """Only `--notes full` prints `background`, and even `--notes none` prints a `caveat`."""

    def is_printed(self, level: str) -> bool:
        """Whether the note is printed under this choice of `--notes`."""
        if self.mark or self.severity == "caveat":
            return True
        return level == "full" if self.severity == "background" else level != "none"


@dataclass(frozen=True)
class Entry:
    """A number, or else a text. `Entry()` is a dash."""

    value: float | None = None
    spread: float | None = None
    """Printed after ±."""
    _: KW_ONLY
    text: str = NO_VALUE
    legend: str = ""
    """What the text means, which an accuracy table says below it."""
    interval: tuple[float, float] | None = None
    signed: bool = False
    """A change: printed with its sign."""
    notes: Sequence[Note] = ()
    records: Sequence[Record] = field(default=(), compare=False, repr=False)
    """What produced it, which the HTML page shows."""
    sd: str = ""
    low: str = ""
    high: str = ""
    """Set by the harness: the spread and the interval, rounded like the value in `text`."""
    place: int | None = None
    """Set by the harness: 1 for bold, 2 for underlined."""

    def __post_init__(self) -> None:
        if self.value is not None and not math.isfinite(self.value):
            object.__setattr__(self, "value", None)


@dataclass(frozen=True)
class Heading:
    """The head of a column, and how its numbers are printed."""

    name: str
    _: KW_ONLY
    group: str = ""
    """Printed above the neighbouring headings that share it."""
    display_name: str = ""
    display_group: str = ""
    """For LaTeX, where they differ from the name and the group."""
    short: str = ""
    """An abbreviation for LaTeX, which a note then explains."""
    best: Literal["highest", "lowest"] | None = None
    """Which number is bold."""
    decimals: int | None = None
    """None follows the `decimals` option."""
    first_on_page: bool = False
    """On the HTML page, where a wide table scrolls, the column moves to the left."""
    notes: Sequence[Note] = ()

    @property
    def full_name(self) -> str:
        return f"{self.group} {self.name}".strip()


@dataclass(frozen=True)
class Line:
    """A line of a table: a name and its entries."""

    name: str
    entries: Sequence[Entry]
    """One for each heading."""
    _: KW_ONLY
    display_name: str = ""
    """For LaTeX, where it differs from the name."""
    latex_name: str = ""
    """LaTeX source, which is not escaped, in place of the display name."""
    block: str = ""
    """A title above the neighbouring lines that share it."""
    detail: str = ""
    """Makes this an addition to the line above, printed indented under this word."""
    reference: bool = False
    """Out of competition: never bold or underlined."""
    citation: str | None = None
    """A BibTeX entry."""
    trained_on: str = ""
    """For a column of the CSV format, which has no remarks."""
    notes: Sequence[Note] = ()

    @property
    def full_name(self) -> str:
        return f"{self.name} ({self.detail})" if self.detail else self.name
