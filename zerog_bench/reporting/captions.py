"""Says how a table's numbers were measured, from the records alone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import itemgetter

from zerog_bench.reporting.columns import Column
from zerog_bench.reporting.results import Results
from zerog_bench.reporting.rows import Row, short_name
from zerog_bench.reporting.runs import count
from zerog_bench.reporting.table import Table
from zerog_bench.results.merging import grouped
from zerog_bench.results.record import DEFAULT_TASK, Metric, Record

_NOTED_PERCENT = 0.5


def described(
    table: Table, results: Results, rows: Sequence[Row], columns: Sequence[Column]
) -> Table:
    """`table` with notes on the sources of `rows` on `columns`, their overlap, and citations."""
    graphs = [column.target for column in columns]
    if any(row.listing.uses_sources for row in rows):
        graphs += [source for column in columns for source in column.sources]
    citations = {
        results.graph_display_name(name): dataset.citation
        for name in graphs
        if (dataset := results.datasets.get(name)) and dataset.citation
    }
    return replace(
        table,
        background=[sources(results, columns, rows), *table.background],
        brief=[sources(results, columns, rows, listed=False)],
        caveats=[overlaps(results, columns, rows), *table.caveats],
        graph_citations=citations,
    )


def conditions(
    results: Results,
    rows: Sequence[Row],
    columns: Sequence[Column],
    *,
    scored: bool = True,
    spread: bool = True,
) -> str:
    """Sentences on the task, seeds, encoder and budget behind the entries of `rows` on `columns`.

    With `scored` they name the scored nodes, and with `spread` they explain the ±.
    """
    runs = [(row, results.runs(row, column)) for row in rows for column in columns]
    finished = [(row, record) for row, some in runs for record in some.finished]
    records = [record for _, record in finished]
    sentences = _task(results)
    sentences += [_nodes(results, records)] if scored and results.task.scores_nodes else []

    seeds = [len(s.finished) for _, s in runs if s.finished and s.finished[0].cell.seed is not None]
    if max(seeds, default=0) > 1:
        summary = "Mean ± standard deviation" if spread else "Means"
        sentences.append(f"{summary} over {_range(seeds)} seeds.")
    elif seeds:
        sentences.append("One seed.")

    encoders = {record.cell.encoder for record in records if record.cell.encoder}
    shorten = short_name if len(set(map(short_name, encoders))) == len(encoders) else str

    def encoder_of(record: Record) -> str | None:
        name, prefix = record.cell.encoder, record.cell.prefix
        return name and shorten(name) + (f" with the prefix “{prefix}”" if prefix else "")

    if encoder := _by_row(finished, encoder_of):
        sentences.append(f"Encoder: {encoder}.")
    if tokens := _by_row(finished, lambda r: r.max_tokens and count(r.max_tokens, "token")):
        sentences.append(f"Texts cut to {tokens}.")
    if models := {row: r.language_model.model for row, r in finished if r.language_model}:
        users = grouped(models, models.__getitem__)
        parts = (f"{m} for {', '.join(row.display_name for row in users[m])}" for m in users)
        sentences.append(f"Language model: {'; '.join(parts if len(users) > 1 else users)}.")
    if len(set(map(_precision, records)) - {None}) > 1:
        sentences.append(f"Precision: {_by_row(finished, _precision)}.")
    if caps := [some.cap for _, some in runs if some.cap]:
        steps = count(1, "step") if max(caps) == 1 else f"{_range(caps)} steps"
        sentences.append(f"Training capped at {steps} where marked.")
    if selected := dict.fromkeys(row.display_name for row, r in finished if r.selection):
        sentences.append(f"Settings chosen on held-out sources: {', '.join(selected)}.")
    sentences += _early_stops(finished)
    sentences.append(_whose_results(results, rows, columns))
    return " ".join(filter(None, sentences))


def sources_note(
    results: Results, columns: Sequence[Column], rows: Sequence[Row] | None = None
) -> str:
    """The sentences of `sources` and `overlaps` on `columns`, for `rows` or else all the rows."""
    rows = results.rows if rows is None else rows
    return f"{sources(results, columns, rows)} {overlaps(results, columns, rows)}".strip()


def sources(
    results: Results, columns: Sequence[Column], rows: Sequence[Row], *, listed: bool = True
) -> str:
    """Sentences on which of `rows` had the sources of `columns`, which are `listed` or not."""
    rows = [row for row in rows if any(results.runs(row, column) for column in columns)]
    names = results.column_display_names(columns)
    trained = [row for row in rows if any(r.listing.uses_sources for r in row.records)]
    columns = [column for column in columns if any(results.runs(row, column) for row in trained)]
    if not any(column.sources for column in columns):
        trained = []
    outside = [row for row in rows if row.notes]
    measured = "measured " if results.options.quote else ""
    if not (trained or outside):
        return f"Sources: none, for any {measured}row."

    sentences = []
    others = {row.listing.display_name for row in rows if row not in trained}
    families = {row: row.listing.display_name for row in trained}
    owners = (row.display_name if name in others else name for row, name in families.items())
    who = ", ".join(dict.fromkeys(owners))
    if trained and listed:
        parts = [
            f"{', '.join(names[column] for column in same)} ← "
            + (" + ".join(map(results.graph_display_name, graphs)) or "none")
            for graphs, same in grouped(columns, lambda column: column.sources).items()
        ]
        sentences.append(
            f"Sources{f' of {who}' if others or measured else ''}: {'; '.join(parts)}."
        )
    elif trained:
        sentences.append(f"Trained on the split's sources: {who}.")
    if outside:
        sentences.append(f"Trained or run elsewhere: {', '.join(r.display_name for r in outside)}.")
    if any(row not in trained and row not in outside for row in rows):
        sentences.append(f"The other {measured}rows had {'no sources' if outside else 'none'}.")
    return " ".join(sentences)


def overlaps(results: Results, columns: Sequence[Column], rows: Sequence[Row]) -> str:
    """Sentences on any texts and classes that `columns` share with the sources of `rows`."""
    texts, classes = [], []
    for column, name in results.column_display_names(columns).items():
        records = results.finished(rows, [column])
        found = [(r.overlap, r.graphs[column.target].classes) for r in records if r.overlap]
        share = max((overlap.texts.get(results.scope, 0) for overlap, _ in found), default=0)
        if share >= _NOTED_PERCENT:
            texts.append(f"{share:.1f}% on {name}")
        shared, total = max(((len(overlap.classes), of) for overlap, of in found), default=(0, 0))
        if shared:
            classes.append(f"{shared} of {total} on {name}")
    found_in = {
        "Scored nodes whose text is in a source": texts,
        "Classes that a source has too, by name": classes,
    }
    return " ".join(f"{what}: {', '.join(parts)}." for what, parts in found_in.items() if parts)


def correction(results: Results) -> str:
    """A phrase that says how the p-values of `results` allow for there being several."""
    if results.options.raw_p:
        return "without correction"
    return "with Holm's correction over all the results' rows, printed or not"


def _whose_results(results: Results, rows: Sequence[Row], columns: Sequence[Column]) -> str:
    """Which entries the user measured, where they stand among the published ones."""
    if not (results.options.leaderboard and any(r.own_records for r in results.known_rows)):
        return ""
    names, own_rows, any_published = results.column_display_names(columns), [], False
    for row in rows:
        own_entries, has_published = [], False
        for column in columns:
            records = results.runs(row, column).finished
            own = sum(not row.is_published(record) for record in records)
            has_published |= own < len(records)
            if own:
                share = f" ({own} of {len(records)} seeds)" if own < len(records) else ""
                own_entries.append(names[column] + share)
        if own_entries:
            part = f" on {', '.join(own_entries)}" if has_published else ""
            own_rows.append(row.display_name + part)
        any_published |= has_published
    if not any_published:
        return ""
    origin = "from zerog-bench's leaderboard" + (", unless quoted" if results.options.quote else "")
    if not own_rows:
        return f"All numbers are {origin}."
    return f"Measured here: {'; '.join(own_rows)}. The rest is {origin}."


def metric_title(metrics: Sequence[Metric], *, unit: bool = True) -> str:
    """The titles of `metrics`, as in "Accuracy and macro-F1 (%)", with or without the `unit`."""
    units = [f" ({metric.unit})" if metric.unit and unit else "" for metric in metrics]
    if len(set(units)) == 1:
        units[:-1] = [""] * (len(units) - 1)
    *others, last = (metric.title + own for metric, own in zip(metrics, units, strict=True))
    title = f"{', '.join(others)} and {last}" if others else last
    return title[0].upper() + title[1:]


def _task(results: Results) -> list[str]:
    """Sentences on the task and transform. Plain zero-shot classification needs none."""
    sentences = []
    if results.task_name != DEFAULT_TASK:
        shots = f", with {count(results.shots, 'labelled node')} a class" if results.shots else ""
        sentences += [f"Task: {results.task.title}{shots}.", results.task.protocol]
    if results.options.transform:
        sentences.append(f"The targets went through the transform {results.options.transform}.")
    return sentences


def _nodes(results: Results, records: Sequence[Record]) -> str:
    nodes = "the test nodes" if results.scope == "test" else "all labelled nodes"
    sampled = [(r.cell.target, s.size) for r in records if (s := r.scored_sample)]
    if sampled:
        sample = f"a fixed sample of at most {_range([size for _, size in sampled])}"
        targets = dict.fromkeys(target for target, _ in sampled)
        if len(sampled) == len(records):
            nodes = f"{sample} of {nodes}"
        elif len(sampled) == sum(record.cell.target in targets for record in records):
            nodes += f", but on {', '.join(map(results.graph_display_name, targets))} {sample}"
        else:
            nodes += f", in some rows {sample}"
    facts = {(r.cell.target, r.graphs[r.cell.target].test_nodes) for r in records}
    unmarked = sorted({results.graph_display_name(name) for name, marked in facts if not marked})
    if results.scope == "test" and unmarked:
        nodes += f" (all labelled nodes for {', '.join(unmarked)}, where none is marked)"
    if any(record.rescored_on for record in records):
        return f"Scored on {nodes}. Rows that ran on more nodes are rescored."
    return f"Scored on {nodes}."


def _precision(record: Record) -> str | None:
    return record.fingerprint.precision if record.fingerprint else None


def _early_stops(finished: Sequence[tuple[Row, Record]]) -> list[str]:
    """The budget of each fit on sources that ended by its own rule."""
    loops = [(row, r.training) for row, r in finished if r.training and r.cell.sources]
    return [
        f"{row.display_name} stopped early, after "
        f"{_range([math.ceil(loop.epochs) for _, loop in own])} epochs."
        for row, own in grouped(loops, itemgetter(0)).items()
        if any(loop.steps < loop.planned_steps and not loop.capped for _, loop in own)
    ]


def _range(numbers: Sequence[int]) -> str:
    low, high = min(numbers), max(numbers)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _by_row(finished: Sequence[tuple[Row, Record]], fact: Callable[[Record], object]) -> str:
    """The fact that most rows share, and then the rows for which it is another."""
    found = grouped(((row, str(value)) for row, r in finished if (value := fact(r))), itemgetter(0))
    facts = {row: " and ".join(sorted({value for _, value in own})) for row, own in found.items()}
    if not facts:
        return ""
    by_fact = grouped(facts, facts.__getitem__)
    (usual, _), *others = sorted(by_fact.items(), key=lambda pair: -len(pair[1]))
    if others and all(row.details == value for value, rows in others for row in rows):
        return f"{usual}, unless a row names another"
    exceptions = [f"{', '.join(r.display_name for r in rows)}: {value}" for value, rows in others]
    return f"{usual} ({'; '.join(exceptions)})" if others else usual
