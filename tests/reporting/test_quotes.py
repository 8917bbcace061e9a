"""Figures from papers, with `--quote`."""

import csv
import re
from html import unescape

import pandas as pd
import pytest

from zerog_bench import UsageError, build_tables

HEADER = "method,target,accuracy,reference\n"
ROW = "Net (quoted)"


@pytest.fixture
def folder(record, folder_of):
    records = [
        record(method, right, target=target)
        for method, right in (("a", 60), ("b", 40))
        for target in ("cora", "pubmed")
    ]
    return folder_of(*records, record("a", sources=("p-home",)))


@pytest.fixture
def quoting(folder, tmp_path):
    def build(text, header=HEADER, results=folder, **options):
        (path := tmp_path / "theirs.csv").write_text(header + text, "utf-8")
        return build_tables(results, quote=path, **options)

    return build


def test_a_figure_is_in_the_accuracy_tables_that_have_its_target(quoting, caplog):
    tables = quoting("Net,CORA,70,Doe\nNet,Pubmed,81,Doe\nHalf,pubmed,99,Roe\n")
    showing = {name for name, table in tables.items() if ROW in table.frame.index}
    assert showing == {"leaderboard", "in-domain", "cross-domain"}
    board = tables["leaderboard"].frame
    assert board.loc[ROW].tolist() == [70, 81, 75.5]
    assert board.loc["Half (quoted)"].dropna().to_dict() == {"pubmed": 99}
    assert tables["cross-domain"].frame.loc[ROW, "cora"] == 70
    assert "Half (quoted)" not in tables["cross-domain"].frame.index
    assert caplog.messages == []


def test_a_figure_changes_no_bold_rank_or_test(quoting, folder):
    options = {"tables": "leaderboard", "rank": True, "against": "b", "macro_f1": True}
    table = quoting("Net,cora,99,Doe\nNet,pubmed,99,Doe\n", **options)["leaderboard"]
    assert table.frame.drop(ROW).equals(build_tables(folder, **options)["leaderboard"].frame)
    assert table.frame.loc[ROW].dropna().tolist() == [99, 99, 99]
    assert "**60.00**" in table.render("markdown")
    assert not re.search(r"\*\*99|99.00<sup>[↑↓]", table.render("markdown"))


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "csv"])
def test_every_reference_is_given_even_without_notes(quoting, format):
    table = quoting("Net,cora,70,Doe\nNet,pubmed,81,Roe\n", notes="none")["in-domain"]
    assert re.findall(r"Not measured here.*?(\woe)", table.render(format)) == ["Doe", "Roe"]


def test_the_note_on_sources_does_not_speak_for_quoted_rows(record, folder_of, quoting):
    frozen = folder_of(record(splits=[("citeseer",)]))
    assert "measured row" in quoting("Net,cora,70,Doe\n", results=frozen)["in-domain"].render()


@pytest.mark.parametrize(
    ("text", "spread"),
    [("68.7", None), ("68.7%", None), ("68,7", None), ("68.7 ± 0.4", 0.4), ("68,7 %±0,4", 0.4)],
)
def test_a_file_as_excel_saves_it_is_read(quoting, text, spread):
    header = "\ufeffMethod;Target;Accuracy;Reference\r\n"
    entry = quoting(f"Net;cora;{text};Doe\r\n", header)["cross-domain"].lines[-1].entries[0]
    assert (entry.value, entry.spread) == (68.7, spread)


def test_a_workbook_is_read_and_a_proper_name_finds_its_graph(record, folder_of, tmp_path):
    columns = HEADER.strip().split(",")
    path = tmp_path / "theirs.xlsx"
    pd.DataFrame([["Net", "amazon TOYS", 68.7, "Doe"]], columns=columns).to_excel(path, index=False)
    tables = build_tables(folder_of(record(target="amazon-toys")), quote=[path])
    assert tables["in-domain"].frame.loc[ROW, "amazon-toys"] == 68.7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Net,cora,high,Doe", "row 2.*'high'"),
        ("Net,cora,nan,Doe", "row 2.*'nan'"),
        ("Net,cora,60-70,Doe", "row 2.*'60-70'"),
        ("Net,cora,100.1,Doe", "row 2.*0 to 100"),
        ("Net,cora,-3,Doe", "row 2.*0 to 100"),
        ("Net,cora,68,7,Doe", "row 2.*5 fields"),
        ("Net,cora,0.68,Doe\nNet,pubmed,1,Doe", "row 2.*fractions"),
        ("Net,cora,68,Doe\nNet,Cora,69,Roe", "row 3.*also in .*row 2"),
        ("Net,cora,68,", "row 2.*reference is empty"),
        (",cora,68,Doe", "row 2.*method is empty"),
        ("", "no figures"),
    ],
)
def test_a_faulty_file_is_refused_with_its_row(quoting, text, message):
    with pytest.raises(UsageError, match=f"theirs.csv.*{message}"):
        quoting(text + "\n")


def test_the_command_refuses_a_missing_column_and_a_repeat_across_files(cli, workdir, folder):
    (workdir / "short.csv").write_text("method,target,accuracy\nNet,cora,68\n")
    for name in ("one.csv", "two.csv"):
        (workdir / name).write_text(f"{HEADER}Net,cora,68,Doe\n")
    short = cli(f"tables {folder} --quote short.csv")
    twice = cli(f"tables {folder} --quote one.csv --quote two.csv")
    assert (short.status, twice.status) == (2, 2)
    assert re.search("short.csv, row 1.*'reference'", short.err)
    assert re.search("two.csv, row 2.*one.csv, row 2", twice.err)


def test_a_target_that_no_table_shows_is_named(quoting, caplog):
    quoting("Net,kora,70,Doe\nNet,cora,70,Doe\nNet,pubmed,70,Doe\n", columns=["cora"])
    (message,) = caplog.messages
    assert "for kora, pubmed." in message


@pytest.mark.parametrize("other", [{"task": "few-shot"}, {"transform": "no-edges"}])
def test_figures_stay_out_of_other_tasks_and_transforms(record, folder_of, quoting, other, caplog):
    plain = record()
    changed = plain.model_copy(update={"cell": plain.cell.model_copy(update=other)})
    results = folder_of(plain, changed)
    tables = quoting("Net,cora,70,Doe\n", results=results)
    assert [name for name, table in tables.items() if ROW in table.frame.index] == ["in-domain"]
    assert ROW not in quoting("Net,cora,70,Doe\n", results=results, **other)["in-domain"].render()
    assert "cora" in caplog.text


def test_the_page_quotes_under_accuracy_alone_and_text_stays_text(cli, workdir, folder, pdflatex):
    odd = r"=<b>R&D</b> 5% \input{x} *y*"
    (workdir / "odd.csv").write_text(f"{HEADER}{odd},cora,70,{odd}\n")
    assert cli(f"tables {folder} --quote odd.csv --out out").status == 0
    page = (workdir / "out" / "index.html").read_text("utf-8")
    boards = re.findall(r'<section class="board".*?</section>', page, re.DOTALL)
    assert [unescape(board).count(odd) for board in boards] == [2, 0]
    assert "<b>" not in page
    pdflatex((workdir / "out" / "leaderboard.tex").read_text("utf-8"))
    assert "<b>" not in (workdir / "out" / "leaderboard.md").read_text("utf-8")
    *_, last = csv.reader((workdir / "out" / "leaderboard.csv").read_text("utf-8").splitlines())
    assert last[0] == f"'{odd} (quoted)"
