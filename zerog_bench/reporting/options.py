"""What the reader of the tables may choose."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from zerog_bench.errors import UsageError, unknown
from zerog_bench.plugins.registry import NO_TRANSFORM
from zerog_bench.results.record import Scope

SUFFIXES = {"text": "txt", "markdown": "md", "latex": "tex", "csv": "csv"}
"""The formats of a table, with their files' endings."""

ARTICLE_WIDTH = 345.0
"""The text width of LaTeX's one-column `article`, in points."""


@dataclass(frozen=True)
class Options:
    """The options of `zerog-bench tables`, and the keywords of `build_tables`."""

    tables: Sequence[str] = ()
    rows: Sequence[str] = ()
    """Row names, labels or methods, in the order to show them."""
    columns: Sequence[str] = ()
    """Targets, or single splits as `target:source+source`, in the order to show them."""
    rename: Mapping[str, str] = field(default_factory=dict)
    """New names for rows and graphs."""
    task: str | None = None
    """The task of the tables. By default zero-shot, with one more table for each other task."""
    shots: int | None = None
    transform: str = ""
    nodes: Scope | None = None
    macro_f1: bool = False
    all_metrics: bool = False
    intervals: bool = False
    against: str | None = None
    rank: bool = False
    published: bool = False
    leaderboard: bool = False
    """Add the records that ship in the package."""
    decimals: int = 2
    underline: bool = False
    caption: str | None = None
    label: str | None = None
    bare: bool = False
    cite: bool = False
    width: float = ARTICLE_WIDTH

    def __post_init__(self) -> None:
        for name in ("tables", "rows", "columns"):
            value = getattr(self, name) or ()
            names = (value,) if isinstance(value, str) else tuple(dict.fromkeys(value))
            object.__setattr__(self, name, names)
        if self.transform in (None, NO_TRANSFORM):
            object.__setattr__(self, "transform", "")
        if self.nodes not in (None, "test", "all"):
            raise unknown("choice of nodes", str(self.nodes), ["test", "all"])
        if self.decimals not in range(7):
            raise UsageError(f"--decimals must be from 0 to 6, not {self.decimals}.")
        if not 200 <= self.width <= 2000:
            raise UsageError(f"--width must be from 200 to 2000 points, not {self.width}.")
        if (self.caption or self.label) and len(self.tables) != 1:
            raise UsageError("--caption and --label belong to one table: name it with --table.")
        if self.label and not re.fullmatch(r"[A-Za-z0-9:_.+/-]+", self.label):
            raise UsageError(
                f"The label '{self.label}' would break LaTeX. Use letters, digits and :_.+/- only."
            )


def parse_options(keywords: Mapping[str, Any]) -> Options:
    known = [option.name for option in fields(Options)]
    for name in keywords:
        if name not in known:
            raise unknown("table option", name, known)
    return Options(**keywords)


def check_format(name: str) -> None:
    if name not in SUFFIXES:
        raise unknown("format", name, SUFFIXES)
