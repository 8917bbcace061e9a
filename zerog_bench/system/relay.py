"""Sends a worker's messages and progress bars to the process that started it."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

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
    lock, sent_at = threading.Lock(), dict[str, float]()

    def send(message: object) -> None:
        try:
            with lock:
                connection.send(message)
        except OSError:
            os._exit(1)  # The run was killed. An exception would be recorded as the method's fault.

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send(("log", record.name, record.levelno, record.getMessage()))

    def send_bar(bar: console.Bar) -> None:
        if bar.is_over or time.monotonic() - sent_at.get(bar.key, 0) > _UPDATE_SECONDS:
            sent_at[bar.key] = time.monotonic()
            send(bar)

    console.log_to(Handler())
    console.show_bar = send_bar
    _send_to_run = send
    return send
