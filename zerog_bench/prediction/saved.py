"""The `fit.json` beside a saved fit: what the fit is, and whether it is sound and current."""

import logging
import shutil
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from zerog_bench.errors import UsageError
from zerog_bench.planning.fingerprints import differences, harness_number, named_files
from zerog_bench.planning.settings import MethodConfig, as_json, changed_settings
from zerog_bench.plugins.code import UNKNOWN
from zerog_bench.results.record import Fingerprint
from zerog_bench.system.files import digest, file_digest

log = logging.getLogger(__name__)

_FILE = "fit.json"


class FitMetadata(BaseModel):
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

    def changes(self, config: MethodConfig) -> list[str]:
        """How the code and files differ from those that made the fit.

        A file that is not here has not changed, since a fit may be copied without its inputs.
        """
        if (made := self.fingerprint) is None:
            log.warning("This fit is from an earlier release, which did not record its code.")
            return []
        if config.code.digest.startswith(UNKNOWN) or made.code.startswith(UNKNOWN):
            return ["code, which has no source file to tell by"]
        files = named_files(config.spec, config.settings)
        unread = config.spec.prediction_settings
        files = {
            k: h if k.partition(".")[0] in unread else files.get(k, h)
            for k, h in made.files.items()
        }
        harness = harness_number(config.settings)
        now = made.model_copy(
            update={"code": config.code.digest, "files": files, "harness": harness}
        )
        settings = self.settings | {
            k: v for k, v in as_json(config.settings).items() if k in (*unread, "encoder")
        }
        return differences(made, settings, now, config, surely=True)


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
