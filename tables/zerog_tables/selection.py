"""What the sources chose, for the rows with `select = "sources"`."""

from dataclasses import replace

from zerog_bench import Record
from zerog_bench.reporting import (
    Entry,
    Heading,
    Line,
    Note,
    Results,
    Runs,
    Table,
    conditions,
    metric_title,
    spell_settings,
)


def table(results: Results) -> Table | None:
    rows = [row for row in results.rows if any(record.selection for record in row.records)]
    columns = results.columns(rows)
    lines = []
    for row in rows:
        trials = next(record.selection.trials for record in row.records if record.selection)
        for number, trial in enumerate(trials):
            entries = [_entry(results.runs(row, column), number) for column in columns]
            lines.append(Line(spell_settings(trial.settings), entries, block=row.display_name))
    if not columns:
        return None
    names, proper = results.column_names(columns), results.column_display_names(columns)
    return Table(
        f"{metric_title([results.metric])} on the held-out sources of each target, by which the "
        "settings were chosen. That target's own labels are not used.",
        [Heading(f"for {names[c]}", display_name=f"For {proper[c]}") for c in columns],
        lines,
        conditions=conditions(results, rows, columns, scored=False),
        corner="Settings",
    )


def _entry(runs: Runs, number: int) -> Entry:
    def score(record: Record) -> float | None:
        return record.selection.trials[number].score if record.selection else None

    entry, seeds = runs.entry(score), [r.selection for r in runs.finished if r.selection]
    wins = sum(one.chosen == one.trials[number].settings for one in seeds)
    text = "Chosen." if wins == len(seeds) else f"Chosen in {wins} of {len(seeds)} seeds."
    notes = [*entry.notes]
    if wins:
        notes.append(Note(text, severity="caveat"))
    if seeds and len(seeds[0].trials[number].scores) > len(runs.finished[0].cell.sources):
        notes.append(Note("On halves of the only source, which have fewer classes to tell apart."))
    return replace(entry, notes=notes)
