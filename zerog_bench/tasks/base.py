"""What every task is given, and what it returns."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from zerog_bench.graphs.types import Graph, Target
from zerog_bench.results.record import NodeResults, Sample, Scope, Score


@dataclass(frozen=True, kw_only=True)
class TaskContext:
    """The second argument of a task's constructor."""

    rng: np.random.RandomState
    """Seeded alike for every method. NumPy keeps this class's draws the same in all versions."""
    call: str
    """The method's call that will answer, such as `predict` or `embed`."""
    seed: int = 0
    shots: int | None = None
    sample: Sample | None = None
    semi_supervised: bool = False
    may_abstain: bool = False


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """What the built-in tasks return in place of a dict of metrics, to store more than those."""

    scores: dict[Scope, Score]
    correct: str | None = None
    """Packed bits, as in the record. The main metric must be their mean in percent."""
    nodes: NodeResults | None = None
    notes: tuple[str, ...] = ()
    predictions: pd.DataFrame | None = None
    """Written to the results folder's `predictions/`."""
    raw_scores: NDArray[Any] | None = None
    """Written to its `scores/`, with a row for each row of `predictions`."""


class Task(Protocol):
    """The interface of every task. One instance serves one cell."""

    @property
    def target(self) -> Target:
        """What the method is given."""

    def __init__(self, graph: Graph, context: TaskContext) -> None: ...

    def score(self, answer: Any) -> dict[str, float] | Evaluation:
        """The metrics of what the method's call returned."""
