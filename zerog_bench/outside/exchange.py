"""`data export` and `score`."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io.folder import check_is_free, write_graph
from zerog_bench.graphs.types import UNLABELLED
from zerog_bench.identity.fingerprint import Fingerprint
from zerog_bench.outside.answers import by_target, scores_of
from zerog_bench.planning.catalog import Catalog, GraphRef, StoredGraph
from zerog_bench.planning.cells import Splits, resolve_suite, splits_of, target_position
from zerog_bench.planning.checks import SplitChecks
from zerog_bench.planning.request import Request
from zerog_bench.planning.suite import Suite, as_list
from zerog_bench.plugins.registry import registry
from zerog_bench.reporting import results_frame, write_report
from zerog_bench.results.record import DEFAULT_TASK, Cell, Listing, Record
from zerog_bench.system.files import digest
from zerog_bench.tasks.base import Evaluation
from zerog_bench.tasks.classification import ScoredNodes
from zerog_bench.version import HARNESS, package_versions

log = logging.getLogger(__name__)


def export_graphs(
    suite: str | Path,
    out: str | Path,
    *,
    targets: GraphRef | Sequence[GraphRef] = (),
    data_dir: str | Path | None = None,
) -> dict[str, list[tuple[str, ...]]]:
    """Write a suite's graphs as the graph folders `out/GRAPH`, the targets without their labels.

    Args:
        suite: A suite's name or file.
        out: A folder that holds none of these graphs yet.
        targets: Only these targets, with their sources.
        data_dir: As in `run`.

    Returns:
        For each target, the sources of each of its splits.
    """
    _, splits, catalog = _plan(Request.of(locals()))
    sources = {target: [split.sources for split in own] for target, own in splits.items()}
    for_training = {name for own in sources.values() for names in own for name in names}
    folders = {name: Path(out).expanduser() / name for name in sorted({*splits, *for_training})}
    for folder in folders.values():
        check_is_free(folder)
    graphs = list(map(catalog.graph, folders))
    for graph in graphs:
        if graph.name in splits:
            graph = replace(graph, labels=np.full(graph.num_nodes, UNLABELLED))
        write_graph(graph, folders[graph.name])
    if both := sorted(for_training & splits.keys()):
        log.warning(
            "These sources are targets too, and so have no labels: %s. To train on them, export "
            "one --target at a time, each into a folder of its own.",
            ", ".join(both),
        )
    return sources


def score(
    suite: str | Path,
    answers: str | Path | Mapping[Any, Any],
    *,
    name: str,
    trained_on: str | Sequence[str] = (),
    out: str | Path | None = None,
    data_dir: str | Path | None = None,
) -> pd.DataFrame:
    """Score answers that were made elsewhere, and add them to a results folder as a row.

    Args:
        suite: A suite's name or file.
        answers: A folder with `GRAPH.csv` or `GRAPH.SEED.csv`, or a dict whose keys are targets or
            pairs of a target and a seed. Each value is a frame with `id` and `prediction`, or an
            array in the order of the graph's nodes: nodes × classes scores, or class positions.
        name: Of the row.
        trained_on: What the model has seen, as names of graphs or in any words. Tables print it.
        out, data_dir: As in `run`.

    Returns:
        The new rows of `results.csv`.
    """
    request = Request.of(locals())
    records = score_answers(request, answers, name, as_list(trained_on))
    write_report(request.store.folder, leaderboard=request.joins_leaderboard)
    return results_frame(records)


def score_answers(
    request: Request, answers: str | Path | Mapping[Any, Any], name: str, trained_on: Sequence[str]
) -> list[Record]:
    """The work of `score`. Nothing is stored unless all the answers can be read."""
    if not name.strip() or name in registry().methods.specs:
        raise UsageError(f"The row needs a name that no registered method has, not '{name}'.")
    suite, splits, catalog = _plan(request)
    checks, store, results = SplitChecks(catalog), request.store, []
    for (target, seed), answer in by_target(answers, splits).items():
        scored = checks.scored_nodes(target, suite.scored, None)
        _refuse_if_named(target, trained_on)
        seen = [catalog.add(text) for text in trained_on if text in catalog.names()]
        checks.shared(target, list(filter(catalog.is_at_hand, seen)), scored)
        graph = catalog.graph(target)
        evaluation = ScoredNodes.of(graph).evaluate(scores_of(answer, graph))
        listing = Listing(
            label=name,
            display_name=name,
            position=len(suite.methods),
            target_position=target_position(suite, target),
            scope=suite.scored,
            splits=tuple(splits[target]),
            task=registry().tasks[DEFAULT_TASK].facts,
            pretrained_on=tuple(trained_on),
            from_answers=True,
            uses_sources=False,
            uses_structure=False,
            uses_semantics=False,
        )
        results.append((_record(catalog.stored(target), seed, listing, evaluation), evaluation))
    if lacking := splits.keys() - {record.cell.target for record, _ in results}:
        log.warning("There are no answers for %s.", ", ".join(sorted(lacking)))
    # Answers without a seed and answers with seeds replace each other, and are never averaged.
    has_seed = {record.cell.target: record.cell.seed is not None for record, _ in results}
    for cell in (record.cell for record in store.records() if record.listing.from_answers):
        if cell.method == name and has_seed.get(cell.target) == (cell.seed is None):
            log.warning("%s is moved to replaced/.", store.record_path(cell))
            store.set_aside(cell)
    for record, evaluation in results:
        store.write_answers(record.cell, evaluation.predictions, evaluation.raw_scores)
        store.write(record)
    return [record for record, _ in results]


def _plan(request: Request) -> tuple[Suite, Splits, Catalog]:
    suite, catalog = resolve_suite(request), Catalog(request.data_dir)
    if suite.task != DEFAULT_TASK or suite.transforms:
        raise UsageError(
            f"Outside code answers plain zero-shot classification, and {request.suite} has another "
            "task or a transform. Choose a suite such as open."
        )
    return suite, splits_of(suite, request, catalog), catalog


def _refuse_if_named(target: str, trained_on: Sequence[str]) -> None:
    dataset = registry().datasets.specs.get(target)
    names = "|".join(map(re.escape, [target, (dataset and dataset.display_name) or target]))
    for text in trained_on:
        if re.search(rf"(?<![\w-])({names})(?![\w-])", text, re.IGNORECASE):
            raise UsageError(
                f"The target '{target}' is among what the model was trained on ('{text}'). "
                "Leave its answers out, or score each training with its own targets."
            )


def _record(graph: StoredGraph, seed: int | None, listing: Listing, result: Evaluation) -> Record:
    without_method: dict[str, Any] = {"settings": {}, "encoder": None, "max_tokens": None}
    return Record(
        cell=Cell(method=listing.label, sources=(), target=graph.name, seed=seed, **without_method),
        listing=listing,
        status="ok",
        finished=datetime.now(UTC),
        fingerprint=Fingerprint(
            data={graph.name: graph.digest},
            encoder=None,
            precision=None,
            files={},
            code="answers",
            read={},
            harness=HARNESS,
            given=digest(result.nodes and result.nodes.predicted),
        ),
        scores=result.scores,
        nodes=result.nodes,
        correct=result.correct,
        graphs={graph.name: graph.facts},
        versions=package_versions(),
    )
