"""A source's texts as hashes, by which a saved fit knows a leak without holding the texts.

It follows `overlap.py`, but compares the starts of texts at a few lengths only, so its count of cut
copies is an estimate. Sketches are stored: a change to these hashes, or to those of
`word_overlap.py`, would make saved fits miss their sources.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from zerog_bench.graphs.overlap import TextIndex, without_placeholders
from zerog_bench.graphs.types import Graph

_LENGTHS = (16, 20, 24, 30, 38, 47, 59, 73, 92, 114, 143)


@dataclass(frozen=True, eq=False)
class Sketch:
    """The hashes of one graph's texts, and the names of its classes."""

    wholes: NDArray[np.uint32]
    starts: NDArray[np.uint32]
    """texts × lengths, from `_start_hashes`."""
    words: Any
    """The sparse matrix of `word_sets`."""
    class_names: NDArray[np.str_]

    @classmethod
    def of(cls, graph: Graph) -> Self:
        index = TextIndex(without_placeholders(graph))
        names = np.array(graph.class_names)
        return cls(_whole_hashes(index), _start_hashes(index), index.words, names)

    @classmethod
    def read(cls, path: Path) -> Self:
        from scipy.sparse import csr_array

        with np.load(path) as stored:
            stems = stored["stems"]
            entries = np.ones(len(stems), bool), stems, stored["rows"]
            words = csr_array(entries, shape=stored["shape"])
            return cls(stored["wholes"], stored["starts"], words, stored["class_names"])

    def write(self, path: Path) -> None:
        with path.open("wb") as stream:
            np.savez_compressed(
                stream,
                wholes=self.wholes,
                starts=self.starts,
                stems=self.words.indices,
                rows=self.words.indptr,
                shape=self.words.shape,
                class_names=self.class_names,
            )

    def copied_nodes(self, target: TextIndex) -> NDArray[np.bool_]:
        """For each node of the target: is its text in the sketched graph?"""
        starts = _start_hashes(target)
        is_copy = np.isin(_whole_hashes(target), self.wholes)
        is_copy |= np.isin(_longest(starts), self.starts[self.starts > 0])
        is_copy |= (np.isin(starts, _longest(self.starts)) & (starts > 0)).any(axis=1)
        found = {target.texts[row] for row in np.flatnonzero(is_copy)}
        found |= target.copies_by_words(self.words)
        return target.nodes_with(found)


def _whole_hashes(index: TextIndex) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(text) for text in index.texts], dtype=np.uint32)


def _start_hashes(index: TextIndex) -> NDArray[np.uint32]:
    """texts × lengths: a hash of each start of each text.

    It is 0 where the text is shorter, and where other texts start so too, as after a template. The
    texts are sorted, so those are its neighbours.
    """
    hashes = np.array(
        [[zlib.crc32(text[:n]) if len(text) >= n else 0 for n in _LENGTHS] for text in index.texts],
        dtype=np.uint32,
    ).reshape(-1, len(_LENGTHS))
    is_shared = hashes[1:] == hashes[:-1]
    hashes[1:][is_shared] = hashes[:-1][is_shared] = 0
    return hashes


def _longest(starts: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Each text's longest start, or 0."""
    last = (starts > 0).cumsum(axis=1).argmax(axis=1)
    return starts[np.arange(len(starts)), last]
