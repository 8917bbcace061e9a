"""Inputs past a limit. Where the real limit would make a test slow, it is lowered."""

import gzip
import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from zerog_bench import UsageError, import_graph, read_graph, write_graph
from zerog_bench.graphs.io import limits

GRAPHML = b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph>'


def repeated(start, unit, millions):
    """A small gzip file that unpacks to `start` and that many million times `unit`."""
    return gzip.compress(start) + gzip.compress(unit * 10**6) * millions


def parquet(columns, **options):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream, store_schema=False, **options)
    return stream.getvalue()


def workbook(*sheets):
    """Two nodes on the first sheet, and a formatted cell with each given value."""
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in (["id", "text"], ["007", "a"], ["NA", "b"]):
        book.active.append(row)
    for at, cells in enumerate(sheets):
        sheet = book.create_sheet() if at else book.active
        for place, value in cells.items():
            sheet[place], sheet[place].number_format = value, "0.0"
    book.save(stream)
    return stream.getvalue()


@pytest.fixture
def refusal(make_folder):
    """The message for a graph folder that has this file."""

    def refuse(name, content):
        files = {f"{name.partition('.')[0]}.csv": None, name: content}
        with pytest.raises(UsageError, match=name) as error:
            read_graph(make_folder(**{key.replace(".", "_"): one for key, one in files.items()}))
        return str(error.value)

    return refuse


@pytest.fixture
def lower(monkeypatch):
    def lower(name, most):
        monkeypatch.setattr(limits, name, replace(getattr(limits, name), most=most))

    return lower


@pytest.mark.parametrize(
    ("name", "start", "row"),
    [
        ("nodes.jsonl.gz", b"", b"{\n"),
        ("nodes.csv.gz", b"id,text\n", b"\0\n"),
        ("nodes.tsv.gz", b"id\ttext\r", b"\0\r"),
        ("nodes.csv.gz", b"id,text\n", b"\n"),
    ],
)
def test_too_many_rows_are_refused_before_any_is_parsed(refusal, name, start, row):
    assert "10,000,000 rows" in refusal(name, repeated(start, row, 50))


def test_line_breaks_in_quotes_and_excels_blank_rows_are_not_too_many_classes(make_folder):
    texts = "".join(f'{label},"a{chr(10) * 600_000}b"\n' for label in ("cs", "food"))
    classes = "label,notes\n" + texts + ",\n" * 20_000
    assert read_graph(make_folder(classes_csv=classes)).class_labels == ("cs", "food")


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("nodes.csv.gz", b"id,text\n1,"),
        ("edges.tsv.gz", b""),
        ("classes.jsonl.gz", b'{"label": "'),
    ],
)
def test_a_huge_line_is_refused(refusal, name, start):
    assert "32,000,000 bytes" in refusal(name, repeated(start, b"a", 3_000))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("nodes.csv", 'id,text\n1,"' + "a\n" * 1_000 + '"'),
        ("nodes.parquet", parquet({"id": [1], "text": ["a" * 2_000]})),
        ("nodes.parquet", parquet({"id": range(99), "text": ["a" * 2_000, *"b" * 98]})),
    ],
    ids=["in quotes", "alone", "among others"],
)
def test_a_huge_value_is_refused(refusal, lower, name, content):
    lower("VALUE_BYTES", 1_000)
    assert " 1,000 " in refusal(name, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("nodes.csv", "id,text" + ",c" * 100_000),
        ("nodes.csv", "id,text\n1,a" + "," * 100_000),
        ("nodes.jsonl", json.dumps(dict.fromkeys(range(100_001)))),
    ],
    ids=["header", "row", "keys"],
)
def test_too_many_columns_are_refused(refusal, name, content):
    assert "100,000 columns" in refusal(name, content)


@pytest.mark.parametrize("name", ["nodes.csv.gz", "nodes.jsonl.gz", "nodes.parquet.gz"])
def test_the_unpacked_size_counts(refusal, lower, name):
    lower("FILE_BYTES", 10_000)
    assert "10,000 bytes" in refusal(name, gzip.compress(b"a\n" * 10_000))


def test_a_large_file_that_is_packed_beyond_any_real_text_is_refused(refusal, lower):
    lower("XML_BYTES", 10_000)
    assert "100 times" in refusal("nodes.csv.gz", gzip.compress(b"a\n" * 100_000))


def test_a_gzipped_file_too_large_to_keep_unpacked_is_read_whole(make_folder, monkeypatch):
    monkeypatch.setattr(limits, "_BLOCK_BYTES", 5)
    monkeypatch.setattr(limits, "_KEPT_BYTES", 12)
    nodes = gzip.compress(b'id,text\n007,"a\nb"\nNA,c\n')
    assert read_graph(make_folder(nodes_csv=None, nodes_csv_gz=nodes)).texts == ("a\nb", "c")


def test_a_text_that_parquet_stores_once_counts_each_time(refusal):
    texts = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int32), ["a" * 900_000])
    content = parquet({"id": np.arange(20_000), "text": texts})
    assert "10,000,000,000 bytes" in refusal("nodes.parquet", content)


@pytest.mark.parametrize(
    ("sheets", "cell"),
    [
        ([{"CQ1048576": "x"}], "CQ1048576"),
        ([{"XFD1": 1, "A1048576": 1}], "XFD1048576"),
        ([{}, {"AA1000000": 1}, {"AB1000000": 1}], "AB1000000"),
    ],
)
def test_a_workbooks_stray_cell_is_named(refusal, sheets, cell):
    assert cell in refusal("nodes.xlsx", workbook(*sheets))


def test_a_far_cell_that_is_only_formatted_is_no_stray_cell(make_folder):
    folder = make_folder(nodes_csv=None, nodes_xlsx=workbook({"XFD1048576": None}))
    assert read_graph(folder).ids == ("007", "NA")


def test_a_workbook_counts_by_its_unpacked_size(refusal, lower):
    lower("XML_BYTES", 25_000)
    assert "25,000 bytes" in refusal("nodes.xlsx", workbook({"B2": "a" * 30_000}))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("dataset.toml", "#" * 2_000_001, "2,000,000 bytes"),
        ("dataset.toml", "a = " + "[" * 10_000, "recursion"),
        ("nodes.jsonl", '{"id": ' + "[" * 100_000, "line 1"),
    ],
    ids=["long", "deep TOML", "deep JSON"],
)
def test_a_file_that_its_parser_could_not_bear_is_refused(refusal, name, content, cause):
    assert cause in refusal(name, content)


@pytest.mark.parametrize("name", ["g.graphml.gz", "g.gexf.gz"])
@pytest.mark.parametrize(
    ("unit", "limit"), [(b"<node />", "NODE_ROWS"), (b"<a/>", "XML_BYTES"), (b"a", "VALUE_BYTES")]
)
def test_an_xml_file_past_a_limit_is_refused_unparsed(tmp_path, lower, name, unit, limit):
    lower(limit, 1_000)
    (tmp_path / name).write_bytes(gzip.compress(GRAPHML + unit * 2_000 + b"a" * 2**21))
    with pytest.raises(UsageError, match=rf"{name}.* 1,000 "):
        import_graph(tmp_path / name, name="g")


def test_an_edge_list_with_a_huge_line_is_refused(make_folder):
    folder = make_folder(list_gz=repeated(b"", b"7", 3_000))
    with pytest.raises(UsageError, match=r"list\.gz.* 32,000,000 bytes"):
        import_graph(folder / "nodes.csv", edges=folder / "list.gz", no_header=True, name="g")


def test_a_pt_file_counts_by_its_unpacked_size(tmp_path, lower):
    lower("FILE_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "g.pt", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("g/data.pkl", bytes(20_000))
    with pytest.raises(UsageError, match="10,000 bytes"):
        import_graph(tmp_path / "g.pt", name="g")


@pytest.mark.parametrize(
    ("attribute", "cause"),
    [
        ({"raw_texts": ["a" * 10**6] * 10_001}, "10,000,000,000 bytes"),
        ({"raw_texts": torch.zeros(1).expand(10**12)}, "10,000,000 rows"),
        ({"edge_index": torch.zeros(2, 1, dtype=int).expand(2, 10**12)}, "200,000,000 rows"),
    ],
)
def test_what_a_pt_file_stores_once_counts_each_time(tmp_path, attribute, cause):
    torch.save({"raw_texts": ["a"]} | attribute, tmp_path / "g.pt")
    with pytest.raises(UsageError, match=cause):
        import_graph(tmp_path / "g.pt", name="g")


@pytest.mark.parametrize(
    ("command", "call", "error"),
    [
        ("show ./g", "pyarrow.parquet.ParquetFile.read", pa.ArrowMemoryError()),
        ("import g.graphml --out new", "networkx.read_graphml", MemoryError()),
        ("import g.pt --out new", "torch.load", RuntimeError("can't allocate memory")),
    ],
)
def test_a_lack_of_memory_is_named_and_not_called_damage(
    cli, make_folder, tmp_path, monkeypatch, command, call, error
):
    def fail(*arguments, **options):
        raise error

    monkeypatch.chdir(tmp_path)
    write_graph(read_graph(make_folder()), "g")
    (tmp_path / "g.graphml").write_text("<graphml/>")
    (tmp_path / "g.pt").touch()
    monkeypatch.setattr(call, fail)
    outcome = cli(f"data {command}")
    assert outcome.status == 2
    assert f"{command.split()[1].removeprefix('./')} does not fit" in outcome.err
