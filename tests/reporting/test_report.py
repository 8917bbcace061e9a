import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from zerog_bench import TableSpec, UsageError
from zerog_bench.cli.tables import tables
from zerog_bench.plugins.registry import register
from zerog_bench.reporting import Figure, Table, build_tables, results_frame, write_report
from zerog_bench.results.store import Store

DOCS = Path(__file__).parents[2] / "docs" / "tables.md"
CITED = {"citation": "@article{key2020,\n  title = {T}\n}"}


@pytest.fixture
def no_figures(plugins):
    """Drawing takes most of a report's time."""
    plugins.specs = {name: spec for name, spec in plugins.specs.items() if "figure" not in name}


def command(*arguments):
    app = typer.Typer()
    app.command()(tables)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_same_records_give_the_same_bytes_in_every_format(record, folder_of):
    records = [record(listing=CITED), record("b", 70)]
    first, second = folder_of(*records), folder_of(*reversed(records))
    assert write_report(first) == write_report(second)
    files = contents(first / "tables")
    assert files == contents(second / "tables")
    assert contents(first) == contents(second)
    assert {f"in-domain.{end}" for end in ("txt", "md", "tex", "csv")} < set(files)
    assert files["efficiency-figure.pdf"].startswith(b"%PDF")
    assert files["efficiency-figure.png"].startswith(b"\x89PNG")
    assert b"@article{key2020," in files["zerog-bench.bib"]


def test_an_output_that_no_longer_applies_goes_and_the_users_files_stay(
    record, folder_of, no_figures
):
    away = record(sources=("p-home",))
    folder = folder_of(record(), away)
    (folder / "tables").mkdir()
    mine = {"notes.tex": b"mine", "ablations.tex": b"mine too"}
    for name, content in mine.items():
        (folder / "tables" / name).write_bytes(content)
    write_report(folder)
    assert (folder / "tables" / "cross-domain.tex").exists()
    Store(folder).record_path(away.cell).unlink()
    write_report(folder)
    files = contents(folder / "tables")
    assert not [name for name in files if "cross-domain" in name]
    assert mine.items() < files.items()


def test_an_edited_output_is_kept_aside_rather_than_overwritten(
    record, folder_of, no_figures, caplog
):
    folder = folder_of(record())
    write_report(folder)
    output = folder / "tables" / "in-domain.tex"
    fresh = output.read_bytes()
    for edit in (b"first edit", b"second edit"):
        output.write_bytes(edit)
        write_report(folder)
    files = contents(folder / "tables")
    assert files["in-domain.tex"] == fresh
    assert [files[f"in-domain.tex.kept-{n}"] for n in (1, 2)] == [b"first edit", b"second edit"]
    assert "in-domain.tex.kept-1" in caplog.text


def test_a_folder_with_no_record_yet_gives_an_empty_report(tmp_path, caplog):
    assert write_report(tmp_path) == ""
    assert (tmp_path / "results.csv").read_text().startswith("method,")
    assert caplog.messages == []


def test_a_folder_of_failures_still_reports(record, folder_of, caplog):
    assert re.search("zerog .* failed", write_report(folder_of(record(status="failed"))))
    assert caplog.messages == []


def test_a_broken_table_plugin_is_named_and_stops_nothing_else(
    record, folder_of, no_figures, caplog
):
    register(
        TableSpec("raises", lambda results: 1 / 0),
        TableSpec("missing", "no_such_module:build"),
        TableSpec("wrong-type", lambda results: 3),
        TableSpec("bad-drawing", lambda results: Figure("", lambda canvas: 1 / 0)),
    )
    folder = folder_of(record())
    assert "in-domain: Accuracy" in write_report(folder)
    named = re.findall(r"The table '(.*)' failed", caplog.text)
    assert named == ["raises", "missing", "wrong-type", "bad-drawing"]
    assert command(folder).exit_code == 0
    assert command(folder, "--table", "raises").exit_code == 1


def test_a_tables_name_cannot_lead_out_of_the_folder(record, folder_of, no_figures, tmp_path):
    frame = pd.DataFrame({"n": [1.0]}, index=["x"])
    register(*(TableSpec(name, lambda _: Table.from_frame(frame, "T")) for name in ("../x", "x")))
    command(
        folder_of(record()),
        "--table",
        "../x",
        "--table",
        "x",
        "--format",
        "csv",
        "--out",
        tmp_path / "out",
    )
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len(list((tmp_path / "out").glob("x*.csv"))) == 2


def test_the_command_merges_folders_and_prints_the_format_asked_for(record, folder_of):
    folders = folder_of(record("=a=b", 60)), folder_of(record("=a=b", 70, seed=1))
    done = command(
        *folders, "--table", "in-domain", "--format", "csv", "--decimals", 1, "--rename", "=a=b=k=2"
    )
    assert done.stdout.splitlines()[2] == "k=2,✓,✓,2,65.0,7.1,sources: the split's"


def test_writing_one_table_leaves_the_others_in_place(record, folder_of, tmp_path, no_figures):
    folder = folder_of(record())
    command(folder, "--out", tmp_path, "--format", "latex")
    before = contents(tmp_path)
    command(folder, "--out", tmp_path, "--format", "csv", "--table", "timing")
    assert set(contents(tmp_path)) == {*before, "timing.csv"}
    assert "in-domain.tex" in before


def test_latex_options(record, folder_of, training, tmp_path):
    folder = folder_of(record(listing=CITED, training=training()))
    start = [folder, "--table", "in-domain", "--format", "latex"]
    plain = command(*start).stdout
    own = command(*start, "--caption", "50% mine", "--label", "tab:mine", "--cite").stdout
    bare = command(*start, "--bare").stdout
    assert r"\label{tab:in-domain}" in plain
    assert r"\cite" not in plain
    assert "\\caption{50\\% mine}\n\\label{tab:mine}" in own
    assert r"\cite{key2020}" in own
    assert "where marked" in own
    assert r"\begin{tabular}" in bare
    assert not re.search(r"\\caption|\{table\*?\}", bare)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--table", "indomain"], "Did you mean 'in-domain'"),
        (["--format", "tex"], "Did you mean 'text'|Did you mean 'latex'"),
        (["--caption", "Mine"], "name it with --table"),
        (["--rename", "zerog"], "OLD=NEW"),
        (["--rename", "zerogg=Z"], "Did you mean 'zerog'"),
        (["--table", "timing", "--out", __file__], "Cannot write to --out"),
    ],
)
def test_the_command_refuses_bad_options(record, folder_of, arguments, message):
    with pytest.raises(UsageError, match=message):
        command(folder_of(record()), *arguments)


def test_an_unknown_keyword_gets_the_nearest_one(record, folder_of):
    with pytest.raises(UsageError, match="Did you mean 'macro_f1'"):
        build_tables(folder_of(record()), macrof1=True)


def test_tables_need_neither_torch_nor_matplotlib(record, folder_of):
    script = (
        "import sys; from zerog_bench.reporting import build_tables;"
        "[t.render('latex') for t in build_tables(sys.argv[1]).values()];"
        "print('torch' in sys.modules, 'matplotlib' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, folder_of(record())], capture_output=True)
    assert done.stdout.split() == [b"False", b"False"]


def test_the_plugin_in_the_docs_works(record, folder_of, plugins, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL)
    (plugin := tmp_path / "worst.py").write_text(next(b for b in blocks if "hookimpl" in b))
    folder = folder_of(record("a", 60), record("a", 40, target="pubmed"), record("b", 50))
    done = command(folder, "--plugin", plugin, "--table", "worst", "--format", "markdown")
    assert re.search(r"\| a +\| +40.00 \|\n\| b +\| +– \|", done.stdout)


def test_the_docs_name_every_column_option_and_table(plugins):
    text = DOCS.read_text("utf-8")
    app = typer.Typer(add_completion=False)
    app.command()(tables)
    flags = [name for p in typer.main.get_command(app).params for name in p.opts if "--" in name]
    built_in = [name for name, provider in plugins.providers.items() if provider == "zerog-bench"]
    names = [*results_frame([]).columns, *flags, *built_in]
    assert [name for name in names if not re.search(f"`{name}[` ]", text)] == []
