"""`run` and `list` for Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from zerog_bench.errors import UsageError, unknown
from zerog_bench.execution.dry_run import plan_frame
from zerog_bench.execution.slurm import Slurm
from zerog_bench.execution.sweep import sweep
from zerog_bench.graphs.io.downloads import download_size
from zerog_bench.identity.fingerprint import live_mark
from zerog_bench.planning.catalog import Catalog, GraphRef
from zerog_bench.planning.request import Request
from zerog_bench.planning.settings import default_settings
from zerog_bench.planning.suite import read_suite
from zerog_bench.plugins.registry import registry
from zerog_bench.reporting import results_frame, write_report

KINDS = ("methods", "tasks", "transforms", "datasets", "suites", "tables")


def run(
    suite: str | Path | None = None,
    *,
    out: str | Path | None = None,
    methods: str | Sequence[str] = (),
    targets: GraphRef | Sequence[GraphRef] = (),
    sources: GraphRef | Sequence[GraphRef] = (),
    seeds: int | Sequence[int] = (),
    task: str | None = None,
    shots: int | Sequence[int] = (),
    transforms: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    max_test_nodes: int | None = None,
    fit: str | Path | None = None,
    data_dir: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    token_budget: int | None = None,
    jobs: int = 1,
    slurm: Slurm | None = None,
    dry_run: bool = False,
    rerun: bool = False,
    reuse: bool = False,
    debug: bool = False,
) -> pd.DataFrame:
    """Do what `zerog-bench run` does. A failed cell raises nothing: see its `status`.

    A method that is not built in runs in this process, with whatever state it holds, and is
    computed again on every call unless `reuse` is set.

    Args:
        suite: A suite's name or file. By default `quick`.
        out: The results folder. By default `results/SUITE`.
        methods: Only these methods or labels.
        targets: Only these targets, as names, paths or `Graph` objects.
        sources: With `targets`, these define the splits outright.
        seeds, task, shots, transforms: In place of the suite's.
        settings: What `--set` would hold, such as `{"zerog.max_steps": 20}`.
        max_test_nodes: Score one fixed sample of this many nodes.
        fit: The folder of a saved fit, which is scored in place of the suite's methods.
        data_dir: The folder of graphs and downloads.
        device: `auto`, `cpu`, `cuda`, or GPUs as in `cuda:0,cuda:1`.
        precision: Of the encoder: `auto`, `fp32` or `bf16`.
        token_budget: The tokens whose activations a training step holds in memory.
        jobs: Worker processes for each device.
        slurm: Send the fits to a cluster.
        dry_run: Only plan the cells.
        rerun: Compute finished cells again, also those of built-in methods.
        reuse: Keep the results of your own code while their files and settings are unchanged. With
            it you vouch that nothing else in this process bears on them.
        debug: Run the built-in methods in this process too.

    Returns:
        The requested cells' rows of `results.csv`. With `dry_run`, the cells and their states.
    """
    request = Request.of(locals(), live=live_mark(reuse))
    if dry_run:
        return plan_frame(request)
    records = sweep(request, slurm)
    write_report(request.store.folder, leaderboard=request.joins_leaderboard)
    return results_frame(records)


def available(kind: str, data_dir: str | Path | None = None) -> pd.DataFrame:
    """What is registered of one kind, as `zerog-bench list` shows it.

    `kind` is one of `KINDS`, such as `methods`. Datasets include the graphs in `data_dir`.
    """
    found = registry()
    rows: list[dict[str, Any]]
    if kind == "methods":
        rows = [
            {
                "name": name,
                "summary": spec.summary,
                "settings": default_settings(spec),
            }
            for name, spec in found.methods.specs.items()
        ]
    elif kind == "datasets":
        return _datasets(Catalog(data_dir))
    elif kind == "suites":
        rows = [{"name": n, "summary": _about(spec.path)} for n, spec in found.suites.specs.items()]
    elif kind in KINDS:
        rows = [{"name": n, "summary": s.summary} for n, s in getattr(found, kind).specs.items()]
    else:
        raise unknown("kind", kind, KINDS)
    return pd.DataFrame(rows)


def _datasets(catalog: Catalog) -> pd.DataFrame:
    folders, specs = catalog.folder_names(), registry().datasets.specs
    rows: list[dict[str, Any]] = []
    for name, spec in specs.items():
        state = "on disk" if name in folders else "embedded" if spec.version else "download"
        rows.append(
            {
                "name": name,
                "domain": spec.domain or "",
                "state": state,
                "summary": spec.summary,
                "display_name": spec.display_name or name,
                "nodes": spec.expected and spec.expected.nodes,
                "classes": spec.expected and spec.expected.classes,
                "download": download_size([file.size for file in spec.files]) if spec.files else "",
                "credit": spec.credit,
                "licence": spec.licence,
                "citation": spec.citation or "",
            }
        )
    own = {"domain": "", "state": "on disk", "summary": "A graph folder in the data folder"}
    rows += [{"name": name} | own for name in folders if name not in specs]
    frame = pd.DataFrame(rows).astype({"nodes": "Int64", "classes": "Int64"})
    return frame.fillna(dict.fromkeys(frame.columns.drop(["nodes", "classes"]), ""))


def _about(suite: Path) -> str:
    try:
        return read_suite(suite).description
    except UsageError as error:
        return str(error)
