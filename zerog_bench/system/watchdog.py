"""Ends a worker, and every process that it started, once the worker or its run has gone.

It is a process of its own, since a thread cannot run while a method holds the GIL. It knows the
worker's descendants by a variable that they inherit, which stays when they lose their parent. This
file runs as a script, and imports nothing of the harness, so that it starts at once.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil


def start(worker: int, marker: str) -> subprocess.Popen[bytes]:
    """Watch this process and a worker, whose environment has the variable `marker`."""
    command = [sys.executable, "-P", __file__, marker, str(os.getpid()), str(worker)]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)


def kill_marked(marker: str) -> None:
    """Kill the processes whose environment has this variable, and their descendants."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if marker in process.environ():
                found += [process, *process.children(recursive=True)]
    for process in found:
        with suppress(psutil.Error):
            process.kill()


def _watch(marker: str, *pids: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(psutil.NoSuchProcess):
        watched = [psutil.Process(int(pid)) for pid in pids]
        while all(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in watched):
            time.sleep(0.2)
    kill_marked(marker)


if __name__ == "__main__":
    _watch(*sys.argv[1:])
