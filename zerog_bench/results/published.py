"""The leaderboard's records, which ship in the package and which no command writes to."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from zerog_bench.results.merging import aligned, disagreements, grouped
from zerog_bench.results.record import Record
from zerog_bench.results.store import Store

FOLDER = Path(__file__).parents[1] / "published"


def published_records() -> list[Record]:
    return Store(FOLDER).records()


def with_published(
    own: Sequence[Record], leaderboard: bool
) -> tuple[list[Record], list[Record], list[Record]]:
    """The user's records, the published ones, and those of the latter that are left standing.

    A rerun replaces its own seed. If its code, data or encoder has changed, it replaces the other
    seeds too, since they could not be averaged with it.
    """
    both = aligned([*own, *_with_new_settings(published_records() if leaderboard else (), own)])
    published = both[len(own) :]
    # New methods are listed after all the published ones.
    known = {record.cell.method for record in published}
    start = max((record.listing.position + 1 for record in published), default=0)
    own = [
        r if r.cell.method in known else _with(r, "listing", position=start + r.listing.position)
        for r in both[: len(own)]
    ]
    reruns = grouped((r for r in own if r.status == "ok"), lambda r: r.cell.identity("seed"))
    standing = [
        record
        for record in published
        if not any(
            rerun.cell.seed == record.cell.seed or disagreements([rerun, record])
            for rerun in reruns.get(record.cell.identity("seed"), ())
        )
    ]
    cells = grouped(published, lambda record: record.cell.identity("seed")) if own else {}
    own = [_also_listed_as(r, cells.get(r.cell.identity("seed"), ())) for r in own]
    return own, published, standing


def _also_listed_as(rerun: Record, replaced: Sequence[Record]) -> Record:
    """The rerun, listed in every table that had the published cell, even if it ran in a grid."""
    listings = {tuple(one.grid): one for r in replaced for one in (r.listing, *r.also_listed)}
    for listing in (rerun.listing, *rerun.also_listed):
        listings.pop(tuple(listing.grid), None)
    return rerun.model_copy(update={"also_listed": (*rerun.also_listed, *listings.values())})


def _with_new_settings(published: Sequence[Record], own: Sequence[Record]) -> list[Record]:
    """The published records with any newer settings, so that a rerun joins their row."""
    defaults: dict[str, dict[str, Any]] = defaultdict(dict)
    for cell in (record.cell for record in own):
        defaults[cell.method] |= cell.unchanged
    return [_with(r, "cell", settings=defaults[r.cell.method] | r.cell.settings) for r in published]


def _with(record: Record, part: str, **fields: Any) -> Record:
    """A copy of the record, with these fields of one of its parts changed."""
    return record.model_copy(update={part: getattr(record, part).model_copy(update=fields)})
