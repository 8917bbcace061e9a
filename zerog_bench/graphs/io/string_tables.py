"""One table of a graph as columns of clean strings, whether it came from a file or a frame."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io.schemas import NEIGHBOURS, Header, Schema

STRING = pa.large_string()
Column: TypeAlias = pd.Series | pa.ChunkedArray
"""Values of any type, or strings that are clean already."""


@dataclass(frozen=True)
class StringTable:
    """Columns of trimmed strings, empty where a value is missing, and the names of their rows."""

    source: str
    """The file or frame, as a message names it."""
    rows: Any
    """What the user calls each row: its number, or its label in a frame's index."""
    row_word: str = "row"
    columns: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)
    unread: tuple[str, ...] = ()
    """The names of the table's other columns."""
    key_candidates: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)
    """Those columns, where the table's key is the unnamed index that pandas wrote."""

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> pa.ChunkedArray:
        """The column of that name. An optional one that is absent reads as empty."""
        if name in self.columns:
            return self.columns[name]
        return pa.chunked_array([pa.repeat(pa.scalar("", STRING), len(self))])

    def with_columns(self, **columns: pa.ChunkedArray) -> "StringTable":
        return replace(self, columns={**self.columns, **columns})

    def row(self, position: int) -> str:
        return f"{self.row_word} {self.rows[position]}"

    def error(self, position: int, cause: str) -> UsageError:
        return UsageError(f"{self.source}, {self.row(position)}: {cause}")

    def refuse(self, is_wrong: pa.ChunkedArray, cause: str) -> None:
        """Raise the error for the first row that is wrong, if there is one."""
        if (position := pc.index(is_wrong, True).as_py()) >= 0:
            raise self.error(position, cause)

    def check_no_second_header(self, header: Header) -> None:
        """Refuse a row that repeats the header, as files that were joined end to end have."""
        rows = np.arange(len(self))
        for part, at in header.positions.items():
            values = pc.utf8_lower(pc.utf8_ltrim(self.columns[part].take(rows), "\ufeff"))
            rows = rows[pc.equal(values, header.names[at]).to_numpy()]
        if len(rows):
            raise self.error(rows[0], "a second header. Remove one of the two.")


def trimmed(strings: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """Trim each string and spell its line breaks one way. Missing values become empty."""
    strings = pc.utf8_trim_whitespace(strings.cast(STRING).fill_null(""))
    if pc.any(pc.match_substring(strings, "\r")).as_py():
        strings = pc.replace_substring_regex(strings, "\r\n?", "\n")
    return strings if isinstance(strings, pa.ChunkedArray) else pa.chunked_array([strings])


def table_from_columns(
    header: Header, column_at: Callable[[int], Column], rows: Any, row_word: str = "row"
) -> StringTable:
    """Make a table with these `rows`. Only the columns that are needed are asked for."""
    header.schema.limit.check(len(rows), header.source)
    header.check()
    table = StringTable(header.source, rows, row_word, unread=tuple(header.unread))
    columns, candidates = {}, {}
    for part, at in header.positions.items():
        columns[part] = as_strings(column_at(at), part, table)
    for name, at in header.key_candidates.items():
        with suppress(UsageError):  # A column of vectors, say, is no key.
            candidates[name] = as_strings(column_at(at), name, table)
    return replace(table, columns=columns, key_candidates=candidates)


def table_from_records(
    records: Mapping[int, Mapping[str, Any]], row_word: str, schema: Schema, source: str
) -> StringTable:
    """Make a table from a dictionary for each row, by the row's number."""
    keys = list(dict.fromkeys(chain.from_iterable(records.values())))
    return table_from_columns(
        Header(keys if records else list(map(schema.name_of, schema.required)), schema, source),
        # As objects, since integers with a gap would become floats.
        lambda at: pd.Series([record.get(keys[at]) for record in records.values()], dtype=object),
        list(records),
        row_word,
    )


def whole_numbers(strings: pa.ChunkedArray) -> pa.ChunkedArray:
    """Integers as they were before pandas (`7.0`), R (`1e+05`) or NumPy (`7.00e+00`) wrote them."""
    is_float = pc.match_substring_regex(strings, r"^-?\d+(\.0+|(\.\d+)?[eE]\+\d\d)$")
    numbers = pc.if_else(is_float, strings, None).cast(pa.float64())
    is_exact = pc.and_(pc.equal(numbers, pc.floor(numbers)), pc.less(pc.abs(numbers), 2**53))
    return pc.coalesce(pc.if_else(is_exact, numbers, None).cast(pa.int64()).cast(STRING), strings)


def normalised_keys(keys: pa.ChunkedArray) -> pa.ChunkedArray:
    """Ids or labels without what programs change unseen: a number's form, and Unicode's."""
    return whole_numbers(pc.utf8_normalize(keys, "NFC"))


def row_numbers(count: int) -> pa.ChunkedArray:
    return pa.chunked_array([np.arange(count)]).cast(STRING)


def as_strings(values: Column, name: str, table: StringTable) -> pa.ChunkedArray:
    """A column of any type as strings. 7 and 7.0 are both `7`: a gap turns integers to floats."""
    if isinstance(values, pa.ChunkedArray):
        return values
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if name == NEIGHBOURS:
        values = values.map(_list_as_json, na_action="ignore")
    kind = pd.api.types.infer_dtype(values, skipna=True)
    if kind in ("string", "integer", "floating"):
        # What Arrow cannot convert at once is taken one by one, and then either read or named.
        with suppress(pa.ArrowInvalid, TypeError, NotImplementedError, OverflowError, UnicodeError):
            column = pa.array(values, from_pandas=True)
            if kind != "floating":
                return trimmed(column)
            exact_below = 2 ** (np.finfo(column.type.to_pandas_dtype()).nmant + 1)
            whole = column.cast(pa.int64())
            if (pc.max(pc.abs(whole)).as_py() or 0) < exact_below:
                return trimmed(whole)
    # Floats keep their own width, which says how large a whole number they hold exactly.
    cells = values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    strings = []
    for position, (cell, missing) in enumerate(zip(cells, values.isna(), strict=True)):
        try:
            strings.append("" if missing else _as_string(cell))
        except ValueError as error:
            raise table.error(position, f"the {name} {error}") from None
    return trimmed(pa.array(strings, STRING))


def _list_as_json(cell: Any) -> Any:
    cell = cell.tolist() if isinstance(cell, np.ndarray) else cell
    return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list) else cell


def _as_string(cell: Any) -> str:
    if isinstance(cell, float | np.floating) and cell.is_integer():
        if np.spacing(np.abs(cell)) > 1:
            raise ValueError(
                f"{cell} is a floating-point number too large to have kept its last digits. "
                "Load the column as strings or integers."
            )
        return str(int(cell))
    if not pd.api.types.is_scalar(cell):
        raise ValueError(f"is of type {type(cell).__name__}. Give one string or number.")
    try:
        return (cell if isinstance(cell, bytes) else str(cell).encode()).decode()
    except UnicodeError:
        raise ValueError("is not valid Unicode text. Mend or remove it.") from None
