"""`zerog-bench data`."""

import logging
from dataclasses import astuple
from pathlib import Path
from typing import Annotated, Any

import typer

from zerog_bench.cli.options import DataDir, GraphArgument, Plugins, SuiteArgument, Targets
from zerog_bench.errors import Unavailable
from zerog_bench.graphs.faults import faults
from zerog_bench.graphs.io.downloads import fetch_files
from zerog_bench.graphs.io.folder import check_is_free, write_graph
from zerog_bench.graphs.io.importing import import_graph
from zerog_bench.graphs.summary import format_summary
from zerog_bench.graphs.types import Graph
from zerog_bench.outside.exchange import export_graphs
from zerog_bench.planning.catalog import Catalog, load_graph
from zerog_bench.plugins.registry import register, registry
from zerog_bench.system.console import stderr
from zerog_bench.system.files import absolute

log = logging.getLogger(__name__)

app = typer.Typer(help="Inspect, import, export and download graphs.", no_args_is_help=True)


@app.command()
def show(graph: GraphArgument, data_dir: DataDir = None, plugins: Plugins = None) -> None:
    """Report sizes, class balance and homophily, and what reading merged or dropped."""
    register(*plugins or ())
    try:
        _print_summary(load_graph(graph, data_dir))
    except Unavailable as error:
        stderr.print(f"Error: {error}")
        raise typer.Exit(1) from None


def _print_summary(graph: Graph) -> None:
    print(format_summary(graph))
    for fault in filter(None, astuple(faults(graph))):
        log.warning("%s", fault)


def _column(about: str) -> Any:
    return typer.Option(metavar="COL", help=about, rich_help_panel="Columns")


def _file(about: str) -> Any:
    return typer.Option(metavar="FILE", help=about)


@app.command("import")
def import_files(
    nodes: Annotated[
        Path,
        typer.Argument(
            help="A table of nodes (CSV, TSV, Parquet, JSON Lines or Excel), or a whole graph "
            "(GraphML, GEXF or torch-geometric's .pt). It may be gzipped."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new graph folder.")],
    edges: Annotated[Path | None, _file("A table of edges.")] = None,
    classes: Annotated[
        Path | None, _file("A table of label, name and description. Default: the nodes' labels.")
    ] = None,
    id: Annotated[str | None, _column("The nodes' ids. Default: id.")] = None,
    text: Annotated[
        list[str] | None, _column("Repeat it to join several. Default: title and text.")
    ] = None,
    label: Annotated[str | None, _column("The nodes' classes. Default: label.")] = None,
    split: Annotated[str | None, _column("Holds train, val or test. Default: split.")] = None,
    source: Annotated[str | None, _column("One end of the edges. Default: source.")] = None,
    target: Annotated[str | None, _column("Their other end. Default: target.")] = None,
    neighbours: Annotated[
        str | None, _column("Each node's list of ids, in place of --edges.")
    ] = None,
    no_header: Annotated[
        bool, typer.Option("--no-header", help="The edge file is two ids on each line.")
    ] = False,
    drop_dangling: Annotated[
        bool, typer.Option("--drop-dangling", help="Drop and count edges to unknown nodes.")
    ] = False,
) -> None:
    """Turn files of another layout into a graph folder, and show it."""
    folder = out.expanduser()
    check_is_free(folder)
    graph = import_graph(
        nodes,
        name=absolute(folder).name,
        edges=edges,
        classes=classes,
        id=id,
        text=text or (),
        label=label,
        split=split,
        source=source,
        target=target,
        neighbours=neighbours,
        no_header=no_header,
        drop_dangling=drop_dangling,
    )
    write_graph(graph, folder)
    _print_summary(graph)
    stderr.print(f"Wrote the graph folder {out}.")


@app.command()
def fetch(
    names: Annotated[list[str], typer.Argument(help="Datasets; see `list datasets`.")],
    data_dir: DataDir = None,
    plugins: Plugins = None,
) -> None:
    """Download datasets, and convert each into a graph folder."""
    register(*plugins or ())
    catalog, missing = Catalog(data_dir), False
    for name in [catalog.add(name) for name in names]:
        try:
            nodes = catalog.read(name).num_nodes
            if spec := registry().datasets.specs.get(name):
                fetch_files([replies.file for replies in spec.replies], catalog.data_dir)
            print(f"{name}: {nodes:,} nodes in {catalog.folder(name)}")
        except Unavailable as error:
            stderr.print(f"Error: {error}")
            missing = True
    raise typer.Exit(int(missing))


@app.command()
def export(
    suite: SuiteArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each graph.")],
    targets: Targets = None,
    data_dir: DataDir = None,
    plugins: Plugins = None,
) -> None:
    """Write a suite's graphs for other code, the targets without their labels."""
    register(*plugins or ())
    for target, splits in export_graphs(
        suite, out, targets=targets or (), data_dir=data_dir
    ).items():
        print(
            f"{out / target}: a target, from {' or '.join(map('+'.join, splits)) or 'no sources'}"
        )
