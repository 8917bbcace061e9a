import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io.folder import read_graph
from zerog_bench.graphs.io.pyg import graph_from_pyg, graph_to_pyg
from zerog_bench.graphs.types import SupervisedTarget

FIRST, OTHER = torch.tensor([False, True, True]), torch.tensor([True, False, False])


def make_data(**changes):
    attributes = {
        "edge_index": torch.tensor([[1, 0, 1, 1], [0, 1, 0, 1]]),
        "y": torch.tensor([1, 0, -1]),
        "raw_texts": ["a", "b", "c"],
        "label_name": ["Zebra", "Ant"],
    } | changes
    return Data(**{key: value for key, value in attributes.items() if value is not None})


def test_data_converts_with_its_own_texts_and_names():
    graph = graph_from_pyg(make_data(), name="g")
    assert (graph.ids, graph.texts) == (("0", "1", "2"), ("a", "b", "c"))
    assert graph.class_labels == graph.class_names == ("Zebra", "Ant")
    assert graph.labels.tolist() == [1, 0, -1]
    assert graph.edges.tolist() == [[0, 1], [1, 0]]
    assert graph.cleaning == {"duplicate edges dropped": 1, "self-loops dropped": 1}


def test_arguments_win_over_attributes(make_folder):
    graph = graph_from_pyg(
        graph_to_pyg(read_graph(make_folder())),
        name="g",
        texts=np.array(["x", "y", "z"]),
        class_names=("One", "Two"),
        class_descriptions=["First", ""],
        domain="web",
        description="About",
        origin="here",
    )
    assert (graph.texts, graph.class_labels) == (("x", "y", "z"), ("One", "Two"))
    assert graph.class_texts == ("One. First", "Two")
    assert (graph.domain, graph.description, graph.origin) == ("web", "About", "here")


@pytest.mark.parametrize(
    ("y", "labels"),
    [
        (torch.tensor([[1], [0], [-100]]), [1, 0, -1]),
        (torch.tensor([1.0, float("nan"), 0.0]), [1, -1, 0]),
        (None, [-1, -1, -1]),
    ],
)
def test_y_may_be_a_column_or_have_gaps_or_be_missing(y, labels):
    data = make_data(y=y, label_name=None, label_names=["a", "b"])
    assert graph_from_pyg(data, name="g").labels.tolist() == labels


@pytest.mark.parametrize("key", ["test_mask", "test_masks"])
@pytest.mark.parametrize(
    "mask",
    [
        FIRST,
        FIRST.to(torch.uint8),
        FIRST.tolist(),
        [FIRST, *[OTHER] * 9],
        [FIRST, OTHER, OTHER],
        torch.stack([FIRST, *[OTHER] * 19], dim=1),
        torch.stack([FIRST, OTHER, OTHER], dim=1),
        torch.stack([FIRST, *[OTHER] * 9]),
    ],
)
def test_the_first_split_is_used_whatever_the_masks_shape(key, mask):
    graph = graph_from_pyg(make_data(train_mask=OTHER, **{key: mask}), name="g")
    assert graph.splits.tolist() == ["train", "test", "test"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"raw_texts": None}, "Pass texts="),
        ({"raw_texts": "abc"}, "as a list"),
        ({"label_name": None}, "Pass class_names="),
        ({"label_name": {0: "a", 1: "b"}}, "as a list"),
        ({"label_name": ["a", "a"]}, "class 1: duplicate label 'a'"),
        ({"class_descriptions": ["a"]}, "2 class names but 1 descriptions"),
        ({"x": torch.zeros(4, 1)}, "4 nodes but 3 texts"),
        ({"edge_index": None}, "no edge_index"),
        ({"edge_index": torch.tensor([[0, 1], [1, 2], [2, 0]])}, r"shape \(3, 2\)"),
        ({"edge_index": torch.tensor([[0, 1], [1, 3]])}, "edge 1: the target 'number 3'"),
        ({"edge_index": torch.tensor([[0], [-1]])}, "edge 0: the target 'number -1'"),
        ({"y": torch.tensor([0, 2, 1])}, "node 1: unknown class 2"),
        ({"y": torch.tensor([0, 0.5, 1])}, "node 1: unknown class 0.5"),
        ({"y": torch.eye(3)}, "class number"),
        ({"test_mask": torch.tensor([0, 1, 2])}, "test_mask.*true or false"),
        ({"train_mask": FIRST, "test_mask": FIRST}, "node 1: .* two masks"),
    ],
)
def test_data_that_does_not_add_up_is_refused(changes, message):
    with pytest.raises(UsageError, match=message):
        graph_from_pyg(make_data(**changes), name="g")


@pytest.mark.parametrize(
    "files",
    [
        {"edges_csv": "source,target\n"},
        {
            "edges_csv": "source,target\n7,NA\nNA,7\n7,7\n",
            "dataset_toml": 'domain = "web"\ndescription = "About"',
        },
    ],
)
def test_the_round_trip_loses_nothing(make_folder, plain, files):
    graph = read_graph(make_folder(**files))
    data = graph_to_pyg(graph)
    assert data.validate() and data.is_undirected()
    assert plain(graph_from_pyg(data, name=graph.name)) == plain(graph)


def test_changing_the_data_leaves_the_graph_alone(make_folder):
    graph = read_graph(make_folder())
    data = graph_to_pyg(graph)
    data.edge_index.zero_()
    data.y.zero_()
    assert (graph.edges.tolist(), graph.labels.tolist()) == ([[0, 1], [1, 0]], [1, 0, -1])


def test_a_target_converts_without_labels(make_folder):
    data = graph_to_pyg(read_graph(make_folder()).as_target())
    assert (data.num_nodes, data.raw_texts[1], data.y) == (3, "Café", None)
    assert "test_mask" not in data


def test_a_supervised_target_converts_with_the_labels_that_it_holds(make_folder):
    target = SupervisedTarget(
        **read_graph(make_folder()).without_labels(),
        wanted=np.array([1]),
        train_nodes=np.array([2]),
        train_labels=np.array([1]),
        val_nodes=np.array([0]),
        val_labels=np.array([0]),
    )
    data = graph_to_pyg(target)
    assert data.y.tolist() == [0, -1, 1]
    masks = torch.stack([data.val_mask, data.wanted_mask, data.train_mask])
    assert masks.equal(torch.eye(3, dtype=torch.bool))
