"""Reads a CSV file whose header is the first of the top 20 lines to hold the required columns.

The `csv` module reads the rows. pandas would pad short ones, cut a value at a NUL and read on past
a stray quote, all in silence.
"""

import csv
import re
from array import array
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, TextIO

import pyarrow as pa
import pyarrow.compute as pc

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.schemas import HEADER_LINES, Header, Schema
from zerog_bench.graphs.io.string_tables import STRING, StringTable, table_from_columns

DELIMITERS = ",;\t"
# A file of one column has no delimiter, so its values may hold any of the three.
NO_DELIMITER = "\x1f"
CELLS_AT_ONCE = 2**14
NOT_TEXT = re.compile("[\0\udc80-\udcff]")
NOT_UTF8 = "this is not UTF-8 text, or holds a NUL. Save it again (in Excel: Save As, 'CSV UTF-8')."


class CsvHeader(Header):
    """The header of a CSV file, with its row and the delimiter that splits it."""

    def __init__(self, line: str, row: int, delimiter: str, schema: Schema, source: str) -> None:
        super().__init__(_split(line, delimiter), schema, source)
        self.row, self.delimiter = row, delimiter
        # Columns at the end that have no name and are not read are padding.
        used = [at for at, name in enumerate(self.names) if name or at in self.positions.values()]
        self.width = max(used, default=0) + 1


def read_csv(content: BinaryIO, source: str, schema: Schema) -> StringTable:
    """Read the columns of `schema`, with rows numbered as a spreadsheet shows them."""
    stream = limits.checked_text(content, source, schema.limit, has_quotes=True)
    usual_limit = csv.field_size_limit(limits.VALUE_BYTES.most)
    try:
        header = _find_header(stream, source, schema)
        stream.seek(0)
        table = _read_columns(stream, header)
    finally:
        csv.field_size_limit(usual_limit)
    table.check_no_second_header(header)
    if header.delimiter == NO_DELIMITER:
        _check_lone_column(table, header)
    return table


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _find_header(stream: TextIO, source: str, schema: Schema) -> CsvHeader:
    lines, tried = list(islice(stream, HEADER_LINES)), []
    for row, line in enumerate(lines, 1):
        if NOT_TEXT.search(line):
            raise UsageError(f"{source}, row {row}: {NOT_UTF8}")
        splits = [CsvHeader(line, row, delimiter, schema, source) for delimiter in DELIMITERS]
        if fitting := [split for split in splits if not split.missing]:
            header = max(fitting, key=lambda split: len(split.names))
            if len(header.names) == 1:
                header.delimiter = _lone_column_delimiter(lines[row:])
            return header
        if line.strip():
            tried += splits

    if not tried:
        wanted = ",".join(map(schema.name_of, schema.required))
        raise UsageError(f"{source} is empty. It needs at least the header row '{wanted}'.")
    nearest = min(tried, key=lambda one: (one.distance(), one.row, -len(one.names)))
    raise UsageError(
        f"{source}, row {nearest.row}: {nearest.fault()} The header is among the top "
        f"{HEADER_LINES} lines, and is split by commas, semicolons or tabs."
    )


def _lone_column_delimiter(lines_below: list[str]) -> str:
    """The delimiter that splits every row, if any: the header has then left a column out."""
    lines = [line for line in lines_below if line.strip()]
    splitting = (d for d in DELIMITERS if all(len(_split(line, d)) > 1 for line in lines))
    return next(splitting, NO_DELIMITER)


def _read_columns(stream: TextIO, header: CsvHeader) -> StringTable:
    wanted = (*header.positions.values(), *header.key_candidates.values())
    chunks: dict[int, list[pa.Array]] = {at: [] for at in wanted}
    numbers, rows, width = array("q"), _rows(stream, header), header.width
    while True:
        cells: list[str] = []  # A list for each row would keep the garbage collector busy.
        for number, row in islice(rows, CELLS_AT_ONCE // width + 1):
            numbers.append(number)
            cells += row
        header.schema.limit.check(len(numbers), header.source)
        if not cells:
            break
        for at, column in chunks.items():
            # The stream has unified the line breaks.
            column.append(pc.utf8_trim_whitespace(pa.array(cells[at::width], STRING)))
    return table_from_columns(header, lambda at: pa.chunked_array(chunks[at], STRING), numbers)


def _rows(stream: TextIO, header: CsvHeader) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header that has a value, with its number and as wide as the header."""
    lines = islice(stream, header.row - 1, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    first_rows: dict[int, int] = {}  # For each number of fields, the first row that has it.
    number, width = header.row - 1, header.width
    try:
        for number, row in enumerate(reader, header.row):
            text, fields = "".join(row), len(row)
            if fields > width:
                limits.COLUMNS.check(fields, header.source)
            if number == header.row:
                continue
            if "\0" in text or "\t" in text or not text.isascii():
                _check_text(row, number, header)
            if not text.strip():
                continue
            if fields != width:
                if fields < width or "".join(row[width:]).strip():
                    raise _width_error(fields, number, header)
                del row[width:]
            first_rows.setdefault(fields, number)
            yield number, row
    except csv.Error:
        raise UsageError(
            f"{header.source}, row {number + 1}: a value opens with a quote that is not closed at "
            f"its end, or not within the limit of {limits.VALUE_BYTES.most:,} characters. Put the "
            'whole value in quotes and double each quote inside it, as in """Hello"" she said".'
        ) from None
    # Empty fields at the end are padding if every row has them. In some rows only, they may be
    # an empty last column, pushed along by a delimiter in a text.
    if len(first_rows) > 1 and (most := max(first_rows)) > len(header.names):
        raise _width_error(most, first_rows[most], header)


def _check_text(row: list[str], number: int, header: CsvHeader) -> None:
    """Refuse what is not text, and a value that holds whole rows, as stray quotes make in a TSV."""
    text = "\t".join(row)
    if NOT_TEXT.search(text):
        raise UsageError(f"{header.source}, row {number}: {NOT_UTF8}")
    if header.delimiter == "\t" and len(row) > 1 and "\n" in text:
        lines = text.split("\n")
        if all(line.count("\t") == len(row) - 1 for line in lines):
            raise UsageError(
                f"{header.source}, row {number}: a value in quotes runs over {len(lines)} lines "
                "that look like whole rows. Put each value that holds a quote in quotes, and "
                "double the quotes inside it, or save the table in another format."
            )


def _width_error(fields: int, number: int, header: CsvHeader) -> UsageError:
    """The error for a row whose values may have slipped into other columns or onto another line."""
    way_out = (
        f"Put a value that holds {header.delimiter!r} in quotes, and name every column."
        if fields > header.width
        else f"Keep the {header.delimiter!r} before an empty value, put a value that holds a "
        "line break in quotes, and remove lines that are not data."
    )
    return UsageError(
        f"{header.source}, row {number}: {fields:,} field{'s' if fields > 1 else ''}, but the "
        f"header in row {header.row} names {header.width}. {way_out}"
    )


def _check_lone_column(table: StringTable, header: Header) -> None:
    """Refuse rows that are no data. With more columns, their number of fields gives them away."""
    (values,), name = table.columns.values(), re.escape(header.names[0])
    table.refuse(pc.equal(values, "```"), "the end of a Markdown code block. Remove that line.")
    # The line taken for the header may have been a title, above the real one.
    pattern = f"(^|[{DELIMITERS}]){name} *[{DELIMITERS}] *(name|description)"
    repeats = pc.match_substring_regex(values, pattern, ignore_case=True)
    table.refuse(repeats, "a second header. Remove one of the two.")
