"""A job is one fit, and the cells that it serves."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from zerog_bench.execution.records import new_record
from zerog_bench.models.language.service import Service
from zerog_bench.planning.cells import PlannedCell
from zerog_bench.planning.settings import MethodConfig
from zerog_bench.results.store import Store


@dataclass(frozen=True, eq=False)
class Job:
    """One fit and its unfinished cells."""

    key: str
    cells: tuple[PlannedCell, ...]
    store: Store
    seen: dict[str, datetime]
    """When each cell's earlier record was made. Any other comes from this run or one beside it."""
    working_folder: Path = field(default_factory=Path.cwd)

    @property
    def config(self) -> MethodConfig:
        return self.cells[0].config

    @property
    def is_live(self) -> bool:
        """Whether it runs the user's own code for a call from Python."""
        return any(planned.fingerprint and planned.fingerprint.live for planned in self.cells)

    def __str__(self) -> str:
        first = self.cells[0]
        sources = f" from {'+'.join(first.cell.sources)}" if first.cell.sources else ""
        targets = ", ".join(dict.fromkeys(planned.cell.target for planned in self.cells))
        seeds = {planned.cell.seed for planned in self.cells}
        seed = f", seed {first.cell.seed}" if len(seeds) == 1 and None not in seeds else ""
        return f"{first.listing.label}{sources} on {targets}{seed}"

    def unfinished(self) -> list[PlannedCell]:
        """The cells that neither this run nor one beside it has tried yet."""

        def is_tried(planned: PlannedCell) -> bool:
            record = self.store.read(planned.cell)
            if not (record and record.fingerprint) or record.finished == self.seen.get(record.stem):
                return False
            # A file that was edited since this record was made is a matter for the next run.
            return all(change.part in ("read", "listed") for change in planned.changes(record))

        return [planned for planned in self.cells if not is_tried(planned)]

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
            for planned in self.cells:
                self.store.discard(planned.cell)
                if isinstance(planned.replies, Service):
                    planned.replies.doubt_cache()
            shutil.rmtree(self.checkpoints, ignore_errors=True)

    def fail(self, reason: str, *, only_current: bool = False) -> None:
        """Account for a job whose process has gone. Its checkpoint stays for the next attempt.

        With `only_current`, a process that died in one prediction fails that cell alone.
        """
        with self.lock():
            left, marker = self.unfinished(), self.current_cell_file
            key = marker.read_text() if only_current and marker.exists() else None
            marker.unlink(missing_ok=True)
            for planned in [one for one in left if one.cell.key == key] or left:
                self.store.write(new_record(planned, "failed", reason=reason))


def group_into_jobs(cells: Iterable[PlannedCell], store: Store) -> list[Job]:
    fits: dict[str, list[PlannedCell]] = {}
    seen = {}
    for planned in cells:
        fits.setdefault(planned.fit_key, []).append(planned)
        if record := store.read(planned.cell):
            seen[record.cell.key] = record.finished
    absolute = Store(store.folder.absolute())  # A method may change the working folder.
    return [Job(key, tuple(own), absolute, seen) for key, own in fits.items()]
