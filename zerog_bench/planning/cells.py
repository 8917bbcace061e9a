"""From a suite and the user's choices to the cells of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from numbers import Integral
from pathlib import Path

from zerog_bench.errors import UsageError
from zerog_bench.identity.comparison import Difference
from zerog_bench.identity.fingerprint import Fingerprint
from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.models.language.model import Recording
from zerog_bench.models.language.service import Service
from zerog_bench.planning.catalog import Catalog, GraphRef, StoredGraph
from zerog_bench.planning.checks import Shared
from zerog_bench.planning.grids import candidates, open_choices
from zerog_bench.planning.request import DEFAULT_SUITE, Request
from zerog_bench.planning.settings import (
    MethodConfig,
    Overrides,
    as_json,
    changed_settings,
    check_per_source,
    training_settings,
)
from zerog_bench.planning.suite import MethodEntry, Suite, find_suite, read_suite
from zerog_bench.planning.tasks import TaskConfig, configure_tasks
from zerog_bench.plugins.registry import registry
from zerog_bench.results.record import Cell, Listing, Record, Sample, Split, merge_listings
from zerog_bench.system.files import digest

Splits = dict[str, list[Split]]
"""By target. A target that runs with no sources has an empty list."""


@dataclass(frozen=True)
class PlannedCell:
    """A cell and its method. `prepare_cells` adds its inputs, or the reason why it cannot run."""

    cell: Cell
    listings: tuple[Listing, ...]
    candidates: tuple[MethodConfig, ...]
    """The method's configuration, or several among which the sources choose."""
    task: TaskConfig
    graphs: dict[str, StoredGraph] = field(default_factory=dict)
    encoder: EncoderFiles | None = None
    replies: Service | Recording | None = None
    shared: Shared | None = None
    fingerprint: Fingerprint | None = None
    """None where an input is `unavailable`."""
    outputs: tuple[str, ...] = ()
    """The files that the method's stored cells wrote, such as a log for each seed."""
    unavailable: str | None = None
    inapplicable: str | None = None
    """Why the method cannot serve the cell, where that is known without running it."""

    @property
    def config(self) -> MethodConfig:
        return self.candidates[0]

    @property
    def listing(self) -> Listing:
        return self.listings[0]

    def changes(self, record: Record | None) -> list[Difference]:
        """The reasons why a record of this cell is out of date."""
        if not (record and record.fingerprint and self.fingerprint):
            return []
        settings = record.cell.settings, self.cell.settings
        now = self.fingerprint.model_copy(update={"written": self.outputs})
        return self.config.code.changes(record.fingerprint, now, settings)

    def is_done(self, record: Record | None) -> bool:
        """Whether this is a finished record that still holds."""
        is_finished = bool(record and record.status == "ok" and self.fingerprint)
        return is_finished and not self.changes(record)

    @property
    def fit_seed(self) -> int:
        """The method's seed. The cell may have one only for its task or transform."""
        return (self.cell.seed or 0) if self.config.spec.uses_seed else 0

    @property
    def fit_key(self) -> str:
        """A key that is equal for the cells that one fit serves."""
        spec = self.config.spec
        if self.cell.select:  # The choice depends on the task, and on prediction settings too.
            apart = {"sample", "settings", "target", "transform"}
            return digest(
                self.cell.model_dump(mode="json", exclude=apart) | {"seed": self.fit_seed}
            )
        of_prediction = {"target", "task", "shots", "transform"} if spec.uses_sources else set()
        fit = self.cell.model_dump(mode="json", exclude={"sample", "settings", *of_prediction})
        fit["changed"] = training_settings(spec, fit["changed"])
        return digest(fit | ({"seed": self.fit_seed} if spec.uses_sources else {}))


def resolve_suite(request: Request) -> Suite:
    """The suite with all that it extends, and with the options that replace its keys."""
    suite = read_suite(find_suite(request.suite or DEFAULT_SUITE)[1])
    if request.suite is None and request.targets:
        # The default suite lends its methods and splits, but none of its short budgets.
        plain = [MethodEntry(name=entry.name) for entry in suite.methods]
        suite = Suite(methods=plain, splits=suite.splits)
    task = request.task or suite.task
    return Overrides(request.settings).apply(
        suite,
        task=task,
        shots=request.shots or (suite.shots if task == suite.task else []),
        transforms=request.transforms or suite.transforms,
    )


def plan_cells(request: Request, catalog: Catalog) -> list[PlannedCell]:
    suite, overrides = resolve_suite(request), Overrides(request.settings, catalog.data_dir)
    tasks = configure_tasks(suite.task, suite.shots, suite.transforms)
    entries = _entries(suite, request.methods)
    overrides.warn_if_unused(entry.name for _, entry in entries)
    splits = _splits(suite, request, catalog)
    graphs = {*catalog.names(), *(Path(s).name for split in suite.splits for s in split.sources)}
    sample = _sample(request.max_test_nodes, suite)

    planned: dict[str, PlannedCell] = {}
    for position, entry in entries:
        spec = registry().methods[entry.name]
        seeds = request.seeds or entry.seeds or suite.seeds
        if not all(isinstance(seed, Integral) and 0 <= int(seed) < 2**32 for seed in seeds):
            raise UsageError(f"Seeds run from 0 to {2**32 - 1}.")
        for configs in candidates(entry, suite, overrides):
            config, select = configs[0], open_choices(configs, entry.grid)
            has_sources = spec.uses_sources or bool(select)
            for one in configs:
                check_per_source(one.settings, graphs)
            values, changed = as_json(config.settings), changed_settings(spec, config.settings)
            placements = _placements(has_sources, entry, splits, outright=bool(request.sources))
            for (target, own), task, seed in product(placements, tasks, seeds):
                cell = Cell(
                    method=spec.name,
                    settings=values,
                    changed=changed,
                    encoder=config.encoder,
                    max_tokens=suite.max_tokens if spec.uses_encoder else None,
                    prefix=config.prefix,
                    sources=own[0].sources if own and has_sources else (),
                    target=target,
                    seed=int(seed) if spec.uses_seed or task.uses_seed else None,
                    sample=sample,
                    task=task.spec.name,
                    shots=task.shots,
                    transform=task.transform_name,
                    select=select,
                )
                earlier = planned[cell.key].listings if cell.key in planned else ()
                listing = _listing(cell, config, entry, position, suite, own)
                listings = merge_listings(*earlier, listing)
                planned[cell.key] = PlannedCell(cell, listings, configs, task)
    if not planned:
        raise UsageError("There is nothing to run: the suite gives these methods no split.")
    return list(planned.values())


def _sample(size: int | None, suite: Suite) -> Sample | None:
    if size is None:
        return None
    if size < 1:
        raise UsageError("--max-test-nodes must be at least 1.")
    if not registry().tasks[suite.task].scores_nodes:
        raise UsageError(f"The task {suite.task} scores no nodes. Leave --max-test-nodes out.")
    return Sample(size=size, scope=suite.scored)


def _listing(
    cell: Cell,
    config: MethodConfig,
    entry: MethodEntry,
    position: int,
    suite: Suite,
    splits: list[Split],
) -> Listing:
    spec, task = config.spec, registry().tasks[cell.task]
    places = (n for n, split in enumerate(suite.splits) if cell.target in _names(split.target))
    return Listing(
        label=entry.label or spec.name,
        display_name=entry.label or spec.display_name or spec.name,
        latex_name=entry.latex_name or (None if entry.label else spec.latex_name),
        position=position,
        target_position=next(places, None),
        scope=suite.scored,
        splits=tuple(splits),
        task=task.facts,
        grid={key: cell.settings[key] for key in entry.grid if not entry.select},
        uses_sources=spec.uses_sources or bool(cell.select),
        uses_structure=spec.reads_edges(config.settings),
        uses_semantics=spec.uses_semantics,
        semi_supervised=spec.semi_supervised and task.labels_for == "references",
        development_graph=cell.target in spec.developed_on,
        variant_of=spec.variant_of,
        ablation_of=spec.ablation_of,
        citation=spec.citation,
    )


def _entries(suite: Suite, wanted: Sequence[str]) -> list[tuple[int, MethodEntry]]:
    """The suite's entries with their places. A wanted method that it lacks comes after them."""
    listed = {name for entry in suite.methods for name in (entry.name, entry.label)}
    added = [MethodEntry(name=name) for name in dict.fromkeys(wanted) if name not in listed]
    return [
        (position, entry)
        for position, entry in enumerate([*suite.methods, *added])
        if not wanted or entry.name in wanted or entry.label in wanted
    ]


def _splits(suite: Suite, request: Request, catalog: Catalog) -> Splits:
    if request.sources and not request.targets:
        raise UsageError("--source needs --target: together they define the split.")
    targets = [catalog.add(target) for target in request.targets]
    pairs: list[tuple[Sequence[GraphRef], str]]
    if request.sources:
        pairs = [(request.sources, target) for target in targets]
    elif targets:
        pairs = [(s.sources, t) for t in targets for s in suite.splits if t in _names(s.target)]
    else:
        pairs = [(split.sources, catalog.add(split.target)) for split in suite.splits]
    splits: Splits = {target: [] for target in targets}
    for refs, target in pairs:
        sources = tuple(sorted({catalog.add(ref) for ref in refs}))
        if target in sources:
            raise UsageError(f"The target '{target}' is among its own sources. Leave it out there.")
        own = splits.setdefault(target, [])
        domain = catalog.domain(target)
        same = domain is not None and all(catalog.domain(source) == domain for source in sources)
        split = Split(sources=sources, kind="in-domain" if same else "cross-domain")
        if sources and split not in own:
            own.append(split)
    return splits


def _names(graph: str) -> tuple[str, str]:
    return graph, Path(graph).name


def _placements(
    has_sources: bool, entry: MethodEntry, splits: Splits, outright: bool
) -> Iterator[tuple[str, list[Split]]]:
    """The target of each of an entry's cells, and the splits that the cell stands for."""
    for target, every in splits.items():
        if not outright and entry.targets and target not in entry.targets:
            continue
        own = [split for split in every if outright or _admits(entry, split)]
        if not every or (own and not has_sources):
            yield target, own
        else:
            yield from ((target, [split]) for split in own)


def _admits(entry: MethodEntry, split: Split) -> bool:
    has_sources = entry.sources is None or set(split.sources) <= set(entry.sources)
    return has_sources and entry.only in (None, split.kind)
