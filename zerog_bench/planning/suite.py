"""Suites: the TOML files that say which methods run on which splits."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
)

from zerog_bench.errors import UsageError, explain, unknown
from zerog_bench.models.encoder.model_files import DEFAULT_ENCODER, MAX_TOKENS
from zerog_bench.planning.suite_paths import with_paths_moved
from zerog_bench.plugins.registry import registry
from zerog_bench.results.record import DEFAULT_TASK, Scope, SplitKind

T = TypeVar("T")


def as_list(value: T | Sequence[T] | None) -> list[T]:
    """One value is taken wherever several are."""
    items: Any = [] if value is None else value
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class MethodEntry(_Section):
    """One item of a suite's `methods`. docs/suites.md describes the keys."""

    name: str
    label: str | None = None
    latex_name: str | None = None
    settings: dict[str, Any] = {}
    grid: dict[str, list[Any]] = {}
    select: Literal["sources"] | None = None
    """Choose one point of the grid on held-out sources, which gives one row."""
    only: SplitKind | None = None
    targets: list[str] | None = Field(None, min_length=1)
    """Only the splits of these targets."""
    sources: list[str] | None = Field(None, min_length=1)
    """Only the splits whose sources are all among these."""
    seeds: list[NonNegativeInt] | None = Field(None, min_length=1)
    """In place of the suite's."""


class SplitEntry(_Section):
    """One item of a suite's `splits`."""

    sources: list[str] = []
    target: str


class Suite(_Section):
    """The content of a suite's file. docs/suites.md describes the keys."""

    description: str = ""
    extend: str | None = None
    without: list[str] = []
    encoder: str = Field(DEFAULT_ENCODER, min_length=1)
    max_tokens: int = Field(MAX_TOKENS, ge=4)
    prefix: str = ""
    """Put before every text that the suite's encoder reads."""
    trust_remote_code: bool = False
    seeds: list[NonNegativeInt] = Field([0], min_length=1)
    scored: Scope = "test"
    task: str = DEFAULT_TASK
    shots: Annotated[list[PositiveInt], BeforeValidator(as_list)] = []
    transforms: Annotated[list[str], BeforeValidator(as_list)] = []
    settings: dict[str, dict[str, Any]] = {}
    """By method, reaching its variants as `--set` does. An entry's own settings win."""
    methods: list[MethodEntry] = []
    splits: list[SplitEntry] = []


def find_suite(suite: str | Path, beside: Path = Path()) -> tuple[str, Path]:
    """The name and the file of a suite that is given by either."""
    suites, path = registry().suites, beside / Path(suite).expanduser()
    if suite in suites.specs or not (path.suffix == ".toml" or path.is_file()):
        return str(suite), suites[str(suite)].path
    return path.stem, path


def read_suite(path: Path, extending: tuple[Path, ...] = ()) -> Suite:
    if path.resolve() in extending:
        raise UsageError(f"The suite {path} extends itself.")
    try:
        suite = Suite.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise explain(error, Suite, f"the suite {path}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"The suite {path} is not UTF-8. Save it as UTF-8.") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"The suite {path} cannot be read: {error}") from error
    given = suite.model_dump(exclude_unset=True)
    suite = Suite.model_validate(with_paths_moved(given, path.parent, Path()))
    suite, stated = _with_graphs_beside(suite, path.parent), suite.methods
    if suite.extend is not None:
        base = read_suite(find_suite(suite.extend, path.parent)[1], (*extending, path.resolve()))
        suite = _extend(base, suite)
    for entry in stated:
        _check_graphs(entry, suite.splits)
    shown = {entry.label or entry.name for entry in suite.methods}
    for name in suite.without:
        if name not in shown | {entry.name for entry in suite.methods}:
            raise UsageError(f"`without` in {path} names '{name}', which the suite does not have.")
    kept = [entry for entry in suite.methods if not {entry.name, entry.label} & {*suite.without}]
    return suite.model_copy(update={"methods": kept, "without": []})


def _check_graphs(entry: MethodEntry, splits: list[SplitEntry]) -> None:
    """Refuse a misspelt graph, which would silently cost the entry its cells."""
    for role, wanted, graphs in (
        ("target", entry.targets, [split.target for split in splits]),
        ("source", entry.sources, [source for split in splits for source in split.sources]),
    ):
        known = {Path(graph).name for graph in graphs}
        for name in wanted or ():
            if name not in known:
                raise unknown(role, name, known)


def _with_graphs_beside(suite: Suite, folder: Path) -> Suite:
    """The suite, with its graph folders found from its file, wherever the command runs."""

    def anchored(graph: str) -> str:
        is_dataset = graph in registry().datasets.specs
        return (
            str(folder.absolute() / graph)
            if not is_dataset and (folder / graph).is_dir()
            else graph
        )

    splits = [
        SplitEntry(sources=list(map(anchored, split.sources)), target=anchored(split.target))
        for split in suite.splits
    ]
    return suite.model_copy(update={"splits": splits}) if splits else suite


def _extend(base: Suite, suite: Suite) -> Suite:
    """`suite` over `base`. An entry amends its namesake, or follows its method's others."""
    methods, added = list(base.methods), []
    inherited = {(e.name, e.label, *e.grid): position for position, e in enumerate(methods)}
    for entry in suite.methods:
        position = inherited.pop((entry.name, entry.label, *entry.grid), None)
        if position is None:
            added.append(entry)
        else:
            settings = merged(methods[position].settings, entry.settings)
            methods[position] = methods[position].model_copy(
                update=_stated(entry) | {"settings": settings}
            )
    for entry in added:
        kin = [position for position, other in enumerate(methods) if other.name == entry.name]
        methods.insert(kin[-1] + 1 if kin else len(methods), entry)
    settings = merged(base.settings, suite.settings)
    if "task" in suite.model_fields_set and suite.task != base.task:
        base = base.model_copy(update={"shots": []})
    return base.model_copy(update=_stated(suite) | {"methods": methods, "settings": settings})


def _stated(section: _Section) -> dict[str, Any]:
    return {name: getattr(section, name) for name in section.model_fields_set}


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables are merged key by key. An empty one clears what was there."""
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and value and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if nested else value
    return result
