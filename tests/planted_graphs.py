"""Graphs with known classes, and encoders that give their nodes known vectors."""

import zlib

import numpy as np
import pandas as pd
import torch

from zerog_bench import graph_from_frames

NO_EDGES = np.empty((2, 0), dtype=np.int64)


class Vectors:
    """An encoder that looks texts up. A text that it lacks gets random numbers of its own."""

    name, parameter_count = "vectors", 1000

    def __init__(self, known, width):
        self.known, self.width, self.calls = known, width, []

    def embed(self, texts, prefix=""):
        self.calls.append([prefix + text for text in texts])
        return torch.tensor(np.array([self.vector(text) for text in texts]), dtype=torch.float32)

    def vector(self, text):
        text = text.removeprefix("An example of ")
        if text in self.known:
            return self.known[text]
        return np.random.default_rng(zlib.crc32(text.encode())).normal(size=self.width)


def planted(
    sizes=(200, 200, 200), within=0.9, wording=0.0, misplaced=0.0, noise=0.7, width=16, links=4
):
    """A graph and its encoder. Class c's nodes lie around axis c, and all share the last axis.

    `wording` moves class 0's text along that shared axis, and `misplaced` each class's text along
    an axis that holds only noise.
    """
    rng, axes, count = np.random.default_rng(0), np.eye(width), len(sizes)
    labels = np.repeat(np.arange(count), sizes)
    nodes = axes[labels] + axes[-1] + noise * rng.normal(size=(len(labels), width))
    classes = axes[:count] + misplaced * axes[count : 2 * count]
    classes[0] += wording * axes[-1]
    tails = np.arange(len(labels)).repeat(links)
    own = rng.random(len(tails)) < within
    theirs = np.where(
        own, labels[tails], (labels[tails] + rng.integers(1, count, len(own))) % count
    )
    heads = np.cumsum([0, *sizes])[theirs] + rng.integers(np.array(sizes)[theirs])
    texts, names = [f"n{i}" for i in range(len(labels))], [f"c{c}" for c in range(count)]
    graph = graph_from_frames(
        pd.DataFrame({"id": texts, "text": texts, "label": np.array(names)[labels]}),
        pd.DataFrame({"source": np.array(texts)[tails], "target": np.array(texts)[heads]}),
        pd.DataFrame({"label": names}),
        name="planted",
    )
    return graph, Vectors(dict(zip(texts + names, [*nodes, *classes], strict=True)), width)
