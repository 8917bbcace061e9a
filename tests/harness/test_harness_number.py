"""Results that only the harness decides, frozen under its number.

If one of these changes, stored cells no longer say what today's code would. Raise `HARNESS` in
`zerog_bench/version.py`, and add the new results under the new number. Never edit an old entry.
The reading of a language model's replies is frozen in the same way, under `REPLY_READING`.
"""

import json

import numpy as np
import pandas as pd
import pytest

import zerog_bench
from zerog_bench.models.language.parsing import ReplyParser
from zerog_bench.system.hardware import Hardware
from zerog_bench.version import HARNESS, REPLY_READING

FROZEN = {
    1: {
        "fixed zero-shot": [30.9859, 24.8876],
        "fixed zero-shot names-only": [38.0282, 34.2064],
        "fixed zero-shot no-edges": [30.9859, 28.194],
        "fixed zero-shot rewire=0.5": [36.6197, 35.8576],
        "fixed zero-shot words=3": [29.5775, 23.4302],
        "learns zero-shot": [33.8028, 31.4948],
        "fixed zero-shot sample": [45.0, 37.5661],
        "fixed few-shot": [42.2535, 31.47],
        "fixed link": [77.8817, 76.1317],
        "model": [0.007, -0.0541, 0.0227, -0.1188],
        "first": [-0.0102, -0.0871, 0.1216, 0.006],
    }
}

FROZEN_READINGS = {1: [-1, 0, 1, -1, 2, 2, 2, -1]}

TEXTS = ["A comet passes Jupiter.", "Bake the bread, " * 200, "Café  prices\u00a0rose", ""]

REPLIES = [
    "Fine art, or law",
    'In "The Art of Law": DL',
    "1",
    "A part of 1",
    "<think>law</think>ART",
    "<reasoning>law</reasoning>art",
    "It could be law. Final answer: art",
    "It is not law.",
]


class Fixed:
    """Its answers depend on all that it is given, and on no library's random numbers."""

    def __init__(self, settings, context): ...

    def fit(self, sources): ...

    def embed(self, target):
        own = np.array([[len(text) % 7, node % 5, 1] for node, text in enumerate(target.texts)])
        return own + target.adjacency() @ own, None

    def predict(self, target):
        lengths = np.array([len(text) for text in target.class_texts])
        shift = getattr(target, "train_nodes", np.zeros(1)).sum()
        return np.cos(self.embed(target)[0] * lengths + shift)


def graph():
    nodes = np.arange(150)
    return zerog_bench.graph_from_frames(
        pd.DataFrame(
            {
                "id": nodes,
                "text": [" ".join("word"[: 1 + k % 4] for k in range(n % 11)) for n in nodes],
                "label": np.array(["a", "b", "c", ""])[nodes**2 % 7 % 4 - (nodes % 9 == 0)],
                "split": np.where(nodes % 2, "test", ""),
            }
        ),
        pd.DataFrame({"source": np.tile(nodes, 2), "target": np.r_[nodes * 7, nodes**2] % 150}),
        pd.DataFrame(
            {
                "label": ["a", "b", "c"],
                "name": ["山", "水", "火"],
                "description": ["One.", "", "The third."],
            }
        ),
        name="fixed",
    )


def measure():
    zerog_bench.register(
        zerog_bench.MethodSpec("fixed", Fixed, uses_encoder=False),
        zerog_bench.MethodSpec("learns", Fixed, uses_encoder=False, semi_supervised=True),
    )
    runs = [
        {"transforms": ["none", "names-only", "no-edges", "rewire=0.5", "words=3"]},
        {"methods": "learns"},
        {"max_test_nodes": 20},
        {"task": "few-shot", "shots": 3},
        {"task": "link"},
    ]
    results = {}
    for options in runs:
        cells = zerog_bench.run(**{"methods": "fixed", "targets": graph(), "seeds": 1} | options)
        for cell in cells.itertuples():
            sample = "" if pd.isna(cell.sample) else "sample"
            name = " ".join(filter(None, [cell.method, cell.task, cell.transform, sample]))
            results[name] = list(json.loads(cell.metrics).values())
    encoder = zerog_bench.Context(hardware=Hardware(precision="fp32")).encoder
    for pooling in ("model", "first"):
        results[pooling] = encoder.embed(TEXTS, pooling=pooling)[:, 0].tolist()
    return results


@pytest.mark.usefixtures("workdir")
def test_scoring_and_encoding_change_only_with_the_harness_number():
    results = measure()
    assert results == {name: pytest.approx(v, abs=2e-4) for name, v in FROZEN[HARNESS].items()}


def test_replies_are_read_differently_only_under_a_new_number():
    parser = ReplyParser(["deep learning", "law", "art"], ["DL", "1", "fine_art"])
    assert list(map(parser.class_in, REPLIES)) == FROZEN_READINGS[REPLY_READING]
