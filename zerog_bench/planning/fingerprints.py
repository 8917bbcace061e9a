"""What a cell's result depends on, beyond its name."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, get_origin

from zerog_bench.errors import UsageError
from zerog_bench.models.encoder.files import EncoderFiles
from zerog_bench.planning.catalog import StoredGraph
from zerog_bench.planning.settings import MethodConfig, as_json, leaves
from zerog_bench.plugins.code import UNKNOWN
from zerog_bench.plugins.language_model import Recording, Responder
from zerog_bench.plugins.language_settings import LanguageModelSettings
from zerog_bench.plugins.specs import MethodSpec, Settings
from zerog_bench.results.record import Fingerprint, kind_of_file
from zerog_bench.system.files import digest, file_digest
from zerog_bench.version import HARNESS, REPLY_READING


def named_paths(spec: MethodSpec, settings: Settings) -> dict[str, Path]:
    """Each file or folder that a setting names."""
    paths = {}
    # A choice such as pooling = "model" names no file, whatever lies in the working folder.
    fields = type(settings).model_fields
    choices = {key for key, field in fields.items() if get_origin(field.annotation) is Literal}
    for key, value in leaves(settings.model_dump(exclude={"encoder", *choices})):
        if isinstance(value, Path) and not value.exists():
            raise UsageError(f"The setting {spec.name}.{key} names {value}, which does not exist.")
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


def named_files(spec: MethodSpec, settings: Settings) -> dict[str, str]:
    """The content of those files."""
    return {key: file_digest(path) for key, path in named_paths(spec, settings).items()}


def harness_number(settings: Settings) -> int:
    """The number that a result with these settings carries as `Fingerprint.harness`."""
    return HARNESS + REPLY_READING if isinstance(settings, LanguageModelSettings) else HARNESS


def fingerprint(
    graphs: Iterable[StoredGraph],
    encoder: EncoderFiles | None,
    files: dict[str, str],
    config: MethodConfig,
    task: str | None = None,
    replies: Responder | Recording | None = None,
) -> Fingerprint:
    """What is known before the job runs: all but the precision and the files that it reads."""
    data = {graph.name: graph.digest for graph in graphs}
    if isinstance(replies, Recording):
        data[replies.file] = digest(replies.by_node)
    return Fingerprint(
        data=data,
        encoder=encoder.joint_revision(config.max_tokens) if encoder else None,
        precision=None,
        files=files,
        code=config.code.digest,
        task=task,
        harness=harness_number(config.settings),
    )


def completed(
    planned: Fingerprint, precision: str | None, read: dict[str, str] | None = None
) -> Fingerprint:
    update = {"precision": precision if planned.encoder else None, "read": read}
    return planned.model_copy(update=update)


def differences(
    stored: Fingerprint,
    settings: Mapping[str, Any],
    now: Fingerprint,
    config: MethodConfig,
    *,
    surely: bool = False,
) -> list[str]:
    """What has changed since a result was made with these settings. `now` has no `read`.

    With `surely`, what cannot be told either way is left out.
    """
    parts = [part for part, value in now if part != "read" and value != getattr(stored, part)]
    if stored.read is None:  # Format 1 hashed code in another way, and missed some of it.
        return [part for part in parts if part != "code"] + ([] if surely else ["format 1"])
    if surely:
        hashes = {part: (getattr(stored, part), getattr(now, part)) for part in parts}
        parts = [p for p in parts if not any(str(h).startswith(UNKNOWN) for h in hashes[p])]
    code, read = config.code, stored.read
    if any(
        settings[key] != value if key in settings else code.may_read(key, read)
        for key, value in as_json(config.settings).items()
    ):
        parts.append("settings")
    return parts + [kind_of_file(name) for name in code.changed(read, surely=surely)]
