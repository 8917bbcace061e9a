"""A stored result is reused exactly while all that decided it is unchanged."""

import hashlib
import importlib
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

import zerog_bench
from zerog_bench import MethodSpec
from zerog_bench.graphs.toy import toy_graph
from zerog_bench.identity.syntax import syntax_of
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
        rows = cli(f"{line} --dry-run").out.splitlines()[2:4]
        return {row.split()[0] for row in rows if not row.endswith("done")}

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


HIDDEN_INPUTS = """
import glob, pkgutil, sqlite3
import pyarrow.csv, pyarrow.parquet
from safetensors.numpy import load_file
here, name = Path(__file__).parent, "sign"
database = sqlite3.connect(f"file:{os.environ['FAR']}/a.db?mode=ro", uri=True)
signs = [
    pyarrow.parquet.read_table(os.path.join(here, "tables", name + ".parquet"))["sign"][0].as_py(),
    load_file(f"{here}/data/gamma/{name}.safetensors")["sign"][0],
    pyarrow.csv.read_csv(f"tables/{name}.csv")["sign"][0].as_py(),
    *database.execute("PRAGMA user_version").fetchone(),
    int(Path("~/.cache/lab/sign.txt").expanduser().read_text()),
    int(Path(max(glob.glob(os.environ["FAR"] + "/step-*.txt"))).read_text()),
    int(max(Path().glob("epoch-*.txt")).read_text()),
    len(os.listdir("prompts")),
    int(pkgutil.get_data("package", "resource.txt")),
    int(os.getenv("SIGN", "1")),
    2 if Path("optional.txt").exists() else 1,
]
self.context.report(signs=signs, key=len(os.environ["LAB_API_KEY"]))
Path("log.csv").write_text(str(time.time()))
"""


def test_an_input_reruns_its_cell_however_it_was_read_and_a_paper_does_not(
    cli, plugin, tmp_path_factory, monkeypatch
):
    far, home = tmp_path_factory.mktemp("far"), tmp_path_factory.mktemp("home")
    for name, value in {"FAR": far, "HOME": home, "LAB_API_KEY": "first-secret"}.items():
        monkeypatch.setenv(name, str(value))
    for folder in (home / ".cache/lab", Path("tables"), Path("prompts"), Path("package")):
        folder.mkdir(parents=True)

    Path("package/__init__.py").touch()

    def database(sign):
        with closing(sqlite3.connect(far / "a.db")) as connection:
            connection.execute(f"PRAGMA user_version = {sign}")

    changes = {
        "sign.parquet": lambda n: pd.DataFrame({"sign": [n]}).to_parquet("tables/sign.parquet"),
        "sign.safetensors": lambda n: save_file(
            {"sign": np.full(1, n)}, "data/gamma/sign.safetensors"
        ),
        "sign.csv": lambda n: Path("tables/sign.csv").write_text(f"sign\n{n}\n"),
        "a.db": database,
        "~/.cache/lab/sign.txt": lambda n: (home / ".cache/lab/sign.txt").write_text(str(n)),
        "step-*.txt": lambda n: (far / f"step-{n}.txt").write_text(str(n)),
        "epoch-*.txt": lambda n: Path(f"epoch-{n}.txt").write_text(str(n)),
        "prompts": lambda n: Path(f"prompts/{n}.md").touch(),
        "resource.txt": lambda n: Path("package/resource.txt").write_text(str(n)),
        "SIGN": lambda n: n > 1 and monkeypatch.setenv("SIGN", str(n)),
        "optional.txt": lambda n: n > 1 and Path("optional.txt").touch(),
    }
    for change in changes.values():
        change(1)
    line = f"{RUN} {plugin('guess', fit=HIDDEN_INPUTS)}"
    assert cli(line).status == 0
    monkeypatch.setenv("LAB_API_KEY", "other-secret")
    for name in ("paper.tex", "notes.md", "notes.txt", "paper.aux", "out/README.md"):
        Path(name).write_text("A sentence.")
    assert cli("tables out --out paper").status == 0
    assert "(1 done)" in cli(f"{line} --dry-run").out

    monkeypatch.setattr("zerog_bench.identity.comparison.MOST_NAMED", len(changes))
    for name, change in changes.items():
        assert name not in cli(f"{line} --dry-run").out
        change(2)
        assert name in cli(f"{line} --dry-run").out
    assert cli(line).status == 0
    (record,) = Store(Path("out")).records()
    assert record.figures["signs"] == [2] * len(changes)
    assert str(far.parent) not in record.model_dump_json()


@pytest.mark.debug
def test_a_method_that_declares_its_files_depends_on_those_and_on_no_others(cli, plugin):
    reads = f"scores = np.load(self.context.files[0]) * {RIGHT}"
    line = f"{RUN} {plugin('mine', predict=reads, files=['sign.npy'])}"
    assert "sign.npy" in (refused := cli(line)).err
    assert refused.status == 2
    np.save("sign.npy", 1)
    built_in = "run --out links --target beta --method common-neighbours --task link"
    assert cli(line).status == cli(built_in).status == 0
    np.save("unrelated.npy", 1)
    assert all("(1 done)" in cli(f"{one} --dry-run").out for one in (line, built_in))
    np.save("sign.npy", -1)
    cli(line)
    assert accuracy() == 0


@pytest.mark.debug
def test_seeds_that_run_in_other_shells_and_write_their_own_logs_stay_current(
    cli, plugin, monkeypatch
):
    logs = "Path(f'log-{self.context.seed}.json').write_text(str(len({**os.environ})))"
    line = f"{RUN} {plugin('guess', fit=logs)}"
    for seed in (0, 1):
        monkeypatch.setenv("SSH_TTY", f"/dev/pts/{seed}")
        assert "conflict" not in cli(f"{line} --seed {seed}").out
    outcome = cli(f"{line} --seed 0")
    assert ("0 of 1 cells" in outcome.err, "out of date" in outcome.err) == (True, False)


@pytest.mark.debug
def test_a_transform_is_rerun_after_a_change_in_a_file_that_it_may_have_read(cli, plugin):
    line = f"{RUN} {plugin('guess', files=[])} --transform same"
    with Path("plugin_guess.py").open("a") as file:
        file.write("@hookimpl\ndef zerog_transforms():\n")
        file.write("    return [TransformSpec('same', lambda graph, value, rng: graph)]\n")
    assert cli(line).status == 0
    Path("paraphrases.parquet").touch()
    assert "paraphrases.parquet" in cli(f"{line} --dry-run").out


@pytest.mark.debug
def test_a_compiled_function_may_read_the_environment(cli, plugin):
    compiles = """
    import torch
    def scaled(x): return x * int(os.environ.get("SCALE", "2"))
    assert torch.compile(scaled, backend="eager", fullgraph=True)(torch.ones(1)) == 2
    """
    assert cli(f"{RUN} {plugin('guess', fit=compiles)}").status == 0


def test_a_declared_download_is_fetched_and_checked(mirror):
    class Downloads:
        def __init__(self, settings, context):
            self.sign = int(context.files[0].read_text())

        def fit(self, sources): ...

        def predict(self, target):
            return self.sign * eval(RIGHT)

    def run(content, **options):
        checksum = hashlib.sha256(content).hexdigest()
        file = zerog_bench.Download("sign.txt", "https://example.org/sign.txt", sha256=checksum)
        zerog_bench.register(MethodSpec("mine", Downloads, uses_encoder=False, files=[file]))
        return zerog_bench.run(methods="mine", targets="beta", **options)

    mirror.files = {"sign.txt": b"1"}
    assert list(run(b"1", dry_run=True).downloads.item()) == ["sign.txt"]
    assert run(b"2").status.item() == "skipped"
    assert run(b"1").accuracy.item() == 100


@pytest.mark.debug
def test_nothing_is_reused_where_there_are_too_many_files_to_check(cli, plugin, calls, monkeypatch):
    monkeypatch.setattr("zerog_bench.identity.data_files.MOST_ENTRIES", 3)
    line = f"{RUN} {plugin('guess')}"
    for _ in range(2):
        assert "files=[]" in cli(line).err
        assert calls()


@pytest.mark.debug
def test_a_models_weights_count_with_its_configuration_but_the_keys_in_dotenv_do_not(
    cli, plugin, tmp_path_factory
):
    model = tmp_path_factory.mktemp("model")
    files = {model / "config.json": "{}", model / "model.safetensors": "", Path(".env"): "N=1\n"}
    for path, text in files.items():
        path.write_text(text)
    reads = f"open('{model}/config.json').close(); open('.env').close()"
    line = f"{RUN} {plugin('guess', fit=reads)}"
    cli(line)
    Path(".env").write_text("N=1\nLAB_API_KEY=a-long-secret")
    assert "(1 done)" in cli(f"{line} --dry-run").out
    Path(".env").write_text("N=2")
    (model / "model.safetensors").write_text("other weights")
    assert all(name in cli(f"{line} --dry-run").out for name in (".env", "model.safetensors"))


def test_a_built_in_method_does_not_depend_on_the_one_before_it(cli, tiny_encoder):
    methods = "--method sbert --method common-neighbours --method text-cosine"
    cli(f"{RUN} --task link {methods} --set encoder={tiny_encoder}")
    read = {r.cell.method: set(r.fingerprint.read) for r in Store(Path("out")).records()}
    assert "zerog_methods/similarity/__init__.py" in read["sbert"]
    assert read["text-cosine"] == {"zerog_methods/__init__.py", "zerog_methods/links/__init__.py"}


@pytest.mark.debug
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


@pytest.mark.debug
def test_a_file_that_changes_while_the_job_runs_is_not_taken_for_the_one_it_read(cli, plugin):
    edits = "open('sign.txt').read(); os.system('echo -1 > sign.txt')"
    Path("sign.txt").write_text("1")
    line = f"{RUN} {plugin('guess', fit=edits)}"
    assert cli(line).status == 0
    assert "stale: files (./sign.txt)" in cli(f"{line} --dry-run").out


MODEL = f"""
import numpy as np
import torch
from zerog_bench import MethodSpec, hookimpl

class Configuration:
    sign = 1

K, CONFIG, ARRAY, LAYER = 2 ** 1, Configuration(), np.ones(1), torch.nn.Linear(1, 1, bias=False)
LAYER.weight.data.fill_(1)

class Method:
    def __init__(self, settings, context): pass
    def fit(self, sources): print("fit", file=open("calls.log", "a"))
    def predict(self, target):
        return (K - 1) * CONFIG.sign * ARRAY * LAYER.weight.item() * {RIGHT}

@hookimpl
def zerog_methods():
    return [MethodSpec("mine", Method, uses_encoder=False)]
"""


@pytest.fixture
def mymodel(workdir, monkeypatch):
    """A module of the user's, which this process has imported and registered."""
    Path("mymodel.py").write_text(MODEL)
    monkeypatch.syspath_prepend(workdir)
    zerog_bench.register(module := importlib.import_module("mymodel"))
    return module


def run_mine(**options):
    return zerog_bench.run(methods="mine", targets="beta", out="out", **options).accuracy.item()


@pytest.mark.parametrize(
    "change",
    [
        "K = 0",
        "CONFIG.sign = -1",
        "ARRAY[0] = -1",
        "LAYER.load_state_dict({'weight': -torch.ones(1, 1)})",
    ],
)
def test_what_a_script_sets_on_a_module_reaches_its_result(mymodel, change):
    assert run_mine() == 100
    exec(change, vars(mymodel))
    assert run_mine() == 0


def test_live_code_is_reused_only_where_the_caller_says_so(mymodel, calls, start):
    mymodel.K = 0
    assert (run_mine(), len(calls())) == (0, 1)
    rewrite("mymodel.py", "class Method:", "class Method:  # A remark.")
    assert (run_mine(reuse=True), len(calls())) == (0, 0)
    Path("declare.py").write_text("from mymodel import zerog_methods")
    start("run --out out --target beta --plugin declare.py --method mine").communicate()
    assert (accuracy(), len(calls())) == (100, 1)


def test_workers_import_live_code_afresh_and_a_warning_says_so(mymodel, caplog):
    mymodel.K = 0
    assert run_mine(jobs=2) == 100
    assert "afresh" in caplog.text


def test_predict_trains_live_code_again_unless_the_caller_says_otherwise(mymodel, calls):
    mymodel.Method.save = mymodel.Method.load = lambda self, folder: None
    for reuse, fits in ((False, 1), (False, 1), (True, 0)):
        zerog_bench.predict("beta", method="mine", sources="alpha", reuse=reuse)
        assert len(calls()) == fits


SCRIPT = f"""
import numpy as np
import zerog_bench

class Method:
    def __init__(self, settings, context): pass
    def fit(self, sources): print("fit", file=open("calls.log", "a"))
    def predict(self, target):
        return 1 * {RIGHT}

zerog_bench.register(zerog_bench.MethodSpec("mine", Method, uses_encoder=False))
zerog_bench.run(methods="mine", targets="beta", out="out", reuse=True)
"""


def test_with_reuse_a_class_in_a_script_is_known_by_the_scripts_code(calls):
    Path("script.py").write_text(SCRIPT)
    seen = []
    for old, new in (("", ""), ("target):\n", "target):  # A remark.\n"), ("1 *", "-1 *")):
        rewrite("script.py", old, new)
        runpy.run_path("script.py", run_name="__main__")
        seen.append((accuracy(), len(calls())))
    assert seen == [(100, 1), (100, 0), (0, 1)]


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [
        ("class Method:", 'class Method:  # A remark.\n    """A docstring."""\n', "done"),
        ("return scores", "return (\n scores\n)", "done"),
        ("level: int = 0", "level: int = 1", "stale: settings (level)"),
        ("level: int = 0", "level: int = 0\n    optional: int = 2", "stale: settings (optional)"),
        ("return scores", "return -scores", "stale: code"),
    ],
)
def test_only_an_edit_that_can_change_the_result_reruns(cli, plugin, old, new, state):
    arguments = plugin("guess", predict="scores *= getattr(self.settings, 'optional', 1)")
    cli(f"{RUN} {arguments} --debug")
    rewrite("plugin_guess.py", old, new)
    assert cli(f"{RUN} {arguments} --dry-run").out.splitlines()[2].endswith(f"  {state}")


def test_a_docstring_counts_for_code_that_reads_docstrings():
    one, other = (f'def f(): "{prompt}"\nask(f.__doc__)'.encode() for prompt in "AB")
    assert syntax_of(one).digest != syntax_of(other).digest


@pytest.mark.debug
def test_seeds_from_before_and_after_a_new_setting_are_one_row(cli, plugin):
    cli(f"{RUN} {plugin('guess')} --seed 0")
    arguments = plugin("guess", settings="level: int = 0\nadded: int = 3")
    outcome = cli(f"{RUN} {arguments} --seed 1")
    frame = zerog_bench.build_tables("out")["in-domain"].frame
    assert (list(frame.index), frame.seeds["guess"]) == (["majority class", "guess"], 2)
    assert "ut of date" not in outcome.out


@pytest.mark.debug
def test_one_encoder_under_several_names_is_one_row(cli, plugin, calls, tiny_encoder, workdir):
    line = f"{RUN} {plugin('guess', uses_encoder=True)} --set"
    Path("model").symlink_to(tiny_encoder)
    cli(line, "encoder=model")
    for spelling in ("./model/", workdir / "model", "data/../model"):
        assert "(1 done)" in cli(line, f"encoder={spelling}", "--dry-run").out
    cli(line, f"encoder={tiny_encoder}", "--seed", 1)
    assert zerog_bench.build_tables("out")["in-domain"].frame.seeds["guess"] == 2


@pytest.mark.debug
def test_cells_that_a_run_knows_to_be_stale_are_marked_until_they_hold_again(cli, plugin):
    line = f"{RUN} {plugin('guess')}"
    cli(f"{line} --target gamma")
    rewrite("plugin_guess.py", "return scores", "return -scores")
    outcome = cli(line)
    assert "a change in code" in outcome.out
    assert "out of date" in outcome.err
    assert "Out of date" in cli("tables out --table in-domain --format latex").out
    stale = zerog_bench.load_results("out").set_index("target").stale
    assert stale.to_dict() == {"beta": "", "gamma": "code"}
    rewrite("plugin_guess.py", "return -scores", "return scores")
    assert "Out of date" not in cli(line).out


@pytest.mark.debug
def test_a_changed_graph_marks_the_other_methods_cells_on_it(cli, plugin):
    cli(f"{RUN} {plugin('one')}")
    Path("data/beta/dataset.toml").write_text('description = "Another."')
    cli(f"{RUN} --plugin plugin_one.py {plugin('two')}")
    assert zerog_bench.load_results("out").set_index("method").stale["one"] == "data (beta)"


@pytest.mark.debug
def test_a_checkpoint_is_dropped_when_a_file_that_the_fit_read_has_changed(
    cli, plugin, calls, monkeypatch
):
    monkeypatch.setenv("ZEROG_BENCH_CHECKPOINT_SECONDS", "0")
    trains = """
    import torch
    rate = float(open("rate.txt").read())
    for step in self.context.training_steps(epochs=4, state={"w": torch.nn.Linear(1, 1)}):
        note(f"step {step}")
        torch.save(time.time(), "best.pt")  # What it saves is none of its inputs.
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


def test_a_scripts_builder_runs_again_with_the_scripts_state():
    topics = ["law", "music"]
    zerog_bench.register(zerog_bench.DatasetSpec("own", lambda _: toy_graph("own", topics)))
    assert zerog_bench.load_graph("own").num_classes == 2
    topics.append("finance")
    assert zerog_bench.load_graph("own").num_classes == 3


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
