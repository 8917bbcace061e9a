"""The seeds of one row on one split: what one entry of a table summarises."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from zerog_bench.reporting.parts import Entry, Note
from zerog_bench.results.merging import disagreements, without_repeats
from zerog_bench.results.record import Record, Scope


@dataclass(frozen=True)
class Runs:
    """The records of one row on one split. It is false where there are none."""

    finished: tuple[Record, ...] = ()
    """One for each seed. Empty on a conflict, so that nothing can average them."""
    unfinished: tuple[Record, ...] = ()
    """The seeds that failed or were skipped."""
    conflicts: tuple[str, ...] = ()
    """The fields in which the seeds' fingerprints disagree."""

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Runs":
        """The runs among `records`, in which a repeated seed counts once."""
        kept = sorted(without_repeats(records), key=lambda record: record.cell.seed or 0)
        finished = tuple(record for record in kept if record.status == "ok")
        unfinished = tuple(record for record in kept if record.status != "ok")
        conflicts = tuple(map(str, disagreements(finished)))
        return cls(() if conflicts else finished, unfinished, conflicts)

    def __bool__(self) -> bool:
        return bool(self.finished or self.unfinished or self.conflicts)

    @property
    def cap(self) -> int | None:
        """The number of steps at which training was cut short, if it was."""
        steps = [
            record.settings.get("max_steps") or record.training.steps
            for record in self.finished
            if record.training and record.training.capped
        ]
        return max(steps, default=None)

    @property
    def cap_note(self) -> Note | None:
        """The footnote on capped training, if it was capped."""
        if not self.cap:
            return None
        return Note(f"Training capped at {count(self.cap, 'step')}.", severity="caveat")

    def entry(self, measure: Callable[[Record], float | None], missing: str = "unknown") -> Entry:
        """The mean and sample standard deviation over the seeds, or why there is none.

        `measure` gives a finished record's number. If it gives None, the entry reads `missing`.
        """
        if not self:
            return Entry()
        if self.conflicts:
            text = f"Not averaged: the runs differ in {', '.join(self.conflicts)}."
            return Entry(text="conflict", notes=(Note(text, severity="caveat"),))
        statuses = sorted({record.status for record in self.unfinished})
        if not self.finished:
            legend = "results.csv says why a cell failed or was skipped."
            return Entry(text=statuses[0], legend=legend, records=self.unfinished)
        values = [value for record in self.finished if (value := measure(record)) is not None]
        if len(values) < len(self.finished):
            return Entry(text=missing)
        notes = [note] if (note := self.cap_note) else []
        if stale := dict.fromkeys(part for record in self.finished for part in record.stale):
            text = f"Out of date, after a change in {', '.join(stale)}. Run it again."
            notes.append(Note(text, severity="caveat"))
        if statuses:
            total = len(values) + len(self.unfinished)
            notes.append(
                Note(f"Over {len(values)} of {total} seeds: the rest {' or '.join(statuses)}.")
            )
        spread = statistics.stdev(values) if len(values) > 1 else None
        records = (*self.finished, *self.unfinished)
        return Entry(statistics.fmean(values), spread, notes=tuple(notes), records=records)

    def score(self, scope: Scope, metric: str) -> Entry:
        """The entry of the named `metric` on the nodes of `scope`, with its footnotes."""
        entry = self.entry(
            lambda r: r.scores[scope].metrics.get(metric) if scope in r.scores else None
        )
        if not self.finished:
            return entry
        if entry.value is None:
            legend = "Not scored: the record lacks that figure for these nodes."
            return Entry(text="not scored", legend=legend)
        texts = dict.fromkeys(text for record in self.finished for text in record.notes)
        notes = [*entry.notes, *map(Note, texts)]
        uses = [record.language_model for record in self.finished if record.language_model]
        unusable = 100 * sum(use.abstentions for use in uses) / max(sum(u.calls for u in uses), 1)
        if rate := statistics.fmean(record.scores[scope].abstention for record in self.finished):
            notes.append(Note(f"Abstained on {rate:.3g}% of the nodes, which count as wrong."))
        elif unusable >= 1:
            notes.append(Note(f"{unusable:.0f}% of the language model's replies gave no answer."))
        if any(record.listing.development_graph for record in self.finished):
            text = "Optimistic: the method was developed on the target."
            notes.append(Note(text, severity="caveat"))
        return replace(entry, notes=tuple(notes))


def count(number: int, noun: str) -> str:
    """A number with its noun, such as "1 seed" or "3 seeds"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
