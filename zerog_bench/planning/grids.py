"""From a suite's entry to the settings that it runs with: one point of its grid, or a choice."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

from zerog_bench.errors import UsageError
from zerog_bench.planning.fingerprints import input_paths
from zerog_bench.planning.settings import MethodConfig, Overrides, as_json, settings_for
from zerog_bench.planning.suite import MethodEntry, Suite, merged
from zerog_bench.plugins.language_settings import LanguageModelSettings
from zerog_bench.plugins.registry import registry
from zerog_bench.system.files import digest


def candidates(
    entry: MethodEntry, suite: Suite, overrides: Overrides
) -> list[tuple[MethodConfig, ...]]:
    """The configurations behind each row. Where a row has several, the sources choose one."""
    spec, configs = registry().methods[entry.name], {}
    for point in product(*entry.grid.values()):
        grid = dict(zip(entry.grid, point, strict=True))
        stated = merged(settings_for(spec, suite.settings), entry.settings | grid)
        config = overrides.configure(spec, suite, stated).with_one_spelling()
        configs[digest(as_json(config.settings))] = config  # `--set` may make two points one.
    if not entry.select:
        return [(config,) for config in configs.values()]
    if not (entry.grid and configs):
        raise UsageError(f'select = "sources" needs a grid to choose from, for {entry.name}.')
    _check_choosable(list(configs.values()))
    return [tuple(configs.values())]


def following(
    entry: MethodEntry,
    suite: Suite,
    overrides: Overrides,
    parent: Sequence[MethodConfig],
    keys: Iterable[str],
) -> tuple[MethodConfig, ...]:
    """An ablation's configuration for each of its parent's, with that one's values of `keys`."""
    spec, configs = registry().methods[entry.name], list[MethodConfig]()
    free = spec.settings.model_fields.keys() - spec.fixed.keys() - entry.settings.keys()
    for config in parent:
        chosen = {key: as_json(config.settings)[key] for key in keys if key in free}
        point = entry.model_copy(update={"settings": entry.settings | chosen})
        configs += candidates(point, suite, overrides)[0]
    return tuple(configs)


def open_choices(configs: Sequence[MethodConfig], keys: Iterable[str]) -> dict[str, list[Any]]:
    """Those of the settings in which one row's configurations differ, with their values."""
    points = [as_json(config.settings) for config in configs]
    values = {key: {digest(p[key]): p[key] for p in points} for key in keys}
    return {key: list(own.values()) for key, own in values.items() if len(own) > 1}


def _check_choosable(configs: list[MethodConfig]) -> None:
    """Refuse a choice among encoders, files or replies, since a fingerprint has one of each."""
    first = configs[0]
    if isinstance(first.settings, LanguageModelSettings):
        raise UsageError(
            f'select = "sources" does not serve {first.spec.name}, which asks a language model.'
        )
    inputs = [(config.encoder, input_paths(config)) for config in configs]
    if any(one != inputs[0] for one in inputs):
        raise UsageError(
            f'select = "sources" cannot choose among encoders or files, for {first.spec.name}. '
            "Give each of them an entry of its own."
        )
