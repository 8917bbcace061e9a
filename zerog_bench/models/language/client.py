"""Calls to an OpenAI-compatible address: its key, the retries, and the advice after a fault.

The `openai` library makes each attempt. Its own retries cannot be stopped, and see no fault in a
response with the status 200.
"""

import os
import threading
from collections.abc import Mapping
from itertools import count
from random import SystemRandom
from typing import Any
from urllib.parse import urlsplit

from zerog_bench.errors import UsageError
from zerog_bench.models.language.replies import Reply
from zerog_bench.models.language.responses import Fault, reply_in

KEY = "LLM_API_KEY"
CONCURRENCY = "ZEROG_BENCH_LLM_CONCURRENCY"
_TIMEOUT_SECONDS = 600
_FIRST_RETRIES = 2  # A wrong address should show at once.
_PAUSES = (0.5, 1, 2, 4, 8, 16, 16, 16, 30, 30)  # They outlast a rate limit's minute.
_LONGEST_PAUSE = 120


class Client:
    """A connection that several threads share. Once `stopped` is set, it sends nothing more."""

    def __init__(self, url: str) -> None:
        import openai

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
        """The reply to a request, or None if the client was stopped first. Raises `Fault`."""
        for attempt in count():
            if self.stopped.is_set():
                break
            options, headers = dict(request["extra_body"]), {}
            if is_dropped := self._refuses_temperature:
                del options["temperature"]
            try:
                response = self._send({**request, "extra_body": options})
                self._has_answered, headers = True, response.headers
                reply = reply_in(response.status_code, response.text)
                return reply.model_copy(update={"without_temperature": is_dropped})
            except Fault as fault:
                if _is_about(fault, "temperature") and options.get("temperature") == 0:
                    self._refuses_temperature = True
                elif fault.may_pass and attempt < self._retries:
                    self.stopped.wait(_pause(attempt, headers))
                else:
                    raise
        return None

    def advice(self, fault: Fault) -> str:
        """The way out of a fault, as a sentence, where one is known."""
        if _is_about(fault, "max_completion_tokens"):
            return "In the setting `request`, give max_completion_tokens in place of max_tokens."
        if _is_about(fault, "temperature"):
            return "Set the method's `temperature` to none."
        if _is_about(fault, "system role", "system message", "'system'", "roles must alternate"):
            return "Set the method's `system_role` to false."
        return {
            401: f"Check its key, in the environment variable {self._variable}.",
            402: "The account has used up its credit or quota. Add to it.",
            403: f"Check that the key in {self._variable} may use this model.",
            404: "Check the model's name, and that the url ends as the service's does, usually "
            "in /v1.",
            429: f"Set {CONCURRENCY} below {concurrency()}, or wait.",
        }.get(fault.status, "")

    @property
    def _retries(self) -> int:
        return len(_PAUSES) if self._has_answered else _FIRST_RETRIES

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


def _is_about(fault: Fault, *words: str) -> bool:
    return fault.status in (400, 422) and any(word in str(fault).lower() for word in words)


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
