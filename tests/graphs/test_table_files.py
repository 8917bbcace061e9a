import gzip
import io

import pandas as pd
import pytest

from zerog_bench import UsageError, read_graph

NODES = pd.DataFrame({"text": ["Rye, bread", "Ünï\ncode", "NA"], "label": [0, None, 1]})
EDGES = pd.DataFrame({"source": [0, 2], "target": [1, 1]})
CLASSES = pd.DataFrame({"name": ["Food", "Sky"]})

WRITERS = {
    "csv": lambda frame, **options: frame.to_csv(**options).encode(),
    "tsv": lambda frame, **options: frame.to_csv(sep="\t", **options).encode(),
    "parquet": lambda frame, **options: frame.to_parquet(**options),
    "jsonl": lambda frame, index: frame.to_json(orient="records", lines=True).encode(),
    "xlsx": lambda frame, **options: excel({"Sheet1": frame}, **options),
}


def excel(sheets, **options):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, **options)
    return stream.getvalue()


def assert_is_the_graph(folder):
    graph = read_graph(folder)
    assert (graph.ids, graph.texts) == (("0", "1", "2"), ("Rye, bread", "Ünï\ncode", "NA"))
    assert (graph.class_texts, graph.labels.tolist()) == (("Food", "Sky"), [0, -1, 1])
    assert graph.edges.tolist() == [[0, 1, 1, 2], [1, 0, 2, 1]]


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("zipped", [False, True])
def test_each_format_gives_the_same_graph_in_any_letter_case(tmp_path, kind, zipped):
    tables = {
        "Nodes": NODES.rename_axis("id").reset_index(),
        "EDGES": EDGES.astype(float),
        "classes": CLASSES.rename_axis("label").reset_index(),
    }
    for name, frame in tables.items():
        content = WRITERS[kind](frame, index=False)
        path = tmp_path / f"{name}.{kind.upper()}{'.gz' * zipped}"
        path.write_bytes(gzip.compress(content) if zipped else content)
    assert_is_the_graph(tmp_path)


@pytest.mark.parametrize("kind", ["csv", "tsv", "parquet", "xlsx"])
@pytest.mark.parametrize(
    "index", [pd.RangeIndex(3), pd.Index([0, 1, 2]), pd.RangeIndex(3, name="id")]
)
def test_the_index_that_pandas_writes_is_the_id(tmp_path, kind, index):
    for name, frame in {"nodes": NODES.set_axis(index), "edges": EDGES, "classes": CLASSES}.items():
        (tmp_path / f"{name}.{kind}").write_bytes(WRITERS[kind](frame))
    assert_is_the_graph(tmp_path)


def test_parquet_that_pandas_names_gz_is_not_gzipped(make_folder):
    folder = make_folder(edges_csv=None)
    pd.DataFrame({"source": ["7"], "target": ["NA"]}).to_parquet(
        folder / "edges.parquet.gz", compression="gzip"
    )
    assert read_graph(folder).edges.tolist() == [[1, 2], [2, 1]]


def test_json_lines_keep_large_integers_beside_a_gap(make_folder):
    large = 2**60 + 1
    folder = make_folder(
        nodes_csv=None,
        nodes_jsonl=f'\ufeff{{"id": {large}, "text": "a", "label": {large}}}\r\n\n{{"id": "x"}}',
        edges_csv=None,
        edges_jsonl="\n",
        classes_csv=f"label\n0\n{large}\n",
    )
    graph = read_graph(folder)
    assert (graph.ids, graph.labels.tolist(), graph.num_edges) == ((str(large), "x"), [1, -1], 0)


def test_a_workbook_may_have_a_title_and_other_sheets(make_folder):
    nodes = pd.DataFrame(
        [["My nodes", ""], ["", ""], ["ID", "Text"], ["007", "a"], ["", ""], ["NA", 5]]
    )
    old = pd.DataFrame([["id", "text"], ["1", "b"]])
    book = excel(
        {"Empty": pd.DataFrame(), "Notes": pd.DataFrame([["Hi"]]), "old": old, "Nodes": nodes},
        index=False,
        header=False,
    )
    graph = read_graph(make_folder(nodes_csv=None, nodes_xlsx=book))
    assert (graph.ids, graph.texts) == (("007", "NA"), ("a", "5"))


@pytest.mark.parametrize(
    ("header", "row", "text"),
    [
        ("title,text", "Rye,Bread", "Rye Bread"),
        ("Abstract,Title", "Bread,Rye", "Rye Bread"),
        ("title,text", "Rye,", "Rye"),
        ("title,text", ",Bread", "Bread"),
        ("title,text", "Rye,Rye. Bread", "Rye. Bread"),
        ("title,text", "Rye,Ryegrass", "Rye Ryegrass"),
    ],
)
def test_the_title_comes_before_the_text_once(make_folder, header, row, text):
    graph = read_graph(make_folder(nodes_csv=f"id,{header}\n007,{row}\nNA,a,b\n"))
    assert graph.texts[0] == text


@pytest.mark.parametrize("word", ["valid", "Validation", "DEV"])
def test_other_words_for_validation_mean_val(make_folder, word):
    graph = read_graph(make_folder(nodes_csv=f"id,text,split\n007,a,{word}\nNA,b,testing\n"))
    assert graph.splits.tolist() == ["val", "test"]


def test_columns_of_masks_give_the_split(make_folder):
    nodes = "id,text,train_mask,val_mask,test_mask\n007,a,True,0,\nNA,b,False,0,1.0\n7,c,False,0,\n"
    assert read_graph(make_folder(nodes_csv=nodes)).splits.tolist() == ["train", "test", ""]


def test_other_columns_do_not_unseat_the_index_unless_the_edges_fit_them(make_folder):
    nodes = pd.DataFrame({"text": "a", "year": [1999, 2001], "row": [0, 1], "vector": [[1], [2]]})
    folder = make_folder(
        nodes_csv=None, nodes_parquet=nodes.to_parquet(), edges_csv="source,target\n0,1"
    )
    assert read_graph(folder).ids == ("0", "1")


def test_a_merged_cell_fills_its_rows(make_folder):
    nodes = pd.DataFrame({"label": ["cs", "cs", "food"], "id": ["007", "NA", "7"], "text": "a"})
    book = excel({"Sheet1": nodes.set_index(["label", "id"])})
    assert read_graph(make_folder(nodes_csv=None, nodes_xlsx=book)).labels.tolist() == [1, 1, 0]


TWICE = pd.DataFrame({"id": [1, 1], "text": ["a", "b"]})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"Node_csv": "id,text\n"}, r"files are .*Node\.csv"),
        ({"nodes_csv_txt": "id,text\n"}, r"files are .*nodes\.csv\.txt"),
        ({"nodes_json": "[]"}, r"files are .*nodes\.json"),
        ({"ndoes_csv": ""}, r"files are .*ndoes\.csv"),
        ({"papers_csv": ""}, r"papers\.csv"),
        ({"nodes_tsv": "", "NODES_csv": ""}, r"both NODES\.csv and nodes\.tsv"),
        (
            {"nodes_csv": ",paper,text\n0,1,a\n1,0,b\n", "edges_csv": "source,target\n0,1\n"},
            "unnamed.*'paper'.*--id",
        ),
        (
            {
                "nodes_csv": "id,text,label\n007,a,1\nNA,b,\n",
                "classes_csv": ",no,name\n0,1,a\n1,0,b\n",
            },
            "unnamed.*'no'",
        ),
        ({"nodes_tsv": 'id\ttext\n1\t"Big fox\n2\tdog\n3\toak 12"\n'}, "row 2: .* over 3 lines"),
        ({"nodes_csv": "id,text,test_mask\n007,a,1\nNA,b,no\n"}, "row 3: .*test_mask"),
        ({"nodes_csv": "id,text,test_mask,val_mask\n007,a,1,1\nNA,b,,\n"}, "row 2: .* two masks"),
        ({"nodes_csv_gz": gzip.compress(b"id,text\n1,a\n")[:-9]}, "nodes.csv.gz cannot be read"),
        (
            {"nodes_jsonl": '{"id": 1, "text": "a"}\n[2, "b"]'},
            "line 2: .*JSON object",
        ),
        (
            {"nodes_jsonl": '{"id": 1, "text": "é"}'.encode("cp1252")},
            "line 1: the text.*Unicode",
        ),
        ({"nodes_jsonl": '{"id": 1, "text": ["a"]}'}, "line 1: the text.*list"),
        ({"nodes_xlsx": "id,text\n"}, "nodes.xlsx cannot be read"),
        ({"nodes_xlsx": excel({"a": EDGES}, index=False)}, "'source', 'target'"),
        ({"nodes_xlsx": excel({"a": TWICE}, startrow=2)}, "row 5: duplicate id '1', .* row 4"),
        ({"nodes_xlsx": excel({"a": TWICE, "b": TWICE})}, "2 sheets.*'nodes'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_that_is_nearly_right_is_named(make_folder, files, message):
    with pytest.raises(UsageError, match=message):
        read_graph(make_folder(**{"nodes_csv": None} | files))


def test_a_graph_one_folder_down_is_named(make_folder, tmp_path):
    make_folder().rename(tmp_path / "inner")
    with pytest.raises(UsageError, match=r"no nodes\.csv.*'inner/'"):
        read_graph(tmp_path)


def test_a_misnamed_dataset_toml_is_named(make_folder, caplog):
    assert read_graph(make_folder(Dataset_TOML='domain = "Web"')).domain == "web"
    assert read_graph(make_folder(datasets_toml='domain = "web"')).domain is None
    assert "datasets.toml is not read" in caplog.text


@pytest.mark.parametrize("label", ["-1", "-1.0", "11"])
def test_an_unknown_number_gets_no_hint_to_change_it(make_folder, label):
    folder = make_folder(
        nodes_csv=f"id,text,label\n007,a,{label}\nNA,b,1\n", classes_csv="label\n0\n1\n"
    )
    with pytest.raises(UsageError, match="leave the label empty") as error:
        read_graph(folder)
    assert "Did you mean" not in str(error.value)


def test_dangling_edges_are_counted_over_both_columns(make_folder):
    folder = make_folder(edges_csv="source,target\n7,NA\n7,x\ny,7\ny,z\n")
    with pytest.raises(UsageError, match=r"row 3: the target 'x'.* 3 edges"):
        read_graph(folder)
