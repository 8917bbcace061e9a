"""A job is one fit, and the cells that it serves."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from zerog_bench.models.language.service import Service
from zerog_bench.planning.fingerprints import completed
from zerog_bench.planning.preparation import PreparedCell
from zerog_bench.results.store import Store


@dataclass(frozen=True)
class Job:
    """One fit and its unfinished cells."""

    key: str
    cells: tuple[PreparedCell, ...]
    store: Store
    precision: str | None
    """The one that the run asked for by name, if it did."""
    seen: dict[str, datetime]
    """When each cell's earlier record was made. Any other comes from this run or one beside it."""
    working_folder: Path = field(default_factory=Path.cwd)

    def __str__(self) -> str:
        first = self.cells[0].planned
        sources = f" from {'+'.join(first.cell.sources)}" if first.cell.sources else ""
        targets = ", ".join(dict.fromkeys(prepared.cell.target for prepared in self.cells))
        seeds = {prepared.cell.seed for prepared in self.cells}
        seed = f", seed {first.cell.seed}" if len(seeds) == 1 and None not in seeds else ""
        return f"{first.listing.label}{sources} on {targets}{seed}"

    def unfinished(self) -> list[PreparedCell]:
        """Read afresh: another run on the same folder may have got there first."""
        left = []
        for prepared in self.cells:
            record = self.store.read(prepared.cell)
            made = record.fingerprint if record else None
            is_tried = (
                record is not None
                and made is not None
                and record.finished != self.seen.get(record.cell.key)
                and completed(made, None) == prepared.fingerprint
                and (
                    record.status != "ok"
                    or made.precision in (None, self.precision or made.precision)
                )
            )
            if not is_tried:
                left.append(prepared)
        return left

    @property
    def checkpoints(self) -> Path:
        return self.store.folder / "checkpoints" / self.key

    @property
    def current_cell_file(self) -> Path:
        """Holds the key of the cell that is being predicted, in case its process dies."""
        return self.store.folder / "locks" / f"{self.key}.cell"

    def lock(self) -> FileLock:
        path = self.store.folder / "locks" / f"{self.key}.lock"
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(path)

    def discard_results(self) -> None:
        with self.lock():
            for prepared in self.cells:
                self.store.discard(prepared.cell)
                if isinstance(prepared.replies, Service):
                    prepared.replies.doubt_cache()
            shutil.rmtree(self.checkpoints, ignore_errors=True)

    def fail(self, reason: str, *, only_current: bool = False) -> None:
        """Account for a job whose process has gone. Its checkpoint stays for the next attempt.

        With `only_current`, a process that died in one prediction fails that cell alone.
        """
        with self.lock():
            left, marker = self.unfinished(), self.current_cell_file
            key = marker.read_text() if only_current and marker.exists() else None
            marker.unlink(missing_ok=True)
            for prepared in [one for one in left if one.cell.key == key] or left:
                self.store.write(prepared.record("failed", self.precision, reason=reason))


def group_into_jobs(
    prepared_cells: Iterable[PreparedCell], store: Store, precision: str | None
) -> list[Job]:
    fits: dict[str, list[PreparedCell]] = {}
    seen = {}
    for prepared in prepared_cells:
        fits.setdefault(prepared.planned.fit_key, []).append(prepared)
        if record := store.read(prepared.cell):
            seen[record.cell.key] = record.finished
    absolute = Store(store.folder.absolute())  # A method may change the working folder.
    return [Job(key, tuple(own), absolute, precision, seen) for key, own in fits.items()]
