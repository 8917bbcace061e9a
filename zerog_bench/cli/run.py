"""`zerog-bench run` and `zerog-bench score`: the commands that add to a results folder."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from rich.filesize import decimal
from tabulate import tabulate
from typer import Argument, Option

from zerog_bench.cli.options import (
    Assignments,
    DataDir,
    Out,
    Plugins,
    Precision,
    Sources,
    SuiteArgument,
    Targets,
    repeated,
)
from zerog_bench.errors import UsageError, unknown
from zerog_bench.execution.dry_run import plan_frame
from zerog_bench.execution.slurm import Slurm
from zerog_bench.execution.sweep import sweep
from zerog_bench.graphs.io.downloads import download_size
from zerog_bench.outside.exchange import score_answers
from zerog_bench.planning.request import Request
from zerog_bench.planning.settings import parse_assignments
from zerog_bench.plugins.registry import register
from zerog_bench.reporting import write_report
from zerog_bench.results.record import DEFAULT_TASK, Record
from zerog_bench.system.console import stderr


def _cluster(about: str) -> Any:
    return Option(help=about, rich_help_panel="Slurm")


def run(
    suite: Annotated[str | None, Argument(help="A name or a TOML file. Default: quick.")] = None,
    out: Out = None,
    methods: Annotated[list[str] | None, repeated("--method", "Run only these")] = None,
    targets: Targets = None,
    sources: Sources = None,
    seeds: Annotated[list[int] | None, repeated("--seed", "In place of the suite's")] = None,
    task: Annotated[str | None, Option(help="zero-shot (default), few-shot or link.")] = None,
    shots: Annotated[list[int] | None, repeated("--shots", "Labelled nodes a class")] = None,
    transforms: Annotated[
        list[str] | None,
        repeated("--transform", "Such as no-edges, rewire=0.5, words=8 or none"),
    ] = None,
    assignments: Assignments = None,
    max_test_nodes: Annotated[int | None, Option(help="Score one fixed sample of nodes.")] = None,
    fits: Annotated[
        list[Path] | None, repeated("--fit", "Score this saved fit, and train nothing", "DIR")
    ] = None,
    data_dir: DataDir = None,
    plugins: Plugins = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the cells and downloads.")] = False,
    rerun: Annotated[bool, Option("--rerun", help="Compute finished cells again.")] = False,
    devices: Annotated[
        list[str] | None,
        Option("--device", help="auto (default), cpu, cuda, or GPUs as in cuda:0,cuda:1."),
    ] = None,
    precision: Precision = "auto",
    token_budget: Annotated[
        int | None, Option(help="Tokens that a training step holds in memory.")
    ] = None,
    jobs: Annotated[int, Option(help="Worker processes for each device.")] = 1,
    debug: Annotated[bool, Option("--debug", help="Run in this process, for a debugger.")] = False,
    executor: Annotated[str, _cluster("local, or slurm to send the fits to a cluster.")] = "local",
    partition: Annotated[str | None, _cluster("Default: the cluster's.")] = None,
    account: Annotated[str | None, _cluster("Default: the user's.")] = None,
    gpus: Annotated[int, _cluster("For each fit.")] = Slurm.gpus,
    cpus: Annotated[int, _cluster("For each fit.")] = Slurm.cpus,
    memory_gb: Annotated[int | None, _cluster("For each fit. Default: the cluster's.")] = None,
    time: Annotated[int, _cluster("Minutes; a longer fit requeues and resumes.")] = Slurm.minutes,
) -> None:
    """Run a suite's unfinished cells, print its main table, and write all to OUT/tables."""
    register(*plugins or ())
    settings, device = parse_assignments(assignments or ()), ",".join(devices or ["auto"])
    request = Request.of(locals(), settings=settings, device=device)
    requests = [replace(request, fit=fit) for fit in fits or ()] or [request]
    slurm = Slurm(
        partition=partition,
        account=account,
        gpus=gpus,
        cpus=cpus,
        memory_gb=memory_gb,
        minutes=time,
    )
    if executor not in ("local", "slurm"):
        raise unknown("executor", executor, ("local", "slurm"))
    if executor == "local" and slurm != Slurm():
        raise UsageError("The Slurm options need --executor slurm. For local GPUs, use --device.")
    if dry_run:
        print(_format_plan(pd.concat(map(plan_frame, requests), ignore_index=True)))
        return
    try:
        cluster = slurm if executor == "slurm" else None
        records = [record for one in requests for record in sweep(one, cluster)]
    except KeyboardInterrupt:
        stderr.print(
            "Interrupted. Finished cells are kept, and the same command goes on from here."
        )
        raise typer.Exit(130) from None
    _report(request, records)
    if missing := [record for record in records if record.status != "ok"]:
        failed = sum(record.status == "failed" for record in missing)
        stderr.print(
            f"{len(missing)} of {len(records)} cells have no result: {failed} failed and "
            f"{len(missing) - failed} skipped. A rerun tries them again."
        )
    if not all(record.inapplicable for record in missing):
        raise typer.Exit(1)


def score(
    suite: SuiteArgument,
    answers: Annotated[
        Path, Argument(help="A folder of GRAPH.csv or GRAPH.SEED.csv, with id and prediction.")
    ],
    name: Annotated[str, Option(help="Of the row.")],
    trained_on: Annotated[
        list[str] | None, repeated("--trained-on", "What the model has seen", "TEXT")
    ] = None,
    out: Out = None,
    data_dir: DataDir = None,
    plugins: Plugins = None,
) -> None:
    """Score the answers of code that is no plugin, as a row of a results folder."""
    register(*plugins or ())
    request = Request.of(locals())
    _report(request, score_answers(request, answers, name, trained_on or ()))


def _report(request: Request, records: Sequence[Record]) -> None:
    folder = request.store.folder
    print(write_report(folder, leaderboard=request.joins_leaderboard, latest=records))
    print(f"All the results: {folder / 'tables' / 'index.html'}")
    stderr.print(f"To print the other tables: zerog-bench tables {shlex.quote(str(folder))}")


def _format_plan(plan: pd.DataFrame) -> str:
    rows = []
    # The columns of a task and a transform are left out where they have nothing to say.
    axes = [name for name in ("shots", "transform") if any(plan[name])]
    if any(plan.task != DEFAULT_TASK):
        axes.insert(0, "task")
    calls = ["calls"] if any(plan.calls != 0) else []
    for cell in plan.itertuples():
        settings = (f"{k}={v}" for k, v in cell.changed.items() if not isinstance(v, dict))
        row: tuple[Any, ...] = (cell.label, " ".join(settings), cell.sources, cell.target)
        row += (*(getattr(cell, axis) for axis in axes), cell.seed, cell.fit)
        if calls:
            row += ("unknown" if cell.calls is None else cell.calls,)
        rows.append([*("-" if value in (None, "") else value for value in row), cell.state])
    headers = ["method", "settings", "sources", "target", *axes, "seed", "fit", *calls, "state"]
    done, to_train = sum(plan.state == "done"), plan.fit[plan.trains.astype(bool)]
    return (
        f"{tabulate(rows, headers, disable_numparse=True)}\n\n"
        f"{len(plan)} cells ({done} done), with "
        f"{plan.fit.nunique()} fits on sources ({to_train.nunique()} to do).\n\n"
        f"{_format_calls(list(plan.calls)) if calls else ''}"
        f"{_format_downloads({k: v for files in plan.downloads for k, v in files.items()})}"
    )


def _format_calls(calls: Sequence[int | None]) -> str:
    parts = [f"at most {sum(filter(None, calls)):,}"] if any(calls) else []
    if None in calls:
        parts.append(f"an unknown number for {calls.count(None)} of the cells")
    return (
        f"Calls to a language model: {', and '.join(parts)}. "
        "A cached reply is not asked for again.\n\n"
    )


def _format_downloads(sizes: Mapping[str, int | None]) -> str:
    if not sizes:
        return "Nothing to download."
    rows = [(name, decimal(size) if size else "unknown") for name, size in sizes.items()]
    table = tabulate(rows, ["download", "size"], colalign=("left", "right"), disable_numparse=True)
    return f"{table}\n\nTo download: {download_size(sizes.values())}."
