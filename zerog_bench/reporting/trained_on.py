"""Says what a row was trained on: its split's sources, and what it had from outside the run."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from zerog_bench.reporting.parts import Note
from zerog_bench.reporting.rows import Row
from zerog_bench.results.frame import fit_sources, is_from_outside, trained_on
from zerog_bench.results.merging import grouped, without_repeats
from zerog_bench.results.record import Record


def explained(row: Row, graph_name: Callable[[str], str]) -> Row:
    """The row with its `trained_on` and its `notes`."""
    records: Sequence[Record] = row.records
    if any(map(is_from_outside, records)):
        records = without_repeats(records)  # A record that is replaced has no say.
    answers = sorted({trained_on(record, sources="the split's") for record in records})
    answer = answers[0] if len(answers) == 1 else f"varies: {' / '.join(answers)}"
    return replace(row, trained_on=answer, notes=_footnotes(records, graph_name))


def _footnotes(records: Sequence[Record], graph_name: Callable[[str], str]) -> tuple[Note, ...]:
    """A caveat on a saved fit, declared training data or answers from elsewhere.

    Where the records differ in these, each note names the targets that it holds for.
    """
    by_text = grouped(records, lambda record: _sentences(record, graph_name))
    targets = {text: {record.cell.target for record in some} for text, some in by_text.items()}
    notes = []
    for text in filter(None, targets):
        others = {target for other in targets if other != text for target in targets[other]}
        where = ", ".join(
            graph_name(target) + (" (some runs)" if target in others else "")
            for target in sorted(targets[text])
        )
        notes.append(Note(f"On {where}: {text}" if others else text, severity="caveat"))
    return tuple(notes)


def _sentences(record: Record, graph_name: Callable[[str], str]) -> str:
    listing, sentences = record.listing, []
    if listing.from_answers:
        sentences.append("Scored from answers that were produced elsewhere, by an unknown setup.")
    if graphs := " + ".join(map(graph_name, fit_sources(record))):
        sentences.append(f"Loads a saved fit that was trained on {graphs}.")
    if declared := ", ".join(listing.pretrained_on):
        sentences.append(f"Its author declares that it was trained on: {declared.rstrip('.')}.")
    elif listing.from_answers:
        sentences.append("Its author did not declare what it was trained on.")
    return " ".join(sentences)
