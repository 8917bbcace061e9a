"""One table over all the targets, with their mean."""

from collections.abc import Sequence
from statistics import fmean

from zerog_bench import Record
from zerog_bench.reporting import Column, Entry, Heading, Note, Results, Row, Table, accuracy_table
from zerog_tables import omissions

_CAPTION = "on each target: in-domain, or cross-domain where it has no such split."


def leaderboard(results: Results) -> Table | None:
    """The rows by their mean over the targets. None with fewer than two targets."""
    is_chosen = bool(results.options.rows)
    causes = {} if is_chosen else omissions.ablations(results)
    rows = [row for row in results.rows if row not in causes]
    splits, notes = _splits(results, rows)
    targets = _splits_by_target(splits)
    if len(targets) < 2:
        return None
    counted = [split for same in targets.values() for split in same]
    # A row that is left out takes its sample with it, so the others are judged again.
    while True:
        extra = _only_results(results, rows, splits, targets)
        columns = counted + extra
        results = results.rescored_for(rows, columns)
        unlike = {} if is_chosen else omissions.unlike_published(results, rows, columns)
        if not unlike:
            break
        causes |= unlike
        rows = [row for row in rows if row not in unlike]

    comparable = not any(results.why_rows_incomparable(rows, column) for column in counted)
    means = {row: _mean(results, row, targets) if comparable else None for row in rows}
    if not is_chosen:
        rows.sort(key=lambda row: (means[row] is None, -results.metric.sign * (means[row] or 0)))
    weights = ", each counting once" if len(counted) > len(targets) else ""
    remarks = [
        Note(f"Over the {len(targets)} targets{weights}, for rows with a result on every split.")
    ]
    if extra:
        names = results.column_display_names(columns)
        text = f"The mean leaves out {', '.join(names[column] for column in extra)}."
        remarks.append(Note(text, severity="caveat"))
    # As footnotes these reach every format. CSV has no place for a remark on the whole table.
    remarks += omissions.notes(results, rows, columns, causes)
    heading = Heading("mean", best=results.metric.best, first_on_page=True, notes=tuple(remarks))
    entries: dict[Row | str, Entry] = {row: Entry(means[row]) for row in rows}
    quoted = results.quoted(columns)
    for method, quotes in quoted.items():
        figures = {quote.target: quote.accuracy for quote in quotes.values()}
        if figures.keys() >= targets.keys():
            entries[method] = Entry(fmean(figures[target] for target in targets))
    return accuracy_table(
        results,
        rows,
        columns,
        "on the chosen splits." if results.options.columns else _CAPTION,
        summaries={heading: entries},
        quoted=quoted,
        notes=notes,
    )


def _splits(results: Results, rows: Sequence[Row]) -> tuple[list[Column], list[str]]:
    """The splits that the table may show, and sentences that name the others."""
    every = results.columns(rows)
    if results.options.columns:
        return every, []
    sound = _without_strays(results, rows, every)
    # Any other split would cost the published rows their means.
    kept = [s for s in sound if not results.published or _was_run_for(s, results.published)]
    others = {
        "they have no finished result from sources": [s for s in every if s not in sound],
        "the leaderboard has no results for them": [s for s in sound if s not in kept],
    }
    return kept, [
        f"Left out, since {cause}: {_names(results, splits, kept)}."
        for cause, splits in others.items()
        if splits
    ]


def _was_run_for(split: Column, records: Sequence[Record]) -> bool:
    """Whether a suite ran any record for the split. One without sources stands under others too."""
    return any(
        (record.cell.target, own.sources, own.kind) == (split.target, split.sources, split.kind)
        for record in records
        for own in record.listing.splits
    )


def _without_strays(
    results: Results, rows: Sequence[Row], splits: Sequence[Column]
) -> list[Column]:
    """The splits on which something finished. Another would cost every row its mean."""
    finished = {s: results.finished(rows, [s]) for s in splits}
    kept = {split for split in splits if _was_run_for(split, finished[split])}
    for split in splits:
        if finished[split] and all(other.target != split.target for other in kept):
            kept.add(split)
    return [split for split in splits if split in kept]


def _names(results: Results, splits: Sequence[Column], kept: Sequence[Column]) -> str:
    names = []
    for split in splits:
        name = results.graph_display_name(split.target)
        if any(column.target == split.target for column in kept):
            name += " from other sources" if split.sources else " without sources"
        names.append(name)
    return ", ".join(dict.fromkeys(names))


def _splits_by_target(splits: Sequence[Column]) -> dict[str, list[Column]]:
    """The splits that count in the mean."""
    at_home = {split.target for split in splits if split.kind == "in-domain"}
    targets: dict[str, list[Column]] = {}
    for split in splits:
        if split.kind == "in-domain" or split.target not in at_home:
            targets.setdefault(split.target, []).append(split)
    return targets


def _only_results(
    results: Results,
    rows: Sequence[Row],
    splits: Sequence[Column],
    targets: dict[str, list[Column]],
) -> list[Column]:
    """The splits outside the mean that hold all that a row of the user's has on their target."""
    own = [row.own_records for row in rows]

    def holds_any(columns: Sequence[Column], records: Sequence[Record]) -> bool:
        return any(column.holds(record) for column in columns for record in records)

    return [
        split
        for split in splits
        if any(holds_any([split], r) and not holds_any(targets[split.target], r) for r in own)
    ]


def _mean(results: Results, row: Row, targets: dict[str, list[Column]]) -> float | None:
    means = []
    for splits in targets.values():
        scores = [value for c in splits if (value := results.score(row, c).value) is not None]
        if len(scores) < len(splits):
            return None
        means.append(fmean(scores))
    return fmean(means)
