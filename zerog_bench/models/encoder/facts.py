"""What only a loaded model can tell, kept in the cache so that it need not be loaded again."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.system.files import cache_dir, digest, write_text
from zerog_bench.version import HARNESS

Pooling = Literal["model", "first", "mean", "last"]
"""The model's own, or else the last hidden state of the first token, of all, or of the last."""


class Facts(BaseModel):
    parameters: int
    max_tokens: int
    blind_poolings: list[Pooling]
    """Those that give one vector to all texts that start alike."""
    is_transformer: bool = True


def read_facts(files: EncoderFiles, max_tokens: int) -> Facts | None:
    try:
        return Facts.model_validate_json(_path(files, max_tokens).read_bytes())
    except (OSError, ValueError):
        return None


def write_facts(files: EncoderFiles, max_tokens: int, facts: Facts) -> None:
    if read_facts(files, max_tokens) != facts:
        write_text(_path(files, max_tokens), facts.model_dump_json())


def _path(files: EncoderFiles, max_tokens: int) -> Path:
    return cache_dir() / "encoders" / f"{digest([files.revision, max_tokens, HARNESS])}.json"
