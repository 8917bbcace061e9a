"""What a plugin declares. Specifications are light: the implementation is imported on first use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Literal, Protocol

from pydantic import BaseModel, ConfigDict

from zerog_bench.graphs.expected import Expected
from zerog_bench.graphs.io.downloads import Download
from zerog_bench.graphs.types import Graph, Target, domain_name
from zerog_bench.plugins.context import Context
from zerog_bench.results.record import Metric, TaskFacts


def resolve(implementation: Any) -> Any:
    """The object that a `"module:name"` string names, or the object itself."""
    return resolve_name(implementation) if isinstance(implementation, str) else implementation


class Settings(BaseModel):
    """The base of a method's typed settings. Every field needs a default.

    A field named `encoder`, when it is not None, replaces the suite's encoder for that method.
    It may hold a list, whose models are then `context.encoders`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    by_graph: ClassVar[tuple[str, ...]] = ()
    """The fields whose keys are names of graphs. An unknown name there is refused."""


class Method(Protocol):
    """The interface of a zero-shot method. `embed` and `predict_links` serve the other tasks."""

    def __init__(self, settings: Any, context: Context) -> None: ...

    def fit(self, sources: Sequence[Graph]) -> None:
        """Learn from labelled graphs. `sources` is empty for a method that ignores them."""

    def predict(self, target: Target) -> Any:
        """Return nodes × classes scores (array or tensor), leaving the fitted state unchanged."""


@dataclass(frozen=True)
class MethodSpec:
    """A method's name, implementation and settings, and what the harness must know of it."""

    name: str
    implementation: type | str
    """The class, or `"module:Class"`."""
    settings: type[Settings] = Settings
    _: KW_ONLY
    summary: str = ""
    display_name: str | None = None
    """How LaTeX tables print the name, such as `ZeroG`."""
    latex_name: str | None = None
    """LaTeX source for its row, such as a macro of your paper. It is not escaped."""
    uses_sources: bool = True
    uses_seed: bool = True
    uses_encoder: bool = True
    uses_structure: bool | Callable[[Any], bool] = True
    """Reads the edges: the structure mark of the in-domain table. A function gets the settings."""
    uses_semantics: bool = True
    """Is trained or built to relate node texts to class texts: the semantics mark."""
    semi_supervised: bool = False
    """Receives a `SupervisedTarget`: a few-shot method, and a reference in zero-shot tables."""
    deterministic: bool = True
    may_abstain: bool = False
    """A row of NaN scores is then an abstention, counted wrong. Otherwise it fails the cell."""
    has_parameters: bool = True
    """False where the size of the model is unknown, as behind an API."""
    pretrained_on: tuple[str, ...] = ()
    """What it has already seen, which tables print. Graphs so named are skipped as targets."""
    developed_on: tuple[str, ...] = ()
    """Names of the graphs that its settings were chosen on. Tables mark those scores."""
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """The settings that make this a variant. Users cannot change them."""
    variant_of: str | None = None
    """The method whose settings, from a suite or from `--set`, reach this one too."""
    ablation_of: str | None = None
    """As `variant_of`, for a variant that the ablation table compares with that method."""
    prediction_settings: tuple[str, ...] = ()
    """Settings that `fit` ignores. Cells that differ only in these share one fit, and the harness
    assigns the cell's settings to the method's `settings` attribute before each `predict`."""
    files: Sequence[str | Path | Download] | None = None
    """The files and folders that it reads, which become `context.files`. Without this list, even an
    empty one, a change in any data file near its code or in the working folder reruns it."""
    citation: str | None = None
    """A BibTeX entry."""

    @property
    def parent(self) -> str | None:
        return self.variant_of or self.ablation_of

    @property
    def downloads(self) -> list[Download]:
        return [file for file in self.files or () if isinstance(file, Download)]

    def reads_edges(self, settings: Settings) -> bool:
        uses = self.uses_structure
        return bool(uses(settings) if callable(uses) else uses)


@dataclass(frozen=True)
class TaskSpec:
    """A task: what a method is given, and the metrics by which its answer is scored."""

    name: str
    implementation: type | str
    """A class with the interface `Task`, or `"module:Class"`."""
    metrics: Sequence[Metric | str]
    """The keys of what its `score` returns, the main one first."""
    _: KW_ONLY
    summary: str = ""
    display_name: str | None = None
    """As it stands within a caption, such as `link prediction`."""
    protocol: str = ""
    """A sentence for captions, on what is held out or given."""
    calls: Sequence[str] = ("predict",)
    """The calls that can answer it. The first that a method has is used."""
    labels_for: Literal["references", "all"] | None = None
    """Whether semi-supervised methods take part, through `predict`, and whether they compete."""
    uses_seed: bool = True
    uses_shots: bool = False
    scores_nodes: bool = False
    """It needs labelled nodes, and honours the choice of scored nodes and `--max-test-nodes`."""
    baseline: str = ""
    """The name of the trivial answer whose metrics its scores hold."""

    def needs_class_texts(self, method: MethodSpec) -> bool:
        """Whether the method is asked for class scores with no labelled node to go by."""
        return "predict" in self.calls and not method.semi_supervised

    @property
    def facts(self) -> TaskFacts:
        return TaskFacts(
            title=self.display_name or self.name,
            metrics=tuple(Metric(m) if isinstance(m, str) else m for m in self.metrics),
            protocol=self.protocol,
            baseline=self.baseline,
            scores_nodes=self.scores_nodes,
            uses_seed=self.uses_seed,
        )


@dataclass(frozen=True)
class TransformSpec:
    """A change to a target before a task sees it."""

    name: str
    apply: Callable[..., Graph] | str
    """A function, or `"module:function"`, of a graph, the value and a NumPy `RandomState`. It
    returns a copy with the same name, nodes, classes, labels and splits."""
    _: KW_ONLY
    summary: str = ""
    value: Any = None
    """The type of what follows `=`, such as `int`. None for a transform that takes no value."""
    uses_seed: bool = True


@dataclass(frozen=True)
class RecordedReplies:
    """A language model's published replies about a dataset, which `recorded:MODEL` replays."""

    model: str
    file: Download
    read: Callable[[Path], Mapping[int, str]]
    """From the file to the reply for each node, by position. It must leave the true labels out."""
    note: str
    """A sentence for tables: who recorded them, how, and for which nodes."""


@dataclass(frozen=True)
class DatasetSpec:
    """All that is known about a dataset before it is loaded."""

    name: str
    build: Callable[[Path], Graph] | str
    """A function, or `"module:function"`, that is given the data folder and returns the graph or
    raises `Unavailable`."""
    _: KW_ONLY
    domain: str | None = None
    """Known without loading, so that a suite can be planned offline."""
    summary: str = ""
    version: Callable[[], str] | None = None
    """For a graph that is generated, not downloaded: it is kept in the cache, and is also built
    again when this text changes."""
    display_name: str | None = None
    """The name as a paper prints it, such as `P-Home`."""
    files: Sequence[Download] = ()
    """These are downloaded and checked before `build` is called."""
    expected: Expected | None = None
    """What `build` must return. Any other graph is refused."""
    credit: str = ""
    """Who made the data, and whose copy this is."""
    licence: str = ""
    citation: str | None = None
    """One or more BibTeX entries."""
    replies: Sequence[RecordedReplies] = ()
    supersedes: str | None = None
    """How the origin starts of another graph that was once converted under this name. Such a
    folder is moved aside, and is never taken for this dataset."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "domain", domain_name(self.domain))

    @property
    def origin(self) -> str:
        """The origin that records give, where `build` states none."""
        return f"{self.display_name or self.name} ({self.credit})" if self.credit else ""


@dataclass(frozen=True)
class SuiteSpec:
    """A suite file under a name."""

    name: str
    path: Path
    """The TOML file."""
    _: KW_ONLY
    leaderboard: bool = False
    """`run` shows this suite's results among the published ones."""


@dataclass(frozen=True)
class TableSpec:
    """A table or figure that is built from stored results."""

    name: str
    build: Callable[..., Any] | str
    """A function, or `"module:function"`, from `Results` to a `Table`, a `Figure` or None."""
    _: KW_ONLY
    summary: str = ""
    on_request: bool = False
    """Built only when `--table` names it."""
