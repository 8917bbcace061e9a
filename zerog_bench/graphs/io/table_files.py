"""Reads one table from a file, in the format that its extension names."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from gzip import GzipFile
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.csv_files import read_csv
from zerog_bench.graphs.io.excel_files import read_excel
from zerog_bench.graphs.io.schemas import Header, Schema
from zerog_bench.graphs.io.string_tables import StringTable, table_from_columns, table_from_records
from zerog_bench.system.files import open_unzipped

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def extension(path: Path) -> str:
    """The extension that tells a file's format: in lower case, and without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_input(path: Path) -> Iterator[BinaryIO]:
    """Open a file and unzip it. Whatever a parser raises about it becomes a `UsageError`."""
    try:
        limits.FILE_BYTES.check(path.stat().st_size, str(path))
        with open_unzipped(path) as stream:
            yield stream
    except (UsageError, MemoryError):
        raise
    except Exception as error:  # A damaged file fails in many ways.
        if str(error).startswith("out of memory"):  # The XML parser has no error class for this.
            raise MemoryError from None
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise UsageError(
            f"{path} cannot be read: {cause}. Give a whole file of the type that its name says."
        ) from error


def read_table(path: Path, schema: Schema) -> StringTable:
    """Read the columns of `schema`. A file with another extension, such as `.txt`, is CSV."""
    with open_input(path) as stream:
        return READERS.get(extension(path), read_csv)(stream, str(path), schema)


def _read_json_lines(stream: BinaryIO, source: str, schema: Schema) -> StringTable:
    rows, parse = {}, json.JSONDecoder().raw_decode  # `loads` takes twice as long for a short line.
    for number, line in enumerate(limits.checked_text(stream, source, schema.limit), 1):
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
    return table_from_records(rows, "line", schema, source)


def _read_parquet(stream: BinaryIO, source: str, schema: Schema) -> StringTable:
    if isinstance(stream, GzipFile):
        stream = limits.in_memory(stream, source, limits.FILE_BYTES)
    # An Arrow thread that still holds a Python stream at exit would abort the process.
    file = pq.ParquetFile(stream, pre_buffer=False)
    count = file.metadata.num_rows
    stored = names = file.schema_arrow.names
    # pandas stores an unnamed index under a name of its own, and a range by its bounds alone.
    for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
        if index == "__index_level_0__":
            stored, names = [index, *stored], ["", *("" if n == index else n for n in names)]
        elif isinstance(index, dict) and index["name"] not in names:
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == count:
                stored, names = [numbers, *stored], [index["name"] or "", *names]
    return table_from_columns(
        Header(names, schema, source),
        lambda at: _read_column(stream, file, stored[at], source),
        range(1, count + 1),
    )


def _read_column(stream: BinaryIO, file: pq.ParquetFile, name: Any, source: str) -> pd.Series:
    if isinstance(name, range):
        return pd.Series(name)
    where = f"{source}, column '{name}',"
    _check_stored_size(stream, file, name, where)
    column = file.read([name], use_threads=False)[name]
    if column.type in _TEXT_TYPES:
        limits.VALUE_BYTES.check(pc.max(pc.binary_length(column)).as_py() or 0, where)
    column.validate(full=True)
    # Left to itself, pandas turns integers with a gap into floats, which lose digits.
    is_exact = pa.types.is_integer(column.type)
    return column.to_pandas(types_mapper=pd.ArrowDtype if is_exact else None)


def _has_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    """Whether Arrow can read the chunk as a dictionary, which delta-encoded pages prevent."""
    return chunk.has_dictionary_page and not any("DELTA" in name for name in chunk.encodings)


def _check_stored_size(stream: BinaryIO, file: pq.ParquetFile, name: str, where: str) -> None:
    """Refuse a column by the file's metadata and dictionary, before it is decoded."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    leaves = [at for at, path in enumerate(file.reader.column_paths) if path[0] == name]
    chunks = [group.column(at) for group in groups if group.num_rows for at in leaves]
    limits.FILE_BYTES.check(sum(chunk.total_uncompressed_size for chunk in chunks), where)
    # Only lists hold more values than there are rows, and those are the nodes' neighbours.
    limits.EDGE_ROWS.check(sum(chunk.num_values for chunk in chunks), where)
    for chunk in chunks:
        limits.VALUE_BYTES.check(chunk.total_uncompressed_size / chunk.num_values, where)
    if not (chunks and all(map(_has_dictionary, chunks))):
        return
    # A dictionary stores a repeated text once. Adding up the repeats takes a pass of its own, so
    # it is done only where the first row's dictionary has a text that is long enough to matter.
    coded = pq.ParquetFile(stream, pre_buffer=False, read_dictionary=leaves)
    first = next(coded.iter_batches(1, columns=[name], use_threads=False))[0]
    if pa.types.is_dictionary(first.type) and first.dictionary.type in _TEXT_TYPES:
        longest = pc.max(pc.binary_length(first.dictionary)).as_py() or 0
        if longest * file.metadata.num_rows > limits.FILE_BYTES.most:
            parts = coded.read([name], use_threads=False)[name].chunks
            lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in parts)
            limits.FILE_BYTES.check(sum(pc.sum(one).as_py() or 0 for one in lengths), where)


READERS: dict[str, Callable[[BinaryIO, str, Schema], StringTable]] = {
    ".csv": read_csv,
    ".tsv": read_csv,
    ".parquet": _read_parquet,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".xlsx": read_excel,
    ".xls": read_excel,
}
