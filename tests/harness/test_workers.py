"""Nothing that a method does to its process reaches the run, or another plugin's cells."""

import os
import subprocess
import sys
import threading
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest

import zerog_bench
from zerog_bench.results.store import Store

pytestmark = pytest.mark.usefixtures("workdir")

RUN = "run --device cpu --out out --source alpha --target beta"


def statuses():
    return {
        (r.cell.method, r.cell.target, r.cell.seed): r.status for r in Store(Path("out")).records()
    }


@pytest.mark.parametrize("option", ["", "--debug"])
def test_only_debug_runs_a_method_in_the_runs_own_process(cli, plugin, option):
    line = f"{RUN} {plugin('guess', fit='self.context.report(pid=os.getpid())')} {option}"
    assert cli(line).status == 0
    (record,) = Store(Path("out")).records()
    assert (record.figures["pid"] == os.getpid()) == bool(option)


def test_debug_refuses_several_workers(cli, plugin):
    assert cli(f"{RUN} {plugin('guess')} --debug --jobs 2").status == 2


@pytest.mark.parametrize("option", ["", "--debug"])
def test_a_plugin_that_changes_folder_moves_no_result(cli, plugin, workdir, option):
    Path("elsewhere").mkdir()
    arguments = plugin("mover", fit="os.chdir('elsewhere')")
    with Path("plugin_mover.py").open("a") as file:
        file.write("os.chdir('elsewhere')\n")
    assert cli(f"{RUN} --seed 0 --seed 1 {arguments} {option}").status == 0
    assert Path.cwd() == workdir
    assert list(statuses().values()) == ["ok", "ok"]
    assert Path("out/results.csv").exists()
    assert not Path("elsewhere/out").exists()


def test_a_crash_in_one_prediction_costs_that_cell_alone(cli, plugin):
    crash = "if (target.name, self.context.seed) == ('beta', 0): os._exit(7)"
    outcome = cli(f"{RUN} --target gamma --seed 0 --seed 1 {plugin('guess', predict=crash)}")
    assert (outcome.status, "died (exit status 7)" in outcome.err) == (1, True)
    assert [cell for cell, status in statuses().items() if status != "ok"] == [("guess", "beta", 0)]
    assert len(statuses()) == 4


def test_a_device_error_does_not_fail_the_later_cells(cli, plugin):
    sticks = """
    import torch
    if target.name == "beta" or hasattr(torch, "is_broken"):
        torch.is_broken = True
        raise torch.AcceleratorError("device-side assert triggered")
    """
    cli(f"{RUN} --target gamma {plugin('guess', predict=sticks)}")
    assert statuses() == {("guess", "beta", 0): "failed", ("guess", "gamma", 0): "ok"}


def test_one_plugins_global_state_never_reaches_anothers_cells(cli, plugin):
    first = plugin("first", fit="import torch; torch.set_default_dtype(torch.float64)")
    second = plugin("second", fit="import torch; assert torch.ones(1).dtype == torch.float32")
    assert cli(f"{RUN} {first} {second}").status == 0


def test_a_workers_messages_reach_the_run_and_leave_standard_output_to_the_tables(start, plugin):
    talks = """
    import logging
    logging.getLogger("zerog_methods").warning("mind the 100%s", " gap")
    os.write(1, b"chatter")
    for _ in self.context.progress(range(3), "waiting"):
        time.sleep(0.15)
    """
    terminal = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    out, err = start(f"{RUN} {plugin('guess', fit=talks)}", env=terminal).communicate()
    assert all(text in err for text in ("Warning: mind the 100 gap", "chatter", "waiting"))
    assert ("chatter" in out, "guess" in out) == (False, True)


def test_a_script_that_uses_workers_needs_no_main_guard_and_never_imports_pytorch():
    Path("script.py").write_text(
        "import sys, numpy, zerog_bench\n"
        "class Ones:\n"
        "    def __init__(self, settings, context): pass\n"
        "    def fit(self, sources): pass\n"
        "    def predict(self, target): return numpy.ones((target.num_nodes, 4))\n"
        "zerog_bench.register(zerog_bench.MethodSpec('ones', Ones, uses_encoder=False))\n"
        "cells = zerog_bench.run(methods='ones', targets='beta', jobs=2)\n"
        "print(cells.accuracy.item(), 'torch' in sys.modules)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout == "25.0 False\n", done.stderr


def test_a_worker_finds_the_same_code_as_the_run(plugin, monkeypatch):
    Path("library").mkdir()
    Path("library/their_model.py").touch()
    plugin("body", fit="import their_model")
    for folder in (".", "library"):
        monkeypatch.syspath_prepend(Path(folder).absolute())
    zerog_bench.register(zerog_bench.MethodSpec("named", "plugin_body:Method", uses_encoder=False))
    assert zerog_bench.run(methods="named", targets="beta", jobs=2).status.item() == "ok"


def test_a_module_that_was_loaded_from_its_path_reaches_the_worker(plugin, monkeypatch):
    plugin("loaded")
    spec = spec_from_file_location("not_on_the_path", "plugin_loaded.py")
    monkeypatch.setitem(sys.modules, spec.name, module_from_spec(spec))
    spec.loader.exec_module(sys.modules[spec.name])
    zerog_bench.register(sys.modules[spec.name])
    assert zerog_bench.run(methods="loaded", targets="beta", jobs=2).status.item() == "ok"


def test_a_plugin_file_can_use_a_process_pool(cli, plugin):
    pool = """
    import multiprocessing
    with multiprocessing.Pool(1) as pool:
        pool.apply_async(note, ["from the pool"]).get(timeout=30)
    """
    assert cli(f"{RUN} {plugin('guess', fit=pool)}").status == 0
    assert "from the pool" in Path("calls.log").read_text()


def test_a_method_that_cannot_be_pickled_is_pointed_to_debug():
    class Locked:
        lock = threading.Lock()

    zerog_bench.register(zerog_bench.MethodSpec("locked", Locked, uses_encoder=False))
    assert "--debug" in zerog_bench.run(methods="locked", targets="beta", jobs=2).reason.item()


def test_peak_memory_leaves_out_the_predictions_of_the_fits_other_cells(cli, plugin):
    hungry = "if target.name == 'beta': block = np.ones(50_000_000); time.sleep(0.3)"
    cli(f"{RUN} --target gamma {plugin('guess', predict=hungry)}")
    peaks = {r.cell.target: r.peak_memory_bytes for r in Store(Path("out")).records()}
    assert peaks["gamma"] < 200e6 < 390e6 < peaks["beta"]
