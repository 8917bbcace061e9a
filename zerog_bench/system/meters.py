"""The time and memory that a method takes."""

import ctypes
import gc
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from zerog_bench.system.hardware import Hardware


class Clock:
    """A method's own seconds: without model loading, and with the work that a cache spared it."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self._offset = 0.0

    def now(self) -> float:
        self._hardware.synchronise()
        return time.perf_counter() + self._offset

    def add(self, seconds: float) -> None:
        self._offset += seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        start = self.now()
        try:
            yield
        finally:
            self.add(start - self.now())


class PeakMemory:
    """How far the device's memory in use rose, within one block, above its level at the first."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self._process = psutil.Process()
        self._floor: int | None = None
        self._peak = 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._peak, done = self._reset(), threading.Event()
        self._floor = self._peak if self._floor is None else self._floor

        def watch() -> None:
            while not (self._hardware.is_cuda or done.wait(0.05)):
                self._read()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
        self._read()

    @property
    def bytes(self) -> int:
        """The rise in the latest block."""
        return max(self._peak - (self._floor or 0), 0)

    def _reset(self) -> int:
        """Release what is no longer used, forget the peak, and return the bytes still in use."""
        gc.collect()
        if self._hardware.is_cuda:
            import torch

            torch.cuda.init()
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats(self._hardware.device)
            return torch.cuda.memory_allocated(self._hardware.device)
        if platform.libc_ver()[0] == "glibc":
            # Pages that were freed earlier would otherwise serve the next work unseen.
            ctypes.CDLL(None).malloc_trim(0)
        return int(self._process.memory_info().rss)

    def _read(self) -> None:
        if self._hardware.is_cuda:
            import torch

            self._peak = torch.cuda.max_memory_allocated(self._hardware.device)
        else:
            self._peak = max(self._peak, self._process.memory_info().rss)
