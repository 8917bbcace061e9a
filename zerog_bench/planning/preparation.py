"""Finds each cell's graphs and encoder, downloading them if need be, and takes its fingerprint."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from zerog_bench.errors import Unavailable, UsageError
from zerog_bench.models.encoder.files import EncoderFiles, find_encoder
from zerog_bench.planning.catalog import Catalog, StoredGraph
from zerog_bench.planning.cells import PlannedCell
from zerog_bench.planning.fingerprints import completed, differences, fingerprint, named_files
from zerog_bench.plugins.registry import registry
from zerog_bench.results.record import Cell, Fingerprint, Record
from zerog_bench.system.secrets import redact

T = TypeVar("T")

_FREE_TEXT = {"reason", "traceback", "figures"}
_COPY_SHARE = 0.9
"""A source that holds this share of a target's texts holds that target."""


@dataclass(frozen=True)
class PreparedCell:
    """A cell, and either all that it needs to run or the reason why it cannot."""

    planned: PlannedCell
    provider: tuple[str, str]
    """The name and version of the method's distribution."""
    graphs: dict[str, StoredGraph] = field(default_factory=dict)
    encoder: EncoderFiles | None = None
    fingerprint: Fingerprint | None = None
    unavailable: str | None = None

    @property
    def cell(self) -> Cell:
        return self.planned.cell

    def is_done(self, record: Record | None, precision: str | None) -> bool:
        """`precision` is the one that was asked for by name. With None, any will do."""
        is_finished = bool(record and record.status == "ok" and self.fingerprint)
        return is_finished and not self.changes(record, precision)

    def changes(self, record: Record | None, precision: str | None) -> list[str]:
        """The parts of the fingerprint in which a finished record is out of date."""
        if not (record and record.status == "ok" and record.fingerprint and self.fingerprint):
            return []
        now = completed(self.fingerprint, precision or record.fingerprint.precision)
        return differences(record.fingerprint, record.cell.settings, now, self.planned.config)

    def record(
        self,
        status: Any,
        precision: str | None = None,
        read: dict[str, str] | None = None,
        **content: Any,
    ) -> Record:
        content |= {key: redact(content[key]) for key in _FREE_TEXT & content.keys()}
        return Record(
            cell=self.cell,
            listing=self.planned.listing,
            also_listed=self.planned.listings[1:],
            status=status,
            finished=datetime.now(UTC),
            fingerprint=self.fingerprint and completed(self.fingerprint, precision, read or {}),
            graphs={name: graph.facts for name, graph in self.graphs.items()},
            provider=self.provider[0],
            provider_version=self.provider[1],
            **content,
        )


def prepare_cells(
    cells: Sequence[PlannedCell], catalog: Catalog, *, fetch: bool
) -> list[PreparedCell]:
    """Without `fetch`, whatever is not on disk yet counts as unavailable."""
    configs = {id(planned.config): planned.config for planned in cells}
    hashes = {key: named_files(config.spec, config.settings) for key, config in configs.items()}
    providers = {c.code.provider: registry().describe(c.code.provider) for c in configs.values()}

    names = (c.cell.encoder for c in cells if c.cell.encoder)
    encoders = _attempt_each(partial(find_encoder, download=fetch), names)
    for planned in cells if fetch else ():
        found = encoders.get(planned.cell.encoder or "")
        if isinstance(found, Unavailable) and not _is_built_in_encoder(planned):
            raise UsageError(str(found))

    def stored(name: str) -> StoredGraph:
        if not (fetch or catalog.is_at_hand(name)):
            raise Unavailable(f"The dataset '{name}' has not been fetched.")
        return catalog.stored(name)

    needed = dict.fromkeys(name for c in cells for name in (c.cell.target, *c.cell.sources))
    # The user's own folders first: a mistake in one should not wait for a download.
    graphs = _attempt_each(stored, sorted(needed, key=lambda name: not catalog.is_at_hand(name)))
    prepared_cells = []
    for planned in cells:
        cell = planned.cell
        own = {name: graphs[name] for name in (cell.target, *cell.sources)}
        at_hand = {name: graph for name, graph in own.items() if isinstance(graph, StoredGraph)}
        check_split(at_hand.get(cell.target), [at_hand[s] for s in cell.sources if s in at_hand])
        needs_labels = planned.task.spec.scores_nodes
        if needs_labels and cell.target in at_hand and not at_hand[cell.target].scorable:
            raise UsageError(
                f"The target '{cell.target}' has no labelled test node to score. "
                "To classify an unlabelled graph, use `zerog-bench predict`."
            )
        encoder = encoders.get(cell.encoder or "")
        missing = [str(need) for need in (encoder, *own.values()) if isinstance(need, Unavailable)]
        files = None if isinstance(encoder, Unavailable) else encoder
        code, made = planned.config.code, None
        if not missing:
            named = hashes[id(planned.config)]
            made = fingerprint(at_hand.values(), files, named, code, planned.task.digest)
        prepared_cells.append(
            PreparedCell(
                planned, providers[code.provider], at_hand, files, made, " ".join(missing) or None
            )
        )
    return prepared_cells


def _is_built_in_encoder(planned: PlannedCell) -> bool:
    """A model that comes with the method, as BERT does. One that the user named must exist."""
    own = getattr(planned.config.settings, "encoder", None)
    return bool(own) and "encoder" not in planned.cell.changed


def _attempt_each(find: Callable[[str], T], names: Iterable[str]) -> dict[str, T | Unavailable]:
    found: dict[str, T | Unavailable] = {}
    for name in dict.fromkeys(names):
        try:
            found[name] = find(name)
        except Unavailable as error:
            found[name] = error
    return found


def check_split(target: StoredGraph | None, sources: Iterable[StoredGraph]) -> None:
    for source in sources:
        if not source.facts.labelled:
            raise UsageError(f"The source '{source.name}' has no labelled node to learn from.")
        if target and (share := _shared_texts(target, source)) >= _COPY_SHARE:
            raise UsageError(
                f"The target '{target.name}' is among its own sources: '{source.name}' holds "
                f"{share:.0%} of its texts. Leave it out there."
            )


@lru_cache
def _shared_texts(target: StoredGraph, source: StoredGraph) -> float:
    return np.isin(target.text_hashes, source.text_hashes).sum() / max(len(target.text_hashes), 1)
