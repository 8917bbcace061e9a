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
from zerog_bench.errors import UsageError
from zerog_bench.graphs.io.folder import is_graph_folder
from zerog_bench.planning.settings import parse_assignments
from zerog_bench.plugins.registry import register
from zerog_bench.prediction import classify, projection
from zerog_bench.system.console import stderr
from zerog_bench.system.files import write_text
from zerog_bench.system.spreadsheet import to_csv

Seed = Annotated[int, Option(help="Of the fit.")]


def predict(
    graph: GraphArgument,
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write the predictions.")],
    method: Annotated[
        str | None, Option(help=f"Default: {classify.DEFAULT_METHOD}; with --source, zerog.")
    ] = None,
    source: Sources = None,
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
    if out.is_dir():
        raise UsageError(f"--out {out} is a folder. Name a file, such as predictions.csv.")
    if out.stem.lower() in ("nodes", "edges", "classes", "dataset") and is_graph_folder(out.parent):
        raise UsageError(f"--out {out} would replace a part of a graph. Choose another name.")
    destination = out.absolute()  # The method may change the working folder.
    frame = classify.predict(
        graph,
        method=method,
        sources=source or (),
        settings=parse_assignments(assignments or ()),
        fit=fit,
        allow_old_fit=allow_old_fit,
        seed=seed,
        data_dir=data_dir,
        device=device,
        precision=precision,
    )
    write_text(destination, to_csv(frame.round(6)))
    stderr.print(f"Wrote {len(frame):,} predictions to {out}.")


def tsne(
    graph: GraphArgument,
    out: Annotated[Path, Option(help="Writes OUT.pdf and OUT.png.")] = Path("tsne"),
    method: Annotated[
        str | None, Option(help="Default: zerog-untrained; with --source, zerog.")
    ] = None,
    source: Sources = None,
    assignments: Assignments = None,
    seed: Seed = 0,
    data_dir: DataDir = None,
    plugins: Plugins = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Draw a graph's nodes and classes with t-SNE, without and with ZeroG."""
    register(*plugins or ())
    paths = projection.tsne(
        graph,
        out,
        method=method,
        sources=source or (),
        settings=parse_assignments(assignments or ()),
        seed=seed,
        data_dir=data_dir,
        device=device,
        precision=precision,
    )
    print(*paths, sep="\n")
