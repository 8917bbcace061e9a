"""Check three tables against each other and make a graph of them. Every reader ends here."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from zerog_bench.errors import UsageError, quoted
from zerog_bench.graphs.edges import Pairs, both_ways, edge_codes
from zerog_bench.graphs.io.schemas import EDGES, listed
from zerog_bench.graphs.io.string_tables import (
    STRING,
    StringTable,
    normalised_keys,
    trimmed,
    whole_numbers,
)
from zerog_bench.graphs.types import SELF_LOOPS, UNLABELLED, Graph

logger = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 100_000
SPLITS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing"),
}
"""The three splits, with the words that may name each."""

_UNKNOWN = -1


@dataclass(frozen=True)
class Metadata:
    """What is known about a graph besides its tables. See `Graph` for the fields."""

    domain: str | None = None
    description: str | None = None
    origin: str = ""
    cleaning: Mapping[str, int] = field(default_factory=dict)


def assemble(
    nodes: StringTable,
    edges: StringTable,
    classes: StringTable,
    name: str,
    metadata: Metadata,
    *,
    drop_dangling: bool = False,
    count_reverses: bool = True,
) -> Graph:
    """Make the graph, with nodes and classes in the order of their tables.

    `drop_dangling` drops the edges to unknown nodes, which are otherwise refused. Without
    `count_reverses`, an edge that is given in both directions is not reported as merged.
    """
    if len(classes) < 2:
        count = "only one class" if len(classes) else "no class"
        raise UsageError(f"{classes.source} has {count}. Classification needs at least two.")
    if not len(nodes):
        raise UsageError(f"{nodes.source} has no nodes. Add a row for each, with an id and a text.")
    cleaning = Counter(metadata.cleaning)
    if drop_dangling:
        edges = _without_dangling(edges, nodes, cleaning)
    ids, class_labels = _keys(nodes, "id"), _keys(classes, "label")
    for part, column in classes.columns.items():  # They are written as CSV, which has no NUL.
        classes.refuse(pc.match_substring(column, "\0"), f"the {part} holds a NUL. Remove it.")

    _check_index_is_meant(classes, "label", nodes.column("label"))
    _check_index_is_meant(nodes, "id", *edges.columns.values())
    labels, ends = _labels(nodes, classes), _ends(edges, nodes)
    splits, other_splits = _splits(nodes)
    cleaning["other split values left unassigned"] = len(other_splits)
    texts = nodes.column("text")
    texts = joined(nodes.column("title"), texts) if "title" in nodes.columns else texts
    is_described = classes.columns.keys() >= {"name", "description"}
    names = classes.column("name")
    class_names = _cut(pc.if_else(pc.equal(names, ""), class_labels, names), cleaning)
    (about,) = _cut(trimmed(pa.array([metadata.description], STRING)), cleaning)
    return Graph(
        name=name,
        domain=metadata.domain,
        description=about or default_description(class_names),
        ids=tuple(ids.to_pylist()),
        texts=_cut(texts, cleaning),
        edges=_undirected(ends, cleaning, count_reverses),
        class_labels=tuple(class_labels.to_pylist()),
        class_names=class_names,
        class_descriptions=_cut(classes.column("description"), cleaning),
        labels=labels,
        splits=splits,
        other_splits=other_splits,
        unread_class_columns=() if is_described else classes.unread,
        origin=metadata.origin,
        cleaning={what: count for what, count in sorted(cleaning.items()) if count},
    )


def default_description(class_names: Iterable[str]) -> str:
    """A sentence that lists the classes, sorted so that their order cannot change a prediction."""
    names = ", ".join(sorted(class_names))
    return f"A graph of linked texts, each in one of these classes: {names}."[:MAX_TEXT_CHARACTERS]


def joined(*parts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each row's parts with a space between them. A title is not put before a text that has it."""

    def join(title: str, text: str) -> str:
        has_title = text.startswith(title) and not text[len(title) : len(title) + 1].isalnum()
        return text if has_title else f"{title} {text}".strip()

    rows = zip(*(part.to_pylist() for part in parts), strict=True)
    return pa.chunked_array([[reduce(join, row) for row in rows]], STRING)


def _without_dangling(
    edges: StringTable, nodes: StringTable, cleaning: Counter[str]
) -> StringTable:
    """The edges whose ends are both nodes. If there is none, all stay, to be refused."""
    kept = (_end_positions(edges, nodes) != _UNKNOWN).all(axis=0)
    if not kept.any():
        return edges
    cleaning["edges to unknown nodes dropped"] += int(np.sum(~kept))
    columns = {name: column.filter(kept) for name, column in edges.columns.items()}
    return replace(edges, columns=columns, rows=np.asarray(edges.rows)[kept])


def _keys(table: StringTable, name: str) -> pa.ChunkedArray:
    """A column that names its rows: nothing empty, nothing twice."""
    keys = table.column(name)
    table.refuse(pc.equal(keys, ""), f"the {name} is empty. Fill it in, or remove the row.")
    first = pc.index_in(keys, value_set=keys).to_numpy()
    repeated = first != np.arange(len(keys))
    if repeated.any():
        at = int(repeated.argmax())
        raise table.error(
            at,
            f"duplicate {name} {quoted(keys[at].as_py())}, already in {table.row(first[at])}. "
            f"Give each row its own {name}.",
        )
    return keys


def _check_index_is_meant(table: StringTable, key: str, *references: pa.ChunkedArray) -> None:
    """Refuse pandas' index as the key where another column fits the references as well."""
    if not table.key_candidates:
        return
    values = pa.chunked_array([part for one in references for part in one.chunks], STRING).unique()
    values = values.filter(pc.not_equal(values, ""))
    for name, column in table.key_candidates.items():
        is_key = len(column.unique()) == len(column) and not column.equals(table.column(key))
        if is_key and len(values) and (positions_among(values, column) != _UNKNOWN).all():
            by_option = ", or name it to `data import` with --id" if key == "id" else ""
            raise UsageError(
                f"{table.source} has no column '{key}', and it may be either the unnamed first "
                f"column or {quoted(name)}. Rename the right one{by_option}."
            )


def positions_among(values: pa.ChunkedArray, keys: pa.ChunkedArray) -> NDArray[np.int64]:
    """Each value's position among the keys, or `_UNKNOWN`."""
    positions = pc.index_in(values, value_set=keys)
    if positions.null_count:
        normalised = pc.index_in(normalised_keys(values), value_set=normalised_keys(keys))
        positions = pc.coalesce(positions, normalised)
    return np.asarray(positions.fill_null(_UNKNOWN), dtype=np.int64)


def _labels(nodes: StringTable, classes: StringTable) -> NDArray[np.int64]:
    """Each node's position among the classes. A label that is given must be known."""
    values, keys = nodes.column("label"), classes.column("label")
    positions, is_empty = positions_among(values, keys), pc.equal(values, "").to_numpy()
    unknown = np.flatnonzero((positions == _UNKNOWN) & ~is_empty)
    if len(unknown):
        raise nodes.error(
            unknown[0],
            f"unknown label {quoted(values[unknown[0]].as_py())}: the labels in {classes.source} "
            f"are {listed(keys.to_pylist())}. Add it there, or leave the label empty if the node "
            f"has no class. Nodes with an unknown label: {len(unknown):,}.",
        )
    return np.where(is_empty, UNLABELLED, positions)


def _end_positions(edges: StringTable, nodes: StringTable) -> Pairs:
    return np.stack(
        [positions_among(edges.column(end), nodes.column("id")) for end in EDGES.required]
    )


def _ends(edges: StringTable, nodes: StringTable) -> Pairs:
    """The positions of the edges' nodes, all of which must be known."""
    positions = _end_positions(edges, nodes)
    dangling = np.flatnonzero((positions == _UNKNOWN).any(axis=0))
    if not (count := len(dangling)):
        return positions
    end = "source" if positions[0, dangling[0]] == _UNKNOWN else "target"
    cause = "is empty."
    if value := edges.column(end)[dangling[0]].as_py():
        ids = listed(nodes.column("id")[:4].to_pylist(), most=3)
        cause = f"{quoted(value)} is an unknown node: the ids in {nodes.source} are {ids}."
    if count == len(edges) > 1:
        way_out = f"All {count:,} edges lack a node, so the two tables seem to use different ids."
    else:
        way_out = (
            f"{count:,} edge{'s lack' if count > 1 else ' lacks'} a node. Add the nodes, or drop "
            "such edges, as `data import --drop-dangling` does."
        )
    raise edges.error(dangling[0], f"the {end} {cause} {way_out}")


def _cut(texts: pa.ChunkedArray, cleaning: Counter[str]) -> tuple[str, ...]:
    """The texts as a graph holds them, none longer than the limit."""
    if too_long := pc.sum(pc.greater(pc.utf8_length(texts), MAX_TEXT_CHARACTERS)).as_py():
        cleaning[f"texts cut to {MAX_TEXT_CHARACTERS:,} characters"] += too_long
        texts = trimmed(pc.utf8_slice_codeunits(texts, 0, MAX_TEXT_CHARACTERS))
    # Pasted text brings non-breaking spaces, which some tokenizers take for letters.
    return tuple(text.replace("\xa0", " ") for text in texts.to_pylist())


def _splits(nodes: StringTable) -> tuple[NDArray[np.str_], dict[int, str]]:
    """Each node's split, and the values that name none, by node."""
    meanings = {"": "", **{word: split for split, words in SPLITS.items() for word in words}}
    given = nodes.columns["split"] if "split" in nodes.columns else _split_of_masks(nodes)
    values = pc.utf8_lower(pc.utf8_normalize(given, "NFKC"))
    positions = pc.index_in(values, value_set=pa.array(meanings, STRING))
    is_other = positions.is_null()
    others = values.filter(is_other)
    # `test1` and `eval` are unassigned like any other value, though hardly on purpose.
    for value in others.filter(pc.match_substring_regex(others, "train|val|test")).unique()[:3]:
        logger.warning(
            "%s: nodes with the split %s are unassigned. The splits are train, val and test.",
            nodes.source,
            quoted(value.as_py()),
        )
    other_nodes = np.flatnonzero(is_other.to_numpy()).tolist()
    return (
        np.array(list(meanings.values()))[positions.fill_null(0).to_numpy()],
        dict(zip(other_nodes, given.filter(is_other).to_pylist(), strict=True)),
    )


def _split_of_masks(nodes: StringTable) -> pa.ChunkedArray:
    splits = nodes.column("split")
    for split in SPLITS:
        if (name := f"{split}_mask") in nodes.columns:
            values = pc.utf8_lower(whole_numbers(nodes.column(name)))
            mask = pc.is_in(values, pa.array(["true", "1"], STRING))
            unknown = pc.invert(pc.is_in(values, pa.array(["true", "1", "false", "0", ""], STRING)))
            nodes.refuse(unknown, f"the {name} is neither true nor false, nor 1 or 0.")
            nodes.refuse(
                pc.and_(mask, pc.not_equal(splits, "")),
                f"the node is in two masks, one of them {name}. Put it in one split at most.",
            )
            splits = pc.if_else(mask, pa.scalar(split, STRING), splits)
    return splits


def _undirected(ends: Pairs, cleaning: Counter[str], count_reverses: bool) -> Pairs:
    """From 2 × E ends to a sorted 2 × E′ array with each edge in both directions."""
    (sources, targets), directed = ends, edge_codes(ends)
    edges, loops = both_ways(directed), int(np.sum(sources == targets))
    cleaning[SELF_LOOPS] += loops
    cleaning["duplicate edges dropped"] += len(sources) - loops - len(directed)
    if count_reverses:
        cleaning["edges merged with their reverse"] += len(directed) - edges.shape[1] // 2
    return edges
