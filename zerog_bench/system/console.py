"""Progress bars on standard error, with the time left. In a log file, a line a minute."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

log = logging.getLogger(__name__)

Bar = AbstractContextManager[Callable[[float], Any]]

_LOG_SECONDS = 60

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@cache
def _bars() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        speed_estimate_period=600,
        disable=not (stderr.is_terminal or stderr.is_jupyter),
    )


def progress_bar(description: str, total: float | None, completed: float = 0) -> Bar:
    """Show a bar, headed `description`, that has `completed` of `total` behind it.

    As a context manager, it yields the function that advances the bar by an amount.
    """
    return _open_bar(description, total, completed)


def draw_bars_with(open_bar: Callable[[str, float | None, float], Bar]) -> None:
    """Replace how bars are drawn, since a worker's own would draw over those of the run."""
    global _open_bar
    _open_bar = open_bar


@contextmanager
def _draw_bar(
    description: str, total: float | None, completed: float
) -> Iterator[Callable[[float], Any]]:
    bars = _bars()
    if not bars.task_ids:
        bars.start()
    task = bars.add_task(description, total=total, completed=int(completed))
    logged = time.monotonic()

    def advance(amount: float) -> None:
        nonlocal logged
        bars.advance(task, amount)
        if bars.disable and total and time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            state = next(state for state in bars.tasks if state.id == task)
            left = timedelta(seconds=round(state.time_remaining or 0))
            log.info(
                "  %s: %.0f%%%s", description, state.percentage, f", {left} left" if left else ""
            )

    try:
        yield advance
    finally:
        bars.remove_task(task)
        if not bars.task_ids and not bars.disable:
            bars.stop()


_open_bar: Callable[[str, float | None, float], Bar] = _draw_bar


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        stderr.print(prefix + record.getMessage())


@cache
def log_to_stderr() -> None:
    """Print the project's messages above the bars, as the commands do."""
    log_to(_Handler())


def log_to(handler: logging.Handler) -> None:
    for package in ("zerog_bench", "zerog_methods", "zerog_datasets", "zerog_tables"):
        logging.getLogger(package).setLevel(logging.INFO)
        logging.getLogger(package).addHandler(handler)
