"""One call to an OpenAI-compatible address: its key, its retries, and what the response means.

The `openai` library makes each attempt. Its own retries cannot be stopped, and see no fault in a
response with the status 200.
"""

import os
import re
import threading
from collections.abc import Mapping
from itertools import count
from random import SystemRandom
from typing import Any
from urllib.parse import urlsplit

from pydantic import AliasPath, BaseModel, Field, ValidationError

from zerog_bench.errors import UsageError
from zerog_bench.models.language.replies import Reply
from zerog_bench.system.secrets import redact

KEY = "LLM_API_KEY"
CONCURRENCY = "ZEROG_BENCH_LLM_CONCURRENCY"
_TIMEOUT_SECONDS = 600
_FIRST_RETRIES = 2  # A wrong address should show at once.
_PAUSES = (0.5, 1, 2, 4, 8, 16, 16, 16, 30, 30)  # They outlast a rate limit's minute.
_LONGEST_PAUSE = 120
_KEPT = "The replies so far are kept, and the same command asks only for the rest."

_REFUSED_TEXT = re.compile(
    r"content[_ ](?:filter|policy|management)|invalid_prompt|prohibited_content|moderation"
    r"|(?:input|prompt) was flagged|data_inspection_failed|content exists risk"
    r"|context[_ ](?:length|size|window)|(?:prompt|input)\b.{0,30} too long|maximum model length"
    r"|input token count|string_above_max_length|inputs`? (?:tokens|must have less)",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(
    r"account|organi[sz]ation|api.key|suspended|banned|deactivated", re.IGNORECASE
)
_FILTERED = re.compile(r"filter|safety|prohibited|recitation|blocklist|spii|refusal|sensitive")
_BROKEN_OFF = re.compile(r"abort|error|cancel|timeout|insufficient")
_FINISHED = re.compile(r"stop|eos|end_turn|length|max_tokens|call|other")


class Fault(Exception):
    """A call that brought no reply. Its text goes on from "The service"."""

    def __init__(self, text: str, status: int = 0, *, may_pass: bool = False) -> None:
        super().__init__(text)
        self.status, self.may_pass = status, may_pass

    def is_about(self, *words: str) -> bool:
        return self.status in (400, 422) and any(word in str(self).lower() for word in words)


class Client:
    """A connection that several threads share. Once `stopped` is set, it sends nothing more."""

    def __init__(self, url: str) -> None:
        import openai

        self._url = url
        self.stopped = threading.Event()
        self._has_answered = self._refuses_temperature = False
        is_openai = urlsplit(url)[:2] == ("https", "api.openai.com")
        # A suite may name any address, so OpenAI's key and headers go to OpenAI alone.
        variables = ["OPENAI_API_KEY", KEY] if is_openai else [KEY]
        self._variable = next((v for v in variables if os.environ.get(v, "").strip()), variables[0])
        # The library insists on a key, and a local server ignores it.
        key = os.environ.get(self._variable, "").strip() or "none"
        if not (key.isascii() and key.isprintable()):
            raise UsageError(f"{self._variable} holds a line break or an odd sign. Set it again.")
        self._library = openai.OpenAI(
            base_url=url,
            api_key=key,
            timeout=openai.Timeout(_TIMEOUT_SECONDS, connect=10),
            max_retries=0,
            default_headers={} if is_openai else _without_openais_headers(key),
        )

    def close(self) -> None:
        self._library.close()

    def reply(self, request: Mapping[str, Any]) -> Reply | None:
        """The reply to a request, or None if the client was stopped first. Raises `UsageError`."""
        for attempt in count():
            if self.stopped.is_set():
                break
            options, headers = dict(request["extra_body"]), {}
            if is_dropped := self._refuses_temperature:
                del options["temperature"]
            try:
                response = self._send({**request, "extra_body": options})
                self._has_answered, headers = True, response.headers
                reply = _reply_in(response.status_code, response.text)
                return reply.model_copy(update={"without_temperature": is_dropped})
            except Fault as fault:
                retries = len(_PAUSES) if self._has_answered else _FIRST_RETRIES
                if fault.is_about("temperature") and options.get("temperature") == 0:
                    self._refuses_temperature = True
                elif fault.may_pass and attempt < retries:
                    self.stopped.wait(_pause(attempt, headers))
                else:
                    parts = [f"The service at {self._url} {fault}", self.advice(fault), _KEPT]
                    raise UsageError(" ".join(filter(None, parts))) from None
        return None

    def advice(self, fault: Fault) -> str:
        """The way out of a fault, as a sentence, where one is known."""
        if fault.is_about("max_completion_tokens"):
            return "In the setting `request`, give max_completion_tokens in place of max_tokens."
        if fault.is_about("temperature"):
            return "Set the method's `temperature` to none."
        if fault.is_about("system role", "system message", "'system'", "roles must alternate"):
            return "Set the method's `system_role` to false."
        return {
            401: f"Check its key, in the environment variable {self._variable}.",
            402: "The account has used up its credit or quota. Add to it.",
            403: f"Check that the key in {self._variable} may use this model.",
            404: "Check the model's name, and that the url ends as the service's does, usually "
            "in /v1.",
            429: f"Set {CONCURRENCY} below {concurrency()}, or wait.",
        }.get(fault.status, "")

    def _send(self, request: Mapping[str, Any]) -> Any:
        import openai

        try:
            return self._library.chat.completions.with_raw_response.create(**request).http_response
        except openai.APIStatusError as error:
            return error.response
        except openai.APITimeoutError:
            raise Fault("did not answer in time.", may_pass=True) from None
        except openai.APIConnectionError:
            raise Fault("cannot be reached.", may_pass=True) from None


def concurrency() -> int:
    given = os.environ.get(CONCURRENCY, "").strip() or "8"
    if not (given.isdecimal() and int(given)):
        raise UsageError(f"{CONCURRENCY} is '{given}'. Give a number of calls at once, from 1.")
    return int(given)


def _pause(attempt: int, headers: Mapping[str, str]) -> float:
    """The seconds that the service asks for, or else a pause that grows with each attempt."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        asked = headers.get(name, "")
        if asked.replace(".", "", 1).isdecimal() and float(asked):
            return min(float(asked) * unit, _LONGEST_PAUSE)
    return _PAUSES[attempt] * SystemRandom().uniform(1, 1.25)  # The seeded generator is a method's.


def _without_openais_headers(key: str) -> dict[str, Any]:
    import openai

    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    names = ["OpenAI-Organization", "OpenAI-Project"]
    names += [line.partition(":")[0].strip() for line in custom if ":" in line]
    omitted = {name: openai.omit for name in names if name.lower() != "authorization"}
    return omitted | {"Authorization": f"Bearer {key}"}


class _Part(BaseModel):
    type: str
    text: str = ""


def _choice(*path: str) -> Any:
    return Field(None, validation_alias=AliasPath("choices", 0, *path))


class _Completion(BaseModel):
    """The parts of a chat completion that matter. A server may leave out any of them."""

    model: str | None = None
    content: str | list[_Part] | None = _choice("message", "content")
    ending: str | None = _choice("finish_reason")
    error: Any = None
    choice_error: Any = _choice("error")
    prompt_tokens: int | None = Field(None, validation_alias=AliasPath("usage", "prompt_tokens"))
    reply_tokens: int | None = Field(None, validation_alias=AliasPath("usage", "completion_tokens"))

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


def _reply_in(status: int, body: str) -> Reply:
    """The reply that a response holds, which is empty for a refused text. Raises `Fault`."""
    if status >= 300:
        return _refusal(status, body)
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        text = f"sent something that is not a chat completion: {_excerpt(body)}."
        raise Fault(text, status, may_pass=not body.lstrip().startswith("<")) from None
    if error := completion.error or completion.choice_error:
        code = str(error.get("code")) if isinstance(error, dict) else ""
        # OpenRouter has sent its 200 before the model fails, and puts the true status here.
        return _refusal(int(code) if re.fullmatch(r"[45]\d\d", code) else status, body)
    ending = (completion.ending or "").lower()
    is_filtered = bool(_FILTERED.search(ending))
    is_whole = is_filtered or completion.text.strip() or _FINISHED.search(ending)
    if _BROKEN_OFF.search(ending) or not is_whole:
        raise Fault(f"did not finish its reply: {_excerpt(body)}.", status, may_pass=True)
    return Reply(
        text="" if is_filtered else completion.text,
        is_cut="length" in ending or ending == "max_tokens",
        has_ending=bool(ending),
        refusal=ending if is_filtered else "",
        model=redact(completion.model or ""),
        prompt_tokens=completion.prompt_tokens,
        reply_tokens=completion.reply_tokens,
    )


def _refusal(status: int, body: str) -> Reply:
    """The empty reply for an error that concerns one text alone. Any other raises `Fault`."""
    # OpenRouter quotes the text as `flagged_input`, and a text may speak of accounts.
    is_about_text = "flagged_input" in body or (
        _REFUSED_TEXT.search(body) and not _ACCOUNT.search(body)
    )
    if status in (200, 400, 403, 413, 422) and is_about_text:
        return Reply(text="", refusal=_excerpt(body), model="", prompt_tokens=0, reply_tokens=0)
    text = f"answered {status}: {_excerpt(body)}."
    if "insufficient_quota" in body:
        raise Fault(text, 402)  # OpenAI says 429, as for a rate limit, but waiting does not help.
    raise Fault(text, status, may_pass=status in (200, 408, 409, 429) or status >= 500)


def _excerpt(body: str) -> str:
    return " ".join(redact(body).split())[:300] or "nothing"
