"""What `data show` says about a graph."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zerog_bench.graphs.types import UNLABELLED, Graph


def describe_graph(graph: Graph) -> dict[str, Any]:
    """Compute the statistics that `data show` prints.

    Args:
        graph: A graph with its labels, as `load_graph` returns it.

    Returns:
        Values that JSON can hold. `edges` counts undirected pairs. `homophily` is the share of the
        edges between two labelled nodes whose ends have one class, or `None` without such edges.
        `repeated_texts` counts the nodes whose text is not empty and is that of an earlier node.
        `texts_with_class_name` counts those whose text holds their own class's name, in any case.
    """
    labelled = graph.labels != UNLABELLED
    degrees = np.bincount(graph.edges[0], minlength=graph.num_nodes)
    class_sizes = np.bincount(graph.labels[labelled], minlength=graph.num_classes)
    judged = labelled[graph.edges[0]] & labelled[graph.edges[1]]
    alike = graph.labels[graph.edges[0]] == graph.labels[graph.edges[1]]
    written = [text for text in graph.texts if text.strip()]
    return {
        "name": graph.name,
        "domain": graph.domain,
        "origin": graph.origin,
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "classes": graph.num_classes,
        "labelled_nodes": int(labelled.sum()),
        "splits": {
            split or "unassigned": int((graph.splits == split).sum())
            for split in ("train", "val", "test", "")
        },
        "class_sizes": dict(zip(graph.class_labels, class_sizes.tolist(), strict=True)),
        "homophily": float(alike[judged].mean()) if judged.any() else None,
        "mean_degree": float(degrees.mean()),
        "max_degree": int(degrees.max()),
        "isolated_nodes": int((degrees == 0).sum()),
        "empty_texts": graph.num_nodes - len(written),
        "repeated_texts": len(written) - len(set(written)),
        "texts_with_class_name": _texts_with_class_name(graph),
        "cleaning": dict(graph.cleaning),
    }


def _texts_with_class_name(graph: Graph) -> int:
    texts, count = pa.array(graph.texts, pa.large_string()), 0
    for label, name in enumerate(graph.class_names):
        words = r"[\s_-]+".join(map(re.escape, re.split(r"[\s_-]+", name[:1000])))
        # A name is a whole word, except in a script that puts no spaces between words.
        pattern = f"(^|[^a-z0-9]){words}($|[^a-z0-9])"
        own = texts.take(np.flatnonzero(graph.labels == label))
        count += pc.sum(pc.match_substring_regex(own, pattern, ignore_case=True)).as_py() or 0
    return count


def format_summary(graph: Graph) -> str:
    """The statistics as plain text, with the classes from the largest to the smallest."""
    facts = describe_graph(graph)
    labelled, homophily = facts["labelled_nodes"], facts["homophily"]
    rows = {
        "domain": graph.domain or "not given",
        "origin": graph.origin or "not given",
        "nodes": f"{graph.num_nodes:,} ({labelled:,} labelled)",
        "edges": f"{graph.num_edges:,} (undirected)",
        "classes": f"{graph.num_classes:,}",
        "splits": ", ".join(f"{count:,} {split}" for split, count in facts["splits"].items()),
        "degree": f"mean {facts['mean_degree']:.1f}, largest {facts['max_degree']:,}",
        "edge homophily": (
            "unknown: no edge joins two labelled nodes" if homophily is None else f"{homophily:.3f}"
        ),
        "isolated nodes": f"{facts['isolated_nodes']:,}",
        "empty texts": f"{facts['empty_texts']:,}",
        "repeated texts": f"{facts['repeated_texts']:,}",
    }
    if labelled:
        named = facts["texts_with_class_name"]
        rows["class in text"] = f"{named:,} ({named / labelled:.1%}) hold their own class's name"
    lines = [graph.name, *(f"  {what:<16}{value}" for what, value in rows.items())]

    lines += ["", "Merged or dropped while reading"]
    lines += [f"  {count:>9,}  {what}" for what, count in graph.cleaning.items()] or ["  nothing"]

    lines += ["", "Class balance" if labelled else "Classes (no node is labelled)"]
    classes = zip(graph.class_labels, graph.class_names, facts["class_sizes"].values(), strict=True)
    for label, name, size in sorted(classes, key=lambda row: -row[2]):
        share = f"{size:>9,}  {size / labelled:>6.1%}  " if labelled else ""
        lines.append(f"  {share}{label}" + (f" ({name})" if name != label else ""))
    return "\n".join(map(_printable, lines))


def _printable(line: str) -> str:
    """The line with its control characters spelled out, so that none acts on the terminal."""
    return "".join(ascii(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in line)
