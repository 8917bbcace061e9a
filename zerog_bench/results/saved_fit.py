"""A saved fit: a folder with the method's own files, `fit.json`, and a sketch of each source."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, InstanceOf

from zerog_bench.errors import UsageError
from zerog_bench.identity.fingerprint import Fingerprint
from zerog_bench.models.language.usage import Usage
from zerog_bench.results.record import Curve, Training
from zerog_bench.system.files import digest, file_digest

_FILE = "fit.json"


class Reports(BaseModel):
    """What the method said of one fit or prediction, and what the harness measured."""

    figures: dict[str, Any] = {}
    parameters: tuple[int, int] | None = None
    loops: list[Training] = []
    curves: dict[str, Curve] = {}
    usage: InstanceOf[Usage] = Field(default_factory=Usage, exclude=True)
    seconds: float = 0
    peak_memory_bytes: int = 0
    hardware: str | None = None
    """What the seconds and the memory were measured on. None where they were not measured."""


class SavedFit(BaseModel):
    """The content of `fit.json`."""

    method: str
    settings: dict[str, Any]
    encoder: str | None
    encoder_revision: str | None
    max_tokens: int
    prefix: str = ""
    seed: int
    sources: dict[str, str]
    """The content of each graph that it was trained on, also through a fit that it started from."""
    fingerprint: Fingerprint | None = None
    """None in a fit of format 1."""
    reports: Reports | None = None
    """None in a fit from before version 0.3, which has no sketches either."""
    asked_language_model: bool = False
    files: str = ""
    """A hash of the other files, so that damaged weights are never used."""
    folder: Path = Field(Path(), exclude=True)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Raises `UsageError` for a folder without a fit."""
        try:
            fit = cls.model_validate_json((folder / _FILE).read_bytes())
        except (OSError, ValueError) as error:
            inner = sorted(path.parent for path in folder.glob(f"*/{_FILE}"))
            way_out = f"Did you mean {inner[0]}?" if inner else "`run` keeps its fits in OUT/fits."
            raise UsageError(f"{folder} holds no saved fit, with its {_FILE}. {way_out}") from error
        return fit.model_copy(update={"folder": folder})

    def check_files(self) -> None:
        if self.files != _files_digest(self.folder):
            raise UsageError(f"The fit in {self.folder} is damaged: its files have changed.")

    def write(self, folder: Path) -> None:
        """Write `fit.json`, once all the other files are in the folder."""
        text = self.model_copy(update={"files": _files_digest(folder)}).model_dump_json(indent=1)
        (folder / _FILE).write_text(text, encoding="utf-8")
        # safetensors writes files that only their owner can read. This one has the usual mode.
        for file in filter(Path.is_file, folder.rglob("*")):
            if not file.is_symlink():
                shutil.copymode(folder / _FILE, file)

    def sketch_of(self, source: str) -> Path:
        return self.folder / f"{self.sources[source]}.sketch"


def fits_at(paths: Iterable[Path]) -> list[SavedFit]:
    """The saved fits that hold any of these files or folders, or that lie within one."""
    folders = set()
    for path in map(Path.resolve, paths):
        folders |= {*path.parents, *(file.parent for file in path.rglob(_FILE))}
    fits = []
    for folder in sorted(folder for folder in folders if (folder / _FILE).exists()):
        with suppress(UsageError):  # Another program may have a file of that name.
            fits.append(SavedFit.read(folder))
    return fits


def _files_digest(folder: Path) -> str:
    files = (file for file in folder.glob("[!.]*") if file.name not in (_FILE, "README.md"))
    return digest({file.name: file_digest(file) for file in files})
