"""Results as released versions stored them. These files never change."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zerog_bench
from zerog_bench.results.store import Store

FORMAT_1 = Path(__file__).with_name("format-1")
EVERY_METHOD = Path(__file__).with_name("format-1-open")
WITH_PLUGIN = Path(__file__).with_name("format-1-plugin")
FORMAT_2 = Path(__file__).with_name("format-2")
COLUMNS_OF_FORMAT_1 = (
    "method,label,settings,sources,target,seed,status,accuracy,macro_f1,fit_seconds,epoch_seconds,"
    "predict_seconds,trainable_parameters,total_parameters,scope,scored_nodes,accuracy_test,"
    "accuracy_all,abstention,capped,steps,epochs,encoder,max_tokens,sample,peak_memory_bytes,"
    "hardware,fingerprint,reason,figures,"
)
RUN = "run --out out --plugin keeps.py --method keeps --source alpha --target beta"


def as_format_1(record):
    """Puts each value back where format 1 had it."""
    new = record.model_dump(mode="json")
    for listing in (new["listing"], *new["also_listed"]):
        listing["changed"] = new["cell"]["changed"]
    for score in new["scores"].values():
        score |= score["metrics"] | {f"majority_{k}": v for k, v in score["baseline"].items()}
    return new | {"format": 1}


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(("folder", "count"), [(FORMAT_1, 2), (EVERY_METHOD, 23)])
def test_format_1_opens_whole(folder, count):
    files = {path.stem: json.loads(path.read_bytes()) for path in folder.glob("records/*.json")}
    stored = {stem: old for stem, old in files.items() if old["format"] == 1}
    records = {record.stem: record for record in Store(folder).records()}
    assert len(stored) == count
    frame = zerog_bench.load_results(folder).set_index("record")
    for stem, old in stored.items():
        assert holds(as_format_1(records[stem]), old)
        row = frame.loc[stem]
        assert (row.task, row.metric) == ("zero-shot", "accuracy")
        assert row.score == row.accuracy == old["scores"]["test"]["accuracy"]


def test_format_1_makes_its_tables():
    frame = zerog_bench.load_results(FORMAT_1).set_index("sources")
    assert frame.accuracy["sympy"] == pytest.approx(100 * 167 / 214)
    assert "78.04" in zerog_bench.build_tables(FORMAT_1)["in-domain"].render("latex")


@pytest.fixture
def released(workdir):
    """A plugin, with the results of two seeds and the saved fit that format 1 made of it."""
    shutil.copytree(WITH_PLUGIN, workdir, dirs_exist_ok=True)


@pytest.mark.usefixtures("released")
@pytest.mark.debug
def test_a_run_upgrades_a_folder_and_replaces_only_the_cells_that_it_computes(cli):
    before = zerog_bench.load_results("out").set_index("seed")
    assert "stale: format 1" in cli(f"{RUN} --dry-run").out
    assert {json.loads(p.read_bytes())["format"] for p in Path("out/records").iterdir()} == {1}
    assert cli(f"{RUN} --seed 2").status == 0
    assert Path("out/results.csv").read_text().startswith(COLUMNS_OF_FORMAT_1)
    after = zerog_bench.load_results("out").set_index("seed")
    pd.testing.assert_frame_equal(
        after.drop(2).drop(columns="record"), before.drop(columns="record")
    )
    for kind in ("records", "predictions"):
        assert {path.stem for path in Path("out", kind).iterdir()} == set(after.record)
    assert "conflict" not in cli(f"{RUN} --seed 0 --seed 1").out
    assert len(list(Path("out/replaced").glob("*.json"))) == 2


@pytest.mark.usefixtures("released")
def test_a_saved_fit_of_format_1_still_predicts(cli):
    outcome = cli("predict beta --plugin keeps.py --fit fit --out answers.csv")
    assert (outcome.status, "did not record its code" in outcome.err) == (0, True)
    assert set(pd.read_csv("answers.csv").prediction) == {"finance"}


def test_format_2_opens_whole():
    records = {record.stem: record for record in Store(FORMAT_2 / "out").records()}
    for path in FORMAT_2.glob("out/records/*.json"):
        assert holds(records[path.stem].model_dump(mode="json"), json.loads(path.read_bytes()))
    then = pd.read_csv(FORMAT_2 / "out/results.csv", keep_default_na=False, dtype=str)
    now = zerog_bench.load_results(FORMAT_2 / "out")
    assert list(now)[: len(then.columns)] == list(then)
    assert list(now.fingerprint) == list(then.fingerprint)
    assert list(now.score) == list(map(float, then.score))
    assert len(now) == 3


@pytest.mark.debug
def test_a_run_keeps_format_2s_built_in_results_and_computes_a_plugins_again(cli, workdir):
    shutil.copytree(FORMAT_2, workdir, dirs_exist_ok=True)
    assert (
        "(1 done)"
        in cli("run --out out --target beta --method text-cosine --task link --dry-run").out
    )
    # That release did not see all of a plugin's inputs.
    assert "2 of 2 cells to run" in cli(f"{RUN} --seed 0 --seed 1").err
    assert len(list(Path("out/replaced").glob("*.json"))) == 2
    assert list(zerog_bench.load_results("out").status) == ["ok"] * 3


def test_the_saved_fits_of_format_2_still_predict(cli, workdir):
    shutil.copytree(FORMAT_2, workdir, dirs_exist_ok=True)
    assert cli("predict beta --plugin keeps.py --fit fit --out answers.csv").status == 0
    assert set(pd.read_csv("answers.csv").prediction) == {"finance"}
    answers = zerog_bench.predict("beta", fit="zerog-fit")
    assert (
        answers.prediction == np.repeat(["music", "medicine", "finance", "law"], 12)
    ).mean() > 0.8


@pytest.mark.debug
@pytest.mark.usefixtures("workdir")
def test_a_field_that_a_later_release_adds_damages_no_record(cli, plugin, calls):
    line = f"run --out out --target beta {plugin('guess')}"
    cli(line)
    (path,) = Path("out/records").iterdir()
    content = json.loads(path.read_bytes())
    for part in (content, content["cell"], content["listing"], content["scores"]["test"]):
        part["added_later"] = None
    path.write_text(json.dumps(content))
    calls()
    assert ("damaged" in cli(line).err, calls()) == (False, [])


@pytest.mark.usefixtures("workdir")
@pytest.mark.debug
def test_a_folder_keeps_each_nodes_class_and_scores_and_how_it_was_made(cli, plugin):
    Path("mine.toml").write_text('extend = "quick"\nsplits = [{ target = "data/beta" }]')
    arguments = plugin("guess", predict="scores = np.eye(4)[np.arange(48) % 4]")
    cli(f"run mine.toml --out out {arguments} --set guess.level=2")
    (record,) = Store(Path("out")).records()
    assert record.predicted_classes().tolist() == [0, 1, 2, 3] * 12
    assert record.nodes.classes == ("music", "medicine", "finance", "law")
    assert np.array_equal(np.load(f"out/scores/{record.stem}.npy"), np.eye(4)[np.arange(48) % 4])
    assert record.provider == "plugin_guess.py"
    (run,) = Path("out/runs").iterdir()
    assert f"# zerog-bench run mine.toml {arguments} --set guess.level=2\n" in run.read_text()
    Path("mine.toml").unlink()
    assert "(1 done)" in cli(f"run {run} --out out {arguments} --set guess.level=2 --dry-run").out


@pytest.mark.usefixtures("workdir")
def test_a_record_names_its_methods_distribution():
    zerog_bench.run(methods="common-neighbours", targets="beta", task="link", out="out", debug=True)
    (record,) = Store(Path("out")).records()
    assert (record.provider, record.provider_version) == ("zerog-bench", version("zerog-bench"))


def test_the_command_gives_the_version_that_heads_the_changelog(cli):
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text("utf-8")
    newest = changelog.split("\n## ")[1].split()[0]
    assert cli("--version").out == f"zerog-bench {newest}\n"
