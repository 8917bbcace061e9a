"""One table over all the targets, with their mean."""

from collections.abc import Sequence
from statistics import fmean

from zerog_bench.reporting import Column, Entry, Heading, Note, Results, Row, Table, accuracy_table

_CAPTION = "on each target: in-domain, or cross-domain where it has no such split."


def leaderboard(results: Results) -> Table | None:
    by_hand = bool(results.options.rows)
    rows = [row for row in results.rows if by_hand or not row.listing.ablation_of]
    splits, notes = results.columns(rows), []
    if not results.options.columns:
        every, splits = splits, _without_strays(results, rows, splits)
        stray = [split for split in every if split not in splits]
        notes += _left_out(
            "they have no finished result from sources", _names(results, stray, splits)
        )
    # Other splits, graphs or scored nodes would cost the published rows their means.
    if results.published_columns and not results.options.columns:
        other_splits = [split for split in splits if split not in results.published_columns]
        splits = [split for split in splits if split not in other_splits]
        notes += _left_out(
            "the leaderboard has no results for them",
            _names(results, other_splits, results.published_columns),
        )
    if results.published_columns and not by_hand:
        unlike = [row for row in rows if any(results.is_unlike_published(row, s) for s in splits)]
        rows = [row for row in rows if row not in unlike]
        cause = "their graphs or scored nodes are not the leaderboard's"
        notes += _left_out(cause, [row.display_name for row in unlike])
    targets = _splits_by_target(splits)
    if len(targets) < 2:
        return None
    columns = [column for splits in targets for column in splits]
    comparable = not any(results.why_rows_incomparable(rows, column) for column in columns)
    means = {row: _mean(results, row, targets) if comparable else None for row in rows}
    if not by_hand:
        rows.sort(key=lambda row: (means[row] is None, -results.metric.sign * (means[row] or 0)))
    weights = ", each counting once" if len(columns) > len(targets) else ""
    note = Note(f"Over the {len(targets)} targets{weights}, for rows with a result on every split.")
    return accuracy_table(
        results,
        rows,
        columns,
        "on the chosen splits." if results.options.columns else _CAPTION,
        summaries={
            Heading("mean", best=results.metric.best, notes=(note,)): {
                r: Entry(means[r]) for r in rows
            }
        },
        notes=notes,
    )


def _left_out(cause: str, names: Sequence[str]) -> list[str]:
    return [f"Left out, since {cause}: {', '.join(dict.fromkeys(names))}."] if names else []


def _without_strays(
    results: Results, rows: Sequence[Row], splits: Sequence[Column]
) -> list[Column]:
    """A stray split would take the place of its target's others, or cost every row its mean."""
    finished = {s: [r for row in rows for r in results.runs(row, s).finished] for s in splits}
    # A row that ignores sources also stands under the splits that it was not run for.
    kept = {
        split
        for split, records in finished.items()
        if any(own.sources == split.sources for r in records for own in r.listing.splits)
    }
    for split in splits:
        if finished[split] and all(other.target != split.target for other in kept):
            kept.add(split)
    return [split for split in splits if split in kept]


def _names(results: Results, splits: Sequence[Column], kept: Sequence[Column]) -> list[str]:
    targets = {column.target for column in kept}
    return [
        results.graph_display_name(split.target)
        + (" from other sources" if split.sources else " without sources")
        * (split.target in targets)
        for split in splits
    ]


def _splits_by_target(columns: Sequence[Column]) -> list[list[Column]]:
    at_home = {column.target for column in columns if column.kind == "in-domain"}
    splits: dict[str, list[Column]] = {}
    for column in columns:
        if column.kind == "in-domain" or column.target not in at_home:
            splits.setdefault(column.target, []).append(column)
    return list(splits.values())


def _mean(results: Results, row: Row, targets: Sequence[Sequence[Column]]) -> float | None:
    means = []
    for splits in targets:
        scores = [value for c in splits if (value := results.score(row, c).value) is not None]
        if len(scores) < len(splits):
            return None
        means.append(fmean(scores))
    return fmean(means)
