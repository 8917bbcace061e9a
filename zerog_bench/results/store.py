"""A results folder: a record for each cell, with its predictions and scores, and the saved fits."""

import json
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from zerog_bench.results.migration import migrated
from zerog_bench.results.record import Cell, Record
from zerog_bench.system.files import atomic, digest, stamp_of, write_text
from zerog_bench.system.spreadsheet import to_csv

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Store:
    """A results folder. docs/records.md lists what it holds."""

    folder: Path

    def record_path(self, cell: Cell) -> Path:
        return self._paths(cell.key)[0]

    def _paths(self, stem: str) -> list[Path]:
        """The record comes first."""
        kinds = {"records": "json", "predictions": "csv", "scores": "npy"}
        return [self.folder / kind / f"{stem}.{suffix}" for kind, suffix in kinds.items()]

    def lock(self, name: str) -> FileLock:
        """The lock by which runs on one folder share a piece of work."""
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "locks" / f"{name}.lock")

    def read(self, cell: Cell) -> Record | None:
        """The cell's record; None where it is missing or damaged."""
        try:
            return _parse(self.record_path(cell))
        except (FileNotFoundError, ValueError):
            return None

    def records(self, *, quietly: bool = False) -> list[Record]:
        """Every sound record. The damaged ones are named in a warning."""
        found = []
        for path in sorted((self.folder / "records").glob("[!.]*.json")):
            try:
                found.append(_parse(path))
            except FileNotFoundError:
                continue  # A run beside this one has just set it aside.
            except ValueError:
                if not quietly:
                    log.warning(
                        "%s is damaged and is left out; `run` computes its cell again.", path
                    )
        return found

    def rename_records(self) -> None:
        """Store each record that has another file name than its cell's under that one.

        One whose name is taken stays as it is: it was made under other defaults.
        """
        with FileLock(self.folder / ".upgrade.lock"):
            misnamed = [record for record in self.records() if record.stored_as]
            for record in sorted(misnamed, key=lambda record: record.finished, reverse=True):
                taken = self.read(record.cell)
                if taken is None or taken.model_dump() == record.model_dump():
                    old, *beside = self._paths(record.stem)
                    self.write(record)
                    for source, new in zip(beside, self._paths(record.cell.key)[1:], strict=True):
                        _move(source, new)
                    old.unlink()

    def write(self, record: Record) -> None:
        if record.status != "ok":
            self.set_aside(record.cell)
        write_text(self.record_path(record.cell), record.model_dump_json(indent=1) + "\n")

    def write_answers(self, cell: Cell, predictions: Any, scores: Any) -> None:
        """Set the cell's earlier result aside, and write the frame and the array of its next."""
        self.set_aside(cell)
        _, of_predictions, of_scores = self._paths(cell.key)
        if predictions is not None:
            write_text(of_predictions, to_csv(predictions))
        if scores is not None:
            with atomic(of_scores) as scratch, scratch.open("wb") as stream:
                np.save(stream, scores.astype(np.float32))

    def set_aside(self, cell: Cell) -> None:
        """Move a finished result out of the tables' sight, in case its fingerprint comes back."""
        record, paths = self.read(cell), self._paths(cell.key)
        if record and record.status == "ok" and record.fingerprint:
            made = digest([record.fingerprint.model_dump(), record.cell.settings])
            # The record goes first: a kill must not leave it beside another's predictions.
            for path in paths:
                _move(path, self.folder / "replaced" / f"{made}.{path.name}")
        for path in paths[1:]:
            path.unlink(missing_ok=True)

    def discard(self, cell: Cell) -> None:
        """Set a cell's results aside for good: `restore` no longer finds them."""
        self.set_aside(cell)
        for path in list((self.folder / "replaced").glob(f"*.{cell.key}.*")):
            _move(path, self.discarded / path.name)

    def restore(self, cell: Cell, holds: Callable[[Record], bool]) -> Record | None:
        """Bring back the newest result that was set aside and that `holds` accepts, if any."""
        paths = (self.folder / "replaced").glob(f"*.{cell.key}.json")
        for path in sorted(paths, key=lambda path: (stamp_of(path) or ())[1:], reverse=True):
            with suppress(FileNotFoundError, ValueError):
                if holds(record := _parse(path)):
                    self.set_aside(cell)
                    for destination in reversed(self._paths(cell.key)):
                        _move(path.with_suffix(destination.suffix), destination)
                    return record
        return None

    def fit_folder(self, name: str) -> Path:
        return self.folder / "fits" / name

    def earlier_fits(self, name: str) -> list[Path]:
        """The fits of this name that were set aside, and may hold again, the newest first."""
        return sorted((self.folder / "replaced").glob(f"{name}-*"), reverse=True)

    def set_aside_fit(self, name: str) -> None:
        """Make room for a fit. The earlier one may have taken days, so it is never deleted."""
        _move(self.fit_folder(name), self.folder / "replaced" / f"{name}-{time.time_ns()}")

    def discard_fit(self, name: str) -> None:
        """Set a fit aside for good: `earlier_fits` no longer finds it."""
        self.set_aside_fit(name)
        self.discarded.mkdir(parents=True, exist_ok=True)
        for path in self.earlier_fits(name):
            _move(path, self.discarded / path.name)

    @property
    def discarded(self) -> Path:
        """The folder of what `--rerun` has replaced."""
        return self.folder / "replaced" / "before-rerun"


def _move(source: Path, destination: Path) -> None:
    if source.exists():
        destination.parent.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            source.replace(destination)


def _parse(path: Path) -> Record:
    record = Record.model_validate(migrated(json.loads(path.read_bytes()), path))
    if not path.stem.endswith(record.stem):
        raise ValueError("the record is not the one that its file name says")
    return record
