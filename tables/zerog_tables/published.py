"""Measured accuracy beside the ZeroG paper's, with every way in which the two setups differ."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from zerog_bench import Record
from zerog_bench.reporting import Column, Detail, Entry, Quote, Results, Row, Table, accuracy_table
from zerog_tables import paper


def in_domain(results: Results) -> Table | None:
    return _comparison(results, results.columns(results.rows, "in-domain"), "in-domain")


def cross_domain(results: Results) -> Table | None:
    return _comparison(results, results.columns(results.rows, "cross-domain"), "cross-domain")


def _comparison(results: Results, splits: Sequence[Column], kind: str) -> Table | None:
    pairs = _pairs(results, results.rows, splits)
    rows = list(dict.fromkeys(row for row, _ in pairs))
    columns = [column for column in splits if any(column == other for _, other in pairs)]

    def details(row: Row) -> list[Detail]:
        gaps = {
            column: Entry(measured - quote.accuracy, signed=True)
            for column, quote in _quotes(results, row, columns).items()
            if (measured := results.score(row, column).value) is not None
        }
        return [paper_line(results, row, columns), Detail("difference", gaps)]

    return accuracy_table(
        results,
        rows,
        columns,
        f"of {kind} transfer, as measured here and as published.",
        details=details,
        majority=False,
        notes=differences(results, rows, columns),
    )


def paper_line(results: Results, row: Row, columns: Sequence[Column]) -> Detail:
    """The line of a row's published figures."""
    figures = {c: Entry(quote.accuracy) for c, quote in _quotes(results, row, columns).items()}
    return Detail("published", figures, [paper.NOTE], paper.CITATION)


def differences(results: Results, rows: Sequence[Row], columns: Sequence[Column]) -> list[str]:
    """A sentence for each way in which the measured cells depart from the published ones."""
    pairs = _pairs(results, rows, columns)
    names = results.column_display_names(columns)
    subjects: dict[str, dict[str, None]] = defaultdict(dict)
    for (row, column), quote in pairs.items():
        for record in results.runs(row, column).finished:
            for departure in _departures(row, record):
                subjects[departure][row.display_name] = None
            target = record.graphs[column.target]
            if results.scope == "test" and 0 < target.test_nodes < target.labelled:
                subjects["Scored nodes differ (the test nodes; the paper: all)"][names[column]] = (
                    None
                )
            theirs = quote.sources
            if row.listing.uses_sources and theirs != column.sources:
                subjects[f"Sources differ (the paper: {' + '.join(theirs)})"][names[column]] = None
            for name, facts in sorted(record.graphs.items()):
                if name not in paper.SIZES:
                    continue
                nodes, classes = paper.SIZES[name]
                if (facts.nodes, facts.classes) != (nodes, classes):
                    sizes = f"{facts.nodes:,} nodes and {facts.classes} classes"
                    departure = f"Graph differs ({sizes}; the paper: {nodes:,} and {classes})"
                    subjects[departure][results.graph_display_name(name)] = None
    sentences = [f"{what}: {', '.join(who)}." for what, who in sorted(subjects.items())]
    if any(row.is_reference and c.target in paper.CITATION_GRAPHS for row, c in pairs):
        sentences.append("The paper quotes GCN and GAT on citation graphs from their own papers.")
    return sentences


def _departures(row: Row, record: Record) -> Iterator[str]:
    cell, settings = record.cell, record.settings
    if record.listing.from_answers:
        yield "The setup is unknown (answers that were produced elsewhere)"
    if record.listing.fit_sources or cell.saved_fit or record.listing.pretrained_on:
        yield "Sources may differ (trained outside this run)"
    theirs = paper.OWN_ENCODERS.get(row.method, paper.ENCODER).rpartition("/")[2]
    if cell.encoder and (ours := cell.encoder.rstrip("/").rpartition("/")[2]) != theirs:
        yield f"Encoder differs ({ours}; the paper: {theirs})"
    if record.max_tokens not in (None, paper.MAX_TOKENS):
        yield f"Text length differs ({record.max_tokens} tokens; the paper: {paper.MAX_TOKENS})"
    if sample := record.scored_sample:
        yield f"Scored nodes differ (a sample of at most {sample.size:,}; the paper: all)"
    if prefix := settings.get("prefix") or cell.prefix:
        yield f"Texts differ (the prefix “{prefix}”; the paper: none)"
    if record.training and record.training.capped:
        yield "Budget differs (training capped; the paper trains in full)"
    for name, value in paper.SETTINGS.items():
        if settings.get(name, value) != value:
            yield f"Settings differ ({name}={_spell(settings[name])}; the paper: {value})"
    changed = [
        f"{name}={_spell(value)}"
        for name, value in sorted(row.changed.items())
        if name not in ("encoder", "max_steps", "prefix", "per_source", *paper.SETTINGS)
    ]
    for source in cell.sources if "per_source" in settings else ():
        stated = settings["per_source"].get(source, {})
        if {k: v for k, v in stated.items() if v is not None} != paper.FILTERS.get(source, {}):
            yield f"The filter on the subgraphs of {source} is not the authors'"
    if changed:
        yield f"Settings are not the defaults ({', '.join(changed)})"


def _spell(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True).replace('"', "")


def _quotes(results: Results, row: Row, columns: Sequence[Column]) -> dict[Column, Quote]:
    return results.quoted(columns, paper.quotes(row.method)).get(row.method, {})


def _pairs(
    results: Results, rows: Sequence[Row], columns: Sequence[Column]
) -> dict[tuple[Row, Column], Quote]:
    """The published figure of each entry that has both one and a record."""
    return {
        (row, column): quote
        for row in rows
        for column, quote in _quotes(results, row, columns).items()
        if results.runs(row, column)
    }
