"""The line of a measured row or of a quoted method, with the footnotes at its name."""

from collections.abc import Sequence
from dataclasses import replace

from zerog_bench.identity.comparison import describe
from zerog_bench.reporting.columns import Column
from zerog_bench.reporting.comparison import scope_size
from zerog_bench.reporting.formats.tex import escape
from zerog_bench.reporting.parts import Entry, Line, Note
from zerog_bench.reporting.results import Results
from zerog_bench.reporting.rows import Row
from zerog_bench.results.merging import differing_inputs, disagreements

_HELD_OUT = Note("Its training and validation nodes are not scored.")


def row_line(
    row: Row,
    entries: Sequence[Entry],
    notes: Sequence[Note] = (),
    measured: Sequence[Entry] | None = None,
) -> Line:
    """The line of `row`, with one of `entries` for each heading and with `notes` at its name.

    A note that all the numbers have, or all those among `measured`, moves to the name too.
    """
    entries, shared = _without_shared_notes(entries, entries if measured is None else measured)
    latex = row.listing.latex_name
    details = escape(row.display_name.removeprefix(row.listing.display_name))
    return Line(
        row.name,
        entries,
        display_name=row.display_name,
        latex_name=f"{{{latex}}} {details}".strip() if latex else "",
        block=row.block,
        reference=row.is_reference,
        citation=row.listing.citation,
        trained_on=row.trained_on,
        notes=(*row.notes, *shared, *notes),
    )


def quoted_line(method: str, entries: Sequence[Entry], figures: Sequence[Entry]) -> Line:
    """The line of a method's quoted `figures`, which are among its `entries`."""
    entries, shared = _without_shared_notes(entries, figures)
    block = "Quoted, not measured here"
    return Line(f"{method} (quoted)", entries, block=block, reference=True, notes=shared)


def _without_shared_notes(
    entries: Sequence[Entry], among: Sequence[Entry]
) -> tuple[list[Entry], list[Note]]:
    """The entries without the notes that all the numbers `among` them have, and those notes."""
    numbers = [entry for entry in among if entry.value is not None]
    shared = [
        note
        for entry in numbers[:1]
        for note in entry.notes
        if not note.mark and all(note in other.notes for other in numbers)
    ]
    return [replace(e, notes=tuple(n for n in e.notes if n not in shared)) for e in entries], shared


def row_notes(
    results: Results, rows: Sequence[Row], row: Row, columns: Sequence[Column]
) -> list[Note]:
    """The footnotes at the name of `row`, on what makes its entries unlike the others."""
    records = results.finished([row], columns)
    notes = []
    if fields := disagreements(records):
        notes.append(Note(f"The results in this row differ in {describe(fields)}."))
    if row.is_reference:
        for record in records:
            score, whole = record.scores.get(results.scope), scope_size(record, results.scope)
            if score and not record.scored_sample and (score.nodes or 0) < whole:
                notes.append(_HELD_OUT)
        for column in columns:
            if results.runs(row, column).finished:
                inputs = differing_inputs(results.finished(rows, [column]))
                notes += [Note(f"The rows differ in {field}.") for field in inputs]
    return list(dict.fromkeys(notes))
