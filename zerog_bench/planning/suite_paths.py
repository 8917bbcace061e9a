"""The files that a suite's settings name are found from its file, wherever the command runs."""

import os
from pathlib import Path
from typing import Any, get_args

from zerog_bench.plugins.registry import registry
from zerog_bench.system.files import relative


def with_paths_moved(suite: dict[str, Any], old: Path, new: Path) -> dict[str, Any]:
    """A suite's values, with each path that exists in the folder `old` spelled from `new`.

    A setting is a path if its type says so, or if it is a text with a slash or an extension.
    """

    def moved(value: Any, is_path: bool) -> Any:
        if isinstance(value, list):
            return [moved(item, is_path) for item in value]
        if isinstance(value, dict):
            return {key: moved(item, is_path) for key, item in value.items()}
        if not isinstance(value, str) or os.path.isabs(value):  # noqa: PTH117 (any text may come)
            return value
        looks_like_path = value.strip("./\\") and ("/" in value or Path(value).suffix)
        if value and (is_path or looks_like_path) and os.path.exists(old / value):  # noqa: PTH110
            return relative(old.resolve() / value, new.resolve())
        return value

    def moved_settings(method: str, values: dict[str, Any]) -> dict[str, Any]:
        spec = registry().methods.specs.get(method)
        fields = spec.settings.model_fields if spec else {}
        paths = {"encoder", *(key for key, field in fields.items() if _has_path(field.annotation))}
        return {key: moved(value, key in paths) for key, value in values.items()}

    if old.resolve() == new.resolve():
        return suite
    changes = {
        "encoder": moved(suite.get("encoder"), True),
        "settings": {
            name: moved_settings(name, s) for name, s in suite.get("settings", {}).items()
        },
        "methods": [
            entry
            | {
                k: moved_settings(entry["name"], entry[k])
                for k in entry.keys() & {"settings", "grid"}
            }
            for entry in suite.get("methods", ())
        ],
    }
    return {key: changes.get(key, value) for key, value in suite.items()}


def _has_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_has_path, get_args(annotation)))
