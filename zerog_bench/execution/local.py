"""Runs jobs on this machine: in a worker process for each slot, or in this one."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from multiprocessing.connection import wait

from zerog_bench.execution.jobs import Job
from zerog_bench.execution.running import Outcome, run_job
from zerog_bench.execution.transport import warn_of_live_jobs
from zerog_bench.execution.worker import Worker, WorkerFailed
from zerog_bench.planning.request import Request
from zerog_bench.system.hardware import Hardware

log = logging.getLogger(__name__)


def run_locally(jobs: Sequence[Job], request: Request) -> Iterator[Job]:
    """Yield each job as it ends. With a single slot, a live job runs in this process."""
    hardware = request.hardware
    here = [job for job in jobs if request.debug or (job.is_live and len(hardware) == 1)]
    elsewhere = [job for job in jobs if job not in here]
    warn_of_live_jobs(elsewhere)
    yield from _in_workers(elsewhere, list(map(Worker, hardware)))
    yield from _in_this_process(here, hardware[0])


def _in_this_process(jobs: Sequence[Job], hardware: Hardware) -> Iterator[Job]:
    for job in jobs:
        outcome = Outcome.CUT_SHORT
        while outcome is Outcome.CUT_SHORT and job.unfinished():
            log.info("Running %s", job)
            outcome = run_job(job, hardware)
        yield job


def _in_workers(jobs: Sequence[Job], workers: Sequence[Worker]) -> Iterator[Job]:
    """Yield each job as it ends. One that another run holds is put off, and then waited for."""
    queue = deque((job, False) for job in jobs)
    busy: dict[Worker, Job] = {}
    try:
        while queue or busy:
            if queue and len(busy) < len(workers) and not queue[0][0].unfinished():
                yield queue.popleft()[0]
                continue
            outcome = None
            try:
                if queue and len(busy) < len(workers):
                    worker = next(one for one in workers if one not in busy)
                    busy[worker], is_held = queue.popleft()
                    message = "Waiting for another run: %s" if is_held else "Running %s"
                    log.info(message, busy[worker])
                    worker.submit(busy[worker], wait=is_held)
                else:
                    ready = wait([one.connection for one in busy])
                    worker = next(one for one in busy if one.connection in ready)
                    outcome = worker.receive()
            except WorkerFailed as error:
                worker.stop(at_once=True)
                busy[worker].fail(str(error), only_current=True)
                outcome = Outcome.CUT_SHORT if busy[worker].unfinished() else Outcome.FAILED
            if outcome in (Outcome.FAILED, Outcome.CUT_SHORT):
                worker.stop()  # Nothing that a failure left in its process may reach other cells.
            if outcome in (Outcome.FINISHED, Outcome.FAILED):
                yield busy.pop(worker)
            elif outcome:
                queue.append((busy.pop(worker), outcome is Outcome.HELD))
    except KeyboardInterrupt:
        for worker in busy:
            worker.interrupt()
        for worker in busy:
            worker.finish()
        raise
    finally:
        for worker in workers:
            worker.stop(at_once=worker in busy)
