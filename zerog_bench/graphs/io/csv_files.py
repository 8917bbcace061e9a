"""Reads a CSV file whose header is the first of the top 20 lines to hold the required columns.

The `csv` module reads the rows. pandas would pad short ones, cut a value at a NUL and read on past
a stray quote, all in silence.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import TextIOWrapper
from itertools import accumulate, islice, pairwise
from typing import BinaryIO, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.schemas import HEADER_LINES, Schema, column_name, unread_columns
from zerog_bench.graphs.io.string_tables import STRING, StringTable, check_no_second_header

DELIMITERS = ",;\t"
# A file of one column has no delimiter, so its values may hold any of the three.
NO_DELIMITER = "\x1f"
ROWS_AT_ONCE = 2**12
CELLS_AT_ONCE = 2**22
NOT_TEXT = re.compile("[\0\udc80-\udcff]")


@dataclass(frozen=True)
class Header:
    """A line at the top of a file, split by one of the delimiters."""

    lines_above: int
    delimiter: str
    names: list[str]

    @property
    def row(self) -> int:
        return self.lines_above + 1

    @property
    def width(self) -> int:
        """The number of columns, less the nameless ones at the end."""
        return max(at for at, name in enumerate(self.names, 1) if name)


def read_csv(content: BinaryIO, source: str, schema: Schema) -> StringTable:
    """Read the columns of `schema`, with rows numbered as a spreadsheet shows them."""
    content = limits.checked_lines(content, source, schema.limit, has_quotes=True)
    usual_limit = csv.field_size_limit(limits.VALUE_BYTES.most)
    try:
        # Bytes that are not UTF-8 come through as surrogates, so that their row can be named.
        with TextIOWrapper(content, "utf-8-sig", "surrogateescape") as stream:
            header = _find_header(stream, source, schema)
            stream.seek(0)
            return _read_rows(stream, source, header, schema)
    finally:
        csv.field_size_limit(usual_limit)


def _read_rows(stream: TextIO, source: str, header: Header, schema: Schema) -> StringTable:
    positions = schema.find_columns(header.names, source)
    candidates = schema.key_candidates(header.names)
    wanted = (*positions.values(), *candidates.values())
    columns: dict[int, list[pa.Array]] = {at: [] for at in wanted}
    numbers, widths, overflowing, count = [], [], [], 0
    for first_row, fields, lengths in _chunks(stream, source, header):
        cells = pc.utf8_trim_whitespace(fields)  # The stream has unified the line breaks.
        starts = lengths.cumsum() - lengths
        filled = np.flatnonzero(pc.binary_length(cells))
        row_of = np.repeat(np.arange(len(lengths)), lengths)[filled]
        last_filled = np.full(len(lengths), -1)  # The last column with a value, for each row.
        np.maximum.at(last_filled, row_of, filled - starts[row_of])
        kept = np.flatnonzero(last_filled >= 0)
        schema.limit.check(count := count + len(kept), source)
        for at, parts in columns.items():
            places = pa.array(starts[kept] + at, mask=lengths[kept] <= at)
            parts.append(cells.take(places).fill_null(""))
        numbers.append(first_row + kept)
        widths.append(lengths[kept])
        overflowing.append(last_filled[kept] >= header.width)

    values, others = (
        {name: pa.chunked_array(columns[at], STRING) for name, at in some.items()}
        for some in (positions, candidates)
    )
    unread = unread_columns(header.names, positions)
    table = StringTable(source, np.concatenate(numbers), "row", values, unread, others)
    _check_widths(table, header, np.concatenate(widths), np.concatenate(overflowing))
    if header.delimiter == NO_DELIMITER:
        _check_lone_column(table, header)
    check_no_second_header(table, header.names, schema)
    return table


def _chunks(
    stream: TextIO, source: str, header: Header
) -> Iterator[tuple[int, pa.Array, NDArray[np.int64]]]:
    """The rows in at least one chunk: its first row's number, its cells, and each row's width."""
    lines = islice(stream, header.lines_above, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    first_row = header.row
    while True:
        cells: list[str] = []  # A list for each row would keep the garbage collector busy.
        widths = []
        try:
            for row in islice(reader, ROWS_AT_ONCE):
                cells += row
                widths.append(len(row))
                if len(cells) > CELLS_AT_ONCE:
                    break
        except csv.Error:
            raise UsageError(
                f"{source}, row {first_row + len(widths)}: a value opens with a quote that is "
                f"not closed at its end, or not within the limit of {limits.VALUE_BYTES.most:,} "
                "characters. Put the whole value in quotes and double each quote inside it, as in "
                '"""Hello"" she said".'
            ) from None
        if not widths:
            return
        limits.COLUMNS.check(max(widths), source)
        if first_row == header.row:  # The header is emptied, and then dropped like a blank row.
            cells, widths[0] = cells[widths[0] :], 0
        rows = (cells[start:end] for start, end in pairwise(accumulate(widths, initial=0)))
        text = "".join(cells)
        if "\0" in text or (not text.isascii() and NOT_TEXT.search(text)):
            for number, row in enumerate(rows, first_row):
                check_row_is_text(source, number, "".join(row))
        if header.delimiter == "\t" and "\t" in text:
            _check_no_swallowed_rows(source, first_row, rows)
        yield first_row, pa.array(cells, STRING), np.array(widths)
        first_row += len(widths)


def _check_no_swallowed_rows(source: str, first_row: int, rows: Iterable[list[str]]) -> None:
    """Refuse a value that holds whole rows, as two quotes make in a TSV that quotes nothing."""
    for number, row in enumerate(rows, first_row):
        lines = "\t".join(row).split("\n")
        if min(len(lines), len(row)) > 1 and {line.count("\t") for line in lines} == {len(row) - 1}:
            raise UsageError(
                f"{source}, row {number}: a value in quotes runs over {len(lines)} lines that look "
                "like whole rows. Put each value that holds a quote in quotes, and double the "
                "quotes inside it, or save the table in another format."
            )


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.replace("\ufeff", "").strip() for cell in cells]


def _find_header(stream: TextIO, source: str, schema: Schema) -> Header:
    lines, tried = list(islice(stream, HEADER_LINES)), []
    for number, line in enumerate(lines):
        check_row_is_text(source, number + 1, line)
        splits = [Header(number, delimiter, _split(line, delimiter)) for delimiter in DELIMITERS]
        limits.COLUMNS.check(max(len(split.names) for split in splits), source)
        if fitting := [split for split in splits if not schema.missing(split.names)]:
            header = max(fitting, key=lambda split: len(split.names))
            if len(header.names) == 1:
                return Header(number, _lone_column_delimiter(lines[number + 1 :]), header.names)
            return header
        if line.strip():
            tried += splits

    if not tried:
        wanted = ",".join(map(schema.name_of, schema.required))
        raise UsageError(f"{source} is empty. It needs at least the header row '{wanted}'.")
    nearest = min(tried, key=lambda one: (schema.distance(one.names), one.row, -len(one.names)))
    raise UsageError(
        f"{source}, row {nearest.row}: {schema.why_not_header(nearest.names)} The header is among "
        f"the top {HEADER_LINES} lines, and is split by commas, semicolons or tabs."
    )


def _lone_column_delimiter(lines_below: list[str]) -> str:
    """The delimiter that splits every row, if any: the header has then left a column out."""
    lines = [line for line in lines_below if line.strip()]
    splitting = (d for d in DELIMITERS if all(len(_split(line, d)) > 1 for line in lines))
    return next(splitting, NO_DELIMITER)


def check_row_is_text(source: str, row: int, text: str) -> None:
    """Refuse a NUL, or bytes that were not UTF-8."""
    if found := NOT_TEXT.search(text):
        cause = (
            "a NUL character, so this is UTF-16 or damaged. Remove it, or save"
            if found[0] == "\0"
            else "this is not UTF-8 text. Save"
        )
        raise UsageError(
            f"{source}, row {row}: {cause} the file again as UTF-8 "
            "(in Excel: Save As, 'CSV UTF-8')."
        )


def _check_widths(
    table: StringTable, header: Header, widths: NDArray[np.int64], overflowing: NDArray[np.bool_]
) -> None:
    """Refuse a row whose values may have slipped into other columns, or onto another line."""
    if not len(table):
        return
    # Empty fields at the end are padding if every row has them. In some rows only, they may be
    # an empty last column, pushed along by a delimiter in a text.
    too_long = overflowing | (widths > max(len(header.names), widths.min()))
    wrong = too_long | (widths < header.width)
    if wrong.any():
        at = int(wrong.argmax())
        way_out = (
            f"Put a value that holds {header.delimiter!r} in quotes, and name every column."
            if too_long[at]
            else f"Keep the {header.delimiter!r} before an empty value, put a value that holds a "
            "line break in quotes, and remove lines that are not data."
        )
        fields = f"{widths[at]:,} field{'s' if widths[at] > 1 else ''}"
        raise table.error(
            at, f"{fields}, but the header in row {header.row} names {header.width}. {way_out}"
        )


def _check_lone_column(table: StringTable, header: Header) -> None:
    """Refuse rows that are no data. With more columns, their number of fields gives them away."""
    (values,), name = table.columns.values(), re.escape(column_name(header.names[0]))
    table.refuse(pc.equal(values, "```"), "the end of a Markdown code block. Remove that line.")
    # The line taken for the header may have been a title, above the real one.
    pattern = f"(^|[{DELIMITERS}]){name} *[{DELIMITERS}] *(name|description)"
    repeats = pc.match_substring_regex(values, pattern, ignore_case=True)
    table.refuse(repeats, "a second header. Remove one of the two.")
