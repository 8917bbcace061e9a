"""The main accuracy tables."""

from zerog_bench.reporting import (
    Column,
    Detail,
    Entry,
    Note,
    Results,
    Row,
    Table,
    accuracy_table,
    transform_table,
)
from zerog_tables.published import differences, paper_line


def in_domain(results: Results) -> Table | None:
    rows, columns = results.rows, results.columns(results.rows, "in-domain")
    published = results.options.published
    return accuracy_table(
        results,
        rows,
        columns,
        "of in-domain transfer.",
        traits=True,
        details=lambda row: [paper_line(results, row, columns)] if published else [],
        quoted=results.quoted(columns),
        notes=differences(results, rows, columns) if published else [],
    )


def cross_domain(results: Results) -> Table | None:
    rows, columns = results.rows, results.columns(results.rows, "cross-domain")
    published = results.options.published

    def details(row: Row) -> list[Detail]:
        changes = {column: _change(results, row, column) for column in columns}
        note = Note("Difference from the same row's in-domain result on that target.")
        lines = [Detail("change", changes, [note])] if row.listing.uses_sources else []
        return [*lines, paper_line(results, row, columns)] if published else lines

    return accuracy_table(
        results,
        rows,
        columns,
        "of cross-domain transfer.",
        details=details,
        quoted=results.quoted(columns),
        notes=differences(results, rows, columns) if published else [],
    )


def robustness(results: Results) -> Table | None:
    # Any other task has a table of this kind under its own name.
    return transform_table(results) if results.task_name == "zero-shot" else None


def _change(results: Results, row: Row, column: Column) -> Entry:
    home = [
        split
        for split in results.splits(row)
        if split.kind == "in-domain" and split.target == column.target and split.sources
        if results.runs(row, split)
    ]
    if len(home) > 1:
        return Entry(notes=[Note("The target has several in-domain splits to compare with.")])
    return results.change(row, column, row, home[0]) if home else Entry()
