"""The sample inputs beside the checkout, each of which was once misread or refused."""

import numpy as np
import pandas as pd
import pytest

from zerog_bench import import_graph, load_graph, read_graph

pytestmark = pytest.mark.debug


@pytest.fixture
def case(shared, monkeypatch):
    def enter(name):
        monkeypatch.chdir(shared / "cases" / name)
        return shared / "cases" / name

    return enter


def content(graph):
    classes = np.array([*graph.class_names, ""])[graph.labels]
    return graph.texts, classes.tolist(), graph.edges.tolist()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("commented-edge-list", "nodes.csv --edges edges.csv --no-header"),
        ("gephi-csv", "nodes.csv --edges edges.csv --text Label --label topic"),
        ("graphml", "graph.graphml --text label --label topic"),
        (
            "neighbour-list-csv",
            "pages.csv --id node_id --text raw_text --label category --neighbours neighbor_ids",
        ),
        ("dangling-edges", "nodes.csv --edges edges.csv --drop-dangling"),
        ("index-splits", "data.pt"),
        *(("pt-file", f"{name}.pt") for name in ("data", "dict", "collated")),
    ],
)
def test_each_layout_imports_as_the_clean_graph(cli, case, tmp_path, name, arguments):
    clean = read_graph(case("clean"))
    case(name)
    assert cli(f"data import {arguments} --out", tmp_path / "new").status == 0
    assert content(read_graph(tmp_path / "new")) == content(clean)


def test_folders_are_read_as_they_stand(case):
    texts, classes, edges = content(read_graph(case("clean")))
    assert content(read_graph(case("other-file-types"))) == (texts, classes, edges)
    classes[3] = ""
    assert content(read_graph(case("saved-by-pandas"))) == (texts, classes, edges)
    assert read_graph(case("title-and-text")).texts == tuple(f"{t} A short note." for t in texts)
    splits = import_graph(case("index-splits") / "data.pt", name="g").splits.tolist()
    assert list(map(splits.count, ["train", "val", "test"])) == [2, 2, 4]


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("classes-without-names", 2, "hold no word"),
        ("class-name-column", 2, "'class_name', 'desc'"),
        ("twin-classes", 2, "'cooking' and 'astronomy'"),
        ("no-text-at-all", 2, "has a text"),
        ("other-split-words", 2, "'eval', 'train'"),
        ("unknown-script", 2, "multilingual"),
        ("dangling-edges", 2, "3 edges"),
        ("only-self-loops", 0, "self-loops"),
    ],
)
def test_run_names_the_fault(cli, case, tmp_path, name, status, message):
    outcome = cli("run --method sbert --target", case(name), "--out", tmp_path)
    assert (outcome.status, message in outcome.err) == (status, True)


def test_other_packagings_of_cora_are_refused_for_what_they_are(cli, case, tmp_path):
    case("pt-file")
    assert "pickle protocol 4" in cli("data import protocol-4.pt --out", tmp_path / "new").err
    # Its classes have only numbers, and are given no names by their order.
    assert cli("data import renumbered-cora.pt --out", tmp_path / "new").status == 0
    outcome = cli("run --method sbert --target", tmp_path / "new", "--out", tmp_path / "out")
    assert (outcome.status, "hold no word" in outcome.err) == (2, True)


def test_the_publishers_webkb_file_imports_as_the_dataset(cli, shared, real_upstream, tmp_path):
    file = shared / "upstream" / "files" / "webkb-texas.csv"
    options = "--id node_id --text raw_text --label category --neighbours neighbor_ids"
    assert cli(f"data import {options} --out", tmp_path / "texas", file).status == 0
    graph, dataset = read_graph(tmp_path / "texas"), load_graph("webkb-texas", tmp_path)
    assert content(graph)[1:] == content(dataset)[1:]
    assert list(graph.texts) == list(pd.read_csv(file).raw_text.str.strip())
