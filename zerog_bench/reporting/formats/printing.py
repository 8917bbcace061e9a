"""What all formats share: rounding, the best numbers and footnote marks."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product
from string import ascii_lowercase

from zerog_bench.reporting.options import Options
from zerog_bench.reporting.parts import Entry, Heading, Line, Note


@dataclass(frozen=True)
class Printed:
    """An entry, rounded."""

    text: str
    is_number: bool = False
    spread: str = ""
    low: str = ""
    high: str = ""
    place: int | None = None
    """1 for bold, 2 for underlined."""
    notes: Sequence[Note] = ()


@dataclass(frozen=True, kw_only=True)
class PrintedTable:
    """What a renderer is given: a `Table` with rounded numbers, and the notes that are printed."""

    name: str
    options: Options
    caption: str
    corner: str
    headings: Sequence[Heading]
    lines: Sequence[Line]
    grid: list[list[Printed]]
    """Lines × headings."""
    marks: dict[Note, str]
    """The footnotes with their marks, in reading order."""
    remarks: list[str]
    graph_citations: Mapping[str, str]

    def marks_of(self, notes: Iterable[Note]) -> str:
        return ",".join(dict.fromkeys(self.marks[note] for note in notes if note in self.marks))


def one_line(text: str) -> str:
    """The text on one line, with what would steer a terminal made visible."""
    letters = " ".join(text.split())
    steers = ("Cc", "Cs", "Cn")
    return "".join(code_point(c) if unicodedata.category(c) in steers else c for c in letters)


def code_point(letter: str) -> str:
    return f"[U+{ord(letter):04X}]"


def printed_entries(
    headings: Sequence[Heading], lines: Sequence[Line], options: Options, thousands: str
) -> list[list[Printed]]:
    """The rounded entries of each line. Numbers that print alike share their place."""
    grid: list[list[Printed]] = [[] for _ in lines]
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
            grid[number].append(_printed(line.entries[index], f"{thousands}.{decimals}f", place))
    return grid


def _printed(entry: Entry, style: str, place: int | None) -> Printed:
    if entry.value is None:
        return Printed(entry.text, notes=entry.notes)
    text = format(entry.value, f"{'+' if entry.signed else ''}z{style}")
    spread = "" if entry.spread is None else format(entry.spread, style)
    low, high = (format(end, f"z{style}") for end in entry.interval) if entry.interval else ("", "")
    return Printed(text, True, spread, low, high, place, entry.notes)


def note_marks(headings: Sequence[Heading], lines: Sequence[Line], level: str) -> dict[Note, str]:
    """The footnotes that this level of `--notes` prints, with their marks, in reading order."""
    notes = [note for heading in headings for note in heading.notes]
    for line in lines:
        notes += [*line.notes, *(note for entry in line.entries for note in entry.notes)]
    letters = ("".join(word) for n in count(1) for word in product(ascii_lowercase, repeat=n))
    return {
        note: note.mark or next(letters) for note in dict.fromkeys(notes) if note.is_printed(level)
    }
