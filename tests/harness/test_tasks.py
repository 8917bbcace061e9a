"""The few-shot and link tasks, and the transforms."""

import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zerog_bench
from zerog_bench import Inapplicable, TaskContext, UsageError, read_graph
from zerog_bench.graphs import transforms
from zerog_bench.graphs.toy import toy_graph
from zerog_bench.results.packing import unpack
from zerog_bench.results.record import Sample
from zerog_bench.results.store import Store
from zerog_bench.tasks.few_shot import FewShot
from zerog_bench.tasks.link import LinkPrediction

pytestmark = pytest.mark.debug

RUN = "run --out out --source alpha --target beta"
GRAPH = toy_graph("g", ["law", "music", "finance"], per_class=20)
seeds = st.integers(0, 2**32 - 1)
in_workdir = pytest.mark.usefixtures("workdir")


def start(task, graph=GRAPH, seed=0, call="predict", **context):
    return task(graph, TaskContext(rng=np.random.RandomState(seed), call=call, **context))


def pairs_of(edges):
    return set(map(tuple, edges.T.tolist()))


def with_calls(arguments, source):
    """Adds to the class of a `plugin`, which it names as `Method`."""
    with Path(arguments.split()[1]).open("a") as file:
        file.write(source)
    return arguments


@given(seeds, st.integers(1, 6), st.booleans(), st.sampled_from([None, 15]))
def test_few_shot_training_nodes_are_never_scored(seed, shots, has_test_nodes, sample):
    splits = np.where(has_test_nodes & (np.arange(60) % 3 == 0), "test", "")
    sample = sample and Sample(size=sample, scope="test")
    task = start(FewShot, replace(GRAPH, splits=splits), seed, shots=shots, sample=sample)
    train = task.target.train_nodes
    assert np.bincount(GRAPH.labels[train]).tolist() == [shots] * 3
    assert (task.target.train_labels == GRAPH.labels[train]).all()
    assert (len(task.target.val_nodes), "test" in splits[train]) == (0, False)
    # Right on the training nodes alone.
    answer = np.eye(3)[np.where(np.isin(np.arange(60), train), GRAPH.labels, GRAPH.labels - 1)]
    for score in task.score(answer).scores.values():
        assert (score.accuracy, unpack(score.mask, 60)[train].any()) == (0, False)


def test_the_seed_draws_the_shots_and_more_shots_hold_fewer():
    one, five, other = (
        set(start(FewShot, seed=seed, shots=shots).target.train_nodes)
        for seed, shots in ((0, 1), (0, 5), (1, 5))
    )
    assert one < five != other


def test_a_class_that_cannot_spare_the_shots_is_noted():
    graph = replace(GRAPH, labels=np.where(np.arange(60) < 43, GRAPH.labels, -1))
    task = start(FewShot, graph, shots=5)
    assert np.bincount(task.target.train_labels).tolist() == [5, 5, 2]
    assert "1 of 3 classes had fewer than 5" in task.score(np.ones((60, 3))).notes[0]
    with pytest.raises(Inapplicable, match="fewer --shots"):
        start(FewShot, shots=20)


def test_embed_is_given_no_labels_and_its_vectors_go_to_the_nearest_prototype():
    task = start(FewShot, call="embed", shots=2)
    assert not hasattr(task.target, "train_labels")
    # The classes lie 120° apart, at lengths that a dot product would be misled by.
    angles = GRAPH.labels * 2 * np.pi / 3
    nodes = np.stack([np.cos(angles), np.sin(angles)], axis=1) * 100.0 ** GRAPH.labels[:, None]
    assert task.score((nodes, np.zeros((3, 2)))).scores["all"].accuracy == 100
    assert task.score((np.ones((60, 2)), None)).scores["all"].accuracy == pytest.approx(100 / 3)
    with pytest.raises(UsageError, match="a row for each of the 60 nodes"):
        task.score((nodes[:5], None))


@given(seeds)
def test_no_held_out_edge_is_left_in_either_direction(seed):
    target = start(LinkPrediction, seed=seed).target
    everything, seen, asked = map(pairs_of, (GRAPH.edges, target.edges, target.pairs))
    held_out = asked & everything
    assert len(asked) == target.pairs.shape[1] == 2 * len(held_out) == 2 * (GRAPH.num_edges // 10)
    assert seen == everything - held_out - {(b, a) for a, b in held_out}
    assert pairs_of(np.stack(target.adjacency().nonzero())) == seen
    assert all(a < b for a, b in asked)


def test_the_order_of_the_pairs_tells_nothing():
    graph = toy_graph("large", ["law", "music"], per_class=2000)
    task = start(LinkPrediction, graph, call="predict_links")
    for guess in (np.arange(task.target.pairs.shape[1]), np.zeros(task.target.pairs.shape[1])):
        assert task.score(guess).scores["test"].roc_auc == pytest.approx(50, abs=5)


def test_link_metrics_match_a_hand_calculation():
    task = start(LinkPrediction, GRAPH.with_edges([range(20), range(1, 21)]), call="predict_links")
    is_edge = np.array([b == a + 1 and b <= 20 for a, b in task.target.pairs.T])
    scores = np.empty(4)
    scores[is_edge], scores[~is_edge] = [4, 2], [3, 1]  # Ranked edge, other, edge, other.
    expected = {"roc_auc": 75, "average_precision": 100 * (1 + 2 / 3) / 2}
    assert task.score(scores).scores["test"].metrics == pytest.approx(expected)
    with pytest.raises(UsageError, match="4 finite scores"):
        task.score(scores[:3])


@pytest.mark.parametrize("edges", [[[0], [1]], np.triu_indices(60, 1)], ids=["few", "complete"])
def test_a_graph_without_edges_or_non_edges_to_spare_is_skipped(edges):
    with pytest.raises(Inapplicable):
        start(LinkPrediction, GRAPH.with_edges(edges))


@in_workdir
def test_every_method_gets_the_same_held_out_edges_of_a_seed(cli, plugin):
    spy = """
def embed(self, target):
    self.context.report(edges=target.edges, pairs=target.pairs)
    return np.random.rand(target.num_nodes, 4), None
Method.embed = embed
"""
    one = with_calls(plugin("one", fit="np.random.rand(9)"), spy)
    two = with_calls(plugin("two", uses_seed=False, uses_sources=False), spy)
    assert cli(f"{RUN} --task link --seed 0 --seed 1 {one} {two}").status == 0
    seen = {(r.cell.method, r.cell.seed): r.figures for r in Store(Path("out")).records()}
    assert seen["one", 0] == seen["two", 0] != seen["one", 1] == seen["two", 1]
    edges, pairs = (pairs_of(np.array(seen["one", 0][name])) for name in ("edges", "pairs"))
    assert not edges & (pairs | {(b, a) for a, b in pairs})


@in_workdir
def test_the_link_baselines_score_as_their_definitions_say(tiny_encoder):
    methods = ["common-neighbours", "text-cosine", "sbert"]
    settings = {"encoder": tiny_encoder}
    cells = zerog_bench.run(
        methods=methods,
        targets="beta",
        task="link",
        settings=settings,
        out="out",
        precision="fp32",
        debug=True,
    )
    cells, beta = cells.set_index("method"), read_graph("data/beta")
    assert (set(cells.metric), cells.accuracy.isna().all()) == ({"roc_auc"}, True)
    shared, cosine, embedded = (
        pd.read_csv(f"out/predictions/{cells.record[method]}.csv") for method in methods
    )
    graph = nx.Graph(beta.edges.T.tolist())
    graph.remove_edges_from(zip(shared.source, shared.target, strict=True))
    pairs = zip(shared.source, shared.target, strict=True)
    assert list(shared.score) == [len(list(nx.common_neighbors(graph, *pair))) for pair in pairs]
    vectors = zerog_bench.Context(tiny_encoder).encoder.embed(beta.texts).numpy()
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = (vectors[cosine.source] * vectors[cosine.target]).sum(axis=1)
    np.testing.assert_allclose([cosine.score, embedded.score], [expected] * 2, atol=1e-3)


@in_workdir
@pytest.mark.parametrize("suite", ["few-shot", "links", "robustness"])
def test_every_method_of_the_suites_runs_and_gets_into_its_table(suite, tiny_encoder):
    settings = {f"{owner}encoder": tiny_encoder for owner in ("", "bert.", "roberta.", "e5.")}
    settings |= {f"{m}.max_steps": 1 for m in ("zerog", "dgi", "graphcl", "graphmae", "gcn", "gat")}
    split = {"sources": "alpha", "targets": "beta", "seeds": 0}
    cells = zerog_bench.run(suite, settings=settings, out="out", debug=True, **split)
    assert set(cells.status) == {"ok"}
    name = {"few-shot": "few-shot-5", "links": "link"}.get(suite, suite)
    table = pd.read_csv(f"out/tables/{name}.csv", index_col=0)
    assert set(cells.method) <= set(table.index)
    assert len(zerog_bench.run(suite, dry_run=True).target.unique()) == 9


@in_workdir
def test_a_method_that_cannot_answer_a_task_is_skipped_before_its_fit(cli, plugin, calls):
    outcome = cli(f"{RUN} --task link {plugin('guess')} --method gcn")
    assert (outcome.status, calls()) == (0, [])
    assert "guess has no predict_links(target) or embed(target)" in outcome.err
    assert "gcn needs labels of the target" in outcome.err


@in_workdir
def test_a_semi_supervised_method_competes_in_few_shot_and_is_a_reference_in_zero_shot(cli, plugin):
    counts = "self.context.report(labels=len(target.train_nodes) + len(target.val_nodes))"
    line = f"{RUN} {plugin('learns', predict=counts, semi_supervised=True)}"
    cli(line)
    cli(f"{line} --task few-shot --shots 2")
    cells = zerog_bench.load_results("out").set_index("task")
    assert json.loads(cells.figures["few-shot"]) == {"labels": 8}
    tables = zerog_bench.build_tables("out")
    blocks = [tables[name].lines[-1].block for name in ("in-domain", "few-shot-2")]
    assert blocks == ["Semi-supervised", ""]


@given(seeds, st.sampled_from([0, 0.25, 1]))
def test_rewiring_replaces_that_share_of_the_edges(seed, share):
    rewired = transforms.rewire(GRAPH, share, np.random.RandomState(seed))
    old, new = pairs_of(GRAPH.edges), pairs_of(rewired.edges)
    assert len(new) == len(old)
    assert len(new - old) == 2 * round(share * GRAPH.num_edges)
    assert new == {(b, a) for a, b in new if a != b}


@in_workdir
def test_transforms_change_the_target_alone_and_share_one_fit(cli, plugin, calls):
    sees = """
    words = max(len(text.split()) for text in target.texts)
    self.context.report(seen=[target.name, target.num_edges, words, target.class_texts[0]])
    """
    fit = "assert sources[0].num_edges and len(sources[0].texts[0].split()) == 4"
    options = "--transform none --transform names-only --transform no-edges --transform words=02"
    assert cli(f"{RUN} {plugin('guess', fit=fit, predict=sees)} {options}").status == 0
    seen = {r.cell.transform: r.figures["seen"] for r in Store(Path("out")).records()}
    edges, text = read_graph("data/beta").num_edges, "music. Notes about music."
    assert seen == {
        "": ["beta", edges, 4, text],
        "names-only": ["beta", edges, 4, "music"],
        "no-edges": ["beta", 0, 4, text],
        "words=2": ["beta", edges, 2, text],
    }
    assert calls().count("guess fit 0") == 1


@in_workdir
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--task links", "Did you mean 'link'"),
        ("--shots 5", "Add --task few-shot"),
        ("--task few-shot --shots 0", "greater than 0"),
        ("--task link --max-test-nodes 5", "scores no nodes"),
        ("--transform no-edge", "Did you mean 'no-edges'"),
        ("--transform no-edges=1", "takes no value"),
        ("--transform rewire", "needs a value"),
        ("--transform rewire=50", "less than or equal to 1"),
        ("--transform rewire=nan", "is refused"),
        ("--transform words=1.5", "valid integer"),
    ],
)
def test_a_bad_task_or_transform_is_explained_before_any_cell(cli, arguments, message):
    outcome = cli(f"{RUN} --method sbert {arguments}")
    assert (outcome.status, Path("out").exists()) == (2, False)
    assert message in outcome.err


FAULTY = """
from dataclasses import replace
from zerog_bench import *

class Own:
    def __init__(self, graph, context):
        self.target = {target}
    def score(self, answer):
        return {metrics}

def change(graph, value, rng):
    return {changed}

@hookimpl
def zerog_tasks():
    return [TaskSpec("own", Own, ["size"])]

@hookimpl
def zerog_transforms():
    return [TransformSpec("change", change)]
"""
SOUND = {"target": "graph.as_target()", "metrics": "{'size': 1}", "changed": "graph"}


@in_workdir
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"target": "graph"}, "which has no labels"),
        ({"metrics": "{'other': 1}"}, "holds size"),
        ({"metrics": "{'size': float('nan')}"}, "finite numbers"),
        ({"metrics": "1"}, "a dict"),
        ({"changed": "replace(graph, labels=graph.labels[::-1])"}, "same name, nodes"),
    ],
)
def test_a_faulty_task_or_transform_fails_its_cell_with_the_cause(plugin, fault, message):
    plugin("guess")
    Path("own.py").write_text(FAULTY.format(**SOUND | fault))
    zerog_bench.register("own.py", "plugin_guess.py")
    cells = zerog_bench.run(methods="guess", targets="beta", task="own", transforms="change")
    assert (cells.status.item(), message in cells.reason.item()) == ("failed", True)


@in_workdir
def test_an_edit_to_a_task_reruns_its_cells_and_its_results_are_not_compared(cli, plugin):
    line = f"{RUN} --plugin own.py --task own"
    Path("own.py").write_text(FAULTY.format(**SOUND))
    cli(f"{line} {plugin('one')} {plugin('two')}")
    Path("own.py").write_text(FAULTY.format(**SOUND | {"metrics": "{'size': 2}"}))
    assert "not compared: they differ in task" in cli(f"{line} {plugin('two')}").out
    assert list(zerog_bench.load_results("out").score) == [1, 2]


@in_workdir
def test_check_passes_a_task_whose_answers_are_not_numbers(cli, plugin):
    plugin("names", predict="scores = ['a class'] * target.num_nodes")
    Path("own.py").write_text(FAULTY.format(**SOUND))
    outcome = cli("check names --plugin plugin_names.py --plugin own.py --task own")
    assert (outcome.status, outcome.out.count("cannot be compared")) == (0, 2)


@in_workdir
def test_check_tries_the_task_that_it_is_given(cli, plugin):
    wrong = "Method.embed = lambda self, target: (np.ones((3, 2)), None)"
    with_calls(plugin("guess"), wrong)
    assert cli("check guess --plugin plugin_guess.py --transform no-edges").status == 0
    outcome = cli("check guess --plugin plugin_guess.py --task link")
    assert outcome.status == 1
    assert "failed  the task can score the answer: embed returned" in outcome.out
