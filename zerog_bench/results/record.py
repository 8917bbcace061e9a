"""The record: everything that is known about one cell, stored as one JSON file."""

import json
import math
import statistics
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from zerog_bench.identity.fingerprint import Fingerprint
from zerog_bench.models.language.usage import LanguageModelUse
from zerog_bench.results.packing import unpack, unpack_integers
from zerog_bench.system.files import digest, slug

FORMAT = 2
BETWEEN_ENCODERS = " + "
DEFAULT_TASK = "zero-shot"

Scope = Literal["test", "all"]
"""Which nodes are scored: the test nodes, or all labelled nodes."""
SplitKind = Literal["in-domain", "cross-domain"]
Curve = list[tuple[int, float | None]]
"""Steps with their values. A value that was not finite is None."""


class _Part(BaseModel):
    """A part of a record. A field that a later release adds is passed over."""

    model_config = ConfigDict(frozen=True, extra="ignore")


class Sample(_Part):
    """The `--max-test-nodes` limit, and the nodes that the sample is drawn from."""

    size: int
    scope: Scope


class Cell(_Part):
    """One method with its settings, on one split, with one task, transform and seed."""

    method: str
    settings: dict[str, Any]
    """All of them, defaults included."""
    changed: dict[str, Any] = {}
    """The settings that differ from the method's defaults."""
    encoder: str | None
    """None, like `max_tokens`, for a method that uses no encoder. Several names are joined."""
    max_tokens: int | None
    prefix: str = ""
    """What the suite puts before every text."""
    sources: tuple[str, ...]
    """Sorted. Empty for a method that ignores sources."""
    target: str
    seed: int | None
    """None where the method, the task and the transform all ignore the seed."""
    sample: Sample | None = None
    task: str = DEFAULT_TASK
    shots: int | None = None
    transform: str = ""
    """With its value, as in `rewire=0.5`."""
    select: dict[str, list[Any]] = {}
    """The values among which the sources choose. `settings` has the first of each."""
    saved_fit: tuple[str, ...] = ()
    """The sources of the fit that `run --fit` scored. `sources` is then empty."""

    @property
    def graphs(self) -> tuple[str, ...]:
        return (self.target, *self.sources)

    @property
    def open_choices(self) -> dict[str, str]:
        """What stands for each of those settings in a row's name."""
        spelt = {name: json.dumps(own, ensure_ascii=False) for name, own in self.select.items()}
        return {name: f"chosen from {values}" for name, values in spelt.items()}

    @property
    def unchanged(self) -> dict[str, Any]:
        """The settings that are at the method's defaults."""
        return {name: value for name, value in self.settings.items() if name not in self.changed}

    @property
    def key(self) -> str:
        """The stem of the cell's file names. A new field or setting with a default leaves it be."""
        name = digest(self.model_dump(mode="json", exclude={"settings"}, exclude_defaults=True))
        return f"{slug(self.method)}.{slug(self.target)}.{name}"

    def identity(self, *ignored: str) -> str:
        """A key that is equal for cells of equal values, whichever of those were the defaults."""
        values = self.model_dump(mode="json", exclude={"changed", *ignored})
        return json.dumps(values, sort_keys=True)


@dataclass(frozen=True)
class Metric:
    """One of the numbers that a task returns, and how tables show it."""

    name: str
    title: str = ""
    """As it stands within a sentence. By default, the name."""
    _: KW_ONLY
    short: str = ""
    """For a column's heading. By default, the title."""
    unit: str = ""
    best: Literal["highest", "lowest"] = "highest"

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name)
        object.__setattr__(self, "short", self.short or self.title)
        if self.best not in ("highest", "lowest"):
            raise ValueError(f'best is "highest" or "lowest", not {self.best!r}.')

    @property
    def sign(self) -> int:
        """Times a value, this gives a number of which more is better."""
        return 1 if self.best == "highest" else -1


class TaskFacts(_Part):
    """What tables need to know about a task, so that they need not load its plugin."""

    title: str
    metrics: tuple[Metric, ...]
    """The main one first."""
    protocol: str = ""
    baseline: str = ""
    scores_nodes: bool = False
    uses_seed: bool = False


class Split(_Part):
    """A set of sources for a cell's target, and whether they share its domain."""

    sources: tuple[str, ...]
    kind: SplitKind


class Listing(_Part):
    """How tables show a cell. It changes no result, so a rerun updates it in place."""

    label: str
    """The suite's label for the method, or else the method's name."""
    display_name: str
    """For LaTeX and figures: the suite's label, or else the method's display name or name."""
    latex_name: str | None = None
    """The author's own LaTeX for the row."""
    position: int
    """The method's place in its suite."""
    target_position: int | None = None
    """The target's place in its suite, if it has one there."""
    scope: Scope
    """The nodes that the suite shows."""
    splits: tuple[Split, ...]
    """The splits that the cell stands for: its own, or, where the method ignores sources, all
    that the suite has for the target. Empty for a target that was run with no sources."""
    task: TaskFacts
    grid: dict[str, Any] = {}
    """The settings that the suite's grid varies, with this cell's values."""
    uses_sources: bool
    """It is trained on the split's sources."""
    fit_sources: tuple[str, ...] = ()
    """The sources of a saved fit that it loads, by `--fit`, a setting or a declared file."""
    pretrained_on: tuple[str, ...] = ()
    """What its author declares that it was trained on: graphs, or any other words."""
    from_answers: bool = False
    """It ran elsewhere, and `score` marked its answers."""
    uses_structure: bool
    uses_semantics: bool
    semi_supervised: bool = False
    """It had labels of the target that the other methods did not have."""
    development_graph: bool = False
    """The method's settings were chosen on this target."""
    variant_of: str | None = None
    ablation_of: str | None = None
    citation: str | None = None


def merge_listings(*listings: Listing) -> tuple[Listing, ...]:
    """One for the main tables and one for each grid, in that order; the first given wins.

    Splits add up, so that a narrowed run takes none away from a cell that ignores sources.
    """
    merged: dict[tuple[str, ...], Listing] = {}
    for listing in listings:
        first = merged.setdefault(tuple(listing.grid), listing)
        splits = {split.sources: split for split in (*listing.splits, *first.splits)}
        in_order = tuple(splits[sources] for sources in sorted(splits))
        merged[tuple(listing.grid)] = first.model_copy(update={"splits": in_order})
    return tuple(merged[grid] for grid in sorted(merged))


class Score(_Part):
    """The result on one set of nodes."""

    metrics: dict[str, float]
    baseline: dict[str, float] = {}
    """The metrics of the task's trivial answer, such as always naming the commonest class."""
    abstention: float = 0
    """In percent."""
    nodes: int | None = None
    """None, like `mask`, for a task that does not score nodes."""
    mask: str | None = None
    """One packed bit for each node of the target: is it in this set?"""

    def __getattr__(self, name: str) -> float:
        """A metric can be read as an attribute, as in `score.accuracy`."""
        try:
            return float(vars(self)["metrics"][name])
        except KeyError:
            raise AttributeError(name) from None


class NodeResults(_Part):
    """Packed integers with one value for each node of the target."""

    classes: tuple[str, ...]
    """The names that `predicted` and `labels` point to. −1 is no class."""
    predicted: str
    labels: str
    degrees: str
    homophily: str
    """The percent of its labelled neighbours that have its label, rounded down; −1 without any."""

    def array(
        self, name: Literal["predicted", "labels", "degrees", "homophily"]
    ) -> NDArray[np.int64]:
        return unpack_integers(getattr(self, name))


class GraphFacts(_Part):
    """A graph's origin and sizes."""

    origin: str
    domain: str | None
    nodes: int
    edges: int
    """Undirected pairs."""
    classes: int
    labelled: int
    test_nodes: int
    """Those marked `test`; 0 where the graph has no split."""


class Overlap(_Part):
    """What the target has in common with the sources."""

    texts: dict[Scope, float]
    """The percent of the scored nodes whose text is in a source."""
    classes: tuple[str, ...]
    """The target's classes that a source has too, by name."""


class Training(_Part):
    """Summed over the training loops of the fit and of this cell's prediction."""

    steps: int
    planned_steps: int
    """What the settings ask for without `max_steps`."""
    capped: bool
    """`max_steps` ended training early."""
    epoch_seconds: float
    """Seconds a step times the steps of an epoch: an estimate where `epochs` is below 1."""
    epochs: float


class Trial(_Part):
    """One point of a grid, tried on the sources."""

    settings: dict[str, Any]
    scores: dict[str, float]
    """The task's main metric, by the source or the part of one that was held out."""

    @property
    def score(self) -> float:
        return statistics.fmean(self.scores.values())


class Selection(_Part):
    """How the sources chose a cell's settings."""

    chosen: dict[str, Any]
    trials: tuple[Trial, ...]
    """Empty for an ablation, which takes the choice of its parent."""
    seconds: float
    """As they passed during the trials, with no charge for cached embeddings."""


class Record(_Part):
    """The outcome of one cell: its scores and costs, or why it has none."""

    format: int = FORMAT
    cell: Cell
    listing: Listing
    also_listed: tuple[Listing, ...] = ()
    """A cell may be a row of the main tables and a point of one or more grids at once."""
    status: Literal["ok", "failed", "skipped"]
    finished: datetime
    reason: str | None = None
    """Why it failed or was skipped, in one message."""
    inapplicable: bool = False
    """Skipped by the method's own word, not for want of a download."""
    traceback: str | None = None
    fingerprint: Fingerprint | None = None
    """None only where the data or the encoder could not be had."""
    scores: dict[Scope, Score] = {}
    """Both scopes; with a sample, only the one that it was drawn from. A scope is also left out
    where it has nodes for which a recorded language model had no reply."""
    notes: tuple[str, ...] = ()
    """What the task has to say about this result. Tables print these as footnotes."""
    stale: tuple[str, ...] = ()
    """What had changed since this result, when `run` last looked."""
    nodes: NodeResults | None = None
    """None for a task that classifies no nodes, and in a record from format 1."""
    correct: str | None = None
    """One packed bit for each node of the target: was it classified rightly?"""
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    training: Training | None = None
    curves: dict[str, Curve] = {}
    """What the method logged. A long curve is averaged over runs of steps."""
    fit: str | None = None
    """The folder within `fits/` that holds the fitted method, if it was saved."""
    selection: Selection | None = None
    trainable_parameters: int | None = None
    total_parameters: int | None = None
    peak_memory_bytes: int | None = None
    language_model: LanguageModelUse | None = None
    figures: dict[str, Any] = {}
    """What the method reported: the values that it settled on, its loss, its cost."""
    graphs: dict[str, GraphFacts] = {}
    overlap: Overlap | None = None
    """None for a cell without sources, and where an earlier release did not measure it."""
    tokens_read: int | None = None
    """The length that texts were cut to: `cell.max_tokens`, or the encoder's limit if lower."""
    hardware: str | None = None
    """Timings are comparable only between records where this is equal."""
    versions: dict[str, str] = {}
    provider: str = ""
    """The distribution, or the name of the plugin file, that the method came from."""
    provider_version: str = ""
    stored_as: str = Field("", exclude=True)
    """The stem of the record's file, where that is not the cell's key."""
    rescored_on: Sample | None = Field(None, exclude=True)
    """In a table: another row's sample, to which `scores` has been narrowed."""

    @property
    def stem(self) -> str:
        return self.stored_as or self.cell.key

    @property
    def metric(self) -> Metric:
        """The task's main metric."""
        return self.listing.task.metrics[0]

    @property
    def max_tokens(self) -> int | None:
        return self.tokens_read or self.cell.max_tokens

    @property
    def settings(self) -> dict[str, Any]:
        """All that the method ran with, after any choice by the sources."""
        return self.cell.settings | (self.selection.chosen if self.selection else {})

    @property
    def scored_sample(self) -> Sample | None:
        """The sample that `scores` is of, if it is of one."""
        return self.rescored_on or self.cell.sample

    def has_node_results(self, scope: Scope) -> bool:
        """Whether it tells for each node of the scope if that was classified rightly."""
        return bool(self.correct) and scope in self.scores

    def scored_nodes(self, scope: Scope) -> NDArray[np.bool_]:
        """For each node of the target: is it scored?"""
        return unpack(self.scores[scope].mask or "", self.graphs[self.cell.target].nodes)

    def correct_nodes(self) -> NDArray[np.bool_]:
        """For each node of the target: was it classified rightly?"""
        return unpack(self.correct or "", self.graphs[self.cell.target].nodes)

    def predicted_classes(self) -> NDArray[np.int64] | None:
        """For each node of the target: its position among `nodes.classes`, or −1."""
        return self.nodes.array("predicted") if self.nodes else None

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if self.status != "ok":
            return self
        if not (self.scores and self.fingerprint and self.cell.target in self.graphs):
            raise ValueError("a finished cell lacks its scores, fingerprint or target")
        for scope, score in self.scores.items():
            if any(metric.name not in score.metrics for metric in self.listing.task.metrics):
                raise ValueError("a finished cell lacks one of its task's metrics")
            if self.correct:
                share = 100 * self.correct_nodes()[self.scored_nodes(scope)].mean()
                if not math.isclose(share, score.metrics[self.metric.name], abs_tol=1e-6):
                    raise ValueError("the score disagrees with the per-node results")
        return self
