"""Turns a record of any released format into one of today's, as its file is read."""

from pathlib import Path
from typing import Any

from zerog_bench.errors import UsageError
from zerog_bench.results.record import FORMAT
from zerog_bench.system.files import digest

_TASK_OF_FORMAT_1 = {
    "title": "zero-shot classification",
    "metrics": [
        {"name": "accuracy", "short": "Acc.", "unit": "%"},
        {"name": "macro_f1", "title": "macro-F1", "short": "F1", "unit": "%"},
    ],
    "baseline": "majority class",
    "scores_nodes": True,
}


def migrated(content: Any, path: Path) -> Any:
    """The content of a record's file in today's format. Raises `ValueError` if it is damaged."""
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise UsageError(
            f"{path} has record format {version}, and this zerog-bench reads up to {FORMAT}. "
            "Upgrade zerog-bench, or use another results folder."
        )
    try:
        return _from_format_1(content, path.stem) if version == 1 else content
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("a part of the record is missing") from error


def _from_format_1(record: dict[str, Any], stem: str) -> dict[str, Any]:
    """The content of the file with this stem, in format 2. Every value is kept."""
    cell, listing = record["cell"], record["listing"]
    if not stem.endswith(digest(cell)):
        raise ValueError("the record is not the one that its file name says")
    # Format 1 told the control of an ablation table by this ending of its name.
    parent, ending, rest = cell["method"].rpartition("-untrained")
    added = {"task": _TASK_OF_FORMAT_1, "variant_of": parent if ending and not rest else None}
    return record | {
        "format": 2,
        "stored_as": stem,
        "cell": cell | {"changed": listing["changed"]},
        "listing": listing | added,
        "also_listed": [other | added for other in record["also_listed"]],
        "scores": {scope: _score(score) for scope, score in record["scores"].items()},
    }


def _score(score: dict[str, Any]) -> dict[str, Any]:
    names = ("accuracy", "macro_f1")
    return score | {
        "metrics": {name: score[name] for name in names},
        "baseline": {name: score[f"majority_{name}"] for name in names},
    }
