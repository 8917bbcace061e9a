"""DGI, GraphCL, GraphMAE, OFA, GCN and GAT."""

import copy
from contextlib import nullcontext
from dataclasses import replace
from itertools import combinations
from pkgutil import resolve_name

import networkx as nx
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.sparse.csgraph import connected_components
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from zerog_bench import (
    UNLABELLED,
    Context,
    Graph,
    Inapplicable,
    SupervisedTarget,
    UsageError,
    read_graph,
)
from zerog_bench.plugins.context import seed_everything
from zerog_methods import dgi, graphcl, graphmae, ofa, supervised
from zerog_methods.graphcl.method import info_nce
from zerog_methods.graphcl.views import AUGMENTATIONS
from zerog_methods.graphmae.method import MaskedAutoencoder
from zerog_methods.layers import attention_edges
from zerog_methods.ofa.examples import EDGE_TEXTS, TASK_TEXT, pool_graphs, prompt_examples
from zerog_methods.ofa.network import PromptNetwork
from zerog_methods.ofa.wiring import wire
from zerog_methods.sampling import sampled_neighbourhoods
from zerog_methods.source_accuracy import SourceAccuracy
from zerog_methods.training import EarlyStopping, Optimiser

SPECS = {s.name: s for module in (dgi, graphcl, graphmae, ofa, supervised) for s in module.SPECS}
SELF_SUPERVISED = ["dgi", "graphcl", "graphmae"]
TOPICS = ("music", "cooking", "astronomy", "football")


@pytest.fixture(scope="module")
def context():
    return Context(max_tokens=64)


@pytest.fixture(scope="module")
def cora(shared):
    return read_graph(shared / "graphs" / "cora")


def build(name, context, **settings):
    context.begin()
    seed_everything(context.seed)
    spec = SPECS[name]
    if name == "ofa":
        settings = {"width": 16, "batch_size": 8} | settings
    return resolve_name(spec.implementation)(spec.settings(**settings), context)


def toy(nodes=24, classes=3, density=0.15):
    """A random graph whose last node is isolated."""
    rng = np.random.default_rng(nodes)
    upper = np.triu(rng.random((nodes, nodes)) < density, 1)
    upper[:, -1] = False
    labels = np.arange(nodes) % classes
    return Graph(
        name="toy",
        domain=None,
        description="Notes on pastimes.",
        ids=tuple(map(str, range(nodes))),
        texts=tuple(f"{TOPICS[label]} {i % 23}" for i, label in enumerate(labels)),
        edges=np.argwhere(upper | upper.T).T,
        class_labels=TOPICS[:classes],
        class_names=TOPICS[:classes],
        class_descriptions=("",) * classes,
        labels=labels,
        splits=np.full(nodes, ""),
    )


def with_labels(graph, train, val=()):
    train, val = np.array(train, dtype=np.int64), np.array(val, dtype=np.int64)
    return SupervisedTarget(
        **graph.without_labels(),
        wanted=np.arange(graph.num_nodes),
        train_nodes=train,
        train_labels=graph.labels[train],
        val_nodes=val,
        val_labels=graph.labels[val],
    )


def run(name, context, graph, source=None, **settings):
    method = build(name, context, **{"max_steps": 3} | settings)
    method.fit([source or graph])
    if SPECS[name].semi_supervised:
        return method.predict(with_labels(graph, range(0, graph.num_nodes, 2)))
    return method.predict(graph.as_target())


def cora_split(cora):
    """Twenty nodes a class to train, up to thirty to validate, and the test nodes."""
    rng, is_test = np.random.default_rng(0), cora.splits == "test"
    drawn = [rng.permutation(np.flatnonzero((cora.labels == c) & ~is_test)) for c in range(7)]
    train, val = (np.concatenate([d[part] for d in drawn]) for part in (slice(20), slice(20, 50)))
    return train, val, np.flatnonzero(is_test)


def accuracy(scores, graph, nodes):
    return (scores.argmax(1).numpy() == graph.labels)[nodes].mean()


def majority(graph, nodes):
    return np.bincount(graph.labels[nodes]).max() / len(nodes)


# They learn


def linear_probe(method, cora):
    train, _, test = cora_split(cora)
    nodes = scale(method.embed(cora.as_target())[0].double().numpy())
    probe = LogisticRegression(max_iter=300).fit(nodes[train], cora.labels[train])
    return probe.score(nodes[test], cora.labels[test])


@pytest.mark.parametrize("name", SELF_SUPERVISED)
def test_self_supervised_loss_falls_and_a_linear_probe_beats_the_majority(name, context, cora):
    trained = linear_probe(build(name, context, max_steps=30), cora)
    assert trained > majority(cora, cora_split(cora)[2]) + 0.4
    # A random graph layer probes well too, so the loss has to show that training works.
    assert context.reports.figures["loss"] < 0.7 * context.reports.figures["first_loss"]
    if name == "graphmae":  # The others need hundreds of steps to pull clear of their start.
        assert trained > linear_probe(build(name, context, max_steps=1, learning_rate=1e-12), cora)


@pytest.mark.parametrize("name", ["gcn", "gat"])
def test_references_reach_75_percent_on_cora(name, context, cora):
    train, val, test = cora_split(cora)
    scores = build(name, context, max_steps=80).predict(with_labels(cora, train, val))
    assert accuracy(scores, cora, test) >= 0.75


def test_ofa_classifies_held_out_nodes_of_its_source(context, cora):
    is_test = cora.splits == "test"
    method = build("ofa", context, width=64, batch_size=64, learning_rate=1e-3, max_steps=100)
    method.fit([replace(cora, labels=np.where(is_test, UNLABELLED, cora.labels))])
    test = np.flatnonzero(is_test)
    assert accuracy(method.predict(cora.as_target()), cora, test) > majority(cora, test) + 0.3


# What holds for all of them


@pytest.mark.parametrize("name", SPECS)
@pytest.mark.parametrize(("nodes", "density"), [(1, 0), (2, 0), (3, 1), (9, 0)])
def test_tiny_and_edgeless_graphs_get_finite_scores(name, nodes, density, context):
    scores = run(name, context, toy(nodes, 2, density))
    assert scores.shape == (nodes, 2)
    assert scores.isfinite().all()


@pytest.mark.parametrize("name", SPECS)
def test_scores_follow_a_reordering_of_the_classes(name, context):
    graph, order = toy(), [1, 2, 0]
    names = tuple(TOPICS[i] for i in order)
    labels = np.argsort(order)[graph.labels]
    reordered = replace(graph, class_labels=names, class_names=names, labels=labels)
    scores = run(name, context, graph)
    assert not torch.allclose(scores, scores[:, order], atol=1e-3)
    torch.testing.assert_close(run(name, context, reordered, source=graph), scores[:, order])


@pytest.mark.parametrize("name", SPECS)
def test_a_seed_repeats_bit_for_bit_on_several_threads(name, context):
    graph, threads = toy(300), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        first, again = (run(name, context, graph, max_steps=2) for _ in range(2))
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(first, again)


@pytest.mark.parametrize("name", SPECS)
def test_another_seed_gives_other_scores(name, context):
    other = copy.copy(context)
    other.seed = 1
    assert not torch.allclose(run(name, context, toy()), run(name, other, toy()))


@pytest.mark.parametrize("name", SPECS)
def test_no_tensor_is_as_large_as_edges_times_width(name, context):
    sizes = []

    class RecordSizes(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            tensors = filter(torch.is_tensor, tree_leaves(result))
            sizes.extend(t.numel() for t in tensors if t.layout == torch.strided)
            return result

    graph = toy(300, density=0.9)
    narrow = {"ofa": {"width": 64, "hops": 1, "batch_size": 1}, "gcn": {"width": 64}}.get(name, {})
    method = build(name, context, max_steps=1, **narrow)
    target = replace(with_labels(graph, [0, 1, 2]), wanted=np.array([0]))
    for mode in (nullcontext(), RecordSizes()):  # The first pass caches the encoder's work.
        with mode:
            method.fit([graph])
            method.predict(target)
    edges = 0.9 * 100**2 if name == "ofa" else graph.edges.shape[1]
    assert max(sizes) < 32 * edges


@pytest.mark.parametrize("name", SPECS)
def test_a_diverging_loss_raises(name, context):
    with pytest.raises(FloatingPointError, match="learning_rate"):
        run(name, context, toy(), learning_rate=1e30)


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("dgi", 384 * 385 + 1 + 384 * 384),
        ("graphmae", 384 + 3 * (384 * 384 + 3 * 384) + 2 + 384 * 384),
        ("gcn", 385 * 16 + 17 * 3),
        ("gat", (384 + 3) * 64 + (64 + 3) * 3),
    ],
)
def test_parameter_counts_include_the_encoder_in_the_total(name, weights, context):
    run(name, context, toy())
    assert context.reports.parameters == (weights, weights + 22_713_216)


def test_early_stopping_waits_its_patience_and_restores_the_best_weights():
    network = torch.nn.Linear(1, 1)
    stopping, due = EarlyStopping(network, patience=2), []
    for step, loss in enumerate([3.0, 4.0, 2.0, 2.0, 5.0]):
        torch.nn.init.constant_(network.bias, step)
        stopping.observe(torch.tensor(loss))
        due.append(stopping.is_due)
    stopping.restore_best()
    assert due == [False, False, False, False, True]
    assert network.bias.item() == 2


# GCN and GAT


@pytest.mark.parametrize("name", ["gcn", "gat"])
def test_references_stop_on_the_validation_loss_and_return_its_best_epoch(name, context):
    target = with_labels(toy(density=0), range(12), range(12, 24))
    misleading = replace(target, val_labels=(target.val_labels + 1) % 3)
    scores = build(name, context, patience=4).predict(misleading)
    [loop] = context.reports.loops
    assert loop.steps < 20
    assert not loop.capped
    unvalidated = with_labels(toy(density=0), range(12))
    assert torch.equal(scores, build(name, context, epochs=loop.steps - 4).predict(unvalidated))


def test_references_decline_a_target_without_training_labels(context):
    with pytest.raises(Inapplicable, match="no labelled nodes"):
        build("gcn", context).predict(with_labels(toy(), []))


# GraphCL and GraphMAE


def view_of(augmentation, graph):
    """Each node's feature is its position plus one, so that a view shows which nodes it holds."""
    features, adjacency = torch.arange(1.0, graph.num_nodes + 1)[:, None], graph.adjacency()
    view = AUGMENTATIONS[augmentation](features, adjacency, 0.2, np.random.default_rng(0))
    assert features.count_nonzero() == graph.num_nodes
    assert adjacency.sum() == 2 * graph.num_edges
    nodes = view.features[:, 0].long().numpy() - 1
    assert np.array_equal(view.nodes[nodes >= 0], nodes[nodes >= 0])
    return nodes, view.adjacency.toarray()


def test_edge_perturbation_removes_a_tenth_of_the_edges_and_adds_as_many():
    graph = toy(300, density=0.03)
    before, (_, after) = graph.adjacency().toarray(), view_of("edge", graph)
    assert np.array_equal(after, after.T)
    assert set(after.ravel()) == {0, 1}
    assert not after.diagonal().any()
    assert (after < before).sum() / before.sum() == pytest.approx(0.1, abs=0.01)
    assert (after > before).sum() / before.sum() == pytest.approx(0.1, abs=0.01)


def test_feature_masking_blanks_a_fifth_of_the_nodes():
    nodes, adjacency = view_of("mask", toy(100))
    assert (nodes == -1).sum() == 20
    assert np.array_equal(adjacency, toy(100).adjacency().toarray())


@pytest.mark.parametrize("augmentation", ["node", "subgraph"])
def test_dropping_keeps_four_fifths_of_the_nodes_with_their_edges(augmentation):
    graph = toy(100, density=0.04)
    nodes, adjacency = view_of(augmentation, graph)
    assert len(set(nodes)) == 80
    assert np.array_equal(adjacency, graph.adjacency().toarray()[np.ix_(nodes, nodes)])
    assert (connected_components(adjacency)[0] == 1) == (augmentation == "subgraph")


@pytest.mark.parametrize("augmentation", AUGMENTATIONS)
def test_graphcl_trains_with_every_augmentation_and_survives_no_edges(augmentation, context):
    run("graphcl", context, toy(), augmentation=augmentation, max_steps=8)
    assert context.reports.figures["loss"] < context.reports.figures["first_loss"]
    assert run("graphcl", context, toy(density=0), augmentation=augmentation).isfinite().all()


def test_a_subgraph_goes_on_into_other_components():
    assert len(set(view_of("subgraph", toy(100, density=0.005))[0])) == 80


def test_info_nce_sets_each_node_against_the_other_views_nodes():
    first, second = torch.tensor([[2.0, 0], [0, 3]]), torch.tensor([[1.0, 0], [3, 4]])
    # The cosines are [[1, 0.6], [0, 0.8]], and each margin is a node's own less the other's.
    margins = np.array([1 - 0.6, 0.8 - 0, 1 - 0, 0.8 - 0.6])
    expected = np.log1p(np.exp(-margins / 0.2)).mean()
    assert info_nce(first, second, 0.2).item() == pytest.approx(expected)


@pytest.mark.parametrize("augmentation", ["node", "subgraph"])
def test_graphcl_pairs_each_node_with_itself_where_the_views_differ(
    augmentation, context, monkeypatch
):
    pairs = []
    monkeypatch.setattr(
        "zerog_methods.graphcl.method.info_nce", lambda *args: pairs.append(args) or info_nce(*args)
    )
    run("graphcl", context, toy(40, density=0), augmentation=augmentation, batch_size=16)
    for first, second, _ in pairs:  # Without edges, a node has one code in every view.
        assert len(first) == 16
        torch.testing.assert_close(first, second)
    assert len(pairs) == 3


def test_graphcl_refuses_views_that_may_share_no_node():
    with pytest.raises(ValueError, match="share no node"):
        graphcl.GraphCLSettings(augmentation="node", ratio=0.5)


def test_graphmaes_reconstruction_is_in_the_texts_space(context, cora):
    scores = build("graphmae", context, epochs=25, output="reconstruction").predict(
        cora.as_target()
    )
    test = cora_split(cora)[2]
    assert accuracy(scores, cora, test) > majority(cora, test) + 0.15


def test_graphmae_masks_half_the_nodes_and_gives_a_twentieth_of_those_other_features():
    torch.manual_seed(0)
    features = torch.arange(1.0, 401)[:, None].expand(-1, 4)
    hidden, masked = MaskedAutoencoder(4, graphmae.GraphMAESettings()).mask(features)
    assert len(masked) == 200
    assert set((hidden != features).any(1).nonzero()[:, 0].tolist()) == set(masked.tolist())
    assert (hidden == 0).all(1).sum() == 190


def test_graphmae_restores_a_node_from_its_neighbours_alone():
    network = MaskedAutoencoder(4, graphmae.GraphMAESettings(replace_rate=1))
    edgeless = attention_edges(toy(10, density=0).adjacency(), "cpu")
    # Re-masking leaves the decoder nothing, so every cosine is 0.
    assert network.loss(torch.randn(10, 4), edgeless).item() == 1


def test_graphmae_names_heads_that_do_not_divide_the_width(context):
    with pytest.raises(UsageError, match=r"graphmae.heads=5 must divide .* 384"):
        run("graphmae", context, toy(), heads=5)


# OFA


def test_ofa_has_the_papers_parameter_count_at_width_768():
    with torch.device("meta"):
        network = PromptNetwork(768, 768, ofa.OFASettings().layers)
    assert sum(weights.numel() for weights in network.parameters()) == 20_663_809


def plain_ofa_logits(network, context, examples):
    """The formula, edge by edge, on the whole 2-hop subgraph of each (graph, centre)."""
    features, edges, class_rows = [], [], []
    for graph, centre in examples:
        nodes = context.encoder.embed(graph.texts)
        subgraph = nx.ego_graph(nx.from_scipy_sparse_array(graph.adjacency()), centre, radius=2)
        row = {node: len(features) + i for i, node in enumerate(subgraph)}
        prompt = len(features) + len(row)
        classes = range(prompt + 1, prompt + 1 + graph.num_classes)
        features += [nodes[node] for node in row]
        features += [*context.encoder.embed([TASK_TEXT]), *context.encoder.embed(graph.class_texts)]
        edges += [(0, row[j], row[i]) for j, i in subgraph.to_directed().edges]
        edges += [(1, row[centre], prompt), (2, prompt, row[centre])]
        edges += [(3, prompt, c) for c in classes] + [(4, c, prompt) for c in classes]
        class_rows += classes
    h = network.projection(torch.stack(features))
    e = network.projection(context.encoder.embed(EDGE_TEXTS))
    for depth, (layer, norm) in enumerate(zip(network.layers, network.norms, strict=True)):
        messages = {}
        for r, j, i in edges:
            messages.setdefault((r, i), []).append((h[j] + e[r]).relu() @ layer.by_type[r].weight.T)
        rows = list(layer.own(h))
        for (_, i), received in messages.items():
            rows[i] = rows[i] + sum(received) / len(received)
        h = norm(torch.stack(rows))
        h = h.relu() if depth < 4 else h
    return network.head(h[class_rows])[:, 0]


def test_ofa_predicts_what_the_plain_formula_gives(context):
    method, graph = build("ofa", context, max_steps=3), toy(14, classes=4, density=0.2)
    method.fit([toy()])
    expected = plain_ofa_logits(method.network, context, [(graph, i) for i in range(14)])
    scores = method.predict(graph.as_target())
    torch.testing.assert_close(scores, expected.view(14, 4), atol=1e-4, rtol=1e-4)


def test_ofa_has_the_plain_formulas_gradients_on_a_batch_from_two_graphs(context):
    torch.manual_seed(0)
    first, second = toy(), toy(14, classes=4, density=0.2)
    network, pool = PromptNetwork(384, 8, 5), pool_graphs([first, second], context)
    centres = np.array([24 + 3, 5, 23, 24 + 6])
    subgraphs = sampled_neighbourhoods(pool.adjacency, centres, 2, 100, np.random.default_rng(0))
    wiring = wire(prompt_examples(pool, centres, subgraphs), 5, "cpu", prune=False)
    examples = [(second, 3), (first, 5), (first, 23), (second, 6)]
    fast, plain = (
        (logits, torch.autograd.grad(F.softplus(logits).mean(), list(network.parameters())))
        for logits in (
            network(pool.embeddings, context.encoder.embed(EDGE_TEXTS), wiring),
            plain_ofa_logits(network, context, examples),
        )
    )
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-3)


def test_ofa_scores_a_node_the_same_whichever_others_are_wanted(context):
    method, target = build("ofa", context, max_steps=3, nodes_per_hop=3), toy(300).as_target()
    method.fit([toy()])
    state, wanted = copy.deepcopy(method.network.state_dict()), np.array([290, 7, 9])
    expected = torch.zeros(300, 3)
    expected[wanted] = method.predict(target)[wanted]
    scores = method.predict(replace(target, wanted=wanted))
    torch.testing.assert_close(scores, expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(method.network.state_dict(), state, atol=0, rtol=0)


@pytest.fixture
def unmeasured(monkeypatch):
    """For tests that watch a fit's examples, which would include the source accuracy's."""
    monkeypatch.setattr(SourceAccuracy, "_log", lambda _: None)


@pytest.mark.usefixtures("unmeasured")
def test_ofa_visits_each_labelled_node_once_an_epoch_and_halves_its_rate(context, monkeypatch):
    batches, rates, step = [], [], Optimiser.step

    def examples(pool, centres, subgraphs):
        batches.append(centres.tolist())
        return prompt_examples(pool, centres, subgraphs)

    monkeypatch.setattr("zerog_methods.ofa.method.prompt_examples", examples)
    monkeypatch.setattr(Optimiser, "step", lambda *args: (rates.append(args[2]), step(*args)))
    partly = replace(toy(6, classes=2), labels=np.array([0, UNLABELLED, 0, 1, UNLABELLED, 1]))
    build("ofa", context, epochs=3, halve_every=2).fit([partly, toy(5)])
    epochs = [batches[i] + batches[i + 1] for i in (0, 2, 4)]
    assert [sorted(epoch) for epoch in epochs] == [[0, 2, 3, 5, 6, 7, 8, 9, 10]] * 3
    assert all(a != b for a, b in combinations(epochs, 2))
    assert rates == [1e-4] * 4 + [5e-5] * 2


@pytest.mark.usefixtures("unmeasured")
def test_ofa_stops_by_nodes_that_it_never_trains_on_and_keeps_its_best_epoch(context, monkeypatch):
    graph, trained_on, judged, states = toy(75), set(), [], []
    method = build("ofa", context, patience=2, epochs=9)
    errors, error_rate = iter([0.5, 0.25, 0.25, 0.75]), method._error_rate

    def examples(pool, centres, subgraphs):
        trained_on.update(centres.tolist())
        return prompt_examples(pool, centres, subgraphs)

    def scripted(pool, nodes, labels):
        judged.append(sorted(nodes))
        states.append(copy.deepcopy(method.network.state_dict()))
        return torch.tensor(next(errors))

    monkeypatch.setattr("zerog_methods.ofa.method.prompt_examples", examples)
    monkeypatch.setattr(method, "_error_rate", scripted)
    method.fit([graph])
    assert judged == [sorted({*range(75)} - trained_on)] * 4
    assert len(judged[0]) == 7
    assert context.reports.figures["held_out_accuracy"] == 75
    torch.testing.assert_close(method.network.state_dict(), states[1], atol=0, rtol=0)

    wrong = method.predict(graph.as_target()).argmax(1).numpy() != graph.labels
    assert error_rate(pool_graphs([graph], context), np.arange(75), graph.labels) == wrong.mean()


def test_ofa_predicts_with_its_datas_statistics_after_a_single_step(context, monkeypatch):
    graph = toy(75, density=0.03)
    method = build("ofa", context, batch_size=75, max_steps=1, learning_rate=1e-12)
    method.fit([graph])
    scores = method.predict(graph.as_target())
    method.network.train()
    monkeypatch.setattr("zerog_methods.ofa.method.wire", lambda *a, prune: wire(*a, prune=False))
    torch.testing.assert_close(scores, method.predict(graph.as_target()), atol=0.02, rtol=0.02)


@pytest.mark.parametrize("patience", [None, 3])
def test_an_interrupted_ofa_fit_ends_as_an_unbroken_one(patience, context, tmp_path, monkeypatch):
    settings = {"epochs": 3, "halve_every": 1, "nodes_per_hop": 2, "patience": patience}
    graph = toy()
    unbroken = build("ofa", context, **settings)
    unbroken.fit([graph])
    figures, taken, step = context.reports.figures, [], Optimiser.step

    def interrupt_the_fifth(*args):
        step(*args)
        taken.append(args)
        if len(taken) == 5:
            raise KeyboardInterrupt

    def fit():
        method = build("ofa", context, **settings)
        context.begin(tmp_path)
        method.fit([graph])
        return method.network.state_dict()

    monkeypatch.setenv("ZEROG_BENCH_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr(Optimiser, "step", interrupt_the_fifth)
    with pytest.raises(KeyboardInterrupt):
        fit()
    for _ in ("from the fifth step", "with no step left"):
        torch.testing.assert_close(fit(), unbroken.network.state_dict(), atol=0, rtol=0)
        assert context.reports.figures == figures
    assert len(taken) == 9 + 1


@pytest.mark.parametrize("sources", [[], [replace(toy(), labels=np.full(24, UNLABELLED))]])
def test_ofa_declines_to_run_without_labelled_sources(sources, context):
    with pytest.raises(Inapplicable, match="labelled nodes"):
        build("ofa", context).fit(sources)
