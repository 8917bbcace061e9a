"""Finds each cell's graphs and encoder, downloading them if need be, and takes its fingerprint."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from zerog_bench.errors import Inapplicable, Unavailable, UsageError
from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.models.language.model import Recording
from zerog_bench.planning.catalog import Catalog, StoredGraph
from zerog_bench.planning.cells import PlannedCell, plan_cells
from zerog_bench.planning.checks import Shared, SplitChecks
from zerog_bench.planning.fingerprints import input_digests, planned_fingerprint
from zerog_bench.planning.language_models import find_replies
from zerog_bench.planning.request import Request
from zerog_bench.results.merging import outputs_by_method
from zerog_bench.results.record import Record
from zerog_bench.system.files import digest

K = TypeVar("K")
T = TypeVar("T")


def prepare_cells(
    request: Request, catalog: Catalog, stored: Sequence[Record]
) -> list[PlannedCell]:
    """The request's cells, each with all that it needs to run or the reason why it cannot.

    With an offline catalog, whatever is not on disk yet counts as unavailable.
    """
    cells, fetch = plan_cells(request, catalog), not catalog.offline
    configs = {id(planned.config): planned.config for planned in cells}

    def hashed(key: int) -> dict[str, str]:
        configs[key].fetch_declared_files(download=fetch)
        return input_digests(configs[key])

    hashes = _attempt_each(hashed, configs)
    by_encoder = {config.encoder: config for config in configs.values() if config.encoder}
    encoders = _attempt_each(lambda n: by_encoder[n].encoder_files(download=fetch), by_encoder)
    for planned in cells if fetch else ():
        found = encoders.get(planned.cell.encoder or "")
        if isinstance(found, Unavailable) and not _is_built_in_encoder(planned):
            raise UsageError(str(found))
    graphs, checks, prepared = _graphs(cells, catalog), SplitChecks(catalog), []
    outputs = outputs_by_method(stored)
    for planned in cells:
        cell, config = planned.cell, planned.config
        own = {name: graphs[name] for name in (cell.target, *cell.sources)}
        at_hand = {name: graph for name, graph in own.items() if isinstance(graph, StoredGraph)}
        encoder, files = encoders.get(cell.encoder or ""), hashes[id(config)]
        missing = [
            str(one) for one in (encoder, files, *own.values()) if isinstance(one, Exception)
        ]
        encoder = None if isinstance(encoder, Unavailable) else encoder
        replies = inapplicable = fingerprint = None
        try:
            _check_applicable(planned)
            replies = find_replies(config, cell.target, catalog)
        except Inapplicable as reason:
            inapplicable = str(reason)
        except Unavailable as reason:
            missing.append(str(reason))
        if not missing and isinstance(files, dict):
            data = {name: graph.digest for name, graph in at_hand.items()}
            if isinstance(replies, Recording):
                data[replies.file] = digest(replies.by_node)
            fingerprint = planned_fingerprint(
                config,
                data,
                encoder,
                files,
                task=planned.task,
                precision=request.named_precision,
                live=request.live,
            )
        prepared.append(
            replace(
                planned,
                graphs=at_hand,
                encoder=encoder,
                replies=replies,
                # A dry run must not wait for a tokenizer, which may import PyTorch.
                shared=_checked(planned, checks, at_hand, encoder if fetch else None),
                fingerprint=fingerprint,
                outputs=outputs.get(cell.method, ()),
                unavailable=" ".join(missing) or None,
                inapplicable=inapplicable,
            )
        )
    return prepared


def _graphs(cells: Sequence[PlannedCell], catalog: Catalog) -> dict[str, StoredGraph | Unavailable]:
    def stored(name: str) -> StoredGraph:
        if catalog.offline and not catalog.is_at_hand(name):
            raise Unavailable(f"The dataset '{name}' has not been fetched.")
        return catalog.stored(name)

    needed = dict.fromkeys(name for c in cells for name in (c.cell.target, *c.cell.sources))
    # The user's own folders first: a mistake in one should not wait for a download.
    return _attempt_each(stored, sorted(needed, key=lambda name: not catalog.is_at_hand(name)))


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


def _attempt_each(find: Callable[[K], T], names: Iterable[K]) -> dict[K, T | Unavailable]:
    found: dict[K, T | Unavailable] = {}
    for name in dict.fromkeys(names):
        try:
            found[name] = find(name)
        except Unavailable as error:
            found[name] = error
    return found
