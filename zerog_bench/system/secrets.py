"""Keeps the environment's secrets out of records."""

import os
import re
from typing import Any

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)", re.IGNORECASE)
_SHORTEST = 8  # A shorter value, such as "true", is a switch and would match ordinary text.
_asked_for: set[str] = set()


def remember_secret(variable: str) -> None:
    _asked_for.add(variable)


def is_secret(variable: str, value: str) -> bool:
    looks_secret = len(value.strip()) >= _SHORTEST and _SECRET_NAME.search(variable)
    return bool(value.strip() and (looks_secret or variable in _asked_for))


def redact(value: Any) -> Any:
    """A copy of JSON-like data with each secret replaced by its variable's name."""
    if isinstance(value, dict):
        return {redact(key): redact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [redact(item) for item in value]
    if isinstance(value, str):
        for name, secret in sorted(os.environ.items(), key=lambda pair: -len(pair[1])):
            if is_secret(name, secret):
                value = value.replace(secret.strip(), f"<{name}>")
    return value
