"""What a table plugin returns: numbers with their caption and marks, in no format yet."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any

import pandas as pd

from zerog_bench.errors import unknown
from zerog_bench.reporting.formats.latex import to_latex
from zerog_bench.reporting.formats.plain import to_csv, to_markdown, to_text
from zerog_bench.reporting.formats.printing import PrintedTable, marked, rounded
from zerog_bench.reporting.options import PAGE, Options
from zerog_bench.reporting.parts import Entry, Heading, Line

_RENDERERS = {"text": to_text, "markdown": to_markdown, "latex": to_latex, "csv": to_csv}
_FONTS = {1: "Best in bold.", 2: "Second best underlined."}
_SIGNS = {1: "* marks the best.", 2: "° the second best."}


@dataclass(frozen=True)
class Table:
    """A table in no format yet. The renderers escape all its texts but a line's `latex_name`."""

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
    brief: Sequence[str] = ()
    """What `--notes short` prints in place of the background."""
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
        """A table of the numbers and texts of `frame`. Other keywords go to every `Heading`."""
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

    def with_columns(self, positions: Sequence[int]) -> "Table":
        """A copy with the columns at these `positions`, in that order."""
        lines = [replace(line, entries=[line.entries[n] for n in positions]) for line in self.lines]
        return replace(self, headings=[self.headings[n] for n in positions], lines=lines)

    def render(self, format: str = "text") -> str:
        """The table as a string, in the `format` `text`, `markdown`, `latex` or `csv`."""
        if format not in _RENDERERS:
            raise unknown("format", format, _RENDERERS)
        return _RENDERERS[format](self.printed(format))

    def printed(self, format: str) -> PrintedTable:
        """The table with its numbers rounded and its notes chosen, for the renderer of `format`."""
        options = self.options
        level = options.notes or ("short" if format == "latex" else "full")
        remarks = list({"full": self.background, "short": self.brief, "none": ()}[level])
        remarks += [*self.caveats, *(self.notes if level != "none" else ())]
        lines = rounded(self.headings, self.lines, options, "" if format == "csv" else ",")
        headings, lines, footnotes = marked(self.headings, lines, level)
        places = {entry.place for line in lines for entry in line.entries}
        legend = _SIGNS if format == "text" else _FONTS
        facts = " ".join([self.conditions, *(legend[n] for n in legend if n in places)]).strip()
        own = (format == "latex" and options.latex_caption) or options.caption
        # Under the user's own caption, and on the page, the conditions go below the table.
        is_below = own or format == PAGE
        if is_below and level != "none":
            remarks.insert(0, facts)
        return PrintedTable(
            name=self.name,
            options=options,
            caption=(own or self.caption) if is_below else f"{self.caption} {facts}".strip(),
            corner=self.corner,
            headings=headings,
            lines=lines,
            remarks=list(filter(None, remarks)),
            footnotes=footnotes,
            graph_citations=self.graph_citations,
        )

    def _repr_markdown_(self) -> str:
        return self.render("markdown")


def _entry(value: Any) -> Entry:
    if pd.isna(value):
        return Entry()
    return Entry(float(value)) if isinstance(value, Real) else Entry(text=str(value))
