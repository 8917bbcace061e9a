"""A reply, and its place in the cache, where it is kept from the moment that it arrives."""

from pathlib import Path

from pydantic import BaseModel

from zerog_bench.system.files import cache_dir, digest, write_text


class Reply(BaseModel):
    text: str
    is_cut: bool = False
    """It ran out of tokens."""
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    seconds: float = 0
    """The call's time, divided by the number of calls that ran at once."""


def reply_path(url: str, request: object) -> Path:
    name = digest([url, request])
    return cache_dir() / "replies" / name[:2] / f"{name}.json"


def read_reply(path: Path) -> Reply | None:
    try:
        return Reply.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def write_reply(path: Path, reply: Reply) -> None:
    write_text(path, reply.model_dump_json())
