"""A model at a service. It answers from the cache where it may, and pays for the rest once."""

import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from zerog_bench.errors import UsageError
from zerog_bench.models.language.client import Client, concurrency
from zerog_bench.models.language.messages import Question
from zerog_bench.models.language.replies import Reply
from zerog_bench.system.console import progress_bar
from zerog_bench.system.files import cache_dir, digest, write_text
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
        found = self._find(questions)
        if self._serving is None:
            self._check_model(found)
        if self._serving and (old := _models(found.values()) - {self._serving}):
            log.warning("%s is now %s, and was %s.", self.model, self._serving, min(old))
            found = self._find(questions)
        self._use(_models(found.values()))
        if len(found) >= _TOO_MANY_REFUSALS and all(reply.refusal for reply in found.values()):
            for question in found:
                self._path(question).unlink(missing_ok=True)
            raise UsageError(
                f"The service at {self.url} refused all {len(found)} texts: "
                f"{found[questions[0]].refusal}. Check the account, or shorten the request."
            )
        return [found[question] for question in questions]

    def doubt_cache(self) -> None:
        """Note a `--rerun`: unfinished replies are asked for again, and the model is checked."""
        write_text(self._rerun_file, "")

    def _find(self, questions: Sequence[Question]) -> dict[Question, Reply]:
        distinct = dict.fromkeys(questions)
        found = {one: reply for one in distinct if (reply := self._cached(one))}
        if missing := [one for one in distinct if one not in found]:
            log.info("Calls to %s: %d, and %d cached replies", self.model, len(missing), len(found))
            found |= self._ask_all(missing)
        return found

    def _cached(self, question: Question) -> Reply | None:
        """The cached reply, unless the question must be asked again."""
        try:
            reply = Reply.model_validate_json(self._path(question).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        if reply.model and self._serving and reply.model != self._serving:
            return None
        if reply.is_cut:  # A reply that reached the request's own limit would only be cut again.
            limit = self.options.get("max_completion_tokens") or self.options.get("max_tokens")
            is_finished = bool(limit) and reply.reply_tokens == limit
        else:
            is_finished = bool(reply.text.strip())
            if not is_finished and reply.model is None:  # Version 0.2 cached outages as empty.
                return None
        if not (is_finished and reply.has_ending) and self._is_doubted(question):
            return None
        return reply

    def _ask_all(self, questions: Sequence[Question]) -> dict[Question, Reply]:
        """Ask in a pool of threads, so that Ctrl-C, which lands in this one, loses no reply."""
        first, *rest = questions
        at_once, found = min(concurrency(), len(questions)), {}
        with (
            closing(Client(self.url)) as client,
            progress_bar("asking", len(questions)) as advance,
            finishing_on_interrupt("Waiting for the calls that are under way."),
        ):
            pool = ThreadPoolExecutor(at_once)
            try:
                for batch, share in (([first], 1), (rest, at_once)):
                    calls = {pool.submit(self._ask, client, one, share): one for one in batch}
                    for call in as_completed(calls):
                        if reply := call.result():
                            found[calls[call]] = reply
                            advance(1)
            finally:
                client.stopped.set()
                pool.shutdown(cancel_futures=True)  # This waits for the calls under way.
        return found

    def _ask(self, client: Client, question: Question, at_once: int) -> Reply | None:
        """Ask and save one question, under a lock, since another job may be about to pay for it."""
        try:
            path = self._path(question)
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(lock := path.with_suffix(".lock")):
                start, reply = time.perf_counter(), self._cached(question)
                if not reply and (reply := client.reply(self._request(question))):
                    reply.seconds = (time.perf_counter() - start) / at_once
                    write_text(path, reply.model_dump_json())
                    self._note_serving(reply)
        except BaseException:
            client.stopped.set()  # At once, or this thread would start its next call.
            raise
        with suppress(OSError):
            lock.unlink()
        return reply

    def _check_model(self, found: Mapping[Question, Reply]) -> None:
        """After `--rerun`, or if cached models differ, ask once to learn which one answers now."""
        question = next((one for one, reply in found.items() if reply.model), None)
        is_mixed = len(self._used | _models(found.values())) > 1
        if question is None or not (is_mixed or all(map(self._is_doubted, found))):
            return
        cached_model = found[question].model
        try:
            with closing(Client(self.url)) as client:
                if reply := client.reply(self._request(question)):
                    self._note_serving(reply)
        except UsageError as error:
            self._serving = ""
            log.warning("The cached replies of %s are used unchecked. %s", cached_model, error)
        if self._serving == cached_model:
            self._path(question).touch()  # So the next job does not check again.

    def _note_serving(self, reply: Reply) -> None:
        if reply.model:
            self._serving = reply.model
            self._use({reply.model})

    def _use(self, models: set[str]) -> None:
        self._used |= models
        if len(self._used) > 1:
            raise UsageError(
                f"Several models have answered as {self.model}: {', '.join(sorted(self._used))}. "
                "Have the service keep to one, and add --rerun, which asks again for the others' "
                "replies."
            )

    def _is_doubted(self, question: Question) -> bool:
        """Whether its cached reply is older than the last `--rerun`."""
        with suppress(FileNotFoundError):
            return self._path(question).stat().st_mtime_ns < self._rerun_file.stat().st_mtime_ns
        return False

    @property
    def _rerun_file(self) -> Path:
        return reply_path(self.url, self.model).with_suffix(".rerun")

    def _request(self, question: Question) -> dict[str, Any]:
        messages = question.messages(self.system_role)
        return {"model": self.model, "messages": messages, "extra_body": self.options}

    def _path(self, question: Question) -> Path:
        return reply_path(self.url, self._request(question))


def reply_path(url: str, request: object) -> Path:
    name = digest([url, request])
    return cache_dir() / "replies" / name[:2] / f"{name}.json"


def _models(replies: Iterable[Reply]) -> set[str]:
    return {reply.model for reply in replies if reply.model}
