"""`data export` and `score`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import zerog_bench
from zerog_bench import UNLABELLED, UsageError
from zerog_bench.graphs.toy import toy_graph

SCORE = "score s.toml answers --name Theirs"
BETA = toy_graph("beta", ["music", "medicine", "finance", "law"])  # Twelve nodes of each in turn.


@pytest.fixture(autouse=True)
def suite(workdir):
    splits = '{ target = "beta", sources = ["alpha"] }, { target = "gamma", sources = ["beta"] }'
    Path("s.toml").write_text(f"splits = [{splits}]")
    Path("answers").mkdir()


def answers():
    """Right on the first 24 nodes, wrong on the next 12, and silent on the last 12."""
    predictions = ["music"] * 12 + ["medicine"] * 12 + ["law"] * 12
    return pd.DataFrame({"id": range(36), "prediction": predictions})


def test_only_graphs_that_are_no_targets_are_exported_with_labels(cli):
    outcome = cli("data export s.toml --out all")
    assert (outcome.status, "no labels: beta" in outcome.err) == (0, True)
    unlabelled = {
        f.name: (zerog_bench.read_graph(f).labels == UNLABELLED).all()
        for f in Path("all").iterdir()
    }
    assert unlabelled == {"alpha": False, "beta": True, "gamma": True}
    assert zerog_bench.read_graph("all/beta").texts == BETA.texts
    assert zerog_bench.export_graphs("s.toml", "one", targets="gamma") == {"gamma": [("beta",)]}
    assert zerog_bench.read_graph("one/beta").labels.tolist() == BETA.labels.tolist()
    assert cli("data export s.toml --out all").status == 2


@pytest.mark.parametrize(
    "write",
    [
        lambda frame: frame.iloc[::-1].to_csv("answers/beta.csv", index=False),
        lambda frame: frame.to_csv("answers/beta.CSV", sep=";", encoding="utf-8-sig"),
        lambda frame: (
            frame.set_index("id").reindex(range(48)).to_csv("answers/beta.csv", na_rep="NA")
        ),
        lambda frame: frame.astype({"id": float}).to_csv("answers/beta.csv.gz"),
        lambda frame: frame.set_index("id").reindex(range(48)).to_parquet("answers/beta.parquet"),
    ],
)
def test_answers_are_scored_in_any_order_and_a_missing_node_abstains(cli, write):
    write(answers())
    Path("answers/README.md").write_text("Notes.")
    outcome = cli(SCORE, "--trained-on", "a private corpus")
    assert (outcome.status, "no answers for gamma" in outcome.err) == (0, True)
    assert all(text in outcome.out for text in ("Theirs", "50.00", "a private corpus"))
    (row,) = zerog_bench.load_results("results/s").itertuples()
    assert (row.accuracy, row.abstention, pd.isna(row.source_overlap)) == (50, 25, True)
    by_class = zerog_bench.build_tables("results/s", tables="per-class")["per-class"].frame
    assert by_class.loc["Theirs"].tolist() == [50, 100, 100, 0, 0]


POSITIONS = np.repeat([0, 1, 3, -1], 12)
SCORES = np.where(POSITIONS[:, None] < 0, np.nan, np.eye(4)[POSITIONS])


@pytest.mark.parametrize(
    "given",
    [answers(), answers().set_index("id").prediction, POSITIONS, SCORES, torch.tensor(SCORES)],
)
def test_frames_and_arrays_score_as_files_do(given):
    (row,) = zerog_bench.score("s.toml", {"beta": given}, name="Theirs").itertuples()
    assert (row.accuracy, row.abstention) == (50, 25)


@pytest.mark.parametrize("given", [POSITIONS[:-1], POSITIONS + 1, SCORES.T, POSITIONS / 2])
def test_an_array_of_another_shape_or_range_is_refused(given):
    with pytest.raises(UsageError, match="48 × 4 scores"):
        zerog_bench.score("s.toml", {"beta": given}, name="Theirs")


@pytest.mark.parametrize(
    ("file", "rows", "more", "cause"),
    [
        ("gamma.csv", "0,weather\n99,weather", "", "row 3: the id '99' is no node"),
        ("gamma.csv", "0,weather\n0,weather", "", "row 3: the id '0' is given twice"),
        ("gamma.csv", "0,2", "", "row 2: the prediction '2' is no class"),
        ("gama.csv", "0,weather", "", "Did you mean 'gamma'"),
        ("beta.0.csv", "0,law", "", "answered twice"),
        ("gamma.csv", "0,weather", "--trained-on alpha,Gamma", "trained on"),
        ("gamma.csv", "0,weather", "--trained-on copy", "among its own sources"),
        ("gamma.csv", "0,weather", "--name zerog", "no registered method"),
    ],
)
def test_faulty_answers_are_refused_and_nothing_is_stored(cli, file, rows, more, cause):
    zerog_bench.write_graph(BETA, "data/copy")
    answers().to_csv("answers/beta.csv")
    Path("answers", file).write_text(f"id,prediction\n{rows}\n")
    outcome = cli(f"{SCORE} {more}")
    assert (outcome.status, cause in outcome.err, Path("results").exists()) == (2, True, False)


def test_seeds_are_averaged_and_replace_answers_without_one():
    zerog_bench.score("s.toml", {"beta": POSITIONS}, name="Theirs")
    for seed, given in enumerate([np.zeros(48, int), BETA.labels]):
        zerog_bench.score("s.toml", {("beta", seed): given}, name="Theirs")
    assert zerog_bench.load_results("results/s").accuracy.tolist() == [25, 100]


@pytest.mark.debug
def test_what_predict_writes_scores_as_the_run_does_and_can_be_tested_against_it(cli, plugin):
    ids = ("=1+1", "007", *BETA.ids[2:])
    zerog_bench.write_graph(replace(BETA, ids=ids), "data/odd")
    Path("s.toml").write_text('splits = [{ target = "odd" }]')
    own = plugin("guess", uses_sources=False)
    cli("data export s.toml --out graphs")
    cli(f"predict graphs/odd {own} --out answers/odd.csv")
    assert (cli(SCORE).status, cli(f"run s.toml {own}").status) == (0, 0)
    test = zerog_bench.build_tables("results/s", against="guess")["paired-test"].frame
    assert test.loc["Theirs"].tolist() == [0, 1]
