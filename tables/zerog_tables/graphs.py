"""Dataset statistics."""

from zerog_bench.reporting import Entry, Heading, Line, Note, Results, Table

_COUNTS = {
    "nodes": "Nodes",
    "edges": "Edges",
    "classes": "Classes",
    "labelled": "Labelled",
    "test_nodes": "Test nodes",
}


def statistics(results: Results) -> Table | None:
    # One version of a graph may have had several origins. That of the latest record is shown.
    # The graphs of a folder that holds only other tasks are listed too.
    shown = results.records or [r for view in results.of_each_task() for r in view.records]
    records = sorted(shown, key=lambda record: record.finished)
    hashed = {
        (name, record.fingerprint.data[name]): facts
        for record in records
        if record.fingerprint
        for name, facts in record.graphs.items()
    }
    # A cell that was skipped for a missing download knows its other graphs, but has no hashes.
    names = {name for name, _ in hashed}
    others = {(n, ""): facts for r in records for n, facts in r.graphs.items() if n not in names}
    lines = []
    for (name, _), facts in sorted(
        (hashed | others).items(), key=lambda g: (g[1].domain or "~", g[0])
    ):
        dataset = results.datasets.get(name)
        counts = [Entry(getattr(facts, count)) for count in _COUNTS]
        lines.append(
            Line(
                results.graph_name(name),
                [Entry(text=facts.domain or "–"), *counts],
                display_name=results.graph_display_name(name),
                citation=dataset.citation if dataset else None,
                notes=[Note(f"Origin: {facts.origin.rstrip('.')}.", severity="background")]
                if facts.origin
                else [],
            )
        )
    if not lines:
        return None
    notes = []
    if len({line.name for line in lines}) < len(lines):
        notes.append("A graph is listed once for each version that the records hold.")
    return Table(
        "The graphs.",
        [Heading("Domain"), *(Heading(name, decimals=0) for name in _COUNTS.values())],
        lines,
        conditions="Edges are undirected pairs, without duplicates or self-loops.",
        notes=notes,
        corner="Graph",
    )
