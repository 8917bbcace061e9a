import gc
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from upstream_server import mirror, real_upstream, upstream  # noqa: F401

from zerog_bench import write_graph
from zerog_bench.graphs.toy import TOPICS, toy_graph
from zerog_bench.plugins.registry import registry

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"

# The processes of pytest-xdist share the cores, and threads that wait for each other would spin.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"


def pytest_collection_finish():
    gc.freeze()  # Every cell collects garbage, and need not search the imported libraries.


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """No test reads or writes the user's cache or data. One test run shares its embeddings."""
    own = tmp_path_factory.getbasetemp()
    of_all_workers = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    os.environ["ZEROG_BENCH_CACHE"] = str(of_all_workers / "cache")
    os.environ["ZEROG_BENCH_DATA"] = str(tmp_path_factory.mktemp("data"))
    # A test that downloads a dataset without a mirror of its own fails, and reaches no host.
    os.environ["ZEROG_BENCH_MIRROR"] = "nowhere"


@pytest.fixture(autouse=True)
def fresh_registry(monkeypatch, tmp_path_factory):
    """Each test starts as a new process would: without the plugins of the tests before it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("zerog_bench.identity.watching._reads", {})
    yield
    registry.cache_clear()
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path_factory.getbasetemp())):
            del sys.modules[name]


@pytest.fixture(scope="session")
def shared():
    """The folder of real graphs and reference outputs, beside the checkout."""
    if not (SHARED / "graphs").is_dir():
        pytest.skip("needs the real graphs and reference outputs in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def make_encoder(tmp_path_factory):
    """Saves a two-layer model of a family, with random weights and the toy graphs' words."""

    @cache
    def make(family, seed=0):
        import torch
        from transformers import AutoConfig, AutoModel, BertTokenizer

        words = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *TOPICS]
        words += " ".join(TOPICS.values()).split()
        words += [
            f"{prefix}{c}" for c in "abcdefghijklmnopqrstuvwxyz0123456789" for prefix in ("", "##")
        ]
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        sizes["hidden_dim" if family == "distilbert" else "intermediate_size"] = 64
        config = AutoConfig.for_model(
            family,
            vocab_size=len(words),
            pad_token_id=1,
            max_position_embeddings=66,
            initializer_range=0.3,
            **sizes,
        )
        folder = tmp_path_factory.mktemp(family)
        torch.manual_seed(seed)
        AutoModel.from_config(config).save_pretrained(folder)
        BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny_encoder(make_encoder):
    return make_encoder("bert")


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """A working folder, whose data folder holds the graphs alpha, beta and gamma."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ZEROG_BENCH_DATA", str(tmp_path / "data"))
    for name, topics in {
        "alpha": ["astronomy", "cooking", "football"],
        "beta": ["music", "medicine", "finance", "law"],
        "gamma": ["gardening", "computing", "weather"],
    }.items():
        write_graph(toy_graph(name, topics), tmp_path / "data" / name)
    return tmp_path


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def _arguments(line, more):
    return [*line.split(), *map(str, more)]


@pytest.fixture
def cli(capsys, request):
    """Runs a command in this process. Arguments after the first are not split."""
    from zerog_bench.cli import main

    def call(line, *more):
        capsys.readouterr()
        arguments, mark = _arguments(line, more), request.node.get_closest_marker("debug")
        if mark and mark.args != (False,) and arguments[:1] == ["run"]:
            arguments.append("--debug")
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        registry.cache_clear()
        return Outcome(ended.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def start():
    """Starts a command as a process group of its own, which ends with the test."""
    started = []

    def call(line, *more, **options):
        process = subprocess.Popen(
            [sys.executable, "-m", "zerog_bench", *_arguments(line, more)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **options,
        )
        started.append(process)
        return process

    yield call
    for process in started:
        process.kill()
        process.communicate()


_PLUGIN = """
import os, signal, time
from pathlib import Path
import numpy as np
from zerog_bench import *

def note(line):
    with open("calls.log", "a") as log:
        print(line, file=log)

class Options(Settings):
{settings}

class Method:
    def __init__(self, settings, context):
        self.settings, self.context = settings, context

    def fit(self, sources):
        note(f"{name} fit {{self.context.seed}}")
        self.context.report_parameters(trainable=1, total=2)
{fit}

    def predict(self, target):
        note(f"{name} predict {{self.context.seed}} {{target.name}}")
        # Columns are drawn by class name, so that they follow the classes' order.
        ranks = np.argsort(np.argsort(target.class_labels))
        scores = np.random.rand(target.num_nodes, target.num_classes)[:, ranks]
{predict}
        return scores

@hookimpl
def zerog_methods():
    return [MethodSpec({name!r}, Method, Options, **{spec!r})]
"""


@pytest.fixture
def plugin(workdir):
    """Writes a plugin file with a method that guesses, and logs its calls to calls.log."""

    def write(name, fit="", predict="", settings="level: int = 0", **spec):
        path = workdir / f"plugin_{re.sub(r'[^a-z0-9]', '_', name)}.py"
        bodies = {"fit": fit, "predict": predict}
        source = _PLUGIN.format(
            name=name,
            spec={"uses_encoder": False} | spec,
            settings=textwrap.indent(settings, " " * 4),
            **{
                key: textwrap.indent(textwrap.dedent(body), " " * 8) for key, body in bodies.items()
            },
        )
        path.write_text(source)
        return f"--plugin {path.name} --method {name}"

    return write


@pytest.fixture
def calls(workdir):
    """The calls that `plugin` methods logged since the last look."""

    def take():
        log = workdir / "calls.log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    return take
