"""The HTML page, in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from zerog_bench import build_tables

pytestmark = pytest.mark.debug

BOARD = ".board:visible"
HOSTILE = '</script><img src=x onerror="window.hit=1"> & {{ 7*7 }} <b>'


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test on any error or any request for another."""
    faults, pages = [], []

    def visit(path, **options):
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda r: r.url != path.as_uri() and faults.append(r.url))
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def page_of(cli, workdir, folder_of):
    def write(*records, options=""):
        outcome = cli(f"tables {folder_of(*records)} --format html --out page {options}")
        assert (outcome.status, outcome.out, outcome.err) == (0, "page/index.html\n", "")
        assert [path.name for path in (workdir / "page").glob("[!.]*")] == ["index.html"]
        return workdir / "page" / "index.html"

    return write


@pytest.fixture
def records(record):
    reference = {"semi_supervised": True}
    return [
        record("a", 9, fit_seconds=0),
        record("a", 90, target="pubmed"),
        record("b", 50, fit_seconds=500, settings={"rank": 4}),
        record("b", 60, fit_seconds=500, settings={"rank": 4}, seed=1),
        record("b", 20, target="pubmed", settings={"rank": 4}),
        record("c", status="failed"),
        record("gcn", 99, listing=reference),
    ]


def names(page):
    return page.locator(f"{BOARD} tbody th").all_inner_texts()


def test_columns_sort_by_value_within_their_block(visit, page_of, records):
    page = visit(page_of(*records))
    cora = page.locator(f"{BOARD} thead").get_by_role("button", name="cora")
    cora.click()
    assert names(page) == ["b", "majority class", "a", "c", "Semi-supervised", "gcn"]
    cora.click()
    assert names(page) == ["a", "majority class", "b", "c", "Semi-supervised", "gcn"]
    page.locator(f"{BOARD} thead").get_by_role("button", name="Method").click()
    assert names(page)[:4] == ["a", "b", "c", "majority class"]


def test_an_entry_says_what_produced_it(visit, page_of, records):
    page = visit(page_of(*records))
    page.locator(BOARD).get_by_role("button", name="55.00").click()
    shared, *seeds = page.locator("dialog dl").all_inner_texts()
    assert all(fact in shared for fact in ("rank=4", "citeseer", "owner/small", "a CPU"))
    for text, record, accuracy in zip(seeds, records[2:4], ("50.00", "60.00"), strict=True):
        assert f"accuracy {accuracy}" in text
        assert f"records/{record.stem}.json" in text
    page.get_by_role("button", name="Close").click()
    page.locator(BOARD).get_by_role("button", name="failed").click()
    assert "out of luck" in page.locator("dialog").inner_text()


def test_points_stand_by_score_and_time(visit, page_of, records):
    board = visit(page_of(*records)).locator(BOARD)
    assert board.locator("ol li").all_inner_texts() == [
        "gcn (semi-supervised): 99.0% in 12.0 s",
        "b: 55.0% in 502.0 s",
        "a: 9.0% in 2.0 s",
    ]
    a, b, gcn = (dot.bounding_box() for dot in board.locator("circle").all())
    assert a["x"] < gcn["x"] < b["x"]
    assert gcn["y"] < b["y"] < a["y"]


def test_users_text_stays_text(visit, page_of, record):
    listing = {"label": HOSTILE, "display_name": HOSTILE}
    odd = {"listing": listing, "settings": {HOSTILE: HOSTILE}, "notes": [HOSTILE]}
    records = [record("a", 61, hardware=HOSTILE, **odd), record("b", hardware=HOSTILE)]
    page = visit(page_of(*records))
    assert names(page)[1].startswith(HOSTILE)
    page.locator(BOARD).get_by_role("button", name="61.00").click()
    assert f"{HOSTILE}={HOSTILE}" in page.locator("dialog").inner_text()
    assert page.locator("b, img[src=x]").count() == 0


def test_a_named_table_is_the_whole_page(visit, page_of, records):
    page = visit(page_of(*records, options="--table parameters"))
    assert page.locator("table:visible").count() == page.locator("table").count() == 1


def test_the_published_page_switches_fits_a_phone_and_turns_dark(visit, cli, workdir):
    assert cli("tables --leaderboard --format html").status == 0
    page = visit(workdir / "index.html", viewport={"width": 375, "height": 700})

    def shown(name):
        row = page.locator(f"{BOARD} tr", has=page.get_by_text(name, exact=True))
        return float(row.locator("td").nth(2).get_attribute("data-value"))

    tables = build_tables(leaderboard=True, tables=["in-domain", "link"], all_metrics=True)
    assert shown("zerog") == tables["in-domain"].frame.loc["zerog"].filter(like="cora").iloc[0]
    page.get_by_label("Metric").select_option(index=1)
    assert shown("zerog") == tables["in-domain"].frame.loc["zerog"].filter(like="cora").iloc[1]
    page.get_by_label("Task").select_option("link prediction")
    assert shown("zerog") == tables["link"].frame.loc["zerog"].filter(like="cora").iloc[0]

    for summary in page.locator("summary").all():
        summary.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2

    def lightness(part):
        colour = page.evaluate(f"getComputedStyle(document.body).{part}")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    assert lightness("color") < 50 < 200 < lightness("backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert lightness("backgroundColor") < 50 < 200 < lightness("color")


def test_run_writes_the_page(visit, cli, plugin, workdir):
    assert cli(f"run {plugin('mine')} --source alpha --target beta --out out").status == 0
    assert names(visit(workdir / "out" / "tables" / "index.html")) == ["majority class", "mine"]
