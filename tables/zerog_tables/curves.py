"""What the methods logged while they trained."""

import math
import textwrap
from collections.abc import Sequence
from itertools import cycle, product
from typing import Any

from zerog_bench.reporting import Figure, Results, Row, figure_text
from zerog_tables.sensitivity import COLOURS

Points = tuple[tuple[int, float | None], ...]

_DASHES = ("-", "--", ":", "-.")
_PANELS_ACROSS = 3


def figure(results: Results) -> Figure | None:
    """A panel for each logged name, with a line for each fit."""
    if not any(record.curves for row in results.known_rows for record in row.records):
        return None
    # Where only another task's records have curves, those are drawn.
    panels = next(filter(None, map(_curves, [results, *results.of_each_task()])), None)
    if panels is None:
        return None
    rows = list(dict.fromkeys(row for lines in panels.values() for row, _ in lines))
    styles = dict(zip(rows, cycle(product(_DASHES, COLOURS)), strict=False))
    labels = [textwrap.fill(row.display_name, 46, max_lines=2, placeholder="…") for row in rows]
    across = min(len(panels), _PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    legend_across = min(len(rows), 4 if max(map(len, labels)) <= 20 else 2)

    def draw(canvas: Any) -> None:
        from matplotlib.lines import Line2D

        for number, (name, lines) in enumerate(panels.items(), 1):
            axes = canvas.add_subplot(down, across, number)
            for row, points in lines:
                dashes, colour = styles[row]
                _line(axes, points, color=colour, ls=dashes, alpha=0.6 if len(lines) > 10 else 1)
            axes.set(title=figure_text(textwrap.fill(name, 30, max_lines=1)), xlabel="Step")
            axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1, nbins=4)
            axes.grid(axis="y")
        keys = [Line2D([], [], color=colour, ls=dashes) for dashes, colour in styles.values()]
        texts = ["\n".join(map(figure_text, label.splitlines())) for label in labels]
        canvas.legend(keys, texts, loc="outside lower center", ncols=legend_across)

    caption = [
        "What the methods logged in training, with a line for each fit. A fit that several rows "
        "share is drawn for the first of them. A gap is a value that was not a finite number.",
        *(f"{row.display_name}: {note.text}" for row in rows for note in row.notes),
    ]
    label_height = 0.18 if all("\n" not in label for label in labels) else 0.3
    height = 2.1 * down + label_height * math.ceil(len(rows) / legend_across)
    return Figure(" ".join(caption), draw, size=(6.5, height))


def _curves(results: Results) -> dict[str, list[tuple[Row, Points]]]:
    """The lines under each name. The cells of one fit have equal curves, which count once."""
    found: dict[str, dict[tuple[str, Points], Row]] = {}
    for rows in (results.rows, results.grid_rows):
        for row, column in product(rows, results.columns(rows)):
            runs = results.runs(row, column)
            for record in (*runs.finished, *runs.unfinished):
                for name, points in record.curves.items():
                    if points:
                        found.setdefault(name, {}).setdefault((row.method, tuple(points)), row)
    return {
        name: [(row, points) for (_, points), row in lines.items()] for name, lines in found.items()
    }


def _line(axes: Any, points: Sequence[tuple[int, float | None]], **style: Any) -> None:
    """Draws a curve. A point without a neighbour gets a marker, since no line reaches it."""
    steps = [step for step, _ in points]
    values = [math.nan if value is None else value for _, value in points]
    is_gap = [True, *map(math.isnan, values), True]
    lone = [n for n in range(len(values)) if is_gap[n] and is_gap[n + 2]]
    axes.plot(steps, values, marker="o", markevery=lone, linewidth=0.9, **style)
