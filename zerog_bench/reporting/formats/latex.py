"""A table as one float, which LaTeX scales down if the page is too small, and its .bib file."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import groupby

from zerog_bench.reporting.formats.printing import PrintedTable, marks
from zerog_bench.reporting.formats.tex import escape, escape_prose
from zerog_bench.reporting.parts import Entry, Line, Note
from zerog_bench.system.files import digest, slug

_ENTRY_START = re.compile(r"^(?=\s*@[A-Za-z]+\s*\{)", re.MULTILINE)
_KEY = re.compile(r"@[A-Za-z]+\s*\{\s*([A-Za-z0-9:_.+/-]+)\s*,")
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
    notes = [*map(escape_prose, remarks)]
    graphs = [
        rf"{escape_prose(name)}~\cite{{{keys}}}"
        for name, citation in table.graph_citations.items()
        if options.cite and (keys := citation_keys(citation))
    ]
    notes += [f"Graphs: {', '.join(graphs)}."] if graphs else []
    notes += [rf"{_marks([note])}\,{escape_prose(note.text)}" for note in table.footnotes]
    body = _tabular(table)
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


def _tabular(table: PrintedTable) -> list[str]:
    """The lines of the booktabs `tabular`."""
    # Numbers are right-aligned in one column, and what follows them starts a second.
    spans = [2 if any(map(_tail, column)) else 1 for column in table.columns]
    alignments = [
        "r@{}l" if span == 2 else "c" if all(entry.value is None for entry in column) else "r"
        for span, column in zip(spans, table.columns, strict=True)
    ]
    source = [rf"\begin{{tabular}}{{@{{}}l{''.join(alignments)}@{{}}}}", r"\toprule"]
    source += _header(table, spans)
    block = None
    for line in table.lines:
        if line.block != block:
            title = rf"\multicolumn{{{1 + sum(spans)}}}{{@{{}}l}}{{\itshape {escape(line.block)}}}"
            source += [r"\midrule", _row([title])] if line.block else [r"\midrule"]
        block, cells = line.block, [_name(line, table.options.cite)]
        for entry, span in zip(line.entries, spans, strict=True):
            cells += [_value(entry), _tail(entry)][:span]
        source.append(_row(cells))
    return [*source, r"\bottomrule", r"\end{tabular}"]


def _marks(notes: Sequence[Note]) -> str:
    return rf"\textsuperscript{{{escape(marks(notes))}}}" if notes else ""


def _header(table: PrintedTable, spans: Sequence[int]) -> list[str]:
    def across(span: int, text: str, end: str = "") -> str:
        """The part in brackets of a long heading goes on a second line."""
        lines = re.split(r" (?=\()", text, maxsplit=1) if len(text) > 12 else [text]
        tex = r"\\".join(map(escape, lines)) + end
        tex = rf"\shortstack{{{tex}}}" if len(lines) > 1 else tex
        return rf"\multicolumn{{{span}}}{{c}}{{{tex}}}" if span > 1 else tex

    pairs = list(zip(table.headings, spans, strict=True))
    names = [
        across(span, h.short or h.display_name or h.name, _marks(h.notes)) for h, span in pairs
    ]
    titles, rules, start = [""], [], 2
    for title, group in groupby(pairs, lambda pair: pair[0].display_group or pair[0].group):
        span = sum(span for _, span in group)
        titles.append(across(span, title))
        rules += [rf"\cmidrule(lr){{{start}-{start + span - 1}}}"] if title else []
        start += span
    return [
        *([_row(titles), " ".join(rules)] if rules else []),
        _row([escape(table.corner), *names]),
    ]


def _name(line: Line, cite: bool) -> str:
    name = line.latex_name or escape(line.display_name or line.name)
    name = rf"\quad {escape(line.detail)}" if line.detail else name
    keys = citation_keys(line.citation) if cite else ""
    return name + _marks(line.notes) + (rf"~\cite{{{keys}}}" if keys else "")


def _value(entry: Entry) -> str:
    if entry.value is None:
        return escape(entry.text)
    frame = {1: r"\textbf{%s}", 2: r"\underline{%s}", None: "%s"}[entry.place]
    return frame % entry.text.replace("-", "$-$").replace("+", "$+$")


def _tail(entry: Entry) -> str:
    spread = rf"\textsubscript{{$\pm${entry.sd}}}" if entry.sd else ""
    interval = f"~[{entry.low}, {entry.high}]".replace("-", "$-$") if entry.low else ""
    return spread + interval + _marks(entry.notes)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def citation_keys(citation: str | None) -> str:
    """The argument of `\\cite`. It is empty unless there is an entry whose key LaTeX can read."""
    return ",".join(_entries(citation))


def bibliography(citations: Iterable[str | None]) -> str:
    """Each key once, sorted. Of two entries with one key, the later is kept."""
    by_key = {key: text for citation in citations for key, text in _entries(citation).items()}
    return "\n".join(f"{by_key[key]}\n" for key in sorted(by_key))


def _entries(citation: str | None) -> dict[str, str]:
    texts = (text.strip() for text in _ENTRY_START.split(citation or ""))
    return {found[1]: text for text in texts if (found := _KEY.match(text))}
