"""Finds each cell's graphs and encoder, downloading them if need be, and takes its fingerprint."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from zerog_bench.errors import Inapplicable, Unavailable, UsageError
from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.models.language.model import Recording
from zerog_bench.planning.catalog import Catalog, StoredGraph
from zerog_bench.planning.cells import plan_cells
from zerog_bench.planning.checks import Leak, Shared, SplitChecks
from zerog_bench.planning.fingerprints import input_digests, planned_fingerprint
from zerog_bench.planning.language_models import find_replies
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.planning.request import Request
from zerog_bench.planning.saved_fits import check_saved_fit
from zerog_bench.planning.settings import MethodConfig, as_json
from zerog_bench.results.merging import outputs_by_method
from zerog_bench.results.record import Record
from zerog_bench.system.files import digest

T = TypeVar("T")


def prepare_cells(
    request: Request, catalog: Catalog, stored: Sequence[Record] = ()
) -> list[PlannedCell]:
    """The request's cells, each with all that it needs to run or the reason why it cannot.

    With an offline catalog, whatever is not on disk yet counts as unavailable.
    """
    cells, inputs = plan_cells(request, catalog), _Inputs(request, catalog, stored)
    # A mistake in the user's own files should not wait for a dataset's download.
    for planned in cells:
        inputs.of_method(planned)
    for name in filter(catalog.is_at_hand, {n for c in cells for n in c.cell.graphs}):
        catalog.stored(name)
    cells = list(map(inputs.prepared, cells))
    # A fit that has seen a part of a suite is still scored on the rest.
    if inputs.leaks and (request.targets or inputs.leaks.keys() == {c.cell.target for c in cells}):
        raise next(iter(inputs.leaks.values()))
    return cells


class _Inputs:
    """The inputs of one command's cells. Each is looked for once."""

    def __init__(self, request: Request, catalog: Catalog, stored: Sequence[Record]) -> None:
        self._request, self._catalog, self._checks = request, catalog, SplitChecks(catalog)
        self._outputs = outputs_by_method(stored)
        self._found: dict[object, Any] = {}
        self._missing: dict[object, str] = {}
        self.leaks: dict[str, Leak] = {}
        """By target, where a saved fit has been trained on it."""

    def prepared(self, planned: PlannedCell) -> PlannedCell:
        cell, config = planned.cell, planned.config
        parent = planned.parent and self.prepared(planned.parent)
        files, encoder = self.of_method(planned)
        found = {name: self._once(name, self._graph, name) for name in cell.graphs}
        graphs = {name: graph for name, graph in found.items() if graph}
        keys = (config.encoders, id(config), *cell.graphs)
        missing = [self._missing[key] for key in keys if key in self._missing]
        missing += [parent.unavailable] if parent and parent.unavailable and not missing else []
        replies = inapplicable = fingerprint = shared = None
        try:
            shared = self._checked(planned, graphs, encoder)
            replies = find_replies(config, cell.target, self._catalog)
        except Inapplicable as reason:
            inapplicable = str(reason)
        except Unavailable as reason:
            missing.append(str(reason))
        if not missing:
            data = {name: graph.digest for name, graph in graphs.items()}
            if isinstance(replies, Recording):
                data[replies.file] = digest(replies.by_node)
            fingerprint = planned_fingerprint(
                config,
                data,
                encoder,
                files or {},
                task=planned.task,
                precision=self._request.named_precision,
                live=self._request.live,
                written=self._outputs.get(cell.method, ()),
                given=_given(planned, parent),
            )
        return replace(
            planned,
            parent=parent,
            graphs=graphs,
            encoder=encoder,
            replies=replies,
            shared=shared,
            fingerprint=fingerprint,
            unavailable=" ".join(missing) or None,
            inapplicable=inapplicable,
        )

    def of_method(self, planned: PlannedCell) -> tuple[dict[str, str] | None, EncoderFiles | None]:
        """The hashes of the method's files, and its encoder."""
        config, download = planned.config, not self._catalog.offline
        files = self._once(id(config), self._files, config)
        encoder = self._once(config.encoders, lambda: config.encoder_files(download=download))
        # A model that comes with the method, as BERT does, may be missing. The user's must exist.
        is_own = getattr(config.settings, "encoder", None) and "encoder" not in planned.cell.changed
        if download and not is_own and config.encoders in self._missing:
            raise UsageError(self._missing[config.encoders])
        if planned.saved_fit:
            check_saved_fit(planned.saved_fit, config, encoder)
        return files, encoder

    def _once(self, key: object, find: Callable[..., T], *arguments: Any) -> T | None:
        """What `find` returns, or None where it is unavailable."""
        if key not in self._found and key not in self._missing:
            try:
                self._found[key] = find(*arguments)
            except Unavailable as error:
                self._missing[key] = str(error)
        return self._found.get(key)

    def _files(self, config: MethodConfig) -> dict[str, str]:
        config.fetch_declared_files(download=not self._catalog.offline)
        return input_digests(config)

    def _graph(self, name: str) -> StoredGraph:
        if self._catalog.offline and not self._catalog.is_at_hand(name):
            raise Unavailable(f"The dataset '{name}' has not been fetched.")
        return self._catalog.stored(name)

    def _checked(
        self, planned: PlannedCell, graphs: dict[str, StoredGraph], encoder: EncoderFiles | None
    ) -> Shared | None:
        """What the target shares with all that the method was trained on, if that is no leak."""
        cell, spec, task = planned.cell, planned.config.spec, planned.task.spec
        target = cell.target if cell.target in graphs else None
        sources = [name for name in cell.sources if name in graphs]
        # A dry run must not wait for a tokenizer, which may import PyTorch.
        encoder = None if self._catalog.offline else encoder
        self._checks.check_meaning(spec, task, target, sources, encoder)
        if cell.target.casefold() in {name.casefold() for name in spec.pretrained_on}:
            raise Inapplicable(f"{spec.name} was pre-trained on {cell.target}.")
        if cell.select and not cell.sources:
            raise Inapplicable(f"{cell.target} has no source to choose {spec.name}'s settings on.")
        if target is None:
            return None
        scored = []
        if task.scores_nodes and self._request.is_scored:
            scored = self._checks.scored_nodes(target, planned.listing.scope, cell.sample)
        shared = self._checks.shared(target, sources, scored) if sources else None
        if not planned.loaded_fits:
            return shared
        try:
            return self._checks.shared(target, sources, scored, planned.loaded_fits)
        except Leak as leak:
            self.leaks[target] = leak
            raise Inapplicable(str(leak)) from leak


def _given(planned: PlannedCell, parent: PlannedCell | None) -> str | None:
    if parent and parent.fingerprint:
        settings = [as_json(config.settings) for config in parent.candidates]
        return digest([parent.fit_fingerprint.identity(), settings])
    return planned.saved_fit.files if planned.saved_fit else None
