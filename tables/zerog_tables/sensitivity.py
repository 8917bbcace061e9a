"""Accuracy over a suite's grids."""

import json
import math
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from zerog_bench.reporting import (
    Column,
    Figure,
    Results,
    Row,
    Table,
    accuracy_table,
    conditions,
    figure_text,
    metric_title,
    sources_note,
)

_AXES = {
    "rounds": "λ (rounds of aggregation)",
    "predict_rounds": "λ (rounds at prediction)",
    "hops": "k (hops)",
}
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvP"
_PANELS_ACROSS = 3


@dataclass(frozen=True)
class _Sweep:
    """Rows that differ in one setting alone."""

    setting: str
    rows: Sequence[Row]


def table(results: Results) -> Table | None:
    rows = results.grid_rows
    return accuracy_table(results, rows, results.columns(rows), "over the grid of settings.")


def figure(results: Results) -> Figure | None:
    sweeps = _sweeps(results.grid_rows)
    rows = list(dict.fromkeys(row for sweep in sweeps for row in sweep.rows))
    columns = results.columns(rows)
    if not any(results.score(row, c).value is not None for row in rows for c in columns):
        return None
    names = results.column_display_names(columns)
    across = min(len(sweeps), _PANELS_ACROSS)
    down = math.ceil(len(sweeps) / across)
    names_across = min(max(36 // max(map(len, names.values())), 1), 3)
    legend_across = min(len(columns), names_across * across)

    def draw(canvas: Any) -> None:
        panels = canvas.subplots(down, across, sharey=True, squeeze=False)
        keys: dict[Column, Any] = {}
        for number, axes in enumerate(panels.flat):
            if number >= len(sweeps):
                axes.remove()
                continue
            keys |= _curves(axes, results, sweeps[number], columns)
            title = _title(results, sweeps[number], sweeps, columns)
            axes.set_title("\n".join(map(figure_text, textwrap.wrap(title, 100 // max(across, 2)))))
            axes.set_ylabel("" if number % across else figure_text(metric_title([results.metric])))
        shown = [column for column in columns if column in keys]
        labels = [figure_text(textwrap.shorten(names[column], 40)) for column in shown]
        handles = [keys[column] for column in shown]
        canvas.legend(handles, labels, loc="outside lower center", ncols=legend_across)

    remarks = dict.fromkeys(
        note.text
        for row in rows
        for column in columns
        for note in (*row.notes, *results.score(row, column).notes)
        if note != results.runs(row, column).cap_note  # The panels' titles say so.
    )
    for column in columns:
        if cause := results.why_rows_incomparable(rows, column):
            remarks[f"The points on {names[column]} cannot be compared: {cause}."] = None
    caption = [
        f"{metric_title([results.metric], unit=False)} against each setting of the grid.",
        "A gap is a point without a result.",
        conditions(results, rows, columns),
        sources_note(results, columns, rows),
        *(f"At some points: {remark}" for remark in remarks),
    ]
    height = 2.2 * down + 0.2 * math.ceil(len(columns) / legend_across)
    return Figure(" ".join(caption), draw, size=(3.25 * min(across, 2), height))


def _sweeps(rows: Sequence[Row]) -> list[_Sweep]:
    families = defaultdict(list)
    for row in rows:
        for setting in row.listing.grid:
            rest = {name: value for name, value in row.identity.items() if name != setting}
            families[setting, json.dumps(rest, sort_keys=True)].append(row)
    settings = list(dict.fromkeys(setting for setting, _ in families))
    sweeps = [_Sweep(setting, same) for (setting, _), same in families.items() if len(same) > 1]
    return sorted(sweeps, key=lambda sweep: settings.index(sweep.setting))


def _curves(
    axes: Any, results: Results, sweep: _Sweep, columns: Sequence[Column]
) -> dict[Column, Any]:
    values = {row: row.listing.grid[sweep.setting] for row in sweep.rows}
    if all(type(value) in (int, float) for value in values.values()):
        places = dict(sorted(values.items(), key=lambda pair: pair[1]))
        low, high = min(places.values()), max(places.values())
        if low > 0 and high / low >= 100:
            axes.set_xscale("log")
        elif len(places) <= 12:
            axes.set_xticks(list(places.values()))
    else:
        places = {row: place for place, row in enumerate(values)}
        axes.set_xticks(range(len(values)), [figure_text(str(value)) for value in values.values()])
    axes.set_xlabel(figure_text(_AXES.get(sweep.setting, sweep.setting)))
    axes.grid(axis="y")
    keys = {}
    for number, column in enumerate(columns):
        entries = [results.score(row, column) for row in places]
        if any(entry.value is not None for entry in entries):
            keys[column] = axes.errorbar(
                list(places.values()),
                [math.nan if entry.value is None else entry.value for entry in entries],
                yerr=[entry.spread or math.nan for entry in entries],
                color=COLOURS[number % len(COLOURS)],
                marker=_MARKERS[number % len(_MARKERS)],
                elinewidth=0.7,
            ).lines[0]
    return keys


def _title(
    results: Results, sweep: _Sweep, sweeps: Sequence[_Sweep], columns: Sequence[Column]
) -> str:
    """The method, what tells the panel from others of its setting, and any cap on training."""
    first = sweep.rows[0]
    apart = dict.fromkeys(
        name
        for other in sweeps
        if other.setting == sweep.setting
        for name in first.differences(other.rows[0])
        if name not in (sweep.setting, "method") and name in first.identity
    )
    caps = [cap for row in sweep.rows for c in columns if (cap := results.runs(row, c).cap)]
    if caps or first.identity.get("max_steps") is None:
        apart.pop("max_steps", None)  # The cap, or its absence, says it.
    parts = [first.listing.display_name, *(f"{name}={first.identity[name]}" for name in apart)]
    if caps:
        parts.append("capped at 1 step" if max(caps) == 1 else f"capped at {max(caps):,} steps")
    return ", ".join(parts)
