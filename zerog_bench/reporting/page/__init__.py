"""The report as one HTML page, which needs no network and no server."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.specs import resolve
from zerog_bench.reporting.captions import metric_title
from zerog_bench.reporting.formats.printing import (
    caption_and_remarks,
    marks_of,
    note_marks,
    printed_entries,
)
from zerog_bench.reporting.page.provenance import Provenance
from zerog_bench.reporting.page.scatter import Scatter, score_against_time
from zerog_bench.reporting.results import Results
from zerog_bench.reporting.scores import accuracy_table
from zerog_bench.reporting.table import Table
from zerog_bench.version import package_versions

FILE = "index.html"


@dataclass(frozen=True)
class Board:
    """The leaderboard of one task by one metric."""

    task: str
    metric: str
    table: Table
    scatter: Scatter | None


def boards_of(results: Results) -> list[Board]:
    boards = []
    for task in sorted(
        results.of_each_task(), key=lambda view: view.task_name != results.task_name
    ):
        title = task.task.title + (f" ({task.shots}-shot)" if task.shots else "")
        for view in map(task.by_metric, task.task.metrics):
            # A mean over the targets needs two of them.
            table = resolve(registry().tables["leaderboard"].build)(view) or accuracy_table(
                view, view.rows, view.columns(view.rows), "on each split."
            )
            if table:
                table = replace(_mean_first(table), options=view.options)
                metric = metric_title([view.metric], unit=False)
                boards.append(Board(title, metric, table, score_against_time(view)))
    return boards


def _mean_first(table: Table) -> Table:
    """On the right, it would be out of sight."""
    order = sorted(range(len(table.headings)), key=lambda n: table.headings[n].name != "mean")
    lines = [replace(line, entries=[line.entries[n] for n in order]) for line in table.lines]
    return replace(table, headings=[table.headings[n] for n in order], lines=lines)


def to_page(
    boards: Sequence[Board], tables: Mapping[str, Table], figures: Mapping[str, tuple[str, bytes]]
) -> str:
    """Each figure is a caption and a PNG."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        boards=boards,
        tables=tables,
        figures={name: (text, b64encode(png).decode()) for name, (text, png) in figures.items()},
        printed=_printed,
        provenance=Provenance(),
        version=package_versions()["zerog-bench"],
    )


def _printed(table: Table) -> dict[str, Any]:
    table = table.with_notes(table.options.notes or "full")
    grid, marks = printed_entries(table), note_marks(table)
    legend = ("Best in bold.", "Second best underlined.")
    # As with a user's own caption, the conditions go below the table, where a phone has room.
    _, remarks = caption_and_remarks(table, grid, legend, table.caption)
    return {
        "table": table,
        "grid": grid,
        "remarks": remarks,
        "marks": marks,
        "marks_of": partial(marks_of, marks=marks),
    }
