"""Sets a table's content as a booktabs `tabular`."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from zerog_bench.reporting.formats.citations import citation_keys
from zerog_bench.reporting.formats.printing import Printed, PrintedTable
from zerog_bench.reporting.formats.tex import escape
from zerog_bench.reporting.parts import Line, Note


def tabular(table: PrintedTable) -> list[str]:
    """The lines of LaTeX source."""
    columns = [[line[index] for line in table.grid] for index in range(len(table.headings))]
    # Numbers are right-aligned in one column, and what follows them starts a second.
    spans = [2 if any(_tail(table, entry) for entry in column) else 1 for column in columns]
    alignments = [
        "r@{}l" if span == 2 else "r" if any(entry.is_number for entry in column) else "c"
        for span, column in zip(spans, columns, strict=True)
    ]
    source = [rf"\begin{{tabular}}{{@{{}}l{''.join(alignments)}@{{}}}}", r"\toprule"]
    source += _header(table, spans)
    block = None
    for line, entries in zip(table.lines, table.grid, strict=True):
        if line.block != block:
            title = rf"\multicolumn{{{1 + sum(spans)}}}{{@{{}}l}}{{\itshape {escape(line.block)}}}"
            source += [r"\midrule", _row([title])] if line.block else [r"\midrule"]
        block, cells = line.block, [_name(table, line)]
        for entry, span in zip(entries, spans, strict=True):
            cells += [_value(entry), _tail(table, entry)][:span]
        source.append(_row(cells))
    return [*source, r"\bottomrule", r"\end{tabular}"]


def superscript(table: PrintedTable, notes: Iterable[Note]) -> str:
    return rf"\textsuperscript{{{escape(signs)}}}" if (signs := table.marks_of(notes)) else ""


def _header(table: PrintedTable, spans: Sequence[int]) -> list[str]:
    def across(span: int, text: str, end: str = "") -> str:
        """The part in brackets of a long heading goes on a second line."""
        lines = re.split(r" (?=\()", text, maxsplit=1) if len(text) > 12 else [text]
        tex = r"\\".join(map(escape, lines)) + end
        tex = rf"\shortstack{{{tex}}}" if len(lines) > 1 else tex
        return rf"\multicolumn{{{span}}}{{c}}{{{tex}}}" if span > 1 else tex

    pairs = list(zip(table.headings, spans, strict=True))
    names = [
        across(span, h.short or h.display_name or h.name, superscript(table, h.notes))
        for h, span in pairs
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


def _name(table: PrintedTable, line: Line) -> str:
    name = line.latex_name or escape(line.display_name or line.name)
    name = rf"\quad {escape(line.detail)}" if line.detail else name
    keys = citation_keys(line.citation) if table.options.cite else ""
    return name + superscript(table, line.notes) + (rf"~\cite{{{keys}}}" if keys else "")


def _value(entry: Printed) -> str:
    if not entry.is_number:
        return escape(entry.text)
    frame = {1: r"\textbf{%s}", 2: r"\underline{%s}", None: "%s"}[entry.place]
    return frame % entry.text.replace("-", "$-$").replace("+", "$+$")


def _tail(table: PrintedTable, entry: Printed) -> str:
    spread = rf"\textsubscript{{$\pm${entry.spread}}}" if entry.spread else ""
    interval = f"~[{entry.low}, {entry.high}]".replace("-", "$-$") if entry.low else ""
    return spread + interval + superscript(table, entry.notes)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
