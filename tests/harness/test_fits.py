"""Saved fits, the leaks that they carry, training curves and errors that repeat."""

import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import zerog_bench
from zerog_bench import UsageError
from zerog_bench.graphs.overlap import TextIndex
from zerog_bench.graphs.sketch import Sketch
from zerog_bench.graphs.toy import TOPICS, toy_graph
from zerog_bench.results.store import Store

pytestmark = [pytest.mark.usefixtures("workdir", "learner"), pytest.mark.debug]

RUN = "run --plugin learner.py --method learner --out out"
LEARNER = """
import os
from pathlib import Path
import numpy as np
from zerog_bench import *

class Options(Settings):
    steps: int = 4
    max_steps: int | None = None
    shift: int = 0

class Learner:
    def __init__(self, settings, context):
        self.settings, self.context = settings, context

    def fit(self, sources):
        print("fit", file=open("calls.log", "a"))
        self.bias = np.zeros(8)
        steps = self.context.training_steps(
            epochs=self.settings.steps, max_steps=self.settings.max_steps, state={"b": self.bias}
        )
        for step in steps:
            if step == 2 and "STOP" in self.context.__class__.__dict__:
                raise KeyboardInterrupt
            self.bias += np.random.rand(8)
            self.context.log(loss=1 / (step + 1))
        self.context.report_parameters(trainable=8, total=8)

    def save(self, folder):
        np.save(folder / "bias.npy", self.bias)

    def load(self, folder):
        self.bias = np.load(folder / "bias.npy")

    def embed(self, target):
        return np.sin(np.outer(np.arange(target.num_nodes) + self.settings.shift, self.bias)), None

    def predict(self, target):
        ranks = np.argsort(np.argsort(target.class_labels))
        return self.embed(target)[0][:, ranks]

class Weights(Settings):
    checkpoint: Path | None = None

class Pretrained(Learner):
    def fit(self, sources):
        self.bias = np.load(self.settings.checkpoint or "kept/bias.npy")
        Path(self.settings.checkpoint or "kept/bias.npy").with_name("fit.json").read_text()
        self.settings = Options()

@hookimpl
def zerog_methods():
    plain = dict(uses_encoder=False, files=[])
    return [
        MethodSpec("learner", Learner, Options, prediction_settings=("shift",), **plain),
        MethodSpec("pretrained", Pretrained, Weights, uses_sources=False, **plain),
        MethodSpec("tuned", Pretrained, Weights, **plain),
    ]
"""


@pytest.fixture
def learner(workdir, monkeypatch):
    monkeypatch.setenv("ZEROG_BENCH_CACHE", str(workdir / "cache"))
    Path("learner.py").write_text(LEARNER)


@pytest.fixture
def fit(cli, calls):
    """The folder of a fit on alpha."""
    assert cli(f"{RUN} --source alpha --target beta").status == 0
    calls()
    (folder,) = Path("out/fits").glob("learner.*")
    return folder


def edit(old, new):
    Path("learner.py").write_text(LEARNER.replace(old, new))


def records(folder="out"):
    return Store(Path(folder)).records()


@pytest.mark.debug(False)
def test_one_training_serves_other_targets_tasks_and_settings_as_a_new_one_would(cli, calls):
    line = f"{RUN} --source alpha --set learner.max_steps=3"
    for more in ("--target beta --debug", "--target gamma --set learner.shift=1"):
        assert cli(f"{line} {more}").status == 0
    assert cli(f"{line} --target beta --task link --debug").status == 0
    assert calls() == ["fit"]
    reused = zerog_bench.load_results("out")
    assert (reused.capped.all(), set(reused.trainable_parameters)) == (True, {8})
    assert (reused.fit_seconds.nunique(), reused.fit.nunique(), len(reused)) == (1, 1, 3)
    assert all(record.curves == {"loss": [(1, 1), (2, 0.5), (3, 0.333333)]} for record in records())

    cli(f"{line} --target gamma --set learner.shift=1 --debug --out fresh")
    assert calls() == ["fit"]
    (fresh,) = Path("fresh/scores").iterdir()
    assert fresh.read_bytes() == Path("out/scores", fresh.name).read_bytes()


def test_default_folders_and_predict_share_a_fit_until_a_rerun(cli, calls):
    for name in ("one", "two"):
        Path(f"{name}.toml").write_text('splits = [{ target = "beta", sources = ["alpha"] }]')
    own = "--plugin learner.py --method learner"
    cli(f"run one.toml {own}")
    cli(f"run two.toml {own}")
    assert cli(f"predict gamma {own} --source alpha --out answers.csv").status == 0
    assert calls() == ["fit"]
    cli(f"run two.toml {own} --rerun")
    assert calls() == ["fit"]


@pytest.mark.parametrize("other", ["--seed 1", "--set learner.steps=5", "--source gamma"])
def test_another_seed_setting_or_source_is_another_fit(cli, calls, fit, other):
    cli(f"{RUN} --source alpha --target beta {other}")
    assert (calls(), len(list(fit.parent.glob("learner.*")))) == (["fit"], 2)


def test_a_dry_run_counts_no_saved_fit_as_work(cli, fit):
    line = f"{RUN} --source alpha --target gamma --seed 0 --seed 1 --dry-run"
    assert "2 fits on sources (1 to do)" in cli(line).out
    assert "2 fits on sources (2 to do)" in cli(f"{line} --rerun").out


def test_an_edit_trains_again_and_its_undoing_brings_the_fit_back(cli, calls, fit):
    before = (fit / "bias.npy").read_bytes()
    edit("np.zeros(8)", "np.ones(8)")
    cli(f"{RUN} --source alpha --target beta")
    assert (calls(), (fit / "bias.npy").read_bytes() == before) == (["fit"], False)
    edit("", "")
    cli(f"{RUN} --source alpha --target gamma")
    assert (calls(), (fit / "bias.npy").read_bytes()) == ([], before)


def test_a_damaged_fit_is_trained_again_and_a_failed_save_costs_no_result(cli, calls, fit):
    (fit / "bias.npy").write_bytes(b"")
    assert (cli(f"{RUN} --source alpha --target gamma").status, calls()) == (0, ["fit"])
    edit('np.save(folder / "bias.npy", self.bias)', "raise NotImplementedError")
    outcome = cli(f"{RUN} --source alpha --target gamma")
    assert (outcome.status, "not saved" in outcome.err) == (0, True)


def test_a_named_fit_is_scored_without_training_also_after_an_edit(cli, calls, fit):
    (trained,) = records()
    edit("return self.embed(target)[0][:, ranks]", "return 2 * self.embed(target)[0][:, ranks]")
    line = f"run --plugin learner.py --fit {fit} --target beta --out scored"
    assert (cli(line).status, calls()) == (0, [])
    (scored,) = records("scored")
    assert (scored.scores, scored.listing.fit_sources) == (trained.scores, ("alpha",))
    assert "change in code" in " ".join(scored.notes)
    assert "0 of 1 cells" in cli(line).err
    for refused in ("--set learner.steps=9", "--seed 1", "--method sbert", "--source gamma"):
        assert cli(f"{line} {refused}").status == 2


def test_several_named_fits_keep_their_cells_prediction_settings_and_make_one_row(cli):
    cli(f"{RUN} --source alpha --target beta --seed 0 --seed 1 --set learner.shift=3")
    fits = " ".join(f"--fit {folder}" for folder in Path("out/fits").iterdir())
    assert cli(f"run --plugin learner.py {fits} --target beta --out scored").status == 0
    trained, scored = (zerog_bench.load_results(folder) for folder in ("out", "scored"))
    assert scored[["seed", "settings", "accuracy"]].equals(
        trained[["seed", "settings", "accuracy"]]
    )
    assert len(zerog_bench.build_tables("scored")["in-domain"].frame) == 2  # With the majority.


def test_other_weights_in_a_named_folder_are_scored_again(cli, fit):
    line = f"run --plugin learner.py --fit {fit} --target beta --out scored"
    cli(line)
    edit("np.zeros(8)", "np.ones(8)")
    cli(f"{RUN} --source alpha --target beta")
    edit("", "")
    assert "1 of 1 cells" in cli(line).err
    assert records("scored")[0].scores == records()[0].scores


LOADING = {
    "run": "run --fit {fit} --target",
    "predict": "predict --fit {fit} --out answers.csv",
    "setting": "run --method pretrained --set pretrained.checkpoint={fit}/bias.npy --target",
}


@pytest.mark.parametrize("way", LOADING)
def test_a_fit_is_refused_on_its_source_under_any_name_and_without_that_graph(cli, fit, way):
    alpha = zerog_bench.load_graph("alpha")
    zerog_bench.write_graph(replace(alpha, texts=tuple(map(str.upper, alpha.texts))), "data/copy")
    shutil.rmtree("data/alpha")
    line = LOADING[way].format(fit=fit)
    outcome = cli(f"{line} copy --plugin learner.py")
    assert (outcome.status, "'alpha', a source of the fit" in outcome.err) == (2, True)
    assert cli(f"{line} gamma --plugin learner.py").status == 0


def test_a_suite_skips_the_targets_that_a_fit_has_seen(cli, fit):
    Path("all.toml").write_text('splits = [{ target = "alpha" }, { target = "gamma" }]')
    assert cli(f"run all.toml --plugin learner.py --fit {fit}").status == 0
    found = {record.cell.target: record.status for record in records("results/all")}
    assert found == {"alpha": "skipped", "gamma": "ok"}


def test_a_fit_that_starts_from_another_carries_both_their_sources(cli, fit):
    own = f"--plugin learner.py --method tuned --set tuned.checkpoint={fit}/bias.npy"
    assert cli(f"run {own} --source beta --target gamma --out tuned").status == 0
    (tuned,) = Path("tuned/fits").glob("tuned.*")
    assert json.loads((tuned / "fit.json").read_bytes())["sources"].keys() == {"alpha", "beta"}
    line = (
        f"run --plugin learner.py --method pretrained --set pretrained.checkpoint={tuned}/bias.npy"
    )
    assert cli(f"{line} --target alpha").status == 2


def test_a_fit_that_the_code_opens_on_its_own_fails_the_cell(cli, fit):
    shutil.copytree(fit, "kept")
    outcome = cli("run --plugin learner.py --method pretrained --target alpha")
    assert (outcome.status, "has read the saved fit" in outcome.err) == (1, True)


def test_so_does_one_that_it_opens_with_safetensors(cli, fit, plugin):
    shutil.copytree(fit, "kept")
    save_file({"w": torch.ones(1)}, "kept/w.safetensors")
    opens = "from safetensors.torch import load_file; load_file('kept/w.safetensors')"
    outcome = cli(f"run {plugin('opens', fit=opens)} --target gamma")
    assert (outcome.status, "has read the saved fit" in outcome.err) == (1, True)


def test_a_fit_of_the_release_is_refused_on_its_source(cli):
    folder = Path(__file__).with_name("format-2")
    assert cli(f"predict alpha --fit {folder / 'zerog-fit'} --out answers.csv").status == 2


def test_check_finds_a_load_that_restores_too_little(cli):
    assert cli("check learner --plugin learner.py").status == 0
    edit('np.load(folder / "bias.npy")', "np.ones(8)")
    assert "failed  a loaded fit" in cli("check learner --plugin learner.py").out


def sentences(seed):
    rng, words = random.Random(seed), " ".join(TOPICS.values()).split()
    return [" ".join(rng.sample(words, 25)) for _ in range(60)]


@pytest.mark.parametrize(
    ("of_source", "of_target", "share"),
    [
        (str, str.title, 1),
        (str, lambda text: text[:45], 1),
        (lambda text: text[:45], str, 1),
        (str, lambda text: " ".join(sorted(text.split())), 1),
        (str, "Item: {}".format, 1),
        (str, lambda text: text[::-1], 0),
        (lambda text: "one template " * 9 + text[:20], lambda t: "one template " * 9 + t[-20:], 0),
    ],
)
def test_a_sketch_finds_copies_and_holds_no_text(of_source, of_target, share):
    source = replace(
        toy_graph("a", ["law", "music"], 30), texts=tuple(map(of_source, sentences(0)))
    )
    Sketch.of(source).write(Path("sketch"))
    found = Sketch.read(Path("sketch")).copied_nodes(TextIndex(list(map(of_target, sentences(0)))))
    assert found.mean() == pytest.approx(share, abs=0.05)
    texts = [array.tolist() for array in np.load("sketch").values() if array.dtype.kind not in "iu"]
    assert texts == [["law", "music"]]


def test_a_curve_survives_a_resume_also_in_tensorboard(cli, monkeypatch):
    monkeypatch.setenv("ZEROG_BENCH_CHECKPOINT_SECONDS", "0")
    line = f"{RUN} --source alpha --target beta"
    with monkeypatch.context() as patch:
        patch.setattr(zerog_bench.Context, "STOP", True, raising=False)
        assert cli(line).status == 130
    assert "after step 2" in cli(line).err
    assert records()[0].curves == {"loss": [(1, 1), (2, 0.5), (3, 0.333333), (4, 0.25)]}
    (folder,) = Path("out/tensorboard").iterdir()
    assert [event.step for event in EventAccumulator(str(folder)).Reload().Tensors("loss")] == [
        *range(1, 5)
    ]


def test_a_long_curve_is_averaged_and_a_lost_value_is_a_gap():
    context = zerog_bench.Context(None)
    context.log(accuracy=np.float32(10))
    for step in context.training_steps(epochs=400):
        context.log(loss=step)
    context.log(accuracy=float("nan"))
    curves = context.curves.thinned()
    assert curves["accuracy"] == [(0, 10), (400, None)]
    assert (len(curves["loss"]), curves["loss"][0], curves["loss"][-1]) == (
        200,
        (2, 0.5),
        (400, 398.5),
    )
    assert context.curves.latest() == "accuracy nan, loss 399"
    with pytest.raises(TypeError, match="one number for loss"):
        context.log(loss=np.ones(3))


def test_an_error_names_its_line_and_is_not_waited_for_in_every_fit(cli, calls):
    edit("ranks = np.argsort(np.argsort(target.class_labels))", "ranks = np.stack([])")
    number = LEARNER.splitlines().index("    def predict(self, target):") + 2
    line = f"{RUN} --source alpha --target beta --seed 0 --seed 1 --seed 2 --seed 3"
    outcome = cli(line)
    assert (outcome.status, f"learner.py, line {number})" in outcome.err) == (1, True)
    assert calls() == ["fit", "fit"]
    assert list(zerog_bench.load_results("out").status) == ["failed"] * 2 + ["skipped"] * 2
    cli(line)
    assert list(zerog_bench.load_results("out").status) == ["skipped"] * 2 + ["failed"] * 2


def test_an_error_on_one_source_spares_the_others(cli, plugin):
    own = plugin("picky", fit="assert sources[0].name != 'alpha'")
    splits = '{ target = "beta", sources = ["alpha"] }, { target = "beta", sources = ["gamma"] }'
    Path("s.toml").write_text(f"seeds = [0, 1, 2]\nsplits = [{splits}]")
    cli(f"run s.toml {own}")
    statuses = list(zerog_bench.load_results("results/s").status)
    assert statuses == ["failed", "failed", "skipped", "ok", "ok", "ok"]


def test_an_error_on_two_sources_ends_the_row(cli, plugin, calls):
    splits = ", ".join(
        f'{{ target = "beta", sources = {sources} }}'
        for sources in (["alpha"], ["gamma"], ["alpha", "gamma"])
    )
    Path("s.toml").write_text(f"seeds = [0, 1, 2]\nsplits = [{splits}]")
    assert cli(f"run s.toml {plugin('broken', fit='1 / 0')}").status == 1
    assert calls() == ["broken fit 0", "broken fit 1", "broken fit 0"]


def test_load_fit_refuses_another_training(fit):
    zerog_bench.register("learner.py")
    assert zerog_bench.load_fit(fit).bias.tolist() == np.load(fit / "bias.npy").tolist()
    with pytest.raises(UsageError, match="steps"):
        zerog_bench.load_fit(fit, settings={"learner.steps": 9})
    with pytest.raises(UsageError, match=r"Did you mean .*learner"):
        zerog_bench.load_fit(fit.parent)
