"""From what the user calls a graph (a name, a path or an object) to a graph folder."""

import copy
import logging
import os
import shutil
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from zerog_bench.errors import Unavailable, UsageError, unknown
from zerog_bench.graphs.digest import content_digest
from zerog_bench.graphs.io.downloads import Download, missing_files
from zerog_bench.graphs.io.folder import is_graph_folder, read_graph, write_graph
from zerog_bench.graphs.types import UNLABELLED, Graph
from zerog_bench.identity.code import Code
from zerog_bench.planning.datasets import build_dataset, builder_code, is_current, with_true_origin
from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.specs import DatasetSpec
from zerog_bench.results.record import GraphFacts
from zerog_bench.system.files import cache_dir, data_folder, digest, slug

log = logging.getLogger(__name__)

GraphRef = str | Path | Graph


@dataclass(frozen=True, eq=False)
class StoredGraph:
    """A graph that has been read once: enough to plan with, and light enough to send to a job."""

    name: str
    folder: Path
    digest: str
    facts: GraphFacts

    def read(self) -> Graph:
        """The graph, with arrays of its own: a tensor on the same memory can write to them."""
        graph = _read_unchanged(self.folder, self.name, self.digest)
        arrays = {name: copy.copy(getattr(graph, name)) for name in ("edges", "labels", "splits")}
        return replace(graph, **arrays)


@lru_cache(maxsize=8)
def _read_unchanged(folder: Path, name: str, expected: str) -> Graph:
    graph = read_graph(folder, name)
    if content_digest(graph) != expected:
        raise UsageError(f"The graph '{name}' changed after this run began. Run it again.")
    return graph


@dataclass(frozen=True)
class _Place:
    """Where a graph is, or will be once it is built."""

    folder: Path
    spec: DatasetSpec | None = None
    code: Code | None = None
    """With `spec`, how to fill the folder, where it is not the user's own."""
    given: Graph | None = None
    """A graph from Python, which jobs read from a copy in the cache."""


class Catalog:
    """The graphs of one command, each under one name."""

    def __init__(self, data_dir: str | Path | None = None, *, offline: bool = False) -> None:
        self.offline = offline
        """Planning with it downloads and builds nothing."""
        self.data_dir = data_folder(data_dir)
        if self.data_dir.is_file():
            raise UsageError(f"The data folder {self.data_dir} is a file.")
        if data_dir and not self.data_dir.exists():
            log.warning("The data folder %s does not exist yet.", self.data_dir)
        self._places: dict[str, _Place] = {}
        self._added: dict[str, str] = {}
        self._graphs: dict[str, Graph] = {}
        self._stored: dict[str, StoredGraph] = {}

    def folder_names(self) -> list[str]:
        folders = sorted(self.data_dir.glob("[!.]*"))
        specs = registry().datasets.specs
        return [folder.name for folder in folders if is_current(folder, specs.get(folder.name))]

    def names(self) -> set[str]:
        """The graphs added so far, those in the data folder, and the registered datasets."""
        folders = filter(is_graph_folder, self.data_dir.glob("[!.]*"))
        return {*self._places, *(folder.name for folder in folders), *registry().datasets.specs}

    def add(self, ref: GraphRef) -> str:
        """Return the graph's name. Nothing is downloaded or built yet."""
        if isinstance(ref, str) and ref in self._added:
            return self._added[ref]
        name, place = self._locate(ref)
        earlier = self._places.setdefault(name, place)
        if earlier.folder.resolve() != place.folder.resolve():
            raise UsageError(
                f"Two graphs are named '{name}': {earlier.folder} and {place.folder}. "
                "Results go by name, so rename one."
            )
        if isinstance(ref, str):
            self._added[ref] = name
        return name

    def _locate(self, ref: GraphRef) -> tuple[str, _Place]:
        if isinstance(ref, Graph):
            unhashed = ref.origin, ref.cleaning, ref.other_splits
            folder = cache_dir() / "graphs" / digest([content_digest(ref), *unhashed])
            return ref.name, _Place(folder, given=ref)
        datasets, path = registry().datasets.specs, Path(ref).expanduser()
        is_name = isinstance(ref, str) and ref == path.name and ref not in ("", "..")
        if is_name and is_graph_folder(self.data_dir / path):
            if is_graph_folder(path) and not path.samefile(self.data_dir / path):
                raise UsageError(
                    f"'{ref}' is a graph both here and in the data folder. "
                    f"Write ./{ref} or {self.data_dir / path}."
                )
            if is_current(self.data_dir / path, datasets.get(path.name)):
                return path.name, _Place(self.data_dir / path)
            return path.name, self._declared(datasets[path.name])
        if isinstance(ref, str) and ref in datasets and not is_graph_folder(path):
            return ref, self._declared(datasets[ref])
        # A folder that lacks its nodes is still handed to the reader, which says what is wrong.
        for folder in [path, self.data_dir / path] if is_name else [path]:
            if ref and folder.is_dir():
                return Path(os.path.normpath(folder.absolute())).name, _Place(folder.absolute())
        if is_name and not path.exists():
            raise unknown("dataset", path.name, {*datasets, *self.folder_names()})
        raise UsageError(
            f"'{ref}' is not a folder. A graph is a folder with nodes, edges and classes. "
            "`zerog-bench data import` makes one from other files."
        )

    def _declared(self, spec: DatasetSpec) -> _Place:
        code = builder_code(spec, self.data_dir)
        if spec.version is None:
            is_plain = slug(spec.name) == spec.name
            name = spec.name if is_plain else slug(spec.name) + digest(spec.name)
            return _Place(self.data_dir / name, spec, code)
        version = digest([spec.name, spec.version()])
        return _Place(cache_dir() / "graphs" / f"{slug(spec.name)}-{version}", spec, code)

    def folder(self, name: str) -> Path:
        return self._places[name].folder

    def is_at_hand(self, name: str) -> bool:
        """Readable without downloading or building anything."""
        place = self._places[name]
        return place.spec is None or is_current(place.folder, place.spec, place.code)

    def downloads(self, name: str) -> list[Download]:
        """The files that reading this graph would download."""
        spec = self._places[name].spec
        wanted = spec.files if spec and not self.is_at_hand(name) else ()
        return missing_files(wanted, self.data_dir)

    def domain(self, name: str) -> str | None:
        """The domain that a dataset declares, or else that of the graph."""
        spec = self._places[name].spec
        if spec and (spec.domain or (self.offline and not self.is_at_hand(name))):
            return spec.domain
        try:
            return self.graph(name).domain
        except Unavailable:
            return None

    def graph(self, name: str) -> Graph:
        """As `read`, but kept for as long as the catalog."""
        if name not in self._graphs:
            self._graphs[name] = self.read(name)
        return self._graphs[name]

    def stored(self, name: str) -> StoredGraph:
        if name not in self._stored:
            graph = self.graph(name)
            facts = GraphFacts(
                origin=graph.origin,
                domain=graph.domain,
                nodes=graph.num_nodes,
                edges=graph.num_edges,
                classes=graph.num_classes,
                labelled=int(np.sum(graph.labels != UNLABELLED)),
                test_nodes=int(np.sum(graph.splits == "test")),
            )
            self._stored[name] = StoredGraph(name, self.folder(name), content_digest(graph), facts)
        return self._stored[name]

    def read(self, name: str) -> Graph:
        """The graph. Raises `Unavailable` for a missing dataset, `UsageError` for a bad folder."""
        graph = with_true_origin(self._read(name), self.folder(name))
        if given := self._places[name].given:  # Its copy in the cache has no such columns.
            return replace(graph, unread_class_columns=given.unread_class_columns)
        return graph

    def _read(self, name: str) -> Graph:
        place = self._places[name]
        is_cached = (place.spec or place.given) and place.folder.is_relative_to(cache_dir())
        if is_cached and place.folder.exists() and self.is_at_hand(name):
            try:
                return read_graph(place.folder, name)
            except UsageError:
                log.warning("The cached graph %s is damaged, and is built again.", place.folder)
                shutil.rmtree(place.folder)
        if place.spec and place.code and not self.is_at_hand(name):
            build_dataset(place.spec, place.code, place.folder, self.data_dir)
        if place.given:
            place.folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(place.folder.with_name(f".{place.folder.name}.lock")):
                if not place.folder.exists():
                    write_graph(place.given, place.folder)
        return read_graph(place.folder, name)


def load_graph(graph: str | Path, data_dir: str | Path | None = None) -> Graph:
    """Read `graph`: a graph folder's path, or a dataset that is fetched into `data_dir`."""
    catalog = Catalog(data_dir)
    return catalog.read(catalog.add(graph))
