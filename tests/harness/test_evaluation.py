from dataclasses import fields, replace

import numpy as np
import pytest

from zerog_bench import Inapplicable, TaskContext, UsageError
from zerog_bench.graphs.toy import toy_graph
from zerog_bench.results.packing import unpack_integers
from zerog_bench.results.record import Sample
from zerog_bench.tasks.classification import score
from zerog_bench.tasks.zero_shot import ZeroShot

GRAPH = toy_graph("g", ["law", "music"], per_class=200)


def zero_shot(graph, sample=None, labels_seed=None, **more):
    supervised = {} if labels_seed is None else {"seed": labels_seed, "semi_supervised": True}
    return ZeroShot(
        graph, TaskContext(rng=None, call="predict", sample=sample, **supervised, **more)
    )


def with_splits(**ranges):
    splits = np.full(GRAPH.num_nodes, "", dtype="U5")
    for name, nodes in ranges.items():
        splits[nodes] = name
    return replace(GRAPH, splits=splits)


def test_scores_match_a_hand_calculation():
    labels, predictions = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 3, 1, -1, 2])
    result = score(predictions, labels, np.arange(6) < 5)
    assert (result.accuracy, result.baseline["accuracy"], result.abstention) == (60, 60, 20)
    # F1 is 4/5 for class 0 and 2/3 for class 1. Classes 2 and 3 have no scored node.
    assert result.macro_f1 == pytest.approx(100 * (4 / 5 + 2 / 3) / 2)
    assert result.baseline["macro_f1"] == pytest.approx(100 * (3 / 4 + 0) / 2)


def test_a_target_carries_no_labels():
    target = zero_shot(GRAPH).target
    assert not {"labels", "splits", "train_labels"} & {field.name for field in fields(target)}


def test_unlabelled_nodes_are_never_scored():
    graph = replace(with_splits(test=np.r_[0:10]), labels=np.where(np.arange(400) < 4, -1, 0))
    scored = zero_shot(graph).scored.masks
    assert (scored["test"].sum(), scored["all"].sum()) == (6, 396)
    assert zero_shot(replace(graph, splits=GRAPH.splits)).scored.masks["test"].sum() == 396


def test_drawn_labels_come_from_outside_the_test_set_and_are_never_scored():
    evaluation = zero_shot(with_splits(test=np.r_[0:100, 200:390]), labels_seed=0)
    target = evaluation.target
    assert np.bincount(target.train_labels).tolist() == [20, 10]
    assert np.bincount(target.val_labels, minlength=2).tolist() == [30, 0]
    given = np.r_[target.train_nodes, target.val_nodes]
    assert not evaluation.scored.masks["all"][given].any()
    assert (evaluation.scored.masks["test"].sum(), evaluation.scored.masks["all"].sum()) == (
        290,
        340,
    )


def test_no_more_than_half_a_class_is_drawn_and_the_seed_decides_which():
    graph = toy_graph("g", ["law", "music"], per_class=51)
    one, other = (zero_shot(graph, labels_seed=seed).target for seed in (0, 1))
    assert (len(one.train_nodes), len(one.val_nodes)) == (40, 10)
    assert set(one.train_nodes) != set(other.train_nodes)


def test_a_graphs_own_training_nodes_are_used():
    graph = with_splits(train=[0, 200], val=[1, 201], test=np.r_[5:100])
    target = zero_shot(graph, labels_seed=0).target
    assert (target.train_nodes.tolist(), target.val_nodes.tolist()) == ([0, 200], [1, 201])


def test_a_graph_of_test_nodes_alone_has_no_semi_supervised_cell():
    with pytest.raises(Inapplicable):
        zero_shot(with_splits(test=np.r_[0:400]), labels_seed=0)


def test_a_sample_is_the_same_for_zero_shot_and_semi_supervised_methods():
    sample = Sample(size=50, scope="test")
    plain, supervised = (
        zero_shot(GRAPH, sample),
        zero_shot(GRAPH, sample, labels_seed=3),
    )
    assert np.flatnonzero(plain.scored.masks["test"]).tolist() == plain.target.wanted.tolist()
    assert len(plain.target.wanted) == 50
    assert (plain.scored.masks["test"] == supervised.scored.masks["test"]).all()


def test_nan_is_an_abstention_only_where_declared():
    def decide(may_abstain):
        nodes = zero_shot(GRAPH, may_abstain=may_abstain).score(scores).nodes
        return unpack_integers(nodes.predicted)

    scores = np.tile([0.0, 1.0], (400, 1))
    scores[7] = np.nan
    assert decide(may_abstain=True)[6:9].tolist() == [1, -1, 1]
    with pytest.raises(UsageError, match="NaN"):
        decide(may_abstain=False)
    scores[8, 0] = np.nan
    with pytest.raises(UsageError, match="NaN"):
        decide(may_abstain=True)
