"""Refuses a split whose result would be a wrong number, before anything runs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from zerog_bench.errors import UsageError, quoted
from zerog_bench.graphs.faults import faults
from zerog_bench.graphs.overlap import TextIndex, copied_nodes, shared_classes, without_placeholders
from zerog_bench.graphs.sketch import Sketch
from zerog_bench.graphs.types import UNLABELLED, Graph
from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.models.encoder.vocabulary import vocabulary_of
from zerog_bench.planning.catalog import Catalog
from zerog_bench.plugins.specs import MethodSpec, TaskSpec
from zerog_bench.results.record import Sample, Scope
from zerog_bench.results.saved_fit import SavedFit
from zerog_bench.system.files import relative
from zerog_bench.tasks.classification import Mask, ScoredNodes

log = logging.getLogger(__name__)

_REFUSED_SHARE = 0.1
_FEW_NODES = 5
_MULTILINGUAL = (
    "Choose a multilingual encoder, as with "
    "--set encoder=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 "
    "(for a method that has its own, --set METHOD.encoder=…)."
)


class Leak(UsageError):
    """A target's texts are among those that the method is, or was, trained on."""


@dataclass(frozen=True, eq=False)
class Shared:
    """What a target has in common with its sources."""

    nodes: Mask
    """For each node of the target: is its text in a source?"""
    classes: tuple[str, ...]


class SplitChecks:
    """The checks of one command. Each graph, and each pair of graphs, is looked at once."""

    def __init__(self, catalog: Catalog) -> None:
        graph = self._graph = catalog.graph
        index = cache(lambda name: TextIndex(without_placeholders(graph(name))))
        self._copied = cache(lambda target, source: copied_nodes(index(target), index(source)))
        self._sketch, self._stored = cache(Sketch.read), catalog.stored
        self._sketched = cache(lambda target, path: self._sketch(path).copied_nodes(index(target)))
        self._faults = cache(lambda name: faults(graph(name)))
        self._scored = cache(lambda name, sample: ScoredNodes.of(graph(name), sample).masks)
        self._check_readable = cache(_check_encoder_reads)
        self._warn = cache(lambda message: log.warning("%s", message))

    def check_meaning(
        self,
        method: MethodSpec,
        task: TaskSpec,
        target: str | None,
        sources: Sequence[str],
        encoder: EncoderFiles | None,
    ) -> None:
        """Refuse a graph that lacks what this method reads of it."""
        for name in sources:
            if (self._graph(name).labels == UNLABELLED).all():
                raise UsageError(f"The source '{name}' has no labelled node to learn from.")
        reads_classes = dict.fromkeys(sources, method.uses_semantics)
        if target:
            reads_classes = {target: task.needs_class_texts(method), **reads_classes}
        for name, with_classes in reads_classes.items():
            found = self._faults(name)
            if found.texts and (method.uses_encoder or method.uses_semantics):
                raise UsageError(found.texts)
            if found.classes and with_classes:
                raise UsageError(found.classes)
            for files in encoder.with_further if encoder else ():
                self._check_readable(self._graph(name), files, with_classes)
            if found.edges:
                self._warn(found.edges)

    def scored_nodes(self, target: str, scope: Scope, sample: Sample | None) -> list[Mask]:
        """The nodes that the suite scores, and any sample of them."""
        if fault := self._faults(target).scoring:
            raise UsageError(fault)
        if not self._scored(target, None)["test"].any():
            raise UsageError(
                f"The target '{target}' has no labelled test node to score. "
                "To classify an unlabelled graph, use `zerog-bench predict`."
            )
        return [self._scored(target, one)[scope] for one in dict.fromkeys([None, sample])]

    def shared(
        self,
        target: str,
        sources: Sequence[str],
        scored: Sequence[Mask] = (),
        fits: Sequence[SavedFit] = (),
    ) -> Shared:
        """Refuses a `Leak`. `scored` comes from `scored_nodes`; without it, all nodes count."""
        graph = self._graph(target)
        copies = {f"'{source}'": self._copied(target, source) for source in sources}
        classes = [name for source in sources for name in self._graph(source).class_names]
        for fit, source in ((one, name) for one in fits for name in one.sources):
            is_same = fit.sources[source] == self._stored(target).digest
            if (path := fit.sketch_of(source)).exists():
                found = self._sketched(target, path) | is_same
                classes += list(self._sketch(path).class_names)
            else:  # A fit from before version 0.3 has only its sources' names and hashes.
                found = np.full(graph.num_nodes, is_same or source == target)
            copies[f"'{source}', a source of the fit in {relative(fit.folder)}"] = found
        copied = np.any([np.zeros(graph.num_nodes, dtype=bool), *copies.values()], axis=0)
        for is_sample, mask in enumerate(scored or [np.ones_like(copied)]):
            leaked = np.flatnonzero(copied & mask)
            # A small sample may hold a few of them by chance.
            is_chance = is_sample and len(leaked) < _FEW_NODES
            if copied[mask].mean() >= _REFUSED_SHARE and not is_chance:
                holders = " or ".join(name for name, found in copies.items() if found[mask].any())
                raise Leak(
                    f"The target '{target}' is among its own sources: {copied[mask].mean():.0%} of "
                    f"its {'scored nodes' if scored else 'nodes'} have their text in {holders}, "
                    f"such as {quoted(graph.texts[leaked[0]])}. The limit is {_REFUSED_SHARE:.0%}. "
                    "Train without that source, or remove those nodes from it."
                )
        return Shared(copied, shared_classes(graph, classes))


def _check_encoder_reads(graph: Graph, encoder: EncoderFiles, with_classes: bool) -> None:
    name, vocabulary = graph.name, vocabulary_of(encoder)
    if vocabulary is None:
        return
    cannot = f"The encoder '{encoder.name}' cannot"
    if (share := vocabulary.unknown_share(graph.texts)) > 0.5:
        raise UsageError(
            f"{cannot} read '{name}': about {share:.0%} of its text is unknown tokens. "
            f"{_MULTILINGUAL}"
        )
    seen: dict[tuple[int, ...], str] = {}
    for text in graph.class_texts if with_classes else ():
        if vocabulary.is_unknown(text):
            raise UsageError(
                f"{cannot} read the class {quoted(text)} of '{name}': its words are unknown "
                f"tokens. {_MULTILINGUAL}"
            )
        if (twin := seen.setdefault(vocabulary.tokens(text), text)) != text:
            raise UsageError(
                f"{cannot} tell the classes {quoted(twin)} and {quoted(text)} of '{name}' "
                f"apart: they have the same tokens. Describe each in words that it knows."
            )
