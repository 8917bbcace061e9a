"""The tables that every task gets, also one whose plugin is not loaded."""

from dataclasses import replace

from zerog_bench.identity.comparison import describe
from zerog_bench.reporting.captions import conditions, described, metric_title
from zerog_bench.reporting.choices import chosen_rows
from zerog_bench.reporting.columns import Column
from zerog_bench.reporting.lines import row_line, row_notes
from zerog_bench.reporting.parts import Entry, Heading, Line, Note
from zerog_bench.reporting.results import Results
from zerog_bench.reporting.rows import Row, by_block
from zerog_bench.reporting.scores import accuracy_table
from zerog_bench.reporting.table import Table
from zerog_bench.results.merging import disagreements


def score_table(results: Results) -> Table | None:
    """The scores of all the rows on all the splits."""
    columns = results.columns(results.rows)
    quoted = results.quoted(columns)
    return accuracy_table(results, results.rows, columns, "on each split.", quoted=quoted)


def transform_table(results: Results) -> Table | None:
    """The scores of `results` on the plain targets and under each transform. None without any."""
    rows = by_block(
        r for r in chosen_rows(results.all_rows, results.options.rows) if not r.is_grid_point
    )
    columns = [c for c in results.columns_of_any_transform if any(results.runs(r, c) for r in rows)]
    transforms = sorted({column.transform for column in columns} - {""}, key=_by_name_and_value)
    if not transforms or results.options.transform:
        return None
    splits = list(dict.fromkeys(replace(c, transform="") for c in columns if c.transform))
    columns = [column for column in columns if replace(column, transform="") in splits]
    rows = [row for row in rows if any(results.runs(row, c) for c in columns if c.transform)]
    results = results.rescored_for(rows, columns)
    lines: list[Line] = []
    for row in rows:
        below = []
        for transform in transforms:
            changed = [replace(split, transform=transform) for split in splits]
            if any(results.runs(row, column) for column in changed):
                line = row_line(row, [_score(results, row, column) for column in changed])
                below.append(replace(line, detail=transform, reference=True, citation=None))
        plain = [results.score(row, split) for split in splits]
        lines += [row_line(row, plain, row_notes(results, rows, row, splits)), *below]
    proper = results.column_display_names(splits)
    table = Table(
        f"{metric_title([results.metric])} on the plain targets, and under each transform.",
        [Heading(name, display_name=proper[c]) for c, name in results.column_names(splits).items()],
        lines,
        conditions=conditions(results, rows, columns),
    )
    return described(table, results, rows, splits)


def _score(results: Results, row: Row, column: Column) -> Entry:
    """A score, with a note where it differs from the plain one in more than the transform."""
    entry = results.score(row, column)
    pair = results.runs(row, column), results.runs(row, replace(column, transform=""))
    found = disagreements(runs.finished[0] for runs in pair if runs.finished)
    fields = [one for one in found if one.part != "task"]
    note = Note(f"It also differs from the plain result in {describe(fields)}.")
    return replace(entry, notes=(*entry.notes, note)) if fields else entry


def _by_name_and_value(transform: str) -> tuple[str, float, str]:
    name, _, value = transform.partition("=")
    return name, float(value) if value.replace(".", "", 1).isdecimal() else 0, value
