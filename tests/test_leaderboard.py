"""The docs say what the published records say."""

import re
import runpy
import shutil
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from hatchling.builders.wheel import WheelBuilder

import zerog_bench
from zerog_bench.results.published import FOLDER, published_records
from zerog_bench.system.files import file_digest
from zerog_datasets import DOWNLOADED

ROOT = Path(__file__).parents[1]
refresh = runpy.run_path(str(ROOT / "docs" / "refresh.py"))
publish = runpy.run_path(str(ROOT / "docs" / "publish.py"))
PAGES = [page for page in refresh["PAGES"] if "<!-- end -->" in page.read_text("utf-8")]


@pytest.fixture(scope="module")
def records():
    return published_records()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_tables_are_those_of_the_records(page):
    files = refresh["refreshed"](page)
    assert files[page].decode() == page.read_text("utf-8"), "Run `python docs/refresh.py`."
    assert all(path.is_file() for path in files)


def test_a_changed_result_changes_a_table(tmp_path):
    copy = shutil.copytree(FOLDER / "records", tmp_path / "records")
    for path in list(copy.glob("zerog-untrained.cora.*")):
        path.unlink()
    page = ROOT / "docs" / "results.md"
    assert refresh["refreshed"](page, tmp_path)[page].decode() != page.read_text("utf-8")


def test_the_records_are_the_suites_cells_all_finished_and_listed_as_they_say(records):
    planned = publish["published_cells"]()
    assert len(records) == len(planned) == len(list((FOLDER / "records").iterdir()))
    for record in records:
        assert record.status == "ok"
        assert record == publish["as_published"](record, planned[record.cell.key])


def test_the_records_are_small_and_name_no_folder(records):
    assert max(path.stat().st_size for path in (FOLDER / "records").iterdir()) < 60_000
    for record in records:
        readable = record.model_dump_json(exclude={"correct", "scores"})
        assert not re.search(r'[" ]~?/\w', readable)


def test_the_records_are_of_the_declared_graphs(records):
    declared = {(spec.name, spec.expected.content, spec.origin) for spec in DOWNLOADED}
    for record in records:
        for name in (record.cell.target, *record.cell.sources):
            assert (name, record.fingerprint.data[name], record.graphs[name].origin) in declared


def test_todays_code_gives_the_published_results(real_upstream, records, tmp_path):
    methods = ["sbert", "attune"]
    again = zerog_bench.run(
        "open",
        methods=methods,
        targets="amazon-toys",
        data_dir=tmp_path,
        out=tmp_path / "out",
        debug=True,
    )
    published = {
        record.cell.method: record.scores["test"].accuracy
        for record in records
        if record.cell.target == "amazon-toys" and record.cell.method in methods
        if record.cell.task == "zero-shot" and not record.cell.transform
    }
    measured = dict(zip(again.method, again.accuracy, strict=True))
    assert measured == pytest.approx(published, abs=0.2)


def test_one_command_puts_a_new_method_among_the_published_rows(real_upstream, cli, plugin):
    before = file_digest(FOLDER)
    outcome = cli(f"run open {plugin('mine')}")
    assert outcome.status == 0, outcome.err
    assert "Warning" not in outcome.err
    assert file_digest(FOLDER) == before
    results = pd.read_csv("results/open/results.csv")
    assert (set(results.method), len(results), results.target.nunique()) == ({"mine"}, 18, 9)

    tables = Path("results/open/tables")
    text = (tables / "leaderboard.txt").read_text("utf-8")
    printed = outcome.out.splitlines()
    assert (len(printed) < 65, printed[-1].endswith("results/open/tables/index.html")) == (
        True,
        True,
    )
    (own,) = (line for line in printed if line.startswith("mine"))
    assert all(number in text for number in own.split()[-6:])  # Five splits, and the mean.
    assert cli("tables results/open --leaderboard --table leaderboard").out == text
    for content in (text, (tables / "leaderboard.tex").read_text("utf-8")):
        assert "Measured here: mine." in " ".join(content.split())
        assert not re.search("conflict|not compared|differ", content)
    means = zerog_bench.build_tables("results/open", leaderboard=True)["leaderboard"].frame["mean"]
    assert 12 < means["mine"] < 19  # Guessing among 7, 6, 6, 18, 14 and 4 × 5 classes gives 15.6.
    assert means["zerog-untrained"] == pytest.approx(49.2, abs=0.05)


def test_the_efficiency_table_shows_the_split_that_was_timed_and_says_that_seeds_are_not():
    table = zerog_bench.build_tables(leaderboard=True, tables="efficiency")["efficiency"]
    assert table.caption == "Efficiency on Amazon Beauty, from Amazon Toys."
    assert {"zerog", "ofa", "zerog-full-tuning"} < set(table.frame.index)
    assert any("only those seeds that were timed" in str(note) for note in table.notes)


def test_the_wheel_holds_the_published_records(tmp_path, records):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if name.startswith("zerog_bench/published/")}
    assert shipped == {f"zerog_bench/published/records/{r.stem}.json" for r in records}
