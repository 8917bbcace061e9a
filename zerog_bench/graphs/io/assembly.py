"""Check three tables against each other and make a graph of them. Every reader ends here."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from zerog_bench.errors import UsageError
from zerog_bench.graphs.edges import both_ways, edge_codes
from zerog_bench.graphs.io.sheets import STRING, Sheet, quoted, tidy
from zerog_bench.graphs.types import UNLABELLED, Graph

logger = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 100_000
SPLITS = ("train", "val", "test")

SELF_LOOPS = "self-loops dropped"
DUPLICATES = "duplicate edges dropped"
REVERSES = "edges merged with their reverse"
CUT_TEXTS = f"texts cut to {MAX_TEXT_CHARACTERS:,} characters"
OTHER_SPLITS = "other split values left unassigned"


def assemble(
    nodes: Sheet,
    edges: Sheet,
    classes: Sheet,
    *,
    name: str,
    domain: str | None,
    description: str | None,
    origin: str,
    cleaned_before: Mapping[str, int] | None = None,
) -> Graph:
    """The graph, with nodes and classes in the order of their tables."""
    if len(classes) < 2:
        count = "only one class" if len(classes) else "no class"
        raise UsageError(f"{classes.source} has {count}. Classification needs at least two.")
    if not len(nodes):
        raise UsageError(f"{nodes.source} has no nodes. Add a row for each, with an id and a text.")
    cleaning = Counter(cleaned_before or {})
    ids, class_labels = _keys(nodes, "id"), _keys(classes, "label")
    _check_no_nul(classes)

    labels = _positions(nodes, "label", class_labels, classes.source, optional=True)
    ends = [_positions(edges, end, ids, nodes.source) for end in ("source", "target")]
    names = classes.column("name")
    class_names = _cut(pc.if_else(pc.equal(names, ""), class_labels, names), cleaning)
    (about,) = _cut(tidy(pa.array([description], STRING)), cleaning)
    return Graph(
        name=name,
        domain=(domain or "").strip() or None,
        description=about or default_description(class_names),
        ids=tuple(ids.to_pylist()),
        texts=_cut(nodes.column("text"), cleaning),
        edges=_undirected(ends[0], ends[1], len(nodes), cleaning),
        class_labels=tuple(class_labels.to_pylist()),
        class_names=class_names,
        class_descriptions=_cut(classes.column("description"), cleaning),
        labels=labels,
        splits=_splits(nodes, cleaning),
        origin=origin,
        cleaning={what: count for what, count in sorted(cleaning.items()) if count},
    )


def default_description(class_names: Iterable[str]) -> str:
    """Sorted, so that the order of the classes cannot change a prediction."""
    names = ", ".join(sorted(class_names))
    return f"A graph of linked texts, each in one of these classes: {names}."[:MAX_TEXT_CHARACTERS]


def _keys(sheet: Sheet, name: str) -> pa.ChunkedArray:
    """A column that names its rows: nothing empty, nothing twice."""
    keys = sheet.column(name)
    if (at := pc.index(keys, "").as_py()) >= 0:
        raise sheet.error(at, f"the {name} is empty. Fill it in, or remove the row.")
    first = pc.index_in(keys, value_set=keys).to_numpy()
    repeated = first != np.arange(len(keys))
    if repeated.any():
        at = int(repeated.argmax())
        raise sheet.error(
            at,
            f"duplicate {name} {quoted(keys[at].as_py())}, already in {sheet.row(first[at])}. "
            f"Give each row its own {name}.",
        )
    return keys


def _check_no_nul(classes: Sheet) -> None:
    """The classes are written as CSV, which cannot hold a NUL."""
    for name, column in classes.columns.items():
        if (at := pc.index(pc.match_substring(column, "\0"), True).as_py()) >= 0:
            raise classes.error(at, f"the {name} holds a NUL character. Remove it.")


def _positions(
    sheet: Sheet, name: str, keys: pa.ChunkedArray, home: str, *, optional: bool = False
) -> NDArray[np.int64]:
    """Each value's position among `keys`; `UNLABELLED` where an optional one is empty."""
    values = sheet.column(name)
    positions = pc.index_in(values, value_set=keys).fill_null(UNLABELLED).to_numpy()
    unknown = positions == UNLABELLED
    if optional:
        unknown &= pc.not_equal(values, "").to_numpy()
    if not unknown.any():
        return positions.astype(np.int64)

    at, others = int(unknown.argmax()), int(unknown.sum()) - 1
    value = values[at].as_py()
    if not value:
        raise sheet.error(at, f"the {name} is empty. Fill it in, or remove the row.")
    cause = (
        f"unknown label {quoted(value)}: it is not a label in {home}."
        if optional
        else f"the {name} {quoted(value)} is an unknown node: it is not an id in {home}."
    )
    way_out = "leave the label empty" if optional else "remove the edge"
    more = f" The same holds for {others:,} more." if others else ""
    hint = _hint(value, keys, fuzzy=optional)
    raise sheet.error(at, f"{cause}{hint} Add it there, or {way_out}.{more}")


def _hint(value: str, keys: pa.ChunkedArray, *, fuzzy: bool) -> str:
    """Spreadsheets and pandas turn `007` into `7` and `7` into `7.0`; people change case."""
    bare = pc.utf8_ltrim(pc.utf8_lower(keys), "0")
    near = keys.filter(pc.equal(bare, value.lower().removesuffix(".0").lstrip("0"))).to_pylist()
    if fuzzy and not near:
        near = get_close_matches(value[:100], pc.utf8_slice_codeunits(keys, 0, 100).to_pylist())
    return f" Did you mean {quoted(near[0])}?" if near else ""


def _cut(texts: pa.ChunkedArray, cleaning: Counter[str]) -> tuple[str, ...]:
    if too_long := pc.sum(pc.greater(pc.utf8_length(texts), MAX_TEXT_CHARACTERS)).as_py():
        cleaning[CUT_TEXTS] += too_long
        texts = tidy(pc.utf8_slice_codeunits(texts, 0, MAX_TEXT_CHARACTERS))
    # Pasted text brings non-breaking spaces, which some tokenizers take for letters.
    return tuple(text.replace("\xa0", " ") for text in texts.to_pylist())


def _splits(nodes: Sheet, cleaning: Counter[str]) -> NDArray[np.str_]:
    known = ["", *SPLITS]
    values = pc.utf8_lower(pc.utf8_normalize(nodes.column("split"), "NFKC"))
    positions = pc.index_in(values, value_set=pa.array(known, STRING))
    cleaning[OTHER_SPLITS] += positions.null_count
    others = values.filter(positions.is_null())
    # `valid` and `testing` are unassigned like any other value, though hardly on purpose.
    for value in others.filter(pc.match_substring_regex(others, "^(train|val|test)")).unique()[:3]:
        logger.warning(
            "%s: nodes with the split %s are unassigned. The splits are train, val and test.",
            nodes.source,
            quoted(value.as_py()),
        )
    return np.array(known)[positions.fill_null(0).to_numpy()]


def _undirected(
    sources: NDArray[np.int64], targets: NDArray[np.int64], num_nodes: int, cleaning: Counter[str]
) -> NDArray[np.int64]:
    """From two lists of E ends to a sorted 2 × E′ array with each edge in both directions."""
    directed = edge_codes(np.stack([sources, targets]), num_nodes)
    edges, loops = both_ways(directed, num_nodes), int(np.sum(sources == targets))
    cleaning[SELF_LOOPS] += loops
    cleaning[DUPLICATES] += len(sources) - loops - len(directed)
    cleaning[REVERSES] += len(directed) - edges.shape[1] // 2
    return edges
