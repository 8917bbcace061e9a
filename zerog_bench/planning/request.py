"""What the user asked for, whether by a command or from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from zerog_bench.errors import UsageError
from zerog_bench.planning.catalog import GraphRef
from zerog_bench.planning.suite import as_list, find_suite
from zerog_bench.plugins.registry import registry
from zerog_bench.results.saved_fit import SavedFit
from zerog_bench.results.store import Store
from zerog_bench.system.hardware import Hardware, device_names

DEFAULT_SUITE = "quick"


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `zerog_bench.run`, which describes them. Other commands have a few."""

    suite: str | Path | None = None
    out: str | Path | None = None
    methods: Sequence[str] = ()
    targets: Sequence[GraphRef] = ()
    sources: Sequence[GraphRef] = ()
    seeds: Sequence[int] = ()
    task: str | None = None
    shots: Sequence[int] = ()
    transforms: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    max_test_nodes: int | None = None
    fit: str | Path | None = None
    data_dir: str | Path | None = None
    device: str = "auto"
    precision: str = "auto"
    token_budget: int | None = None
    jobs: int = 1
    rerun: bool = False
    debug: bool = False
    live: str | None = None
    """For a call from Python, its `live_mark`."""
    is_scored: bool = True
    """False outside a sweep, where there is no suite and the target needs no labels."""

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **more: Any) -> Self:
        """The request in a function's `locals()`. One value is taken wherever several are."""
        given = {**arguments, **more}
        values: dict[str, Any] = {
            one.name: as_list(given[one.name]) if one.default == () else given[one.name]
            for one in fields(cls)
            if given.get(one.name) is not None
        }
        return cls(**values)

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise UsageError("--jobs must be at least 1.")
        if self.token_budget is not None and self.token_budget < 1:
            raise UsageError("--token-budget must be at least 1.")
        if len(self.hardware) > 1 and self.debug:
            raise UsageError("--debug runs one job at a time in this process, on one device.")
        if self.fit and self.sources:
            raise UsageError("--fit brings its own sources. Leave --source out.")

    @cached_property
    def saved_fit(self) -> SavedFit | None:
        """The fit that `fit` names."""
        if not self.fit:
            return None
        fit = SavedFit.read(Path(self.fit).expanduser().absolute())
        fit.check_files()
        if set(self.methods) - {fit.method} or set(self.seeds) - {fit.seed}:
            raise UsageError(
                f"{self.fit} brings its own method and seed, {fit.method} and {fit.seed}. "
                "Leave those options out."
            )
        return fit

    @property
    def hardware(self) -> list[Hardware]:
        """What is asked for each worker. The process that runs a job settles what `auto` means."""
        devices = device_names(self.device, self.precision) * self.jobs
        return [Hardware(name, self.precision, self.token_budget, self.jobs) for name in devices]

    @property
    def named_precision(self) -> str | None:
        """What `auto` chooses depends on the machine, so it makes no stored cell out of date."""
        return None if self.precision == "auto" else self.precision

    @property
    def joins_leaderboard(self) -> bool:
        spec = registry().suites.specs.get(self.suite) if isinstance(self.suite, str) else None
        return bool(spec and spec.leaderboard)

    @property
    def store(self) -> Store:
        """The results folder."""
        name = find_suite(self.suite or DEFAULT_SUITE)[0]
        folder = Path(self.out).expanduser() if self.out else Path("results", name)
        if folder.is_file():
            raise UsageError(f"The results folder {folder} is a file.")
        return Store(folder)

    @property
    def other_stores(self) -> list[Store]:
        """The results folders whose fits serve too: without `out`, the other default ones."""
        if self.out or (self.is_scored and self.store.discarded.exists()):
            return []
        return [Store(folder.absolute()) for folder in sorted(Path("results").glob("*/"))]
