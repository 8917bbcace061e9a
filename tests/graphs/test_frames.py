import numpy as np
import pandas as pd
import pytest

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io.folder import read_graph
from zerog_bench.graphs.io.frames import graph_from_frames

NODES = pd.DataFrame({"id": [10, 20, 30], "text": ["a", None, "c"], "label": [1, None, 0]})
EDGES = pd.DataFrame({"source": [30], "target": [10]})
CLASSES = pd.DataFrame({"label": [0, 1], "name": ["Zero", np.nan]})


def build(nodes=NODES, edges=EDGES, classes=CLASSES):
    return graph_from_frames(nodes, edges, classes, name="g")


@pytest.mark.parametrize(
    "nodes",
    [
        NODES,
        NODES.convert_dtypes(),
        NODES.convert_dtypes(dtype_backend="pyarrow"),
        NODES.astype(object),
        NODES.astype("category"),
        NODES.astype({"id": "float32", "label": "Float64"}),
        NODES.assign(id=[" 10", 20, 30.0], text=[b"a", pd.NA, "c\n"], label=["1", "", 0]),
        NODES.set_index("id"),
        NODES.set_index("id", drop=False),
        NODES.set_axis([5, 5, 1]).rename(columns=str.upper).assign(vector=[[1], [2], [3]]),
        NODES.reindex([0, 9, 1, 2]),
    ],
)
def test_numbers_and_gaps_read_the_same_in_any_dtype(nodes):
    before = nodes.copy()
    graph = build(nodes)
    assert (graph.ids, graph.texts) == (("10", "20", "30"), ("a", "", "c"))
    assert graph.labels.tolist() == [1, -1, 0]
    assert graph.edges.tolist() == [[0, 2], [2, 0]]
    assert graph.class_names == ("Zero", "1")
    pd.testing.assert_frame_equal(nodes, before)


def test_frames_give_the_graph_of_the_same_files(make_folder, plain):
    folder = make_folder()
    frames = [
        pd.read_csv(folder / f"{name}.csv", dtype=str, keep_default_na=False, na_values=[""])
        for name in ("nodes", "edges", "classes")
    ]
    graph = graph_from_frames(*frames, name=folder.name, origin="a graph folder")
    assert plain(graph) == plain(read_graph(folder))


@pytest.mark.parametrize("edges", [EDGES[:0], pd.DataFrame(columns=["source", "target"])])
def test_an_empty_frame_means_no_edges(edges):
    assert build(edges=edges).edges.shape == (2, 0)


def test_true_and_false_can_be_labels():
    graph = build(
        NODES.assign(label=[True, None, False]), classes=CLASSES.assign(label=[False, True])
    )
    assert (graph.class_labels, graph.labels.tolist()) == (("False", "True"), [1, -1, 0])


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ({"nodes": NODES.assign(id=1).set_axis(list("xyz"))}, "index y: duplicate id '1'"),
        ({"nodes": NODES.assign(id=[10, None, 30])[["id"]].assign(text="a")}, "1: the id is empty"),
        ({"nodes": NODES.assign(id=[10, 2.0**60, 30])}, "index 1: the id .* too large"),
        ({"nodes": NODES.assign(id=np.float32([10, 2**25, 30]))}, "index 1: the id .* too large"),
        ({"nodes": NODES.assign(label=[0, 0.5, 1])}, "index 1: unknown label '0.5'"),
        ({"nodes": NODES.assign(label=[0, [0, 1], 1])}, "index 1: the label.*list"),
        ({"nodes": NODES.assign(text=["a", b"\xe9", "c"])}, "index 1: the text.*Unicode"),
        ({"nodes": NODES.assign(text=pd.Series(["a", "\ud800", "c"], dtype=object))}, "not valid"),
        ({"edges": EDGES.assign(target=4)}, "edges frame, index 0: .*'4'.*unknown"),
        ({"edges": EDGES[["source"]]}, "edges frame has no column 'target'"),
        ({"edges": [(10, 20)]}, "edges frame.*DataFrame"),
        ({"classes": CLASSES.assign(name="a\0")}, "index 0: the name.*NUL"),
    ],
)
def test_a_fault_is_named_with_its_frame_and_index(frames, message):
    with pytest.raises(UsageError, match=message):
        build(**frames)


def test_a_non_breaking_space_in_a_text_is_a_space():
    graph = build(NODES.assign(text="a\xa0b"), classes=CLASSES.assign(name=["c\xa0d", "e"]))
    assert (graph.texts[0], graph.class_texts) == ("a b", ("c d", "e"))
