"""From a suite and the user's choices to the cells of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Any

from zerog_bench.errors import UsageError
from zerog_bench.planning.catalog import Catalog, GraphRef
from zerog_bench.planning.fingerprints import loaded_fits
from zerog_bench.planning.grids import candidates, following, open_choices
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.planning.request import DEFAULT_SUITE, Request
from zerog_bench.planning.saved_fits import with_saved_fit
from zerog_bench.planning.settings import (
    MethodConfig,
    Overrides,
    as_json,
    changed_settings,
    check_graph_names,
)
from zerog_bench.planning.suite import MethodEntry, Suite, find_suite, read_suite
from zerog_bench.planning.tasks import TaskConfig, configure_tasks
from zerog_bench.plugins.registry import registry
from zerog_bench.results.record import Cell, Listing, Sample, Split, merge_listings
from zerog_bench.results.saved_fit import SavedFit

Splits = dict[str, list[Split]]
"""By target. A target that runs with no sources has an empty list."""


def resolve_suite(request: Request) -> Suite:
    """The suite with all that it extends, and with the options that replace its keys."""
    suite = Suite()
    if request.is_scored:
        suite = read_suite(find_suite(request.suite or DEFAULT_SUITE)[1])
    if request.suite is None and request.targets:
        # The default suite lends its methods and splits, but none of its short budgets.
        plain = [MethodEntry(name=entry.name) for entry in suite.methods]
        suite = Suite(methods=plain, splits=suite.splits)
    if request.saved_fit:
        suite = with_saved_fit(suite, request.saved_fit)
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
    splits = splits_of(suite, request, catalog)
    graphs = {*catalog.names(), *(Path(s).name for split in suite.splits for s in split.sources)}
    sample = _sample(request.max_test_nodes, suite)

    planned: dict[str, PlannedCell] = {}
    for position, entry in entries:
        seeds = request.seeds or entry.seeds or suite.seeds
        if not all(isinstance(seed, Integral) and 0 <= int(seed) < 2**32 for seed in seeds):
            raise UsageError(f"Seeds run from 0 to {2**32 - 1}.")
        for row in _rows(entry, position, suite, overrides, request.saved_fit):
            for config in () if row.saved_fit else row.configs:
                check_graph_names(config.settings, graphs)
            placements = _placements(row.has_sources, entry, splits, outright=bool(request.sources))
            for (target, own), task, seed in product(placements, tasks, seeds):
                new = row.planned_cell(target, own, task, int(seed), sample)
                earlier = planned[new.cell.key].listings if new.cell.key in planned else ()
                listings = merge_listings(*earlier, new.listing)
                planned[new.cell.key] = replace(new, listings=listings)
    if not planned:
        raise UsageError("There is nothing to run: the suite gives these methods no split.")
    return list(planned.values())


@dataclass(frozen=True)
class _Row:
    """What the cells of one row of a table have in common."""

    entry: MethodEntry
    position: int
    suite: Suite
    configs: tuple[MethodConfig, ...]
    select: dict[str, list[Any]]
    saved_fit: SavedFit | None = None
    parent: "_Row | None" = None

    @property
    def has_sources(self) -> bool:
        return (self.configs[0].spec.uses_sources or bool(self.select)) and not self.saved_fit

    @cached_property
    def fits(self) -> tuple[SavedFit, ...]:
        return (*filter(None, [self.saved_fit]), *loaded_fits(self.configs[0]))

    def planned_cell(
        self, target: str, splits: list[Split], task: TaskConfig, seed: int, sample: Sample | None
    ) -> PlannedCell:
        config, entry, suite = self.configs[0], self.entry, self.suite
        spec, settings = config.spec, as_json(config.settings)
        parent = None
        if self.parent:
            parent = self.parent.planned_cell(target, splits, task, seed, sample)
        uses_seed = spec.uses_seed or task.uses_seed or (parent and parent.cell.seed is not None)
        cell = Cell(
            method=spec.name,
            settings=settings,
            changed=changed_settings(spec, config.settings),
            encoder=config.encoder,
            max_tokens=suite.max_tokens if spec.uses_encoder else None,
            prefix=config.prefix,
            sources=splits[0].sources if splits and self.has_sources else (),
            target=target,
            seed=seed if uses_seed else None,
            sample=sample,
            task=task.spec.name,
            shots=task.shots,
            transform=task.transform_name,
            select=self.select,
            saved_fit=tuple(sorted(self.saved_fit.sources)) if self.saved_fit else (),
        )
        listing = Listing(
            label=entry.label or spec.name,
            display_name=entry.label or spec.display_name or spec.name,
            latex_name=entry.latex_name or (None if entry.label else spec.latex_name),
            position=self.position,
            target_position=target_position(suite, target),
            scope=suite.scored,
            splits=tuple(splits),
            task=task.spec.facts,
            grid={key: settings[key] for key in entry.grid if not entry.select},
            uses_sources=self.has_sources,
            fit_sources=tuple(sorted({name for fit in self.fits for name in fit.sources})),
            pretrained_on=tuple(spec.pretrained_on),
            uses_structure=spec.reads_edges(config.settings),
            uses_semantics=spec.uses_semantics,
            semi_supervised=spec.semi_supervised and task.spec.labels_for == "references",
            development_graph=target in spec.developed_on,
            variant_of=spec.variant_of,
            ablation_of=spec.ablation_of,
            citation=spec.citation,
        )
        return PlannedCell(cell, (listing,), self.configs, task, self.saved_fit, self.fits, parent)


def _rows(
    entry: MethodEntry, position: int, suite: Suite, overrides: Overrides, fit: SavedFit | None
) -> list[_Row]:
    """An entry's rows. A plain ablation takes the settings that are chosen for its parent."""
    ablated = registry().methods[entry.name].ablation_of
    chooser = next((one for one in suite.methods if one.name == ablated and one.select), None)
    if chooser and not entry.grid:
        (parent,) = _rows(chooser, position, suite, overrides, None)
        configs = following(entry, suite, overrides, parent.configs, chooser.grid)
        known = configs[0].spec.settings.model_fields
        select = open_choices(configs, [key for key in parent.select if key in known])
        if select:
            return [_Row(entry, position, suite, configs, select, parent=parent)]
        return [_Row(entry, position, suite, configs[:1], {})]
    return [
        _Row(entry, position, suite, configs, open_choices(configs, entry.grid), fit)
        for configs in candidates(entry, suite, overrides)
    ]


def target_position(suite: Suite, target: str) -> int | None:
    return next((n for n, split in enumerate(suite.splits) if target in _names(split.target)), None)


def _sample(size: int | None, suite: Suite) -> Sample | None:
    if size is None:
        return None
    if size < 1:
        raise UsageError("--max-test-nodes must be at least 1.")
    if not registry().tasks[suite.task].scores_nodes:
        raise UsageError(f"The task {suite.task} scores no nodes. Leave --max-test-nodes out.")
    return Sample(size=size, scope=suite.scored)


def _entries(suite: Suite, wanted: Sequence[str]) -> list[tuple[int, MethodEntry]]:
    """The suite's entries with their places. A wanted method that it lacks comes after them."""
    listed = {name for entry in suite.methods for name in (entry.name, entry.label)}
    added = [MethodEntry(name=name) for name in dict.fromkeys(wanted) if name not in listed]
    return [
        (position, entry)
        for position, entry in enumerate([*suite.methods, *added])
        if not wanted or entry.name in wanted or entry.label in wanted
    ]


def splits_of(suite: Suite, request: Request, catalog: Catalog) -> Splits:
    """The suite's splits, as far as the request narrows or replaces them."""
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
