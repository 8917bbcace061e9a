"""Finds an encoder's files, by name or folder, and names their content. No model is loaded."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from zerog_bench.errors import Unavailable
from zerog_bench.system.files import Stamp, absolute, digest, file_digest, stamp_of

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 256

DOWNLOAD_BYTES = {
    DEFAULT_ENCODER: 91_000_000,
    "sentence-transformers/all-mpnet-base-v2": 438_000_000,
    "google-bert/bert-base-uncased": 440_000_000,
    "FacebookAI/roberta-base": 499_000_000,
    "intfloat/e5-small-v2": 133_000_000,
    "intfloat/e5-base-v2": 438_000_000,
}
"""The weights of the built-in suites' encoders, so that a dry run needs no network to tell."""

_SETUP = ["*.json", "*.txt", "*.model", "*.jinja"]
_CODE = ["*.py"]
_WEIGHTS = ("*.safetensors", "*pytorch_model*.bin")
"""The first kind that a folder has is the one that is loaded."""
_MODULES = ["[0-9]*_*", "*_[0-9]*_*"]
"""The folders of sentence-transformers' modules, such as `2_Dense` and `query_0_Transformer`."""
_VOCABULARY = ["tokenizer.json", "vocab.*", "*.model"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]


@dataclass(frozen=True)
class EncoderFiles:
    """An encoder on disk."""

    name: str
    folder: Path
    revision: str
    """A hash of the content, so that a copy in a folder equals its download."""
    max_tokens: int | None = None
    """The longest text that the model declares that it reads."""
    trust_remote_code: bool = False
    further: tuple["EncoderFiles", ...] = ()
    """Where a method has several encoders, those after this one."""

    @property
    def with_further(self) -> tuple["EncoderFiles", ...]:
        return (self, *self.further)

    def tokens_read(self, asked: int) -> int:
        return min(asked, self.max_tokens or asked)

    def joint_revision(self, max_tokens: int) -> str:
        """A hash of all the encoders, and of any limit of theirs that cuts texts shorter."""
        revisions = [files.revision for files in self.with_further]
        limits = [n for one in self.with_further if (n := one.tokens_read(max_tokens)) < max_tokens]
        return digest([*revisions, *limits]) if self.further or limits else self.revision


def one_spelling(name: str) -> str:
    """A folder's path from the working folder if it lies there, and otherwise from the root."""
    if not os.path.isdir(os.path.expanduser(name)):  # noqa: PTH111, PTH112 (any text may come)
        return name
    folder = absolute(Path(name).expanduser())
    is_inside = folder.is_relative_to(Path.cwd()) and folder != Path.cwd()
    return str(folder.relative_to(Path.cwd()) if is_inside else folder)


def find_encoder(
    name: str, *, download: bool = True, trust_remote_code: bool = False
) -> EncoderFiles:
    """The files in the folder `name`, or else of that model on the hub. Raises `Unavailable`."""
    folder, setup = Path(name).expanduser(), _SETUP + _CODE if trust_remote_code else _SETUP
    if not folder.is_dir():
        folder = _from_hub(name, setup, download)
    weights = _weights(folder)
    try:
        is_model = (folder / "modules.json").exists() or "model_type" in json.loads(
            (folder / "config.json").read_bytes()
        )
    except (OSError, ValueError):
        is_model = False
    # Without its files, transformers would make up a tokenizer to which every word is unknown.
    if not (is_model and weights and _matching(folder, _VOCABULARY)):
        raise Unavailable(
            f"The encoder '{name}' is not a saved model: it needs a config.json, its weights "
            "and its tokenizer's files."
        )
    content = {}
    for file in weights + _matching(folder, setup):
        content[file.relative_to(folder).as_posix()] = _hash(file.absolute(), stamp_of(file))
    return EncoderFiles(name, folder.absolute(), digest(content), _limit(folder), trust_remote_code)


def _limit(folder: Path) -> int | None:
    """The model's declared length. As in sentence-transformers, the tokenizer's comes second."""
    for pattern, key in (
        ("sentence_*_config.json", "max_seq_length"),
        ("tokenizer_config.json", "model_max_length"),
    ):
        for file in _matching(folder, [pattern]):
            with suppress(ValueError, TypeError, KeyError, OverflowError):
                return int(json.loads(file.read_bytes())[key])
    return None


@cache
def _hash(file: Path, stamp: Stamp | None) -> str:
    return file_digest(file)


def _with_modules(folder: Path) -> list[Path]:
    return [folder, *(path for name in _MODULES for path in folder.glob(name) if path.is_dir())]


def _matching(folder: Path, patterns: list[str]) -> list[Path]:
    return [file for part in _with_modules(folder) for p in patterns for file in part.glob(p)]


def _weights(folder: Path) -> list[Path]:
    found: list[Path] = []
    for part in _with_modules(folder):
        found += list(part.glob(_WEIGHTS[0])) or part.glob(_WEIGHTS[1])
    return found


def _from_hub(name: str, setup: list[str], download: bool) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class OnlyWhenSlow(tqdm):
        """The hub would draw its bars even when it has nothing to fetch."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"delay": 2})

    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        raise Unavailable(f"The encoder '{name}' is neither a folder nor a model's name.")
    for weights in _WEIGHTS:
        try:
            folder = Path(
                snapshot_download(
                    name,
                    allow_patterns=[*setup, weights, f"*_Dense/{_WEIGHTS[1]}"],
                    ignore_patterns=_OTHER_RUNTIMES,
                    local_files_only=not download,
                    tqdm_class=OnlyWhenSlow,
                )
            )
        except Exception as error:  # The hub passes on its HTTP client's own errors too.
            raise Unavailable(
                f"The encoder '{name}' is not a folder, and cannot be downloaded from "
                f"https://huggingface.co/{name} ({type(error).__name__}). Check the name and the "
                "network, or name another model or a folder with --set encoder=… "
                "(for one method, --set METHOD.encoder=…)."
            ) from error
        if _matching(folder, [weights]):
            break
    return folder
