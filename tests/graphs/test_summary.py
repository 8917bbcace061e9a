import json
import re

import pytest

from zerog_bench.graphs.io.folder import read_graph
from zerog_bench.graphs.summary import describe_graph, format_summary


@pytest.fixture
def graph(make_folder):
    folder = make_folder(
        nodes_csv="id,text,label,split\n1,x,a,train\n2,x,a,test\n3,,b,test\n4, ,,\n5,y,a,\n",
        edges_csv="source,target\n1,2\n2,1\n2,3\n1,3\n3,4\n5,5\n",
        classes_csv="label,name\nc,\nb,Beta\na,\n",
    )
    return read_graph(folder, "g")


def test_the_statistics_match_a_count_by_hand(graph):
    assert json.loads(json.dumps(describe_graph(graph))) == {
        "name": "g",
        "domain": None,
        "origin": "a graph folder",
        "nodes": 5,
        "edges": 4,
        "classes": 3,
        "labelled_nodes": 4,
        "splits": {"train": 1, "val": 0, "test": 2, "unassigned": 2},
        "class_sizes": {"a": 3, "b": 1, "c": 0},
        "homophily": 1 / 3,
        "mean_degree": 1.6,
        "max_degree": 3,
        "isolated_nodes": 1,
        "empty_texts": 2,
        "repeated_texts": 1,
        "texts_with_class_name": 0,
        "cleaning": {"edges merged with their reverse": 1, "self-loops dropped": 1},
    }


def test_the_text_shows_sizes_cleaning_and_balance(graph):
    lines = [re.sub(" +", " ", line.strip()) for line in format_summary(graph).splitlines()]
    assert {"nodes 5 (4 labelled)", "edge homophily 0.333", "1 self-loops dropped"} <= set(lines)
    assert lines[-3:] == ["3 75.0% a", "1 25.0% b (Beta)", "0 0.0% c"]


def test_texts_that_hold_their_own_classs_name_are_counted(make_folder):
    texts = [
        ("On NEURAL networks.", "nn"),
        ("neural-networks", "nn"),
        ("Fast C++ code", "cpp"),
        ("关于天文学的书", "sky"),
        ("Aneural networks", "nn"),
        ("C code for neural networks", "cpp"),
        ("Neural networks", ""),
    ]
    graph = read_graph(
        make_folder(
            nodes_csv="id,text,label\n"
            + "".join(f"{n},{t},{c}\n" for n, (t, c) in enumerate(texts)),
            edges_csv="source,target\n",
            classes_csv="label,name\nnn,Neural_Networks\ncpp,C++\nsky,天文学\n",
        )
    )
    assert describe_graph(graph)["texts_with_class_name"] == 4
    assert "4 (66.7%)" in format_summary(graph)


def test_an_unlabelled_graph_has_no_homophily_and_no_balance(make_folder):
    graph = read_graph(make_folder(nodes_csv="id,text\n007,a\nNA,b\n"))
    assert describe_graph(graph)["homophily"] is None
    assert "%" not in format_summary(graph)


def test_control_characters_in_names_are_spelled_out(make_folder):
    graph = read_graph(make_folder(classes_csv='label,name\ncs,"é\n\x1b[2J"\nfood,\n'))
    assert r"cs (é\n\x1b[2J)" in format_summary(graph)


def test_cora_has_its_well_known_homophily(shared):
    cora = read_graph(shared / "graphs" / "cora")
    assert describe_graph(cora)["homophily"] == pytest.approx(0.81, abs=0.005)
