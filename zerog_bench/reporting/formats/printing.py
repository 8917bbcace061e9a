"""What all formats share: rounding, the best numbers and footnote marks."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from string import ascii_lowercase

from zerog_bench.reporting.options import Options
from zerog_bench.reporting.parts import Entry, Heading, Line, Note


@dataclass(frozen=True, kw_only=True)
class PrintedTable:
    """What a renderer is given: rounded entries, and only the notes to print, each with a mark."""

    name: str
    options: Options
    caption: str
    corner: str
    headings: Sequence[Heading]
    lines: Sequence[Line]
    remarks: Sequence[str]
    footnotes: Sequence[Note]
    graph_citations: Mapping[str, str]

    @property
    def columns(self) -> list[list[Entry]]:
        """The entries under each heading."""
        return [[line.entries[n] for line in self.lines] for n in range(len(self.headings))]


def marks(notes: Iterable[Note]) -> str:
    return ",".join(dict.fromkeys(note.mark for note in notes))


def one_line(text: str) -> str:
    """The text on one line, with what would steer a terminal made visible."""
    letters = " ".join(text.split())
    steers = ("Cc", "Cs", "Cn")
    return "".join(code_point(c) if unicodedata.category(c) in steers else c for c in letters)


def code_point(letter: str) -> str:
    return f"[U+{ord(letter):04X}]"


def rounded(
    headings: Sequence[Heading], lines: Sequence[Line], options: Options, thousands: str
) -> list[Line]:
    """The lines with their numbers as text. Numbers that print alike share their place."""
    grid: list[list[Entry]] = [[] for _ in lines]
    for index, heading in enumerate(headings):
        decimals = options.decimals if heading.decimals is None else heading.decimals
        competing = {
            number: round(float(value), decimals)
            for number, line in enumerate(lines)
            if heading.best and not line.reference
            if (value := line.entries[index].value) is not None
        }
        order = sorted(set(competing.values()), reverse=heading.best == "highest")
        podium = order[: 2 if options.underline else 1] if len(competing) > 1 else []
        for number, line in enumerate(lines):
            place = podium.index(competing[number]) + 1 if competing.get(number) in podium else None
            grid[number].append(_rounded(line.entries[index], f"{thousands}.{decimals}f", place))
    return [replace(line, entries=entries) for line, entries in zip(lines, grid, strict=True)]


def _rounded(entry: Entry, style: str, place: int | None) -> Entry:
    if entry.value is None:
        return entry
    text = format(entry.value, f"{'+' if entry.signed else ''}z{style}")
    sd = "" if entry.spread is None else format(entry.spread, style)
    low, high = (format(end, f"z{style}") for end in entry.interval) if entry.interval else ("", "")
    return replace(entry, text=text, sd=sd, low=low, high=high, place=place)


def marked(
    headings: Sequence[Heading], lines: Sequence[Line], level: str
) -> tuple[list[Heading], list[Line], list[Note]]:
    """The headings and lines with the footnotes that `level` prints, and those in reading order."""
    letters = ("".join(word) for n in count(1) for word in product(ascii_lowercase, repeat=n))
    footnotes: dict[Note, Note] = {}

    def mark(notes: Iterable[Note]) -> list[Note]:
        printed = [note for note in notes if note.is_printed(level)]
        for note in printed:
            if note not in footnotes:
                footnotes[note] = replace(note, mark=note.mark or next(letters))
        return [footnotes[note] for note in printed]

    headings = [replace(heading, notes=mark(heading.notes)) for heading in headings]
    lines = [
        replace(
            line,
            notes=mark(line.notes),
            entries=[replace(entry, notes=mark(entry.notes)) for entry in line.entries],
        )
        for line in lines
    ]
    return headings, lines, list(footnotes.values())
