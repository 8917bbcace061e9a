"""Reads a table from a Parquet file."""

from gzip import GzipFile
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.schemas import Schema
from zerog_bench.graphs.io.string_tables import StringTable, table_from_columns

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def read_parquet(stream: BinaryIO, source: str, schema: Schema) -> StringTable:
    """Read the columns of `schema`, among which may be the index that pandas stored."""
    if isinstance(stream, GzipFile):
        stream = limits.in_memory(stream, source, limits.FILE_BYTES)
    try:
        # An Arrow thread that still holds a Python stream at exit would abort the process.
        file = pq.ParquetFile(stream, pre_buffer=False)
        count = file.metadata.num_rows
        schema.limit.check(count, source)
        stored: list[str | range] = list(file.schema_arrow.names)
        header = list(file.schema_arrow.names)
        # pandas stores an unnamed index under a name of its own, and a range by its bounds alone.
        for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
            if index == "__index_level_0__":
                stored, header = [index, *stored], ["", *("" if n == index else n for n in header)]
            elif isinstance(index, dict) and index["name"] not in header:
                numbers = range(index["start"], index["stop"], index["step"])
                if len(numbers) == count:
                    stored, header = [numbers, *stored], [index["name"] or "", *header]
        return table_from_columns(
            header,
            lambda at: _column(stream, file, stored[at], source),
            StringTable(source, range(1, count + 1)),
            schema,
        )
    except MemoryError:  # Arrow's is an ArrowException too.
        raise
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"{source} is not a readable Parquet file: {error}") from None


def _column(stream: BinaryIO, file: pq.ParquetFile, name: str | range, source: str) -> pd.Series:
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
