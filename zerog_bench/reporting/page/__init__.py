"""The report as one HTML page, which needs no network and no server."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace

from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.specs import resolve
from zerog_bench.reporting.captions import metric_title
from zerog_bench.reporting.page.provenance import Provenance
from zerog_bench.reporting.page.scatter import Scatter, score_against_time
from zerog_bench.reporting.results import Results
from zerog_bench.reporting.table import Table
from zerog_bench.reporting.task_tables import score_table
from zerog_bench.version import package_versions

FILE = "index.html"


Board = tuple[str, str, Table, Scatter | None]
"""The titles of a task and a metric, their leaderboard, and that metric against time."""


def boards_of(results: Results) -> list[Board]:
    """A board for each task and metric, with those of the chosen task first."""
    boards = []
    tasks = sorted(results.of_each_task(), key=lambda view: view.task_name != results.task_name)
    for task in tasks:
        title = task.task.title + (f" ({task.shots}-shot)" if task.shots else "")
        for view in map(task.by_metric, task.task.metrics):
            # A mean over the targets needs two of them.
            table = resolve(registry().tables["leaderboard"].build)(view) or score_table(view)
            if table:
                table = replace(_reordered(table), options=view.options)
                metric = metric_title([view.metric], unit=False)
                boards.append((title, metric, table, score_against_time(view)))
    return boards


def _reordered(table: Table) -> Table:
    """The table with the columns first that would be out of sight on the right."""
    order = sorted(range(len(table.headings)), key=lambda n: not table.headings[n].first_on_page)
    return table.with_columns(order)


def to_page(
    boards: Sequence[Board], tables: Mapping[str, Table], figures: Mapping[str, tuple[str, bytes]]
) -> str:
    """The HTML of the page. Each figure is a caption and a PNG."""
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
        provenance=Provenance(),
        version=package_versions()["zerog-bench"],
    )
