"""The numbers that a method logs while it trains."""

import math
import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

_MOST_POINTS = 200

Points = dict[str, list[tuple[int, float]]]


class Curves:
    """The curves of one fit or prediction. Where TensorBoard is installed, `folder` gets them."""

    def __init__(self, folder: Path | None = None) -> None:
        self.points: Points = {}
        self._folder = folder if folder and find_spec("tensorboard") else None
        self._writer: Any = None

    def add(self, name: str, step: int, value: float) -> None:
        self.points.setdefault(name, []).append((step, value))
        if self._folder and not self._writer:
            from tensorboard.summary import Writer

            shutil.rmtree(self._folder, ignore_errors=True)  # It may run past the checkpoint.
            self._writer = Writer(str(self._folder))
        if self._writer:
            self._writer.add_scalar(name, value, step)

    def restore(self, points: Mapping[str, list[tuple[int, float]]]) -> None:
        """Go back to the points of a checkpoint."""
        self.close()
        self.points = {}
        for name, curve in points.items():
            for step, value in curve:
                self.add(name, step, value)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None

    def latest(self) -> str:
        return ", ".join(f"{name} {curve[-1][1]:.4g}" for name, curve in self.points.items())

    def thinned(self) -> dict[str, list[tuple[int, float | None]]]:
        """Each curve in few enough points for a record: the mean of a run, at its last step."""
        curves = {}
        for name, curve in self.points.items():
            runs = np.array_split(np.array(curve), min(len(curve), _MOST_POINTS))
            means = [(int(run[-1, 0]), float(f"{run[:, 1].mean():.6g}")) for run in runs]
            curves[name] = [(step, mean if math.isfinite(mean) else None) for step, mean in means]
        return curves
