"""The runs that were timed, in a block for each kind of hardware."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from zerog_bench import Record
from zerog_bench.reporting import Column, Entry, Line, Results, Row, Runs, by_block, row_line


@dataclass(frozen=True)
class TimedRow:
    """A row's runs on one kind of hardware, for each of a table's splits."""

    row: Row
    hardware: str
    runs: Sequence[Runs]

    def line(self, entries: Sequence[Entry]) -> Line:
        title = f"{self.row.block}, on" if self.row.block else "On"
        return replace(row_line(self.row, entries), block=f"{title} {self.hardware}")


@dataclass(frozen=True)
class Timings:
    """What the tables of times are made from."""

    lines: list[TimedRow]
    rows: list[Row]
    """The rows that have a time."""
    notes: list[str]

    @classmethod
    def of(cls, results: Results, columns: Sequence[Column]) -> "Timings":
        timed = {row: {c: results.timed_runs(row, c) for c in columns} for row in results.rows}
        used = {row: set().union(*timed[row].values()) for row in timed}
        machines = sorted(set().union(*used.values()))
        lines = []
        for machine in machines:
            for row in by_block(timed):
                # A cell that finished nowhere has no hardware, and must still show as failed.
                runs = [
                    by_hardware.get(machine, Runs())
                    if by_hardware
                    else replace(results.runs(row, column), finished=())
                    for column, by_hardware in timed[row].items()
                ]
                if any(runs) and machine in (used[row] or machines[:1]):
                    lines.append(TimedRow(row, machine, runs))
        lacks_seeds = any(
            len(runs.finished) < len(results.runs(row, column).finished)
            for row in timed
            for column, by_hardware in timed[row].items()
            for runs in by_hardware.values()
        )
        notes = ["Model loading is left out, and training on the target counts as prediction."]
        if lacks_seeds or len(machines) > 1:
            notes.append(
                "Costs are means over only those seeds that were timed on the block's hardware."
            )
        return cls(lines, [row for row in timed if used[row]], notes)


def mean(runs: Runs, measure: Callable[[Record], float | None], missing: str = "unknown") -> Entry:
    """The mean of a cost over the seeds, without its deviation."""
    return replace(runs.entry(measure, missing), spread=None)
