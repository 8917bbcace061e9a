"""What a table plugin is given: the rows and columns of one task that the options select."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from zerog_bench.identity.comparison import describe
from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.specs import DatasetSpec
from zerog_bench.reporting import choices
from zerog_bench.reporting.columns import Column, find_columns, name_columns
from zerog_bench.reporting.comparison import (
    Samples,
    Tests,
    paired_tests,
    rescored,
    smallest_samples,
    why_incomparable,
)
from zerog_bench.reporting.options import Options
from zerog_bench.reporting.parts import Entry, Note
from zerog_bench.reporting.quotes import Quote, quote_for, read_quotes
from zerog_bench.reporting.rows import Row, find_rows
from zerog_bench.reporting.runs import Runs
from zerog_bench.reporting.trained_on import explained
from zerog_bench.results.frame import is_from_outside, results_frame
from zerog_bench.results.merging import disagreements, grouped, newest, without_repeats
from zerog_bench.results.published import with_published
from zerog_bench.results.record import DEFAULT_TASK, Metric, Record, Scope, SplitKind, TaskFacts
from zerog_bench.results.statistics import holm

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Results:
    """The records of one task, narrowed and named as the options ask."""

    options: Options
    task_name: str
    shots: int | None
    task: TaskFacts
    scope: Scope
    """The nodes that every table scores."""
    rows: tuple[Row, ...]
    grid_rows: tuple[Row, ...]
    """The points of a suite's grids, which stay out of the main tables."""
    all_rows: tuple[Row, ...]
    """Those of the task, also the grids' points and the rows that the options hide."""
    known_rows: tuple[Row, ...]
    """Whatever the options choose."""
    against: Row | None
    """The row that the paired test compares the others with."""
    records: tuple[Record, ...]
    """Those of the transform, rows and columns shown, each cell once, rescored on any sample."""
    columns_of_any_transform: list[Column]
    _splits: dict[bool, list[Column]]
    """The columns of the grids under True, and those of the main tables under False."""
    _domains: dict[str, str]
    _published: list[Record]
    """Of any task, also those that a rerun replaces."""
    _samples: Samples
    _warned: set[str]
    _quotes: dict[Quote, bool]
    """Those of the `quote` option, and whether a table has shown each."""
    _runs: dict[tuple[Row, Column], Runs] = field(default_factory=dict)

    @classmethod
    def of(cls, records: Iterable[Record], options: Options) -> "Results":
        """The results of the options' task. A name that the records lack is a `UsageError`."""
        own, published, standing = with_published(list(records), options.leaderboard)
        rows = find_rows(own, standing)
        choices.check_names(rows, options)
        task = choices.chosen_task(rows, options)
        names = {name: spec.display_name for name, spec in registry().datasets.specs.items()}
        names |= options.rename or {}
        rows = [explained(row, lambda graph: names.get(graph) or graph) for row in rows]
        quotes = read_quotes(options.quote, choices.spellings(rows, options.rename or {}))
        known = choices.renamed(rows, options.rename)
        return _select(known, published, options, task, set(), dict.fromkeys(quotes, False))

    def of_each_task(self) -> list["Results"]:
        """The same results for each task and number of shots that the records hold."""
        tasks = dict.fromkeys(row.task for row in self.known_rows)
        return [
            _select(
                self.known_rows,
                self._published,
                self.options,
                (name, shots),
                self._warned,
                self._quotes,
            )
            for name, shots in tasks
            if self.options.task in (None, name) and self.options.shots in (None, shots)
        ]

    def by_metric(self, metric: Metric) -> "Results":
        """The same results, with `metric` as the task's only one."""
        view = replace(self, task=self.task.model_copy(update={"metrics": (metric,)}))
        if metric == self.metric:
            return view
        # Intervals and paired tests are for the main metric alone.
        return replace(view, against=None, options=replace(self.options, intervals=False))

    def rescored_for(self, rows: Sequence[Row], columns: Sequence[Column]) -> "Results":
        """The same results, in whose entries only the samples of these rows and columns count."""
        own = (r for row in rows for r in row.own_records if any(c.holds(r) for c in columns))
        samples = smallest_samples(own, self.scope)
        return self if samples == self._samples else replace(self, _samples=samples, _runs={})

    @property
    def metric(self) -> Metric:
        """The task's main metric."""
        return self.task.metrics[0]

    @cached_property
    def published(self) -> list[Record]:
        """The published records of the main tables, with the `leaderboard` option."""
        wanted = self.task_name, self.shots, self.options.transform
        main = (record for record in self._published if not record.listing.grid)
        return [r for r in main if (r.cell.task, r.cell.shots, r.cell.transform) == wanted]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The records as in results.csv, but with the metrics of `scope`."""
        return results_frame(
            r.model_copy(update={"listing": r.listing.model_copy(update={"scope": self.scope})})
            for r in self.records
        )

    @cached_property
    def datasets(self) -> dict[str, DatasetSpec]:
        """The graphs' declarations, except where the records hold another graph under the name."""
        found = {pair for r in self.records if r.fingerprint for pair in r.fingerprint.data.items()}
        names = {name for name, _ in found}
        return {
            name: spec
            for name, spec in registry().datasets.specs.items()
            if not (name in names and spec.expected and spec.expected.content)
            or (name, spec.expected.content) in found
        }

    @cached_property
    def _from_outside(self) -> list[Record]:
        return list(filter(is_from_outside, self.records))

    def columns(self, rows: Sequence[Row], kind: SplitKind | None = None) -> list[Column]:
        """The splits on which any of `rows` has a record: all, or those of one `kind`.

        Where every row ignores sources, a target has one result, and so one column.
        """
        columns = [
            column
            for column in self.columns_of_any_transform
            if kind in (None, column.kind)
            and any(column in self.splits(row) and self.runs(row, column) for row in rows)
        ]
        beside = self.grid_rows if any(row.is_grid_point for row in rows) else self.rows
        if any(row.listing.uses_sources for row in beside) or self.options.columns:
            return columns
        return [same[0] for same in grouped(columns, lambda c: c.target).values()]

    def splits(self, row: Row) -> list[Column]:
        """All the splits of the experiment that `row` is in, also those that the options hide."""
        return self._splits[row.is_grid_point]

    def column_names(self, columns: Sequence[Column]) -> dict[Column, str]:
        """A name for each of `columns` that tells it from the others."""
        return name_columns(columns, self._domains, self.graph_name, self._from_outside)

    def column_display_names(self, columns: Sequence[Column]) -> dict[Column, str]:
        """As `column_names`, with the graphs' proper names, for LaTeX, captions and notes."""
        return name_columns(columns, self._domains, self.graph_display_name, self._from_outside)

    def graph_name(self, name: str) -> str:
        """The user's new name for a graph, or else `name`."""
        return self.options.rename.get(name, name)

    def graph_display_name(self, name: str) -> str:
        """The user's new name for a graph, or else its declared one."""
        dataset = self.datasets.get(name)
        return self.options.rename.get(name) or (dataset and dataset.display_name) or name

    def runs(self, row: Row, column: Column) -> Runs:
        """The seeds of `row` on `column`, rescored on any sample."""
        if (row, column) not in self._runs:
            records = (
                rescored(r, self._samples, self.scope) for r in row.records if column.holds(r)
            )
            runs = self._runs[row, column] = Runs.of(records)
            if runs.conflicts:
                self._warn(
                    f"The runs of {row.name} on {column.target} differ in "
                    f"{', '.join(runs.conflicts)}, so they are not averaged. Run all their seeds "
                    "again, or leave a folder out."
                )
        return self._runs[row, column]

    def finished(self, rows: Iterable[Row], columns: Sequence[Column]) -> list[Record]:
        """The finished records of all the entries of `rows` on `columns`."""
        return [r for row in rows for column in columns for r in self.runs(row, column).finished]

    def published_runs(self, column: Column) -> Runs:
        """The records of all the published zero-shot rows on `column`, rescored on any sample."""
        theirs = (r for r in self.published if column.holds(r) and not r.listing.semi_supervised)
        return Runs(tuple(rescored(record, self._samples, self.scope) for record in theirs))

    def quoted(
        self, columns: Sequence[Column], quotes: Iterable[Quote] | None = None
    ) -> dict[str, dict[Column, Quote]]:
        """Each method's figures on `columns`, among `quotes` or else those of the `quote` option.

        They are zero-shot accuracies, so another task, metric or transform has none.
        """
        if (self.task_name, self.metric.name) != (DEFAULT_TASK, "accuracy"):
            return {}
        found: dict[str, dict[Column, Quote]] = {}
        methods = grouped(self._quotes if quotes is None else quotes, lambda quote: quote.method)
        for method, own in methods.items():
            for column in columns:
                if not column.transform and (quote := quote_for(column, own)):
                    found.setdefault(method, {})[column] = quote
                    if quotes is None:
                        self._quotes[quote] = True
        return found

    def unshown_targets(self) -> list[str]:
        """The targets of the `quote` option that `quoted` has given to no table so far."""
        return sorted({quote.target for quote, is_shown in self._quotes.items() if not is_shown})

    def timed_runs(self, row: Row, column: Column) -> dict[str, Runs]:
        """The timed seeds of `row` on `column`, by hardware. Average within one, never across."""
        runs = self.runs(row, column)
        timed = (r for r in row.records if r.fit_seconds is not None and column.holds(r))
        machines = grouped(timed, lambda record: record.hardware or "unknown hardware")
        return {
            hardware: runs if runs.conflicts else Runs.of([*machines[hardware], *runs.unfinished])
            for hardware in sorted(machines)
        }

    def score(self, row: Row, column: Column, metric: str | None = None) -> Entry:
        """The mean over the seeds of `row` on `column`, of the named `metric` or the main one."""
        return self.runs(row, column).score(self.scope, metric or self.metric.name)

    def change(self, row: Row, column: Column, base: Row, base_column: Column) -> Entry:
        """The score of `row` on `column` minus that of `base` on `base_column`, or why not."""
        after, before = self.runs(row, column), self.runs(base, base_column)
        new, old = self.score(row, column).value, self.score(base, base_column).value
        if new is None or old is None:
            return Entry()
        cause = why_incomparable([after, before], self.scope)
        # Within one row, the code and the encoder must be the same too.
        if row is base and (fields := disagreements([after.finished[0], before.finished[0]])):
            cause = cause or f"they differ in {describe(fields)}"
        if cause:
            return Entry(notes=(Note(f"The two results are not compared: {cause}."),))
        return Entry(new - old, signed=True, records=(*after.finished, *before.finished))

    def why_rows_incomparable(self, rows: Sequence[Row], column: Column) -> str | None:
        """Why the zero-shot `rows` cannot be compared on `column`, which is also logged."""
        runs = (self.runs(row, column) for row in rows if not row.is_reference)
        if cause := why_incomparable(runs, self.scope):
            self._warn(f"The rows on {column.target} are not compared: {cause}.")
        return cause

    def paired_tests(self, column: Column) -> Tests:
        """Each zero-shot row's difference from `against` on `column`, and its p.

        Rows that the options hide are among them, so that Holm's correction is always the same.
        """
        if (against := self.against) is None:
            return {}
        rows = [row for row in self.all_rows if row.is_grid_point == against.is_grid_point]
        tests = paired_tests(rows, against, column, self.scope)
        if self.options.raw_p:
            return tests
        adjusted = holm([p for _, p in tests.values()])
        return {row: (tests[row][0], p) for row, p in zip(tests, adjusted, strict=True)}

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)


def _select(
    known: tuple[Row, ...],
    published: list[Record],
    options: Options,
    task: tuple[str, int | None],
    warned: set[str],
    quotes: dict[Quote, bool],
) -> Results:
    """The results of one task and number of shots."""
    transform = options.transform
    graphs = (pair for row in known for record in row.records for pair in record.graphs.items())
    domains = dict(sorted({(name, graph.domain) for name, graph in graphs if graph.domain}))
    every = [row for row in known if row.task == task]
    main = [row for row in every if not row.is_grid_point]
    grid = [row for row in every if row.is_grid_point]
    rows = choices.chosen_rows(every, options.rows)
    rows = [row for row in rows if any(r.cell.transform == transform for r in row.records)]
    splits = {
        is_grid: find_columns([record for row in some for record in row.records], domains)
        for is_grid, some in ((False, main), (True, grid))
    }
    columns = splits[False] + splits[True]
    named = [c for name in options.columns for c in columns if name in (c.target, c.key)]
    columns = list(dict.fromkeys(named if options.columns else columns))
    shown = [column for column in columns if column.transform == transform]
    records = without_repeats(
        record for row in rows for record in row.records if any(c.holds(record) for c in shown)
    )
    of_task = [record for row in every for record in row.records]
    scope = options.nodes or choices.common_scope(records or of_task)
    own = {id(record.cell) for row in rows for record in row.own_records}
    samples = smallest_samples((record for record in records if id(record.cell) in own), scope)
    return Results(
        options=options,
        task_name=task[0],
        shots=task[1],
        task=newest(of_task).listing.task if of_task else registry().tasks[DEFAULT_TASK].facts,
        scope=scope,
        rows=tuple(row for row in rows if not row.is_grid_point),
        grid_rows=tuple(row for row in rows if row.is_grid_point),
        all_rows=tuple(every),
        known_rows=known,
        against=choices.opponent(main or grid, options.against),
        records=tuple(rescored(record, samples, scope) for record in records),
        columns_of_any_transform=columns,
        _splits={key: [c for c in splits[key] if c.transform == transform] for key in splits},
        _domains=domains,
        _published=published,
        _samples=samples,
        _warned=warned,
        _quotes=quotes,
    )
