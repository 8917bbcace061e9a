"""Reads a table from an Excel workbook, on whichever sheet has its header."""

import re
import zipfile
from io import BytesIO
from operator import itemgetter
from typing import IO, Any, BinaryIO

import numpy as np
import pandas as pd
from python_calamine import CalamineSheet, load_workbook

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.schemas import HEADER_LINES, Header, Schema, column_name
from zerog_bench.graphs.io.string_tables import StringTable, table_from_columns

# The column and row of a cell that has content, as in <c r="B7" t="s"><v>.
_FILLED_CELL = re.compile(rb""" r=["']([A-Z]{1,3})(\d{1,9})["'][^<>/]*>\s*<[^/]""")
_BYTES_PER_CELL = 32


def read_excel(stream: BinaryIO, source: str, schema: Schema) -> StringTable:
    """Read the columns of `schema`, with rows numbered as Excel shows them."""
    content = limits.in_memory(stream, source, limits.XML_BYTES)
    if content.read(2) == b"PK":  # The older .xls is no zip file, and has small sheets.
        content = _unpacked(zipfile.ZipFile(content), source)
    content.seek(0)
    with load_workbook(content) as workbook:
        book = {
            name: _rows(workbook.get_sheet_by_name(name, load_merged_cells=True))
            for name in workbook.sheet_names
        }
    sheet, number, header = _find_header(book, source, schema)
    below = enumerate(book[sheet][number:], number + 1)
    rows = {at: row for at, row in below if row.count("") < len(row)}
    table = table_from_columns(
        header, lambda at: pd.Series([row[at] for row in rows.values()], dtype=object), list(rows)
    )
    table.check_no_second_header(header)
    return table


def _unpacked(archive: zipfile.ZipFile, source: str) -> BytesIO:
    """The workbook without compression, so that it is unpacked once, if it is within the limits."""
    parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    xml_bytes, cells, content = sum(part.file_size for part in parts), 0, BytesIO()
    limits.XML_BYTES.check(xml_bytes, source)
    with zipfile.ZipFile(content, "w") as unpacked:
        for part in parts:
            with archive.open(part) as stream, unpacked.open(part.filename, "w") as copy:
                column, row = _copy_and_measure(stream, copy, source)
            width = sum(26**at * (ord(letter) - 64) for at, letter in enumerate(reversed(column)))
            cells += width * row  # Calamine makes room for the empty ones too.
            limits.WORKBOOK_CELLS.check(cells, f"{source}, where a sheet reaches {column}{row},")
    # Short of memory, Calamine aborts the process. Asking for as much first raises MemoryError.
    np.empty(cells * _BYTES_PER_CELL + 3 * xml_bytes, np.uint8)
    return content


def _copy_and_measure(stream: IO[bytes], copy: IO[bytes], source: str) -> tuple[str, int]:
    """A sheet's last column and row with a value. The size that it states may count empty cells."""
    columns, last_row, tail = {b""}, 0, b""
    for block in limits.blocks(stream, source, limits.XML_BYTES, b">"):
        copy.write(block)
        if cells := _FILLED_CELL.findall(tail + block):
            columns.update(map(itemgetter(0), cells))
            last_row = max(last_row, *map(int, set(map(itemgetter(1), cells))))
        tail = block[-200:]  # A cell's tag may lie across two blocks.
    return max(columns, key=lambda letters: (len(letters), letters)).decode(), last_row


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """A sheet's cells. One merged over several rows, as pandas writes an index, fills them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _find_header(book: dict[str, Any], source: str, schema: Schema) -> tuple[str, int, Header]:
    """The name of the table's sheet, the number of its header's row, and the header."""
    found, tried = {}, []
    for sheet, rows in book.items():
        for number, row in enumerate(rows[:HEADER_LINES], 1):
            header = Header(row, schema, source)
            if not header.missing:
                found[sheet] = sheet, number, header
                break
            tried.append(header)
    if not found:
        nearest = min(tried, key=Header.distance, default=Header([], schema, source))
        raise UsageError(f"{source} has {nearest.fault()}")
    sheets = [sheet for sheet in found if column_name(sheet) == schema.kind] or list(found)
    if len(sheets) > 1:
        raise UsageError(
            f"{source} has {len(sheets)} sheets that could hold the {schema.kind}. "
            f"Name the right one '{schema.kind}'."
        )
    return found[sheets[0]]
