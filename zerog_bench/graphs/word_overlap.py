"""Finds the texts that another text holds, whatever their stop words, endings and word order.

A text is a set of word stems, as one row of a sparse matrix. Its rarest stems point to the one text
of the other graph that may hold it, and only that pair is compared in full.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_COLUMNS = 2**20
_BATCH = 4096
_STEM_LETTERS = 5
_ENDING = re.compile(r"(?<=...)(?:ing|ed|ly|ation|ment|al|er|[aeisy]){1,3}$")
_UNSPACED = "[\u0e00-\u0eff\u2e80-\u9fff]"  # Thai, Lao, Chinese and Japanese.
_LETTER_PAIRS = re.compile(f"({_UNSPACED})(?= *({_UNSPACED}))")

_LOOKED_UP, _POINTED_TO = 8, 500
"""For one text: the most stems to look up, and texts to find. This keeps the work linear."""
_SHARE = 0.8
"""The part of a text's weight that its copy holds."""
_FEW_WORDS = 5
"""The fewest shared words that can make a copy."""


def word_sets(texts: Sequence[bytes]) -> "csr_array":
    """texts × hashed stems, from texts in lower case whose words stand between spaces."""
    from scipy.sparse import csr_array, vstack

    column, parts = cache(_column), [csr_array((0, _COLUMNS), dtype=bool)]
    for first in range(0, len(texts), _BATCH):
        some = [_with_spaces(text).strip() for text in texts[first : first + _BATCH]]
        split = pc.ascii_split_whitespace(pa.array(some, pa.large_string()))
        words = split.flatten().dictionary_encode()
        columns = np.array(list(map(column, words.dictionary.to_pylist())), dtype=np.int32)
        entries = np.ones(len(words), bool), columns[words.indices], np.array(split.offsets)
        parts.append(csr_array(entries, shape=(len(some), _COLUMNS)))
        parts[-1].sum_duplicates()
    return vstack(parts)


def _with_spaces(text: bytes) -> bytes:
    """In a script without spaces, each pair of letters stands for a word."""
    return text if text.isascii() else _LETTER_PAIRS.sub(r" \1\2 ", text.decode()).encode()


def _column(word: str) -> int:
    """A stem's hash. It is odd for a word of four bytes or more, which few stop words are."""
    stem = (_ENDING.sub("", word)[:_STEM_LETTERS] if word.isalpha() else word).encode()
    return zlib.crc32(stem) % _COLUMNS & ~1 | (len(stem) > 3)


def contained_texts(parts: "csr_array", wholes: "csr_array") -> Iterator[tuple[int, int]]:
    """Pairs of a row of `parts` and a row of `wholes` that holds nearly all its stems.

    A stem weighs less the more texts have it, so that a template or a topic makes no copy.
    """
    holders = wholes.T.tocsr()
    in_wholes = np.diff(holders.indptr)
    frequency = in_wholes + np.bincount(parts.indices, minlength=_COLUMNS)
    weights = np.float32(1) / np.sqrt(frequency.clip(min=2), dtype=np.float32)
    is_long = np.tile(np.array([0, 1], np.float32), _COLUMNS // 2)
    for first in range(0, parts.shape[0], _BATCH):
        some = parts[first : first + _BATCH]
        rows, partners = _best_partners(_rarest(some, in_wholes) @ holders)
        part, whole = some[rows], wholes[partners]
        shared = part.multiply(whole)
        words = shared @ is_long
        # Variants of a title differ in a word or two, and a long text holds more words by chance.
        missing, others = part @ is_long - words, whole @ is_long - words
        enough = _FEW_WORDS + 4 * missing.clip(max=3) + np.sqrt(others)
        is_copy = (shared @ weights >= _SHARE * (part @ weights)) & (words >= enough)
        yield from zip(first + rows[is_copy], partners[is_copy], strict=True)


def _rarest(texts: "csr_array", frequency: NDArray[np.int32]) -> "csr_array":
    """Each text's rarest stems, among those that the other graph has."""
    from scipy.sparse import csr_array

    rows, columns = texts.nonzero()
    counts = frequency[columns]
    kept = np.flatnonzero((counts > 0) & (counts <= _POINTED_TO))
    kept = kept[np.argsort(rows[kept] * (_POINTED_TO + 1) + counts[kept], kind="stable")]
    rows, columns, totals = rows[kept], columns[kept], np.append(0, counts[kept].cumsum())
    starts = np.searchsorted(rows, rows)
    fits = (np.arange(len(rows)) - starts < _LOOKED_UP) & (
        totals[1:] - totals[starts] <= _POINTED_TO
    )
    return csr_array((np.ones(fits.sum(), np.int64), (rows[fits], columns[fits])), texts.shape)


def _best_partners(hits: "csr_array") -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows that have an entry, and the column of each one's largest."""
    rows, width = np.flatnonzero(np.diff(hits.indptr)), hits.shape[1]
    return rows, np.maximum.reduceat(hits.data * width + hits.indices, hits.indptr[rows]) % width
