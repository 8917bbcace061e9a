"""Timings and parameter counts."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from zerog_bench import Record
from zerog_bench.reporting import (
    Column,
    Entry,
    Heading,
    Line,
    Note,
    Results,
    Row,
    Runs,
    Table,
    conditions,
    row_line,
    sources,
)

_COUNTS = ("trainable_parameters", "total_parameters")


def timing_in_domain(results: Results) -> Table | None:
    return _timing(results, results.columns(results.rows, "in-domain"), "in-domain")


def timing_cross_domain(results: Results) -> Table | None:
    return _timing(results, results.columns(results.rows, "cross-domain"), "cross-domain")


def _timing(results: Results, columns: Sequence[Column], kind: str) -> Table | None:
    def entries(row: Row, runs: Sequence[Runs]) -> list[Entry]:
        phases = (lambda r: r.fit_seconds, lambda r: r.predict_seconds)
        return [mean(some, phase) for some in runs for phase in phases]

    blocks = lines_by_hardware(results, columns, entries)
    if not blocks:
        return None
    rows = timed_rows(results, columns)
    names, proper = results.column_names(columns), results.column_display_names(columns)
    return Table(
        f"Seconds to fit and to predict, {kind}.",
        [
            Heading(phase, group=names[column], display_group=proper[column])
            for column in columns
            for phase in ("fit", "predict")
        ],
        [line for lines in blocks.values() for line in lines],
        conditions=conditions(results, rows, columns, scored=False, spread=False),
        notes=timing_notes(results, columns, blocks),
        background=[sources(results, columns, rows)],
    )


def parameters(results: Results) -> Table | None:
    columns = results.columns(results.rows)
    lines = []
    for row in sorted(results.rows, key=lambda row: row.block):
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


def mean(runs: Runs, measure: Callable[[Record], float | None], missing: str = "unknown") -> Entry:
    return replace(runs.entry(measure, missing), spread=None)


def timed_rows(results: Results, columns: Sequence[Column]) -> list[Row]:
    return [row for row in results.rows if any(results.timed_runs(row, c) for c in columns)]


def lines_by_hardware(
    results: Results,
    columns: Sequence[Column],
    entries: Callable[[Row, Sequence[Runs]], Sequence[Entry]],
) -> dict[str, list[Line]]:
    """A block for each kind of hardware. `entries` gets a row's runs there, one for each column."""
    rows = sorted(results.rows, key=lambda row: row.block)
    timed = {row: [results.timed_runs(row, column) for column in columns] for row in rows}
    used = {row: {hardware for runs in timed[row] for hardware in runs} for row in rows}
    machines = sorted(set().union(*used.values()))
    blocks: dict[str, list[Line]] = {}
    for machine in machines:
        for row in rows:
            # A cell that finished nowhere has no hardware, and must still show as failed.
            runs = [
                by_hardware.get(machine, Runs())
                if by_hardware
                else replace(results.runs(row, column), finished=())
                for column, by_hardware in zip(columns, timed[row], strict=True)
            ]
            if any(runs) and machine in (used[row] or machines[:1]):
                line = row_line(row, entries(row, runs))
                block = f"{line.block}, on {machine}" if line.block else f"On {machine}"
                blocks.setdefault(machine, []).append(replace(line, block=block))
    return blocks


def timing_notes(
    results: Results, columns: Sequence[Column], machines: Collection[str]
) -> list[str]:
    notes = ["Model loading is left out, and training on the target counts as prediction."]
    lacks_seeds = any(
        len(timed.finished) < len(results.runs(row, column).finished)
        for row in results.rows
        for column in columns
        for timed in results.timed_runs(row, column).values()
    )
    if lacks_seeds or len(machines) > 1:
        notes.append(
            "Costs are means over only those seeds that were timed on the block's hardware."
        )
    return notes


def _largest(runs: Sequence[Runs], count: str) -> Entry:
    values = [getattr(record, count) for some in runs for record in some.finished]
    if not values:
        return runs[0].entry(lambda record: None)
    if None in values:
        return Entry(text="unknown")
    varies = Note("The largest count: it varies with the split.")
    return Entry(max(values), notes=[varies] if len(set(values)) > 1 else [])
