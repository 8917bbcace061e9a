"""One table over all the targets, with their mean."""

from collections.abc import Sequence
from statistics import fmean

from zerog_bench.reporting import Column, Entry, Heading, Note, Results, Row, Table, accuracy_table


def leaderboard(results: Results) -> Table | None:
    by_hand = bool(results.options.rows)
    rows = [row for row in results.rows if by_hand or not row.listing.ablation_of]
    targets = _splits_by_target(results.columns(rows))
    if len(targets) < 2:
        return None
    columns = [column for splits in targets for column in splits]
    comparable = not any(results.column_obstacle(rows, column) for column in columns)
    means = {row: _mean(results, row, targets) if comparable else None for row in rows}
    if not by_hand:
        rows.sort(key=lambda row: (means[row] is None, -(means[row] or 0)))
    weights = ", each counting once" if len(columns) > len(targets) else ""
    note = Note(f"Over the {len(targets)} targets{weights}, for rows with a result on every split.")
    return accuracy_table(
        results,
        rows,
        columns,
        "on each target: in-domain, or cross-domain where it has no such split.",
        summaries={
            Heading("mean", best="highest", notes=(note,)): {r: Entry(means[r]) for r in rows}
        },
    )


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
