"""Keeps, in a results folder, the command and the resolved suite of each run that added to it."""

import json
import shlex
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import tomli_w

from zerog_bench.graphs.types import Graph
from zerog_bench.planning.cells import resolve_suite
from zerog_bench.planning.request import Request
from zerog_bench.planning.suite import as_list
from zerog_bench.planning.suite_paths import with_paths_moved
from zerog_bench.plugins.registry import registry
from zerog_bench.system.files import digest, relative, write_text
from zerog_bench.system.secrets import redact
from zerog_bench.version import package_versions


def note_run(request: Request) -> None:
    """The file is a suite that extends no other. A comment at its top has the command."""
    folder, now = request.store.folder / "runs", datetime.now(UTC)
    resolved = resolve_suite(replace(request, fit=None))  # A fit is named by the command.
    suite = resolved.model_dump(exclude={"extend", "without"}, exclude_none=True)
    suite = with_paths_moved(suite, Path(), folder)
    for split in suite["splits"]:
        split["target"] = _from(folder, split["target"])
        split["sources"] = [_from(folder, source) for source in split["sources"]]
    command = redact(shlex.join(_command(request))).encode(errors="replace").decode()
    about = [f"zerog-bench {package_versions()['zerog-bench']}, {now:%Y-%m-%d %H:%M} UTC", command]
    header = "".join(f"# {json.dumps(line, ensure_ascii=False)[1:-1]}\n" for line in about)
    text = f"{header}\n{tomli_w.dumps(suite)}"
    write_text(folder / f"{now:%Y%m%d-%H%M%S}-{digest(text)[:6]}.toml", text)


def _from(folder: Path, graph: str) -> str:
    return relative(graph, folder) if Path(graph).is_absolute() else graph


def _command(request: Request) -> list[str]:
    """The options that decide the cells. A call from Python is written as its command."""
    options: dict[str, Any] = {
        "plugin": sorted(map(relative, registry().files)),
        "method": request.methods,
        "source": request.sources,
        "target": request.targets,
        "seed": request.seeds,
        "task": as_list(request.task),
        "shots": request.shots,
        "transform": request.transforms,
        "set": [f"{key}={value}" for key, value in request.settings.items()],
        "max-test-nodes": as_list(request.max_test_nodes),
        "fit": as_list(request.fit),
        "precision": as_list(request.named_precision),
    }
    words = ["zerog-bench", "run", *map(str, as_list(request.suite))]
    for option, values in options.items():
        for value in values:
            words += [f"--{option}", value.name if isinstance(value, Graph) else str(value)]
    return [*words, "--rerun"] if request.rerun else words
