"""Every table, at the size of the paper's suites, on real pages."""

import re

import pytest

from zerog_bench.reporting import Entry, Heading, Line, Options, Results, Table
from zerog_bench.reporting.report import Report

EVERYTHING = {
    "macro_f1": True,
    "intervals": True,
    "against": "sbert",
    "rank": True,
    "published": True,
    "underline": True,
    "cite": True,
}


@pytest.fixture(scope="module")
def records(paper_records):
    return paper_records()


def latex(records, **options):
    report = Report.of(Results.of(records, Options(**options)))
    texts = report.rendered("latex")
    assert not report.failed
    return texts


@pytest.mark.parametrize("options", [{}, {"macro_f1": True, "decimals": 1}, EVERYTHING])
def test_all_tables_fit_one_and_two_columns(records, pdflatex, options):
    texts = latex(records, **options)
    body = "\\clearpage\n".join(texts.values())
    assert len(texts) >= 11
    assert body.count(r"\begin{table") == body.count(r"\toprule") == len(texts)
    for class_options in ("", "twocolumn", "12pt"):
        pdflatex(body, class_options)


def test_long_names_fit_too(paper_records, pdflatex):
    records = paper_records(" R&D_50% with-a-very-long-description_of_WHAT_WAS_CHANGED")
    rename = {"cora": "Cora, the full-text version of 2024", "p-home": "W" * 40}
    body = "\\clearpage\n".join(latex(records, rename=rename, **EVERYTHING).values())
    for class_options in ("", "twocolumn"):
        pdflatex(body, class_options)


def test_latex_holds_every_number(records, table_of):
    table = table_of("cross-domain", records, macro_f1=True)
    expected = sorted(
        f"{abs(value):.2f}" for value in table.frame.drop(columns="seeds").stack().dropna()
    )
    source = table.render("latex")
    rows = [re.sub(r"\\textsubscript\{.*?\}", "", row) for row in source.splitlines() if "&" in row]
    assert sorted(re.findall(r"\d+\.\d\d", " ".join(rows))) == expected


def test_only_a_table_that_is_too_large_is_scaled(pdflatex):
    def size(columns, rows):
        """Of the box that is set, in points."""
        lines = [Line("row", [Entry(12.34)] * columns)] * rows
        source = Table("Sizes.", [Heading("h")] * columns, lines).render("latex")
        probe = r"\typeout{SIZE \the\wd0, \the\dimexpr\ht0+\dp0}\end{table"
        log = (
            pdflatex(source.replace(r"\end{table", probe)).with_suffix(".log").read_text("latin-1")
        )
        return tuple(map(float, re.search(r"SIZE ([\d.]+)pt, ([\d.]+)pt", log).groups()))

    narrow, wider, too_wide, too_tall = size(2, 3), size(6, 3), size(30, 3), size(2, 90)
    assert narrow[0] < wider[0] < too_wide[0] == pytest.approx(345, abs=0.1)
    assert narrow[1] == wider[1] > too_wide[1]
    assert too_tall[1] < 550
