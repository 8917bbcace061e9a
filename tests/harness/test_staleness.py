"""A stored result is reused exactly while all that decided it is unchanged."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import zerog_bench
from zerog_bench.plugins.syntax import syntax_of
from zerog_bench.results.store import Store

pytestmark = pytest.mark.usefixtures("workdir")

RUN = "run --out out --source alpha --target beta"
RIGHT = "np.repeat(np.eye(4), 12, axis=0)"


def rewrite(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def accuracy():
    return zerog_bench.load_results("out").accuracy.item()


LAB = {
    "lab/declare.py": """
from zerog_bench import MethodSpec, hookimpl
@hookimpl
def zerog_methods():
    return [MethodSpec(n, f"pkg.{n}:Method", uses_encoder=False) for n in ("first", "second")]
""",
    "lab/pkg/__init__.py": "SIGN = 1",
    "lab/pkg/first.py": f"""
import importlib, importlib.util, json, os, tempfile
from pathlib import Path
import numpy as np
from safetensors.numpy import load_file
import pkg
HERE = Path(__file__).parent
AT_IMPORT = int((HERE / "at_import.txt").read_text())

class Method:
    def __init__(self, settings, context): pass
    def fit(self, sources):
        spec = importlib.util.spec_from_file_location("loose", HERE.parents[1] / "far/by_path.py")
        loose = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(loose)
        self.sign = pkg.SIGN * AT_IMPORT * loose.SIGN * importlib.import_module("by_" + "name").SIGN
        self.sign *= int(open(os.environ["OUTSIDE"]).read())
        self.sign *= load_file(HERE / "weights.safetensors")["sign"]
        Path("own.log").write_text("fitted")
        Path("own.log").read_text()
        with tempfile.NamedTemporaryFile() as scratch:
            Path(scratch.name).read_text()
    def predict(self, target):
        return self.sign * int(open("relative.txt").read()) * {RIGHT}
""",
    "lab/pkg/second.py": f"""
import numpy as np
class Method:
    def __init__(self, settings, context): pass
    def fit(self, sources): pass
    def predict(self, target): return 1 * {RIGHT}
""",
    "lab/pkg/unused.py": "SIGN = 1",
    "lab/pkg/at_import.txt": "1",
    "lab/by_name.py": "SIGN = 1",
    "far/by_path.py": "SIGN = 1",
    "relative.txt": "1",
}


@pytest.mark.workers
def test_each_module_and_file_that_a_job_read_counts_and_no_other(
    cli, tmp_path_factory, workdir, monkeypatch
):
    outside = tmp_path_factory.mktemp("outside") / "sign.txt"
    monkeypatch.setenv("OUTSIDE", str(outside))
    for name, text in (LAB | {outside: "1"}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    save_file({"sign": np.ones(1)}, "lab/pkg/weights.safetensors")
    line = f"{RUN} --plugin lab/declare.py --method first --method second"
    assert cli(line).status == 0

    def stale():
        zerog_bench.register("lab/declare.py")
        cells = {"methods": ["first", "second"], "sources": "alpha", "targets": "beta"}
        plan = zerog_bench.run(out="out", dry_run=True, **cells)
        return set(plan.method[plan.state != "done"])

    affected = {}
    for name in [*list(LAB)[1:], outside, "own.log"]:
        before = Path(name).read_text()
        Path(name).write_text(f"{before}\n# A remark.\n" if str(name).endswith(".py") else before)
        assert stale() == set()
        Path(name).write_text(f"{before}\nSIGN = -1")
        affected[Path(name).name] = stale()
        Path(name).write_text(before)
    of_first = ["first.py", "at_import.txt", "by_name.py", "by_path.py", "relative.txt", "sign.txt"]
    assert affected == {name: {"first"} for name in of_first} | {
        "__init__.py": {"first", "second"},
        "second.py": {"second"},
        "unused.py": set(),
        "own.log": set(),
    }
    for path in Path("out/records").iterdir():
        assert str(workdir.parent) not in path.read_text()
    save_file({"sign": -np.ones(1)}, "lab/pkg/weights.safetensors")
    assert stale() == {"first"}
    cli(line)
    assert list(zerog_bench.load_results("out").accuracy) == [0, 100]


@pytest.mark.workers
def test_a_built_in_method_does_not_depend_on_the_one_before_it(cli, tiny_encoder):
    methods = "--method sbert --method common-neighbours --method text-cosine"
    cli(f"{RUN} --task link {methods} --set encoder={tiny_encoder}")
    read = {r.cell.method: set(r.fingerprint.read) for r in Store(Path("out")).records()}
    assert "zerog_methods/similarity/__init__.py" in read["sbert"]
    assert read["text-cosine"] == {"zerog_methods/__init__.py", "zerog_methods/links/__init__.py"}


def test_a_data_file_reruns_its_cells_once_and_an_earlier_content_brings_them_back(
    cli, plugin, calls
):
    reads = f"scores = int(Path('sign.txt').read_text()) * {RIGHT}"
    line, seen = f"{RUN} {plugin('guess', predict=reads)}", []
    for sign in ("1", "-1", "-1", "1"):
        Path("sign.txt").write_text(sign)
        cli(line)
        seen.append((accuracy(), bool(calls())))
    assert seen == [(100, True), (0, True), (0, False), (100, False)]


def test_a_helper_that_another_plugin_imported_first_counts_for_both(cli, plugin):
    Path("inner.py").write_text("SIGN = 1")
    Path("outer.py").write_text("from inner import SIGN")
    line = f"{RUN} {plugin('one', fit='import outer')} {plugin('two', fit='import outer')}"
    cli(line)
    rewrite("inner.py", "1", "-1")
    assert cli(f"{line} --dry-run").out.count("stale: code (inner.py)") == 2


def test_a_file_that_changes_while_the_job_runs_is_not_taken_for_the_one_it_read(cli, plugin):
    edits = "open('sign.txt').read(); os.system('echo -1 > sign.txt')"
    Path("sign.txt").write_text("1")
    line = f"{RUN} {plugin('guess', fit=edits)}"
    assert cli(line).status == 0
    assert "stale: files (./sign.txt)" in cli(f"{line} --dry-run").out


SCRIPT = f"""
import sys
import numpy as np
import zerog_bench

SIGN, NAMES = int(sys.argv[1]), {{"a", "b", "c"}}

class Options(zerog_bench.Settings):
    level: int = 0

def signed(scores):
    return SIGN * len(NAMES) * scores

class Method:
    def __init__(self, settings, context): pass
    def fit(self, sources): pass
    def predict(self, target):
        return signed({RIGHT})

zerog_bench.register(zerog_bench.MethodSpec("mine", Method, Options, uses_encoder=False))
cells = zerog_bench.run(methods="mine", targets="beta", out="out", dry_run=len(sys.argv) > 2)
print(cells.state.item() if len(sys.argv) > 2 else cells.accuracy.item())
"""


def test_a_class_in_a_script_is_known_by_its_code_and_the_globals_that_it_uses():
    def script(*arguments):
        command = [sys.executable, "script.py", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    Path("script.py").write_text(SCRIPT)
    assert script("1") == "100.0"
    rewrite("script.py", "target):\n", 'target):\n        """Scores."""\n        # A remark.\n')
    rewrite("script.py", "level: int = 0", "level: int = 0\n    added: int = 3")
    assert script("1", "dry") == "done"
    assert script("-1", "dry") == "stale: code"
    rewrite("script.py", "* scores", "* -scores")
    assert script("1", "dry") == "stale: code"


CONFIGURED = f"""
from types import SimpleNamespace
import numpy as np

SCALAR, OTHER = 1, 2
TABLE = {{"sign": 1}}
OBJECT = SimpleNamespace(sign=1)

def function(): return 1

class Method:
    attribute = 1
    def __init__(self, settings, context): self.context = context
    def fit(self, sources):
        seen = [SCALAR, TABLE["sign"], OBJECT.sign, function(), self.attribute]
        self.context.report(seen=[*seen, globals().get("ADDED", 1)])
    def predict(self, target): return {RIGHT}
"""
CONFIGURES = """
import zerog_bench, mine

zerog_bench.register(zerog_bench.MethodSpec("mine", mine.Method, uses_encoder=False))
run = lambda **more: zerog_bench.run(methods="mine", targets="beta", out="out", **more)
for statement in [
    "mine.SCALAR = 2", "mine.TABLE['sign'] = 3", "mine.OBJECT.sign = 4",
    "mine.function = lambda: 5", "mine.Method.attribute = 6", "mine.ADDED = 7",
]:
    run(debug=True)
    assert run(dry_run=True).state.item() == "done"
    exec(statement)
    assert run(dry_run=True).state.item() == "stale: code", statement
print(run().figures.item())
"""


def test_what_a_script_sets_on_a_module_reruns_its_cells_and_reaches_the_worker():
    Path("mine.py").write_text(CONFIGURED)
    Path("script.py").write_text(CONFIGURES)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout == '{"seen": [2, 3, 4, 5, 6, 7]}\n', done.stderr


def test_an_optional_file_that_appears_later_reruns_the_cell(cli, plugin):
    optional = f"scores = {RIGHT} * (-1 if Path('optional.txt').exists() else 1)"
    line = f"{RUN} {plugin('guess', predict=optional)}"
    cli(line)
    Path("optional.txt").touch()
    cli(line)
    assert accuracy() == 0


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [
        ("class Method:", 'class Method:  # A remark.\n    """A docstring."""\n', "done"),
        ("return scores", "return (\n scores\n)", "done"),
        ("level: int = 0", "level: int = 0\n    added: float = 0.5", "done"),
        ("level: int = 0", "level: int = 1", "stale: settings"),
        ("level: int = 0", "level: int = 0\n    optional: int = 2", "stale: settings"),
        ("return scores", "return -scores", "stale: code"),
    ],
)
def test_only_an_edit_that_can_change_the_result_reruns(cli, plugin, old, new, state):
    arguments = plugin("guess", predict="scores *= getattr(self.settings, 'optional', 1)")
    zerog_bench.register("plugin_guess.py")
    zerog_bench.run(methods="guess", sources="alpha", targets="beta", out="out")
    rewrite("plugin_guess.py", old, new)
    assert cli(f"{RUN} {arguments} --dry-run").out.splitlines()[2].endswith(f"  {state}")


@pytest.mark.parametrize("use", ["Model(**settings.model_dump())", "f(**dict(self.settings))"])
def test_code_that_passes_all_settings_on_may_read_a_new_one(use):
    assert syntax_of(use.encode()).may_read("added")
    assert not syntax_of(b"Model(settings.width, dict(a=1))").may_read("added")


def test_a_docstring_counts_for_code_that_reads_docstrings():
    one, other = (f'def f(): "{prompt}"\nask(f.__doc__)'.encode() for prompt in "AB")
    assert syntax_of(one).digest != syntax_of(other).digest


def test_seeds_from_before_and_after_a_new_setting_are_one_row(cli, plugin):
    cli(f"{RUN} {plugin('guess')} --seed 0")
    arguments = plugin("guess", settings="level: int = 0\nadded: int = 3")
    outcome = cli(f"{RUN} {arguments} --seed 1")
    frame = zerog_bench.build_tables("out")["in-domain"].frame
    assert (list(frame.index), frame.seeds["guess"]) == (["majority class", "guess"], 2)
    assert "ut of date" not in outcome.out


def test_one_encoder_under_several_names_is_one_row(cli, plugin, calls, tiny_encoder, workdir):
    line = f"{RUN} {plugin('guess', uses_encoder=True)} --set"
    Path("model").symlink_to(tiny_encoder)
    cli(line, "encoder=model")
    for spelling in ("./model/", workdir / "model", "data/../model"):
        assert "(1 done)" in cli(line, f"encoder={spelling}", "--dry-run").out
    cli(line, f"encoder={tiny_encoder}", "--seed", 1)
    assert zerog_bench.build_tables("out")["in-domain"].frame.seeds["guess"] == 2


def test_cells_that_a_run_knows_to_be_stale_are_marked_until_they_hold_again(cli, plugin):
    line = f"{RUN} {plugin('guess')}"
    cli(f"{line} --target gamma")
    rewrite("plugin_guess.py", "return scores", "return -scores")
    outcome = cli(line)
    assert "Out of date, after a change in code" in outcome.out
    assert "out of date" in outcome.err
    assert "Out of date" in cli("tables out --table in-domain --format latex").out
    stale = zerog_bench.load_results("out").set_index("target").stale
    assert stale.to_dict() == {"beta": "", "gamma": "code"}
    rewrite("plugin_guess.py", "return -scores", "return scores")
    assert "Out of date" not in cli(line).out


def test_a_method_that_changes_its_own_variables_does_not_mark_its_fresh_result():
    fits = []

    class Counts:
        def __init__(self, settings, context): ...

        def fit(self, sources):
            fits.append(1)

        def predict(self, target):
            return np.ones((48, 4))

    zerog_bench.register(zerog_bench.MethodSpec("counts", Counts, uses_encoder=False))
    zerog_bench.run(methods="counts", targets="beta", out="out", debug=True)
    assert (fits, zerog_bench.load_results("out").stale.item()) == ([1], "")


def test_a_changed_graph_marks_the_other_methods_cells_on_it(cli, plugin):
    cli(f"{RUN} {plugin('one')}")
    Path("data/beta/dataset.toml").write_text('description = "Another."')
    cli(f"{RUN} --plugin plugin_one.py {plugin('two')}")
    assert zerog_bench.load_results("out").set_index("method").stale["one"] == "data"


def test_a_checkpoint_is_dropped_when_a_file_that_the_fit_read_has_changed(
    cli, plugin, calls, monkeypatch
):
    monkeypatch.setenv("ZEROG_BENCH_CHECKPOINT_SECONDS", "0")
    trains = """
    import torch
    rate = float(open("rate.txt").read())
    for step in self.context.training_steps(epochs=4, state={"w": torch.nn.Linear(1, 1)}):
        note(f"step {step}")
        assert step < 2 or rate > 1
    """
    line = f"{RUN} {plugin('trains', fit=trains)}"
    for rate, steps in (("1", 3), ("1", 1), ("2", 4)):
        Path("rate.txt").write_text(rate)
        cli(line)
        assert sum(call.startswith("step") for call in calls()) == steps


BUILDER = """
from pathlib import Path
from zerog_bench import *
from zerog_bench.graphs.toy import toy_graph

def build(data_dir):
    print("built", file=open("calls.log", "a"))
    return toy_graph("own", Path("topics.txt").read_text().split(), per_class=5)

@hookimpl
def zerog_datasets():
    return [DatasetSpec("own", build, version={version})]
"""


@pytest.mark.parametrize("version", ["None", "lambda: '1'"])
def test_a_dataset_is_built_again_when_its_builder_or_its_files_change(
    calls, version, workdir, monkeypatch
):
    def load():
        zerog_bench.register("own.py")
        return zerog_bench.load_graph("own").num_nodes, len(calls())

    monkeypatch.setenv("ZEROG_BENCH_CACHE", str(workdir / "cache"))
    Path("own.py").write_text(BUILDER.format(version=version))
    Path("topics.txt").write_text("law music")
    assert load() == (10, 1)
    rewrite("own.py", "(data_dir):", "(data_dir):  # A remark.")
    assert load() == (10, 0)
    rewrite("own.py", "per_class=5", "per_class=6")
    assert load() == (12, 1)
    Path("topics.txt").write_text("law music finance")
    assert load() == (18, 1)
    Path("topics.txt").unlink()
    assert load() == (18, 0)
    assert not list(Path("data").glob("own-old*"))


def test_a_built_folder_that_the_user_has_edited_is_kept_when_it_is_built_again():
    Path("own.py").write_text(BUILDER.format(version=None))
    Path("topics.txt").write_text("law music")
    zerog_bench.register("own.py")
    zerog_bench.load_graph("own")
    Path("data/own/dataset.toml").write_text('description = "Mine."')
    assert zerog_bench.load_graph("own").description == "Mine."
    Path("topics.txt").write_text("law music finance")
    assert zerog_bench.load_graph("own").num_classes == 3
    assert zerog_bench.load_graph("own-old-1").description == "Mine."


@pytest.mark.parametrize(
    ("file", "old", "new"), [("keeps.py", "+ 0", "+ 1"), ("favourite.txt", "2", "3")]
)
def test_a_saved_fit_of_older_code_or_files_is_refused_or_trained_again(
    cli, workdir, monkeypatch, file, old, new
):
    def predict(options):
        outcome = cli(f"predict beta --plugin keeps.py --out answers.csv {options}")
        return outcome.status or Path("answers.csv").read_text().split(",")[5]

    monkeypatch.setenv("ZEROG_BENCH_CACHE", str(workdir / "cache"))
    source = (Path(__file__).with_name("format-1-plugin") / "keeps.py").read_text()
    reads = "favourite = int(open('favourite.txt').read()) + 0"
    Path("keeps.py").write_text(source.replace("favourite = 2", reads))
    Path("favourite.txt").write_text("2")
    train = "--method keeps --source alpha"
    assert predict(f"{train} --fit kept") == "finance"
    rewrite("keeps.py", "class Keeps:", "class Keeps:  # A remark.")
    assert predict("--fit kept") == "finance"
    rewrite(file, old, new)
    assert (predict("--fit kept"), predict("--fit kept --allow-old-fit")) == (2, "finance")
    assert (predict(train), predict(f"{train} --fit kept")) == ("law", "law")
    assert predict("--fit kept") == "law"
    assert Path("kept-old-1/favourite.txt").read_text() == "2"
