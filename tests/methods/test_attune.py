import tracemalloc
import zlib
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch

import zerog_bench
from zerog_bench import Context, graph_from_frames
from zerog_bench.graphs.toy import TOPICS, toy_graph
from zerog_methods.adjacency import adjacency_of, normalised_adjacency
from zerog_methods.attune import AttuneSettings
from zerog_methods.attune.method import Attune
from zerog_methods.attune.smoothing import edge_agreement, smooth, text_links
from zerog_methods.attune.texts import word_matches

GRAPH = toy_graph("notes", ["astronomy", "cooking", "football"])
NO_EDGES = np.empty((2, 0), dtype=np.int64)


class Vectors:
    """An encoder that looks texts up. A text that it lacks gets random numbers of its own."""

    parameter_count = 1000

    def __init__(self, known, width):
        self.known, self.width, self.calls = known, width, []

    def embed(self, texts):
        self.calls.append(texts)
        return torch.tensor(np.array([self.vector(text) for text in texts]), dtype=torch.float32)

    def vector(self, text):
        text = text.removeprefix("An example of ")
        if text in self.known:
            return self.known[text]
        return np.random.default_rng(zlib.crc32(text.encode())).normal(size=self.width)


def planted(sizes=(200, 200, 200), within=0.9, wording=0.0, misplaced=0.0, noise=0.7, width=16):
    """A graph and its encoder. Class c's nodes lie around axis c, and all share the last axis.

    `wording` moves class 0's text along that shared axis, and `misplaced` each class's text along
    an axis that holds only noise.
    """
    rng, axes, count = np.random.default_rng(0), np.eye(width), len(sizes)
    labels = np.repeat(np.arange(count), sizes)
    nodes = axes[labels] + axes[-1] + noise * rng.normal(size=(len(labels), width))
    classes = axes[:count] + misplaced * axes[count : 2 * count]
    classes[0] += wording * axes[-1]
    tails = np.arange(len(labels)).repeat(4)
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


@cache
def real_encoder():
    return Context().encoder


def attune(graph, encoder=None, **settings):
    context = Context()
    context.encoder = encoder or real_encoder()
    method = Attune(AttuneSettings(**settings), context)
    method.fit([])
    return method.predict(graph.as_target()), context.reports


def accuracy(graph, encoder=None, **settings):
    return np.mean(attune(graph, encoder, **settings)[0].argmax(axis=1) == graph.labels)


def similarity(graph, encoder):
    classes = torch.nn.functional.normalize(encoder.embed(graph.class_texts))
    return np.mean((encoder.embed(graph.texts) @ classes.T).argmax(dim=1).numpy() == graph.labels)


def first_nodes(graph, count):
    cut = {name: getattr(graph, name)[:count] for name in ("ids", "texts", "labels", "splits")}
    return replace(graph, edges=graph.edges[:, (graph.edges < count).all(axis=0)], **cut)


def test_smoothing_converges_to_the_dense_solution():
    # The path 0 – 1 – 2, with a repeated link and a loop, and the isolated node 3.
    pull = 3 * normalised_adjacency(adjacency_of(np.array([[0, 1, 1, 2], [1, 0, 2, 2]]), 4))
    a = 6**-0.5
    dense = np.array([[1 / 2, a, 0, 0], [a, 1 / 3, a, 0], [0, a, 1 / 2, 0], [0, 0, 0, 1]])
    signal = np.arange(8, dtype=np.float32).reshape(4, 2)
    expected = np.linalg.solve(4 * np.eye(4) - 3 * dense, signal)
    np.testing.assert_allclose(smooth(signal, pull, 3, steps=100), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ([[0, 2], [1, 3]], 1),
        ([[0, 1], [2, 3]], -1),
        ([[0, 2, 0, 1], [1, 3, 2, 3]], 0),
        (NO_EDGES, 0),
    ],
)
def test_agreement_says_whether_linked_nodes_score_alike(links, expected):
    adjacency = normalised_adjacency(adjacency_of(np.array(links), 5)).sign()
    adjacency.setdiag(0)
    scores = np.array([[3, 0], [3, 0], [1, 2], [1, 2], [9, 0]], dtype=np.float32)
    assert edge_agreement(adjacency, scores) == pytest.approx(expected)


def test_text_links_go_to_the_nearest_landmarks():
    angles = np.radians([0, 10, 30, 100, 170, 180])
    vectors = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
    tails, heads = text_links("abcdef", vectors, count=1, landmarks=3)
    linked = [set(heads[tails == node]) for node in range(6)]
    assert linked == [{0, 2}] * 3 + [{2, 4}] * 3


def test_words_match_across_case_and_endings():
    matches = word_matches(["Puzzles", "clustering", "kite"], ["A wooden puzzle", "Clusters", "?"])
    np.testing.assert_allclose(matches, np.diag([1, 1, 0]), atol=1e-6)


def test_edges_within_classes_are_trusted_and_help():
    graph, encoder = planted()
    assert attune(graph, encoder)[1].figures["edge_trust"] > 0.5
    assert accuracy(graph, encoder) > accuracy(replace(graph, edges=NO_EDGES), encoder) + 0.1


@pytest.mark.parametrize("within", [1 / 3, 0], ids=["random", "between classes"])
def test_edges_that_do_not_follow_the_classes_are_ignored(within):
    graph, encoder = planted(within=within)
    scores, reports = attune(graph, encoder)
    alone, _ = attune(replace(graph, edges=NO_EDGES), encoder)
    assert reports.figures["edge_trust"] < 0.05
    assert np.mean(scores.argmax(axis=1) == alone.argmax(axis=1)) > 0.98


def test_a_class_text_that_suits_every_node_does_not_win_them():
    graph, encoder = planted(wording=0.6)
    shares = attune(replace(graph, edges=NO_EDGES), encoder)[1].figures["class_shares"]
    assert shares == pytest.approx([1 / 3] * 3, abs=0.07)


def test_a_class_that_holds_most_nodes_keeps_them():
    graph, encoder = planted(sizes=(540, 30, 30), noise=0.4)
    assert attune(graph, encoder)[1].figures["class_shares"][0] == pytest.approx(0.9, abs=0.05)


def test_self_training_mends_class_texts_that_miss_their_nodes():
    graph, encoder = planted(misplaced=2.5, noise=0.35)
    graph = replace(graph, edges=NO_EDGES)
    assert accuracy(graph, encoder) > accuracy(graph, encoder, rounds=0) + 0.05


def test_the_order_of_the_nodes_changes_no_score():
    graph, encoder = planted()
    edges = graph.num_nodes - 1 - graph.edges[:, ::-1]
    backwards = replace(graph, texts=graph.texts[::-1], edges=edges)
    scores, other = (attune(one, encoder, landmarks=100)[0] for one in (graph, backwards))
    np.testing.assert_allclose(other[::-1], scores, atol=1e-3)


def test_nodes_are_encoded_once_and_the_classifier_is_counted():
    graph, encoder = planted()
    assert attune(graph, encoder)[1].parameters == (3 * 16, 1000 + 3 * 16)
    assert sum(map(len, encoder.calls)) == 600 + 3 * 3


def test_memory_stays_far_below_nodes_by_nodes():
    graph, encoder = planted(sizes=(10_000,) * 3)
    tracemalloc.start()
    attune(graph, encoder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30_000**2 / 5


def test_there_may_be_far_more_classes_than_nodes():
    names = tuple(f"c{c}" for c in range(10_000))
    classes = {"class_labels": names, "class_names": names, "class_descriptions": ("",) * 10_000}
    graph = replace(GRAPH, texts=names[:36], labels=np.arange(36), edges=NO_EDGES, **classes)
    assert accuracy(graph, Vectors({}, 64)) == 1


@pytest.mark.parametrize("count", [1, 2, 5, 40])
@pytest.mark.parametrize("topics", [["law", "music"], list(TOPICS)], ids=["of 2", "of 10"])
def test_a_graph_of_one_class_is_not_split(topics, count):
    assert accuracy(first_nodes(toy_graph("one", topics, per_class=40), count)) == 1


def test_four_nodes_are_classified_from_class_names():
    texts = ["A comet passes Jupiter", "Telescopes map a galaxy", "Simmer the soup", "Bake bread"]
    graph = graph_from_frames(
        pd.DataFrame({"id": range(4), "text": texts}),
        pd.DataFrame({"source": [0, 2], "target": [1, 3]}),
        pd.DataFrame({"label": ["Astronomy", "Cooking"]}),
        name="four",
    )
    assert list(attune(graph)[0].argmax(axis=1)) == [0, 0, 1, 1]


@pytest.mark.parametrize("alone", [range(36), [0, 1, 12, 13, 24, 25]], ids=["all", "some"])
def test_isolated_nodes_keep_to_their_texts(alone):
    edges = GRAPH.edges[:, ~np.isin(GRAPH.edges, alone).any(axis=0)]
    assert accuracy(replace(GRAPH, edges=edges)) == 1


def test_nodes_without_text_follow_their_neighbours_though_no_edge_could_earn_trust():
    # 0, 12 and 24 hang on a node of their class, 1 on 0, and 2 on nothing.
    links = np.array([[0, 12, 24, 1], [5, 17, 29, 0]])
    edges = np.unique(np.hstack([links, links[::-1]]), axis=1)
    texts = tuple(" " * i if i in (0, 1, 2, 12, 24) else t for i, t in enumerate(GRAPH.texts))
    scores, _ = attune(replace(GRAPH, texts=texts, edges=edges))
    assert list(scores[[0, 1, 12, 24]].argmax(axis=1)) == [0, 0, 1, 2]
    assert np.ptp(scores[2]) == 0


def test_a_graph_without_any_text_prefers_no_class():
    assert np.ptp(attune(replace(GRAPH, texts=("",) * 36))[0]) == 0


@pytest.mark.parametrize(("text", "label"), [("Bake the soup", 1), ("A late goal", 2)])
def test_identical_texts_all_get_the_class_of_that_text(text, label):
    assert set(attune(replace(GRAPH, texts=(text,) * 36))[0].argmax(axis=1)) == {label}


def test_it_beats_similarity_on_a_development_graph():
    graph = zerog_bench.load_graph("networkx")
    assert accuracy(graph) > similarity(graph, real_encoder()) + 0.03
