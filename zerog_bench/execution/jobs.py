"""A job is one fit, and the cells that it serves."""

import logging
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from zerog_bench.execution.records import new_record
from zerog_bench.models.language.service import Service
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.planning.settings import MethodConfig
from zerog_bench.results.record import Record
from zerog_bench.results.store import Store
from zerog_bench.system.files import relative

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Job:
    """One fit and its unfinished cells."""

    key: str
    cells: tuple[PlannedCell, ...]
    store: Store
    seen: dict[str, datetime]
    """When each cell's earlier record was made. Any other comes from this run or one beside it."""
    other_stores: Sequence[Store] = ()
    """The results folders whose fits serve too."""
    working_folder: Path = field(default_factory=Path.cwd)

    @property
    def config(self) -> MethodConfig:
        return self.cells[0].config

    @property
    def sources(self) -> tuple[str, ...]:
        return self.cells[0].cell.sources

    @cached_property
    def row(self) -> str:
        """A key that is equal for the jobs of one method with its settings."""
        return self.cells[0].cell.identity("sources", "target", "seed", "shots", "transform")

    @property
    def is_live(self) -> bool:
        """Whether it runs the user's own code for a call from Python."""
        return any(planned.fingerprint and planned.fingerprint.live for planned in self.cells)

    def __str__(self) -> str:
        first = self.cells[0]
        sources = f" from {'+'.join(self.sources)}" if self.sources else ""
        targets = ", ".join(dict.fromkeys(planned.cell.target for planned in self.cells))
        seeds = {planned.cell.seed for planned in self.cells}
        seed = f", seed {first.cell.seed}" if len(seeds) == 1 and None not in seeds else ""
        return f"{first.listing.label}{sources} on {targets}{seed}"

    def is_new(self, record: Record) -> bool:
        """Whether the record was written after this job was planned."""
        return record.finished != self.seen.get(record.stem)

    def unfinished(self) -> list[PlannedCell]:
        """The cells that neither this run nor one beside it has tried yet."""

        def is_tried(planned: PlannedCell) -> bool:
            record = self.store.read(planned.cell)
            if not (record and record.fingerprint and self.is_new(record)):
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

    def choice_folder(self, planned: PlannedCell) -> Path:
        """Holds the settings that the sources have chosen for a cell."""
        return self.store.folder / "choices" / planned.fit_key

    def write(self, record: Record) -> None:
        self.store.write(record)
        self.announce(record)

    def announce(self, record: Record) -> None:
        cell = f"{record.listing.label} on {record.cell.target}"
        shots = f"{record.cell.shots}-shot" if record.cell.shots else ""
        if details := ", ".join(filter(None, [shots, record.cell.transform])):
            cell += f" ({details})"
        if record.status == "ok":
            score = record.scores[record.listing.scope].metrics[record.metric.name]
            log.info("  %s: %.2f%s", cell, score, record.metric.unit)
        elif record.status == "skipped":
            log.warning("%s was skipped. %s", cell, record.reason)
        else:
            path = relative(self.store.record_path(record.cell), self.working_folder)
            log.warning("%s failed. %s (see %s)", cell, record.reason, path)

    def lock(self) -> FileLock:
        return self.store.lock(self.key)

    def discard_results(self) -> None:
        with self.lock():
            for planned in self.cells:
                self.store.discard(planned.cell)
                if isinstance(planned.replies, Service):
                    planned.replies.doubt_cache()
            first = self.cells[0]
            for config in () if first.saved_fit else first.candidates:
                self.store.discard_fit(replace(first, candidates=(config,)).fit_name)
            for folder in (self.checkpoints, self.choice_folder(first)):
                shutil.rmtree(folder, ignore_errors=True)

    def fail(self, reason: str, *, only_current: bool = False) -> None:
        """Account for a job whose process has gone. Its checkpoint stays for the next attempt.

        With `only_current`, a process that died in one prediction fails that cell alone.
        """
        with self.lock():
            left, marker = self.unfinished(), self.current_cell_file
            key = marker.read_text() if only_current and marker.exists() else None
            marker.unlink(missing_ok=True)
            for planned in [one for one in left if one.cell.key == key] or left:
                self.write(new_record(planned, "failed", reason=reason))


def group_into_jobs(
    cells: Iterable[PlannedCell], store: Store, other_stores: Sequence[Store] = ()
) -> list[Job]:
    """The jobs of these cells. Those that failed last time come last, and hold up no others."""
    fits: dict[str, list[PlannedCell]] = {}
    seen, failed = {}, set()
    for planned in cells:
        fits.setdefault(planned.fit_key, []).append(planned)
        if record := store.read(planned.cell):
            seen[record.cell.key] = record.finished
            if record.status == "failed":
                failed.add(planned.fit_key)
    absolute = Store(store.folder.absolute())  # A method may change the working folder.
    keys = sorted(fits, key=lambda key: key in failed)
    return [Job(key, tuple(fits[key]), absolute, seen, other_stores) for key in keys]
