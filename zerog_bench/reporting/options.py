"""What the reader of the tables may choose."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from zerog_bench.errors import UsageError, unknown
from zerog_bench.plugins.registry import NO_TRANSFORM
from zerog_bench.results.record import Scope

SUFFIXES = {"text": "txt", "markdown": "md", "latex": "tex", "csv": "csv"}
"""The formats of a table, with their files' endings."""

PAGE = "html"
"""The format that makes one page of all the tables and figures."""

NOTE_LEVELS = ("full", "short", "none")


@dataclass(frozen=True)
class Options:
    """The keywords of `build_tables`: each is the option of `zerog-bench tables` of its name."""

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
    raw_p: bool = False
    """Leave out Holm's correction."""
    rank: bool = False
    published: bool = False
    quote: Sequence[str | Path] = ()
    """Files of figures from papers, with the columns method, target, accuracy and reference."""
    leaderboard: bool = False
    """Add the records that ship in the package."""
    decimals: int = 2
    underline: bool = False
    caption: str | None = None
    latex_caption: str | None = None
    """LaTeX source, which is not escaped."""
    notes: str | None = None
    """One of `NOTE_LEVELS`. By default `short` in LaTeX, and `full` in the other formats."""
    label: str | None = None
    bare: bool = False
    cite: bool = False

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Options":
        """The options of these keywords. An unknown one is refused, with the nearest known one."""
        known = [option.name for option in fields(cls)]
        for name in keywords:
            if name not in known:
                raise unknown("table option", name, known)
        return cls(**keywords)

    def __post_init__(self) -> None:
        for name in ("tables", "rows", "columns", "quote"):
            value = getattr(self, name) or ()
            names = (value,) if isinstance(value, str | Path) else tuple(dict.fromkeys(value))
            object.__setattr__(self, name, names)
        if self.transform in (None, NO_TRANSFORM):
            object.__setattr__(self, "transform", "")
        if self.nodes not in (None, "test", "all"):
            raise unknown("choice of nodes", str(self.nodes), ["test", "all"])
        if self.decimals not in range(7):
            raise UsageError(f"--decimals must be from 0 to 6, not {self.decimals}.")
        if self.notes not in (None, *NOTE_LEVELS):
            raise unknown("choice of notes", str(self.notes), NOTE_LEVELS)
        if (self.caption or self.latex_caption or self.label) and len(self.tables) != 1:
            raise UsageError("A caption or --label belongs to one table: name it with --table.")
        if self.label and not re.fullmatch(r"[A-Za-z0-9:_.+/-]+", self.label):
            raise UsageError(
                f"The label '{self.label}' would break LaTeX. Use letters, digits and :_.+/- only."
            )
