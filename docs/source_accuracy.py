"""ZeroG's accuracy on its own sources: `python docs/source_accuracy.py SEED SOURCE...`.

The runner refuses a target among its own sources, so this script calls the method itself.
"""

import sys

import numpy as np

from zerog_bench import UNLABELLED, load_graph
from zerog_bench.execution.method import MethodRun
from zerog_bench.planning.catalog import Catalog
from zerog_bench.planning.cells import plan_cells
from zerog_bench.planning.request import Request
from zerog_bench.system.hardware import Hardware

if __name__ == "__main__":
    seed, sources = int(sys.argv[1]), [load_graph(name) for name in sorted(sys.argv[2:])]
    hardware = Hardware("auto", "auto").resolved()
    for method in ("zerog-untrained", "zerog"):
        config = plan_cells(Request(suite="open", methods=[method]), Catalog())[0].config
        run = MethodRun(config, config.encoder_files(), seed, hardware)
        run.fit(sources)
        for graph in sources:
            scores = run.predict(graph.as_target()).result
            is_right = scores.argmax(dim=1).cpu().numpy() == graph.labels
            accuracy = np.mean(is_right[graph.labels != UNLABELLED])
            print(f"{method} on {graph.name}, {hardware.describe()}: {accuracy:.2%}")
