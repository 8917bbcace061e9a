"""Progress bars on standard error, with the time left. In a log file, a line a minute."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache

from rich import progress
from rich.console import Console

log = logging.getLogger(__name__)

_LOG_SECONDS = 60

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@dataclass
class Bar:
    """The state of a progress bar."""

    description: str
    total: float | None
    completed: float
    detail: str = ""
    is_over: bool = False
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


@contextmanager
def progress_bar(
    description: str, total: float | None, completed: float = 0
) -> Iterator[Callable[..., None]]:
    """Show a bar, headed `description`, that has `completed` of `total` behind it.

    It yields the function that advances the bar by an amount, and may take a text to show.
    """
    bar = Bar(description, total, completed)

    def advance(amount: float, detail: str = "") -> None:
        bar.completed, bar.detail = bar.completed + amount, detail
        show_bar(bar)

    show_bar(bar)
    try:
        yield advance
    finally:
        bar.is_over = True
        show_bar(bar)


@cache
def _display() -> progress.Progress:
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[bar].detail}", markup=False),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        speed_estimate_period=600,
        disable=not (stderr.is_terminal or stderr.is_jupyter),
    )


def _draw(bar: Bar) -> None:
    display = _display()
    task = next((one for one in display.tasks if one.fields["bar"].key == bar.key), None)
    if task is None:
        display.start()
        done, now = int(bar.completed), time.monotonic()
        display.add_task(bar.description, total=bar.total, completed=done, bar=bar, logged=now)
    elif bar.is_over:
        display.remove_task(task.id)
        if not (display.tasks or display.disable):
            display.stop()
    else:
        display.update(task.id, completed=bar.completed, bar=bar)
        is_due = time.monotonic() - task.fields["logged"] > _LOG_SECONDS
        if display.disable and bar.total and is_due:
            task.fields["logged"] = time.monotonic()
            left = timedelta(seconds=round(task.time_remaining or 0))
            parts = [f"{task.percentage:.0f}%", f"{left} left" if left else "", bar.detail]
            log.info("  %s: %s", bar.description, ", ".join(filter(None, parts)))


show_bar: Callable[[Bar], None] = _draw
"""A worker replaces this, since its own bars would draw over those of the run."""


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
