import io
import subprocess
import sys
from dataclasses import replace

import networkx as nx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import folder as folder_module
from zerog_bench.graphs.io.folder import is_graph_folder, read_graph, write_graph
from zerog_bench.graphs.io.frames import graph_from_frames


def parquet(**columns):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream)
    return stream.getvalue()


def test_a_folder_reads_in_the_order_of_its_files(make_folder):
    folder = make_folder()
    graph = read_graph(folder)
    assert graph.name == folder.name
    assert graph.ids == ("007", "NA", "7")
    assert graph.texts == ("Graphs, trees", "Café", "")
    assert graph.edges.tolist() == [[0, 1], [1, 0]]
    assert graph.class_labels == ("food", "cs")
    assert graph.class_texts == ("Food. Bread and cafés", "cs")
    assert graph.labels.tolist() == [1, 0, -1]
    assert graph.splits.tolist() == ["train", "test", ""]
    assert (graph.domain, graph.origin, graph.cleaning) == (None, "a graph folder", {})


def test_the_current_folder_gives_its_own_name(make_folder, monkeypatch):
    folder = make_folder()
    monkeypatch.chdir(folder)
    assert read_graph(".").name == folder.name
    assert read_graph(".", "mine").name == "mine"


def test_the_default_description_ignores_the_order_of_the_classes(make_folder):
    one = read_graph(make_folder(classes_csv="label\nfood\ncs\n"))
    other = read_graph(make_folder(classes_csv="label\ncs\nfood\n"))
    assert one.description == other.description
    assert one.description.endswith("cs, food.")


def test_dataset_toml_may_come_from_windows(make_folder):
    toml = '\ufeffdomain = "web"\r\ndescription = """\r\nÉ\r\nb"""\r\norigin = "a crawl"\r\n'
    graph = read_graph(make_folder(dataset_toml=toml))
    assert (graph.domain, graph.description, graph.origin) == ("web", "É\nb", "a crawl")


def test_a_header_alone_means_no_edges(make_folder):
    assert read_graph(make_folder(edges_csv="source,target")).edges.shape == (2, 0)


def test_splits_are_read_in_any_case_and_others_are_unassigned(make_folder, caplog):
    nodes = "id,text,split\n007,a, Test \nNA,b,VAL\n3,c,\uff54rain\n4,d,eval\n5,e,other\n6,f,\n"
    graph = read_graph(make_folder(nodes_csv=nodes))
    assert graph.splits.tolist() == ["test", "val", "train", "", "", ""]
    assert graph.cleaning == {"other split values left unassigned": 2}
    assert "'eval'" in caplog.text
    assert "'other'" not in caplog.text


def test_an_enormous_text_is_cut_and_counted(make_folder):
    graph = read_graph(make_folder(nodes_csv=f"id,text\n007,{'é' * 3_000_000}\nNA,b\n"))
    assert graph.texts == ("é" * 100_000, "b")
    assert graph.cleaning == {"texts cut to 100,000 characters": 1}


def test_parquet_integers_match_the_strings_of_a_csv(make_folder):
    large = 2**60 + 1
    graph = read_graph(
        make_folder(
            nodes_csv=None,
            nodes_parquet=parquet(ID=[large, 5], Text=["a", None], label=[large, None]),
            edges_csv=f"source,target\n5,{large}\n",
            classes_csv=f"label\n0\n{large}\n",
        )
    )
    assert (graph.ids, graph.texts) == ((str(large), "5"), ("a", ""))
    assert (graph.labels.tolist(), graph.num_edges) == ([1, -1], 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nodes_csv": "id,text\n1,a\n\n1 ,b\n"}, "nodes.csv, row 4: duplicate id '1'.* row 2"),
        ({"nodes_csv": "id,text\n1,a\n,b\n"}, "nodes.csv, row 3: the id is empty"),
        ({"nodes_csv": "id,text\n"}, "nodes.csv has no nodes"),
        ({"nodes_csv": "id,text,label\n1,a,CS\n"}, "nodes.csv, row 2: unknown label 'CS'.*'cs'"),
        ({"nodes_csv": "id,text,label\n1,a,fod\n"}, "unknown label 'fod'.* 'food', 'cs'"),
        ({"edges_csv": "T\nsource,target\n7,NA\n7,x\n"}, "edges.csv, row 4: the target 'x'"),
        ({"edges_csv": "source,target\n07,NA\n"}, "'07' is an unknown node.* '007', 'NA', '7'"),
        ({"edges_csv": "source,target\n7,\n"}, "edges.csv, row 2: the target is empty"),
        ({"edges_csv": None}, "no edges.csv.*header alone"),
        ({"classes_csv": "label\ncs\n"}, "classes.csv.*one class"),
        ({"classes_csv": "label\ncs\nfood\ncs\n"}, "classes.csv, row 4: duplicate label 'cs'"),
        ({"classes_csv": "label\n" + "\n".join(map(str, range(10_001)))}, "more than 10,000"),
        ({"nodes_parquet": parquet(id=["1"], text=["a"])}, "both nodes.csv and nodes.parquet"),
        ({"nodes_csv": None, "nodes_parquet": "id,text\n"}, "nodes.parquet cannot be read"),
        ({"nodes_csv": None, "nodes_parquet": parquet(id=[1])}, "parquet has no column 'text'"),
        (
            {"nodes_csv": None, "nodes_parquet": parquet(id=[1, 1], text=["a", "b"])},
            "nodes.parquet, row 2: duplicate id '1'",
        ),
        ({"dataset_toml": "domain = web"}, "dataset.toml.*line 1"),
        ({"dataset_toml": "domain = 3"}, "domain.*quotes"),
        ({"dataset_toml": 'Descripton = "a"'}, "unknown key 'Descripton'.*'description'"),
        ({"dataset_toml": '[dataset]\ndomain = "a"'}, r"\[dataset\].*not read"),
        ({"dataset_toml": '[cleaning]\ndomain = "a"'}, "whole numbers only"),
        ({"dataset_toml": 'domain = "é"'.encode("cp1252")}, "dataset.toml.*decode.*UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_file_and_row(make_folder, changes, message):
    with pytest.raises(UsageError, match=message):
        read_graph(make_folder(**changes))


def test_a_parquet_file_past_the_limit_is_refused_unread(make_folder, monkeypatch):
    nodes = parquet(id=pa.nulls(10_000_001), text=pa.nulls(10_000_001))
    monkeypatch.delattr(pq.ParquetFile, "read")
    with pytest.raises(UsageError, match="more than 10,000,000 rows"):
        read_graph(make_folder(nodes_csv=None, nodes_parquet=nodes))


def test_only_a_folder_with_a_table_is_a_graph_folder(make_folder, tmp_path):
    incomplete = make_folder(edges_csv=None)
    assert is_graph_folder(incomplete)
    for path in (tmp_path, tmp_path / "absent", incomplete / "nodes.csv", "x" * 5000):
        assert not is_graph_folder(path)
    with pytest.raises(UsageError, match="is not a folder"):
        read_graph(incomplete / "nodes.csv")


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=20))
def test_edges_are_those_of_a_simple_undirected_graph(make_folder, pairs):
    graph = read_graph(
        make_folder(
            nodes_csv="id,text\n" + "".join(f"n{9 - node},a\n" for node in range(6)),
            edges_csv="source,target\n" + "".join(f"n{9 - a},n{9 - b}\n" for a, b in pairs),
        )
    )
    proper = [(a, b) for a, b in pairs if a != b]
    expected = nx.Graph(proper)
    assert graph.edges.T.tolist() == sorted(map(list, expected.to_directed().edges))
    counts = {
        "self-loops dropped": len(pairs) - len(proper),
        "duplicate edges dropped": len(proper) - len(set(proper)),
        "edges merged with their reverse": len(set(proper)) - len(expected.edges),
    }
    assert graph.cleaning == {what: count for what, count in counts.items() if count}


TEXTS = st.text(
    st.sampled_from(list(',;\t"\r\n \\')) | st.characters(min_codepoint=1, codec="utf8")
)


@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=2, max_size=4), st.none() | TEXTS, TEXTS)
def test_a_written_graph_reads_back_equal(tmp_path_factory, plain, rows, description, origin):
    keys = [f"{key}{number}" for number, (key, _, _) in enumerate(rows)]
    _, names, texts = zip(*rows, strict=True)
    graph = graph_from_frames(
        pd.DataFrame({"id": keys, "text": texts, "label": [None, *keys[1:]], "split": "val"}),
        pd.DataFrame({"source": keys, "target": keys[0]}),
        pd.DataFrame({"label": keys, "name": names, "description": texts}),
        name="copy",
        domain=description,
        description=description,
        origin=origin,
    )
    folder = tmp_path_factory.mktemp("written") / "copy"
    write_graph(graph, folder)
    assert plain(read_graph(folder)) == plain(graph)


def test_a_graph_without_edges_is_written_into_an_empty_folder(make_folder, tmp_path, plain):
    graph = read_graph(make_folder(edges_csv="source,target\n"), "g")
    write_graph(graph, tmp_path)
    assert plain(read_graph(tmp_path, "g")) == plain(graph)


def test_writing_never_touches_a_folder_with_content(make_folder):
    folder = make_folder()
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    for path in (folder, folder / "nodes.csv"):
        with pytest.raises(UsageError, match="already exists"):
            write_graph(replace(read_graph(folder), origin="other"), path)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before


def test_a_full_disk_leaves_no_folder(make_folder, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(folder_module.tomli_w, "dump", full)
    with pytest.raises(UsageError, match="No space left"):
        write_graph(read_graph(make_folder()), tmp_path / "g")
    assert list(tmp_path.iterdir()) == []


def test_reading_and_describing_need_no_torch(make_folder):
    script = (
        "import sys; from zerog_bench.graphs.io import folder, frames, pyg; "
        "from zerog_bench.graphs import summary; "
        "summary.format_summary(folder.read_graph(sys.argv[1])); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, make_folder()]).returncode == 0


@pytest.mark.parametrize(
    ("name", "nodes", "edge_rows", "self_loops", "classes", "test_nodes"),
    [
        ("amazon-beauty", 12_094, 239_223, 1, 6, 0),
        ("amazon-toys", 11_510, 358_683, 0, 18, 0),
        ("arxiv2023", 33_868, 305_672, 17, 40, 0),
        ("citeseer", 3_186, 4_397, 120, 6, 2_566),
        ("cora", 2_708, 5_429, 0, 7, 2_068),
        ("wikispeedia", 4_091, 73_323, 98, 14, 0),
    ],
)
def test_real_graphs_have_their_stated_counts(
    shared, name, nodes, edge_rows, self_loops, classes, test_nodes
):
    graph = read_graph(shared / "graphs" / name)
    merged = graph.cleaning.get("edges merged with their reverse", 0)
    assert (graph.num_nodes, graph.num_classes) == (nodes, classes)
    assert graph.cleaning.get("self-loops dropped", 0) == self_loops
    assert graph.num_edges + merged + self_loops == edge_rows
    assert (graph.splits == "test").sum() == test_nodes
    assert graph.labels.min() >= 0
