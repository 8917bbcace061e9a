"""Runs jobs on this machine: in a worker process for each slot, or in this one."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import wait

from zerog_bench.errors import UsageError
from zerog_bench.execution.jobs import Job
from zerog_bench.execution.running import Outcome, run_job
from zerog_bench.execution.transport import warn_of_live_jobs, worker_key
from zerog_bench.execution.worker import Worker, WorkerFailed
from zerog_bench.system.hardware import Hardware, HardwareRequest, choose_hardware, device_names

log = logging.getLogger(__name__)


class InProcessExecutor:
    """Runs one job after another in this process, with all of its state and its debugger."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware

    def run(self, jobs: Sequence[Job]) -> Iterator[Job]:
        for job in jobs:
            log.info("Running %s", job)
            while run_job(job, self._hardware) is Outcome.CUT_SHORT:
                log.info("Going on with the other cells of %s", job)
            yield job


class LocalExecutor:
    """Runs jobs in workers. With a single one, a live job runs in this process instead."""

    def __init__(self, device: str, precision: str, token_budget: int | None, jobs: int) -> None:
        if jobs < 1:
            raise UsageError("--jobs must be at least 1.")
        devices = device_names(device, precision)
        if precision == "bf16" or devices[0].startswith("cuda"):
            choose_hardware(device, precision)  # Refuses missing hardware before any download.
        self._hardware = [
            HardwareRequest(name, precision, token_budget, jobs) for name in devices * jobs
        ]

    def run(self, jobs: Sequence[Job]) -> Iterator[Job]:
        if len(self._hardware) > 1:
            warn_of_live_jobs(jobs)
            yield from self._in_workers(jobs)
            return
        yield from self._in_workers([job for job in jobs if not job.is_live])
        if live := [job for job in jobs if job.is_live]:
            yield from InProcessExecutor(self._hardware[0].choose()).run(live)

    def _in_workers(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Yield each job as it ends. One that another run holds is put off, then waited for."""
        queue = deque((job, False) for job in jobs)
        slots = [_Slot(hardware) for hardware in self._hardware]
        try:
            while queue or any(slot.job for slot in slots):
                slot = next((slot for slot in slots if queue and not slot.job), None)
                if slot:
                    outcome = slot.start(*queue.popleft())
                else:
                    busy = {
                        slot.worker.connection: slot for slot in slots if slot.job and slot.worker
                    }
                    ready = wait(list(busy))
                    slot = next(slot for connection, slot in busy.items() if connection in ready)
                    outcome = slot.receive()
                if outcome in (Outcome.FINISHED, Outcome.FAILED):
                    yield slot.release(outcome)
                elif outcome:
                    queue.append((slot.release(outcome), outcome is Outcome.HELD))
        except KeyboardInterrupt:
            working = [slot.worker for slot in slots if slot.job and slot.worker]
            for worker in working:
                worker.interrupt()
            for worker in working:
                worker.finish()
            raise
        finally:
            for slot in slots:
                slot.stop_worker()


@dataclass
class _Slot:
    """A place on a device. Its worker is kept until a cell fails or another plugin follows."""

    hardware: HardwareRequest
    worker: Worker | None = None
    job: Job | None = None

    def start(self, job: Job, is_held: bool) -> Outcome | None:
        log.info("Waiting for another run: %s" if is_held else "Running %s", job)
        if self.worker and self.worker.key != worker_key(job):
            self.stop_worker()
        self.job, self.worker = job, self.worker or Worker(self.hardware, worker_key(job))
        try:
            self.worker.submit(job, wait=is_held)
        except WorkerFailed as error:
            return self._fail(error)
        return None

    def receive(self) -> Outcome | None:
        assert self.worker is not None
        try:
            return self.worker.receive()
        except WorkerFailed as error:
            return self._fail(error)

    def release(self, outcome: Outcome) -> Job:
        assert self.job is not None
        job, self.job = self.job, None
        if outcome in (Outcome.FAILED, Outcome.CUT_SHORT):
            self.stop_worker()
        return job

    def stop_worker(self) -> None:
        if self.worker:
            self.worker.stop(at_once=self.job is not None)
        self.worker = None

    def _fail(self, error: WorkerFailed) -> Outcome:
        assert self.job is not None
        self.stop_worker()
        self.job.fail(str(error), only_current=True)
        return Outcome.CUT_SHORT if self.job.unfinished() else Outcome.FAILED
