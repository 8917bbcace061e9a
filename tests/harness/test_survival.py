"""Real processes: killed, starved of disk, or run side by side."""

import os
import resource
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest
from filelock import FileLock
from submitit import SlurmJob

import zerog_bench
from zerog_bench.execution.slurm import _has_ended
from zerog_bench.results.store import Store

pytestmark = pytest.mark.usefixtures("workdir")

RUN = "run --device cpu --source alpha --target beta"
THREE_SEEDS = f"{RUN} --out out --seed 0 --seed 1 --seed 2"
HANGS_ON_SEED_1 = """
if self.context.seed == 1 and Path("hang").exists():
    Path("hanging").touch()
    time.sleep(300)
"""


def wait_for(condition, process=None):
    deadline = time.monotonic() + 180
    while not condition():
        assert process is None or process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.01)


def statuses(folder="out"):
    return {record.cell.seed: record.status for record in Store(Path(folder)).records()}


def outcomes(folder):
    return {r.cell.key: (r.correct, r.scores, r.figures) for r in Store(Path(folder)).records()}


@pytest.mark.parametrize(
    ("sent", "status", "jobs"),
    [
        (signal.SIGKILL, -9, 1),
        (signal.SIGINT, 130, 2),
    ],
)
@pytest.mark.debug
def test_a_killed_run_keeps_its_cells_and_goes_on(start, cli, plugin, calls, sent, status, jobs):
    line = f"{THREE_SEEDS} {plugin('guess', predict=HANGS_ON_SEED_1)}"
    Path("hang").touch()
    process = start(f"{line} --jobs {jobs}", preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))
    finished = {0: "ok"} if jobs == 1 else {0: "ok", 2: "ok"}
    wait_for(lambda: Path("hanging").exists() and statuses() == finished, process)
    workers = psutil.Process(process.pid).children()
    # Ctrl-C reaches the whole group; a kill reaches the parent alone.
    (os.killpg if sent == signal.SIGINT else os.kill)(process.pid, sent)
    errors = process.communicate(timeout=120)[1]
    assert (process.returncode, statuses()) == (status, finished)
    assert "Traceback" not in errors
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    Path("hang").unlink()
    calls()
    assert cli(line).status == 0
    assert {int(call.split()[2]) for call in calls()} == {0, 1, 2} - set(finished)


POOL = """
if self.context.seed == 0:
    import ctypes
    from concurrent.futures import ProcessPoolExecutor
    with ProcessPoolExecutor(1) as pool:
        child = pool.submit(os.getpid).result()
        pool.submit(time.sleep, 300)
        Path("both").write_text(f"{os.getpid()} {child}")
        Path("both").rename("pids")
        ctypes.PyDLL(None).sleep(300)  # It holds the GIL.
"""


@pytest.mark.parametrize(("victim", "status"), [("worker", 1), ("run", -9), ("Ctrl-C", 130)])
def test_no_process_of_a_method_outlives_a_kill(start, plugin, victim, status):
    line = f"{RUN} --out out {plugin('guess', fit=POOL)}"
    process = start(line, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL))
    wait_for(Path("pids").exists, process)
    worker, child = (psutil.Process(int(pid)) for pid in Path("pids").read_text().split())
    if victim == "Ctrl-C":
        os.killpg(process.pid, signal.SIGINT)
    else:
        (worker if victim == "worker" else process).kill()
    errors = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in errors) == (status, False)
    assert ("out of memory" in errors) == (victim == "worker")
    wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in (worker, child)))
    FileLock(next(Path("out/locks").glob("*.lock"), "out/free.lock"), timeout=5).acquire()


@pytest.mark.debug
def test_a_resumed_run_removes_what_a_killed_one_left_half_written(cli, plugin):
    dies = "import sys, pathlib, os, zerog_bench\n"
    dies += "with zerog_bench.atomic(pathlib.Path('out/scores/a')) as s: s.touch(); os._exit(1)"
    with zerog_bench.atomic(Path("out/scores/b")) as in_use:
        in_use.touch()
        subprocess.run([sys.executable, "-c", dies], check=False)
        assert len(list(Path("out").rglob("*.partial"))) == 2
        assert cli(f"{RUN} --out out {plugin('guess')}").status == 0
        assert list(Path("out").rglob("*.partial")) == [in_use]


@pytest.mark.debug
def test_the_closing_count_has_failed_and_skipped_cells(cli, plugin):
    fit = "if self.context.seed == 1: raise Inapplicable('No.')\nassert self.context.seed != 2"
    outcome = cli(f"{THREE_SEEDS} {plugin('guess', fit=fit)}")
    assert (outcome.status, "2 of 3 cells" in outcome.err) == (1, True)
    assert "1 failed and 1 skipped" in outcome.err


def test_a_full_disk_stops_the_run_and_leaves_no_half_file(start, cli, plugin):
    large = "self.context.report(padding='x' * 50_000 * self.context.seed)"
    line = f"{THREE_SEEDS} {plugin('guess', predict=large)}"
    process = start(
        line, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000,) * 2)
    )
    errors = process.communicate()[1]
    assert (process.returncode, statuses()) == (1, {0: "ok"})
    assert "File too large" in errors
    assert "Traceback" not in errors
    assert len(list(Path("out/records").iterdir())) == 1
    assert cli(line).status == 0


@pytest.mark.parametrize(("method", "more"), [("zerog", "epochs=50"), ("ofa", "batch_size=8")])
@pytest.mark.debug
def test_a_killed_fit_resumes_and_ends_as_an_unbroken_one(
    start, cli, tiny_encoder, monkeypatch, method, more
):
    settings = f"--set encoder={tiny_encoder} --set {method}.max_steps=60 --set {method}.{more}"
    line = f"{RUN} --method {method} {settings}"
    cli(f"{line} --out unbroken")
    process = start(f"{line} --out out", env=os.environ | {"ZEROG_BENCH_CHECKPOINT_SECONDS": "0"})
    wait_for(lambda: any(Path("out").glob("checkpoints/*/*/*.pt")), process)
    process.kill()
    process.communicate()  # Returns once the worker, which shares its pipes, has gone too.
    assert statuses() == {}
    resumed = cli(f"{line} --out out")
    assert "Resuming from the checkpoint" in resumed.err
    assert "after step 60" not in resumed.err
    assert outcomes("out") == outcomes("unbroken")
    assert not any(Path("out/checkpoints").iterdir())


TRAINS = """
import torch
weights = torch.nn.Linear(1, 500)
for step in self.context.training_steps(epochs=4, state={"weights": weights}):
    note(f"step {step}")
    weights.bias.data += torch.rand(500)
    assert step < 2 or not Path("broken").exists()
self.context.report(total=weights.bias.sum())
"""


@pytest.mark.parametrize("event", ["none", "damage", "new data"])
@pytest.mark.debug
def test_a_checkpoint_is_used_only_while_sound_and_current(cli, plugin, calls, monkeypatch, event):
    monkeypatch.setenv("ZEROG_BENCH_CHECKPOINT_SECONDS", "0")
    line = f"{RUN} {plugin('trains', fit=TRAINS)}"
    cli(f"{line} --out unbroken")
    Path("broken").touch()
    cli(f"{line} --out out")
    Path("broken").unlink()
    (checkpoint,) = Path("out").glob("checkpoints/*/*/*.pt")
    if event == "damage":
        content = checkpoint.read_bytes()
        checkpoint.write_bytes(content[:2000] + b"flip" + content[2004:])
    elif event == "new data":
        Path("data/alpha/dataset.toml").write_text('description = "Another."')
    calls()
    outcome = cli(f"{line} --out out")
    assert sum(call.startswith("step") for call in calls()) == (2 if event == "none" else 4)
    assert ("is damaged" in outcome.err) == (event == "damage")
    assert outcomes("out") == outcomes("unbroken")


KEEPS_PLAIN_DATA = """
import collections, torch
curve, sums = [], np.zeros(2)
history = collections.defaultdict(lambda: collections.deque([], 3))
weight = torch.zeros(2, requires_grad=True)
state = {"curve": curve, "history": history, "nested": {"parts": [sums, weight]}, "best": 0}
for step in self.context.training_steps(epochs=4, state=state):
    assert step < 2 or not Path("broken").exists()
    note(f"step {step}")
    curve.append(np.float32(step))
    history["loss"].append(step)
    sums += step
    weight.data += step
    state["best"] += step
self.context.report(all=[curve, list(history["loss"]), sums, weight, state["best"]])
"""


@pytest.mark.debug
def test_plain_data_in_a_loops_state_is_resumed(cli, plugin, calls, monkeypatch):
    monkeypatch.setenv("ZEROG_BENCH_CHECKPOINT_SECONDS", "0")
    line = f"{RUN} --out out {plugin('trains', fit=KEEPS_PLAIN_DATA)}"
    Path("broken").touch()
    cli(line)
    Path("broken").unlink()
    assert cli(line).status == 0
    assert [call for call in calls() if "step" in call] == [f"step {n}" for n in range(4)]
    (record,) = Store(Path("out")).records()
    assert record.figures["all"] == [[0, 1, 2, 3], [1, 2, 3], [6, 6], [6, 6], 6]


def test_two_runs_on_one_folder_share_the_work(start, plugin, calls):
    meets = """
    Path(f"pid-{os.getpid()}").touch()
    while len(list(Path().glob("pid-*"))) < 2:
        time.sleep(0.01)
    assert self.context.seed != 2
    """
    line = f"{THREE_SEEDS} --seed 3 {plugin('guess', fit=meets)}"
    for process in [start(line), start(line)]:
        process.communicate(timeout=180)
        assert process.returncode == 1
    assert statuses() == {0: "ok", 1: "ok", 2: "failed", 3: "ok"}
    assert set(Counter(calls()).values()) == {1}


def test_a_worker_that_dies_fails_its_own_cells_only(cli, plugin):
    dies = "if self.context.seed == 0: os.kill(os.getpid(), signal.SIGKILL)"
    outcome = cli(f"{THREE_SEEDS} --seed 3 --jobs 2 {plugin('guess', fit=dies)}")
    assert outcome.status == 1
    assert "worker process died" in outcome.err
    assert statuses() == {0: "failed", 1: "ok", 2: "ok", 3: "ok"}


def test_parallel_and_serial_runs_give_the_same_scores(cli, tiny_encoder, monkeypatch):
    line = f"{RUN} --target gamma --seed 0 --seed 1 --set encoder={tiny_encoder}"
    for method in ("zerog", "ofa", "graphmae"):
        line += f" --method {method} --set {method}.max_steps=3"
    assert cli(f"{line} --out serial").status == cli(f"{line} --out parallel --jobs 2").status == 0
    assert len(outcomes("serial")) == 12
    assert outcomes("parallel") == outcomes("serial")


@pytest.fixture(params=["local", "slurm"])
def cluster(request, monkeypatch):
    """submitit's stand-in for a cluster, and a real one where the variable says to use it."""
    if request.param == "slurm" and not os.environ.get("ZEROG_BENCH_TEST_SLURM"):
        pytest.skip("set ZEROG_BENCH_TEST_SLURM=1 to submit jobs to a real Slurm")
    monkeypatch.setattr("zerog_bench.execution.slurm._CLUSTER", request.param)
    monkeypatch.setenv("ZEROG_BENCH_CHECKPOINT_SECONDS", "0")


@pytest.mark.usefixtures("cluster")
def test_a_cluster_gives_the_serial_scores_and_a_preempted_job_resumes(cli, plugin, calls):
    preempted = TRAINS.replace(
        'assert step < 2 or not Path("broken").exists()',
        """if step == 2 and self.context.seed == 1 and Path("preempt").exists():
        Path("preempt").unlink()
        os.kill(os.getpid(), signal.SIGUSR2)
        time.sleep(300)""",
    )
    line = f"{RUN} --seed 0 --seed 1 {plugin('trains', fit=preempted)}"
    cli(f"{line} --out serial")
    calls()
    Path("preempt").touch()
    outcome = cli(f"{line} --out cluster --executor slurm --time 5 --cpus 1")
    assert outcome.status == 0, outcome.err
    assert outcomes("cluster") == outcomes("serial")
    steps = Counter(call for call in calls() if call.startswith("step"))
    assert steps == {"step 0": 2, "step 1": 2, "step 2": 3, "step 3": 2}


@pytest.mark.parametrize(
    ("state", "has_ended"),
    [("SUSPENDED", False), ("CONFIGURING", False), ("CANCELLED by 7", True), ("FAILED", True)],
)
def test_a_slurm_job_has_ended_only_in_a_final_state(monkeypatch, state, has_ended):
    monkeypatch.setattr(SlurmJob.watcher, "get_info", lambda *_, **__: {"State": state})
    assert _has_ended(SlurmJob("logs", "1")) == has_ended


def test_a_class_from_a_notebook_runs_in_workers_and_always_reruns(calls):
    notebook = {"__name__": "notebook"}
    exec(
        "import numpy as np\n"
        "class Ones:\n"
        "    def __init__(self, settings, context): pass\n"
        "    def fit(self, sources): print('fit', file=open('calls.log', 'a'))\n"
        "    def predict(self, target): return np.ones((target.num_nodes, target.num_classes))\n",
        notebook,
    )
    for jobs in (1, 2):
        zerog_bench.register(zerog_bench.MethodSpec("ones", notebook["Ones"], uses_encoder=False))
        frame = zerog_bench.run(methods="ones", targets="beta", jobs=jobs, device="cpu")
        assert list(frame.accuracy) == [25]
        assert calls() == ["fit"]
