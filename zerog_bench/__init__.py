"""A benchmark for cross-dataset zero-shot node classification.

This module and `zerog_bench.reporting` are the public API. Neither imports PyTorch.
"""

from zerog_bench.api import available, run
from zerog_bench.authoring.contract import check
from zerog_bench.authoring.scaffold import new_method
from zerog_bench.errors import Inapplicable, Unavailable, UsageError
from zerog_bench.execution.slurm import Slurm
from zerog_bench.graphs.expected import Expected
from zerog_bench.graphs.io.downloads import Download, HubFile
from zerog_bench.graphs.io.folder import read_graph, write_graph
from zerog_bench.graphs.io.frames import graph_from_frames
from zerog_bench.graphs.io.importing import import_graph
from zerog_bench.graphs.io.pyg import graph_from_pyg, graph_to_pyg
from zerog_bench.graphs.io.torch_files import read_pyg
from zerog_bench.graphs.summary import describe_graph
from zerog_bench.graphs.types import (
    UNLABELLED,
    Graph,
    LinkTarget,
    SupervisedTarget,
    Target,
    TextGraph,
)
from zerog_bench.outside.exchange import export_graphs, score
from zerog_bench.planning.catalog import load_graph
from zerog_bench.plugins.context import Context
from zerog_bench.plugins.hooks import hookimpl
from zerog_bench.plugins.language_settings import LanguageModelSettings
from zerog_bench.plugins.registry import register
from zerog_bench.plugins.specs import (
    DatasetSpec,
    Method,
    MethodSpec,
    RecordedReplies,
    Settings,
    SuiteSpec,
    TableSpec,
    TaskSpec,
    TransformSpec,
)
from zerog_bench.prediction.classify import predict
from zerog_bench.prediction.fits import load_fit
from zerog_bench.prediction.projection import tsne
from zerog_bench.reporting import build_figures, build_tables, load_results
from zerog_bench.results.record import Metric, Record
from zerog_bench.system.console import progress_bar
from zerog_bench.system.files import atomic
from zerog_bench.tasks.base import Task, TaskContext

__all__ = [
    "UNLABELLED",
    "Context",
    "DatasetSpec",
    "Download",
    "Expected",
    "Graph",
    "HubFile",
    "Inapplicable",
    "LanguageModelSettings",
    "LinkTarget",
    "Method",
    "MethodSpec",
    "Metric",
    "Record",
    "RecordedReplies",
    "Settings",
    "Slurm",
    "SuiteSpec",
    "SupervisedTarget",
    "TableSpec",
    "Target",
    "Task",
    "TaskContext",
    "TaskSpec",
    "TextGraph",
    "TransformSpec",
    "Unavailable",
    "UsageError",
    "atomic",
    "available",
    "build_figures",
    "build_tables",
    "check",
    "describe_graph",
    "export_graphs",
    "graph_from_frames",
    "graph_from_pyg",
    "graph_to_pyg",
    "hookimpl",
    "import_graph",
    "load_fit",
    "load_graph",
    "load_results",
    "new_method",
    "predict",
    "progress_bar",
    "read_graph",
    "read_pyg",
    "register",
    "run",
    "score",
    "tsne",
    "write_graph",
]
