"""Reads one table from a file, in the format that its extension names."""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.csv_files import read_csv
from zerog_bench.graphs.io.excel_files import read_excel
from zerog_bench.graphs.io.parquet_files import read_parquet
from zerog_bench.graphs.io.schemas import Schema
from zerog_bench.graphs.io.string_tables import StringTable, table_from_records
from zerog_bench.system.files import open_unzipped


def extension(path: Path) -> str:
    """The extension that tells a file's format: in lower case, and without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_input(path: Path, limit: limits.Limit = limits.FILE_BYTES) -> Iterator[BinaryIO]:
    """Open a file and unzip it. A fault while reading it becomes a message."""
    try:
        limit.check(path.stat().st_size, str(path))
        with open_unzipped(path) as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(
            f"{path} cannot be read: {getattr(error, 'strerror', '') or error}."
        ) from None


def read_table(path: Path, schema: Schema) -> StringTable:
    """Read the columns of `schema`. A file with another extension, such as `.txt`, is CSV."""
    with open_input(path) as stream:
        return READERS.get(extension(path), read_csv)(stream, str(path), schema)


def _read_json_lines(stream: BinaryIO, source: str, schema: Schema) -> StringTable:
    stream = limits.checked_lines(stream, source, schema.limit)
    rows, parse = {}, json.JSONDecoder().raw_decode  # `loads` takes twice as long for a short line.
    # Bytes that are not UTF-8 come through as surrogates, so that their line can be named.
    for number, line in enumerate(TextIOWrapper(stream, "utf-8-sig", "surrogateescape"), 1):
        if not (line := line.strip()):
            continue
        try:
            rows[number], end = parse(line)
        except (ValueError, RecursionError):
            end = 0
        if end < len(line) or line[0] != "{":
            raise UsageError(
                f"{source}, line {number}: this is not one JSON object in UTF-8. JSON Lines "
                'has one on each line, as pandas writes with orient="records", lines=True.'
            )
    schema.limit.check(len(rows), source)
    return table_from_records(list(rows.values()), StringTable(source, list(rows), "line"), schema)


READERS: dict[str, Callable[[BinaryIO, str, Schema], StringTable]] = {
    ".csv": read_csv,
    ".tsv": read_csv,
    ".parquet": read_parquet,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".xlsx": read_excel,
    ".xls": read_excel,
}
