"""Reads one table from a file, in the format that its extension names."""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineSheet, load_workbook

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io.csv_files import read_csv
from zerog_bench.graphs.io.layouts import HEADER_LINES, Layout, column_name
from zerog_bench.graphs.io.sheets import Sheet, check_no_second_header, sheet_from_columns
from zerog_bench.system.files import open_unzipped


def extension(path: Path) -> str:
    """In lower case, and without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The file's content, unzipped. A fault while reading it becomes a message."""
    try:
        with open_unzipped(path) as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(
            f"{path} cannot be read: {getattr(error, 'strerror', '') or error}."
        ) from None


def read_table(path: Path, layout: Layout) -> Sheet:
    """Text with another extension, such as `.txt`, is read as CSV."""
    with opened(path) as stream:
        return READERS.get(extension(path), read_csv)(stream, str(path), layout)


def _read_parquet(stream: BinaryIO, source: str, layout: Layout) -> Sheet:
    try:
        # An Arrow thread that still holds a Python stream at exit would abort the process.
        file = pq.ParquetFile(stream, pre_buffer=False)
        count = file.metadata.num_rows
        layout.check_size(count, source)
        stored: list[str | range] = list(file.schema_arrow.names)
        header = list(file.schema_arrow.names)
        # pandas stores an unnamed index under a name of its own, and a range by its bounds alone.
        for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
            if index == "__index_level_0__":
                stored, header = [index, *stored], ["", *(n * (n != index) for n in header)]
            elif isinstance(index, dict) and index["name"] not in header:
                numbers = range(index["start"], index["stop"], index["step"])
                if len(numbers) == count:
                    stored, header = [numbers, *stored], [index["name"] or "", *header]
        return sheet_from_columns(
            header,
            lambda at: _parquet_column(file, stored[at]),
            Sheet(source, {}, range(1, count + 1)),
            layout,
        )
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"{source} is not a readable Parquet file: {error}") from None


def _parquet_column(file: pq.ParquetFile, name: str | range) -> pd.Series:
    if isinstance(name, range):
        return pd.Series(name)
    column = file.read([name], use_threads=False)[name]
    column.validate(full=True)
    # Left to itself, pandas turns integers with a gap into floats, which lose digits.
    is_exact = pa.types.is_integer(column.type)
    return column.to_pandas(types_mapper=pd.ArrowDtype if is_exact else None)


def _read_json_lines(stream: BinaryIO, source: str, layout: Layout) -> Sheet:
    rows, parse = {}, json.JSONDecoder().raw_decode  # `loads` takes twice as long for a short line.
    # Bytes that are not UTF-8 come through as surrogates, so that their line can be named.
    for number, line in enumerate(TextIOWrapper(stream, "utf-8-sig", "surrogateescape"), 1):
        if not (line := line.strip()):
            continue
        try:
            rows[number], end = parse(line)
        except ValueError:
            end = 0
        if end < len(line) or line[0] != "{":
            raise UsageError(
                f"{source}, line {number}: this is not one JSON object in UTF-8. JSON Lines "
                'has one on each line, as pandas writes with orient="records", lines=True.'
            )
        if len(rows) > layout.limit:
            break
    layout.check_size(len(rows), source)
    # As objects, since integers with a gap would become floats.
    frame = pd.DataFrame(list(rows.values()), dtype=object)
    if not rows:
        frame = pd.DataFrame(columns=list(map(layout.name_of, layout.required)))
    place = Sheet(source, {}, list(rows), "line")
    return sheet_from_columns(list(frame), lambda at: frame.iloc[:, at], place, layout)


def _read_excel(stream: BinaryIO, source: str, layout: Layout) -> Sheet:
    try:
        with load_workbook(stream) as workbook:
            book = {
                name: _cells(workbook.get_sheet_by_name(name, load_merged_cells=True))
                for name in workbook.sheet_names
            }
    except CalamineError as error:
        raise UsageError(f"{source} is not a readable Excel file: {error}") from None
    tops = [
        (name, number, list(cells))
        for name, frame in book.items()
        for number, *cells in frame.head(HEADER_LINES).itertuples()
    ]
    headers = {name: (at, cells) for name, at, cells in tops[::-1] if not layout.missing(cells)}
    if not headers:
        _, _, nearest = min(tops, key=lambda top: layout.distance(top[2]), default=(0, 0, []))
        raise UsageError(f"{source} has {layout.why_not_header(nearest)}")
    name, *others = [name for name in headers if column_name(name) == layout.kind] or headers
    if others:
        raise UsageError(
            f"{source} has {len(others) + 1} sheets that could hold the {layout.kind}. "
            f"Name the right one '{layout.kind}'."
        )
    number, header = headers[name]
    frame = book[name].iloc[number + 1 :]
    frame = frame[frame.ne("").any(axis=1)]
    layout.check_size(len(frame), source)
    place = Sheet(source, {}, frame.index + 1)
    sheet = sheet_from_columns(header, lambda at: frame.iloc[:, at], place, layout)
    check_no_second_header(sheet, header, layout)
    return sheet


def _cells(sheet: CalamineSheet) -> pd.DataFrame:
    """A cell that is merged over several rows, as pandas writes a repeated index, fills them."""
    frame = pd.DataFrame(sheet.to_python(skip_empty_area=False), dtype=object)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if top < len(frame) and left < frame.shape[1]:
            frame.iloc[top : bottom + 1, left] = frame.iat[top, left]
    return frame


READERS: dict[str, Callable[[BinaryIO, str, Layout], Sheet]] = {
    ".csv": read_csv,
    ".tsv": read_csv,
    ".parquet": _read_parquet,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".xlsx": _read_excel,
    ".xls": _read_excel,
}
