import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zerog_bench
from zerog_bench.graphs.toy import toy_graph

pytestmark = pytest.mark.usefixtures("workdir")

GRAPH = toy_graph("notes", ["astronomy", "cooking", "football"])
TRUTH = np.array(GRAPH.class_labels)[GRAPH.labels]
METHODS = pytest.mark.parametrize("method", ["attune", "zerog-untrained"])


def without_edges_at(graph, nodes):
    return replace(graph, edges=graph.edges[:, ~np.isin(graph.edges, nodes).any(axis=0)])


def test_an_unlabelled_folder_is_classified_from_its_class_names(cli):
    Path("mine").mkdir()
    Path("mine/nodes.csv").write_text(
        "id,text\n007,A comet passes Jupiter\nNA,Telescopes map a distant galaxy\n"
        "=1+1,Simmer the onion soup\nd,Bake bread in a hot oven\n"
    )
    Path("mine/edges.csv").write_text("source,target\n007,NA\n=1+1,d\n")
    Path("mine/classes.csv").write_text("label,name\nsky,Astronomy\nfood,Cooking\n")
    assert cli("predict mine --out new/answers.csv").status == 0
    frame = pd.read_csv("new/answers.csv", keep_default_na=False)
    assert list(frame) == ["id", "prediction", "score", "runner_up", "runner_up_score"]
    assert list(frame.id) == ["007", "NA", "'=1+1", "d"]
    assert list(frame.prediction) == ["sky", "sky", "food", "food"]
    assert list(frame.runner_up) == ["food", "food", "sky", "sky"]
    assert (frame.score > frame.runner_up_score).all()
    assert cli("predict mine --out mine/nodes.csv").status == 2
    assert "comet" in Path("mine/nodes.csv").read_text()


@METHODS
def test_a_graph_without_edges_is_classified_by_its_texts(method):
    frame = zerog_bench.predict(without_edges_at(GRAPH, range(36)), method=method)
    assert np.mean(frame.prediction == TRUTH) > 0.9


@METHODS
def test_isolated_nodes_keep_to_their_own_texts(method):
    alone = [0, 1, 12, 13, 24, 25]
    frame = zerog_bench.predict(without_edges_at(GRAPH, alone), method=method)
    assert list(frame.prediction[alone]) == list(TRUTH[alone])


@METHODS
def test_nodes_without_text_follow_their_neighbours(method):
    within = GRAPH.edges[:, GRAPH.labels[GRAPH.edges[0]] == GRAPH.labels[GRAPH.edges[1]]]
    texts = tuple(text if i % 3 else " " * (i % 2) for i, text in enumerate(GRAPH.texts))
    graph = without_edges_at(replace(GRAPH, edges=within, texts=texts), [0])
    frame = zerog_bench.predict(graph, method=method)
    assert np.mean(frame.prediction[3::3] == TRUTH[3::3]) > 0.9
    assert frame.prediction[0] == ""  # Neither text nor neighbour.


@METHODS
@pytest.mark.parametrize(
    ("text", "label"), [("Bake the soup", "cooking"), ("A late goal", "football")]
)
def test_identical_texts_all_get_the_class_of_that_text(method, text, label):
    frame = zerog_bench.predict(replace(GRAPH, texts=(text,) * 36), method=method)
    assert set(frame.prediction) == {label}


@METHODS
def test_two_classes_are_told_apart(method):
    graph = toy_graph("pair", ["law", "music"], per_class=20)
    frame = zerog_bench.predict(graph, method=method)
    assert np.mean(frame.prediction == np.array(graph.class_labels)[graph.labels]) > 0.85


@pytest.fixture
def trained(tiny_encoder, monkeypatch, workdir):
    monkeypatch.setenv("ZEROG_BENCH_CACHE", str(workdir / "cache"))
    short = "--set zerog.max_steps=2 --set zerog.learning_rate=0.05"
    return f"predict beta --method zerog --source alpha {short} --set encoder={tiny_encoder}"


def test_a_fit_is_saved_as_a_peft_adapter_and_reused(cli, trained):
    first, second = cli(f"{trained} --out 1.csv"), cli(f"{trained} --out 2.csv --fit kept")
    third = cli("predict beta --out 3.csv --fit kept")
    assert ("is saved in" in first.err, "Reusing" in second.err, third.status) == (True, True, 0)
    assert Path("kept/adapter_model.safetensors").exists()
    read = json.loads(Path("kept/fit.json").read_bytes())["fingerprint"]["read"]
    assert {f"zerog_methods/{name}.py" for name in ("zerog/__init__", "settings", "sampling")} < {
        *read
    }
    assert not {"zerog_methods/dgi/__init__.py", "zerog_methods/plugin.py"} & {*read}
    assert Path("1.csv").read_text() == Path("2.csv").read_text() == Path("3.csv").read_text()
    assert "is saved in" in cli(f"{trained} --out 4.csv --seed 1").err
    assert Path("4.csv").read_text() != Path("1.csv").read_text()


def test_a_kept_fit_keeps_its_prediction_settings_and_may_change_only_those(cli, trained):
    cli(f"{trained} --out 1.csv")
    cli(f"{trained} --out 2.csv --set zerog.predict_rounds=0 --fit kept")
    cli("predict beta --out 3.csv --fit kept")
    cli("predict beta --out 4.csv --fit kept --set zerog.predict_rounds=none")
    one, two, three, four = (Path(f"{n}.csv").read_text() for n in range(1, 5))
    assert one == four != two == three
    assert cli("predict beta --out 5.csv --fit kept --set zerog.lora_rank=2").status == 2


def test_a_kept_fit_is_never_replaced_or_used_when_damaged(cli, trained):
    cli(f"{trained} --out 1.csv --fit kept")
    assert (
        "another method, sources or settings"
        in cli(f"{trained} --out 2.csv --fit kept --seed 1").err
    )
    for weights in Path().rglob("adapter_model.safetensors"):
        weights.write_bytes(weights.read_bytes()[:-4] + b"flip")
    assert cli("predict beta --out 2.csv --fit kept").status == 2
    assert "is damaged, and is trained again" in cli(f"{trained} --out 2.csv").err
    assert Path("1.csv").read_text() == Path("2.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method zerog", "needs a source"),
        ("--method gcn", "needs labels"),
        ("--source alpha --set zerog.per_source.alpa.hops=1", "Did you mean 'alpha'"),
        ("--method sbert --source alpha", "learns from no source"),
        ("--method zerog --source beta", "among its own sources"),
        ("--fit nowhere", "holds no saved fit"),
    ],
)
def test_predict_explains_what_it_cannot_do(cli, tiny_encoder, arguments, message):
    outcome = cli(f"predict beta --out p.csv --set encoder={tiny_encoder} {arguments}")
    assert (outcome.status, Path("p.csv").exists()) == (2, False)
    assert message in outcome.err


@pytest.mark.parametrize("name", ["a.parquet", "a.JSONL"])
def test_parquet_and_json_lines_keep_the_ids_that_csv_must_guard(cli, plugin, name):
    ids = ("007", "=1+1", "@é/x", "-5", *GRAPH.ids[4:])
    zerog_bench.write_graph(replace(GRAPH, ids=ids), "mine")
    command = f"predict mine {plugin('guess')} --out"
    assert "apostrophe" not in cli(command, name).err
    if name == "a.parquet":
        frame = pd.read_parquet(name)
    else:
        frame = pd.DataFrame(map(json.loads, Path(name).read_text("utf-8").splitlines()))
    assert "2 ids got a leading apostrophe" in cli(command, "a.csv").err
    assert tuple(frame.id) == ids
    pd.testing.assert_frame_equal(frame.iloc[:, 1:], pd.read_csv("a.csv").iloc[:, 1:])
    assert (cli(command, "a.xlsx").status, Path("a.xlsx").exists()) == (2, False)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"fit": "raise KeyError('oops')"}, "KeyError: 'oops' .at plugin_bad.py, line 21"),
        ({"predict": "raise SystemExit(0)"}, "SystemExit.* .at plugin_bad.py"),
        ({"predict": "scores = [[0], [1, 2]]"}, "ValueError"),
    ],
)
def test_a_plugin_that_raises_gets_a_message(cli, plugin, body, message):
    outcome = cli(f"predict alpha {plugin('bad', **body)} --out a.csv")
    assert (outcome.status, Path("a.csv").exists()) == (2, False)
    assert re.search(f"The method failed. {message}", outcome.err)


def test_saved_adapters_have_ordinary_permissions(tiny_encoder):
    settings = {"encoder": tiny_encoder, "zerog.max_steps": 1}
    zerog_bench.predict("alpha", sources="beta", settings=settings, fit="fit")
    Path("ordinary").touch()
    modes = {file.name: file.stat().st_mode for file in Path("fit").iterdir()}
    assert "adapter_model.safetensors" in modes
    assert set(modes.values()) == {Path("ordinary").stat().st_mode}
