"""Marks the stored results that a run did not ask for, but can tell are out of date."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from zerog_bench.errors import UsageError
from zerog_bench.planning.fingerprints import differences, harness_number, named_files
from zerog_bench.planning.preparation import PreparedCell
from zerog_bench.planning.settings import MethodConfig, Overrides
from zerog_bench.planning.suite import Suite
from zerog_bench.planning.tasks import configure_tasks
from zerog_bench.plugins.registry import NO_TRANSFORM, registry
from zerog_bench.results.merging import grouped
from zerog_bench.results.record import Record
from zerog_bench.results.store import Store

log = logging.getLogger(__name__)


def mark_stale_records(store: Store, cells: Sequence[PreparedCell]) -> None:
    """Only the graphs and encoders of `cells` are compared, since no others have been read.

    A record whose method is not registered now keeps the mark that it has.
    """
    data = {name: graph.digest for cell in cells for name, graph in cell.graphs.items()}
    encoders = {c.cell.encoder: c.encoder for c in cells if c.encoder}
    overrides, count = Overrides(), 0
    finished = (r for r in store.records(quietly=True) if r.status == "ok" and not r.stored_as)
    apart = ("sources", "target", "seed", "sample", "encoder", "max_tokens", "prefix")
    for records in grouped(finished, lambda record: record.cell.identity(*apart)).values():
        known = _today(records[0], overrides, cells)
        for record in records:
            stale, made = record.stale, record.fingerprint
            if known and made:
                config, parts = known
                parts["data"] = {name: data.get(name, old) for name, old in made.data.items()}
                files = encoders.get(record.cell.encoder)
                length = record.cell.max_tokens or 0
                parts["encoder"] = files.joint_revision(length) if files else made.encoder
                now = made.model_copy(update=parts)
                found = differences(made, record.cell.settings, now, config, surely=True)
                unseen = {
                    "data": made.data.keys() - data,
                    "encoder": record.cell.encoder not in encoders,
                }
                stale = tuple(dict.fromkeys([*found, *(p for p in stale if unseen.get(p))]))
            if stale != record.stale and store.read(record.cell) == record:
                store.write(record.model_copy(update={"stale": stale}))
            count += bool(stale)
    if count:
        log.warning(
            "Stored cells that are out of date, and are marked so in the tables: %d. "
            "Run them again before you publish them.",
            count,
        )


def _today(
    record: Record, overrides: Overrides, cells: Sequence[PreparedCell]
) -> tuple[MethodConfig, dict[str, object]] | None:
    """The record's method as it is now, and the parts of the fingerprint that follow from it."""
    cell = record.cell
    if (spec := registry().methods.specs.get(cell.method)) is None:
        return None
    try:
        config = overrides.configure(spec, Suite(), cell.changed)
    except UsageError:  # The method no longer takes these settings.
        try:
            config = overrides.configure(spec, Suite(), {})
        except UsageError:  # A plugin file claims its name.
            return None
    # This run's own hashes win, since under --debug a method may have changed its variables since.
    planned = [prepared.planned for prepared in cells]
    codes = (one.config.code for one in planned if one.cell.method == cell.method)
    config = replace(config, code=next(codes, config.code))
    harness = harness_number(config.settings)
    parts: dict[str, object] = {"code": config.code.digest, "harness": harness}
    with suppress(UsageError):  # The run may have started in another folder.
        files = named_files(spec, config.settings)
        if record.fingerprint and files.keys() == record.fingerprint.files.keys():
            parts["files"] = files
    with suppress(UsageError):  # The task's plugin may not be loaded.
        tasks = [
            p.task
            for p in planned
            if (p.cell.task, p.cell.transform) == (cell.task, cell.transform)
        ]
        tasks = tasks or configure_tasks(cell.task, (), [cell.transform or NO_TRANSFORM])
        parts["task"] = tasks[0].digest
    return config, parts
