"""The project's names, and the versions that records carry."""

from functools import cache
from importlib.metadata import version

PROJECT = "zerog_bench"
"""The name of the harness's package, of its hooks, and of the plugins' entry points."""
BUILT_IN = "zerog-bench"
"""The distribution that provides the built-in plugins."""

HARNESS = 1
"""Raise it when a change to reading, encoding or scoring changes results: stored cells rerun."""

REPLY_READING = 1
"""Raise it when replies are read differently: only the cells that ask a language model rerun."""

_PACKAGES = (
    BUILT_IN,
    "torch",
    "torch-geometric",
    "transformers",
    "sentence-transformers",
    "peft",
    "numpy",
    "scipy",
)


@cache
def package_versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES}
