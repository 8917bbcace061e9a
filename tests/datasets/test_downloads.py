import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from zerog_bench import Unavailable

PINNED = [("cora", "cora.csv"), ("cora", "cora-text.json")]
UNPINNED = [("pubmed", "pubmed.pt"), ("p-home", "products.zip"), ("p-tech", "Amazon-3M.raw.zip")]
PAGE = b"\n<!DOCTYPE html><html><head><title>Quota exceeded</title></head></html>"


@pytest.fixture
def offline(upstream, monkeypatch):
    """A mirror on a port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}"
        monkeypatch.setenv("ZEROG_BENCH_MIRROR", url + "/")
        yield url


@pytest.mark.parametrize(
    ("dataset", "file", "fault"),
    [(*file, fault) for file in PINNED + UNPINNED for fault in ("broke off", "web page", "404")]
    + [(*file, "checksum") for file in PINNED],
)
def test_a_bad_download_is_named_and_does_not_poison_the_next_run(
    upstream, build, kept, dataset, file, fault
):
    good = upstream.files.pop(file)
    served = {"broke off": good, "checksum": good[:-40], "web page": PAGE}
    if fault in served:
        upstream.files[file] = served[fault]
    upstream.break_offs[file] = 99 if fault == "broke off" else 0
    with pytest.raises(Unavailable, match=f"Cannot download {file}: .*{fault}"):
        build(dataset)
    assert kept() <= upstream.files.keys() - {file}

    upstream.files[file] = good
    upstream.break_offs.clear()
    assert build(dataset).name == dataset
    assert file in kept()


def test_a_transfer_that_breaks_off_is_tried_again(upstream, build):
    upstream.break_offs["wikics.pt"] = 2
    assert build("wikics").num_nodes == 100
    assert upstream.requests == ["wikics.pt"] * 3


@pytest.mark.parametrize(("dataset", "file"), UNPINNED)
def test_a_complete_file_that_fails_to_convert_is_kept(upstream, build, downloads, dataset, file):
    upstream.files[file] = upstream.files[file][:-40]
    for _ in range(2):
        with pytest.raises(Unavailable, match=f"{file} is .*damaged.* Delete it"):
            build(dataset)
    assert (downloads / file).read_bytes() == upstream.files[file]
    assert upstream.requests.count(file) == 1


@pytest.mark.parametrize(("dataset", "file"), PINNED + UNPINNED)
def test_a_bad_file_placed_by_hand_is_named_and_left_alone(upstream, build, place, dataset, file):
    content = upstream.files[file][:-40]
    path = place(file, content)
    with pytest.raises(Unavailable, match="Delete it") as error:
        build(dataset)
    assert str(path) in str(error.value)
    assert path.read_bytes() == content
    assert file not in upstream.requests


def test_offline_the_message_names_every_missing_file_its_address_and_its_place(
    offline, build, downloads, kept
):
    with pytest.raises(Unavailable, match="cannot be reached") as error:
        build("p-home")
    for file in ("products.csv", "products.zip", "Amazon-3M.raw.zip"):
        assert f"{offline}/{file} as {downloads / file}" in str(error.value)
    assert kept() == set()


@pytest.mark.parametrize("dataset", ["cora", "pubmed", "p-tech"])
def test_files_placed_by_hand_need_no_network(upstream, offline, build, place, dataset):
    for name, content in upstream.files.items():
        place(name, content)
    assert build(dataset).name == dataset


def test_a_file_is_downloaded_once_for_datasets_built_side_by_side(upstream, build, kept):
    with ThreadPoolExecutor() as pool:
        assert [graph.num_nodes for graph in pool.map(build, ["p-home", "p-tech"])] == [70, 63]
    assert sorted(upstream.requests) == ["Amazon-3M.raw.zip", "products.csv", "products.zip"]
    assert kept() == set(upstream.requests)


def test_what_a_killed_download_left_is_removed(build, place, kept):
    place(".wikics.pt.download/tmp1234", b"half")
    assert build("wikics").num_nodes == 100
    assert kept() == {"wikics.pt"}


def test_a_mirrors_password_is_never_printed(mirror, start, tmp_path):
    address = mirror.url.replace("//", "//lab:hunter2@")
    environment = os.environ | {"ZEROG_BENCH_MIRROR": address}
    printed = "".join(
        start("data fetch wikics --data-dir", tmp_path, env=environment).communicate()
    )
    assert "404" in printed
    assert "hunter2" not in printed


def test_a_mirror_that_is_no_address_is_named(build, monkeypatch):
    monkeypatch.setenv("ZEROG_BENCH_MIRROR", "/some/folder")
    with pytest.raises(Unavailable, match="ZEROG_BENCH_MIRROR, is not"):
        build("wikics")


PLUGIN = """
from zerog_bench import *
from zerog_bench.graphs.toy import toy_graph

FILES = [Download("a.bin", HubFile("lab/data", "raw/a.bin", "v2")), Download("b.bin", "URL/b")]

@hookimpl
def zerog_datasets():
    return [DatasetSpec("mine", lambda folder: toy_graph("mine", ["law", "music"]), files=FILES)]
"""


@pytest.fixture
def without_mirror(mirror, start, workdir):
    """Runs a command for which the loopback server is the Hub."""
    environment = os.environ | {"ZEROG_BENCH_MIRROR": "", "HF_ENDPOINT": mirror.url}
    environment |= {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    return lambda line: "".join(start(line, env=environment).communicate())


def test_files_come_from_their_publishers_and_the_hub_resumes(mirror, without_mirror):
    Path("mine.py").write_text(PLUGIN.replace("URL", mirror.url))
    on_hub, large = "datasets/lab/data/resolve/v2/raw/a.bin", bytes(range(250)) * 100_000
    mirror.files = {on_hub: large, "b": b"plain"}
    mirror.break_offs[on_hub] = 1
    assert "nodes in" in without_mirror("data fetch mine --plugin mine.py")
    assert Path("data/downloads/a.bin").read_bytes() == large
    assert Path("data/downloads/b.bin").read_bytes() == b"plain"
    asked = zip(mirror.requests, mirror.starts, strict=True)
    first, second = (start for name, start in asked if name == on_hub)
    assert first == 0 < second


def test_a_file_that_the_hub_lacks_is_named_with_its_address(mirror, without_mirror):
    printed = without_mirror("data fetch ele-photo")
    assert "the server answered 404" in printed
    assert f"{mirror.url}/datasets/Sherirto/CSTAG/resolve/main/Photo/Photo.csv as" in printed


def test_a_whole_download_outlives_an_interrupted_conversion(upstream, build, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("zerog_bench.planning.datasets.resolve", interrupt)
        build("pubmed")
    assert "pubmed.pt" in upstream.requests
    upstream.requests.clear()
    build("pubmed")
    assert upstream.requests == []
