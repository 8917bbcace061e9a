"""Marks the stored results that are out of date, also those that a run did not ask for."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from zerog_bench.errors import UsageError
from zerog_bench.identity.comparison import MOST_NAMED, Certainty
from zerog_bench.identity.fingerprint import UNKNOWN
from zerog_bench.planning.fingerprints import input_digests, planned_fingerprint
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.planning.settings import MethodConfig, Overrides, as_json
from zerog_bench.planning.suite import Suite
from zerog_bench.planning.tasks import configure_tasks
from zerog_bench.plugins.registry import NO_TRANSFORM, registry
from zerog_bench.results.merging import grouped, outputs_by_method
from zerog_bench.results.record import Cell
from zerog_bench.results.store import Store

log = logging.getLogger(__name__)


def mark_stale_records(store: Store, cells: Sequence[PlannedCell]) -> None:
    """Update each record's `stale`. Of graphs and encoders, only those of `cells` are compared.

    A record keeps a mark that cannot be checked now, as when its method is not registered.
    """
    data = {k: v for c in cells if c.fingerprint for k, v in c.fingerprint.data.items()}
    encoders = {planned.cell.encoder: planned.encoder for planned in cells}
    overrides, count = Overrides(data_dir=cells[0].config.data_dir), 0
    # As they were before this run's jobs, which may have written data files of their own.
    overrides.codes |= {planned.cell.method: planned.config.code for planned in cells}
    finished = [
        record
        for record in store.records(quietly=True)
        if record.status == "ok" and not (record.stored_as or record.listing.from_answers)
    ]
    outputs, tasks = outputs_by_method(finished), cache(configure_tasks)
    for records in grouped(
        finished, lambda r: r.cell.identity("sources", "target", "seed")
    ).values():
        cell = records[0].cell
        if (config := _configured(cell, overrides)) is None:
            count += sum(bool(record.stale) for record in records)
            continue
        files: dict[str, str] = {}
        task = None
        with suppress(UsageError):  # The run may have started in another folder.
            files = input_digests(config)
        with suppress(UsageError):  # The task's plugin may not be loaded.
            (task,) = tasks(cell.task, (), (cell.transform or NO_TRANSFORM,))
        encoder, written = encoders.get(cell.encoder), outputs[cell.method]
        now = planned_fingerprint(config, data, encoder, files, task=task, written=written)
        unknown = {"task": now.task if task else UNKNOWN}
        unknown["encoder"] = UNKNOWN if cell.encoder and not encoder else now.encoder
        now = now.model_copy(update=unknown)
        settings = cell.settings, as_json(config.settings)  # A group's cells share theirs.
        for record in records:
            assert record.fingerprint is not None
            stale = tuple(
                str(change)
                for change in config.code.changes(record.fingerprint, now, settings)
                if change.certainty is not Certainty.UNKNOWN or str(change) in record.stale
            )[:MOST_NAMED]
            if stale != record.stale and store.read(record.cell) == record:
                store.write(record.model_copy(update={"stale": stale}))
            count += bool(stale)
    if count:
        log.warning(
            "Stored cells that are out of date, and are marked so in the tables: %d. "
            "Run them again before you publish them.",
            count,
        )


def _configured(cell: Cell, overrides: Overrides) -> MethodConfig | None:
    """The cell's method as it is now. None where it is not registered, or its name is ambiguous."""
    suite = Suite.model_construct(max_tokens=cell.max_tokens or 0)
    for settings in (cell.changed, {}):  # The method may no longer take the cell's settings.
        with suppress(UsageError):
            config = overrides.configure(registry().methods[cell.method], suite, settings)
            return config.with_one_spelling()
    return None
