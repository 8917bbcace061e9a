"""Score against time, on one split and one kind of hardware, so that the points are comparable."""

import math
from dataclasses import dataclass

from zerog_bench.reporting.captions import metric_title
from zerog_bench.reporting.columns import Column
from zerog_bench.reporting.results import Results
from zerog_bench.reporting.rows import Row
from zerog_bench.results.record import Record

_FEWEST_SECONDS = 0.01


@dataclass(frozen=True)
class Scatter:
    """A scatter plot, whose positions run from 0 to 1."""

    title: str
    caption: str
    points: list[tuple[float, float, str]]
    """With each one's label, the best score first."""
    x_ticks: dict[str, float]
    y_ticks: dict[str, float]


def score_against_time(results: Results) -> Scatter | None:
    """The plot for the split and hardware on which most rows were timed, if two or more were."""
    timed: dict[tuple[Column, str], dict[Row, tuple[float, float]]] = {}
    for column in results.columns(results.rows):
        for row in results.rows if not results.why_rows_incomparable(results.rows, column) else ():
            for hardware, runs in results.timed_runs(row, column).items():
                seconds, score = runs.entry(_seconds).value, results.score(row, column).value
                if seconds is not None and score is not None:
                    timed.setdefault((column, hardware), {})[row] = seconds, score
    if max(map(len, timed.values()), default=0) < 2:
        return None
    (column, hardware), rows = max(timed.items(), key=lambda pair: len(pair[1]))
    from matplotlib.ticker import MaxNLocator

    powers = {row: math.log10(max(time, _FEWEST_SECONDS)) for row, (time, _) in rows.items()}
    left, right = math.floor(min(powers.values())), math.floor(max(powers.values())) + 1
    scores = [score for _, score in rows.values()]
    levels = MaxNLocator(4).tick_values(*MaxNLocator().nonsingular(min(scores), max(scores)))
    low, high = levels[0], levels[-1]

    def point(row: Row) -> tuple[float, float, str]:
        seconds, score = rows[row]
        tags = " (semi-supervised)" if row.is_reference else ""
        if results.runs(row, column).cap:
            tags += " (capped)"
        label = f"{row.name}{tags}: {score:.1f}{results.metric.unit} in {seconds:,.1f} s"
        return (powers[row] - left) / (right - left), (score - low) / (high - low), label

    sources = " + ".join(map(results.graph_name, column.sources))
    return Scatter(
        f"{metric_title([results.metric], unit=False)} against time",
        f"On {results.graph_name(column.target)}{sources and f', from {sources}'}. The seconds to "
        f"choose settings, fit and predict, for the rows that were timed on {hardware}.",
        [point(row) for row in sorted(rows, key=lambda r: -results.metric.sign * rows[r][1])],
        {f"{10.0**n:,g} s": (n - left) / (right - left) for n in range(left, right + 1)},
        {f"{level:g}": (level - low) / (high - low) for level in levels},
    )


def _seconds(record: Record) -> float | None:
    if record.fit_seconds is None or record.predict_seconds is None:
        return None
    choosing = record.selection.seconds if record.selection else 0
    return choosing + record.fit_seconds + record.predict_seconds
