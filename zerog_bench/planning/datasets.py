"""Turns a declared dataset into a graph folder, and tells it from other graphs of its name."""

import json
import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from zerog_bench.errors import Unavailable
from zerog_bench.graphs.io.downloads import downloads_folder, fetch_files
from zerog_bench.graphs.io.folder import is_graph_folder, read_origin, write_graph
from zerog_bench.graphs.types import Graph
from zerog_bench.identity.code import Code
from zerog_bench.identity.comparison import Certainty
from zerog_bench.identity.fingerprint import Fingerprint, unknown_but_equal_to_itself
from zerog_bench.plugins.failures import described
from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.specs import DatasetSpec, resolve
from zerog_bench.system.files import atomic, file_digest, move_aside
from zerog_bench.version import BUILT_IN

log = logging.getLogger(__name__)


_BUILD_FILE = ".built.json"
_NO_INPUTS: dict[str, Any] = {
    "data": {},
    "encoder": None,
    "precision": None,
    "files": {},
    "harness": 0,
}


class _Build(Fingerprint):
    """How a folder was made. One without this file is the user's own, and is never rebuilt."""

    content: str
    """Of the folder's files."""
    declared: str | None
    """The content that the dataset declared. While it stays, the builder's code does not count."""


def builder_code(spec: DatasetSpec, data_dir: Path) -> Code:
    """A builder's code. A script's may depend on any state, and so equals no earlier one."""
    provider = registry().datasets.providers[spec.name]
    declares = provider == BUILT_IN or spec.files or (spec.expected and spec.expected.content)
    code = Code.of(spec.build, provider, downloads=None if declares else downloads_folder(data_dir))
    if registry().can_load_afresh(provider):
        return code
    return replace(code, digest=unknown_but_equal_to_itself())


def _planned(code: Code) -> Fingerprint:
    return Fingerprint(**_NO_INPUTS, code=code.digest, read={}, data_files=code.data_files)


def build_dataset(spec: DatasetSpec, code: Code, folder: Path, data_dir: Path) -> None:
    """Download, convert and check the dataset, and write it to `folder`. Raises `Unavailable`."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            if not is_current(folder, spec, code):
                log.info("Preparing the dataset %s", spec.name)
                graph = _convert(spec, code, data_dir)
                # Declared files are checked by their declaration, and may be deleted afterwards.
                code.reads.forget(file.path(data_dir) for file in spec.files)
                made = code.completed(_planned(code))
                with atomic(folder) as scratch:
                    write_graph(graph, scratch)
                    declared = spec.expected and spec.expected.content
                    build = _Build(**dict(made), content=file_digest(scratch), declared=declared)
                    (scratch / _BUILD_FILE).write_text(build.model_dump_json(), encoding="utf-8")
                    _make_room(folder)
    except Unavailable:
        raise
    except Exception as error:  # A plugin's fault costs its own cells only.
        cause = described(error)
        raise Unavailable(f"The dataset '{spec.name}' could not be built. {cause}") from error


def _make_room(folder: Path) -> None:
    """Delete an earlier build, or move it aside if somebody has changed it."""
    if (build := _read_build(folder)) and build.content == file_digest(folder):
        shutil.rmtree(folder)
    elif is_graph_folder(folder):
        kept = move_aside(folder, "-old-")
        log.warning("%s held an earlier, different graph. That one is now %s.", folder, kept.name)


def _read_build(folder: Path) -> _Build | None:
    try:
        return _Build.model_validate(_NO_INPUTS | json.loads((folder / _BUILD_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _convert(spec: DatasetSpec, code: Code, data_dir: Path) -> Graph:
    fetch_files(spec.files, data_dir)
    code.reads.start_job()
    with code.reads.watching():
        graph = resolve(spec.build)(data_dir)
    code.check_loaded(spec.name)
    graph = replace(graph, domain=graph.domain or spec.domain, origin=graph.origin or spec.origin)
    if spec.expected and (difference := spec.expected.difference(graph)):
        unchecked = [
            f.replacement(data_dir) or f.path(data_dir) for f in spec.files if not f.sha256
        ]
        kept = " or ".join(map(str, dict.fromkeys(unchecked)))
        advice = f" If {kept} is the wrong file, delete it and try again." if kept else ""
        raise Unavailable(f"The files of '{spec.name}' give a graph that {difference}.{advice}")
    return graph


def is_current(folder: Path, spec: DatasetSpec | None = None, code: Code | None = None) -> bool:
    """Whether this is a graph folder that the dataset, if it has one, would not replace."""
    if not is_graph_folder(folder):
        return False
    if spec is None:
        return True
    if build := _read_build(folder):
        if spec.expected and spec.expected.content:
            return build.declared == spec.expected.content
        code = code or builder_code(spec, folder.parent)
        # The builder's raw files may have been deleted since, to save room.
        changes = code.changes(build, _planned(code))
        return all(one.certainty is Certainty.UNKNOWN and one.part != "code" for one in changes)
    return not (spec.supersedes and read_origin(folder).startswith(spec.supersedes))


def with_true_origin(graph: Graph, folder: Path) -> Graph:
    """The graph, with the origin of the dataset of its name only if it has that content."""
    spec = registry().datasets.specs.get(graph.name)
    if not (spec and spec.expected):
        return graph
    if difference := spec.expected.difference(graph):
        log.warning(
            "%s is used as it is, but is not the published '%s': it %s.",
            folder,
            spec.name,
            difference,
        )
        if graph.origin == spec.origin:
            return replace(graph, origin=f"an altered copy of {spec.origin}")
    elif spec.expected.content and spec.origin:
        return replace(graph, origin=spec.origin)
    return graph
