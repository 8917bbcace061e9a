"""Finds each cell's graphs and encoder, downloading them if need be, and takes its fingerprint."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from zerog_bench.errors import Inapplicable, Unavailable, UsageError
from zerog_bench.models.encoder.files import EncoderFiles
from zerog_bench.models.language.service import Service
from zerog_bench.planning.catalog import Catalog, StoredGraph
from zerog_bench.planning.cells import PlannedCell
from zerog_bench.planning.checks import Shared, SplitChecks
from zerog_bench.planning.fingerprints import completed, differences, fingerprint, named_files
from zerog_bench.planning.language_models import find_replies
from zerog_bench.plugins.language_model import Recording
from zerog_bench.plugins.registry import registry
from zerog_bench.results.packing import unpack
from zerog_bench.results.record import Cell, Fingerprint, Overlap, Record, Scope, Score
from zerog_bench.system.secrets import redact

T = TypeVar("T")

_FREE_TEXT = {"reason", "traceback", "figures"}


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
    shared: Shared | None = None
    replies: Service | Recording | None = None
    inapplicable: str | None = None
    """Why the method cannot serve the cell, where that is known without running it."""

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

    def overlap(self, scores: Mapping[Scope, Score]) -> Overlap | None:
        """With the sources, over the nodes of these scores."""
        if not (self.shared and scores):
            return None
        copied, texts = self.shared.nodes, {}
        for scope, score in scores.items():
            scored = copied[unpack(score.mask, len(copied))] if score.mask else copied
            texts[scope] = 100 * float(scored.mean())
        return Overlap(texts=texts, classes=self.shared.classes)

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
            overlap=self.overlap(content.get("scores", {})),
            provider=self.provider[0],
            provider_version=self.provider[1],
            **content,
        )


def prepare_cells(cells: Sequence[PlannedCell], catalog: Catalog) -> list[PreparedCell]:
    """With an offline catalog, whatever is not on disk yet counts as unavailable."""
    fetch = not catalog.offline
    configs = {id(planned.config): planned.config for planned in cells}
    hashes = {key: named_files(config.spec, config.settings) for key, config in configs.items()}
    providers = {c.code.provider: registry().describe(c.code.provider) for c in configs.values()}

    by_encoder = {config.encoder: config for config in configs.values() if config.encoder}
    encoders = _attempt_each(lambda n: by_encoder[n].encoder_files(download=fetch), by_encoder)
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
    checks, prepared_cells = SplitChecks(catalog), []
    for planned in cells:
        cell = planned.cell
        own = {name: graphs[name] for name in (cell.target, *cell.sources)}
        at_hand = {name: graph for name, graph in own.items() if isinstance(graph, StoredGraph)}
        encoder = encoders.get(cell.encoder or "")
        replies, inapplicable = None, None
        missing = [str(need) for need in (encoder, *own.values()) if isinstance(need, Unavailable)]
        try:
            _check_applicable(planned)
            replies = find_replies(planned.config, cell.target, catalog)
        except Inapplicable as reason:
            inapplicable = str(reason)
        except Unavailable as reason:
            missing.append(str(reason))
        files = None if isinstance(encoder, Unavailable) else encoder
        # A dry run must not wait for a tokenizer, which may import PyTorch.
        shared = _checked(planned, checks, at_hand, files if fetch else None)
        config, made = planned.config, None
        if not missing:
            named = hashes[id(config)]
            made = fingerprint(at_hand.values(), files, named, config, planned.task.digest, replies)
        unavailable = " ".join(missing) or None
        prepared_cells.append(
            PreparedCell(
                planned,
                providers[config.code.provider],
                at_hand,
                files,
                made,
                unavailable,
                shared,
                replies,
                inapplicable,
            )
        )
    return prepared_cells


def _check_applicable(planned: PlannedCell) -> None:
    spec, target = planned.config.spec, planned.cell.target
    if target.casefold() in {name.casefold() for name in spec.pretrained_on}:
        raise Inapplicable(f"{spec.name} was pre-trained on {target}.")
    if planned.cell.select and not planned.cell.sources:
        raise Inapplicable(f"{target} has no source on which to choose {spec.name}'s settings.")


def _checked(
    planned: PlannedCell,
    checks: SplitChecks,
    at_hand: Collection[str],
    encoder: EncoderFiles | None,
) -> Shared | None:
    cell, task = planned.cell, planned.task.spec
    target = cell.target if cell.target in at_hand else None
    sources = [name for name in cell.sources if name in at_hand]
    checks.check_meaning(planned.config.spec, task, target, sources, encoder)
    if target is None:
        return None
    scope = planned.listing.scope
    scored = checks.scored_nodes(target, scope, cell.sample) if task.scores_nodes else []
    return checks.shared(target, sources, scored) if sources else None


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
