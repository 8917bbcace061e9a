"""Graphs from and to torch-geometric's `Data`. PyTorch is imported only by `graph_to_pyg`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from operator import length_hint
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.assembly import SPLITS, Metadata, assemble, default_description
from zerog_bench.graphs.io.schemas import CLASSES, EDGES, NODES, Header, Schema
from zerog_bench.graphs.io.string_tables import STRING, StringTable, as_strings, row_numbers
from zerog_bench.graphs.types import UNLABELLED, Graph, SupervisedTarget, Target, TextGraph

if TYPE_CHECKING:
    from torch_geometric.data import Data

_MASK_ENDINGS = ("mask", "masks")
_POSITION_ENDINGS = ("idx", "index", "indices", "id", "ids")


def graph_from_pyg(
    data: "Data",
    *,
    name: str,
    texts: Iterable[str] | None = None,
    class_names: Iterable[str] | None = None,
    class_descriptions: Iterable[str] | None = None,
    domain: str | None = None,
    description: str | None = None,
    origin: str = "",
) -> Graph:
    """Make a graph from a torch-geometric `Data`.

    Ids are the nodes' positions and labels the classes' names, unless `graph_to_pyg` left others.

    Args:
        data: Has `edge_index`, and optionally `y` and a split. A node whose `y` is negative or
            NaN is unlabelled. Of several splits, the first is used.
        name: The graph's name in results and messages.
        texts: One for each node. By default, `data.raw_texts`.
        class_names: In the order of `y`. By default, `data.label_name` or `data.label_names`.
        class_descriptions: In the same order.
        domain: The kind of graph, such as `citation`.
        description: A text about the whole graph. By default it lists the classes.
        origin: Where the data came from, in words.

    Returns:
        The graph, with its nodes and classes in the order that `data` has.
    """
    if (classes := _classes(data, name, class_names, class_descriptions)) is None:
        raise UsageError(f"{name}'s Data has no label_name or label_names. Pass class_names=.")
    if texts is None and (texts := _attribute(data, "raw_texts")) is None:
        raise UsageError(f"{name}'s Data has no raw_texts. Pass texts=, one for each node.")
    nodes = _nodes(data, name, {"text": texts})
    if (y := _attribute(data, "y")) is not None:
        nodes = _with_labels(nodes, y, classes.column("label"), name)
    edges = _edges(data, nodes.column("id"), name)
    metadata = metadata_of(data, Metadata(domain, description, origin))
    # Both directions are how `Data` spells one undirected edge.
    return assemble(nodes, edges, classes, name, metadata, count_reverses=False)


def graph_to_pyg(graph: TextGraph) -> "Data":
    """Convert a graph to a torch-geometric `Data`.

    Args:
        graph: A source, or the target that a method receives.

    Returns:
        A copy of all that the graph holds, with no features `x`. `edge_index` is 2 × 2E, and `y`
        and the masks have one entry for each node. A `Target` has no `y`; a `SupervisedTarget`
        has -1 for all but its training and validation nodes.
    """
    import torch
    from torch_geometric.data import Data

    positions = np.arange(graph.num_nodes)
    arrays: dict[str, NDArray[Any]] = {"edge_index": graph.edges}
    about: dict[str, Any] = {"domain": graph.domain}
    if graph.description != default_description(graph.class_names):
        about["description"] = graph.description
    if isinstance(graph, Graph):
        arrays["y"] = graph.labels
        arrays |= {f"{split}_mask": graph.splits == split for split in SPLITS}
        about |= {"origin": graph.origin, "cleaning": dict(graph.cleaning) or None}
    if isinstance(graph, Target):
        arrays["wanted_mask"] = np.isin(positions, graph.wanted)
    if isinstance(graph, SupervisedTarget):
        arrays["y"] = np.full(graph.num_nodes, UNLABELLED, dtype=np.int64)
        arrays["y"][graph.train_nodes] = graph.train_labels
        arrays["y"][graph.val_nodes] = graph.val_labels
        arrays["train_mask"] = np.isin(positions, graph.train_nodes)
        arrays["val_mask"] = np.isin(positions, graph.val_nodes)
    return Data(
        num_nodes=graph.num_nodes,
        node_ids=list(graph.ids),
        raw_texts=list(graph.texts),
        label_names=list(graph.class_names),
        class_labels=list(graph.class_labels),
        class_descriptions=list(graph.class_descriptions),
        **{key: torch.tensor(values) for key, values in arrays.items()},
        **{key: value for key, value in about.items() if value is not None},
    )


def metadata_of(data: "Data", given: Metadata) -> Metadata:
    """What is given, completed by what `data` says about its graph."""
    stated = {key: _attribute(data, key) for key in ("domain", "description", "origin")}
    own = {key: value for key, value in stated.items() if isinstance(value, str)}
    return Metadata(
        given.domain or own.get("domain"),
        given.description or own.get("description"),
        given.origin or own.get("origin", ""),
        dict(_attribute(data, "cleaning") or {}),
    )


def tables_of(
    data: "Data", path: Path, schema: Schema, named: Mapping[str, Any], given: StringTable | None
) -> tuple[StringTable, StringTable, StringTable | None]:
    """The nodes, edges and classes for `data import`, whose options may name any attribute."""
    usual = {"text": ("raw_texts", "text"), "title": ("title",), "label": ("y",)}
    names = {k: v if named.get(k) else usual.get(k, ()) for k, v in schema.columns.items()}
    keys, name = sorted(data.keys()), str(path)
    header = Header(keys, replace(schema, columns=names), name)
    header.check()
    columns = {part: data[keys[at]] for part, at in header.positions.items()}
    has_numbers = "label" in columns and np.asarray(columns["label"]).dtype.kind in "biuf"
    numbers = columns.pop("label") if has_numbers else None
    nodes = replace(_nodes(data, name, columns), unread=tuple(header.unread))
    # The names in `data` are those of the numbers in y, or of those that stand in for it.
    are_named = "label" not in columns and (data.y is None or numbers is data.y)
    own = _classes(data, name, None, None) if are_named else None
    if has_numbers:
        labels = row_numbers(CLASSES.limit.most) if own is None else own.column("label")
        if given is not None and not pc.any(pc.is_in(labels, given.column("label"))).as_py():
            labels = row_numbers(CLASSES.limit.most)
        nodes = _with_labels(nodes, numbers, labels, name)
    return nodes, _edges(data, nodes.column("id"), name), own if given is None else given


def _classes(data: "Data", name: str, names: Any, descriptions: Any) -> StringTable | None:
    """The table of classes, or None where they have no names."""
    labels = None
    if names is None:
        if (names := _attribute(data, "label_name", "label_names")) is None:
            return None
        labels = _attribute(data, "class_labels")
        if descriptions is None:
            descriptions = _attribute(data, "class_descriptions")
    classes = _table(name, CLASSES, "class", name=names, label=labels, description=descriptions)
    return classes if labels is not None else classes.with_columns(label=classes.column("name"))


def _nodes(data: "Data", name: str, given: Mapping[str, Any]) -> StringTable:
    """The given columns, with the ids and splits of `data` where they hold none."""
    nodes = _table(name, NODES, "node", **given, id=_attribute(data, "node_ids"))
    count = len(nodes)
    # Asked for a `num_nodes` that was never set, `Data` guesses one from the edges.
    if ("num_nodes" in data or "x" in data) and data.num_nodes != count:
        raise UsageError(
            f"{name}'s Data has {data.num_nodes} nodes but {count} texts. Give one for each node."
        )
    own = {"id": row_numbers(count)}
    for split, words in SPLITS.items():
        if (mask := _split_mask(data, words, count, name)) is not None:
            own[f"{split}_mask"] = pa.chunked_array([mask]).cast(STRING)
    return replace(nodes, columns={**own, **nodes.columns})


def _attribute(data: "Data", *names: str) -> Any:
    values = (getattr(data, name, None) for name in names)
    return next((value for value in values if value is not None), None)


def _array(values: Any) -> NDArray[Any]:
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def _table(graph: str, schema: Schema, row_word: str, /, **given: Any) -> StringTable:
    """The columns that are not `None`, which must all be as long as the first."""
    source = f"{graph}'s Data"
    lists = {}
    for name, values in given.items():
        # Iterating over these would give letters, keys or no fixed order.
        if isinstance(values, str | dict | set):
            raise UsageError(
                f"{source}: give the {row_word} {name}s as a list, one for each {row_word} in "
                f"order, not as a {type(values).__name__}."
            )
        if values is not None:
            schema.limit.check(length_hint(values), source)
            lists[name] = values.tolist() if hasattr(values, "tolist") else list(values)
    first, count = next((name, len(values)) for name, values in lists.items())
    table = StringTable(source, range(count), row_word)
    columns = {}
    for name, values in lists.items():
        if len(values) != count:
            raise UsageError(
                f"{source} has {count} {row_word} {first}s but {len(values)} {name}s. "
                f"Give one for each {row_word}."
            )
        # A pickle stores a repeated text once, however often the list holds it.
        limits.FILE_BYTES.check(sum(len(one) for one in values if isinstance(one, str)), source)
        columns[name] = as_strings(pd.Series(values, dtype=object), name, table)
    return replace(table, columns=columns)


def _edges(data: "Data", ids: pa.ChunkedArray, name: str) -> StringTable:
    """The table of edges, with the nodes' ids in place of their positions."""
    if (given := _attribute(data, "edge_index")) is None:
        raise UsageError(
            f"{name}'s Data has no edge_index. For a graph without edges, give one of shape 2 × 0."
        )
    edges = _array(given)
    if not edges.size:
        edges = np.empty((2, 0), dtype=np.int64)
    if edges.ndim != 2 or len(edges) != 2 or edges.dtype.kind not in "iu":
        raise UsageError(
            f"{name}'s edge_index holds {edges.dtype} in shape {edges.shape}. "
            "It must hold integers in shape 2 × edges."
        )
    EDGES.limit.check(edges.shape[1], f"{name}'s edge list")
    ends = {}
    for end, positions in zip(EDGES.required, edges, strict=True):
        outside = (positions < 0) | (positions >= len(ids))
        ends[end] = ids.take(pa.array(positions, mask=outside))
        if outside.any():  # Spelled unlike any id, so that they count as unknown nodes.
            ends[end] = pc.coalesce(ends[end], pa.array([f"number {n}" for n in positions], STRING))
    return StringTable(f"{name}'s edge_index", range(edges.shape[1]), "edge", ends)


def _with_labels(nodes: StringTable, given: Any, labels: pa.ChunkedArray, name: str) -> StringTable:
    """The nodes with a column of labels, from the class numbers that are given."""
    y, num_nodes, num_classes = _array(given), len(nodes), len(labels)
    if y.shape not in ((num_nodes,), (num_nodes, 1)) or y.dtype.kind not in "biuf":
        raise UsageError(
            f"{name}'s y holds {y.dtype} in shape {y.shape}. It must hold one class number for "
            f"each of the {num_nodes} nodes."
        )
    y = y.reshape(-1).astype(np.float64)
    y = np.where(y >= 0, y, UNLABELLED)
    unknown = (y >= num_classes) | (y != np.floor(y))
    if unknown.any():
        at = unknown.argmax()
        raise UsageError(
            f"{name}'s y, node {at}: unknown class {y[at]:g}. There are {num_classes} class "
            f"names, so classes run from 0 to {num_classes - 1}."
        )
    positions = pa.array(y.astype(np.int64), mask=y < 0)
    return nodes.with_columns(label=labels.take(positions).fill_null(""))


def _split_mask(
    data: "Data", words: Sequence[str], num_nodes: int, name: str
) -> NDArray[np.bool_] | None:
    """The mask of the split that these words name, from the first attribute that holds it."""
    for ending, word in product(_MASK_ENDINGS + _POSITION_ENDINGS, words):
        if (given := _attribute(data, key := f"{word}_{ending}")) is not None:
            return _mask(given, ending in _MASK_ENDINGS, num_nodes, f"{name}'s {key}")
    for key, word in product(("split_idx", "splits"), words):  # The Open Graph Benchmark's form.
        if isinstance(splits := _attribute(data, key), dict) and splits.get(word) is not None:
            return _mask(splits[word], False, num_nodes, f"{name}'s {key}[{word!r}]")
    return None


def _mask(given: Any, is_mask: bool, num_nodes: int, source: str) -> NDArray[np.bool_]:
    """One mask, from a mask or the nodes' positions, or from the first of several."""
    is_list = isinstance(given, list | tuple) and len(given) and _array(given[0]).ndim
    values = _array(given[0] if is_list else given)
    is_mask = is_mask or values.dtype == bool
    if values.ndim == 2 and values.size:
        # A matrix has more nodes in a split than it has splits.
        by_columns = len(values) == num_nodes if is_mask else len(values) > values.shape[1]
        values = values[:, 0] if by_columns else values[0]
    if is_mask and values.shape == (num_nodes,) and np.isin(values, (0, 1)).all():
        return values.astype(bool)
    if not is_mask and values.ndim == 1 and np.isin(values, np.arange(num_nodes)).all():
        return np.isin(np.arange(num_nodes), values)
    wanted = "true or false for each of" if is_mask else "positions, from 0, among"
    raise UsageError(
        f"{source} must hold {wanted} the {num_nodes} nodes, not other {values.dtype} "
        f"in shape {values.shape}."
    )
