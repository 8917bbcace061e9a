"""Finds the texts and classes of a target that are also a source's. docs/checks.md has the rules.

Texts are compared by their letters and digits alone, in lower case. Hashes pick out the few that
may match, so the work grows with the sizes of the two graphs, not with their product.
"""

import html
import os
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from zerog_bench.graphs.faults import MISSING
from zerog_bench.graphs.types import UNLABELLED, Graph, TextGraph

_LEAST_SHARED, _LONGEST_PREFIX = 16, 48
_LEAST_PASSAGES, _LETTERS_SAMPLED = 6, 1000
_OWNER_BITS = 24  # Enough for the most nodes that a graph may have.
_PLACEHOLDER_NODES = 5
_ODD_NUMBER = np.uint64(0x9E3779B97F4A7C15)

_ASCII_MARKS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_OTHER_MARKS = re.compile(r"[^\w\0-\x7f]")


class _Passages(NamedTuple):
    """A sample of some texts' runs of 24 letters, less those that occur twice, as templates do."""

    hashes: NDArray[np.int64]
    """Sorted."""
    owners: NDArray[np.int64]
    """The position of each one's text."""
    counts: NDArray[np.int64]
    """For each text, the size of its sample with those that were left out."""


class TextIndex:
    """A graph's texts, ready to be compared with another graph's."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.num_nodes = len(texts)
        letters = list(map(_letters, texts))
        self.nodes: dict[bytes, list[int]] = defaultdict(list)
        """The nodes of each text, also without an opening that all the texts have."""
        written = list(filter(None, letters))
        opening = len(os.path.commonprefix(written))  # noqa: RUF071 (these are no paths)
        for node, text in enumerate(letters):
            if text:
                self.nodes[text].append(node)
            if opening and (rest := text[opening:]) and not rest.isdigit():
                self.nodes[rest].append(node)
        self.texts = sorted(self.nodes)
        starts = np.array(self.texts, dtype=f"S{_LONGEST_PREFIX + _LEAST_SHARED}")
        eights = _eights(starts)
        self.hashes = (_mixed(eights[:, :-8], eights[:, 8:]) >> np.uint64(32)).astype(np.uint32)
        """texts × offsets: a hash of the 16 letters that follow each prefix."""
        self.whole_texts = list(dict.fromkeys(written))
        self.passages = _passages(self.whole_texts)


def without_placeholders(graph: Graph) -> list[str]:
    """The texts, less those like "No abstract", which many nodes of several classes have."""
    nodes = pd.DataFrame({"text": pd.array(graph.texts, object), "label": graph.labels})
    labels = nodes[nodes.label != UNLABELLED].groupby("text", sort=False).label
    is_placeholder = (labels.size() >= _PLACEHOLDER_NODES) & (labels.nunique() > 1)
    placeholders = set(is_placeholder.index[is_placeholder])
    return [
        "" if text in placeholders or text[:9].lower() in MISSING else text for text in graph.texts
    ]


def copied_nodes(target: TextIndex, source: TextIndex) -> NDArray[np.bool_]:
    """For each node of the target: is its text in the source?"""
    found = target.nodes.keys() & source.nodes.keys()
    found |= {own for own, _ in _cut_copies(target, source)}
    found |= {own for _, own in _cut_copies(source, target)}
    found |= _edited_copies(target, source)
    copied = np.zeros(target.num_nodes, dtype=bool)
    copied[[node for text in found for node in target.nodes[text]]] = True
    return copied


def shared_classes(target: TextGraph, sources: Iterable[TextGraph]) -> tuple[str, ...]:
    """The names of the target's classes that a source has too, but for case, marks and plurals."""

    def plain(name: str) -> str:
        words = re.findall(r"(?:[^\W_]|[+#])+", name.casefold())  # C, C++ and C# are three classes.
        return "".join(word.removesuffix("s") for word in words if word != "and")

    known = {plain(name) for source in sources for name in source.class_names}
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


def _edited_copies(target: TextIndex, source: TextIndex) -> set[bytes]:
    """The target's texts that share half of their passages with a text, or half of that one's."""
    own, other = target.passages, source.passages
    if not len(other.hashes):
        return set()
    places = np.searchsorted(other.hashes, own.hashes).clip(max=len(other.hashes) - 1)
    is_shared = other.hashes[places] == own.hashes
    codes = own.owners[is_shared] << _OWNER_BITS | other.owners[places[is_shared]]
    pairs, shared = np.unique(codes, return_counts=True)
    texts, others = np.divmod(pairs, 2**_OWNER_BITS)
    enough = np.minimum(own.counts[texts], other.counts[others]).clip(min=2 * _LEAST_PASSAGES) / 2
    return {target.whole_texts[text] for text in texts[shared >= enough]}


def _passages(texts: Sequence[bytes]) -> _Passages:
    """A passage's own letters decide if it is among the eighth that is sampled, so a copy has the
    same sample."""
    found = [np.empty(0, np.int64)]
    for first in range(0, len(texts), 1024):
        some = [text[:_LETTERS_SAMPLED] for text in texts[first : first + 1024]]
        ends = np.cumsum([len(text) for text in some])
        (eights,) = _eights(np.array([b"".join(some) + b" " * 8]))
        starts = np.flatnonzero(eights[: ends[-1]] * _ODD_NUMBER < 2**61)
        rows = np.searchsorted(ends, starts, side="right")
        is_whole = starts + 24 <= ends[rows]
        mixed = _mixed(*(eights[starts[is_whole] + at] for at in (0, 8, 16))).view(np.int64)
        # The owner takes the hash's low bits, so that a plain sort keeps the two together.
        found.append(mixed >> _OWNER_BITS << _OWNER_BITS | first + rows[is_whole])
    hashes, owners = np.divmod(np.sort(np.concatenate(found)), 2**_OWNER_BITS)
    repeats = np.flatnonzero(hashes[1:] == hashes[:-1])
    once = np.ones(len(hashes), dtype=bool)
    once[repeats] = once[repeats + 1] = False
    return _Passages(hashes[once], owners[once], np.bincount(owners))


def _eights(strings: NDArray[np.bytes_]) -> NDArray[np.uint64]:
    """strings × offsets: a view of the eight bytes from each offset as one number."""
    width = strings.itemsize
    return np.ndarray((len(strings), width - 7), "<u8", strings, strides=(width, 1))


def _mixed(*parts: NDArray[np.uint64]) -> NDArray[np.uint64]:
    mixed = parts[0] * _ODD_NUMBER
    for part in parts[1:]:
        mixed = (mixed + part) * _ODD_NUMBER
    return mixed


def _letters(text: str) -> bytes:
    text = html.unescape(text)
    if not text.isascii():
        text = _OTHER_MARKS.sub(_vowel_sign, unicodedata.normalize("NFKD", text).casefold())
    letters = text.encode().lower().translate(None, _ASCII_MARKS)
    # Copies of a paper differ in whether they mark its two parts.
    return letters.replace(b"title", b"").replace(b"abstract", b"")


def _vowel_sign(found: re.Match[str]) -> str:
    """Accents are dropped, but the marks of other scripts, such as Hindi's vowels, are letters."""
    is_letter = found[0] > "\u036f" and unicodedata.category(found[0]).startswith("M")
    return found[0] if is_letter else ""
