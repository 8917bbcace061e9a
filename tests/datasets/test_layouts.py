"""Each of the open graphs' layouts, on a few made-up rows."""

import gzip
import io
import tarfile

import numpy as np
import pytest
from upstream_files import class_names

from zerog_bench import Unavailable


@pytest.fixture
def convert(specs, place, tmp_path):
    """Runs a loader alone on these files, without the checks of checksums and content."""

    def convert(name, files):
        for file, content in files.items():
            place(file, content.encode() if isinstance(content, str) else content)
        return specs[name].build(tmp_path)

    return convert


def nodes(graph):
    labels = [graph.class_names[label] for label in graph.labels]
    return list(zip(graph.ids, graph.texts, labels, strict=True))


def edges(graph):
    return [(graph.ids[a], graph.ids[b]) for a, b in graph.edges.T if a < b]


def test_coras_rows_follow_its_ids_as_strings(build):
    graph = build("cora")
    assert nodes(graph)[:3] == [
        ("0", "Neural Networks cora 0", "Neural Networks"),
        ("1", "Rule Learning cora 1", "Rule Learning"),
        ("10", "Probabilistic Methods cora 10", "Probabilistic Methods"),
    ]
    assert graph.splits[:4].tolist() == ["test", "", "test", ""]
    assert list(graph.class_descriptions) == [f"All about {name}." for name in graph.class_names]


def test_citeseer_spells_out_its_classes_and_drops_citations_of_papers_without_text(build):
    graph = build("citeseer")
    assert nodes(graph)[1] == ("paper1", "ML citeseer 1", "Machine Learning")
    assert list(graph.class_descriptions) == [f"All about {n}." for n in class_names("citeseer")]
    assert graph.num_edges == 71 + 66


def test_arxiv_ids_stay_strings_and_edges_are_row_numbers(convert):
    tables = {
        "ids": "ids\n2304.07630\n17\n0801.10\n",
        "titles": 'titles\n"Two\n  lines"\nNA\nThird\n',
        "labels": "labels\ncs.AI\ncs.DB\ncs.AI\n",
        "edges": "source,target\n2,0\n",
    }
    files = {f"arxiv2023-{k}.csv.gz": gzip.compress(text.encode()) for k, text in tables.items()}
    graph = convert("arxiv2023", files | {"arxiv.txt": "cs.AI (Minds)\nA.\n\ncs.DB (Data)\nB."})
    assert nodes(graph) == [
        ("2304.07630", "Two lines", "Minds"),
        ("17", "NA", "Data"),
        ("0801.10", "Third", "Minds"),
    ]
    assert edges(graph) == [("2304.07630", "0801.10")]


def saved(value):
    buffer = io.BytesIO()
    np.save(buffer, value)
    return buffer.getvalue()


def test_amazon_keeps_products_with_a_title_and_one_category(convert):
    games, puzzles = ["Toys & Games", "Games", "Dice"], ["Toys & Games", "Puzzles"]
    products = {
        "E": ("Snakes &amp;amp;  Ladders", [games, games[:2], ["Books", "Humor"]]),
        "D": ("Two categories", [games, puzzles]),
        "C": ("No category", [["Toys & Games"]]),
        "B": ("title_7", [games]),
        "A": ("Jigsaw", [puzzles]),
    }
    files = {
        "amazon-toys-titles.npy": saved({"item2title": {k: v[0] for k, v in products.items()}}),
        "amazon-toys-categories.npy": saved(
            {"item2category": {k: v[1] for k, v in products.items()}}
        ),
        "amazon-toys-items.csv": "item_id\tr_complement\n1\t[2, 5]\n4\t[1]\n5\t[]\n",
    }
    graph = convert("amazon-toys", files)
    assert nodes(graph) == [("A", "Jigsaw", "Puzzles"), ("E", "Snakes & Ladders", "Games")]
    assert edges(graph) == [("A", "E")]


class Foreign:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return open, (str(self.marker), "w")


def test_an_amazon_pickle_holding_a_foreign_class_is_refused_and_not_run(convert, tmp_path):
    files = {"amazon-toys-titles.npy": saved({"item2title": Foreign(tmp_path / "marker")})}
    with pytest.raises(Unavailable, match=r"\.open.*refused"):
        convert("amazon-toys", files)
    assert not (tmp_path / "marker").exists()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(f"folder/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def test_wikispeedia_texts_lose_the_header_that_names_their_class(convert):
    header = "#copyright\n\nName\n\nSelection. Related subjects: Art;\nand more\n\n"
    tables = {
        "categories.tsv": "# Notes\n\nCaf%C3%A9_art\tsubject.Art.A\nCaf%C3%A9_art\tsubject.Art.B\n"
        "Both\tsubject.Art\nBoth\tsubject.IT\nNull\tsubject.IT\n",
        "links.tsv": "# Notes\n\nNull\tCaf%C3%A9_art\nNull\tBoth\n",
    }
    pages = {
        "Caf%C3%A9_art.txt": f'{header}One\n  {"_" * 20} two.\nRetrieved from "x"',
        "Null.txt": header + "word " * 400,
    }
    files = {
        "wikispeedia_paths-and-graph.tar.gz": tarred(tables),
        "wikispeedia_articles_plaintext.tar.gz": tarred(pages),
    }
    graph = convert("wikispeedia", files)
    assert nodes(graph) == [
        ("Café_art", "Café art. One two.", "Art"),
        ("Null", "Null." + " word" * 300, "Information Technology"),
    ]
    assert edges(graph) == [("Café_art", "Null")]


@pytest.mark.parametrize(
    ("name", "text", "neighbours"),
    [("webkb-texas", "raw_text", "neighbor_ids"), ("books-history", "text", "neighbour")],
)
def test_neighbour_lists_take_their_classes_from_the_category(convert, name, text, neighbours):
    rows = '"A\n b",student,0,2,"[0, 1]"\nNone,course ,1,0,[]\nC,course,2,1,[2]\n'
    graph = convert(name, {f"{name}.csv": f"{text},category,label,node_id,{neighbours}\n{rows}"})
    assert nodes(graph) == [("2", "A b", "student"), ("0", "None", "course"), ("1", "C", "course")]
    assert edges(graph) == [("2", "0"), ("2", "1")]


def test_a_table_in_another_layout_is_named(convert):
    with pytest.raises(Unavailable, match=r"ele-photo\.csv.*no column.*neighbour"):
        convert("ele-photo", {"ele-photo.csv": "node_id,text,category\n0,a,b\n"})
