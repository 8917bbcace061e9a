"""A method's settings: its defaults, then its suite's, then `--set`."""

import json
import logging
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from zerog_bench.errors import Unavailable, UsageError, explain, unknown
from zerog_bench.graphs.io.downloads import Download, downloads_folder, fetch_files, missing_files
from zerog_bench.identity.code import Code
from zerog_bench.models.encoder.model_files import EncoderFiles, find_encoder, one_spelling
from zerog_bench.planning.suite import Suite, merged
from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.specs import MethodSpec, Settings
from zerog_bench.results.record import BETWEEN_ENCODERS
from zerog_bench.system.files import absolute, data_folder
from zerog_bench.system.secrets import redact

log = logging.getLogger(__name__)

_SUITE_KEYS = ("encoder", "max_tokens", "prefix", "trust_remote_code", "scored")
_SECRET_SETTING = re.compile(r"(api[_-]?key|(api|access|auth|hf)_token|secret|password)$")


@dataclass(frozen=True)
class MethodConfig:
    """A method with all its choices made, for `run`, `predict` and `check` alike."""

    spec: MethodSpec
    settings: Settings
    encoders: tuple[str, ...]
    """Empty for a method that uses none."""
    max_tokens: int
    prefix: str
    trust_remote_code: bool
    code: Code
    provider: tuple[str, str]
    """The name and version of the method's distribution."""
    data_dir: Path

    @property
    def declared_files(self) -> list[Path]:
        return [
            f.path(self.data_dir) if isinstance(f, Download) else absolute(Path(f).expanduser())
            for f in self.spec.files or ()
        ]

    def fetch_declared_files(self, *, download: bool = True) -> None:
        """Download the files that the method declares. Raises `Unavailable`."""
        if download:
            fetch_files(self.spec.downloads, self.data_dir)
        elif missing_files(self.spec.downloads, self.data_dir):
            raise Unavailable(f"The files of {self.spec.name} have not been fetched.")

    @property
    def encoder(self) -> str | None:
        """The encoders' names, joined as in a record."""
        return BETWEEN_ENCODERS.join(self.encoders) or None

    def encoder_files(self, *, download: bool = True) -> EncoderFiles | None:
        trust = self.trust_remote_code
        found = [find_encoder(n, download=download, trust_remote_code=trust) for n in self.encoders]
        return replace(found[0], further=tuple(found[1:])) if found else None

    def with_one_spelling(self) -> "MethodConfig":
        """A copy in which `./model` and the whole path of `model` are the same encoder."""
        settings = self.settings
        if "encoder" in changed_settings(self.spec, settings) and (
            own := vars(settings)["encoder"]
        ):
            names = [one_spelling(name) for name in _encoder_names(own)]
            spelt = type(own)(names if isinstance(own, list | tuple) else names[0])
            settings = settings.model_copy(update={"encoder": spelt})
        return replace(self, settings=settings, encoders=tuple(map(one_spelling, self.encoders)))


def _encoder_names(setting: object) -> tuple[str, ...]:
    return tuple(map(str, setting if isinstance(setting, list | tuple) else [setting]))


def parse_assignments(assignments: Iterable[str]) -> dict[str, str]:
    parsed = {}
    for assignment in assignments:
        # A method's name may itself hold an equals sign.
        name = next((n for n in registry().methods.specs if assignment.startswith(f"{n}.")), "")
        key, equals, value = assignment.removeprefix(name).partition("=")
        key = name + key
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, as in zerog.max_steps=20, not '{key}'.")
        parsed[key.strip()] = value
    return parsed


class Overrides:
    """What `--set` says. Every key is checked, whether or not its method runs."""

    def __init__(
        self, values: Mapping[str, Any] | None = None, data_dir: str | Path | None = None
    ) -> None:
        self._data_dir = data_folder(data_dir)
        self._suite: dict[str, Any] = {}
        self._methods: dict[str, dict[str, Any]] = {}
        self.codes: dict[str, Code] = {}
        """Each method's code, which is identified once."""
        methods = registry().methods
        for key, value in (values or {}).items():
            owners = [name for name in methods.specs if key.startswith(f"{name}.")]
            if owners:
                name = max(owners, key=len)
                path = key.removeprefix(f"{name}.").split(".")
                value = _typed(methods[name], path, value)
                for part in reversed(path):
                    value = {part: value}
                self._methods[name] = merged(self._methods.get(name, {}), value)
            elif key in _SUITE_KEYS:
                self._suite[key] = str(value) if key == "encoder" else value
            elif "." in key:
                raise unknown("method", key.partition(".")[0], methods.specs)
            else:
                meant = [
                    f"{n}.{key}" for n, s in methods.specs.items() if key in s.settings.model_fields
                ]
                example = min(meant, key=lambda k: (not k.startswith("zerog."), k), default=None)
                if example:
                    raise UsageError(f"The setting '{key}' needs its method, as in {example}.")
                raise unknown("setting", key, _SUITE_KEYS)
        for name in self._methods:
            self._settings(methods[name], {})

    def apply(self, suite: Suite, **chosen: Any) -> Suite:
        """The suite with `--set`, and with `chosen`: its keys that have options of their own."""
        for name, values in suite.settings.items():
            self._settings(registry().methods[name], values)
        try:
            return Suite.model_validate(dict(suite) | self._suite | chosen)
        except ValidationError as error:
            raise explain(error, Suite, "the options") from error

    def configure(self, spec: MethodSpec, suite: Suite, stated: Mapping[str, Any]) -> MethodConfig:
        """A method's configuration: the `stated` settings under `--set`, in an applied suite."""
        registry().methods.check_unambiguous(spec.name)
        settings = self._settings(spec, stated)
        encoders = _encoder_names(getattr(settings, "encoder", None) or suite.encoder)
        is_the_suites = one_spelling(encoders[0]) == one_spelling(suite.encoder)
        provider = registry().methods.providers[spec.name]
        if spec.name not in self.codes:
            self.codes[spec.name] = Code.of(
                spec.implementation,
                provider,
                settings=spec.settings,
                declared=(spec.semi_supervised, spec.may_abstain, spec.prediction_settings),
                downloads=downloads_folder(self._data_dir) if spec.files is None else None,
            )
        return MethodConfig(
            spec,
            settings,
            encoders if spec.uses_encoder else (),
            suite.max_tokens,
            suite.prefix if spec.uses_encoder and is_the_suites else "",
            suite.trust_remote_code,
            self.codes[spec.name],
            registry().describe(provider),
            self._data_dir,
        )

    def _settings(self, spec: MethodSpec, from_suite: Mapping[str, Any]) -> Settings:
        values = merged(from_suite, settings_for(spec, self._methods))
        for key in values.keys() & spec.fixed.keys():
            if values[key] != spec.fixed[key]:
                raise UsageError(f"{spec.name} is defined by {key} = {spec.fixed[key]!r}.")
        try:
            settings = spec.settings.model_validate(values | dict(spec.fixed))
        except ValidationError as error:
            raise explain(error, spec.settings, f"the settings of {spec.name}") from error
        for key, value in as_json(settings).items():
            texts = {name: text for name, text in leaves(value, key) if isinstance(text, str)}
            is_named_so = any(text and _SECRET_SETTING.search(name) for name, text in texts.items())
            # Ten stars are how pydantic prints its own secret type.
            if is_named_so or redact(value) != value or "*" * 10 in texts.values():
                raise UsageError(
                    f"The setting {spec.name}.{key} holds a secret, and settings are stored in "
                    "records. Read it from the environment with context.secret instead."
                )
        return settings

    def warn_if_unused(self, running: Iterable[str]) -> None:
        reached = {name for method in running for name in _lineage(registry().methods[method])}
        for name in self._methods:
            if name not in reached:
                log.warning("The settings for %s have no effect: it is not in this run.", name)


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each value within the dicts and lists, with its dotted key."""
    if isinstance(value, dict | list | tuple):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{key}.{part}".lstrip("."))
    else:
        yield key, value


def settings_for(spec: MethodSpec, by_method: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """A method's stated settings, over those of its parents that it has and does not fix."""
    values: dict[str, Any] = {}
    free = spec.settings.model_fields.keys() - spec.fixed.keys()
    for parent in reversed(_lineage(spec)[1:]):
        values = merged(values, {k: v for k, v in by_method.get(parent, {}).items() if k in free})
    return merged(values, by_method.get(spec.name, {}))


def _lineage(spec: MethodSpec) -> list[str]:
    """The method's name, then its parent's, and so on."""
    names, methods = [spec.name], registry().methods.specs
    while spec.parent and spec.parent not in names:
        names.append(spec.parent)
        spec = methods.get(spec.parent, spec)
    return names


def check_graph_names(settings: Settings, known: set[str]) -> None:
    """Refuse a misspelt graph in a setting, which would leave the real one other settings."""
    for key in settings.by_graph:
        for name in getattr(settings, key).keys() - known:
            raise UsageError(f"In {key}: {unknown('graph', name, known)}")


def default_settings(spec: MethodSpec) -> dict[str, Any]:
    return as_json(spec.settings.model_construct(**spec.fixed))


def changed_settings(spec: MethodSpec, settings: Settings) -> dict[str, Any]:
    defaults = default_settings(spec)
    return {key: value for key, value in as_json(settings).items() if value != defaults[key]}


def training_settings(spec: MethodSpec, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values that a fit depends on."""
    return {key: value for key, value in values.items() if key not in spec.prediction_settings}


def as_json(settings: Settings) -> dict[str, Any]:
    """The settings as a record stores them."""
    values = json.loads(settings.model_dump_json())
    # A set's order changes from one process to the next, and would make a new cell each time.
    unordered = [key for key, value in settings if isinstance(value, set | frozenset)]
    return dict(values | {key: sorted(values[key], key=str) for key in unordered})


def _typed(spec: MethodSpec, path: list[str], value: Any) -> Any:
    """Read `none`, lists and tables. pydantic reads numbers and booleans, and text stays text."""
    field = spec.settings.model_fields.get(path[0])
    if field is None or not isinstance(value, str) or field.annotation is str:
        return value
    if value.strip().lower() in ("none", "null") and "none" not in get_args(field.annotation):
        return None
    if Path in (field.annotation, *get_args(field.annotation)):
        return Path(value).expanduser()
    if field.annotation != str | None and value not in get_args(field.annotation):
        with suppress(tomllib.TOMLDecodeError):
            read = tomllib.loads(f"value = {value}")["value"]
            # An encoder's folder may have a name such as 2024.
            return value if path == ["encoder"] and not isinstance(read, list) else read
    return value
