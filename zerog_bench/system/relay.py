"""Shows a worker's messages and progress bars in the process that started it."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from multiprocessing.connection import Connection
from typing import Any

from zerog_bench.system import console

_UPDATE_SECONDS = 0.2

_send_to_run: Callable[[object], None] | None = None


@contextmanager
def finishing_on_interrupt(what: str) -> Iterator[None]:
    """A block that answers Ctrl-C by finishing its work. `what` tells the user what that is.

    Outside such a block, a worker takes no notice of Ctrl-C, and the run kills it.
    """
    if _send_to_run is None or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt_once(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal and the run both send it.
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt_once)
    _send_to_run(("unfinished", what))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        _send_to_run(("unfinished", None))


def send_through(connection: Connection) -> Callable[[object], None]:
    """In a worker: send all display through the connection, and return the function that sends."""
    global _send_to_run
    lock, numbers = threading.Lock(), count()

    def send(message: object) -> None:
        try:
            with lock:
                connection.send(message)
        except OSError:
            os._exit(1)  # The run was killed. An exception would be recorded as the method's fault.

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send(("log", record.name, record.levelno, record.getMessage()))

    @contextmanager
    def bar(*arguments: Any) -> Iterator[Callable[[float], None]]:
        number, unsent, sent_at = next(numbers), 0.0, time.monotonic()

        def advance(amount: float) -> None:
            nonlocal unsent, sent_at
            unsent += amount
            if time.monotonic() - sent_at > _UPDATE_SECONDS:
                send(("advance", number, unsent))
                unsent, sent_at = 0.0, time.monotonic()

        send(("open", number, *arguments))
        try:
            yield advance
        finally:
            send(("close", number))

    console.log_to(Handler())
    console.draw_bars_with(bar)
    _send_to_run = send
    return send


class Display:
    """In the run: acts on what one worker sends."""

    def __init__(self) -> None:
        self._bars: dict[int, tuple[ExitStack, Callable[[float], Any]]] = {}
        self.unfinished: str | None = None
        """What the worker would finish after Ctrl-C."""

    def show(self, message: tuple[Any, ...]) -> None:
        match message:
            case "log", name, level, text:
                logging.getLogger(name).log(level, "%s", text)
            case "open", number, description, total, completed:
                stack = ExitStack()
                bar = console.progress_bar(description, total, completed)
                self._bars[number] = stack, stack.enter_context(bar)
            case "advance", number, amount if number in self._bars:
                self._bars[number][1](amount)
            case "close", number:
                self._bars.pop(number)[0].close()
            case "unfinished", what:
                self.unfinished = what

    def close(self) -> None:
        """Remove the bars of a worker that has ended."""
        for number in list(self._bars):
            self.show(("close", number))
