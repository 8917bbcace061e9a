"""The limits on a graph's files, and checks that refuse a larger file before it is parsed."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from gzip import GzipFile
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import IO, BinaryIO, TextIO

import numpy as np

from zerog_bench.errors import UsageError

_BLOCK_BYTES = 2**20
_KEPT_BYTES = 2**28


@dataclass(frozen=True)
class Limit:
    """The most that an input may have of something, and what to do about more."""

    most: int
    what: str
    way_out: str = "Use a part of the graph."

    def check(self, count: float, source: str) -> None:
        if count > self.most:
            raise UsageError(
                f"{source} has more than {self.most:,} {self.what}, which is the limit. "
                f"{self.way_out}"
            )


NODE_ROWS = Limit(10_000_000, "rows of nodes")
EDGE_ROWS = Limit(200_000_000, "rows of edges")
CLASS_ROWS = Limit(10_000, "rows of classes")
COLUMNS = Limit(100_000, "columns", "Remove those that are not read.")
VALUE_BYTES = Limit(32_000_000, "bytes in one line or value", "Shorten or remove it.")
FILE_BYTES = Limit(10_000_000_000, "bytes when unpacked")
XML_BYTES = Limit(1_000_000_000, "bytes when unpacked", "Save the tables as CSV or Parquet.")
GZIP_RATIO = Limit(100, "times its size when unpacked", "If that is meant, unpack it first.")
"""It holds only past `XML_BYTES`, since a small file may well be repetitive."""
TOML_BYTES = Limit(2_000_000, "bytes", "Keep only a domain, a description and an origin in it.")
WORKBOOK_CELLS = Limit(
    50_000_000,
    "cells, with the empty ones between",
    "Delete any stray cell (Ctrl+End goes to a sheet's last), or save the table as CSV.",
)


@contextmanager
def naming_memory_errors(source: str | Path) -> Iterator[None]:
    """Name the input in a `MemoryError`. It is no `UsageError`, since the input may be sound."""
    try:
        yield
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)  # This frees what was read so far.
        raise MemoryError(f"the graph in {source} does not fit") from None


def blocks(stream: IO[bytes], source: str, limit: Limit, ends: bytes = b"") -> Iterator[bytes]:
    """The stream's content in blocks, for as long as its size is within the limit.

    In a text, each line or value must also soon reach one of the bytes `ends`.
    """
    unended = 0
    while block := stream.read(_BLOCK_BYTES):
        limit.check(stream.tell(), source)
        if stream.tell() > XML_BYTES.most:
            GZIP_RATIO.check(stream.tell() / os.fstat(stream.fileno()).st_size, source)
        if found := [end for end in ends if end in block]:
            VALUE_BYTES.check(unended + min(map(block.find, found)), source)
            unended = len(block) - 1 - max(map(block.rfind, found))
        elif ends:
            unended += len(block)
            VALUE_BYTES.check(unended, source)
        yield block


def in_memory(stream: IO[bytes], source: str, limit: Limit) -> BytesIO:
    """A copy of the stream, for a reader that seeks: gzip would start again at each step back."""
    copy = BytesIO()
    copy.writelines(blocks(stream, source, limit))
    copy.seek(0)
    return copy


def checked_text(stream: BinaryIO, source: str, rows: Limit, has_quotes: bool = False) -> TextIO:
    """A file as text, after refusing one of too many lines or too long a line.

    Counting lines is far quicker than parsing them. With `has_quotes`, as in CSV, a line break
    between two quotes does not count.
    """
    lines, quotes_before, unpacked = 0, 0, BytesIO()
    for block in blocks(stream, source, FILE_BYTES, b"\n\r"):
        codes = np.frombuffer(block, np.uint8)
        is_break = codes == ord("\n" if b"\n" in block else "\r")
        if has_quotes and (quotes_before % 2 or b'"' in block):
            quotes = np.flatnonzero(codes == ord('"'))
            is_break = (quotes_before + quotes.searchsorted(np.flatnonzero(is_break))) % 2 == 0
            quotes_before += len(quotes)
        lines += int(np.count_nonzero(is_break))
        # Under a short table, Excel may save all of a sheet's 2**20 rows as blank lines.
        if lines > 2**20:
            rows.check(lines - 1, source)
        if isinstance(stream, GzipFile) and stream.tell() <= _KEPT_BYTES:
            unpacked.write(block)  # So a file of ordinary size is unpacked only once.
    whole = unpacked if unpacked.tell() == stream.tell() else stream
    whole.seek(0)
    # Bytes that are not UTF-8 come through as surrogates, so that their row can be named.
    return TextIOWrapper(whole, "utf-8-sig", "surrogateescape")
