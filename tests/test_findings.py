"""The sentences of docs/results.md hold in the published records."""

from pathlib import Path

import numpy as np
import pytest

from zerog_bench import build_tables
from zerog_bench.results.published import published_records

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "results.md").read_text("utf-8")
ATTUNE, SBERT = "attune (all-MiniLM-L6-v2)", "sbert (all-MiniLM-L6-v2)"
TWO_ENCODERS = "attune (all-MiniLM-L6-v2 + e5-small-v2)"
UNTRAINED, MAJORITY = "zerog-untrained", "majority class"
CITATION, PRODUCTS = ["cora", "citeseer"], ["amazon-beauty", "amazon-toys"]
IN_DOMAIN = CITATION + PRODUCTS


def span(values):
    return f"{values.min():.1f} to {values.max():.1f}"


@pytest.fixture(scope="module")
def tables():
    return {name: table.frame for name, table in build_tables(leaderboard=True).items()}


@pytest.fixture(scope="module")
def board(tables):
    return tables["leaderboard"].drop(columns="seeds")


@pytest.fixture(scope="module")
def records():
    """Those of the main tables."""
    return [
        record
        for record in published_records()
        if record.cell.task == "zero-shot" and not (record.cell.transform or record.listing.grid)
    ]


def test_training_loses_in_every_seed(tables, board, records):
    fits = [
        record
        for record in records
        if record.cell.method == "zerog" and record.listing.splits[0].kind == "in-domain"
    ]
    assert [record.training.epochs for record in fits] == [3] * 12
    assert all(r.scores["test"].accuracy < board.loc[UNTRAINED, r.cell.target] for r in fits)
    across = tables["cross-domain"][IN_DOMAIN]
    assert f"cost those targets {span(across.loc[UNTRAINED] - across.loc['zerog'])} points" in PAGE
    assert (board.loc[UNTRAINED] - board.loc["zerog"])[IN_DOMAIN].idxmax() == "cora"
    change = across.loc["zerog (change)"]
    assert list(change[PRODUCTS].round()) == [-1, -1]
    assert f"the citation targets gain {span(change[CITATION])}" in PAGE


def test_webkb(board, records):
    web = board.filter(like="webkb").drop(["gcn", "gat"])
    lead = (web - web.loc[MAJORITY]).max(axis="columns")
    assert list(lead.index[lead >= 3]) == [TWO_ENCODERS, "e5"]
    assert board.filter(like="webkb").mean(axis="columns").idxmax() == "e5"
    shares = [
        np.bincount(predicted := record.predicted_classes()).max() / len(predicted)
        for record in records
        if record.cell.method == "zerog" and "webkb" in record.cell.target
        if "cora" in record.cell.sources
    ]
    assert len(shares) == 12
    assert f"on average {np.mean(shares):.0%} of the nodes" in PAGE


def test_zerog_against_the_baselines(tables, board):
    similarity = board.loc[[SBERT, "bert", "roberta", "e5"]].max()
    beauty, toys = (board.loc["zerog"] - similarity)[PRODUCTS]
    assert 0 < beauty < 0.5 < 2 < toys
    assert (board.loc["zerog"] < board.loc[SBERT]).filter(regex="cora|citeseer|wikispeedia").all()
    assert (board.loc[UNTRAINED] > similarity)[IN_DOMAIN].all()
    assert "predict_rounds=2" in tables["sensitivity"]["wikispeedia"].idxmax()

    weak = board.loc[["dgi", "graphcl", "graphmae", "ofa"]]
    behind = board.loc["zerog"] <= weak.max()
    assert list(behind.index[behind]) == ["webkb-texas (from co-purchase)"]
    above = (weak > board.loc[MAJORITY]).stack()
    assert list(above.index[above]) == [("ofa", "citeseer")]
    assert (board.loc["GraphMAE (reconstruction)"] > board.loc["zerog"])[CITATION].all()
    assert (board.loc[["gcn", "gat"]] - board.loc["zerog"])[IN_DOMAIN].min(axis=None) > 8

    cora = build_tables(leaderboard=True, tables="in-domain", nodes="all")["in-domain"].frame.cora
    assert f"our ZeroG scores {cora['zerog']:.1f}, " in PAGE
    assert f"untrained, it scores {cora[UNTRAINED]:.1f}." in PAGE


def test_ofa_learnt_its_sources(records):
    held_out = [r.figures["held_out_accuracy"] for r in records if r.cell.method == "ofa"]
    page = (DOCS / "leaderboard.md").read_text("utf-8")
    assert f"reached {min(held_out):.0f} to {max(held_out):.0f}%" in page
    assert not any(record.training.capped for record in records if record.training)


def test_the_ablations(tables):
    def loss(variant):
        return -tables["ablations"].loc[f"zerog-{variant} (change)", PRODUCTS]

    assert f"targets lose {span(loss('no-aggregation'))} points" in PAGE
    assert f"they lose {span(loss('no-norm'))} |" in PAGE
    beauty, toys = loss("no-prompt")
    assert f"adds {beauty:.1f} on Amazon Beauty, and costs {-toys:.1f} on Amazon Toys" in PAGE
    beauty, toys = loss("full-tuning")
    assert f"by {toys:.1f} points. On Amazon Beauty, its loss of {beauty:.1f} is" in PAGE


def test_attune_against_the_other_methods(board):
    rivals = board.drop(["gcn", "gat", TWO_ENCODERS]).dropna(subset="mean")
    assert set(rivals.filter(regex="^(?!webkb)").idxmax()) == {ATTUNE}
    assert f"adds {board['mean'][TWO_ENCODERS] - board['mean'][ATTUNE]:.1f} points to its" in PAGE


def test_what_the_answers_buy(board):
    published = board.filter(regex="^LLM", axis="index")[CITATION]
    change = published - board.loc[SBERT, CITATION]
    assert f"gain {span(change.cora)} points on Cora, and lose {span(-change.citeseer)} on" in PAGE
    assert (published < board.loc[ATTUNE, CITATION]).all(axis=None)
    change = board.filter(like="Attune-LLM", axis="index") - board.loc[ATTUNE]
    assert all(f"adds {gain:.1f} points to it on Cora" in PAGE for gain in change.cora)
    assert change.citeseer.between(-0.5, 0).all()


def test_the_rows_that_ask_a_language_model_are_one_block():
    lines = build_tables(leaderboard=True, tables="leaderboard")["leaderboard"].lines
    blocks = [line.block for line in lines]
    assert blocks[-10:] == ["Asks a language model"] * 8 + ["Semi-supervised"] * 2
    assert not any(blocks[:-10])
