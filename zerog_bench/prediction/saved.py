"""The `fit.json` beside a saved fit: what the fit is, and whether it is sound and current."""

import logging
import shutil
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from zerog_bench.errors import UsageError
from zerog_bench.identity.comparison import Difference
from zerog_bench.identity.fingerprint import Fingerprint
from zerog_bench.planning.settings import MethodConfig, as_json, changed_settings, training_settings
from zerog_bench.system.files import digest, file_digest

log = logging.getLogger(__name__)

_FILE = "fit.json"


class FitMetadata(BaseModel):
    """The content of `fit.json`."""

    method: str
    settings: dict[str, Any]
    encoder: str | None
    encoder_revision: str | None
    max_tokens: int
    prefix: str = ""
    seed: int
    sources: dict[str, str]
    fingerprint: Fingerprint | None = None
    """None in a fit of format 1."""
    files: str = ""
    """A hash of the method's own files, so that damaged weights are never used."""

    def is_like(self, other: "FitMetadata", config: MethodConfig) -> bool:
        """Whether the same training was asked for. A setting that one of them lacks is newer."""
        ignored = {"encoder", *config.spec.prediction_settings}
        shared = (self.settings.keys() & other.settings.keys()) - ignored
        added = other.settings.keys() - self.settings.keys() - ignored
        rest = {"encoder", "settings", "fingerprint", "files"}
        return (
            self.model_dump(exclude=rest) == other.model_dump(exclude=rest)
            and all(self.settings[key] == other.settings[key] for key in shared)
            and not added & changed_settings(config.spec, config.settings).keys()
        )

    def changes(self, config: MethodConfig, planned: Fingerprint) -> list[Difference]:
        """How the fit differs from one that would be trained now, under `planned`."""
        if (made := self.fingerprint) is None:
            log.warning("This fit is from an earlier release, which did not record its code.")
            return []

        def of_training(fingerprint: Fingerprint) -> Fingerprint:
            unread = config.spec.prediction_settings
            files = {k: h for k, h in fingerprint.files.items() if k.split(".")[0] not in unread}
            return fingerprint.model_copy(update={"files": files})

        # An encoder is known by its content, whatever a setting calls it.
        both = (self.settings, as_json(config.settings))
        settings = [training_settings(config.spec, one) | {"encoder": None} for one in both]
        return config.code.changes(of_training(made), of_training(planned), settings)


def write_metadata(metadata: FitMetadata, folder: Path) -> None:
    metadata = metadata.model_copy(update={"files": _files_digest(folder)})
    (folder / _FILE).write_text(metadata.model_dump_json(indent=1), encoding="utf-8")
    # safetensors writes files that only their owner can read. This one has the user's usual mode.
    for file in filter(Path.is_file, folder.rglob("*")):
        if not file.is_symlink():
            shutil.copymode(folder / _FILE, file)


def read_metadata(folder: Path) -> FitMetadata:
    try:
        metadata = FitMetadata.model_validate_json((folder / _FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(
            f"{folder} holds no saved fit: it has no readable {_FILE}. "
            "To make one, name a new folder and give --source."
        ) from error
    if metadata.files != _files_digest(folder):
        raise UsageError(
            f"The fit in {folder} is damaged: its files have changed since it was saved."
        )
    return metadata


def _files_digest(folder: Path) -> str:
    files = (file for file in folder.glob("[!.]*") if file.name not in (_FILE, "README.md"))
    return digest({file.name: file_digest(file) for file in files})
