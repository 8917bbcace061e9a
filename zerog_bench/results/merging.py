"""Reads several results folders as one, and settles which record stands for a cell."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from zerog_bench.errors import UsageError
from zerog_bench.identity.comparison import Difference, conflicts
from zerog_bench.results.record import Record
from zerog_bench.results.store import Store
from zerog_bench.system.files import digest

T = TypeVar("T")
K = TypeVar("K")


def read_folders(folders: Sequence[str | Path], leaderboard: bool = False) -> list[Record]:
    """Every record of every folder, repeats included. With `leaderboard` there need be none."""
    if not (folders or leaderboard):
        raise UsageError("Name at least one results folder, or ask for --leaderboard.")
    records = []
    for folder in dict.fromkeys(Path(name).expanduser() for name in folders):
        found = Store(folder).records()
        if not found:
            inner = sorted(str(path.parent) for path in folder.glob("*/records"))
            cause = "holds no records" if folder.is_dir() else "is not a folder"
            way_out = (
                "Name a folder that `run` wrote. The published results need only --leaderboard."
            )
            way_out = f"Did you mean {inner[0]}?" if inner else way_out
            raise UsageError(f"{folder} {cause}. {way_out}")
        records += found
    return records


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def fingerprint_digest(record: Record) -> str | None:
    return digest(record.fingerprint.identity()) if record.fingerprint else None


def newest(records: Sequence[Record]) -> Record:
    """The last to finish. A tie is settled by content, so the order of folders never matters."""
    last = max(record.finished.timestamp() for record in records)
    tied = [record for record in records if record.finished.timestamp() == last]
    return tied[0] if len(tied) == 1 else max(tied, key=Record.model_dump_json)


def without_repeats(records: Iterable[Record]) -> list[Record]:
    """One record a cell: a finished one if there is any, and a current one before a stale one.

    Finished records whose fingerprints disagree are different results, so each of them stays.
    """
    kept = []
    for _, repeats in sorted(grouped(records, lambda record: record.cell.identity()).items()):
        finished = [record for record in repeats if record.status == "ok"]
        left = [record for record in finished if not record.stale] or finished or [newest(repeats)]
        while left:
            kept.append(latest := newest(left))
            left = [record for record in left if disagreements([record, latest])]
    return kept


def disagreements(records: Iterable[Record]) -> list[Difference]:
    """The differences in their fingerprints under which records are not averaged."""
    return conflicts(record.fingerprint for record in records if record.fingerprint)


def differing_inputs(records: Iterable[Record]) -> list[Difference]:
    """Those of the `disagreements` under which different methods cannot be compared."""
    return [one for one in disagreements(records) if one.part in ("data", "task")]


def outputs_by_method(records: Iterable[Record]) -> dict[str, tuple[str, ...]]:
    """The files that each method wrote in any of its cells."""
    return {
        method: tuple(
            {name for r in own if r.fingerprint and r.scores for name in r.fingerprint.written}
        )
        for method, own in grouped(records, lambda record: record.cell.method).items()
    }


def aligned(records: Sequence[Record]) -> list[Record]:
    """The records, with the differences between their cells removed that change no result.

    An encoder that goes by several names gets its commonest one. A record from before its method
    gained a setting gets that setting's default, provided that the code is the same.
    """
    names: dict[str | None, Counter[str | None]] = defaultdict(Counter)
    defaults: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for record in sorted(records, key=lambda record: record.finished.timestamp(), reverse=True):
        if made := record.fingerprint:
            cell = record.cell
            names[made.encoder][cell.encoder] += 1
            defaults[cell.method, made.code] |= cell.unchanged
    usual = {key: min(seen, key=lambda n: (-seen[n], str(n))) for key, seen in names.items()}

    def align(record: Record) -> Record:
        if not (made := record.fingerprint):
            return record
        cell, encoder = record.cell, usual[made.encoder]
        settings = defaults[cell.method, made.code] | cell.settings
        if cell.encoder and settings.get("encoder") == cell.encoder:
            settings["encoder"] = encoder
        if (settings, encoder) == (cell.settings, cell.encoder):
            return record
        cell = cell.model_copy(update={"settings": settings, "encoder": encoder})
        return record.model_copy(update={"cell": cell, "stored_as": record.stem})

    return [align(record) for record in records]
