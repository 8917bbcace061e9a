import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from upstream_files import PICKLED, class_names, make_data, pickled

from zerog_bench import Unavailable, graph_from_pyg


@pytest.mark.parametrize("dataset", PICKLED)
def test_each_node_gets_its_own_class_and_that_classs_description(build, specs, tmp_path, dataset):
    graph = build(dataset)
    assert (graph.num_nodes, graph.domain) == (PICKLED[dataset][1], specs[dataset].domain)
    assert list(graph.class_labels) == class_names(dataset)
    for text, label in zip(graph.texts, graph.labels, strict=True):
        named = text.partition(":")[0]
        assert graph.class_labels[label] == named
        about = "" if dataset == "wikics" else f"All about {named}."
        assert graph.class_descriptions[label] == about
    assert "LLMNodeBed" in graph.origin
    assert str(tmp_path) not in graph.origin


def test_arxiv_classes_take_their_names_from_the_taxonomy(build):
    assert build("ogbn-arxiv").class_texts[0] == "Area NA. All about cs.NA."


@pytest.mark.parametrize("dataset", PICKLED)
def test_the_first_split_is_used_whatever_the_shape_of_the_masks(build, dataset):
    graph = build(dataset)
    turns = ["train", "train", "val", "test", "test"]
    expected = [turns[node // graph.num_classes % 5] for node in range(graph.num_nodes)]
    assert graph.splits.tolist() == expected


def test_duplicate_edges_and_self_loops_are_dropped(build):
    pairs = [(i, i + step) for step in (1, 3) for i in range(60 - step)]
    both_ways = sorted(pairs + [(b, a) for a, b in pairs])
    assert list(map(tuple, build("pubmed").edges.T.tolist())) == both_ways


@pytest.mark.parametrize(
    "container",
    [tuple, np.array, lambda texts: np.array(texts, object), lambda texts: list(np.array(texts))],
)
def test_other_packagings_of_a_graph_give_the_same_graph(build, downloads, container):
    usual = build("pubmed")
    data = make_data("pubmed")
    data.raw_texts = container([*data.raw_texts[:-1], "Größe 糖"])
    data.label_names = container(["Experimentally induced", "Type 1 diabetes", "Type 2 diabetes"])
    del data.label_name
    for split in ("train", "val", "test"):
        data[f"{split}_masks"] = data[f"{split}_mask"]
        del data[f"{split}_mask"]
    data.train_id, data.size_hint = np.arange(5), np.int64(3)
    (downloads / "pubmed.pt").write_bytes(pickled(data, _use_new_zipfile_serialization=False))
    other = build("pubmed")
    assert (other.texts, other.class_texts) == ((*usual.texts[:-1], "Größe 糖"), usual.class_texts)
    assert other.splits.tolist() == usual.splits.tolist()


class Foreign:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return open, (str(self.marker), "w")


def test_a_pickle_holding_a_foreign_class_is_refused_and_not_run(upstream, build, tmp_path):
    data = make_data("wikics")
    data.extra = Foreign(tmp_path / "marker")
    upstream.files["wikics.pt"] = pickled(data)
    with pytest.raises(Unavailable, match=r"\.open.*refused"):
        build("wikics")
    assert not (tmp_path / "marker").exists()


def test_loading_leaves_pytorchs_allow_list_as_it_was(build):
    before = set(torch.serialization.get_safe_globals())
    build("wikics")
    assert Data in before
    assert set(torch.serialization.get_safe_globals()) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": torch.arange(60) % 2}, "2 classes.*has 3"),
        ({"y": torch.arange(60) % 3 + 1}, "numbered 1 to 3"),
        ({"y": torch.arange(59) % 3}, "60 texts.*shape"),
        ({"y": torch.arange(60) % 4 % 3}, "30 nodes.*Experimental', not 20"),
        ({"raw_texts": None}, "no .*raw_texts"),
        ({"raw_texts": np.arange(60)}, "no .*raw_texts"),
        ({"label_name": ["Type 2 diabetes", "a", "b"]}, "'Type 2 diabetes' the number 0, not 2"),
        ({"edge_index": torch.tensor([[0], [60]])}, "another layout"),
        ({"test_mask": np.ones(60, dtype=bool)}, "test_mask"),
    ],
)
def test_a_file_that_is_not_the_published_graph_is_refused(upstream, build, kept, change, cause):
    data = make_data("pubmed")
    for key, value in change.items():
        data[key] = value
    upstream.files["pubmed.pt"] = pickled(data)
    with pytest.raises(Unavailable, match=cause) as error:
        build("pubmed")
    assert "pubmed.pt" in str(error.value)
    assert kept() == {"pubmed.csv", "pubmed.pt"}


def test_arxiv_classes_in_another_order_are_recognised_by_their_codes(upstream, build, downloads):
    data = make_data("ogbn-arxiv")
    data.label_name = [f"{code}(Some Area)" for code in class_names("ogbn-arxiv")]
    upstream.files["arxiv.pt"] = pickled(data)
    assert build("ogbn-arxiv").num_classes == 40
    data.label_name = sorted(data.label_name)
    (downloads / "arxiv.pt").write_bytes(pickled(data))
    with pytest.raises(Unavailable, match=r"'cs.AI\(Some Area\)' the number 0, not 10"):
        build("ogbn-arxiv")


def test_wikics_with_its_classes_in_another_order_is_not_the_published_graph(specs):
    def graph(sizes):
        y = torch.arange(10).repeat_interleave(torch.tensor(sizes))
        data = Data(y=y, edge_index=torch.tensor([[0], [1]]), raw_texts=["a"] * len(y))
        return graph_from_pyg(data, name="wikics", class_names=class_names("wikics"))

    # From data/extracted_datasets/compsci_final/analysis.txt in pmernyei/wiki-cs-dataset.
    sizes = [295, 667, 2153, 1933, 2679, 780, 413, 865, 492, 1424]
    assert specs["wikics"].expected.difference(graph(sizes)) is None
    assert "not 295" in specs["wikics"].expected.difference(graph(sizes[::-1]))


def test_a_pickle_of_something_else_is_refused(upstream, build):
    upstream.files["wikics.pt"] = pickled({"weight": torch.ones(2)})
    with pytest.raises(Unavailable, match=r"no .*edge_index"):
        build("wikics")
