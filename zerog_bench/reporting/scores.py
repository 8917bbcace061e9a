"""The methods × splits table, with all the options that apply to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from zerog_bench.reporting.captions import conditions, correction, described, metric_title
from zerog_bench.reporting.columns import Column
from zerog_bench.reporting.comparison import Tests, by_draw
from zerog_bench.reporting.lines import quoted_line, row_line, row_notes
from zerog_bench.reporting.parts import Entry, Heading, Line, Note
from zerog_bench.reporting.quotes import Quote
from zerog_bench.reporting.results import Results
from zerog_bench.reporting.rows import Row, by_block
from zerog_bench.reporting.runs import count
from zerog_bench.reporting.table import Table
from zerog_bench.results.record import Metric
from zerog_bench.results.statistics import LEVEL, ranks, wilson_interval

_BLANK = Entry(text="")
_UNTESTED = Note("No paired test: it needs two comparable results for each node.")


@dataclass(frozen=True)
class Detail:
    """An indented line under a row, such as its change or its published figures."""

    name: str
    entries: Mapping[Column, Entry]
    """What stands under each split's main metric."""
    notes: Sequence[Note] = ()
    citation: str | None = None


def accuracy_table(
    results: Results,
    rows: Sequence[Row],
    columns: Sequence[Column],
    caption: str,
    *,
    details: Callable[[Row], Sequence[Detail]] = lambda row: (),
    traits: bool = False,
    majority: bool = True,
    summaries: Mapping[Heading, Mapping[Row | str, Entry]] | None = None,
    quoted: Mapping[str, Mapping[Column, Quote]] | None = None,
    notes: Sequence[str] = (),
) -> Table | None:
    """A table of rows × splits that honours every option.

    Args:
        results: What the table plugin was given.
        rows: The rows in their order. One without a record on `columns` is dropped.
        columns: The splits, usually from `results.columns`.
        caption: What follows the metric's name, such as "on each split."
        details: Gives the indented lines under a row.
        traits: Adds the marks for structure and semantics.
        majority: Adds the line of the task's baseline.
        summaries: Further columns on the right, with an entry for each row, and for any quoted
            method by its name.
        quoted: Figures from papers for a last block, usually from `results.quoted`.
        notes: Remarks on the whole table.

    Returns:
        The table, or None where no row is left.
    """
    rows = by_block(row for row in rows if any(results.runs(row, column) for column in columns))
    if not rows:
        return None
    options = results.options
    metrics = results.task.metrics[: None if options.macro_f1 or options.all_metrics else 1]
    causes = {column: results.why_rows_incomparable(rows, column) for column in columns}
    comparable = [column for column in columns if not causes[column]]
    before = (_traits(rows) if traits else {}) | _seeds(results, rows, columns)
    ranked = _average_ranks(results, rows, comparable) if options.rank else {}
    after: dict[Heading, Mapping[Any, Entry]] = {**(summaries or {}), **ranked}
    tested = results.against and results.against.is_grid_point == rows[0].is_grid_point
    tests = {column: results.paired_tests(column) for column in comparable if tested}
    verdicts = {column: _verdicts(results, found) for column, found in tests.items()}

    headings = list(before)
    proper, has_groups = results.column_display_names(columns), len(metrics) > 1
    for column, name in results.column_names(columns).items():
        cause = causes[column]
        doubts = [Note(f"The rows are not compared: {cause}.", severity="caveat")] if cause else []
        doubts += [_UNTESTED] if tested and not tests.get(column, {}).keys() & rows else []
        headings += [
            Heading(
                metric.short if has_groups else name,
                group=name if has_groups else "",
                display_name="" if has_groups else proper[column],
                display_group=proper[column] if has_groups else "",
                best=None if cause else metric.best,
                notes=tuple(doubts),
            )
            for metric in metrics
        ]
    headings += after
    if rows[0].is_grid_point:  # To pick a grid's best point by these scores would leak labels.
        headings = [replace(heading, best=None) for heading in headings]

    def padded(entries: Sequence[Entry]) -> list[Entry]:
        return [_BLANK] * len(before) + list(entries) + [_BLANK] * len(after)

    lines = []
    for row in rows:
        scores = [
            _score(results, row, columns, column, metric, verdicts.get(column, {}).get(row))
            for column in columns
            for metric in metrics
        ]
        entries = [*(e[row] for e in before.values()), *scores, *(e[row] for e in after.values())]
        lines.append(row_line(row, entries, row_notes(results, rows, row, columns), scores))
        for detail in details(row):
            below = [
                detail.entries.get(column, Entry()) if metric == results.metric else _BLANK
                for column in columns
                for metric in metrics
            ]
            if any(entry != Entry() for entry in detail.entries.values()):
                line = replace(lines[-1], entries=padded(below), detail=detail.name, reference=True)
                lines.append(
                    replace(line, notes=detail.notes, citation=detail.citation, trained_on="")
                )
    for method, quotes in (quoted or {}).items():
        figures = [
            Entry(quote.accuracy, quote.spread, notes=[quote.note])
            if metric == results.metric and (quote := quotes.get(column))
            else Entry()
            for column in columns
            for metric in metrics
        ]
        ends = (summary.get(method, Entry()) for summary in after.values())
        lines.append(quoted_line(method, [*(Entry() for _ in before), *figures, *ends], figures))
    if majority and (name := results.task.baseline):
        floor = [_baseline(results, rows, c, metric) for c in columns for metric in metrics]
        line = Line(name, padded(floor), display_name=name.capitalize(), reference=True)
        lines.insert(0, line)

    remarks = [*notes, *_legend(lines)]
    if tested and results.against:
        name = results.against.display_name
        text = f"An arrow marks p < {LEVEL} in a paired test against {name}, {correction(results)}."
        if any(record.rescored_on for record in results.finished(rows, columns)):
            text += " A pair is tested on all the nodes that both ran on."
        remarks.append(text)
    caption, how = f"{metric_title(metrics)} {caption}", conditions(results, rows, columns)
    if quoted:
        how += " The quoted rows have their own papers' setups."
    table = Table(caption, headings, lines, conditions=how, notes=remarks)
    return described(table, results, rows, columns)


def _score(
    results: Results,
    row: Row,
    columns: Sequence[Column],
    column: Column,
    metric: Metric,
    verdict: Note | None,
) -> Entry:
    entry, runs = results.score(row, column, metric.name), results.runs(row, column)
    if entry.value is None:
        return entry
    notes = list(entry.notes)
    if len(runs.finished) < _most_seeds(results, row, columns) and not runs.unfinished:
        notes.append(Note(f"Over {count(len(runs.finished), 'seed')}."))
    interval = None
    if metric == results.metric:
        notes += [verdict] if verdict else []
        if results.options.intervals and all(record.correct for record in runs.finished):
            nodes = min(record.scores[results.scope].nodes or 0 for record in runs.finished)
            interval = wilson_interval(entry.value, nodes)
    return replace(entry, interval=interval, notes=tuple(notes))


def _verdicts(results: Results, tests: Tests) -> dict[Row, Note]:
    name = results.against.display_name if results.against else ""
    better = Note(f"Significantly better than {name}.", "↑")
    worse = Note(f"Significantly worse than {name}.", "↓")
    return {row: better if gap > 0 else worse for row, (gap, p) in tests.items() if p < LEVEL}


def _traits(rows: Sequence[Row]) -> dict[Heading, dict[Row, Entry]]:
    def mark(row: Row, uses: bool) -> Entry:
        if any(record.listing.from_answers for record in row.records):
            return Entry()  # Nobody knows.
        return Entry(text="✓") if uses else _BLANK

    return {
        Heading("structure", short="St"): {r: mark(r, r.listing.uses_structure) for r in rows},
        Heading("semantics", short="Se"): {r: mark(r, r.listing.uses_semantics) for r in rows},
    }


def _most_seeds(results: Results, row: Row, columns: Sequence[Column]) -> int:
    return max(len(results.runs(row, column).finished) for column in columns)


def _seeds(
    results: Results, rows: Sequence[Row], columns: Sequence[Column]
) -> dict[Heading, dict[Row, Entry]]:
    """The column with each row's number of seeds, unless the caption says "One seed"."""
    if max(_most_seeds(results, row, columns) for row in rows) < 2:
        return {}
    entries = {}
    for row in rows:
        counts = {len(results.runs(row, column).finished) for column in columns} - {0}
        if len(counts) > 1:
            entries[row] = Entry(text=f"{min(counts)}–{max(counts)}")
        else:
            entries[row] = Entry(min(counts, default=None))
    return {Heading("seeds", short="n", decimals=0): entries}


def _average_ranks(
    results: Results, rows: Sequence[Row], columns: Sequence[Column]
) -> dict[Heading, dict[Row, Entry]]:
    """The column of average ranks. A row with a gap has none, as it met other rows and splits."""
    competing = [row for row in rows if not row.is_reference]
    scores = [
        {row: value for row in competing if (value := results.score(row, column).value) is not None}
        for column in columns
    ]
    contests = [values for values in scores if len(values) > 1]
    ranked = [row for row in competing if contests and all(row in values for values in contests)]
    ranked = ranked if len(ranked) > 1 else []
    places = [ranks([results.metric.sign * values[row] for row in ranked]) for values in contests]
    means = dict(zip(ranked, map(fmean, zip(*places, strict=True)), strict=True))
    note = Note(
        f"Average rank by {results.metric.title} over {count(len(contests), 'split')}, among the "
        "competing rows that have a result on each."
    )
    heading = Heading("rank", best="lowest", decimals=2, notes=(note,))
    return {heading: {row: Entry(means.get(row)) for row in rows}}


def _baseline(results: Results, rows: Sequence[Row], column: Column, metric: Metric) -> Entry:
    """The baseline's mean over the task's draws, if all the rows were scored on the same nodes."""
    competing = (row for row in rows if not row.is_reference)
    records = [r for r in results.finished(competing, [column]) if results.scope in r.scores]
    draws = [
        {record.scores[results.scope].baseline[metric.name] for record in same}
        for same in by_draw(records)
    ]
    is_one_value = draws and all(len(values) == 1 for values in draws)
    return Entry(fmean(values.pop() for values in draws)) if is_one_value else Entry()


def _legend(lines: Sequence[Line]) -> list[str]:
    entries = [entry for line in lines for entry in line.entries]
    remarks = sorted({entry.legend for entry in entries if entry.legend})
    if any(entry.interval for entry in entries):
        remarks.insert(0, "In brackets: the 95% Wilson interval over the scored nodes.")
    return remarks
