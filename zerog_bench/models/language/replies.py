"""A reply, and its place in the cache, where it is kept from the moment that it arrives."""

from pathlib import Path

from pydantic import BaseModel

from zerog_bench.system.files import cache_dir, digest, write_text


class Reply(BaseModel):
    text: str
    is_cut: bool = False
    """It ran out of tokens."""
    has_ending: bool = True
    """False where the service did not say how it ended, so that it may have broken off."""
    refusal: str = ""
    """What the service said, if it refused this text."""
    model: str | None = None
    """As the service named it. None in a recording, and in a reply that version 0.2 cached."""
    without_temperature: bool = False
    """The model refused the temperature 0, and was asked with none."""
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    seconds: float = 0
    """The call's time, divided by the number of calls that ran at once."""

    @property
    def is_empty(self) -> bool:
        return not self.text.strip()


def reply_path(url: str, request: object) -> Path:
    name = digest([url, request])
    return cache_dir() / "replies" / name[:2] / f"{name}.json"


def read_reply(path: Path) -> Reply | None:
    try:
        reply = Reply.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    may_be_outage = reply.model is None and reply.is_empty and not reply.is_cut
    return None if may_be_outage else reply  # Version 0.2 cached an outage as an empty reply.


def write_reply(path: Path, reply: Reply) -> None:
    write_text(path, reply.model_dump_json())
