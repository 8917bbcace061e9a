import json

import pytest
import torch
from torch_geometric.data import Data
from upstream_files import PRODUCTS, pickled, product_members, zipped

from zerog_bench import Unavailable
from zerog_datasets import ogb_archives


@pytest.mark.parametrize("dataset", PRODUCTS)
@pytest.mark.parametrize("rows_at_once", [7, 10_000])
def test_the_graph_is_induced_by_its_categories(build, monkeypatch, dataset, rows_at_once):
    monkeypatch.setattr(ogb_archives, "ROWS_AT_ONCE", rows_at_once)
    graph = build(dataset)
    names = [graph.class_names[label] for label in graph.labels]
    sizes = {name: size for name, (_, size) in PRODUCTS[dataset].items()}
    assert {name: names.count(name) for name in graph.class_names} == sizes
    assert list(graph.texts) == [f"{n}. Item {i}" for n, i in zip(names, graph.ids, strict=True)]
    assert list(graph.class_descriptions) == [f"All about {name}." for name in sizes]
    chain = [[node, node + 1] for node in range(graph.num_nodes - 1)]
    assert [pair for pair in graph.edges.T.tolist() if pair[0] < pair[1]] == chain
    assert (set(graph.splits), graph.domain) == ({""}, "co-purchase")


@pytest.mark.parametrize(
    ("product", "text"),
    [
        ({"title": "Crib", "content": ""}, "Crib"),
        ({"title": None, "content": "Oak,\n  white"}, "Oak, white"),
        ({"title": "Bébé \ud83d", "content": "Oak"}, "Bébé ?. Oak"),
    ],
)
def test_an_untidy_product_gives_a_text_that_can_be_stored(tmp_path, product, text):
    line = json.dumps({"uid": "007"} | product)
    members = {"Amazon-3M.raw/trn.json.gz": line, "Amazon-3M.raw/tst.json.gz": ""}
    (tmp_path / "texts.zip").write_bytes(zipped(members))
    assert ogb_archives.read_texts(["007"], tmp_path / "texts.zip") == {"007": text}


@pytest.mark.parametrize(
    ("member", "old", "new", "cause"),
    [
        ("raw/node-label", "23\n", "4\n", "15 nodes in 'Baby Products', where 16"),
        ("mapping/labelidx2productcategory", "Appliances", "Other", "0 nodes in 'Appliances'"),
        ("mapping/nodeidx2asin", "\n1,0000000001", "", "no ASIN for node 1"),
        ("raw/edge", "0,1\n", "0,9999\n", "not a pair of its nodes"),
        ("raw/edge", "0,1\n", "0,x\n", "damaged"),
    ],
)
def test_an_archive_that_is_not_ogbn_products_is_refused(upstream, build, member, old, new, cause):
    members, _ = product_members()
    name = f"products/{member}.csv.gz"
    members[name] = members[name].replace(old, new, 1)
    upstream.files["products.zip"] = zipped(members)
    with pytest.raises(Unavailable, match=cause):
        build("p-home")


def test_missing_texts_are_blamed_on_the_text_archive(upstream, build, kept):
    _, members = product_members()
    upstream.files["Amazon-3M.raw.zip"] = zipped(members | {"Amazon-3M.raw/tst.json.gz": ""})
    with pytest.raises(Unavailable, match=r"Amazon-3M.raw.zip.*no text"):
        build("p-home")
    assert kept() == {"products.csv", "products.zip", "Amazon-3M.raw.zip"}


def authors_tech(numbers):
    names = [name for name, (_, size) in PRODUCTS["p-tech"].items() for _ in range(size)]
    number_of = dict(zip(PRODUCTS["p-tech"], numbers, strict=True))
    y = torch.tensor([[number_of[name]] for name in names])
    return pickled(Data(edge_index=torch.tensor([[0, 1], [1, 2]]), y=y, raw_texts=names))


@pytest.mark.parametrize("folder", [".", "downloads"])
@pytest.mark.parametrize("numbers", [(0, 1, 2), (2, 0, 1), (14, 15, 19)])
def test_the_authors_file_is_used_however_it_numbers_its_classes(
    upstream, build, tmp_path, folder, numbers
):
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / "tech.pt").write_bytes(authors_tech(numbers))
    graph = build("p-tech")
    assert tuple(graph.class_names[label] for label in graph.labels) == graph.texts
    assert "tech.pt" in graph.origin
    assert upstream.requests == ["products.csv"]


def test_a_wrong_authors_file_is_neither_used_nor_passed_over(build, tmp_path):
    (tmp_path / "home.pt").write_bytes(authors_tech((0, 1, 2)))
    with pytest.raises(Unavailable, match=r"home.pt.*\[18, 24, 21\]"):
        build("p-home")
    assert (tmp_path / "home.pt").exists()
