"""The one table that a run prints."""

import re

import pytest

from zerog_bench.reporting import write_report


@pytest.fixture(autouse=True)
def no_figures(plugins):
    plugins.specs = {name: spec for name, spec in plugins.specs.items() if "figure" not in name}


def titles(text):
    return re.findall(r"^([a-z][\w-]*): ", text, re.MULTILINE)


@pytest.fixture
def runs(record):
    """The records of several runs into one folder. The method `new` scores 77 in each."""

    def new(cell=None, **rest):
        made = record("new", 77, **rest)
        return made.model_copy(update={"cell": made.cell.model_copy(update=cell or {})})

    five_shot = {"task": "few-shot", "shots": 5}
    grid = {"settings": {"k": 1}, "listing": {"grid": {"k": 1}}}
    return {
        "earlier": [record(target=target) for target in ("cora", "pubmed")],
        "both kinds": [new(), new(sources=("p-home",)), new(sources=("p-tech",))],
        "away": [new(sources=("p-home",))],
        "ablation": [new(listing={"ablation_of": "zerog"})],
        "task": [new(five_shot)],
        "grid": [new(**grid)],
        "transform": [new(), new({"transform": "no-edges"})],
        "transform alone": [new({"transform": "no-edges"})],
        "grid of a task": [new(five_shot, **grid)],
        "grid of a transform": [new({"transform": "no-edges"}, **grid)],
    }


@pytest.mark.parametrize(
    ("run", "alone", "after_another"),
    [
        ("both kinds", "cross-domain", "leaderboard"),
        ("away", "cross-domain", "leaderboard"),
        ("ablation", "in-domain", "in-domain"),
        ("task", "few-shot-5", "few-shot-5"),
        ("grid", "sensitivity", "sensitivity"),
        ("transform", "robustness", "robustness"),
        ("transform alone", "robustness", "robustness"),
        ("grid of a task", "sensitivity", "sensitivity"),
        ("grid of a transform", "sensitivity", "sensitivity"),
    ],
)
def test_one_table_is_returned_and_holds_the_runs_scores(
    runs, folder_of, run, alone, after_another, caplog
):
    first = write_report(folder_of(*runs[run]))
    second = write_report(folder_of(*runs["earlier"], *runs[run]), latest=runs[run])
    assert (titles(first), titles(second)) == ([alone], [after_another])
    assert "77.00" in first
    assert "77.00" in second
    assert caplog.messages == []


def test_the_latest_records_change_no_file(runs, folder_of):
    folder = folder_of(*runs["earlier"], *runs["task"])

    def files():
        return {path.name: path.read_bytes() for path in (folder / "tables").iterdir()}

    assert titles(write_report(folder)) == ["leaderboard"]
    before = files()
    write_report(folder, latest=runs["task"])
    assert files() == before
    assert {"timing.txt", "datasets.txt", "few-shot-5.txt", "in-domain.txt"} < set(before)


def test_a_run_of_failures_shows_them(runs, record, folder_of):
    failed = record("new", sources=("p-home",), status="failed")
    text = write_report(folder_of(*runs["earlier"], failed), latest=[failed])
    assert re.search("new .*failed", text)
