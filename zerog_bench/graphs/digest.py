"""The hash of a graph's content. Its name and its origin are not content."""

import hashlib
import json

from zerog_bench.graphs.types import Graph


def content_digest(graph: Graph) -> str:
    """A short hash of everything in the graph that can change a result."""
    content = hashlib.sha256()
    about = [graph.domain, graph.description, graph.class_labels, graph.class_texts]
    for part in (about, graph.class_names, graph.ids, graph.splits.tolist(), *graph.texts):
        content.update(json.dumps(part).encode())
    for array in (graph.labels, graph.edges):
        content.update(array.astype("<i8").tobytes())
    return content.hexdigest()[:16]
