"""The docs say what the published records say."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

import zerog_bench
from zerog_bench.graphs.catalog import Catalog
from zerog_bench.store import Store
from zerog_bench.sweep.cells import Request, plan_cells

ROOT = Path(__file__).parents[1]
RESULTS, SUITE = ROOT / "results" / "open", ROOT / "results" / "open.toml"
refresh = runpy.run_path(str(ROOT / "docs" / "refresh.py"))
PAGES = [ROOT / "README.md", ROOT / "docs" / "results.md", ROOT / "docs" / "leaderboard.md"]


@pytest.fixture(scope="module")
def records():
    return Store(RESULTS).records()


def test_the_pages_with_tables_are_these():
    with_blocks = [p for p in refresh["PAGES"] if refresh["BLOCK"].search(p.read_text("utf-8"))]
    assert sorted(with_blocks) == sorted(PAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_tables_are_those_of_the_records(page):
    files = refresh["refreshed"](page)
    assert files[page].decode() == page.read_text("utf-8"), "Run `python docs/refresh.py`."
    assert all(path.is_file() for path in files)


def test_a_changed_result_changes_a_table(tmp_path):
    copy = shutil.copytree(RESULTS / "records", tmp_path / "records")
    next(copy.glob("zerog-untrained.cora.*")).unlink()
    page = ROOT / "docs" / "results.md"
    assert refresh["refreshed"](page, tmp_path)[page].decode() != page.read_text("utf-8")


def test_the_records_are_the_suites_cells_all_finished_and_listed_as_it_says(records):
    planned = {p.cell.key: p.listings for p in plan_cells(Request(suite=SUITE), Catalog())}
    assert len(records) == len(list((RESULTS / "records").iterdir()))
    assert {record.cell.key for record in records} == set(planned)
    for record in records:
        assert record.status == "ok"
        assert (record.listing, *record.also_listed) == planned[record.cell.key]


def test_the_records_are_small_and_name_no_folder(records):
    assert max(path.stat().st_size for path in (RESULTS / "records").iterdir()) < 12_000
    for record in records:
        readable = record.model_dump_json(exclude={"correct", "scores"})
        assert not re.search(r'[" ]~?/\w', readable)


def test_todays_code_gives_the_published_results(shared, records, tmp_path):
    methods = ["sbert", "attune"]
    again = zerog_bench.run(
        SUITE,
        methods=methods,
        targets="amazon-toys",
        data_dir=shared / "graphs",
        out=tmp_path,
        precision="fp32",
    )
    published = {
        record.cell.method: record.scores["test"].accuracy
        for record in records
        if record.cell.target == "amazon-toys" and record.cell.method in methods
    }
    measured = dict(zip(again.method, again.accuracy, strict=True))
    assert measured == pytest.approx(published, abs=0.2)
