"""Writes predictions in the format that the file's extension names."""

import logging
from pathlib import Path

import pandas as pd

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io.folder import is_graph_folder
from zerog_bench.graphs.io.table_files import READERS
from zerog_bench.system.files import atomic, write_text
from zerog_bench.system.spreadsheet import as_text, to_csv

log = logging.getLogger(__name__)

_NOT_WRITTEN = {*READERS, ".gz", ".json"} - {".csv", ".parquet", ".jsonl"}


def check_destination(out: Path) -> None:
    if out.is_dir():
        raise UsageError(f"--out {out} is a folder. Name a file, such as predictions.csv.")
    if out.suffix.lower() in _NOT_WRITTEN:
        raise UsageError(f"--out writes .csv, .parquet or .jsonl, not {out.suffix}.")
    if out.stem.lower() in ("nodes", "edges", "classes", "dataset") and is_graph_folder(out.parent):
        raise UsageError(f"--out {out} would replace a part of a graph. Choose another name.")


def write_predictions(frame: pd.DataFrame, out: Path) -> None:
    frame = frame.round(6)
    match out.suffix.lower():
        case ".parquet":
            with atomic(out) as scratch:
                frame.to_parquet(scratch, index=False)
        case ".jsonl":
            write_text(out, frame.to_json(orient="records", lines=True, force_ascii=False))
        case _:
            write_text(out, to_csv(frame))
            changed = {"id": set(frame.id), "label": {*frame.prediction, *frame.runner_up}}
            for what, values in changed.items():
                if count := sum(as_text(value) != value for value in values):
                    log.warning(
                        "%d %s got a leading apostrophe, so that a spreadsheet runs no formula. "
                        "A .parquet or .jsonl file keeps them as they are.",
                        count,
                        what if count == 1 else f"{what}s",
                    )
