"""An OpenAI-compatible service. The `openai` library does the calls, and their retries."""

import logging
import os
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock
from pydantic import AliasPath, BaseModel, Field, ValidationError

from zerog_bench.errors import UsageError
from zerog_bench.models.language.messages import Question
from zerog_bench.models.language.replies import Reply, read_reply, reply_path, write_reply
from zerog_bench.system.console import progress_bar
from zerog_bench.system.secrets import redact

log = logging.getLogger(__name__)

KEY = "LLM_API_KEY"
CONCURRENCY = "ZEROG_BENCH_LLM_CONCURRENCY"
_TIMEOUT_SECONDS = 600
_FIRST_RETRIES = 2  # A wrong address should show at once.
_RETRIES = 10  # With the library's pauses, these outlast a rate limit's minute.


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Completion(BaseModel):
    """The library passes on whatever a server sent, unchecked."""

    message: _Message = Field(validation_alias=AliasPath("choices", 0, "message"))
    ending: str | None = Field(None, validation_alias=AliasPath("choices", 0, "finish_reason"))
    prompt_tokens: int | None = Field(None, validation_alias=AliasPath("usage", "prompt_tokens"))
    reply_tokens: int | None = Field(None, validation_alias=AliasPath("usage", "completion_tokens"))


@dataclass(frozen=True)
class Service:
    url: str
    model: str
    options: Mapping[str, Any]
    """The request's other fields, such as `temperature`."""

    def replies(self, questions: Sequence[Question]) -> list[Reply]:
        """Only the questions that the cache lacks are sent, each once."""
        paths = {one: reply_path(self.url, self._request(one)) for one in questions}
        found = {one: reply for one, path in paths.items() if (reply := read_reply(path))}
        if missing := {one: path for one, path in paths.items() if one not in found}:
            log.info("Calls to %s: %d, and %d cached replies", self.model, len(missing), len(found))
            found |= self._ask_all(missing)
        return [found[question] for question in questions]

    def _request(self, question: Question) -> dict[str, Any]:
        return {"model": self.model, "messages": question.messages, "extra_body": self.options}

    def _ask_all(self, missing: Mapping[Question, Path]) -> dict[Question, Reply]:
        import openai

        first, *rest = missing
        at_once = min(_concurrency(), len(missing))
        timeout = openai.Timeout(_TIMEOUT_SECONDS, connect=10)
        client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key(),
            timeout=timeout,
            max_retries=_RETRIES,
            default_headers=self._headers(),
        )
        pool = ThreadPoolExecutor(at_once)
        try:
            with progress_bar("asking", len(missing)) as advance:
                impatient = client.with_options(max_retries=_FIRST_RETRIES)
                found = {first: self._ask(impatient, first, missing[first], 1)}
                advance(1)
                calls = {pool.submit(self._ask, client, q, missing[q], at_once): q for q in rest}
                for call in as_completed(calls):
                    found[calls[call]] = call.result()
                    advance(1)
        except (openai.APIError, _NoCompletion) as error:
            raise UsageError(
                f"The service at {self.url} {redact(_fault(error))} The replies so far are kept, "
                "and the same command asks only for the rest."
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)  # After an error, the calls under way still finish.
            client.close()
        return found

    def _ask(self, client: Any, question: Question, path: Path, at_once: int) -> Reply:
        """Under a lock, since another job may be about to pay for the same question."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock := path.with_suffix(".lock")):
            if not (reply := read_reply(path)):
                start = time.perf_counter()
                reply = self._call(client, question)
                reply.seconds = (time.perf_counter() - start) / at_once
                write_reply(path, reply)
        with suppress(OSError):
            lock.unlink()
        return reply

    def _call(self, client: Any, question: Question) -> Reply:
        import openai

        try:
            response = client.chat.completions.with_raw_response.create(**self._request(question))
        except openai.BadRequestError as error:
            if error.code == "content_filter":  # A refusal of this one text is an abstention.
                return Reply(text="")
            raise
        with suppress(ValidationError):
            completion = _Completion.model_validate_json(response.content)
            if completion.ending != "error":
                return Reply(
                    text=completion.message.text,
                    is_cut=completion.ending == "length",
                    prompt_tokens=completion.prompt_tokens,
                    reply_tokens=completion.reply_tokens,
                )
        raise _NoCompletion(response.text)

    @property
    def _is_openai(self) -> bool:
        return urlsplit(self.url)[:2] == ("https", "api.openai.com")

    def _key(self) -> str:
        """A suite may name any address, so OpenAI's key goes to OpenAI alone."""
        for variable in ["OPENAI_API_KEY"] * self._is_openai + [KEY]:
            if key := os.environ.get(variable, "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise UsageError(f"{variable} holds a line break or an odd sign. Set it again.")
                return key
        return "none"  # The library insists on one, and a local server ignores it.

    def _headers(self) -> dict[str, Any]:
        """Nor does any other service get the headers that the library keeps for OpenAI."""
        import openai

        if self._is_openai:
            return {}
        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = ["OpenAI-Organization", "OpenAI-Project"]
        names += [line.partition(":")[0].strip() for line in custom if ":" in line]
        omitted = {name: openai.omit for name in names if name.lower() != "authorization"}
        return omitted | {"Authorization": f"Bearer {self._key()}"}


class _NoCompletion(Exception):
    """It holds what the service sent instead."""


def _concurrency() -> int:
    given = os.environ.get(CONCURRENCY, "").strip() or "8"
    if not (given.isdecimal() and int(given)):
        raise UsageError(f"{CONCURRENCY} is '{given}'. Give a number of calls at once, from 1.")
    return int(given)


def _fault(error: Exception) -> str:
    import openai

    match error:
        case openai.APIStatusError(status_code=status):
            advice = {
                401: f" Check its key, in the environment variable {KEY}.",
                404: " Check the model's name, and that the url ends as the service's does, "
                "usually in /v1.",
                429: f" Set {CONCURRENCY} below {_concurrency()}, or wait.",
            }
            return f"answered {status}: {_excerpt(error.response.text)}.{advice.get(status, '')}"
        case openai.APITimeoutError():
            return "did not answer in time."
        case openai.APIConnectionError():
            return "cannot be reached."
    return f"sent something that is not a chat completion: {_excerpt(str(error))}."


def _excerpt(body: str) -> str:
    return " ".join(redact(body).split())[:300] or "nothing"
