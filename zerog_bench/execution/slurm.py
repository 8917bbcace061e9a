"""Sends jobs to a Slurm cluster as one job array, through submitit."""

import logging
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import count
from typing import Any

from zerog_bench.errors import UsageError
from zerog_bench.execution.jobs import Job
from zerog_bench.execution.running import preempted, run_job
from zerog_bench.execution.transport import PickledJob, warn_of_live_jobs
from zerog_bench.planning.request import Request
from zerog_bench.system.console import log_to_stderr
from zerog_bench.system.hardware import Hardware

log = logging.getLogger(__name__)

_CLUSTER = "slurm"
_MOST_TIME_OUTS = 20
_QUEUE_SECONDS = 30
_WARNING_SECONDS = 30  # Before the time limit, Slurm signals the job, which requeues itself.
_FINAL_STATES = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "TIMEOUT"),
    *("FINISHED", "INTERRUPTED"),  # Those of submitit's local stand-in for a cluster.
)


@dataclass(frozen=True, kw_only=True)
class Slurm:
    """What each fit asks of the cluster."""

    partition: str | None = None
    gpus: int = 0
    minutes: int = 240
    cpus: int = 2
    memory_gb: int | None = None
    account: str | None = None


@dataclass(frozen=True)
class _OnNode:
    """What a cluster node runs. It chooses the hardware, since the submitting host has other."""

    hardware: Hardware

    def __call__(self, pickled: PickledJob) -> None:
        log_to_stderr()
        run_job(pickled.open(), self.hardware)

    def checkpoint(self, pickled: PickledJob) -> Any:
        """submitit calls this on pre-emption and time-out. The job finds its own checkpoint."""
        from submitit.helpers import DelayedSubmission

        preempted.set()
        return DelayedSubmission(self, pickled)


def check_slurm(slurm: Slurm, request: Request) -> None:
    """Refuse what cannot be submitted, before anything is downloaded."""
    if len(request.hardware) > 1 or request.debug:
        raise UsageError(
            "On a cluster each fit is a job of its own, with one device. Leave out --jobs and "
            "--debug, and use --device auto or cuda."
        )
    if slurm.gpus < 0 or min(slurm.minutes, slurm.cpus) < 1:
        raise UsageError("A Slurm job needs at least one minute and one CPU, and 0 or more GPUs.")
    if find_spec("submitit") is None:
        raise UsageError('--executor slurm needs submitit: pip install ".[slurm]" in the checkout.')
    if _CLUSTER == "slurm" and not shutil.which("sbatch"):
        raise UsageError("--executor slurm needs Slurm's sbatch, which is not on the PATH.")
    if "%" in str(request.store.folder.absolute()):  # To submitit it starts a placeholder.
        raise UsageError("Slurm cannot log to a path with a % in it: choose another --out.")


def run_on_slurm(jobs: Sequence[Job], request: Request, slurm: Slurm) -> Iterator[Job]:
    """Submit the jobs, and yield each as it ends."""
    warn_of_live_jobs(jobs)
    running = dict(zip(_submit(jobs, request.hardware[0], slurm), jobs, strict=True))
    log.info("Submitted %d jobs; their logs are in %s", len(jobs), request.store.folder / "slurm")
    seconds = count(1)
    try:
        while running:
            time.sleep(1)
            # submitit learns of a killed job from sacct, which needs an accounting database.
            queued = _queued() if next(seconds) % _QUEUE_SECONDS == 0 else None
            for one in list(running):
                if _has_ended(one) or (queued is not None and one.job_id not in queued):
                    job = running.pop(one)
                    for record in (job.store.read(planned.cell) for planned in job.cells):
                        if record and job.is_new(record):
                            job.announce(record)
                    job.fail(f"Slurm job {one.job_id} ended early: see {one.paths.stderr}.")
                    yield job
    finally:
        for submitted in running:
            submitted.cancel(check=False)


def _submit(jobs: Sequence[Job], hardware: Hardware, slurm: Slurm) -> list[Any]:
    import submitit

    if slurm.gpus and hardware.device == "auto":  # It must not fall back to its CPUs unseen.
        hardware = replace(hardware, device="cuda")
    executor = submitit.AutoExecutor(
        jobs[0].store.folder / "slurm", cluster=_CLUSTER, slurm_max_num_timeout=_MOST_TIME_OUTS
    )
    asked = {
        "slurm_partition": slurm.partition,
        "slurm_account": slurm.account,
        "gpus_per_node": slurm.gpus,
        "mem_gb": slurm.memory_gb,
    }
    executor.update_parameters(
        name="zerog-bench",
        timeout_min=slurm.minutes,
        cpus_per_task=slurm.cpus,
        slurm_signal_delay_s=_WARNING_SECONDS,
        **{key: value for key, value in asked.items() if value},
    )
    try:
        return list(executor.map_array(_OnNode(hardware), [PickledJob.of(job) for job in jobs]))
    except submitit.core.utils.FailedJobError as error:
        raise UsageError(f"Slurm refused the jobs: {str(error).strip()}") from error


def _queued() -> set[str] | None:
    """The user's waiting and running jobs. None where Slurm does not answer."""
    if _CLUSTER != "slurm":
        return None
    command = ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    return None if answer.returncode else set(answer.stdout.split())


def _has_ended(submitted: Any) -> bool:
    """Whether a job is over. submitit says so of any state that it lacks, even `SUSPENDED`."""
    return bool(
        submitted.done()
        and (submitted.paths.result_pickle.exists() or submitted.state.startswith(_FINAL_STATES))
    )
