"""`zerog-bench predict` and `zerog-bench tsne`: the commands that fit a method for one graph."""

from pathlib import Path
from typing import Annotated

from typer import Option

from zerog_bench.cli.options import (
    Assignments,
    DataDir,
    Device,
    GraphArgument,
    Plugins,
    Precision,
    Sources,
)
from zerog_bench.planning.settings import parse_assignments
from zerog_bench.plugins.registry import register
from zerog_bench.prediction import classify, output, projection
from zerog_bench.prediction.fits import one_graph_request
from zerog_bench.system.console import stderr

Seed = Annotated[int, Option(help="Of the fit.")]


def predict(
    graph: GraphArgument,
    out: Annotated[Path, Option(metavar="FILE", help="The predictions: .csv, .parquet or .jsonl.")],
    method: Annotated[
        str | None, Option(help=f"Default: {classify.DEFAULT_METHOD}; with --source, zerog.")
    ] = None,
    sources: Sources = None,
    assignments: Assignments = None,
    fit: Annotated[
        Path | None,
        Option(metavar="DIR", help="Keep the fit here; without --source, use that fit."),
    ] = None,
    allow_old_fit: Annotated[
        bool, Option("--allow-old-fit", help="Use the --fit although other code made it.")
    ] = False,
    seed: Seed = 0,
    data_dir: DataDir = None,
    plugins: Plugins = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Classify the nodes of a graph from its class names. It needs no labels."""
    register(*plugins or ())
    output.check_destination(out)
    destination = out.absolute()  # The method may change the working folder.
    request = one_graph_request(locals() | {"settings": parse_assignments(assignments or ())})
    frame = classify.classify(request, fit, allow_old_fit)
    output.write_predictions(frame, destination)
    stderr.print(f"Wrote {len(frame):,} predictions to {out}.")


def tsne(
    graph: GraphArgument,
    out: Annotated[Path, Option(help="Writes OUT.pdf and OUT.png.")] = Path("tsne"),
    method: Annotated[
        str | None, Option(help="Default: zerog-untrained; with --source, zerog.")
    ] = None,
    sources: Sources = None,
    assignments: Assignments = None,
    seed: Seed = 0,
    data_dir: DataDir = None,
    plugins: Plugins = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Draw a graph's nodes and classes with t-SNE, without and with ZeroG."""
    register(*plugins or ())
    request = one_graph_request(locals() | {"settings": parse_assignments(assignments or ())})
    print(*projection.draw_projection(request, out), sep="\n")
