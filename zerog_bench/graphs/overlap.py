"""Finds the texts and classes of a target that are also a source's.

A text is a copy of another if their letters are equal, or if they have the same words
(`word_overlap.py`). So it is if one is the start of the other for at least 16 letters, perhaps
after a prefix of up to 48. The work grows with the sizes of the two graphs, not with their product.
"""

import html
import os
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from zerog_bench.graphs.faults import MISSING
from zerog_bench.graphs.types import UNLABELLED, Graph, TextGraph
from zerog_bench.graphs.word_overlap import contained_texts, word_sets

_LEAST_SHARED, _LONGEST_PREFIX = 16, 48  # In bytes of UTF-8.
_PLACEHOLDER_NODES, _MOST_PLACEHOLDERS = 5, 20
_ODD_NUMBER = np.uint64(0x9E3779B97F4A7C15)

_ASCII_MARKS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_MARKS_TO_SPACES = bytes.maketrans(_ASCII_MARKS, b" " * len(_ASCII_MARKS))
_OTHER_MARKS = re.compile(r"[^\w\0-\x7f]")


class TextIndex:
    """A graph's texts, ready to be compared with another graph's."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.num_nodes = len(texts)
        words = list(map(_plain_words, texts))
        letters = list(map(_letters, words))
        self.nodes: dict[bytes, list[int]] = defaultdict(list)
        """The nodes of each text, also without an opening that all the texts have."""
        written = {text: own for text, own in zip(letters, words, strict=True) if text}
        self.whole_texts = list(written)
        self.words = word_sets(list(written.values()))
        """A row for each of `whole_texts`."""
        opening = len(os.path.commonprefix(self.whole_texts))  # noqa: RUF071 (these are no paths)
        for node, text in enumerate(letters):
            if text:
                self.nodes[text].append(node)
            if opening and (rest := text[opening:]) and not rest.isdigit():
                self.nodes[rest].append(node)
        self.texts = sorted(self.nodes)
        self.hashes = _opening_hashes(self.texts)

    def copies_by_words(self, words: Any) -> set[bytes]:
        """The texts that lie within a row of another graph's `words`, or hold one."""
        rows = {own for own, _ in contained_texts(self.words, words)}
        rows |= {own for _, own in contained_texts(words, self.words)}
        return {self.whole_texts[row] for row in rows}

    def nodes_with(self, texts: Iterable[bytes]) -> NDArray[np.bool_]:
        """For each node: is its text among these?"""
        has_text = np.zeros(self.num_nodes, dtype=bool)
        has_text[[node for text in texts for node in self.nodes[text]]] = True
        return has_text


def without_placeholders(graph: Graph) -> list[str]:
    """The texts, less `nan` and those like "No abstract", which many nodes of any class have.

    A placeholder does not tell its nodes' class, is far commoner than the graph's typical text, and
    is one of a few. So a graph that repeats its real texts cannot hide them here.
    """
    nodes = pd.DataFrame({"text": pd.array(graph.texts, object), "label": graph.labels})
    nodes = nodes[nodes.label != UNLABELLED]
    class_shares = nodes.label.value_counts(normalize=True)
    counts = nodes.text.value_counts()
    common = counts.index[counts >= max(_PLACEHOLDER_NODES, 3 * counts.median())]
    placeholders = set()
    for text in common[:_MOST_PLACEHOLDERS]:
        shares = nodes.label[nodes.text == text].value_counts(normalize=True)
        # A class may have up to 80% of its nodes, or more where it dominates the graph anyway.
        if (shares < np.maximum(0.8, (1 + class_shares[shares.index]) / 2)).all():
            placeholders.add(text)
    return [
        "" if text in placeholders or text[:9].lower() in MISSING else text for text in graph.texts
    ]


def copied_nodes(target: TextIndex, source: TextIndex) -> NDArray[np.bool_]:
    """For each node of the target: is its text in the source?"""
    found = target.nodes.keys() & source.nodes.keys()
    found |= {own for own, _ in _cut_copies(target, source)}
    found |= {own for _, own in _cut_copies(source, target)}
    found |= target.copies_by_words(source.words)
    return target.nodes_with(found)


def shared_classes(target: TextGraph, others: Iterable[str]) -> tuple[str, ...]:
    """The target's class names that are among `others`, but for case, marks and plurals."""

    def plain(name: str) -> str:
        words = re.findall(r"(?:[^\W_]|[+#])+", name.casefold())  # C, C++ and C# are three classes.
        return "".join(word.removesuffix("s") for word in words if word != "and")

    known = set(map(plain, others))
    return tuple(name for name in target.class_names if plain(name) in known)


def _cut_copies(prefixed: TextIndex, plain: TextIndex) -> Iterator[tuple[bytes, bytes]]:
    """Pairs of texts of which one is the start of the other, once the first has lost a prefix."""
    openings = pd.Index(plain.hashes[:, 0])
    may_match = pd.Index(prefixed.hashes.ravel()).isin(openings).reshape(prefixed.hashes.shape)
    rests: dict[bytes, list[bytes]] = defaultdict(list)
    for row, offset in np.argwhere(may_match).tolist():
        text = prefixed.texts[row]
        rests[text[offset:]].append(text)

    def is_enough(shared: bytes, text: bytes, rest: bytes) -> bool:
        """Titles share phrases by chance, so a longer prefix calls for more in common."""
        return len(shared) >= _LEAST_SHARED + 2 * (len(text) - len(rest))

    for rest, texts in rests.items():
        for text in texts:
            if is_enough(rest, text, rest):
                longer = _continuing(rest, plain.texts, len(prefixed.nodes[text]))
                yield from ((text, other) for other in longer)
    in_order = sorted(rests)
    for row in np.flatnonzero(openings.isin(prefixed.hashes[may_match])).tolist():
        other = plain.texts[row]
        for rest in _continuing(other, in_order, len(plain.nodes[other])):
            yield from ((text, other) for text in rests[rest] if is_enough(other, text, rest))


def _continuing(start: bytes, in_order: Sequence[bytes], most: int) -> list[bytes]:
    """Texts that begin with `start`. A cut text is a copy of one text, however many begin so."""
    first = bisect_left(in_order, start)
    return [text for text in in_order[first : first + most] if text.startswith(start)]


def _opening_hashes(texts: Sequence[bytes]) -> NDArray[np.uint32]:
    """texts × offsets: a hash of the 16 letters that follow each prefix."""
    width = _LONGEST_PREFIX + _LEAST_SHARED
    starts = np.array(texts, dtype=f"S{width}")
    # A view of the eight bytes from each offset as one number.
    eights: NDArray[np.uint64] = np.ndarray(
        (len(texts), width - 7), "<u8", starts, strides=(width, 1)
    )
    mixed = (eights[:, :-8] * _ODD_NUMBER + eights[:, 8:]) * _ODD_NUMBER
    return (mixed >> np.uint64(32)).astype(np.uint32)


def _plain_words(text: str) -> bytes:
    """The text in lower case, without accents, and with a space for each other mark."""
    text = html.unescape(text)
    if not text.isascii():
        text = _OTHER_MARKS.sub(_plain_mark, unicodedata.normalize("NFKD", text).casefold())
    return text.encode().lower().translate(_MARKS_TO_SPACES)


def _plain_mark(found: re.Match[str]) -> str:
    """Accents are dropped, but the marks of other scripts, such as Hindi's vowels, are letters."""
    if not unicodedata.category(found[0]).startswith("M"):
        return " "
    return found[0] if found[0] > "\u036f" else ""


def _letters(words: bytes) -> bytes:
    # Copies of a paper differ in whether they mark its two parts.
    return words.translate(None, b" ").replace(b"title", b"").replace(b"abstract", b"")
