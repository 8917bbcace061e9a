"""The state of a training loop on disk, so that a killed fit goes on where it was."""

import io
import logging
import os
import time
import zipfile
from collections import defaultdict, deque
from collections.abc import Mapping, MutableMapping
from contextlib import AbstractContextManager
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from zerog_bench.errors import UsageError
from zerog_bench.system.curves import Curves
from zerog_bench.system.files import atomic

log = logging.getLogger(__name__)


class Checkpoint:
    """One loop's `state` in a file. Each entry has `state_dict`, or is plain data."""

    def __init__(self, path: Path, state: Mapping[str, Any], device: str) -> None:
        self._path, self._state, self._device = path, state, device
        self._interval = float(os.environ.get("ZEROG_BENCH_CHECKPOINT_SECONDS", "120"))
        self._saved = time.monotonic()
        for name, part in state.items():  # A fault should not wait for the first checkpoint.
            if not hasattr(part, "state_dict"):
                _serialised(name, part)

    def restore(self, curves: Curves) -> tuple[int, float]:
        """Load the state and the curves. Return the steps behind them, and their seconds."""
        if not self._path.exists():
            return 0, 0.0
        try:
            with zipfile.ZipFile(self._path) as archive:  # Unlike torch.load, it has checksums.
                (steps, seconds, points), names, *parts = (
                    self._loaded(archive.read(entry)) for entry in archive.infolist()
                )
        except (zipfile.BadZipFile, RuntimeError, OSError, ValueError, EOFError):
            log.warning("%s is damaged, so training starts again.", self._path)
            return 0, 0.0
        for name, saved in zip(names, parts, strict=True):
            part = self._state.get(name)
            if part is not None and hasattr(part, "load_state_dict"):
                part.load_state_dict(saved)
            elif (value := _restored(part, saved)) is not part or name not in self._state:
                self._state[name] = value  # type: ignore[index]
        curves.restore(points)
        log.info("Resuming from the checkpoint after step %d.", steps)
        return steps, seconds

    def is_due(self, steps: int, last: int) -> bool:
        return steps == last or time.monotonic() - self._saved >= self._interval

    def save(self, steps: int, seconds: float, curves: Curves) -> None:
        progress = steps, seconds, curves.points
        parts = [("progress", progress), ("names", list(self._state)), *self._state.items()]
        with atomic(self._path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for number, (name, part) in enumerate(parts):
                archive.writestr(str(number), _serialised(name, part))
        self._saved = time.monotonic()

    def _loaded(self, content: bytes) -> Any:
        import torch

        def placed(storage: Any, device: str) -> Any:
            return storage if device == "cpu" else storage.to(device=torch.device(self._device))

        with _allowing_numpy():
            return torch.load(io.BytesIO(content), map_location=placed, weights_only=True)


def _serialised(name: str, part: Any) -> bytes:
    """An entry of the state as bytes that load without running code."""
    import torch

    buffer = io.BytesIO()
    try:
        torch.save(part.state_dict() if hasattr(part, "state_dict") else _plain(part), buffer)
        with _allowing_numpy():
            buffer.seek(0)
            if unsafe := torch.serialization.get_unsafe_globals_in_checkpoint(buffer):
                raise TypeError(f"it holds a {unsafe[0]}")
    except Exception as error:  # An object's own pickling may raise anything.
        raise UsageError(
            f"The entry '{name}' of training_steps' state cannot be saved ({error}). An entry must "
            "have state_dict and load_state_dict, as a module or an optimiser has, or be plain "
            "data: numbers, texts, arrays and tensors, also in lists and dicts."
        ) from error
    return buffer.getvalue()


def _allowing_numpy() -> AbstractContextManager[None]:
    import torch

    builders: list[Any] = [np.empty(0).__reduce__()[0], np.float64().__reduce__()[0]]
    dtypes = [getattr(np.dtypes, name) for name in np.dtypes.__all__]
    return torch.serialization.safe_globals([np.ndarray, np.dtype, *builders, *dtypes])


def _plain(part: Any) -> Any:
    """Plain data, with built-in containers in place of those like `defaultdict`."""
    if isinstance(part, Mapping):
        return {key: _plain(value) for key, value in part.items()}
    return list(map(_plain, part)) if isinstance(part, list | deque) else part


def _restored(part: Any, saved: Any) -> Any:
    """The saved value, put into `part` where that can change: the loop may hold it by any name."""
    import torch

    is_alike = getattr(part, "shape", None) == getattr(saved, "shape", ())
    if isinstance(part, MutableMapping) and isinstance(saved, dict):
        old = part.__getitem__ if isinstance(part, defaultdict) else part.get
        items = {key: _restored(old(key), value) for key, value in saved.items()}
        part.clear()
        part.update(items)
    elif isinstance(part, list | deque) and isinstance(saved, list):
        values = [_restored(*pair) for pair in zip_longest(list(part)[: len(saved)], saved)]
        part.clear()
        part.extend(values)
    elif isinstance(part, set) and isinstance(saved, set):
        part.clear()
        part.update(saved)
    elif isinstance(part, torch.Tensor) and isinstance(saved, torch.Tensor) and is_alike:
        part.detach().copy_(saved.detach())
    elif isinstance(part, np.ndarray) and isinstance(saved, np.ndarray) and is_alike:
        part[...] = saved
    else:
        return saved
    return part
