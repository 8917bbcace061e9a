"""Which classes one row takes for which, on one split."""

import textwrap
from typing import Any

import numpy as np

from zerog_bench.reporting import Figure, Results, conditions, figure_text, overlaps
from zerog_tables.splits import fullest_split, split_title

_MOST_CLASSES_WITH_NUMBERS = 20


def figure(results: Results) -> Figure | None:
    """The confusion matrix of the first row whose records hold its predicted classes."""
    if (column := fullest_split(results)) is None:
        return None
    for row in results.rows:
        records = [r for r in results.runs(row, column).finished if results.scope in r.scores]
        if answers := [(r.nodes, r.scored_nodes(results.scope)) for r in records if r.nodes]:
            break
    else:
        return None
    names = [
        textwrap.wrap(name, 28, max_lines=1, placeholder="…")[0] for name in answers[0][0].classes
    ]
    counts = np.zeros((len(names), len(names) + 1))  # An abstention, −1, picks the last column.
    for nodes, scored in answers:
        np.add.at(counts, (nodes.array("labels")[scored], nodes.array("predicted")[scored]), 1)
    predicted = [*names, "no answer"] if counts[:, -1].any() else names
    totals = counts.sum(axis=1, keepdims=True)
    shares = 100 * counts[:, : len(predicted)] / np.where(totals, totals, np.nan)

    def draw(canvas: Any) -> None:
        axes = canvas.subplots()
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
        slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(predicted)), map(figure_text, predicted), **slanted)
        axes.set_yticks(range(len(names)), map(figure_text, names))
        axes.set(xlabel="Predicted class", ylabel="True class")
        axes.set_title(figure_text(textwrap.shorten(row.display_name, 40)))
        if len(names) > _MOST_CLASSES_WITH_NUMBERS:
            canvas.colorbar(image, shrink=0.6, label="%")
            return
        for y, x in np.argwhere(shares >= 0.5):
            colour = "white" if shares[y, x] > 60 else "black"
            axes.text(x, y, f"{shares[y, x]:.0f}", ha="center", va="center", color=colour, size=7)

    caption = [
        f"The predictions of {row.display_name} on {split_title(results, column)}, in percent of "
        "each true class.",
        conditions(results, [row], [column], spread=False),
        overlaps(results, [column], [row]),
        *(note.text for note in (*row.notes, *results.score(row, column).notes)),
    ]
    side = 2 + 0.22 * len(predicted)
    return Figure(" ".join(filter(None, caption)), draw, size=(side + 0.4, side))
