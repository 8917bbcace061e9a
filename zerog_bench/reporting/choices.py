"""Finds the task, rows, columns and nodes that the options name, and refuses unknown names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from zerog_bench.errors import UsageError, unknown
from zerog_bench.plugins.registry import NO_TRANSFORM, registry
from zerog_bench.reporting.columns import find_columns
from zerog_bench.reporting.options import Options
from zerog_bench.reporting.rows import Row
from zerog_bench.results.record import DEFAULT_TASK, Record, Scope


def known_names(rows: Sequence[Row]) -> set[str]:
    """The names of the rows, labels and graphs, which `rename` may replace."""
    names = {name for row in rows for name in (row.name, row.listing.label)}
    for record in (record for row in rows for record in row.records):
        names.update([record.cell.target], record.cell.sources, record.listing.fit_sources)
        names.update(*(split.sources for split in record.listing.splits))
    return names


def spellings(rows: Sequence[Row], rename: Mapping[str, str]) -> dict[str, str]:
    """Each graph's name by its name, proper name and new name in lower case."""
    specs = registry().datasets.specs
    targets = {record.cell.target for row in rows for record in row.records}
    names: dict[str, str] = {}
    for name in (*specs, *sorted(targets)):  # The records' own graphs have the last word.
        proper = specs[name].display_name if name in specs else None
        names |= {text.casefold(): name for text in (name, proper, rename.get(name)) if text}
    return names | {name: name for name in targets}


def check_names(rows: Sequence[Row], options: Options) -> None:
    """Refuses a name that no record has. It need not occur in every task."""

    def check(kind: str, names: Iterable[str | None], known: Collection[str]) -> None:
        for name in filter(None, names):
            if name not in known:
                raise unknown(kind, name, known)

    for name in filter(None, [*options.rows, options.against]):
        if not _matching(name, rows):
            raise unknown("row", name, {row.name for row in rows})
    check("row or graph", options.rename or (), known_names(rows))
    records = [record for row in rows for record in row.records]
    if options.columns:
        known = {name for c in find_columns(records, {}) for name in (c.target, c.key)}
        check("column", options.columns, known)
    check("task", [options.task], {row.task[0] for row in rows})
    check("transform", [options.transform], {r.cell.transform or NO_TRANSFORM for r in records})


def chosen_task(rows: Sequence[Row], options: Options) -> tuple[str, int | None]:
    """The name of the tables' task, and its number of shots."""
    name, shots = options.task or DEFAULT_TASK, options.shots
    tasks = dict.fromkeys(row.task for row in rows)
    counts = [count for task, count in tasks if task == name] or [None]
    if shots not in counts and (shots or len(counts) > 1):
        choices = " or ".join(f"--shots {count}" for count in counts if count)
        raise UsageError(
            f"For the task {name}, give {choices}."
            if choices
            else f"The task {name} has no shots. Leave --shots out, or add --task few-shot."
        )
    return name, shots or counts[0]


def chosen_rows(rows: Sequence[Row], names: Sequence[str]) -> list[Row]:
    """The named rows in the order of the names, or all the rows without any names."""
    named = (row for name in names for row in _matching(name, rows))
    return list(dict.fromkeys(named if names else rows))


def opponent(rows: Sequence[Row], name: str | None) -> Row | None:
    """The one row that `--against` names, if it is among these."""
    found = _matching(name, rows) if name else []
    if len(found) > 1:
        choices = "; ".join(row.original_name for row in found)
        raise UsageError(f"--against {name} fits several rows. Name one of: {choices}.")
    if found and found[0].is_reference:
        raise UsageError(f"{name} is a semi-supervised reference. Test against a zero-shot row.")
    return found[0] if found else None


def common_scope(records: Sequence[Record]) -> Scope:
    """The suites' choice. Where they disagree: the scope that more records have, or else `test`."""
    if len(asked := {record.listing.scope for record in records}) == 1:
        return asked.pop()
    test, everything = (sum(scope in r.scores for r in records) for scope in ("test", "all"))
    return "all" if everything > test else "test"


def renamed(rows: Sequence[Row], rename: Mapping[str, str]) -> tuple[Row, ...]:
    """The rows under their new names, of which no table may have one twice."""
    kept = {}
    for row in rows:
        old = row.name if row.name in rename else row.listing.label
        if old in rename:
            name = rename[old] + row.name.removeprefix(old)
            listing = row.listing.model_copy(update={"display_name": rename[old], "latex_name": ""})
            details = "" if old == row.name else row.details
            row = replace(row, name=name, display_name=name, details=details, listing=listing)
        if (key := (row.task, row.is_grid_point, row.name)) in kept:
            raise UsageError(f"--rename would call two rows '{row.name}'. Give each its own name.")
        kept[key] = row
    return tuple(kept.values())


def _matching(name: str, rows: Sequence[Row]) -> list[Row]:
    """The rows of this name; failing that, of this label; failing that, of this method."""
    return (
        [row for row in rows if row.original_name == name]
        or [row for row in rows if row.listing.label == name]
        or [row for row in rows if row.method == name]
    )
