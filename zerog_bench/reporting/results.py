"""What a table plugin is given: the records, sorted into rows and columns."""

import logging
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from zerog_bench.errors import UsageError, unknown
from zerog_bench.plugins.registry import NO_TRANSFORM, registry
from zerog_bench.plugins.specs import DatasetSpec
from zerog_bench.reporting.columns import Column, find_columns, name_columns
from zerog_bench.reporting.options import Options
from zerog_bench.reporting.rows import Row, find_rows
from zerog_bench.reporting.runs import Runs
from zerog_bench.reporting.samples import Samples, proper_sample
from zerog_bench.reporting.significance import Tests, across_targets, corrected, on_split
from zerog_bench.reporting.table import Entry, Note
from zerog_bench.results.frame import results_frame
from zerog_bench.results.merging import (
    differing_inputs,
    disagreements,
    grouped,
    newest,
    without_repeats,
)
from zerog_bench.results.published import with_published
from zerog_bench.results.record import DEFAULT_TASK, Metric, Record, Scope, SplitKind

log = logging.getLogger(__name__)


class Results:
    """The records, narrowed and named as the options ask."""

    def __init__(self, records: Iterable[Record], options: Options | None = None) -> None:
        self.options = options or Options()
        own, published, standing = with_published(list(records), self.options.leaderboard)
        self.has_own_records = bool(own)
        self._published_records = published
        self._standing = {record.cell.identity() for record in standing}
        listed = [
            record.model_copy(update={"listing": listing})
            for record in (*own, *standing)
            for listing in (record.listing, *record.also_listed)
        ]
        self._domains = dict(
            sorted({(n, g.domain) for r in listed for n, g in r.graphs.items() if g.domain})
        )
        self._warned: set[str] = set()
        by_task = grouped(listed, lambda record: (record.cell.task, record.cell.shots))
        self._rows_by_task = {
            task: find_rows(r for r in records if not r.listing.grid)
            + find_rows(r for r in records if r.listing.grid)
            for task, records in sorted(by_task.items(), key=lambda p: (p[0][0], p[0][1] or 0))
        }
        rows = [row for some in self._rows_by_task.values() for row in some]
        self.names = {n for r in listed for n in (r.cell.target, *r.cell.sources)}
        """The names that `rename` may replace."""
        self.names |= {n for r in listed for s in r.listing.splits for n in s.sources}
        self.names |= {n for row in rows for n in (row.name, row.listing.label)}
        self._check_names(rows, listed)
        self._renames: dict[Row, Row] = {}
        for some in self._rows_by_task.values():
            for is_grid in (False, True):
                self._renames |= self._renamed([r for r in some if bool(r.listing.grid) == is_grid])
        chosen = [row for name in self.options.rows for row in _matching(name, rows)]
        self.rows_of_any_task = [self._renames[r] for r in (chosen if self.options.rows else rows)]
        self._select(self._chosen_task())

    def of_each_task(self) -> list["Results"]:
        """The same results for each task and number of shots that the records hold."""
        tasks = [task for task in self._rows_by_task if self.options.task in (None, task[0])]
        views = {task: copy(self) for task in tasks if self.options.shots in (None, task[1])}
        for task, view in views.items():
            view._select(task)
        return list(views.values())

    def by_metric(self, metric: Metric) -> "Results":
        """The same results, with another of the task's metrics as the main one."""
        view = copy(self)
        if metric != self.metric:  # Intervals and paired tests are for the main metric alone.
            view.against, view.options = None, replace(self.options, intervals=False)
        view.task, view.metric = self.task.model_copy(update={"metrics": (metric,)}), metric
        return view

    def rescored_for(self, rows: Sequence[Row], columns: Sequence[Column]) -> "Results":
        """The same results, in which only the samples of these rows and columns count."""
        own = (r for row in rows for r in self.own_records(row) if any(c.holds(r) for c in columns))
        view, samples = copy(self), Samples.of(own, self.scope)
        if samples != self._samples:
            view._samples, view._runs = samples, {}
        return view

    def _select(self, task: tuple[str, int | None]) -> None:
        options, every = self.options, self._rows_by_task.get(task, [])
        self.task_name, self.shots = task
        self._runs: dict[tuple[Row, Column], Runs] = {}
        self._tests: dict[Column, Tests] = {}
        vars(self).pop("frame", None)

        main, grid = ([row for row in every if bool(row.listing.grid) == g] for g in (False, True))
        renamed = {row: self._renames[row] for row in (*main, *grid)}
        self.all_rows = tuple(renamed.values())
        """Those of the task, also the grids' points and the rows that the options hide."""
        chosen = [row for name in options.rows for row in _matching(name, every)]
        shown = [renamed[row] for row in dict.fromkeys(chosen if options.rows else every)]
        self.rows_of_any_transform = tuple(row for row in shown if not row.listing.grid)
        shown = [
            row for row in shown if any(r.cell.transform == options.transform for r in row.records)
        ]
        self.rows = tuple(row for row in shown if not row.listing.grid)
        self.grid_rows = tuple(row for row in shown if row.listing.grid)
        """The points of a suite's grids, which stay out of the main tables."""
        self.against = renamed[opponent] if (opponent := self._opponent(main or grid)) else None
        """The row that the paired test compares the others with."""

        self._main_columns, self._grid_columns = (
            find_columns([record for row in rows for record in row.records], self._domains)
            for rows in (main, grid)
        )
        self.published = [
            record
            for record in self._published_records
            if (record.cell.task, record.cell.shots, record.cell.transform)
            == (*task, options.transform)
            and not record.listing.grid
        ]
        """The published records of the main tables; none without the `leaderboard` option."""
        columns = list(dict.fromkeys(self._main_columns + self._grid_columns))
        named = [c for name in options.columns for c in columns if name in (c.target, c.key)]
        self.columns_of_any_transform = list(dict.fromkeys(named if options.columns else columns))
        self._shown = [c for c in self.columns_of_any_transform if c.transform == options.transform]
        self.records = tuple(
            without_repeats(
                record
                for row in shown
                for record in row.records
                if any(column.holds(record) for column in self._shown)
            )
        )
        """Those of the task, transform, rows and columns shown, each cell once."""
        of_task = [record for row in every for record in row.records]
        self.scope: Scope = options.nodes or _common_scope(self.records or of_task)
        """The nodes that every table scores."""
        own = (record for record in self.records if not self.is_published(record))
        self._samples = Samples.of(own, self.scope)
        self.records = tuple(map(self._samples.rescored, self.records))
        self.task = (
            newest(of_task).listing.task if of_task else registry().tasks[DEFAULT_TASK].facts
        )
        self.metric = self.task.metrics[0]
        """The task's main metric."""

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The records as in results.csv, but with the metrics of `scope`."""
        return results_frame(
            r.model_copy(update={"listing": r.listing.model_copy(update={"scope": self.scope})})
            for r in self.records
        )

    def columns(self, rows: Sequence[Row], kind: SplitKind | None = None) -> list[Column]:
        """The splits, of one kind or both, on which any of the rows has a record.

        Where every row ignores sources, a target has one result, and so one column.
        """
        columns = [
            column
            for column in self._shown
            if kind in (None, column.kind)
            and any(column in self.splits(row) and self.runs(row, column) for row in rows)
        ]
        beside = self.grid_rows if any(row.listing.grid for row in rows) else self.rows
        if any(row.listing.uses_sources for row in beside) or self.options.columns:
            return columns
        return [same[0] for same in grouped(columns, lambda c: c.target).values()]

    def splits(self, row: Row) -> list[Column]:
        """All the splits of a row's experiment, also those that the options hide."""
        columns = self._grid_columns if row.listing.grid else self._main_columns
        return [column for column in columns if column.transform == self.options.transform]

    def column_names(self, columns: Sequence[Column]) -> dict[Column, str]:
        return name_columns(columns, self._domains, self.options.rename)

    def column_display_names(self, columns: Sequence[Column]) -> dict[Column, str]:
        """With the graphs' proper names, for LaTeX, captions and notes."""
        graphs = {name for column in columns for name in (column.target, *column.sources)}
        proper = {name: self.graph_display_name(name) for name in graphs}
        return name_columns(columns, self._domains, proper)

    def graph_name(self, name: str) -> str:
        return self.options.rename.get(name, name)

    def graph_display_name(self, name: str) -> str:
        """The user's new name for a graph, or else its declared one."""
        dataset = self.dataset(name)
        return self.options.rename.get(name) or (dataset and dataset.display_name) or name

    def dataset(self, name: str) -> DatasetSpec | None:
        """The declaration of a graph, unless the records hold another graph under its name."""
        spec = registry().datasets.specs.get(name)
        declared = spec and spec.expected and spec.expected.content
        found = {r.fingerprint.data.get(name) for r in self.records if r.fingerprint} - {None}
        return None if declared and found and declared not in found else spec

    def is_published(self, record: Record) -> bool:
        return record.status == "ok" and record.cell.identity() in self._standing

    def own_records(self, row: Row) -> list[Record]:
        """The row's records that are the user's, and not published."""
        return [r for r in row.records if self.has_own_records and not self.is_published(r)]

    def published_runs(self, column: Column) -> Runs:
        """The published zero-shot rows on a split, rescored as the rows are."""
        theirs = (r for r in self.published if column.holds(r) and not r.listing.semi_supervised)
        return Runs(tuple(map(self._samples.rescored, theirs)))

    def runs(self, row: Row, column: Column) -> Runs:
        if (row, column) not in self._runs:
            records = map(self._samples.rescored, filter(column.holds, row.records))
            runs = self._runs[row, column] = Runs.of(records)
            if runs.conflicts:
                self._warn(
                    f"The runs of {row.name} on {column.target} differ in "
                    f"{', '.join(runs.conflicts)}, so they are not averaged. Run all their seeds "
                    "again, or leave a folder out."
                )
        return self._runs[row, column]

    def timed_runs(self, row: Row, column: Column) -> dict[str, Runs]:
        """The timed runs by hardware. Timings are averaged within one of these, never across."""
        runs = self.runs(row, column)
        finished = [r for r in row.records if r.fit_seconds is not None and column.holds(r)]
        return {
            hardware: runs
            if runs.conflicts
            else Runs.of([*(r for r in finished if _hardware(r) == hardware), *runs.unfinished])
            for hardware in sorted(set(map(_hardware, finished)))
        }

    def score(self, row: Row, column: Column, metric: str | None = None) -> Entry:
        """The mean of a metric over the seeds; by default, of the task's main one."""

        def measure(record: Record) -> float | None:
            score = record.scores.get(self.scope)
            return score.metrics.get(metric or self.metric.name) if score else None

        runs = self.runs(row, column)
        entry = runs.entry(measure, missing="not scored")
        if entry.value is None:
            return entry
        texts = dict.fromkeys(text for record in runs.finished for text in record.notes)
        notes = [*entry.notes, *map(Note, texts)]
        if rate := np.mean([record.scores[self.scope].abstention for record in runs.finished]):
            notes.append(Note(f"Abstained on {rate:.3g}% of the nodes, which count as wrong."))
        elif (unusable := _unusable_replies(runs.finished)) >= 1:
            notes.append(Note(f"{unusable:.0f}% of the language model's replies named no class."))
        if any(record.listing.development_graph for record in runs.finished):
            notes.append(Note("Optimistic: the method was developed on the target.", kind="caveat"))
        return replace(entry, notes=tuple(notes))

    def draw(self, record: Record) -> int | None:
        """The seed, where it decides what the task scores."""
        return record.cell.seed if self.task.uses_seed else None

    def why_incomparable(self, runs: Iterable[Runs]) -> str | None:
        """Why the runs' scores cannot be compared, if they cannot."""
        records = [r for some in runs for r in some.finished if self.scope in r.scores]
        if inputs := differing_inputs(records):
            return f"they differ in {', '.join(inputs)}"
        # Two seeds may score different nodes, so masks tell only within one of the task's draws.
        is_mixed = self.task.uses_seed and len(set(map(proper_sample, records))) > 1
        for same_draw in grouped(records, self.draw).values():
            masks = {mask: r for r in same_draw if (mask := r.scores[self.scope].mask)}
            if is_mixed or len({r.scored_nodes(self.scope).tobytes() for r in masks.values()}) > 1:
                return "they were scored on different samples of nodes"
        return None

    def why_rows_incomparable(self, rows: Sequence[Row], column: Column) -> str | None:
        """Why the zero-shot rows cannot be compared on this split, which is also logged."""
        cause = self.why_incomparable(
            self.runs(r, column) for r in rows if not r.listing.semi_supervised
        )
        if cause:
            self._warn(f"The rows on {column.target} are not compared: {cause}.")
        return cause

    def change(self, row: Row, column: Column, base: Row, base_column: Column) -> Entry:
        """The score of a row on a split, minus that of another row or split."""
        after, before = self.score(row, column).value, self.score(base, base_column).value
        if after is None or before is None:
            return Entry()
        pair = self.runs(row, column), self.runs(base, base_column)
        cause = self.why_incomparable(pair)
        if not cause and row is base and (fields := disagreements(r.finished[0] for r in pair)):
            cause = f"they differ in {', '.join(fields)}"
        if cause:
            return Entry(notes=(Note(f"The two results are not compared: {cause}."),))
        return Entry(after - before, signed=True, records=(*pair[0].finished, *pair[1].finished))

    def paired_tests(self, column: Column) -> Tests:
        """Each zero-shot row's difference from `against`, and its p.

        Rows that the options hide are among them, so that Holm's correction is always the same.
        """
        if self.against is None:
            return {}
        if column not in self._tests:
            rivals = [
                row
                for row in self.all_rows
                if row is not self.against and not row.listing.semi_supervised
                if bool(row.listing.grid) == bool(self.against.listing.grid)
            ]
            tests = on_split(rivals, self.against, column, self.scope)
            self._tests[column] = tests if self.options.raw_p else corrected(tests)
        return self._tests[column]

    def tests_across_targets(self, columns: Sequence[Column]) -> Tests:
        """Each target is one observation. So few could not survive a correction for many rows."""
        return across_targets({column: self.paired_tests(column) for column in columns})

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)

    def _check_names(self, rows: Sequence[Row], records: Sequence[Record]) -> None:
        """A name that an option gives must occur, though not in every task."""
        options = self.options
        for name in (*options.rows, *filter(None, [options.against])):
            if not _matching(name, rows):
                raise unknown("row", name, {row.name for row in rows})
        columns = find_columns(records, self._domains) if options.columns else []
        for kind, names, known in (
            ("row or graph", options.rename, self.names),
            ("column", options.columns, {n for c in columns for n in (c.target, c.key)}),
            ("task", [options.task], {task for task, _ in self._rows_by_task}),
            ("transform", [options.transform], {r.cell.transform or NO_TRANSFORM for r in records}),
        ):
            for given in filter(None, names):
                if given not in known:
                    raise unknown(kind, given, known)

    def _chosen_task(self) -> tuple[str, int | None]:
        name, shots = self.options.task or DEFAULT_TASK, self.options.shots
        counts = [count for task, count in self._rows_by_task if task == name] or [None]
        if shots not in counts and (shots or len(counts) > 1):
            choices = " or ".join(f"--shots {count}" for count in counts if count)
            raise UsageError(
                f"For the task {name}, give {choices}."
                if choices
                else f"The task {name} has no shots. Leave --shots out, or add --task few-shot."
            )
        return name, shots or counts[0]

    def _opponent(self, rows: Sequence[Row]) -> Row | None:
        name = self.options.against
        if not (found := _matching(name, rows) if name else []):
            return None
        if len(found) > 1:
            choices = "; ".join(row.name for row in found)
            raise UsageError(f"--against {name} fits several rows. Name one of: {choices}.")
        if found[0].listing.semi_supervised:
            raise UsageError(
                f"{name} is a semi-supervised reference. Test against a zero-shot row."
            )
        return found[0]

    def _renamed(self, rows: Sequence[Row]) -> dict[Row, Row]:
        rename = self.options.rename
        renamed: dict[Row, Row] = {}
        for row in rows:
            old = row.name if row.name in rename else row.listing.label
            name = rename[old] + row.name.removeprefix(old) if old in rename else row.name
            if any(other.name == name for other in renamed.values()):
                raise UsageError(f"--rename would call two rows '{name}'. Give each its own name.")
            renamed[row] = (
                replace(row, name=name, display_name=name, latex_name="") if old in rename else row
            )
        return renamed


def _matching(name: str, rows: Sequence[Row]) -> list[Row]:
    """The rows of this name; failing that, of this label; failing that, of this method."""
    return (
        [row for row in rows if row.name == name]
        or [row for row in rows if row.listing.label == name]
        or [row for row in rows if row.method == name]
    )


def _common_scope(records: Sequence[Record]) -> Scope:
    """The suites' choice. Where they disagree: the scope that more records have, or else `test`."""
    if len(asked := {record.listing.scope for record in records}) == 1:
        return asked.pop()
    test, everything = (sum(scope in r.scores for r in records) for scope in ("test", "all"))
    return "all" if everything > test else "test"


def _unusable_replies(records: Sequence[Record]) -> float:
    """In percent."""
    uses = [record.language_model for record in records if record.language_model]
    return 100 * sum(use.abstentions for use in uses) / max(sum(use.calls for use in uses), 1)


def _hardware(record: Record) -> str:
    return record.hardware or "unknown hardware"
