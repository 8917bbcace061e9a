"""The split that a table about a single one shows."""

from zerog_bench.reporting import Column, Results


def fullest_split(results: Results, *, timed: bool = False) -> Column | None:
    """The first of the splits that most rows finished, with times if `timed`."""

    def finished(column: Column) -> int:
        records = (results.runs(row, column).finished for row in results.rows)
        return sum(any(not timed or r.predict_seconds is not None for r in own) for own in records)

    return max(results.columns(results.rows), key=finished, default=None)


def split_title(results: Results, column: Column) -> str:
    sources = " + ".join(map(results.graph_display_name, column.sources))
    return results.graph_display_name(column.target) + (f", from {sources}" if sources else "")
