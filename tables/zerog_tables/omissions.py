"""The rows that the leaderboard leaves out, and the notes that name the user's among them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from zerog_bench import Record
from zerog_bench.reporting import Column, Note, Results, Row, chosen_rows, why_incomparable

Causes = dict[Row, str]
"""Why each row is left out, as a clause that follows "since"."""


def ablations(results: Results) -> Causes:
    """The ablations, except one that the user measured without its full method."""
    own = [row for row in results.rows if _measured_here(results, row)]
    methods = {row.method for row in own}
    return {
        row: "they are ablations, which have their own table"
        for row in results.rows
        if row.listing.ablation_of and (row not in own or row.listing.ablation_of in methods)
    }


def unlike_published(results: Results, rows: Sequence[Row], columns: Sequence[Column]) -> Causes:
    """The user's rows that had other graphs or scored nodes than the published ones."""
    own = [row for row in rows if _measured_here(results, row) and not row.is_reference]
    causes: Causes = {}
    for column in columns if own and results.published else ():
        theirs = results.published_runs(column)
        for row in own:
            if not (cause := why_incomparable([results.runs(row, column), theirs], results.scope)):
                continue
            full = (o for o in own if not o.identity["sample"] and row.differences(o) == ["sample"])
            if any(results.runs(other, column).finished for other in full):
                causes.setdefault(row, "they are trials on a sample, and their full runs count")
            else:
                causes.setdefault(row, f"they cannot be compared with the published ones ({cause})")
    return causes


def notes(
    results: Results, rows: Sequence[Row], columns: Sequence[Column], causes: Mapping[Row, str]
) -> list[Note]:
    """A note for each reason why a row of the user's is not among the rows and columns."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for cause, name in (*_absent(results, rows, columns, causes), *_failed(results, rows, columns)):
        names[cause][name] = None
    return [
        Note(f"Results left out, since {cause}: {', '.join(some)}.", severity="caveat")
        for cause, some in names.items()
    ]


def _measured_here(results: Results, row: Row) -> bool:
    return any(r.cell.transform == results.options.transform for r in row.own_records)


def _absent(
    results: Results, rows: Sequence[Row], columns: Sequence[Column], causes: Mapping[Row, str]
) -> Iterator[tuple[str, str]]:
    """The cause and the name of each row none of whose own records is in the table."""
    shown = [
        row.identity
        for row in rows
        if any(column.holds(record) for record in row.own_records for column in columns)
    ]
    for row in _of_every_task(results):
        if not (own := row.own_records) or row.identity in shown:
            continue
        if row.is_grid_point:
            yield "they are points of a grid, which have their own table", row.listing.display_name
        elif row in results.rows and _measured_here(results, row):
            yield causes.get(row, "they are on other splits"), row.display_name
        else:
            for record in own:
                name = f"{row.display_name} ({_experiment(record)})"
                yield "they are of another task or transform", name


def _of_every_task(results: Results) -> Iterator[Row]:
    """The rows that the options choose, in any task, transform or grid."""
    rows = results.known_rows
    for task in dict.fromkeys(row.task for row in rows):
        yield from chosen_rows([row for row in rows if row.task == task], results.options.rows)


def _experiment(record: Record) -> str:
    cell = record.cell
    parts = (cell.task, f"{cell.shots}-shot" if cell.shots else "", cell.transform)
    return ", ".join(filter(None, parts))


def _failed(
    results: Results, rows: Sequence[Row], columns: Sequence[Column]
) -> Iterator[tuple[str, str]]:
    """The cause and the name of each entry in which a published seed hides a failed rerun."""
    for row in rows:
        for record in row.own_records:
            for column in columns:
                if record.status == "ok" or not column.holds(record):
                    continue
                finished = results.runs(row, column).finished
                if any(r.cell.seed == record.cell.seed and row.is_published(r) for r in finished):
                    name = f"{row.display_name} on {results.graph_display_name(column.target)}"
                    yield "they failed or were skipped, and the published ones stand", name
