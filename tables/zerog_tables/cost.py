"""Timings and parameter counts."""

from collections.abc import Sequence

from zerog_bench.reporting import (
    Column,
    Entry,
    Heading,
    Note,
    Results,
    Runs,
    Table,
    by_block,
    conditions,
    row_line,
    sources,
)
from zerog_tables.timings import Timings, mean

_COUNTS = ("trainable_parameters", "total_parameters")


def timing_in_domain(results: Results) -> Table | None:
    return _timing(results, results.columns(results.rows, "in-domain"), "in-domain")


def timing_cross_domain(results: Results) -> Table | None:
    return _timing(results, results.columns(results.rows, "cross-domain"), "cross-domain")


def _timing(results: Results, columns: Sequence[Column], kind: str) -> Table | None:
    timings = Timings.of(results, columns)
    if not timings.lines:
        return None
    phases = (lambda record: record.fit_seconds, lambda record: record.predict_seconds)
    lines = [
        timed.line([mean(runs, phase) for runs in timed.runs for phase in phases])
        for timed in timings.lines
    ]
    names, proper = results.column_names(columns), results.column_display_names(columns)
    return Table(
        f"Seconds to fit and to predict, {kind}.",
        [
            Heading(phase, group=names[column], display_group=proper[column])
            for column in columns
            for phase in ("fit", "predict")
        ],
        lines,
        conditions=conditions(results, timings.rows, columns, scored=False, spread=False),
        notes=timings.notes,
        background=[sources(results, columns, timings.rows)],
        brief=[sources(results, columns, timings.rows, listed=False)],
    )


def parameters(results: Results) -> Table | None:
    columns = results.columns(results.rows)
    lines = []
    for row in by_block(results.rows):
        if runs := [some for column in columns if (some := results.runs(row, column))]:
            lines.append(row_line(row, [_largest(runs, count) for count in _COUNTS]))
    if not lines:
        return None
    return Table(
        "Parameter counts.",
        [Heading("Trainable", decimals=0), Heading("Total", decimals=0)],
        lines,
        conditions="The total is all that prediction needs, the frozen encoder included.",
    )


def _largest(runs: Sequence[Runs], count: str) -> Entry:
    values = [getattr(record, count) for some in runs for record in some.finished]
    if not values:
        return runs[0].entry(lambda record: None)
    if None in values:
        return Entry(text="unknown")
    varies = Note("The largest count: it varies with the split.")
    return Entry(max(values), notes=[varies] if len(set(values)) > 1 else [])
