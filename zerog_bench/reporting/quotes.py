"""Figures that are quoted from papers, and the files in which users list them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from zerog_bench.errors import UsageError, quoted
from zerog_bench.graphs.io.limits import Limit
from zerog_bench.graphs.io.schemas import Schema
from zerog_bench.graphs.io.table_files import read_table
from zerog_bench.reporting.columns import Column
from zerog_bench.reporting.parts import Note
from zerog_bench.results.record import SplitKind

_COLUMNS = ("method", "target", "accuracy", "reference")
_SCHEMA = Schema(
    kind="quotes",
    columns={name: (name,) for name in _COLUMNS},
    required=_COLUMNS,
    limit=Limit(10_000, "rows", "Quote fewer figures."),
)
_NUMBER = r"([0-9]*[.,]?[0-9]+)\s*%?"
_ACCURACY = re.compile(rf"{_NUMBER}(?:\s*(?:±|\+/-)\s*{_NUMBER})?")


@dataclass(frozen=True)
class Quote:
    """One zero-shot accuracy from a paper, in percent."""

    method: str
    target: str
    accuracy: float
    note: Note
    """Gives the reference, and says that the figure was not measured here."""
    _: KW_ONLY
    spread: float | None = None
    kind: SplitKind | None = None
    """The kind of split that it stands under. By default, every split of its target."""
    sources: tuple[str, ...] = ()
    """The paper's. They choose among a method's figures for one target and kind of split."""


def quote_for(column: Column, quotes: Sequence[Quote]) -> Quote | None:
    """Of one method's figures, that for the split which is nearest to `column`, if one is."""
    found = [q for q in quotes if q.target == column.target and q.kind in (None, column.kind)]
    if len(found) > 1:
        found = [quote for quote in found if set(quote.sources) & set(column.sources)]
    return found[0] if len(found) == 1 else None


def read_quotes(paths: Sequence[str | Path], graphs: Mapping[str, str]) -> list[Quote]:
    """The figures in the files of `--quote`. `graphs` has a graph's name for each spelling."""
    quotes = []
    seen: dict[tuple[str, str], str] = {}
    for path in paths:
        table = read_table(Path(path).expanduser(), _SCHEMA)
        if not len(table):
            raise UsageError(f"{path} has no figures. Add a row for each method and target.")
        may_be_fractions = True
        for at, cells in enumerate(
            zip(*(table.column(n).to_pylist() for n in _COLUMNS), strict=True)
        ):
            if "" in cells:
                raise table.error(at, f"the {_COLUMNS[cells.index('')]} is empty. Fill it in.")
            method, target, figure, reference = cells
            numbers = _numbers(figure)
            if numbers is None:
                cause = f"the accuracy {quoted(figure)} is not a number from 0 to 100."
                raise table.error(at, f"{cause} Write it as 68.7 or 68.7 ± 0.4.")
            accuracy, spread = numbers
            may_be_fractions &= accuracy <= 1 and "%" not in figure
            target = graphs.get(target) or graphs.get(target.casefold()) or target
            if (key := (method, target.casefold())) in seen:
                cause = f"{quoted(method)} on {quoted(target)} is also in {seen[key]}."
                raise table.error(at, f"{cause} Keep one, or give each method its own name.")
            seen[key] = f"{path}, {table.row(at)}"
            text = f"Not measured here, but quoted from {reference.rstrip('.')}."
            quotes.append(
                Quote(method, target, accuracy, Note(text, severity="caveat"), spread=spread)
            )
        if may_be_fractions:
            cause = "this accuracy and all the others look like fractions of 1."
            raise table.error(0, f"{cause} Give them in percent, as in 68.7.")
    return quotes


def _numbers(text: str) -> tuple[float, float | None] | None:
    """An accuracy and any deviation, or None unless the text is those and they are percentages."""
    if not (match := _ACCURACY.fullmatch(text)):
        return None
    accuracy, *spread = (float(part.replace(",", ".")) for part in match.groups() if part)
    if max([accuracy, *spread]) > 100:
        return None
    return accuracy, spread[0] if spread else None
