"""The part of a fingerprint that is known before a method runs."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_origin

from zerog_bench.errors import UsageError
from zerog_bench.identity.fingerprint import Fingerprint
from zerog_bench.models.encoder.model_files import EncoderFiles
from zerog_bench.planning.settings import MethodConfig, leaves
from zerog_bench.planning.tasks import TaskConfig
from zerog_bench.plugins.language_settings import LanguageModelSettings
from zerog_bench.results.saved_fit import SavedFit, fits_at
from zerog_bench.system.files import file_digest
from zerog_bench.version import HARNESS, REPLY_READING


def input_paths(config: MethodConfig) -> dict[str, Path]:
    """Each file or folder that a setting names, by setting, and each that the method declares."""
    name, settings = config.spec.name, config.settings
    paths = {f"{n}. {path.name}": path for n, path in enumerate(config.declared_files, 1)}
    # A choice such as pooling = "model" names no file, whatever lies in the working folder.
    fields = type(settings).model_fields
    choices = {key for key, field in fields.items() if get_origin(field.annotation) is Literal}
    for key, value in leaves(settings.model_dump(exclude={"encoder", *choices})):
        if isinstance(value, Path) and not value.exists():
            raise UsageError(f"The setting {name}.{key} names {value}, which does not exist.")
        # os.path, since pathlib raises on a text that is too long for a name, such as a prompt.
        if isinstance(value, Path) or (
            isinstance(value, str)
            and value.strip("./\\")
            and os.path.exists(value)  # noqa: PTH110
            # A setting may hold a run's name, and that results folder changes on every run.
            and not Path(value, "records").is_dir()
        ):
            paths[key] = Path(value).absolute()
    return paths


def loaded_fits(config: MethodConfig) -> list[SavedFit]:
    """The saved fits among those files, and among the encoders' folders."""
    encoders = filter(os.path.isdir, config.encoders)
    return fits_at([*input_paths(config).values(), *map(Path, encoders)])


def input_digests(config: MethodConfig) -> dict[str, str]:
    """The content of those files."""
    for path in config.declared_files:
        if not path.exists():
            raise UsageError(f"{config.spec.name} declares the file {path}, which does not exist.")
    return {key: file_digest(path) for key, path in input_paths(config).items()}


def planned_fingerprint(
    config: MethodConfig,
    data: Mapping[str, str],
    encoder: EncoderFiles | None,
    files: Mapping[str, str],
    *,
    task: TaskConfig | None = None,
    precision: str | None = None,
    live: str | None = None,
    **more: Any,
) -> Fingerprint:
    """A fingerprint, from the graphs' hashes in `data` and the `input_digests` in `files`."""
    asks = isinstance(config.settings, LanguageModelSettings)
    codes = (config.code, *(task.codes if task else ()))
    return Fingerprint(
        data=dict(data),
        encoder=encoder.joint_revision(config.max_tokens) if encoder else None,
        precision=precision if encoder else None,
        files=dict(files),
        code=config.code.digest,
        read={},
        task=task.digest if task else None,
        harness=HARNESS + REPLY_READING if asks else HARNESS,
        data_files=next((code.data_files for code in codes if code.data_files), None),
        live=None if all(code.is_built_in for code in codes) else live,
        **more,
    )
