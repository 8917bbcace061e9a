"""Spares the user the wait for the same error in every fit."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from filelock import Timeout

from zerog_bench.execution.jobs import Job
from zerog_bench.execution.records import new_record
from zerog_bench.results.merging import grouped
from zerog_bench.results.record import Record

log = logging.getLogger(__name__)


class RepeatedFailures:
    """Skips a row's fits once one error has failed two of them, and none has had another outcome.

    Unless those two had different sources, only the further seeds of their sources are skipped.
    """

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._waiting = grouped((job for job in jobs if job.sources), lambda job: job.row)
        self._errors: dict[Job, set[str | None]] = {}
        """Of each job that was tried. Empty unless all its cells failed."""

    def note(self, ended: Job, records: Sequence[Record]) -> None:
        waiting = self._waiting.get(ended.row, [])
        if ended not in waiting:
            return
        waiting.remove(ended)
        has_failed = all(record.status == "failed" for record in records)
        self._errors[ended] = {record.reason for record in records if has_failed}
        tried = [job for job in self._errors if job.row == ended.row]
        if len(tried) < 2 or not (
            common := set.intersection(*map(self._errors.__getitem__, tried))
        ):
            return
        sources = {job.sources for job in tried}
        reason = f"Not tried, after this error in {len(tried)} fits: {min(map(str, common))}"
        for job in [job for job in waiting if len(sources) > 1 or job.sources in sources]:
            with suppress(Timeout), job.lock().acquire(blocking=False):  # It may be running.
                for planned in job.unfinished():
                    job.store.write(new_record(planned, "skipped", reason=reason))
                log.warning("Skipping %s, since two fits have had that error.", job)
                waiting.remove(job)
