"""GraphML and GEXF files, as a table of nodes and a table of edges."""

from io import BytesIO
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree
from xml.parsers.expat import errors

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import limits
from zerog_bench.graphs.io.schemas import EDGES, Schema, column_name
from zerog_bench.graphs.io.string_tables import StringTable, table_from_records
from zerog_bench.graphs.io.table_files import extension, open_input

FORMATS = {".graphml": "GraphML", ".gexf": "GEXF"}


def read_xml_graph(path: Path, schema: Schema) -> tuple[StringTable, StringTable]:
    """Read the nodes and the edges. The nodes' columns are their attributes and their `id`."""
    import networkx as nx

    kind, source = extension(path), str(path)
    with open_input(path, limits.XML_BYTES) as stream:
        content = _content(stream, source)
    try:
        # NetworkX merges nodes of one id, and makes up a node for an edge that lacks one.
        ids = [node.get("id") for node in ElementTree.XML(content).iterfind(".//{*}node")]
        network = (nx.read_gexf if kind == ".gexf" else nx.read_graphml)(BytesIO(content))
        defaults = network.graph.get("node_default", {})
        attributes = [defaults | network.nodes[node] for node in ids]
    except MemoryError:
        raise
    except Exception as error:  # A damaged file fails in NetworkX in many ways.
        if getattr(error, "code", None) == errors.codes[errors.XML_ERROR_NO_MEMORY]:
            raise MemoryError from None
        raise UsageError(f"{path} is not one readable {FORMATS[kind]} graph: {error}") from None
    nodes = [
        {"id": node} | {name: value for name, value in own.items() if column_name(name) != "id"}
        for node, own in zip(ids, attributes, strict=True)
    ]
    edges = [{"source": one, "target": other} for one, other in network.edges()]
    return (
        table_from_records(nodes, StringTable(source, range(1, len(nodes) + 1), "node"), schema),
        table_from_records(edges, StringTable(source, range(1, len(edges) + 1), "edge"), EDGES),
    )


def _content(stream: BinaryIO, source: str) -> bytes:
    """All of the file, if it is within the limits. Its size alone bounds the edges."""
    nodes = 0
    for block in limits.text_blocks(stream, source, limits.XML_BYTES, b">"):
        nodes += block.count(b"<node ")
        limits.NODE_ROWS.check(nodes, source)
    stream.seek(0)
    return stream.read()
