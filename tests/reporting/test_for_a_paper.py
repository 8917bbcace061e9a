"""Names, order, notes and citations, as an author pastes them."""

import re
from pathlib import Path

import pytest

import zerog_bench
from zerog_bench import UsageError

pytestmark = pytest.mark.debug


def notes_of(latex):
    found = re.search(r"\\raggedright\n(.*)\n\\end\{minipage\}", latex, re.DOTALL)
    return found[1] if found else ""


@pytest.fixture
def noted(record, training, table_of):
    overlap = {"texts": {"all": 4.0}, "classes": []}
    records = [
        record("short", training=training(), overlap=overlap),
        record("tuned", listing={"development_graph": True}),
        record("shy", score={"abstention": 5}),
    ]
    return lambda **options: table_of("in-domain", records, **options)


@pytest.mark.parametrize(
    ("level", "more"),
    [
        ("full", {"Sources", "Abstained"}),
        ("short", {"Abstained"}),
        (None, {"Abstained"}),
        ("none", set()),
    ],
)
def test_caps_development_graphs_and_overlap_survive_every_level_of_notes(noted, level, more):
    latex = noted(notes=level).render("latex")
    words = set(re.findall(r"Sources|Abstained|capped|Optimistic|in a source", notes_of(latex)))
    assert words == {"capped", "Optimistic", "in a source"} | more
    assert (r"\par" in notes_of(latex)) == (level == "full")
    # Each mark stands once in the table, and once before its note.
    assert latex.count(r"\textsuperscript") == 2 * (2 + ("Abstained" in more))


def test_the_other_formats_have_full_notes_unless_asked(noted):
    assert "Sources" in noted().render("text")
    assert "Sources" not in noted(notes="short").render("text")
    with pytest.raises(UsageError, match="Did you mean 'short'"):
        noted(notes="shot")


def test_latex_has_the_graphs_proper_names_and_the_frame_their_keys(record, table_of):
    records = [record(target="p-home", sources=("p-tech",)), record(target="my_graph")]
    for options in ({}, {"macro_f1": True}):
        table = table_of("in-domain", records, notes="full", **options)
        latex = table.render("latex")
        assert ("p-home" in latex, latex.count("P-Home"), "P-Tech" in latex) == (False, 2, True)
        assert r"my\_graph" in latex
        assert any(name.startswith("p-home") for name in table.frame)


def test_columns_follow_the_suite_and_latex_names_are_not_escaped(cli, plugin, pdflatex):
    plugin("mine", latex_name=r"\textsc{Mine}")
    Path("s.toml").write_text(
        r"""
        splits = [{ target = "gamma" }, { target = "alpha" }, { target = "beta" }]
        methods = [
            { name = "mine" },
            { name = "mine", settings = { level = 1 } },
            { name = "mine", settings = { level = 2 }, label = "50%" },
            { name = "mine", settings = { level = 3 }, label = "b", latex_name = '$\beta_2$' },
        ]
        """
    )
    for target in ("beta", "alpha", "gamma"):
        assert cli(f"run s.toml --plugin plugin_mine.py --target {target}").status == 0
    line = "tables results/s --table in-domain --format latex"
    latex = cli(f"{line} --latex-caption", r"On \emph{toys}, $k=2$.").out
    names = re.findall(r"^(.*?) & \$\\surd", latex, re.MULTILINE)
    assert names == [r"{\textsc{Mine}}", r"{\textsc{Mine}} (level=1)", r"50\%", r"{$\beta_2$}"]
    assert re.findall("alpha|beta(?!_)|gamma", latex)[:3] == ["gamma", "alpha", "beta"]
    assert r"\caption{On \emph{toys}, $k=2$.}" in latex
    pdflatex(latex)
    assert "textsc" not in cli(f"{line} --rename mine=Ours").out
    assert "textsc" not in zerog_bench.build_tables("results/s")["in-domain"].render("markdown")


@pytest.mark.parametrize("second", ["--table timing", ""])
def test_a_second_export_keeps_the_citations_of_the_first(record, folder_of, cli, tmp_path, second):
    first, other = (
        folder_of(record(key, listing={"citation": f"@misc{{{key},\n  title = {{T}}\n}}"}))
        for key in ("one", "two")
    )
    options = f"--cite --format latex --out {tmp_path}"
    cli(f"tables {first} --table in-domain {options}")
    before = (tmp_path / "zerog-bench.bib").read_text("utf-8")
    cli(f"tables {other} {second} {options}")
    after = (tmp_path / "zerog-bench.bib").read_text("utf-8")
    assert set(after.strip().split("\n\n")) > set(before.strip().split("\n\n"))
    assert after.count("@misc{one,") == after.count("@misc{two,") == 1
