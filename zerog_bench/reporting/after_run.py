"""What `run` ends with: results.csv, all the tables as files, and the main one as text."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from zerog_bench.plugins.registry import registry
from zerog_bench.reporting.options import Options
from zerog_bench.reporting.report import Report
from zerog_bench.reporting.results import Results
from zerog_bench.reporting.table import Table
from zerog_bench.results.frame import results_frame
from zerog_bench.results.merging import aligned, newest
from zerog_bench.results.record import DEFAULT_TASK, Record
from zerog_bench.results.store import Store
from zerog_bench.system import spreadsheet
from zerog_bench.system.outputs import write_outputs

_MAIN = ("leaderboard", "in-domain", "cross-domain")
_SPECIAL = ("sensitivity", "robustness")
_MOST_SPLITS = 5


def write_report(
    folder: str | Path, *, leaderboard: bool = False, latest: Sequence[Record] = ()
) -> str:
    """Writes results.csv and every table of a results folder.

    Args:
        folder: The results folder. The tables go to its `tables/`.
        leaderboard: Adds the published rows to the table of that name.
        latest: The records that a run asked for. They choose the table that is returned, and
            change no file.

    Returns:
        The main table as text: the leaderboard, or else the table with most of the scores.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # Of two runs that end together, the one that read the records first must not write last.
    with FileLock(folder / ".report.lock"):
        records = Store(folder).records()
        csv = spreadsheet.to_csv(results_frame(aligned(records))).encode()
        write_outputs(folder, {"results.csv": csv}, covers=lambda name: name == "results.csv")
        report = Report.of(Results.of(records, Options()))
        if leaderboard and records:
            joint = _among_published(records, _experiment(records))
            report.tables.pop("leaderboard", None)
            report.tables, report.board = report.tables | joint.tables, joint.results
        report.write(folder / "tables")

    stems = {record.stem for record in latest}
    asked = [record for record in records if record.stem in stems]
    shown = [r for r in asked or records if r.status == "ok"] or asked or records
    if not shown:
        return ""
    tables, experiment = report.tables, _experiment(shown)
    if leaderboard and experiment != _experiment(records):
        tables = tables | _among_published(records, experiment).tables
    if experiment != Options():  # No file has the grids of another task or of a transform.
        grids = Results.of(records, experiment)
        if grids.grid_rows:
            asking = replace(grids, options=replace(experiment, tables=["sensitivity"]))
            tables = tables | Report.of(asking).tables
    stems = {record.stem for record in shown}
    table = _main_table(tables, stems, is_one_run=bool(asked))
    if table and table.name == "leaderboard":
        table = _narrowed(table, stems)
    return table.render("text") if table else ""


def _experiment(records: Sequence[Record]) -> Options:
    """The options for the plain zero-shot results or, without any, for the latest record's."""
    if any(record.cell.task == DEFAULT_TASK and not record.cell.transform for record in records):
        return Options()
    cell = newest(records).cell
    return Options(task=cell.task, shots=cell.shots, transform=cell.transform)


def _among_published(records: Sequence[Record], experiment: Options) -> Report:
    """The leaderboard of the experiment or, where none of that is published, the plain one."""
    board = {"tables": ["leaderboard"], "leaderboard": True}
    results = Results.of(records, Options.of(vars(experiment) | board))
    return Report.of(results if results.published else Results.of(records, Options.of(board)))


def _main_table(tables: Mapping[str, Table], stems: set[str], *, is_one_run: bool) -> Table | None:
    """The leaderboard if it shows any of these records, or else the table that shows most.

    A run of a task, a grid or transforms gets the table of that, if only that shows all of it.
    """
    of_tasks = [name for name in tables if name not in registry().tables.specs]
    shown = {}
    for name in (name for name in (*_MAIN, *of_tasks, *_SPECIAL) if name in tables):
        scores = (e for line in tables[name].lines for e in line.entries if not e.signed)
        shown[name] = stems & {record.stem for entry in scores for record in entry.records}
    if not shown:
        return None
    fullest = max(shown, key=lambda name: len(shown[name]))
    has_own_table = is_one_run and fullest not in _MAIN and shown[fullest] == stems
    return tables["leaderboard" if shown.get("leaderboard") and not has_own_table else fullest]


def _narrowed(table: Table, stems: set[str]) -> Table:
    """A wide table with its summaries, and only the first splits that show these records."""
    columns = zip(*(line.entries for line in table.lines), strict=True)
    shown = [{record.stem for entry in column for record in entry.records} for column in columns]
    splits = [position for position, own in enumerate(shown) if own]
    if len(splits) <= _MOST_SPLITS:
        return table
    kept = [position for position in splits if shown[position] & stems][:_MOST_SPLITS]
    table = table.with_columns([n for n, own in enumerate(shown) if n in kept or not own])
    remark = f"This shows {len(kept)} of {len(splits)} splits. The files in tables/ have them all."
    return replace(
        table, notes=[remark, *table.notes], options=replace(table.options, notes="short")
    )
