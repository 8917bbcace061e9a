import csv
import io
import shutil
import subprocess
from dataclasses import replace
from html import unescape

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from zerog_bench.reporting import Entry, Heading, Line, Note, Options, Table
from zerog_bench.reporting.formats.tex import escape

AWKWARD = [
    "R&D_50%", "a|b", "=1+1", "../x", "[x]", "<b>", "007", "*x*", "a\\|b", "$x^2$", "#1~{a}",
    "1. first", "- dash", "`tick`", "&amp;", "a--b", "1e5", "@home", 'say "so"', "\\input{x}",
]  # fmt: skip
OTHER_SCRIPTS = [
    "λ=8",
    "Müller-Åñç",
    "中文",
    "Привет",
    "עברית",
    "🙂",
    "ą́",
    "a\nb",
    "\x1b[31m",
    "\x00",
]

SIGNS = [chr(code) for code in range(33, 127) if not chr(code).isalnum()]
words = st.text(st.sampled_from([*SIGNS, *"ab01λé中"]), min_size=1, max_size=8)
names = st.lists(words, min_size=1, max_size=3).map(" ".join)


def table_named(name):
    """The name in every place that a text can go."""
    return Table(
        name,
        [Heading(name, best="highest"), Heading(name, group=name)],
        [
            Line(name, [Entry(1.5, 0.25), Entry(text=name)], block=name, notes=[Note(name)]),
            Line(name, [Entry(2.5), Entry(-1, signed=True)], block=name),
            Line("x", [Entry(), Entry()], block=name, detail=name),
        ],
        notes=[name],
        corner=name,
    )


def with_examples(test):
    for name in AWKWARD:
        test = example(name)(test)
    return test


@given(names)
@with_examples
def test_a_markdown_reader_gets_every_name_back_as_text(name):
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(table_named(name).render("markdown"))
    )
    inline = [token.children for token in tokens if token.type == "inline"]
    texts = ["".join(part.content for part in parts if part.type == "text") for parts in inline]
    assert texts == [
        f"{name} Best in bold.",
        *(name, name, f"{name} {name}"),
        *(name, "", ""),
        *(f"{name}a", "1.50 ± 0.25", name),
        *(name, "2.50", "-1.00"),
        *(unescape("&emsp;") + name, "–", "–"),
        name,
        f"a {name}",
    ]


@given(names)
@with_examples
def test_a_spreadsheet_gets_every_name_as_text_and_no_formula(name):
    header, first, second, _ = csv.reader(io.StringIO(table_named(name).render("csv"), newline=""))
    for field in (header[0], header[1], first[0], first[3], first[4], first[5]):
        assert field in (name, f"'{name}")
        assert field[0] not in "=+-@" or float(field) is not None
    assert second[1:4] == ["2.50", "", "-1.00"]


@given(names)
@with_examples
def test_plain_text_holds_every_name_as_typed(name):
    assert any(line.startswith(f"{name} [a] ") for line in table_named(name).render().splitlines())


@pytest.mark.parametrize("format", ["text", "markdown", "latex"])
def test_control_characters_reach_no_terminal_and_break_no_row(format):
    text = table_named("a\nb\x1b[31m\x00").render(format)
    assert text.replace("\n", "").isprintable()
    assert text.count("\n") == table_named("a b").render(format).count("\n")


def test_latex_sets_symbols_and_accents_and_spells_out_other_scripts():
    assert escape("R&D_50%") == r"R\&D\_50\%"
    assert escape("λ e\u0301 中") == r"$\lambda$ \'{e} {[}U+4E2D{]}"


def test_any_name_compiles_in_every_place_without_an_overfull_box(pdflatex):
    drawn = [*AWKWARD, *OTHER_SCRIPTS, "W" * 90, "m-" * 60, "word " * 30, "M" * 13 + " " + "M" * 13]

    @given(st.text(max_size=12), names, st.text(st.characters(max_codepoint=0x3FF), max_size=40))
    def draw(anything, signs, european):
        drawn.extend([anything, signs, european])

    draw()
    tables = [replace(table_named(name), name=name) for name in drawn]
    body = "\\clearpage\n".join(table.render("latex") for table in tables)
    bare = [replace(table, options=Options(bare=True)).render("latex") for table in tables[:30]]
    assert body.isascii()
    pdflatex(body, "twocolumn")
    pdflatex("\n\n\\noindent\n".join([r"\hsize=50cm", *bare]))


def test_the_pdf_shows_the_names_as_typed(pdflatex):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext, from Debian's poppler-utils")
    shown = [
        "R&D50%",
        "a|b",
        "=1+1",
        "../x",
        "[x]",
        "<b>",
        "007",
        "*x*",
        "a--b",
        "\\input{x}",
        "$5",
    ]
    table = Table("Names.", [Heading("n")], [Line(name, [Entry(1)]) for name in shown])
    pdf = pdflatex(table.render("latex"))
    text = subprocess.run(["pdftotext", "-raw", pdf, "-"], capture_output=True, text=True).stdout
    assert [name for name in shown if f"{name} 1.00" not in text] == []
