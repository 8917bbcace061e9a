import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zerog_bench
from zerog_bench import read_graph, write_graph
from zerog_bench.graphs.toy import toy_graph
from zerog_bench.models.encoder.network import Network
from zerog_bench.results.store import Store

pytestmark = [pytest.mark.usefixtures("workdir"), pytest.mark.debug]

RUN = "run --out out --source alpha --target beta"


def results(folder="out"):
    return pd.read_csv(Path(folder, "results.csv"))


def predictions(folder, method):
    (path,) = Path(folder, "predictions").glob(f"{method}.*")
    return path.read_text()


def replace_graph(name, **changes):
    graph = replace(read_graph(f"data/{name}"), **changes)
    Path("data", name).rename(f"old-{name}")
    write_graph(graph, f"data/{name}")


def test_zerog_trains_and_a_second_run_only_prints_the_same_tables(cli, tiny_encoder):
    line = (
        f"{RUN} --method zerog --method sbert --set zerog.max_steps=2 --set encoder={tiny_encoder}"
    )
    first = cli(line)
    records = Store(Path("out")).records()
    second = cli(line)
    assert (first.status, second.status, second.out) == (0, 0, first.out)
    assert Store(Path("out")).records() == records
    (zerog,) = (record for record in records if record.cell.method == "zerog")
    assert np.isfinite(zerog.figures["loss"])
    assert zerog.figures["weight_change"] > 0
    assert (zerog.training.steps, zerog.training.capped) == (2, True)
    assert zerog.trainable_parameters == 2 * 2 * 2 * 4 * 32
    assert f"{zerog.scores['test'].accuracy:.2f}" in first.out
    assert "2 cells (2 done)" in cli(f"{line} --dry-run").out


def test_accuracy_is_that_of_the_stored_predictions(cli, plugin):
    cli(f"{RUN} {plugin('guess')}")
    (path,) = Path("out/predictions").iterdir()
    stored, beta = pd.read_csv(path, dtype=str), read_graph("data/beta")
    right = stored.prediction == np.array(beta.class_labels)[beta.labels]
    assert tuple(stored.id) == beta.ids
    assert results().accuracy.item() == pytest.approx(100 * right.mean(), abs=0.01)


def test_frozen_methods_score_the_same_before_and_after_a_zerog_fit(tiny_encoder, monkeypatch):
    settings = {"encoder": tiny_encoder, "zerog.max_steps": 3, "zerog.learning_rate": 0.1}
    split = {"sources": "alpha", "targets": "beta", "settings": settings}
    frozen = ["sbert", "zerog-untrained"]
    zerog_bench.run(methods=frozen, out="before", debug=True, **split)
    monkeypatch.setenv("ZEROG_BENCH_CACHE", str(Path("empty-cache").absolute()))
    zerog_bench.run(methods=["zerog", "zerog-full-tuning"], out="after", debug=True, **split)
    zerog_bench.run(methods=frozen, out="after", debug=True, **split)
    for method in frozen:
        assert predictions("before", method) == predictions("after", method)
    assert predictions("after", "zerog") != predictions("after", "zerog-untrained")


def test_shuffling_a_targets_labels_changes_no_prediction(tiny_encoder):
    trained = ["zerog", "ofa", "dgi", "graphcl", "graphmae"]
    methods = [*trained, "sbert", "zerog-untrained", "attune"]
    settings = {"encoder": tiny_encoder} | {f"{name}.max_steps": 2 for name in trained}
    beta = read_graph("data/beta")
    shuffled = replace(beta, labels=np.random.default_rng(0).permutation(beta.labels))
    frames = [
        zerog_bench.run(
            methods=methods, sources="alpha", targets=graph, settings=settings, out=out, debug=True
        )
        for graph, out in ((beta, "true"), (shuffled, "shuffled"))
    ]
    for method in methods:
        assert predictions("true", method) == predictions("shuffled", method)
    assert list(frames[0].accuracy) != list(frames[1].accuracy)


def test_one_fit_serves_all_targets_in_any_order(cli, plugin, calls):
    cli(f"{RUN} --target gamma {plugin('guess')}")
    assert calls() == ["guess fit 0", "guess predict 0 beta", "guess predict 0 gamma"]
    cli(f"run --out alone --source alpha --target gamma {plugin('guess')}")
    assert results("alone").accuracy.item() == results().set_index("target").accuracy["gamma"]


def test_prediction_settings_share_a_fit(cli, plugin, calls):
    Path("grid.toml").write_text('methods = [{ name = "guess", grid = { level = [1, 2] } }]')
    report = "self.context.report(seen=self.settings.level)"
    cli(f"{RUN} grid.toml {plugin('guess', predict=report, prediction_settings=('level',))}")
    assert calls().count("guess fit 0") == 1
    seen = {r.cell.settings["level"]: r.figures["seen"] for r in Store(Path("out")).records()}
    assert seen == {1: 1, 2: 2}


def test_a_grid_on_one_fit_encodes_a_target_once_and_charges_every_point(tiny_encoder, monkeypatch):
    encoded, embed = [], Network.embed

    def slow(network, texts, *how):
        encoded.append(tuple(texts))
        time.sleep(0.05)
        return embed(network, texts, *how)

    def run(out, rounds):
        entry = f'name = "zerog", grid = {{ predict_rounds = {rounds} }}'
        Path("grid.toml").write_text(f"methods = [{{ {entry} }}]")
        settings = {"encoder": tiny_encoder, "zerog.max_steps": 2}
        split = {"sources": "alpha", "targets": ["beta", "gamma"]}
        return zerog_bench.run("grid.toml", out=out, settings=settings, debug=True, **split)

    monkeypatch.setattr(Network, "embed", slow)
    together = run("together", [0, 1, 6])
    assert [encoded.count(tuple(read_graph(f"data/{n}").texts)) for n in ("beta", "gamma")] == [
        1,
        1,
    ]
    assert together.predict_seconds.min() >= 0.1  # A sleep for the nodes, and one for the classes.
    run("alone", [6])
    alone = {path.name: path.read_text() for path in Path("alone/predictions").iterdir()}
    assert len(alone) == 2
    assert alone == {name: Path("together/predictions", name).read_text() for name in alone}


def test_a_cell_that_raises_fails_alone_and_is_retried(cli, plugin, calls):
    fault = "if target.name == 'beta' and os.access('broken', os.F_OK): 1 / 0"  # It is no input.
    line = f"{RUN} --target gamma {plugin('guess', predict=fault)}"
    Path("broken").touch()
    outcome = cli(line)
    assert outcome.status == 1
    assert "failed" in outcome.out
    assert "Traceback" not in outcome.err
    assert dict(zip(results().target, results().status, strict=True)) == {
        "beta": "failed",
        "gamma": "ok",
    }
    (failed,) = (r for r in Store(Path("out")).records() if r.status == "failed")
    assert "1 / 0" in failed.traceback
    Path("broken").unlink()
    calls()
    assert cli(line).status == 0
    assert calls() == ["guess fit 0", "guess predict 0 beta"]


def test_a_method_cannot_spoil_a_graph_for_the_next(cli, plugin):
    vandal = plugin("vandal", predict="target.edges.setflags(write=True); target.edges[:] = 0")
    witness = plugin("witness", predict="assert target.edges.any()")
    assert cli(f"{RUN} {vandal} {witness}").status == 0


def test_what_a_method_prints_stays_off_standard_output(cli, plugin):
    outcome = cli(RUN, *plugin("guess", fit="print('chatter')").split())
    assert ("chatter" in outcome.err, "chatter" in outcome.out) == (True, False)


def test_an_inapplicable_cell_is_skipped_with_exit_0(cli, plugin):
    declines = plugin("declines", fit="raise Inapplicable('too small')")
    pretrained = plugin("pretrained", pretrained_on=("Beta",))
    assert cli(f"{RUN} {declines} {pretrained}").status == 0
    assert list(results().status) == ["skipped", "skipped"]
    assert results().accuracy.isna().all()


def test_a_missing_dataset_skips_its_own_cells_with_exit_1(cli, plugin, mirror):
    Path("s.toml").write_text(
        'splits = [{ target = "beta", sources = ["alpha", "amazon-toys"] },'
        ' { target = "beta", sources = ["alpha"] }]'
    )
    outcome = cli(f"run s.toml --out out {plugin('guess')}")
    assert outcome.status == 1
    assert "Cannot download amazon-toys-titles.npy" in outcome.err
    assert results().set_index("sources").status.to_dict() == {
        "alpha": "ok",
        "alpha+amazon-toys": "skipped",
    }


def test_a_dataset_that_goes_missing_costs_no_finished_result(cli, plugin, mirror):
    write_graph(toy_graph("amazon-toys", ["law", "music"]), "elsewhere/amazon-toys")
    line = f"run --out out --target amazon-toys {plugin('guess')}"
    assert (cli(f"{line} --data-dir elsewhere").status, cli(line).status) == (0, 1)
    assert list(results().status) == ["ok"]


def test_tables_cover_the_whole_folder(cli, plugin):
    cli(f"{RUN} {plugin('first')}")
    outcome = cli(f"{RUN} {plugin('second')} --set second.level=3")
    assert "first" in outcome.out
    assert set(results().method) == {"first", "second"}


def test_a_changed_setting_is_another_cell(cli, plugin):
    for level in (0, 1, 0):
        cli(f"{RUN} {plugin('guess')} --set guess.level={level}")
    assert sorted(json.loads(text)["level"] for text in results().settings) == [0, 1]


@pytest.mark.parametrize("graph", ["alpha", "beta"])
@pytest.mark.parametrize("part", ["texts", "labels", "class_descriptions", "description", "edges"])
def test_changed_data_is_never_served_stale(cli, plugin, calls, graph, part):
    line = f"{RUN} {plugin('guess')}"
    cli(line)
    old = getattr(read_graph(f"data/{graph}"), part)
    replace_graph(graph, **{part: old[:, :0] if part == "edges" else old[::-1]})
    assert "stale" in cli(f"{line} --dry-run").out
    cli(line)
    assert calls().count("guess fit 0") == 2


def test_a_changed_encoder_is_never_served_stale(cli, plugin, calls, make_encoder):
    line = f"{RUN} {plugin('guess', uses_encoder=True)} --set encoder=model"
    fits = []
    for seed in (0, 0, 1):
        Path("model").unlink(missing_ok=True)
        Path("model").symlink_to(make_encoder("bert", seed))
        cli(line)
        fits.append(calls().count("guess fit 0"))
    assert fits == [1, 0, 1]


@pytest.mark.parametrize("kind", ["Path | None = None", "str = ''"])
def test_a_changed_checkpoint_is_never_served_stale(cli, plugin, calls, kind):
    line = f"{RUN} {plugin('guess', settings=f'weights: {kind}')} --set guess.weights=w.bin"
    fits = []
    for content in ("one", "one", "two"):
        Path("w.bin").write_text(content)
        cli(line)
        fits.append(calls().count("guess fit 0"))
    assert fits == [1, 0, 1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:50],
        lambda text: "[]",
        lambda text: text.replace('"accuracy": ', '"accuracy": 1'),
    ],
)
def test_a_damaged_record_is_named_and_computed_again(cli, plugin, damage):
    line = f"{RUN} {plugin('guess')}"
    cli(line)
    before, (path,) = results().accuracy.item(), Path("out/records").iterdir()
    path.write_text(damage(path.read_text()))
    outcome = cli(line)
    assert outcome.status == 0
    assert f"{path.name} is damaged" in outcome.err
    assert results().accuracy.item() == before


def test_a_record_from_a_newer_format_is_refused_and_left_alone(cli, plugin):
    line = f"{RUN} {plugin('guess')}"
    cli(line)
    (path,) = Path("out/records").iterdir()
    path.write_text('{"format": 3}')
    for outcome in (cli(line), cli("tables out")):
        assert outcome.status == 2
        assert "Upgrade zerog-bench" in outcome.err
    assert path.read_text() == '{"format": 3}'


def test_a_language_model_method_abstains_reports_its_cost_and_leaks_no_secret(
    cli, plugin, monkeypatch
):
    monkeypatch.setenv("MY_SERVICE", "hunter2")
    monkeypatch.setenv("OTHER_API_KEY", "sk-1234567890")
    asks = """
    key = self.context.secret("MY_SERVICE") + os.environ["OTHER_API_KEY"]
    if target.name == "gamma":
        raise ValueError(f"bad key {key}")
    scores[target.wanted[:5]] = np.nan
    self.context.report(cost=np.float32(0.25), asked=target.wanted, url=f"?key={key}")
    """
    sample = f"{RUN} --target gamma --max-test-nodes 20"
    other = plugin("other", predict="self.context.report(asked=target.wanted)")
    outcome = cli(f"{sample} {plugin('paid', predict=asks, may_abstain=True)} {other}")
    found = {r.cell.method: r for r in Store(Path("out")).records() if r.cell.target == "beta"}
    score = found["paid"].scores["test"]
    assert (score.nodes, score.abstention, found["paid"].figures["cost"]) == (20, 25, 0.25)
    assert found["paid"].figures["asked"] == found["other"].figures["asked"]
    assert not found["paid"].correct_nodes()[found["paid"].figures["asked"][:5]].any()
    written = b"".join(path.read_bytes() for path in Path("out").rglob("*") if path.is_file())
    assert b"bad key <MY_SERVICE><OTHER_API_KEY>" in written
    for secret in ("hunter2", "sk-1234567890"):
        assert secret.encode() not in written + outcome.err.encode()


def test_a_secret_is_refused_as_a_setting(cli, plugin, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "sk-1234567890")
    outcome = cli(
        f"{RUN} {plugin('paid', settings='key: str = str()')} --set paid.key=sk-1234567890"
    )
    assert outcome.status == 2
    assert "sk-1234567890" not in outcome.err


@pytest.mark.parametrize("name", ["R&D_50%", "a|b", "=1+1", "../x"])
def test_awkward_names_stay_inside_the_results_folder(cli, plugin, workdir, name):
    arguments = plugin(name)
    before = set(workdir.rglob("*"))
    outcome = cli(f"{RUN} {arguments} --set {name}.level=1")
    assert outcome.status == 0
    assert name in outcome.out
    assert {p.relative_to(workdir).parts[0] for p in set(workdir.rglob("*")) - before} == {
        "out",
        "calls.log",
    }
    assert [record.cell.method for record in Store(Path("out")).records()] == [name]


def test_a_folder_named_like_a_choice_is_no_checkpoint(cli, tiny_encoder):
    line = f"{RUN} --method sbert --set sbert.pooling=model --set encoder={tiny_encoder}"
    cli(line)
    Path("model").mkdir()
    assert "(1 done)" in cli(f"{line} --dry-run").out


def test_a_score_on_a_development_graph_is_marked(cli, plugin):
    tuned = plugin("tuned", developed_on=("gamma",))
    assert "Optimistic" not in cli(f"{RUN} {tuned}").out
    assert "Optimistic" in cli(f"{RUN} --target gamma {tuned}").out


def test_a_replaced_result_comes_back_with_its_fingerprint(cli, plugin, calls):
    line = f"{RUN} {plugin('guess')}"
    cli(line)
    before = results().accuracy.item(), predictions("out", "guess")
    plugin("guess", fit="a_typo")
    assert (cli(line).status, list(results().status)) == (1, ["failed"])
    plugin("guess")
    calls()
    assert (cli(line).status, calls()) == (0, [])
    assert (results().accuracy.item(), predictions("out", "guess")) == before


def test_rerun_computes_the_requested_cells_again_and_never_brings_the_old_back(
    cli, plugin, monkeypatch
):
    unseen = "self.context.report(seen=os.environ['UNSEEN'])"
    line = f"{RUN} {plugin('guess', predict=unseen)}"
    monkeypatch.setenv("UNSEEN", "old")
    cli(f"{line} --target gamma")
    assert "(0 done)" in cli(f"{line} --rerun --dry-run").out
    monkeypatch.delenv("UNSEEN")
    assert cli(f"{line} --rerun").status == 1
    monkeypatch.setenv("UNSEEN", "new")
    cli(line)
    seen = {record.cell.target: record.figures["seen"] for record in Store(Path("out")).records()}
    assert seen == {"beta": "new", "gamma": "old"}
    assert len(list(Path("out/replaced/before-rerun").glob("*.json"))) == 1


@pytest.mark.parametrize("suites", [["both"], ["plain", "grid"], ["grid", "plain"]])
def test_a_cell_can_be_both_a_row_and_a_point_of_a_grid(cli, plugin, suites):
    plain, grid = '{ name = "guess" }', '{ name = "guess", grid = { level = [0, 1] } }'
    for name in suites:
        entries = {"plain": plain, "grid": grid, "both": f"{plain}, {grid}"}[name]
        Path(f"{name}.toml").write_text(f"methods = [{entries}]")
        cli(f"{RUN} {name}.toml {plugin('guess')}")
    assert len(results()) == 2
    assert "guess" in Path("out/tables/in-domain.md").read_text()
    assert Path("out/tables/sensitivity.md").read_text().count("level=") == 2


def test_a_results_csv_of_the_users_own_is_kept(cli, plugin):
    Path("out").mkdir()
    Path("out/results.csv").write_text("mine")
    cli(f"{RUN} {plugin('guess')}")
    assert (Path("out/results.csv.kept-1").read_text(), len(results())) == ("mine", 1)


def test_a_datasets_error_leaks_no_secret(cli, plugin, monkeypatch):
    monkeypatch.setenv("DATA_TOKEN", "sk-1234567890")

    def build(_):
        raise OSError("refused sk-1234567890")

    zerog_bench.register(zerog_bench.DatasetSpec("private", build))
    outcome = cli(f"run --out out --target private {plugin('guess')}")
    assert "refused <DATA_TOKEN>" in results().reason.item()
    assert "sk-1234567890" not in outcome.err


def test_peak_memory_is_the_jobs_own(cli, plugin):
    hungry = plugin("hungry", fit="self.block = np.ones(50_000_000)")
    cli(f"{RUN} {hungry} {plugin('modest')}")
    peaks = {r.cell.method: r.peak_memory_bytes for r in Store(Path("out")).records()}
    assert peaks["modest"] < 100e6 < 390e6 < peaks["hungry"] < 500e6
