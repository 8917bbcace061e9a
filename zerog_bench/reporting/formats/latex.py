"""A table as one float. LaTeX measures it, and scales it down if the page is too small."""

import textwrap

from zerog_bench.reporting.formats.citations import citation_keys
from zerog_bench.reporting.formats.printing import PrintedTable
from zerog_bench.reporting.formats.tabular import superscript, tabular
from zerog_bench.reporting.formats.tex import escape_prose
from zerog_bench.system.files import digest, slug

_HEADINGS_IN_A_COLUMN = 4
"""A table with more spans both columns of a two-column page."""
_FIT = [
    r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi",
    r"\ifdim\dimexpr\ht0+\dp0>0.6\textheight\sbox0{\resizebox*{!}{0.6\textheight}{\usebox0}}\fi",
    r"\usebox0",
]


def file_stem(name: str) -> str:
    """A table's name in files and labels: the name itself, unless it is unsafe there."""
    return name if slug(name) == name else f"{slug(name)}-{digest(name)[:8]}"


def to_latex(table: PrintedTable) -> str:
    options, remarks = table.options, list(table.remarks)
    if short := [f"{heading.short}: {heading.name}" for heading in table.headings if heading.short]:
        remarks.insert(0, f"{'; '.join(short)}.")
    caption = options.latex_caption or escape_prose(table.caption)
    notes = [*map(escape_prose, remarks), *_cited_graphs(table)]
    notes += [rf"{superscript(table, [note])}\,{escape_prose(note.text)}" for note in table.marks]
    body = tabular(table)
    if options.bare:
        comments = [f"% {line}" for text in (caption, *notes) for line in textwrap.wrap(text, 98)]
        return "\n".join([*comments, *body, ""])

    environment = "table" if len(table.headings) <= _HEADINGS_IN_A_COLUMN else "table*"
    source = [
        rf"\begin{{{environment}}}[tp]",
        r"\centering",
        rf"\caption{{{caption}}}",
        rf"\label{{{options.label or f'tab:{file_stem(table.name)}'}}}",
        r"\smallskip\small\setlength{\tabcolsep}{4pt}",
        r"\sbox0{\frenchspacing",
        "\n".join(body) + "}",
        *_FIT,
    ]
    if notes:
        source += [
            r"\par\smallskip\begin{minipage}{\linewidth}\scriptsize\raggedright",
            ("\\par\n" if options.notes == "full" else "\n").join(notes),
            r"\end{minipage}",
        ]
    return "\n".join([*source, rf"\end{{{environment}}}", ""])


def _cited_graphs(table: PrintedTable) -> list[str]:
    """The sentence of LaTeX that credits the graphs, if there is one."""
    graphs = [
        rf"{escape_prose(name)}~\cite{{{keys}}}"
        for name, citation in table.graph_citations.items()
        if (keys := citation_keys(citation))
    ]
    return [f"Graphs: {', '.join(graphs)}."] if graphs else []
