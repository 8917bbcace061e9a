"""The real loaders on the publishers' real bytes."""

import gzip
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from zerog_bench import Unavailable, load_graph, read_graph, write_graph

SIX = ["cora", "citeseer", "arxiv2023", "amazon-beauty", "amazon-toys", "wikispeedia"]
WEBKB = {"webkb-cornell": 191, "webkb-texas": 187, "webkb-washington": 229, "webkb-wisconsin": 265}


@pytest.mark.parametrize("name", SIX)
def test_a_download_is_the_graph_that_the_leaderboard_measured(
    real_upstream, shared, specs, tmp_path, name
):
    ours, theirs = load_graph(name, tmp_path), read_graph(shared / "graphs" / name)
    for field, value in vars(theirs).items():
        if isinstance(value, np.ndarray):
            np.testing.assert_array_equal(getattr(ours, field), value)
        elif field not in ("origin", "cleaning", "other_splits"):
            assert getattr(ours, field) == value, field
    assert specs[name].credit in ours.origin
    assert sorted(real_upstream.requests) == sorted(file.name for file in specs[name].files)


@pytest.mark.parametrize("name", WEBKB)
def test_webkb_has_its_named_classes_and_links_that_cross_them(
    real_upstream, shared, tmp_path, name
):
    graph = load_graph(name, tmp_path)
    categories = pd.read_csv(shared / "upstream" / "files" / f"{name}.csv").category
    assert [graph.class_names[label] for label in graph.labels] == list(categories)
    assert (graph.num_nodes, graph.domain, set(graph.splits)) == (WEBKB[name], "web", {""})
    assert all(graph.class_descriptions)
    homophily = np.mean(graph.labels[graph.edges[0]] == graph.labels[graph.edges[1]])
    assert 0.055 < homophily < 0.185


def test_a_file_without_a_checksum_is_checked_by_the_graphs_content(real_upstream, tmp_path, kept):
    name = "wikispeedia_paths-and-graph.tar.gz"
    archive = gzip.decompress(real_upstream.files[name])
    swapped = archive.replace(b"subject.Science", b"subject.History", 40)
    real_upstream.files[name] = gzip.compress(swapped, compresslevel=1)
    with pytest.raises(Unavailable, match=f"has .*{name}"):
        load_graph("wikispeedia", tmp_path)
    assert name in kept()
    assert not (tmp_path / "wikispeedia").exists()


def test_a_graph_folder_with_the_published_content_has_the_published_origin(shared, specs):
    assert load_graph("cora", shared / "graphs").origin == specs["cora"].origin


def test_a_renumbered_copy_does_not_pass_for_the_published_graph(real_upstream, tmp_path, caplog):
    cora = load_graph("cora", tmp_path)
    shutil.rmtree(tmp_path / "cora")
    write_graph(replace(cora, labels=(cora.labels + 1) % 7), tmp_path / "cora")
    assert load_graph("cora", tmp_path).origin.startswith("an altered copy of Cora")
    assert "not the published" in caplog.text
