"""What follows from a dataset's declaration: checks, origins, the list and the dry run."""

import logging
from dataclasses import replace
from pathlib import Path

import pytest

import zerog_bench
from zerog_bench import DatasetSpec, Expected, Unavailable, load_graph, read_graph, write_graph
from zerog_bench.graphs.toy import toy_graph
from zerog_bench.results.store import Store

pytestmark = [pytest.mark.usefixtures("workdir"), pytest.mark.debug]

TOY = toy_graph("toy", ["law", "music"])
SIZES = {"nodes": TOY.num_nodes, "classes": 2}


@pytest.mark.parametrize(
    ("expected", "cause"),
    [
        ({"nodes": 5}, "nodes, not 5"),
        ({"classes": 3}, "has 2 classes, not 3"),
        ({"class_sizes": (1, TOY.num_nodes - 1)}, "in the class 'law', not 1"),
        ({"content": "abc"}, "other texts, labels"),
    ],
)
def test_a_conversion_that_gives_another_graph_is_refused(expected, cause):
    zerog_bench.register(DatasetSpec("toy", lambda _: TOY, expected=Expected(**SIZES | expected)))
    with pytest.raises(Unavailable, match=cause):
        load_graph("toy")
    assert not Path("data/toy").exists()


def test_records_take_their_origin_from_the_declaration(upstream, cli, plugin):
    assert cli(f"run --out out --target cora {plugin('guess')}").status == 0
    (record,) = Store(Path("out")).records()
    assert record.graphs["cora"].origin.startswith("Cora (McCallum et al., 2000;")


@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_an_earlier_conversion_is_kept_but_not_taken_for_the_dataset(upstream, cli, plugin, name):
    origin = f"{name}.pt in LLMNodeBed's layout, SHA-256 0123456789ab"
    write_graph(replace(TOY, origin=origin), f"data/{name}")
    assert zerog_bench.available("datasets").set_index("name").state[name] == "download"
    assert f"{name}.csv" in cli(f"run --target {name} {plugin('guess')} --dry-run").out

    assert load_graph(name).num_classes == {"cora": 7, "citeseer": 6}[name]
    old = read_graph(f"data/{name}-old-1")
    assert (old.texts, old.origin) == (TOY.texts, origin)


def test_an_earlier_conversion_stays_in_place_and_unused_while_the_download_fails(mirror):
    write_graph(replace(TOY, origin="cora.pt in LLMNodeBed's layout"), "data/cora")
    with pytest.raises(Unavailable, match="404"):
        load_graph("cora")
    assert read_graph("data/cora").texts == TOY.texts


def test_the_users_own_folder_wins_and_is_said_to_be_another_graph(caplog):
    write_graph(replace(TOY, origin="my own"), "data/cora")
    with caplog.at_level(logging.WARNING):
        graph = load_graph("cora")
    assert (graph.texts, graph.origin) == (TOY.texts, "my own")
    assert "not the published" in caplog.text


def test_the_list_gives_size_credit_and_licence(cli):
    listed = " ".join(cli("list datasets").out.split())
    assert (
        "Size: 187 nodes, 5 classes Download: about 292.0 kB Credit: Craven et al., 1998" in listed
    )
    assert "Licence: Articles GNU Free Documentation License" in listed
    assert "history books; not tried against its host" in listed
    assert "alpha on disk" in listed


def test_a_dry_run_counts_each_missing_download_once(cli, plugin):
    line = f"run --dry-run --source p-home --target p-tech {plugin('guess')}"
    assert "To download: 1 file of unknown size, and about 1.4 GB." in cli(line).out
    for name in ("home.pt", "tech.pt"):
        Path("data", name).touch()
    assert "To download: about 2.4 kB." in cli(line).out
    Path("data/downloads").mkdir()
    Path("data/downloads/products.csv").touch()
    assert "Nothing to download." in cli(line).out


def test_a_dry_run_names_a_missing_encoder_but_not_one_on_disk(tiny_encoder):
    def downloads(encoder):
        settings = {"encoder": encoder}
        cells = zerog_bench.run(
            methods="sbert", targets="webkb-texas", settings=settings, dry_run=True, debug=True
        )
        return cells.downloads.item()

    assert downloads(tiny_encoder) == {"webkb-texas.csv": 291_962}
    assert downloads("lab/absent") == {"webkb-texas.csv": 291_962, "lab/absent": None}
