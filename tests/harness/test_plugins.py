import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import zerog_bench

pytestmark = [pytest.mark.usefixtures("workdir"), pytest.mark.debug]

RUN = "run --out out --source alpha --target beta"


def edit(path):
    with Path(path).open("a") as file:
        file.write("\nEDITED = True\n")


def test_a_new_method_installs_passes_its_test_and_reaches_the_tables(cli, start, monkeypatch):
    assert cli("new-method my-idea --dir idea").status == 0
    pip = "-m pip install --quiet --no-index --no-build-isolation --target site ./idea"
    subprocess.run([sys.executable, *pip.split()], check=True)
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()), prepend=os.pathsep)
    subprocess.run([sys.executable, "-m", "pytest", "-q", "idea/tests"], check=True)
    assert "my-idea" in start("list methods").communicate()[0]
    process = start(f"{RUN} --method my-idea")
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert zerog_bench.load_results("out").accuracy.item() > 80
    for table in ("in-domain", "timing", "parameters"):
        assert "my-idea" in Path(f"out/tables/{table}.md").read_text()
    assert "(1 done)" in start(f"{RUN} --method my-idea --dry-run").communicate()[0]
    edit("site/zerog_method_my_idea/method.py")
    assert "stale" in start(f"{RUN} --method my-idea --dry-run").communicate()[0]


@pytest.mark.parametrize("name", ["zerog", "../x", "9lives", "a b"])
def test_new_method_refuses_a_name_that_would_not_work(cli, name):
    assert cli("new-method --dir idea", name).status == 2
    assert not Path("idea").exists()


def test_new_method_overwrites_nothing(cli):
    Path("pyproject.toml").write_text("mine")
    assert cli("new-method idea --dir .").status == 2
    assert Path("pyproject.toml").read_text() == "mine"


@pytest.mark.parametrize(
    "source",
    [
        "import nothing_of_the_kind",
        "def (",
        "raise SystemExit(3)",
        "x = 1",
        "from zerog_bench import *\n@hookimpl\ndef zerog_method(): return []",
        "from zerog_bench import *\n@hookimpl\ndef zerog_methods(): return ['text']",
        "from zerog_bench import *\n@hookimpl\ndef zerog_methods(): return 1 / 0",
        "from zerog_bench import *\n@hookimpl\ndef zerog_methods(): return [MethodSpec('f', len)]",
        "from zerog_bench import *\n@hookimpl\n"
        "def zerog_methods(): return [MethodSpec('f', 'm:F', dict)]",
    ],
)
def test_a_broken_plugin_is_named_and_stops_nothing_else(cli, plugin, source):
    Path("faulty.py").write_text(source)
    outcome = cli(f"{RUN} --plugin faulty.py {plugin('guess')}")
    assert outcome.status == 0
    assert "faulty.py" in outcome.err


def test_a_broken_entry_point_is_named_and_stops_nothing_else(cli, workdir, monkeypatch):
    package = workdir / "site" / "a_faulty-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: a-faulty\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[zerog_bench]\nfaulty = nothing_of_the_kind\n")
    monkeypatch.syspath_prepend(package.parent)
    outcome = cli("list methods")
    assert (outcome.status, "graphmae" in outcome.out) == (0, True)
    assert "The plugin a-faulty" in outcome.err


def test_a_taken_name_stays_with_its_owner(cli, plugin):
    plugin("sbert", summary="an impostor")
    outcome = cli("list methods --plugin plugin_sbert.py")
    assert "plugin_sbert.py" in outcome.err
    assert "'sbert' is already taken by zerog-bench" in outcome.err
    assert "an impostor" not in outcome.out


def test_a_method_is_not_run_in_place_of_a_plugin_files_namesake(cli, plugin):
    outcome = cli(f"{RUN} {plugin('sbert')}")
    assert (outcome.status, "Rename yours" in outcome.err, Path("out").exists()) == (2, True, False)
    assert cli(f"{RUN} --plugin plugin_sbert.py {plugin('other')}").status == 0


@pytest.mark.debug(False)
def test_editing_a_plugin_reruns_its_cells_and_only_those(cli, plugin):
    Path("beside_one.py").touch()
    line = f"{RUN} {plugin('one', fit='import beside_one')} {plugin('two')}"
    cli(line)
    for edited in ("beside_one.py", "plugin_one.py"):
        edit(edited)
        one, two = cli(f"{line} --dry-run").out.splitlines()[2:4]
        assert ("stale: code" in one, two.endswith("done")) == (True, True)


def test_an_edit_is_not_credited_to_the_old_code_that_is_still_loaded(cli, plugin, calls):
    line = f"{RUN} {plugin('guess')}"
    zerog_bench.register("plugin_guess.py")
    edit("plugin_guess.py")
    cells = zerog_bench.run(methods="guess", sources="alpha", targets="beta", out="out")
    assert ("changed after it was loaded" in cells.reason.item(), calls()) == (True, [])
    assert cli(line).status == 0


def test_registering_an_edited_file_again_runs_the_new_code(plugin):
    accuracies = []
    for right in ("np.repeat(np.eye(4), 12, axis=0)", "-np.repeat(np.eye(4), 12, axis=0)"):
        plugin("guess", predict=f"scores = {right}")
        zerog_bench.register("plugin_guess.py")
        accuracies += list(zerog_bench.run(methods="guess", targets="beta").accuracy)
    assert accuracies == [100, 0]


def test_a_class_from_a_factory_always_reruns():
    def make(sign):
        class Made:
            def __init__(self, settings, context): ...

            def fit(self, sources): ...

            def predict(self, target):
                return sign * np.repeat(np.eye(4), 12, axis=0)

        return zerog_bench.MethodSpec("made", Made, uses_encoder=False)

    for sign, accuracy in ((1, 100), (-1, 0)):
        zerog_bench.register(make(sign))
        assert zerog_bench.run(methods="made", targets="beta").accuracy.item() == accuracy


def test_code_in_a_folder_that_a_plugin_adds_to_the_path_counts(cli, plugin):
    Path("repo").mkdir()
    Path("repo/their_model.py").touch()
    line = f"{RUN} {plugin('wraps', fit='import their_model')}"
    file = Path("plugin_wraps.py")
    file.write_text(f"import sys; sys.path.insert(0, 'repo')\n{file.read_text()}")
    assert cli(line).status == 0
    del sys.modules["their_model"]
    edit("repo/their_model.py")
    assert "stale: code" in cli(f"{line} --dry-run").out


def test_a_score_made_with_labels_never_passes_for_zero_shot(cli, plugin, calls):
    plugin("body")
    for supervised in (True, False):
        Path("declares.py").write_text(
            "from zerog_bench import *\n@hookimpl\ndef zerog_methods(): return [MethodSpec("
            f"'m', 'plugin_body:Method', uses_encoder=False, semi_supervised={supervised})]"
        )
        cli(f"{RUN} --plugin declares.py --method m")
        assert calls() == ["body fit 0", "body predict 0 beta"]
    del sys.modules["plugin_body"]


def test_a_plugin_never_gets_another_plugins_module_of_the_same_name(cli, plugin):
    for name in ("one", "two"):
        plugin(name, fit="import common_name")
        Path(name).mkdir()
        Path(name, "common_name.py").touch()
        Path(f"plugin_{name}.py").rename(f"{name}/p.py")
    outcome = cli("list methods --plugin one/p.py --plugin two/p.py")
    assert ("  one" in outcome.out, "\n  two" in outcome.out) == (True, False)
    assert f"Rename {Path('two/common_name.py').resolve()}" in outcome.err


@pytest.mark.parametrize(
    ("clause", "advice", "fault"),
    [
        ("fits and predicts", "plugin_faulty.py, line", {"fit": "1 / 0"}),
        ("fits and predicts", "Copy the array", {"predict": "target.edges[0] = 0"}),
        ("shape", "(48, 4)", {"predict": "scores = scores.argmax(1)"}),
        ("finite scores", "may_abstain", {"predict": "scores[0] = np.inf"}),
        (
            "inputs left unchanged",
            "`labels`",
            {"fit": "sources[0].labels.setflags(write=True); sources[0].labels[:] = 0"},
        ),
        (
            "another number of classes",
            "from each target",
            {"predict": "scores = scores @ np.eye(4)"},
        ),
        (
            "repeatable by seed",
            "context.seed",
            {"predict": "scores += np.random.default_rng().random()"},
        ),
        ("repeatable by seed", "uses_seed", {"uses_seed": False}),
        (
            "predict leaves the fit unchanged",
            "work on a copy",
            {"fit": "self.n = 0", "predict": "self.n += 1; scores += self.n"},
        ),
        (
            "predict leaves the fit unchanged",
            "Keep nothing by a graph's name",
            {
                "fit": "self.seen = {}",
                "predict": "scores += self.seen.setdefault(target.name, target.num_edges)",
            },
        ),
        (
            "resumes from a checkpoint",
            "carries from step to step",
            {
                "fit": "self.n = len([*self.context.training_steps(epochs=3, state={'a': []})])",
                "predict": "scores += self.n",
            },
        ),
        (
            "resumes from a checkpoint",
            "'rng'",
            {"fit": "list(self.context.training_steps(epochs=3, state={'rng': lambda: 0}))"},
        ),
        ("scores follow the classes' order", "Column j", {"predict": "scores[:, 0] += 1"}),
        ("parameter count", "report_parameters", {"fit": "self.context.reports.parameters = None"}),
    ],
)
def test_check_finds_each_fault_and_says_how_to_mend_it(cli, plugin, clause, advice, fault):
    plugin("faulty", **fault)
    outcome = cli("check faulty --plugin plugin_faulty.py")
    first = next(line for line in outcome.out.splitlines() if line.startswith("failed"))
    assert outcome.status == 1
    assert first.startswith(f"failed  {clause}:")
    assert advice in first


def test_check_waives_what_a_method_declares(cli, plugin):
    noisy = "scores += np.random.default_rng().random(); scores[0] = np.nan"
    plugin("noisy", predict=noisy, deterministic=False, may_abstain=True, has_parameters=False)
    outcome = cli("check noisy --plugin plugin_noisy.py")
    assert (outcome.status, outcome.out.count("skipped")) == (0, 4)


def test_imports_point_one_way():
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
