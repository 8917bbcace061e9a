"""Records as one flat frame: the content of results.csv."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from zerog_bench.results.merging import fingerprint_digest, read_folders, without_repeats
from zerog_bench.results.published import with_published
from zerog_bench.results.record import DEFAULT_TASK, Record

_COLUMNS = {
    "method": "str",
    "label": "str",
    "settings": "str",
    "sources": "str",
    "target": "str",
    "seed": "Int64",
    "status": "str",
    "accuracy": "float64",
    "macro_f1": "float64",
    "fit_seconds": "float64",
    "epoch_seconds": "float64",
    "predict_seconds": "float64",
    "trainable_parameters": "Int64",
    "total_parameters": "Int64",
    "scope": "str",
    "scored_nodes": "Int64",
    "accuracy_test": "float64",
    "accuracy_all": "float64",
    "abstention": "float64",
    "capped": "boolean",
    "steps": "Int64",
    "epochs": "float64",
    "encoder": "str",
    "max_tokens": "Int64",
    "sample": "Int64",
    "peak_memory_bytes": "Int64",
    "hardware": "str",
    "fingerprint": "str",
    "reason": "str",
    "figures": "str",
    "precision": "str",
    "task": "str",
    "shots": "Int64",
    "transform": "str",
    "metric": "str",
    "score": "float64",
    "metrics": "str",
    "stale": "str",
    "record": "str",
    "source_overlap": "float64",
    "prefix": "str",
    "llm_calls": "Int64",
    "llm_prompt_tokens": "Int64",
    "llm_reply_tokens": "Int64",
    "llm_abstentions": "Int64",
    "selection": "str",
    "llm_served_by": "str",
    "fit": "str",
    "trained_on": "str",
}


def results_frame(records: Iterable[Record]) -> pd.DataFrame:
    """A frame with a row for each cell among `records`, and the columns of results.csv."""
    rows = [_flat(record) for record in sorted(without_repeats(records), key=_order)]
    return pd.DataFrame(
        {
            name: pd.Series(
                [row.get(name, "" if kind == "str" else None) for row in rows], dtype=kind
            )
            for name, kind in _COLUMNS.items()
        }
    )


def load_results(*folders: str | Path, leaderboard: bool = False) -> pd.DataFrame:
    """Reads stored results as a frame.

    Args:
        folders: Results folders, which are merged.
        leaderboard: Adds the published results. No folder is needed then.

    Returns:
        A row for each cell, as in results.csv. An empty text or a missing number means none.
    """
    own, _, standing = with_published(read_folders(folders, leaderboard), leaderboard)
    return results_frame([*own, *standing])


def fit_sources(record: Record) -> tuple[str, ...]:
    """The sources of any saved fit behind the record."""
    return record.listing.fit_sources or record.cell.saved_fit


def is_from_outside(record: Record) -> bool:
    """Whether training or answers from outside the run went into the record."""
    return bool(fit_sources(record) or record.listing.pretrained_on or record.listing.from_answers)


def trained_on(record: Record, sources: str = "") -> str:
    """What the method was trained on. `sources` is printed in place of the split's own."""
    listing, split = record.listing, "+".join(sorted(record.cell.sources))
    parts = {
        "sources": (sources or split) if split and listing.uses_sources else "",
        "saved fit": "+".join(fit_sources(record)),
        "declared": ", ".join(listing.pretrained_on),
    }
    answer = "; ".join(f"{kind}: {what}" for kind, what in parts.items() if what)
    if listing.from_answers:
        return f"{answer or 'not declared'} (answers produced elsewhere)"
    return answer or "nothing"


def _order(record: Record) -> tuple[Any, ...]:
    cell, listing = record.cell, record.listing
    row = (listing.position, listing.label, _json(cell.settings), cell.encoder or "")
    task = (cell.task != DEFAULT_TASK, cell.task, cell.shots or 0, cell.transform)
    return *task, *row, cell.saved_fit, cell.target, cell.sources, cell.seed or 0


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _flat(record: Record) -> dict[str, Any]:
    cell = record.cell
    scope = cell.sample.scope if cell.sample else record.listing.scope
    row: dict[str, Any] = {
        "method": cell.method,
        "label": record.listing.label,
        "settings": _json(record.settings),
        "selection": record.selection.model_dump_json() if record.selection else "",
        "sources": "+".join(sorted(cell.sources)),
        "target": cell.target,
        "seed": cell.seed,
        "status": record.status,
        "scope": scope,
        "encoder": cell.encoder or "",
        "max_tokens": record.max_tokens,
        "prefix": cell.prefix,
        "sample": cell.sample.size if cell.sample else None,
        "hardware": record.hardware or "",
        "fingerprint": fingerprint_digest(record) or "",
        "reason": record.reason or "",
        "figures": _json(record.figures),
        "precision": (record.fingerprint and record.fingerprint.precision) or "",
        "task": cell.task,
        "shots": cell.shots,
        "transform": cell.transform,
        "metric": record.metric.name,
        "stale": ", ".join(record.stale),
        "record": record.stem,
        "fit": record.fit or "",
        "trained_on": trained_on(record),
    }
    if record.status != "ok":
        return row
    row |= {name: getattr(record, name) for name in _COLUMNS if name.endswith("_parameters")}
    row |= record.model_dump(include={"fit_seconds", "predict_seconds", "peak_memory_bytes"})
    row |= {f"accuracy_{name}": s.metrics.get("accuracy") for name, s in record.scores.items()}
    row |= {f"llm_{name}": value for name, value in record.language_model or ()}
    if score := record.scores.get(scope):
        row |= {name: score.metrics.get(name) for name in ("accuracy", "macro_f1")}
        row |= {"score": score.metrics[record.metric.name], "metrics": _json(score.metrics)}
        row |= {"scored_nodes": score.nodes, "abstention": score.abstention}
        if record.overlap or not (cell.sources or is_from_outside(record)):
            row["source_overlap"] = record.overlap.texts[scope] if record.overlap else 0
    row["capped"] = None if record.listing.from_answers else False
    return row | (record.training.model_dump() if record.training else {})
