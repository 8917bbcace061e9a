"""What each method costs beside what it scores, on one split so that the rows are comparable."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from zerog_bench import Record
from zerog_bench.reporting import (
    Entry,
    Figure,
    Heading,
    Note,
    Results,
    Table,
    conditions,
    described,
    figure_text,
    metric_title,
)
from zerog_tables.splits import fullest_split, split_title
from zerog_tables.timings import TimedRow, Timings, mean

_ESTIMATE = Note("An estimate, from less than one epoch.", "≈")
_HEADINGS = (
    Heading("epoch", group="Seconds"),
    Heading("predict", group="Seconds"),
    Heading("Peak GB"),
    Heading("trainable", group="Parameters", decimals=0),
    Heading("total", group="Parameters", decimals=0),
)
_PANELS = {
    1: "Seconds\nan epoch",
    2: "Seconds\nto predict",
    4: "Trainable\nparameters",
}
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7")


def table(results: Results) -> Table | None:
    return _table_and_rows(results)[0]


def _table_and_rows(results: Results) -> tuple[Table | None, list[TimedRow]]:
    """The table, and what each of its lines is of."""
    column = fullest_split(results, timed=True)
    if column is None:
        return None, []

    def entries(timed: TimedRow) -> list[Entry]:
        (runs,) = timed.runs
        epoch = mean(runs, lambda r: r.training.epoch_seconds if r.training else None, missing="–")
        if any(record.training and record.training.epochs < 1 for record in runs.finished):
            epoch = replace(epoch, notes=[*epoch.notes, _ESTIMATE])
        return [
            results.score(timed.row, column),
            epoch,
            mean(runs, lambda record: record.predict_seconds),
            mean(runs, _gigabytes),
            mean(runs, lambda record: record.trainable_parameters),
            mean(runs, lambda record: record.total_parameters),
        ]

    timings = Timings.of(results, [column])
    if not timings.lines:
        return None, []
    unit = f" ({results.metric.unit})" if results.metric.unit else ""
    rows = timings.rows
    cause = results.why_rows_incomparable(rows, column)
    numbers = Table(
        f"Efficiency on {split_title(results, column)}.",
        [Heading(results.metric.short + unit), *_HEADINGS],
        [timed.line(entries(timed)) for timed in timings.lines],
        conditions=conditions(results, rows, [column]),
        notes=[
            *timings.notes,
            "Peak memory is how far the fit and the prediction raised the memory in use.",
        ],
        caveats=[f"The rows cannot be compared: {cause}."] if cause else [],
    )
    return described(numbers, results, rows, [column]), timings.lines


def figure(results: Results) -> Figure | None:
    numbers, rows = _table_and_rows(results)
    if numbers is None:
        return None
    machines = list(dict.fromkeys(timed.hardware for timed in rows))
    titles = {0: metric_title([results.metric]).replace(" (", "\n("), **_PANELS}
    names = [_label(timed) for timed in rows]

    def draw(canvas: Any) -> None:
        from matplotlib.patches import Patch

        colours = [_COLOURS[machines.index(timed.hardware) % len(_COLOURS)] for timed in rows]
        panels = canvas.subplots(1, len(titles), sharey=True)
        for axes, (index, title) in zip(panels, titles.items(), strict=True):
            _bars(axes, [line.entries[index] for line in numbers.lines], colours, index)
            axes.set_title("\n".join(map(figure_text, title.splitlines())), loc="left")
        labels = ["\n".join(map(figure_text, lines)) for lines in names]
        panels[0].set_yticks(range(len(labels)), labels)
        panels[0].set_ylim(len(labels) - 0.4, -0.6)
        if len(machines) > 1:
            keys = [Patch(color=_COLOURS[n % len(_COLOURS)]) for n in range(len(machines))]
            canvas.legend(keys, [*map(figure_text, machines)], loc="outside lower center")

    remarks = [f"Timed on {'; '.join(machines)}.", *numbers.notes, *filter(None, numbers.caveats)]
    if any(_ESTIMATE in line.entries[1].notes for line in numbers.lines):
        remarks.append("≈ marks an estimate from less than one epoch.")
    remarks += [
        f"{line.display_name}: {note.text}"
        for line in numbers.lines
        for note in (*line.notes, *line.entries[0].notes)
    ]
    caption = " ".join([numbers.caption, numbers.conditions, *remarks])
    line_height = 0.06 + 0.13 * max(map(len, names))
    legend_height = 0.18 * len(machines) if len(machines) > 1 else 0
    return Figure(caption, draw, size=(6.5, 0.5 + line_height * len(names) + legend_height))


def _gigabytes(record: Record) -> float | None:
    return None if record.peak_memory_bytes is None else record.peak_memory_bytes / 1e9


def _label(timed: TimedRow) -> list[str]:
    tags = ["semi-supervised"] if timed.row.is_reference else []
    if any(runs.cap for runs in timed.runs):
        tags.append("capped")
    name = timed.row.display_name + (f" ({', '.join(tags)})" if tags else "")
    return textwrap.wrap(name, 32, max_lines=3, placeholder="…") or [""]


def _bars(axes: Any, entries: Sequence[Entry], colours: Sequence[str], index: int) -> None:
    """Bars from zero with their values written out, since costs span orders of magnitude."""
    values = [entry.value or 0 for entry in entries]
    ends = [value + (entry.spread or 0) for value, entry in zip(values, entries, strict=True)]
    axes.barh(range(len(entries)), values, height=0.62, color=colours)
    for place, entry in enumerate(entries):
        if entry.spread:
            axes.errorbar(entry.value, place, xerr=entry.spread, color="black", linewidth=0.7)
        text = entry.text
        if entry.value is not None:
            text = f"{entry.value:.1f}" if index == 0 else _compact(entry.value, index == 4)
        text = f"≈{text}" if _ESTIMATE in entry.notes else text
        offset = {"xytext": (2, 0), "textcoords": "offset points"}
        axes.annotate(text, (ends[place], place), va="center", fontsize=7, **offset)
    axes.set_xlim(0, 1.45 * max(ends) or 1)
    axes.set_xticks([])
    axes.tick_params(axis="y", length=0)
    axes.spines["bottom"].set_visible(False)


def _compact(value: float, is_count: bool) -> str:
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if is_count and value >= size:
            return f"{value / size:.1f}{unit}"
    return f"{value:,.0f}" if value >= 100 or is_count else f"{value:.{1 if value >= 10 else 2}f}"
