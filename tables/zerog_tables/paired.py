"""The numbers behind the paired test's arrows."""

from zerog_bench.reporting import (
    Entry,
    Heading,
    Note,
    Results,
    Table,
    across_targets,
    conditions,
    correction,
    described,
    row_line,
    why_incomparable,
)

_SMALLEST = 0.0001
_ACROSS = Note(
    "The mean over the targets, and Wilcoxon's signed-rank test without correction. It needs six "
    "targets to reach p < 0.05."
)


def paired_test(results: Results) -> Table | None:
    if (against := results.against) is None:
        return None
    columns = results.columns([against])
    tests = {column: results.paired_tests(column) for column in columns}
    pool = results.grid_rows if against.is_grid_point else results.rows
    rows = [row for row in pool if any(row in tested for tested in tests.values())]
    if not rows:
        return None
    overall = across_targets(tests)
    has_overall = any(row in overall for row in rows)
    lines = []
    for row in rows:
        gaps, entries = [], []
        for column in columns:
            score = results.score(row, column)
            if row in tests[column]:
                gap, p = tests[column][row]
                gaps.append(Entry(gap, signed=True, notes=score.notes))
                entries += [gaps[-1], Entry(p)]
            else:
                entries += [score if score.value is None else Entry(), Entry()]
        if has_overall:
            mean, p_of_mean = overall.get(row, (None, None))
            entries += [Entry(mean, signed=True), Entry(p_of_mean)]
        lines.append(row_line(row, entries, measured=gaps))

    headings, proper = [], results.column_display_names(columns)
    for column, name in results.column_names(columns).items():
        pairs = (
            [results.runs(row, column), results.runs(against, column)]
            for row in pool
            if row not in tests[column] and not row.is_reference
        )
        causes = dict.fromkeys(
            filter(None, (why_incomparable(pair, results.scope) for pair in pairs))
        )
        notes = [Note(f"Some rows are not compared: {c}.", severity="caveat") for c in causes]
        headings += _headings(name, proper[column], notes)
    if has_overall:
        headings += _headings("all targets", "All targets", [_ACROSS])
    shown = [against, *rows]
    finished = results.finished(shown, columns)
    is_mixed = len({record.cell.sample for record in finished}) > 1 or any(
        r.rescored_on for r in finished
    )
    caption = (
        f"Difference in {results.metric.title} from {against.display_name} (Δ, in points), and "
        f"the two-sided p of a test that pairs nodes and allows for seeds, {correction(results)}."
    )
    if is_mixed:
        caption += " Each pair is compared on the nodes that both ran on, which may be a sample."
    table = Table(
        caption,
        headings,
        lines,
        conditions=conditions(results, shown, columns, scored=not is_mixed, spread=False),
        notes=[f"A p printed as 0.0000 is below {_SMALLEST}."],
        caveats=[f"{against.display_name}: {note.text}" for note in against.notes],
    )
    return described(table, results, shown, columns)


def _headings(name: str, proper: str, notes: list[Note]) -> list[Heading]:
    return [
        Heading("Δ", group=name, display_group=proper, notes=notes),
        Heading("p", group=name, display_group=proper, decimals=4),
    ]
