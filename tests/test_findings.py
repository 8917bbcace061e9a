"""The sentences of docs/results.md hold in the published records."""

from pathlib import Path

import pytest

from zerog_bench import build_tables, load_results

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "results.md").read_text("utf-8")
ATTUNE, SBERT = "attune (all-MiniLM-L6-v2)", "sbert (all-MiniLM-L6-v2)"
SHORT, UNTRAINED = "zerog (max_steps=10)", "zerog-untrained"
IN_DOMAIN = ["cora", "citeseer", "amazon-beauty", "amazon-toys"]


@pytest.fixture(scope="module")
def tables():
    return {name: table.frame for name, table in build_tables(leaderboard=True).items()}


@pytest.fixture(scope="module")
def board(tables):
    return tables["leaderboard"].drop(columns="seeds")


@pytest.fixture(scope="module")
def cells():
    return load_results(leaderboard=True)


def test_full_training_loses_in_every_seed_and_ten_steps_change_little(tables, board, cells):
    plain = cells.settings.str.contains('"predict_rounds": null')
    full = cells[(cells.method == "zerog") & (cells.epochs == 3) & plain]
    cost = full.target.map(board.loc[UNTRAINED].rename(lambda c: c.split()[0]).to_dict())
    cost -= full.accuracy
    assert len(cost) == 9
    assert (cost > 0).all()
    cost = cost.groupby(full.target).mean()
    within = cost[["amazon-beauty", "amazon-toys"]]
    across = cost.drop(within.index)
    assert f"cost {across.min():.1f} to {across.max():.1f} points across domains" in PAGE
    assert f"and {within.min():.1f} to {within.max():.1f} within one" in PAGE
    for name in ("in-domain", "cross-domain"):
        scores = tables[name].drop(columns="seeds", errors="ignore")
        assert (scores.loc[SHORT] - scores.loc[UNTRAINED]).abs().max() < 0.2


def test_zerog_against_the_baselines(tables, board):
    ahead = board.loc[UNTRAINED] > board.loc[SBERT]
    assert list(ahead.index[ahead]) == [*IN_DOMAIN, "mean"]
    similarity = board.loc[[SBERT, "bert", "roberta", "e5"]]
    zerog = board.loc[["zerog", SHORT, UNTRAINED]]
    assert (zerog.min() > similarity.max())[IN_DOMAIN].all()
    ahead = (similarity > zerog.max()).filter(like="wikispeedia").all(axis="columns")
    assert list(ahead.index[ahead]) == [SBERT, "e5"]
    curve = tables["sensitivity"]["wikispeedia"]
    assert "predict_rounds=2" in curve.idxmax()
    for name in ("in-domain", "cross-domain"):
        scores = tables[name].drop(columns="seeds", errors="ignore")
        best = scores.loc[["dgi", "graphcl", "graphmae", "ofa"]].max()
        assert not (best >= scores.loc["majority class"] + 2).any()
    behind = board.loc[["gcn", "gat"]] - board.loc[SHORT]
    assert behind["citeseer"].max() < 5
    assert behind[["cora", "amazon-toys"]].min(axis=None) > 10


def test_the_ablations(tables):
    def loss(variant):
        changes = tables["ablations"].loc[f"zerog-{variant} (change)", IN_DOMAIN]
        return -changes

    assert loss("no-aggregation").min() > 5
    assert loss("no-norm").min() > 20
    prompt, tuning = loss("no-prompt"), loss("full-tuning")
    assert f"at most {prompt.max():.1f}, and costs {-prompt['citeseer']:.1f} on" in PAGE
    assert f"it is {tuning.min():.1f} to {tuning.max():.1f} points behind" in PAGE


def test_attune_against_the_other_methods(board, cells):
    assert set(board.drop(["gcn", "gat"]).idxmax()) == {ATTUNE}
    assert board.filter(like="zerog", axis=0)["mean"].idxmax() == SHORT
    lead = board.loc[ATTUNE] - board.loc[SHORT]
    held_out = lead[["cora", "citeseer", "amazon-beauty"]].mean()
    seconds = cells.set_index(["method", "encoder", "target"]).predict_seconds
    assert f"on average {held_out:.1f} points above" in PAGE
    assert f"at most {(seconds['attune'] / seconds['sbert']).max():.2f} times as long" in PAGE
