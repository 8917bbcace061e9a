import gzip
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

from zerog_bench import UsageError, import_graph, read_graph

pytestmark = pytest.mark.debug

TEXTS = ["Rye bread", "Onion soup", "A comet", "The moon"]
TOPICS = ["food", "food", "sky", "sky"]
PAIRS = [(0, 1), (1, 2), (2, 3)]
NODES = "id,text,label\n0,Rye bread,food\n1,Onion soup,food\n2,A comet,sky\n3,The moon,sky\n"
EDGES = "source,target\n0,1\n1,2\n2,3\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("nodes.csv").write_text(NODES)
    Path("edges.csv").write_text(EDGES)


@pytest.fixture
def imported(cli):
    """Imports the four nodes above, and checks the folder and what was printed."""

    def run(arguments):
        outcome = cli(f"data import {arguments} --out new")
        assert outcome.status == 0, outcome.err
        assert outcome.out == cli("data show new").out
        graph = read_graph("new")
        assert list(graph.texts) == TEXTS
        assert [graph.class_names[label] for label in graph.labels] == TOPICS
        assert [(a, b) for a, b in graph.edges.T.tolist() if a < b] == PAIRS
        return graph

    return run


def attributes(**changes):
    own = {"edge_index": torch.tensor(PAIRS).T, "y": torch.tensor([1, 1, 0, 0]), "raw_texts": TEXTS}
    every = own | {"label_name": ["sky", "food"]} | changes
    return {key: value for key, value in every.items() if value is not None}


def test_options_name_the_columns(imported):
    Path("n.tsv").write_text(
        "Key\tLabel\tmore\ttopic\tpart\na\tRye\tbread\tfood\ttrain\nb\tOnion\tsoup\tfood\tdev\n"
        "c\tA comet\t\tsky\ttest\nd\t\tThe moon\tsky\ttest\n"
    )
    Path("e.csv.gz").write_bytes(gzip.compress(b"From,To,Weight\na,b,1\nb,c,1\nd,c,2\n"))
    graph = imported(
        "n.tsv --edges e.csv.gz --id key --text Label --text more --label topic --split part "
        "--source from --target TO"
    )
    assert (graph.ids, graph.splits.tolist()) == (tuple("abcd"), ["train", "val", "test", "test"])
    assert graph.origin == "imported from n.tsv"


def test_a_table_of_classes_names_numbered_labels(imported):
    Path("nodes.csv").write_text(NODES.replace("food", "1.0").replace("sky", "0.0"))
    Path("c.jsonl").write_text('{"label": 0, "name": "sky"}\n{"label": 1, "name": "food"}\n')
    imported("nodes.csv --edges edges.csv --classes c.jsonl")


@pytest.mark.parametrize(
    "content",
    [
        "# A graph, small\n# From\tTo\n0\t1\n1\t2\n2\t3\n",
        "\ufeff0 1\r\n\r\n  1   2 # the bridge\r\n2 3",
        "% sym\n0 1 {}\n1 2 {'weight': 2, 'x': 'a'}\n2E+00 3.000e+00\n",
        '0,1\n1, 2\n"2","3"\n',
    ],
)
def test_an_edge_list_needs_no_header(imported, content):
    Path("graph.cites").write_text(content, "utf-8", newline="")
    imported("nodes.csv --edges graph.cites --no-header")


@pytest.mark.parametrize(
    ("ids", "lists"),
    [
        ("0123", ["[1]", "[0, 2]", "[3]", "[]"]),
        ("0123", ["[1]", "[0\n 2]", "3", ""]),
        ("abcd", ["['b']", "['a' 'c']", '["d"]', "[]"]),
        (["a", "b, B", "c's", "d"], ["['b, B']", """['a', "c's"]""", "['d']", ""]),
        (["a a", "b b", "c c", "d d"], ["b b", "c c", "d d", ""]),
        ("abcd", ["b", "a; c", "b|d", ""]),
    ],
)
def test_edges_may_be_lists_of_neighbours(imported, ids, lists):
    pd.DataFrame({"id": list(ids), "text": TEXTS, "label": TOPICS, "near": lists}).to_csv("n.csv")
    imported("n.csv --neighbours near")


@pytest.mark.parametrize("name", ["n.parquet", "n.jsonl"])
def test_neighbours_may_be_real_lists(imported, name):
    frame = pd.read_csv("nodes.csv").assign(near=[[1], [0, 2], [3], None])
    frame.to_parquet("n.parquet")
    frame.to_json("n.jsonl", orient="records", lines=True)
    imported(f"{name} --neighbours near")


@pytest.mark.parametrize("name", ["g.graphml", "g.GraphML.gz", "g.gexf"])
def test_a_network_file_brings_its_own_edges(imported, name):
    network = nx.MultiDiGraph([*PAIRS, (1, 0)])
    for node in network:
        network.nodes[node].update(label=TEXTS[node], topic=TOPICS[node])
    (nx.write_gexf if "gexf" in name else nx.write_graphml)(network, name)
    imported(f"{name} --text label --label topic")


def test_an_edge_to_an_undeclared_node_is_dangling_in_graphml_too(imported):
    network = nx.Graph(PAIRS)
    for node in network:
        network.nodes[node].update(text=TEXTS[node], label=TOPICS[node])
    text = "\n".join(nx.generate_graphml(network))
    Path("g.graphml").write_text(text.replace("</graph>", '<edge source="0" target="9"/></graph>'))
    with pytest.raises(UsageError, match=r"'9'.*unknown node"):
        import_graph("g.graphml", name="g")
    assert imported("g.graphml --drop-dangling").cleaning == {"edges to unknown nodes dropped": 1}


@pytest.mark.parametrize(
    "packed",
    [
        lambda: Data(**attributes()),
        attributes,
        lambda: (Data(**attributes()), None),
        lambda: (attributes(), None, Data),
        lambda: [Data(**attributes(raw_texts=np.array(TEXTS), y=np.array([[1], [1], [0], [0]])))],
        lambda: attributes(edge_index=np.array(PAIRS).T),
    ],
)
def test_a_pt_file_may_be_packed_in_several_ways(imported, packed):
    torch.save(packed(), "g.pt")
    assert imported("g.pt").class_labels == ("sky", "food")


def test_options_name_the_attributes_of_a_pt_file(imported):
    edges = torch.tensor([*PAIRS, (0, 4)]).T
    torch.save(attributes(raw_texts=None, words=TEXTS, topics=TOPICS, edge_index=edges), "g.pt")
    with pytest.raises(UsageError, match=r"no column 'raw_texts'.*'topics', 'words'.*--text"):
        import_graph("g.pt", name="g")
    graph = imported("g.pt --text words --label topics --drop-dangling")
    assert graph.cleaning == {"edges to unknown nodes dropped": 1}


def test_a_pt_file_without_names_takes_them_from_a_table(imported):
    torch.save(attributes(label_name=None), "g.pt")
    Path("classes.csv").write_text("label,name\n1,food\n0,sky\n")
    imported("g.pt --classes classes.csv")


@pytest.mark.parametrize(
    "split",
    [
        {"train_idx": torch.tensor([0]), "val_idx": torch.tensor([1]), "test_idx": [2, 3]},
        {"train_id": np.array([0]), "valid_id": np.array([1]), "test_id": np.array([3, 2])},
        {"train_idx": [[0], [1]], "valid_mask": torch.arange(4) == 1, "test_idx": [[2, 3], [0, 2]]},
        {"split_idx": {"train": [0], "valid": [1], "test": torch.tensor([2, 3])}},
    ],
)
def test_a_split_may_be_given_as_indices(imported, split):
    torch.save(Data(**attributes(**split)), "g.pt")
    assert imported("g.pt").splits.tolist() == ["train", "val", "test", "test"]


@pytest.mark.parametrize("zipped", [True, False])
def test_a_newer_pickle_protocol_is_named_and_not_called_damage(zipped):
    torch.save(attributes(), "g.pt", pickle_protocol=4, _use_new_zipfile_serialization=zipped)
    with pytest.raises(UsageError, match="pickle protocol 4") as error:
        import_graph("g.pt", name="g")
    assert "damaged" not in str(error.value)


def test_ids_in_an_edge_list_may_hold_spaces_and_quoted_commas(imported):
    pd.read_csv("nodes.csv").assign(id=["a a", "b, b", "c", "d"]).to_csv("nodes.csv")
    Path("names.txt").write_text('a a,"b, b"\nc, "b, b"\nc\td\n')
    imported("nodes.csv --edges names.txt --no-header")


def test_a_label_in_two_unicode_forms_is_one_class():
    Path("n.csv").write_text("text,label\na,caf\xe9\nb,cafe\u0301\nc,sky\n", "utf-8")
    graph = import_graph("n.csv", name="g")
    assert (graph.class_labels, graph.labels.tolist()) == (("caf\xe9", "sky"), [0, 0, 1])


def test_a_hashtag_is_no_comment(imported):
    pd.read_csv("nodes.csv").assign(id=["#a", "#b", "c#", "#d"]).to_csv("nodes.csv")
    Path("tags.txt").write_text("# Tags\n#a #b\n#b,c#\nc# #d # last\n")
    imported("nodes.csv --edges tags.txt --no-header")


def test_a_table_of_classes_may_number_those_that_a_pt_file_names(imported):
    torch.save(attributes(label_name=["sk", "fd"]), "g.pt")
    Path("classes.csv").write_text("label,name\n1,food\n0,sky\n")
    imported("g.pt --classes classes.csv")


def test_a_gexf_nodes_default_label_is_no_class():
    network = nx.path_graph(["fox", "oak", "elm"])
    nx.set_node_attributes(network, "a word", "text")
    nx.set_node_attributes(network, {"fox": "animal", "oak": "plant"}, "label")
    nx.write_gexf(network, "g.gexf")
    with pytest.raises(UsageError, match=r"node 3: .*'elm'.*own id"):
        import_graph("g.gexf", name="g")


def test_dangling_edges_are_dropped_and_counted(imported):
    Path("edges.csv").write_text(EDGES + "0,8\n9,1\n8,9\n")
    graph = imported("nodes.csv --edges edges.csv --drop-dangling")
    assert graph.cleaning == {"edges to unknown nodes dropped": 3}


def test_a_split_without_test_nodes_is_not_lost_in_the_import(cli):
    pd.read_csv("nodes.csv").assign(split=list("ABAB")).to_csv("nodes.csv", index=False)
    assert "no test node" in cli("data import nodes.csv --edges edges.csv --out new").err
    assert "'A', 'B'" in cli("run --method sbert --target new").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("other.csv --edges edges.csv", "'paper', 'body', 'topic'.*--id and --text"),
        ("other.csv --text body", "'paper', 'topic'.*--label"),
        ("nodes.csv --label topic", "no column 'topic'.*'id', 'text', 'label'"),
        ("nodes.csv --text label", "no labels"),
        ("nodes.csv --text label --label Label", "--text and --label both name"),
        ("nodes.csv --edges bare.txt", "--source.*--target.*--no-header"),
        ("nodes.csv --edges wide.txt --no-header", "line 2: '0 1 2'"),
        ("nodes.csv --edges bare.txt --no-header --drop-dangling", "All 2 edges"),
        ("nodes.csv --edges edges.csv --neighbours id", "not both"),
        ("nodes.csv --no-header", "--no-header.*--edges"),
        ("nodes.csv --classes classes.csv", "'class_name'.*not read"),
        ("spelled.csv --label one", "row 2: .*'sky'.*'Sky.'"),
        ("spelled.csv --label other", "row 3: .*'NA'.*has none"),
        ("nodes.csv --edges empty.txt --no-header", "lists no edge"),
        ("absent.csv", "absent.csv.*No such file"),
        ("nodes.json", "extensions .csv"),
        ("bad.graphml", "bad.graphml cannot be read.*line 1"),
        ("bad.pt", "damaged"),
        ("bad.pt --edges edges.csv", "its own ids"),
        ("nodes.csv --out .", "already exists"),
    ],
)
def test_a_refusal_names_the_columns_and_the_option_and_writes_nothing(cli, arguments, message):
    for name, content in {
        "other.csv": "paper,body,topic\n0,a,x\n1,b,y\n",
        "spelled.csv": "text,one,other\na,sky,sky\nb,Sky.,NA\nc,food,food\n",
        "empty.txt": "# Edges\n",
        "bare.txt": "a b\nb c\n",
        "wide.txt": "# weights\n0 1 2\n",
        "classes.csv": "label,class_name\nfood,Cooking\nsky,Astronomy\n",
        "bad.graphml": "<graphml",
        "bad.pt": "id,text",
    }.items():
        Path(name).write_text(content)
    outcome = cli(f"data import --out new {arguments}")
    assert (outcome.status, outcome.out) == (2, "")
    assert re.search(message, outcome.err)
    assert not Path("new").exists()
