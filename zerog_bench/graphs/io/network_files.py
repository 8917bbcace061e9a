"""The formats of network analysis: GraphML, GEXF, edge lists and lists of neighbours."""

import ast
import re
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zerog_bench.errors import UsageError, quoted
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.csv_files import NOT_TEXT, NOT_UTF8
from zerog_bench.graphs.io.schemas import EDGES, NEIGHBOURS, Schema, column_name
from zerog_bench.graphs.io.string_tables import STRING, StringTable, table_from_records, trimmed
from zerog_bench.graphs.io.table_files import extension, open_input


def read_xml_graph(path: Path, schema: Schema) -> tuple[StringTable, StringTable]:
    """Read the nodes and the edges. The nodes' columns are their attributes and their `id`."""
    import networkx as nx

    source, count, nodes = str(path), 0, {}
    with open_input(path) as stream:
        # The file's size alone bounds the edges.
        for block in limits.blocks(stream, source, limits.XML_BYTES, b">"):
            count += block.count(b"<node ")
            limits.NODE_ROWS.check(count, source)
        stream.seek(0)
        content = stream.read()
        # NetworkX merges nodes of one id, and makes up a node for an edge that lacks one.
        ids = [node.get("id") for node in ElementTree.XML(content).iterfind(".//{*}node")]
        read = nx.read_gexf if extension(path) == ".gexf" else nx.read_graphml
        network = read(BytesIO(content))
        for number, node in enumerate(ids, 1):
            own = network.graph.get("node_default", {}) | network.nodes[node]
            nodes[number] = {"id": node} | {k: v for k, v in own.items() if column_name(k) != "id"}
    edges = {at: {"source": a, "target": b} for at, (a, b) in enumerate(network.edges(), 1)}
    return (
        table_from_records(nodes, "node", schema, source),
        table_from_records(edges, "edge", EDGES, source),
    )


def read_edge_list(path: Path, nodes: StringTable) -> StringTable:
    """Read a file of two ids on each line, with no header, and `#` or `%` before a comment."""
    with open_input(path) as stream:
        text = limits.checked_text(stream, str(path), EDGES.limit).read()
    if found := NOT_TEXT.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise UsageError(f"{path}, line {line}: {NOT_UTF8}")
    # Where ids are hashtags, only a mark that stands alone starts a comment.
    comment = r"[#%](\s.*|$)" if _any_match(nodes.column("id"), r"(^|\s)[#%]") else "[#%].*"
    ignored = rf"(^|\s){comment}|\s\{{.*\}}$"  # NetworkX adds an edge's attributes in braces.
    lines = trimmed(pc.replace_substring_regex(pa.array(text.split("\n"), STRING), ignored, ""))
    numbers = np.flatnonzero(pc.not_equal(lines, "").to_numpy()) + 1
    lines = lines.take(numbers - 1)
    if not len(lines):
        raise UsageError(f"{path} lists no edge. For a graph without edges, leave --edges out.")
    EDGES.limit.check(len(lines), str(path))

    # Spaces split a line only if no id holds one.
    marks = r"\t,;" if _any_match(nodes.column("id"), " ") else r"\t,; "
    one = rf'(?:"[^"]*"|[^{marks}]+)'
    ends = pc.extract_regex(
        lines, rf"^(?P<source>{one})[{marks}] *[{marks}]*(?P<target>{one})[{marks}]*$"
    )
    table = StringTable(str(path), numbers, "line")
    if (at := pc.index(ends.is_null(), True).as_py()) >= 0:
        raise table.error(
            at,
            f"{quoted(lines[at].as_py())} is not two ids. With --no-header, each line has a source "
            "and a target, split by a comma or white space. Remove any other column, or add a "
            "header to columns that commas or tabs split, and give --source and --target.",
        )
    source, target = (trimmed(pc.utf8_trim(end, '"')) for end in ends.flatten())
    return table.with_columns(source=source, target=target)


def _any_match(strings: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(strings, pattern)).as_py())


def edges_from_neighbours(nodes: StringTable) -> StringTable:
    """The edges in a column of lists such as `[1, 2]`, `['a', 'b']`, `[1 2]` or `a;b`."""
    cells = nodes.column(NEIGHBOURS)
    if _any_match(cells, r"""^[\[({]\s*["']"""):
        lists = pa.array([_quoted_ids(nodes, at) for at in range(len(nodes))], pa.list_(STRING))
    else:
        bare = pc.replace_substring_regex(cells, r"(?s)^[\[({](.*)[\])}]$", r"\1").combine_chunks()
        # Spaces split only lists that have no other delimiter, and that are no ids themselves.
        by_marks = _any_match(cells, "[,;|]") or _any_match(nodes.column("id"), r"\s")
        lists = pc.split_pattern_regex(bare, "[,;|]" if by_marks else r"\s+")
    targets = trimmed(lists.flatten())
    named = pc.not_equal(targets, "").to_numpy()
    rows = pc.list_parent_indices(lists).to_numpy()[named]
    EDGES.limit.check(len(rows), nodes.source)
    columns = {"source": nodes.column("id").take(rows), "target": targets.filter(named)}
    return StringTable(nodes.source, np.asarray(nodes.rows)[rows], nodes.row_word, columns)


def _quoted_ids(nodes: StringTable, position: int) -> list[str]:
    cell = nodes.column(NEIGHBOURS)[position].as_py()
    # NumPy prints no commas, and Python would join the strings that it leaves side by side.
    ids = re.findall(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,\[\](){}]+""", cell)
    try:
        return [ast.literal_eval(one) if one[0] in "'\"" else one for one in ids]
    except (SyntaxError, ValueError):
        cause = f"the neighbours {quoted(cell)} are not a list such as ['a', 'b']."
        raise nodes.error(position, cause) from None
