"""Finds what would make a score mean nothing, in a graph whose form is sound."""

import re
import unicodedata
from dataclasses import dataclass

from zerog_bench.errors import quoted
from zerog_bench.graphs.types import SELF_LOOPS, Graph

_LETTER = re.compile(r"[^\W\d_]")
_NUMBERED = re.compile(
    r"(class|label|category|cluster|community|group|topic)([\W_]*\d+|[\W_]+([a-z]|[ivx]+))"
    r"|(type|cat|[a-z])[\W_]*\d+",
    re.IGNORECASE,
)
MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "none", "null", "\\n"}
"""What programs write for a missing value, in lower case."""
_GIVE_TEXTS = "Put each node's text in the column 'text', or use `data import` with --text."


@dataclass(frozen=True)
class Faults:
    """A message with the cause and the way out for each part of a graph, or None."""

    texts: str | None
    classes: str | None
    scoring: str | None
    """A fault that bears only on a target whose nodes are scored."""
    edges: str | None


def faults(graph: Graph) -> Faults:
    """What is wrong with each part of the graph."""
    return Faults(
        _text_fault(graph),
        class_fault(graph),
        _split_fault(graph) or _one_text(graph),
        _edge_fault(graph),
    )


def plain_spelling(text: str) -> str:
    """The text without differences of case, spaces, Unicode form or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())


def _text_fault(graph: Graph) -> str | None:
    if any(_LETTER.search(text) and text.lower() not in MISSING for text in graph.texts):
        return None
    return f"No node of '{graph.name}' has a text with a word in it. {_GIVE_TEXTS}"


def class_fault(graph: Graph) -> str | None:
    """Why the classes cannot be known by their texts alone, as zero-shot methods must."""
    unread = graph.unread_class_columns
    way_out = (
        f"The columns {', '.join(map(quoted, unread))} of its classes are not read: rename those "
        "that hold the classes' words 'name' and 'description', or remove them."
        if unread
        else "Give each class its own words, in the classes' columns 'name' and 'description'."
    )
    texts = graph.class_texts
    # One class may well be named C or R. Letters alone are a numbering.
    are_letters = all(len(text) == 1 and text.isascii() for text in texts)
    wordless = [t for t in texts if are_letters or _is_numbering(t)]
    if wordless:
        shown = ", ".join(map(quoted, wordless[:5]))
        if len(wordless) > 5:
            shown += ", ..."
        return (
            f"'{graph.name}' has class texts that hold no word to match a node's text against: "
            f"{shown}. {way_out}"
        )
    labels: dict[str, str] = {}
    for at, label in enumerate(graph.class_labels):
        is_numbered = _is_numbering(graph.class_names[at])
        text = graph.class_descriptions[at] if is_numbered else texts[at]
        twin = labels.setdefault(plain_spelling(text), label)
        if twin != label:
            return (
                f"The classes {quoted(twin)} and {quoted(label)} of '{graph.name}' have the same "
                f"text, {quoted(text)}, so nothing tells them apart. {way_out}"
            )
    for lacking, is_absent, likely in (
        ("names", graph.class_names == graph.class_labels, "name|title"),
        ("descriptions", not any(graph.class_descriptions), "desc|defin|about|summary|text"),
    ):
        if is_absent and re.search(likely, " ".join(unread), re.IGNORECASE):
            return f"The classes of '{graph.name}' would lose their {lacking}. {way_out}"
    return None


def _is_numbering(text: str) -> bool:
    return not _LETTER.search(text) or bool(_NUMBERED.fullmatch(text))


def _split_fault(graph: Graph) -> str | None:
    """The fault of a split without test nodes, whose training nodes would be scored."""
    values = sorted({*graph.splits.tolist(), *graph.other_splits.values()} - {""})
    if not values or "test" in values:
        return None
    return (
        f"The split of '{graph.name}' marks no test node: its values are "
        f"{', '.join(map(quoted, values[:10]))}. Mark the nodes to score as 'test', or remove "
        "the split to score all labelled nodes."
    )


def _one_text(graph: Graph) -> str | None:
    first = graph.texts[0]
    if graph.num_nodes < 2 or _text_fault(graph) or any(text != first for text in graph.texts):
        return None
    return f"Every node of '{graph.name}' has the same text, {quoted(first)}. {_GIVE_TEXTS}"


def _edge_fault(graph: Graph) -> str | None:
    if graph.num_edges or not (loops := graph.cleaning.get(SELF_LOOPS)):
        return None
    return (
        f"'{graph.name}' has no edges: all {loops:,} that were given are self-loops, which are "
        "dropped. Check that the source and the target are two different columns."
    )
