"""Tables as text, Markdown and CSV."""

import re
import textwrap
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import pandas as pd
from tabulate import tabulate

from zerog_bench.reporting.formats.printing import PrintedTable, marks, one_line
from zerog_bench.reporting.parts import NO_VALUE, Entry, Note
from zerog_bench.system import spreadsheet

_PROSE_WIDTH = 100
_TABLE_WIDTH = 160


def to_text(table: PrintedTable) -> str:
    def marked(notes: Sequence[Note]) -> str:
        return f" [{marks(notes)}]" if notes else ""

    def tail(entry: Entry) -> str:
        sign = {1: "*", 2: "°", None: ""}[entry.place]
        return sign + _uncertainty(entry) + marked(entry.notes)

    heads, columns = [], []
    for heading, entries in zip(table.headings, table.columns, strict=True):
        room = max((len(tail(entry)) for entry in entries), default=0)
        columns.append([one_line(entry.text) + tail(entry).ljust(room) for entry in entries])
        name = one_line(heading.name) + marked(heading.notes)
        heads.append(re.split(r"\n| (?=\(from )", f"{one_line(heading.group)}\n{name}".strip()))
    depth = max(map(len, heads), default=1)
    names = [
        (f"  {one_line(line.detail)}" if line.detail else one_line(line.name)) + marked(line.notes)
        for line in table.lines
    ]

    def width(part: list[int]) -> float:
        widths = [max(map(len, [*heads[index], *columns[index]])) + 4 for index in part]
        return max(map(len, names), default=0) + sum(widths)

    def body(part: list[int]) -> str:
        words = [[one_line(table.corner)], *(heads[index] for index in part)]
        headers = ["\n".join([" "] * (depth - len(lines)) + lines) for lines in words]
        rows = [[name, *(columns[i][number] for i in part)] for number, name in enumerate(names)]
        drawn = _tabulate(rows, headers, "simple").split("\n")
        start = len(drawn) - len(rows)
        for number in reversed(_block_starts(table)):
            drawn.insert(start + number, f"-- {one_line(table.lines[number].block)}".strip())
        return "\n".join(line.rstrip() for line in drawn)

    remarks = [*table.remarks, *(f"[{note.mark}] {note.text}" for note in table.footnotes)]
    parts = [body(part) for part in _column_parts(table, width)]
    paragraphs = [_fill(f"{table.name}: {table.caption}"), *parts, "\n".join(map(_fill, remarks))]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def to_markdown(table: PrintedTable) -> str:
    def marked(notes: Sequence[Note]) -> str:
        return f"<sup>{escape_markdown(marks(notes))}</sup>" if notes else ""

    def cell(entry: Entry) -> str:
        frame = {1: "**{}**", 2: "<ins>{}</ins>", None: "{}"}[entry.place]
        return frame.format(escape_markdown(entry.text)) + _uncertainty(entry) + marked(entry.notes)

    rows = []
    for line in table.lines:
        name = ("&emsp;" if line.detail else "") + escape_markdown(line.detail or line.name)
        rows.append([name + marked(line.notes), *map(cell, line.entries)])
    for number in reversed(_block_starts(table)):
        title = escape_markdown(table.lines[number].block)
        rows.insert(number, [f"<em>{title}</em>" if title else "", *[""] * len(table.headings)])
    headers = [escape_markdown(h.full_name) + marked(h.notes) for h in table.headings]
    paragraphs = [
        _paragraph(table.caption),
        _tabulate(rows, [escape_markdown(table.corner), *headers], "pipe"),
        *map(_paragraph, table.remarks),
        *(f"{marked([note])} {escape_markdown(note.text)}" for note in table.footnotes),
    ]
    return "\n\n".join(paragraphs) + "\n"


def to_csv(table: PrintedTable) -> str:
    """Deviations, intervals, blocks, footnotes and training data get columns of their own."""
    columns = [(table.corner, [line.full_name for line in table.lines])]
    for heading, entries in zip(table.headings, table.columns, strict=True):
        columns.append((heading.full_name, ["" if e.text == NO_VALUE else e.text for e in entries]))
        for part in ("sd", "low", "high"):
            if any(values := [getattr(entry, part) for entry in entries]):
                columns.append((f"{heading.full_name} {part}", values))
    footnotes = []
    for line in table.lines:
        texts = [note.text for note in line.notes]
        for heading, entry in zip(table.headings, line.entries, strict=True):
            texts += [f"{heading.full_name}: {n.text}" for n in (*heading.notes, *entry.notes)]
        footnotes.append(" ".join(texts))
    extras = {
        "block": [line.block for line in table.lines],
        "notes": footnotes,
        "trained on": [line.trained_on for line in table.lines],
    }
    columns += [(name, values) for name, values in extras.items() if any(values)]
    frame = pd.DataFrame(dict(enumerate(values for _, values in columns)), dtype=object)
    return spreadsheet.to_csv(frame.set_axis([name for name, _ in columns], axis="columns"))


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", one_line(text))


def _paragraph(text: str) -> str:
    """The text as a Markdown paragraph, which must not start like a list or a heading."""
    return re.sub(r"^(\d+(?=[.)])|(?=[-+#]))", r"\1\\", escape_markdown(text))


def _uncertainty(entry: Entry) -> str:
    spread = f" ± {entry.sd}" if entry.sd else ""
    return spread + (f" [{entry.low}, {entry.high}]" if entry.low else "")


def _column_parts(table: PrintedTable, width: Callable[[list[int]], float]) -> list[list[int]]:
    """The headings' numbers in as few parts as fit, of even width, with groups kept whole."""
    units = []
    for _, same in groupby(range(len(table.headings)), lambda i: table.headings[i].group or i):
        group = list(same)
        units += [group] if width(group) <= _TABLE_WIDTH else [[index] for index in group]

    def fill(room: float) -> list[list[int]]:
        parts: list[list[int]] = [[]]
        for unit in units:
            if parts[-1] and width(parts[-1] + unit) > room:
                parts.append([])
            parts[-1] += unit
        return parts

    fewest = len(fill(_TABLE_WIDTH))
    attempts = (fill(_TABLE_WIDTH * share / 20) for share in range(10, 21))
    return next(parts for parts in attempts if len(parts) <= fewest)


def _block_starts(table: PrintedTable) -> list[int]:
    blocks = ["", *(line.block for line in table.lines)]
    return [number for number, line in enumerate(table.lines) if line.block != blocks[number]]


def _fill(text: str) -> str:
    return textwrap.fill(
        one_line(text), _PROSE_WIDTH, break_long_words=False, break_on_hyphens=False
    )


def _tabulate(rows: Sequence[Sequence[str]], headers: Sequence[str], style: Any) -> str:
    alignment = ["left", *["right"] * (len(headers) - 1)] if rows else None
    return tabulate(
        rows, headers, style, colalign=alignment, disable_numparse=True, preserve_whitespace=True
    )
