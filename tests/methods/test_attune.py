import tracemalloc
from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from planted_graphs import NO_EDGES, Vectors, planted

import zerog_bench
from zerog_bench import Context, graph_from_frames
from zerog_bench.graphs.toy import TOPICS, toy_graph
from zerog_methods.adjacency import adjacency_of, normalised_adjacency
from zerog_methods.attune import AttuneSettings
from zerog_methods.attune.method import Attune
from zerog_methods.attune.smoothing import correlations, has_communities, nearest_texts, smooth
from zerog_methods.attune.texts import word_matches

GRAPH = toy_graph("notes", ["astronomy", "cooking", "football"])


@cache
def real_encoder():
    return Context().encoder


def attune(graph, *encoders, **settings):
    context = Context()
    context.encoders = encoders or [real_encoder()]
    method = Attune(AttuneSettings(**settings), context)
    method.fit([])
    return method.predict(graph.as_target()), context.reports


def accuracy(graph, *encoders, **settings):
    return np.mean(attune(graph, *encoders, **settings)[0].argmax(axis=1) == graph.labels)


def similarity(graph, encoder):
    classes = torch.nn.functional.normalize(encoder.embed(graph.class_texts))
    return np.mean((encoder.embed(graph.texts) @ classes.T).argmax(dim=1).numpy() == graph.labels)


def first_nodes(graph, count):
    cut = {name: getattr(graph, name)[:count] for name in ("ids", "texts", "labels", "splits")}
    return replace(graph, edges=graph.edges[:, (graph.edges < count).all(axis=0)], **cut)


def test_smoothing_converges_to_the_dense_solution():
    # The path 0 – 1 – 2, with a repeated link and a loop, and the isolated node 3.
    propagation = normalised_adjacency(adjacency_of(np.array([[0, 1, 1, 2], [1, 0, 2, 2]]), 4))
    a = 6**-0.5
    dense = np.array([[1 / 2, a, 0, 0], [a, 1 / 3, a, 0], [0, a, 1 / 2, 0], [0, 0, 0, 1]])
    signal = np.arange(8, dtype=np.float32).reshape(4, 2)
    expected = np.linalg.solve(np.eye(4) - 0.75 * dense, signal)
    np.testing.assert_allclose(smooth(signal, propagation, 3, steps=100), expected, rtol=1e-5)


def test_correlations_are_those_of_all_walks_that_do_not_go_back():
    rng = np.random.default_rng(0)
    links = rng.integers(30, size=(2, 50))
    adjacency, scores = adjacency_of(links[:, links[0] != links[1]], 30), rng.normal(size=(30, 2))
    around = [np.flatnonzero(row) for row in adjacency.toarray()]
    hops = [(a, b) for a in range(30) for b in around[a]]
    onward = [(a, scores[[c for c in around[b] if c != a]]) for a, b in hops if len(around[b]) > 1]

    def with_twenty_perfect_edges(ends):  # Both ways, and for two classes.
        products = sum(scores[start] @ end for start, end in ends)
        return (products + 80) / (sum(scores[start] @ scores[start] for start, _ in ends) + 80)

    one_hop = with_twenty_perfect_edges([(a, scores[b]) for a, b in hops])
    two_hops = with_twenty_perfect_edges([(a, ends.mean(axis=0)) for a, ends in onward])
    assert correlations(adjacency, scores, 20) == pytest.approx((one_hop, two_hops))


@pytest.mark.parametrize("noise", [0.3, 0.8])
@pytest.mark.parametrize("within", [0.7, 0.9])
def test_the_strength_of_the_edges_is_told_from_the_noise_of_the_texts(within, noise):
    graph, encoder = planted(sizes=(1500,) * 3, within=within, noise=noise)
    figures = attune(graph, encoder)[1].figures
    assert figures["edge_strength"] == pytest.approx((3 * within - 1) / 2, abs=0.05)
    # In each of the two directions that part three classes, the classes' variance is a third.
    assert figures["text_signal"] == pytest.approx(1 / (1 + 3 * noise**2), abs=0.05)


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (nx.barbell_graph(6, 0), True),
        (nx.karate_club_graph(), True),
        (nx.petersen_graph(), False),
        (nx.complete_bipartite_graph(5, 5), False),
        (nx.disjoint_union(nx.path_graph(5), nx.path_graph(2)), False),
        (nx.empty_graph(3), False),
    ],
)
def test_communities_are_told_from_other_shapes(graph, expected):
    assert has_communities(nx.to_scipy_sparse_array(graph, weight=None)) == expected


@pytest.mark.parametrize("within", [1 / 2, 0], ids=["random", "between classes"])
@pytest.mark.parametrize("size", [4, 8, 20, 50])
def test_the_poor_edges_of_a_small_graph_do_not_overrule_clear_texts(size, within):
    graph, encoder = planted(sizes=(size, size), within=within, noise=0.25, links=2)
    assert accuracy(graph, encoder) >= similarity(graph, encoder) > 0.95


def test_a_sparse_graph_with_noisy_texts_is_smoothed_far():
    graph, encoder = planted(sizes=(600,) * 3, within=0.99, noise=1.3, links=1)
    assert similarity(graph, encoder) < 0.6
    assert accuracy(graph, encoder) > 0.85


def test_a_node_draws_on_its_nearest_landmarks():
    angles = np.radians(np.arange(40) ** 1.1)  # Each is nearer the one before than the one after.
    vectors = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
    rows = nearest_texts([f"{n:02}" for n in range(40)], vectors, count=1, landmarks=20).toarray()
    assert [list(np.flatnonzero(rows[node])) for node in (0, 5, 10)] == [[0, 2], [4, 6], [8, 10]]
    assert rows.sum(axis=1) == pytest.approx(1)


def test_words_match_across_case_and_endings():
    matches = word_matches(["Puzzles", "clustering", "kite"], ["A wooden puzzle", "Clusters", "?"])
    np.testing.assert_allclose(matches, np.diag([1, 1, 0]), atol=1e-6)


def test_edges_within_classes_help():
    graph, encoder = planted()
    assert accuracy(graph, encoder) > accuracy(replace(graph, edges=NO_EDGES), encoder) + 0.1


@pytest.mark.parametrize("within", [1 / 3, 0], ids=["random", "between classes"])
def test_edges_that_do_not_follow_the_classes_are_ignored(within):
    graph, encoder = planted(within=within)
    scores, reports = attune(graph, encoder)
    alone, _ = attune(replace(graph, edges=NO_EDGES), encoder)
    assert reports.figures["edge_weight"] < 0.2
    assert np.mean(scores.argmax(axis=1) == alone.argmax(axis=1)) > 0.98


def test_a_class_text_that_suits_every_node_does_not_win_them():
    graph, encoder = planted(wording=0.6)
    shares = attune(replace(graph, edges=NO_EDGES), encoder)[1].figures["class_shares"]
    assert shares == pytest.approx([1 / 3] * 3, abs=0.1)


def test_a_class_that_holds_most_nodes_keeps_them():
    graph, encoder = planted(sizes=(540, 30, 30), noise=0.4)
    assert attune(graph, encoder)[1].figures["class_shares"][0] == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("wording", [-0.2, 0, 0.2])
@pytest.mark.parametrize("noise", [0.4, 0.8])
def test_nine_nodes_to_one_are_classified_no_worse_than_by_similarity(noise, wording):
    graph, encoder = planted(sizes=(900, 100), noise=noise, wording=wording)
    graph = replace(graph, edges=NO_EDGES)
    assert accuracy(graph, encoder) >= similarity(graph, encoder) - 0.01


def test_a_second_encoder_adds_what_the_first_misses_whatever_its_scale():
    graph, first = planted()
    graph, rng = replace(graph, edges=NO_EDGES), np.random.default_rng(1)
    # As with E5, all its vectors point nearly the same way.
    nodes = np.eye(8)[graph.labels] + 0.7 * rng.normal(size=(600, 8))
    vectors = np.vstack([nodes, np.eye(8)[:3]]) + 20 * np.eye(8)[-1]
    second = Vectors(dict(zip(graph.texts + graph.class_names, vectors, strict=True)), 8)
    assert accuracy(graph, first, second) > accuracy(graph, first) + 0.08
    assert attune(graph, first, second)[1].parameters == (3 * 24, 2000 + 3 * 24)


def test_an_encoder_gets_its_own_prefix_alone():
    first, second = Vectors({}, 8), Vectors({}, 8)
    second.name = "intfloat/e5-small-v2"
    attune(GRAPH, first, second)
    assert first.calls[0] == list(GRAPH.texts)
    assert second.calls == [[f"query: {text}" for text in call] for call in first.calls]


def test_two_tight_groups_overrule_their_misleading_titles(shared):
    graph = zerog_bench.read_graph(shared / "cases" / "vague-titles")
    assert accuracy(graph) == 1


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
