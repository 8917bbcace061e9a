"""A model at a service. It answers from the cache where it may, and pays for the rest once."""

import logging
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from zerog_bench.errors import UsageError
from zerog_bench.models.language.client import Client, concurrency
from zerog_bench.models.language.messages import Question
from zerog_bench.models.language.replies import Reply, read_reply, reply_path, write_reply
from zerog_bench.models.language.responses import Fault
from zerog_bench.system.console import progress_bar
from zerog_bench.system.files import write_text
from zerog_bench.system.relay import finishing_on_interrupt

log = logging.getLogger(__name__)

_TOO_MANY_REFUSALS = 5  # So many, and no reply, are the fault of the request and not of the texts.


@dataclass
class Service:
    """A model at an OpenAI-compatible address."""

    url: str
    model: str
    options: Mapping[str, Any]
    """The request's other fields, such as `temperature`."""
    system_role: bool = True
    _serving: str | None = field(default=None, init=False)
    """The model that a live reply has named. It is empty if the service could not be asked."""
    _used: set[str] = field(default_factory=set, init=False)
    """The models whose replies have been handed out."""

    def replies(self, questions: Sequence[Question]) -> list[Reply]:
        """A reply for each question, all from one model. No question is sent twice."""
        paths = {one: reply_path(self.url, self._request(one)) for one in questions}
        found = self._complete(paths)
        if named := {one: reply.model for one, reply in found.items() if reply.model}:
            is_mixed = len(self._used | set(named.values())) > 1
            if self._serving is None and (is_mixed or all(map(self._is_doubted, paths.values()))):
                self._check_model(*next((one, paths[one], name) for one, name in named.items()))
            if self._serving and (old := set(named.values()) - {self._serving}):
                log.warning("%s is now %s, and was %s.", self.model, self._serving, min(old))
                found = self._complete(paths)
        self._use({reply.model for reply in found.values() if reply.model})
        if len(found) >= _TOO_MANY_REFUSALS and all(reply.refusal for reply in found.values()):
            for path in paths.values():
                path.unlink(missing_ok=True)
            raise UsageError(
                f"The service at {self.url} refused all {len(found)} texts: "
                f"{found[questions[0]].refusal}. Check the account, or shorten the request."
            )
        return [found[question] for question in questions]

    def doubt_cache(self) -> None:
        """Note a `--rerun`: unfinished replies are asked for again, and the model is checked."""
        write_text(self._rerun_file, "")

    @property
    def _rerun_file(self) -> Path:
        return reply_path(self.url, self.model).with_suffix(".rerun")

    def _is_doubted(self, path: Path) -> bool:
        with suppress(FileNotFoundError):
            return path.stat().st_mtime_ns < self._rerun_file.stat().st_mtime_ns
        return False

    def _request(self, question: Question) -> dict[str, Any]:
        messages = question.messages(self.system_role)
        return {"model": self.model, "messages": messages, "extra_body": self.options}

    def _cached(self, path: Path) -> Reply | None:
        reply = read_reply(path)
        if reply is None or (reply.model and self._serving and reply.model != self._serving):
            return None
        limit = self.options.get("max_completion_tokens") or self.options.get("max_tokens")
        # A reply that reached the request's own limit would only be cut again.
        is_unfinished = reply.reply_tokens != (limit or -1) if reply.is_cut else reply.is_empty
        return None if (is_unfinished or not reply.has_ending) and self._is_doubted(path) else reply

    def _complete(self, paths: Mapping[Question, Path]) -> dict[Question, Reply]:
        found = {one: reply for one, path in paths.items() if (reply := self._cached(path))}
        if missing := {one: path for one, path in paths.items() if one not in found}:
            log.info("Calls to %s: %d, and %d cached replies", self.model, len(missing), len(found))
            found |= self._ask_all(missing)
        return found

    def _check_model(self, question: Question, path: Path, cached_model: str) -> None:
        """Ask a cached question once more, only to learn which model answers now."""
        try:
            with TemporaryDirectory() as folder:
                self._ask_all({question: Path(folder, path.name)})
        except UsageError as error:
            self._serving = ""
            log.warning("The cached replies of %s are used unchecked. %s", cached_model, error)
        if self._serving == cached_model:
            path.touch()

    def _use(self, models: set[str]) -> None:
        self._used |= models
        if len(self._used) > 1:
            raise UsageError(
                f"Several models have answered as {self.model}: {', '.join(sorted(self._used))}. "
                "Have the service keep to one, and add --rerun, which asks again for the others' "
                "replies."
            )

    def _ask_all(self, missing: Mapping[Question, Path]) -> dict[Question, Reply]:
        """Ask in a pool of threads, so that Ctrl-C, which lands in this one, loses no reply."""
        first, *rest = missing
        at_once, found = min(concurrency(), len(missing)), {}
        with (
            closing(Client(self.url)) as client,
            progress_bar("asking", len(missing)) as advance,
            finishing_on_interrupt("Waiting for the calls that are under way."),
        ):
            pool = ThreadPoolExecutor(at_once)
            try:
                for batch, share in (([first], 1), (rest, at_once)):
                    calls = {pool.submit(self._ask, client, q, missing[q], share): q for q in batch}
                    for call in as_completed(calls):
                        if reply := call.result():
                            found[calls[call]] = reply
                            advance(1)
            except Fault as fault:
                kept = "The replies so far are kept, and the same command asks only for the rest."
                parts = [f"The service at {self.url} {fault}", client.advice(fault), kept]
                raise UsageError(" ".join(filter(None, parts))) from None
            finally:
                client.stopped.set()
                pool.shutdown(cancel_futures=True)  # This waits for the calls under way.
        return found

    def _ask(self, client: Client, question: Question, path: Path, at_once: int) -> Reply | None:
        """Ask and save one question, under a lock, since another job may be about to pay for it."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(lock := path.with_suffix(".lock")):
                start, reply = time.perf_counter(), self._cached(path)
                if not reply and (reply := client.reply(self._request(question))):
                    reply.seconds = (time.perf_counter() - start) / at_once
                    write_reply(path, reply)
                    if reply.model:
                        self._serving = reply.model
                        self._use({reply.model})
        except BaseException:
            client.stopped.set()  # At once, or this thread would start its next call.
            raise
        with suppress(OSError):
            lock.unlink()
        return reply
