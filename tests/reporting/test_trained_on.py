"""Rows that were trained outside the run, and rows that were scored from answers."""

import csv
import re
from html import unescape

import numpy as np
import pytest

from zerog_bench.reporting import NodeResults, Options, Results, results_frame
from zerog_bench.reporting.report import Report
from zerog_bench.results.packing import pack_integers

SPLITS = [("citeseer",), ("p-home",)]
FORMATS = ("text", "markdown", "latex", "csv")


def words(text):
    return " ".join(text.split())


def fields(table):
    return {row["Method"]: row for row in csv.DictReader(table.render("csv").splitlines())}


@pytest.fixture
def saved(record):
    def make(fit, right=70, splits=SPLITS, **rest):
        made = record("zerog", right, splits=splits, listing={"fit_sources": fit}, **rest)
        return made.model_copy(update={"cell": made.cell.model_copy(update={"saved_fit": fit})})

    return make


@pytest.fixture
def declared(record):
    def make(*what, **rest):
        return record("big", splits=SPLITS, listing={"pretrained_on": what}, **rest)

    return make


@pytest.fixture
def answers(record):
    """A record as `score` writes it: with nothing on how the answers were made."""
    costs = ("fit_seconds", "predict_seconds", "trainable_parameters", "total_parameters")
    unknown = dict.fromkeys([*costs, "peak_memory_bytes", "hardware", "encoder", "max_tokens"])
    labels = pack_integers(np.arange(100) % 2)
    nodes = dict.fromkeys(["predicted", "labels", "degrees", "homophily"], labels)

    def make(*what, name="theirs", **rest):
        return record(
            name,
            90,
            splits=SPLITS,
            seed=None,
            listing={"from_answers": True, "pretrained_on": what},
            fingerprint={"encoder": None, "precision": None},
            nodes=100,
            **unknown | rest,
        ).model_copy(update={"nodes": NodeResults(classes=("x", "y"), **nodes)})

    return make


def test_results_csv_ends_with_the_fit_and_what_each_cell_was_trained_on(
    record, saved, declared, answers
):
    both = record("both", listing={"pretrained_on": ("the web",)}, fit="both.1")
    frozen = record("frozen", splits=SPLITS)
    frame = results_frame([both, frozen, saved(("a", "b")), declared("x", "y"), answers()])
    assert list(frame.columns[-2:]) == ["fit", "trained_on"]
    frame = frame.set_index("method")
    assert frame.trained_on.to_dict() == {
        "both": "sources: citeseer; declared: the web",
        "frozen": "nothing",
        "zerog": "saved fit: a+b",
        "big": "declared: x, y",
        "theirs": "not declared (answers produced elsewhere)",
    }
    assert frame.fit[["both", "frozen"]].tolist() == ["both.1", ""]
    # An overlap that nobody measured is not 0.
    assert frame.source_overlap.dropna().to_dict() == {"frozen": 0}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("notes", ["full", "short", "none"])
def test_training_outside_the_run_is_named_in_every_format_at_every_level(
    record, saved, declared, answers, table_of, format, notes
):
    records = [record(), saved(("pubmed",)), declared("Wikipedia"), answers()]
    text = words(table_of("in-domain", records, notes=notes).render(format))
    assert re.search("saved fit .* on Pubmed", text)
    assert re.search("declares .* Wikipedia", text)
    assert re.search("produced elsewhere.* did not declare", text)
    assert not re.search("had no|none, for", text)


def test_latex_and_csv_say_by_default_which_rows_had_the_splits_sources(record, table_of):
    table = table_of("in-domain", [record(), record("frozen", splits=SPLITS)])
    assert re.search(r"sources: zerog\. .*other rows", table.render("latex"))
    found = {name: row["trained on"] for name, row in fields(table).items()}
    assert found == {"majority class": "", "frozen": "nothing", "zerog": "sources: the split's"}


def test_only_the_rows_without_any_training_are_said_to_have_had_none(record, declared, table_of):
    records = [record(), declared("x"), record("frozen", splits=SPLITS)]
    (sentences,) = table_of("in-domain", records).background
    assert sentences.index("zerog") < sentences.index("big") < sentences.index("other rows")


def test_no_table_or_page_says_that_a_saved_fit_had_no_sources(saved):
    records = [saved(("pubmed",), splits=[]), saved(("wikics",), splits=[])]
    report = Report.of(Results.of(records, Options()))
    text = words(" ".join([*report.rendered("text").values(), report.page()]))
    assert not re.search("no sources|had none|Sources: none", text)
    assert '["Trained on", "saved fit: pubmed"]' in text


def test_where_a_rows_records_differ_a_note_names_its_targets(declared, table_of):
    records = [declared("x"), declared("x", target="pubmed"), declared(target="pubmed", seed=1)]
    records.append(declared("y", target="ogbn-arxiv"))
    table = table_of("in-domain", records)
    first, second = sorted(note.text for note in table.lines[-1].notes)
    assert re.fullmatch(r"On Cora, Pubmed \(some runs\):.* x\.", first)
    assert re.fullmatch(r"On (ogbn-)?arxiv:.* y\.", second, re.IGNORECASE)
    assert fields(table)["big"]["trained on"] == "varies: declared: x / declared: y / nothing"


def test_a_replaced_record_has_no_say(declared, table_of):
    table = table_of("in-domain", [declared("old"), declared("new", minute=1)])
    assert fields(table)["big"]["trained on"] == "declared: new"


def test_declared_words_stay_text(declared, table_of, pdflatex):
    odd = r"50% of <b>R&D</b> \input{x} *all*"
    table = table_of("in-domain", [declared(odd)])
    pdflatex(table.render("latex"))
    assert r"\<b\>R\&D" in table.render("markdown")
    page = Report.of(Results.of([declared(odd)], Options(tables="in-domain"))).page()
    assert "<b>" not in page
    assert odd in unescape(page)


def test_a_saved_fit_has_its_own_name_and_stands_under_every_split(record, saved, table_of):
    records = [record(right=10), record(right=20, sources=("p-home",))]
    records += [saved(("a", "b"), 30), saved(("c",), 40)]
    fits = {"majority class": 30, "zerog (fit on a+b)": 30, "zerog (fit on c)": 40}
    assert table_of("in-domain", records).frame["cora"].to_dict() == fits | {"zerog": 10}
    away = table_of("cross-domain", records).frame["cora"].drop("zerog (change)")
    assert away.to_dict() == fits | {"zerog": 20}
    assert table_of("in-domain", records[-1:]).lines[-1].name == "zerog (fit on c)"


def test_answers_compete_and_are_tested_but_have_no_marks(record, answers, table_of):
    records = [record(), answers("nothing")]
    table = table_of("in-domain", records, against="zerog")
    assert re.search(r"theirs.*\*\*90.00\*\*<sup>↑", table.render("markdown"))
    row = fields(table)["theirs"]
    assert (row["structure"], row["semantics"]) == ("", "")
    assert row["trained on"].startswith("declared: nothing")
    assert table_of("per-class", records).frame.loc["theirs"].tolist() == [90, 90, 90]
    paired = table_of("paired-test", records, against="theirs", notes="none")
    assert paired.frame.loc["zerog"].iloc[0] == pytest.approx(-30)
    assert re.search("theirs: .*produced elsewhere", words(paired.render()))


@pytest.mark.parametrize("is_alone", [True, False])
def test_every_table_and_the_page_cope_with_answers(record, answers, plugins, tmp_path, is_alone):
    records = [answers(name="zerog", target=target) for target in ("cora", "pubmed")]
    records += [] if is_alone else [record("ofa"), record("ofa", target="pubmed")]
    options = Options(tables=list(plugins.specs), against="zerog", rank=True, notes="none")
    report = Report.of(Results.of(records, options))
    report.write(tmp_path)
    page = report.page()
    assert not report.failed
    assert "not declared (answers produced elsewhere)" in page
    texts = [*report.rendered("latex").values(), *(f.caption for f in report.figures.values())]
    naming = [text for text in texts if "zerog" in text]
    assert len(naming) >= 9
    assert all("produced elsewhere" in text for text in naming)
    assert ("timing" in report.tables) != is_alone
