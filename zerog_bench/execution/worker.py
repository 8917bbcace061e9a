"""A process that runs jobs, so that nothing a method does can reach the run or another plugin."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import uuid
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from zerog_bench.execution.jobs import Job
from zerog_bench.execution.running import Outcome, run_job
from zerog_bench.execution.transport import PickledJob, worker_key
from zerog_bench.system import console, relay, watchdog
from zerog_bench.system.hardware import Hardware

log = logging.getLogger(__name__)

_EXIT_SECONDS = 10
_KILLED = -9


class WorkerFailed(Exception):
    """The job could not be sent, or did not come to its end. The message says why."""


class Worker:
    """One slot on a device. Its process is kept for the jobs that have the same `worker_key`."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self._key: object = None
        """None while there is no process."""
        self._bars: dict[str, console.Bar] = {}
        self._unfinished: str | None = None
        """What the process would finish after Ctrl-C."""

    def submit(self, job: Job, wait: bool) -> None:
        if self._key != worker_key(job):
            self.stop()
            self._start()
            self._key = worker_key(job)
        try:
            pickled = PickledJob.of(job)
        except Exception as error:  # A class's own pickling may raise anything.
            raise WorkerFailed(_not_sent(error)) from error
        try:
            self.connection.send((pickled, wait))
        except ConnectionError:
            raise self._died() from None

    def receive(self) -> Outcome | None:
        """Handle one message. Returns None while the job goes on."""
        try:
            message = self.connection.recv()
        except (EOFError, OSError):
            raise self._died() from None
        match message:
            case Exception():
                raise message
            case Outcome():
                return message
            case console.Bar():
                self._bars[message.key] = message
                console.show_bar(message)
            case "log", name, level, text:
                logging.getLogger(name).log(level, "%s", text)
            case "unfinished", what:
                self._unfinished = what
        return None

    def interrupt(self) -> None:
        """Pass Ctrl-C on, if the process is in a block that has to finish something first."""
        with suppress(WorkerFailed, OSError):
            while self._key and self.connection.poll():
                self.receive()
            if self._unfinished:
                log.info("%s Press Ctrl-C again to stop at once.", self._unfinished)
                if os.name == "posix":  # On Windows, the console has told every process.
                    os.kill(self._process.pid, signal.SIGINT)

    def finish(self) -> None:
        """After `interrupt`, wait for the end of that block."""
        with suppress(WorkerFailed, OSError):
            while self._unfinished:
                self.receive()

    def stop(self, *, at_once: bool = False) -> None:
        """End the process and its own processes. An idle one gets time to flush its files."""
        if self._key is None:
            return
        self.connection.close()
        self._process.join(0 if at_once else _EXIT_SECONDS)
        watchdog.kill_marked(self._marker)
        self._process.terminate()  # In case a method has overwritten its environment.
        self._process.join()
        self._watchdog.kill()
        self._watchdog.wait()
        for bar in self._bars.values():
            if not bar.is_over:
                console.show_bar(replace(bar, is_over=True))
        self._key, self._bars, self._unfinished = None, {}, None

    def _start(self) -> None:
        from loky.backend import get_context  # Unlike `spawn`, it does not rerun the user's script.

        context = get_context("loky")
        self.connection, theirs = context.Pipe()
        # Sums round differently under another number of threads, so a worker keeps the caller's.
        threads = sys.modules["torch"].get_num_threads() if "torch" in sys.modules else None
        # Idle threads that sleep instead of spinning make sharing the cores cheap.
        sharing = {"OMP_WAIT_POLICY": "PASSIVE", "KMP_BLOCKTIME": "0"}
        self._marker = f"ZEROG_BENCH_WORKER_{uuid.uuid4().hex.upper()}"
        self._process = context.Process(
            target=_serve,
            args=(theirs, self._hardware, threads),
            env={self._marker: "1"} | (sharing if self._hardware.shared_by > 1 else {}),
        )
        self._process.start()
        self._watchdog = watchdog.start(self._process.pid, self._marker)
        theirs.close()

    def _died(self) -> WorkerFailed:
        self._process.join(_EXIT_SECONDS)
        status = self._process.exitcode
        how = signal.strsignal(-status) if status and status < 0 else f"exit status {status}"
        hint = " It may have run out of memory." if status == _KILLED else ""
        return WorkerFailed(f"The worker process died ({how}).{hint}")


def _not_sent(error: Exception) -> str:
    return (
        f"The method cannot be sent to a worker process ({type(error).__name__}: {error}). "
        "Put it in a plugin file, or run it in this process with --debug."
    )


def _serve(connection: Connection, hardware: Hardware, threads: int | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the run ends its workers.
    # A method's own processes start in the platform's way, where loky's cannot load a plugin file.
    multiprocessing.set_start_method(None, force=True)
    os.dup2(2, 1)  # Standard output is for the tables.
    send = relay.send_through(connection)
    while True:
        try:
            pickled, wait = connection.recv()
        except (EOFError, OSError):
            return
        try:
            job = pickled.open()
        except Exception as error:
            send(WorkerFailed(_not_sent(error)))
            continue
        import torch

        torch.set_num_threads(threads := threads or torch.get_num_threads())
        try:
            send(run_job(job, hardware, wait))
        except OSError as error:  # Such as a full disk, which ends the run.
            send(error)
        except KeyboardInterrupt:
            return
        # The memory meter collects garbage for each cell, and need not search the libraries again.
        gc.collect()
        gc.freeze()
