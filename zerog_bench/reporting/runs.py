"""The seeds of one row on one split: what one entry of a table summarises."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from zerog_bench.reporting.table import Entry, Note
from zerog_bench.results.merging import disagreements, without_repeats
from zerog_bench.results.record import Record


@dataclass(frozen=True)
class Runs:
    finished: tuple[Record, ...] = ()
    """One for each seed. Empty on a conflict, so that nothing can average them."""
    unfinished: tuple[Record, ...] = ()
    """The seeds that failed or were skipped."""
    conflicts: tuple[str, ...] = ()
    """The fields in which the seeds' fingerprints disagree."""

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Runs":
        kept = sorted(without_repeats(records), key=lambda record: record.cell.seed or 0)
        finished = tuple(record for record in kept if record.status == "ok")
        unfinished = tuple(record for record in kept if record.status != "ok")
        conflicts = tuple(disagreements(finished))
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

    def entry(self, measure: Callable[[Record], float | None], missing: str = "unknown") -> Entry:
        """The mean and sample standard deviation of `measure` over seeds, or why there is none."""
        if self.conflicts:
            cause = ", ".join(self.conflicts)
            return Entry(
                text="conflict",
                notes=(Note(f"Not averaged: the runs differ in {cause}.", kind="caveat"),),
            )
        statuses = sorted({record.status for record in self.unfinished})
        if not self.finished:
            return Entry(text=statuses[0], records=self.unfinished) if statuses else Entry()
        values = [value for record in self.finished if (value := measure(record)) is not None]
        if len(values) < len(self.finished):
            return Entry(text=missing)
        notes = []
        if self.cap:
            notes.append(Note(f"Training capped at {count(self.cap, 'step')}.", kind="capped"))
        if stale := dict.fromkeys(part for record in self.finished for part in record.stale):
            notes.append(
                Note(
                    f"Out of date, after a change in {', '.join(stale)}. Run it again.",
                    kind="caveat",
                )
            )
        if statuses:
            total = len(values) + len(self.unfinished)
            notes.append(
                Note(f"Over {len(values)} of {total} seeds: the rest {' or '.join(statuses)}.")
            )
        spread = statistics.stdev(values) if len(values) > 1 else None
        records = (*self.finished, *self.unfinished)
        return Entry(statistics.fmean(values), spread, notes=tuple(notes), records=records)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
