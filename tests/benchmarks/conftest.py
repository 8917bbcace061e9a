"""Each benchmark times the product and its peers in turns, and the summary gives the ratios."""

import statistics
import time

import pytest

from zerog_bench import load_graph
from zerog_bench.planning.catalog import Catalog
from zerog_bench.system.hardware import Hardware

# In the user's own data folder: the tests' private one is set only after this import.
CORA = Catalog().data_dir / "cora"

_summary = []


@pytest.fixture(scope="session")
def graph():
    return load_graph(CORA if CORA.is_dir() else "scipy")


@pytest.fixture
def report(benchmark, request):
    def add(line):
        benchmark.extra_info.setdefault("report", []).append(line)
        _summary.append(f"{request.node.name.removeprefix('test_')}: {line}")

    return add


@pytest.fixture
def side_by_side(benchmark, report):
    """Times `ours`, with each peer run just before it in every round. Returns its median."""

    def compare(ours, peers, hardware=None, rounds=3):
        hardware = hardware or Hardware("cpu", "fp32").resolved()
        seconds = {name: [] for name in peers}

        def synchronised(work):
            work()
            hardware.synchronise()

        def time_peers():
            for name, peer in peers.items():
                start = time.perf_counter()
                synchronised(peer)
                seconds[name].append(time.perf_counter() - start)

        benchmark.pedantic(lambda: synchronised(ours), setup=time_peers, rounds=rounds)
        own = benchmark.stats.stats.median
        for name, times in seconds.items():
            theirs = statistics.median(times)
            report(f"{theirs / own:.2f}× {name} ({own:.3g} s against {theirs:.3g} s)")
        return own

    return compare


def pytest_terminal_summary(terminalreporter):
    graph = "cora" if CORA.is_dir() else "scipy"
    terminalreporter.section(f"on {graph}; {Hardware('cpu', 'fp32').resolved().describe()}")
    for line in _summary:
        terminalreporter.line(line)
