"""Adds measured results to the published records: `python docs/publish.py FOLDER...`.

Each cell of the published suites gets its newest finished record, and all other records go.
"""

import sys

from zerog_bench.planning.catalog import Catalog
from zerog_bench.planning.cells import plan_cells
from zerog_bench.planning.planned import PlannedCell
from zerog_bench.planning.request import Request
from zerog_bench.results.merging import grouped, newest, read_folders
from zerog_bench.results.published import FOLDER, published_records
from zerog_bench.results.record import DEFAULT_TASK, Record
from zerog_bench.results.store import Store

SUITES = ("leaderboard", "few-shot", "links", "robustness")


def published_cells() -> dict[str, PlannedCell]:
    """A cell of several suites is listed as in the first."""
    return {
        planned.cell.key: planned
        for suite in reversed(SUITES)
        for planned in plan_cells(Request(suite=suite), Catalog())
    }


def as_published(record: Record, planned: PlannedCell) -> Record:
    listing, *also_listed = planned.listings
    update = {"listing": listing, "also_listed": tuple(also_listed), "stored_as": ""}
    if listing.grid or record.cell.transform or record.cell.task != DEFAULT_TASK:
        update["nodes"] = None  # Most of a record's size, and only error analysis reads it.
    if "shared by" in record.hardware:
        update |= dict.fromkeys(["fit_seconds", "predict_seconds", "peak_memory_bytes"])
    return record.model_copy(update=update)


if __name__ == "__main__":
    cells, store = published_cells(), Store(FOLDER)
    finished = [r for r in [*read_folders(sys.argv[1:]), *published_records()] if r.status == "ok"]
    found = grouped((r for r in finished if r.cell.key in cells), lambda r: r.cell.key)
    for key, records in found.items():
        text = as_published(newest(records), cells[key]).model_dump_json()
        store.record_path(cells[key].cell).write_text(f"{text}\n", encoding="utf-8")
    for path in FOLDER.glob("records/*"):
        if path.stem not in found:
            path.unlink()
    print(f"{len(found)} of {len(cells)} cells are published.")
