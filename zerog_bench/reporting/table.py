"""What a table plugin returns: numbers with their caption and marks, in no format yet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any, Literal, TypeVar

import pandas as pd

from zerog_bench.reporting.options import Options, check_format
from zerog_bench.results.record import Record


@dataclass(frozen=True)
class Note:
    """A footnote. Equal notes share one mark."""

    text: str
    mark: str = ""
    """A symbol such as †. Without one, the note gets the next free letter."""
    kind: str = ""
    """A `caveat` is printed even under `--notes none`, as is a note with a symbol, and `background`
    only under `full`. `capped` is the caveat on capped training, which figures mark too."""

    def is_printed(self, level: str) -> bool:
        if self.kind == "background":
            return level == "full"
        return bool(level != "none" or self.kind or self.mark)


@dataclass(frozen=True)
class Entry:
    """A number, or else a text. `Entry()` is a dash."""

    value: float | None = None
    spread: float | None = None
    """Printed after ±."""
    _: KW_ONLY
    text: str = "–"
    interval: tuple[float, float] | None = None
    signed: bool = False
    """A change: printed with its sign."""
    notes: Sequence[Note] = ()
    records: Sequence[Record] = field(default=(), compare=False, repr=False)
    """What produced it, which the HTML page shows."""

    def __post_init__(self) -> None:
        if self.value is not None and not math.isfinite(self.value):
            object.__setattr__(self, "value", None)


@dataclass(frozen=True)
class Heading:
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
    notes: Sequence[Note] = ()

    @property
    def full_name(self) -> str:
        return f"{self.group} {self.name}".strip()


@dataclass(frozen=True)
class Line:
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
    notes: Sequence[Note] = ()

    @property
    def full_name(self) -> str:
        return f"{self.name} ({self.detail})" if self.detail else self.name


_Part = TypeVar("_Part", Entry, Heading, Line)


@dataclass(frozen=True)
class Table:
    """All its texts but a line's `latex_name` are plain text: the renderers escape them."""

    caption: str
    headings: Sequence[Heading]
    lines: Sequence[Line]
    _: KW_ONLY
    conditions: str = ""
    """How the numbers were measured. It follows the caption, and outlives a user's own."""
    notes: Sequence[str] = ()
    """Remarks on the whole table."""
    background: Sequence[str] = ()
    """Remarks that only `--notes full` prints."""
    caveats: Sequence[str] = ()
    """Remarks that even `--notes none` prints."""
    graph_citations: Mapping[str, str] = field(default_factory=dict)
    """BibTeX entries by the name of a graph, for a LaTeX note under `--cite`."""
    corner: str = "Method"
    name: str = "table"
    """Set by the harness, as are the options."""
    options: Options = field(default_factory=Options, repr=False)

    def __post_init__(self) -> None:
        for line in self.lines:
            if len(line.entries) != len(self.headings):
                raise ValueError(
                    f"The line '{line.name}' has {len(line.entries)} entries for "
                    f"{len(self.headings)} headings."
                )

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, caption: str, **heading: Any) -> "Table":
        """A table of a frame's numbers and texts. The keywords go to every `Heading`."""
        headings = [Heading(str(name), **heading) for name in frame.columns]
        lines = [
            Line(str(name), [_entry(value) for value in values])
            for name, *values in frame.itertuples(name=None)
        ]
        return cls(caption, headings, lines, corner=str(frame.index.name or ""))

    @property
    def frame(self) -> pd.DataFrame:
        """The unrounded numbers, with NaN for an entry that has none."""
        return pd.DataFrame(
            [[entry.value for entry in line.entries] for line in self.lines],
            index=pd.Index([line.full_name for line in self.lines], name=self.corner),
            columns=[heading.full_name for heading in self.headings],
            dtype=float,
        )

    def render(self, format: str = "text") -> str:
        """The table as `text`, `markdown`, `latex` or `csv`."""
        from zerog_bench.reporting.formats import RENDERERS  # They import this module.

        check_format(format)
        level = self.options.notes or ("short" if format == "latex" else "full")
        return RENDERERS[format](self.with_notes(level))

    def with_notes(self, level: str) -> "Table":
        def kept(part: _Part) -> _Part:
            return replace(part, notes=[note for note in part.notes if note.is_printed(level)])

        return replace(
            self,
            headings=list(map(kept, self.headings)),
            lines=[replace(kept(one), entries=list(map(kept, one.entries))) for one in self.lines],
            notes=self.notes if level != "none" else (),
            background=self.background if level == "full" else (),
        )

    def _repr_markdown_(self) -> str:
        return self.render("markdown")


def _entry(value: Any) -> Entry:
    if pd.isna(value):
        return Entry()
    return Entry(float(value)) if isinstance(value, Real) else Entry(text=str(value))
