"""The `zerog-bench` command."""

import atexit
import gc
import io
import logging
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from zerog_bench.cli import authoring, data, listing, predict, run, tables
from zerog_bench.errors import Inapplicable, Unavailable, UsageError
from zerog_bench.system.console import log_to_stderr, stderr

app = typer.Typer(
    help="A benchmark for cross-dataset zero-shot node classification.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(run.run)
app.command()(run.score)
app.command()(tables.tables)
app.command("list")(listing.list_names)
app.add_typer(data.app, name="data")
app.command()(predict.predict)
app.command()(predict.tsne)
app.command()(authoring.new_method)
app.command()(authoring.check)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"zerog-bench {version('zerog-bench')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Options that come before any command."""


def main(arguments: list[str] | None = None) -> None:
    # Searching the libraries' objects for garbage as the process ends would take a second.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Tables hold ± and λ, whatever the locale.
    log_to_stderr()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        app(arguments, prog_name="zerog-bench")
    except (UsageError, Unavailable, Inapplicable) as error:
        stderr.print(f"Error: {error}")
        sys.exit(2)
    except MemoryError as error:
        cause = str(error) or "no more could be had"
        stderr.print(f"Error: Out of memory: {cause}. Use a smaller graph, or allow more memory.")
        sys.exit(2)
    except OSError as error:
        stderr.print(f"Error: {error}. What was finished is kept; mend this and run it again.")
        sys.exit(1)
