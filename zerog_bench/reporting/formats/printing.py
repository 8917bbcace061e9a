"""What all formats share: rounding, the best numbers and footnote marks."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, product
from string import ascii_lowercase

from zerog_bench.reporting.table import Entry, Note, Table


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


def one_line(text: str) -> str:
    """Line breaks become spaces, and what would steer a terminal becomes visible."""
    letters = " ".join(text.split())
    steers = ("Cc", "Cs", "Cn")
    return "".join(code_point(c) if unicodedata.category(c) in steers else c for c in letters)


def code_point(letter: str) -> str:
    return f"[U+{ord(letter):04X}]"


def printed_entries(table: Table, thousands: str = ",") -> list[list[Printed]]:
    """Lines × headings. Numbers that print alike share their place."""
    grid: list[list[Printed]] = [[] for _ in table.lines]
    for index, heading in enumerate(table.headings):
        decimals = table.options.decimals if heading.decimals is None else heading.decimals
        rivals = {
            number: round(float(value), decimals)
            for number, line in enumerate(table.lines)
            if heading.best and not line.reference
            if (value := line.entries[index].value) is not None
        }
        order = sorted(set(rivals.values()), reverse=heading.best == "highest")
        podium = order[: 2 if table.options.underline else 1] if len(rivals) > 1 else []
        for number, line in enumerate(table.lines):
            place = podium.index(rivals[number]) + 1 if rivals.get(number) in podium else None
            grid[number].append(_printed(line.entries[index], f"{thousands}.{decimals}f", place))
    return grid


def _printed(entry: Entry, style: str, place: int | None) -> Printed:
    if entry.value is None:
        return Printed(entry.text, notes=entry.notes)
    text = format(entry.value, f"{'+' if entry.signed else ''}z{style}")
    spread = "" if entry.spread is None else format(entry.spread, style)
    low, high = (format(end, f"z{style}") for end in entry.interval) if entry.interval else ("", "")
    return Printed(text, True, spread, low, high, place, entry.notes)


def note_marks(table: Table) -> dict[Note, str]:
    """Every footnote with its mark, in reading order."""
    notes = [note for heading in table.headings for note in heading.notes]
    for line in table.lines:
        notes += [*line.notes, *(note for entry in line.entries for note in entry.notes)]
    letters = ("".join(word) for n in count(1) for word in product(ascii_lowercase, repeat=n))
    return {note: note.mark or next(letters) for note in dict.fromkeys(notes)}


def marks_of(notes: Iterable[Note], marks: dict[Note, str]) -> str:
    return ",".join(dict.fromkeys(marks[note] for note in notes))


def caption_and_remarks(
    table: Table, grid: Sequence[Sequence[Printed]], legend: tuple[str, str], own: str | None
) -> tuple[str, list[str]]:
    """`legend` explains this format's signs of the best, and `own` is the user's caption."""
    places = {entry.place for line in grid for entry in line}
    explained = [sentence for place, sentence in enumerate(legend, 1) if place in places]
    facts = " ".join(filter(None, [table.conditions, *explained]))
    remarks = list(filter(None, [*table.background, *table.caveats, *table.notes]))
    if not own:
        return f"{table.caption} {facts}".strip(), remarks
    return own, [facts, *remarks] if facts and table.options.notes != "none" else remarks
