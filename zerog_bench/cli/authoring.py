"""`zerog-bench new-method` and `zerog-bench check`: the commands for a method's author."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from zerog_bench.authoring import contract, scaffold
from zerog_bench.cli.options import Assignments, Device, Plugins
from zerog_bench.planning.settings import parse_assignments
from zerog_bench.plugins.registry import register


def new_method(
    name: Annotated[str, typer.Argument(help="Such as my-method.")],
    folder: Annotated[Path | None, typer.Option("--dir", help="Default: ./NAME.")] = None,
) -> None:
    """Write an installable package with a working method and its test."""
    written = scaffold.new_method(name, folder)
    print(
        f"Wrote {written}. Next:\n"
        f"  pip install -e {shlex.quote(str(written.absolute()))}\n"
        f"  zerog-bench check {name}\n"
        f"  zerog-bench run --method {name}\n"
        f"  zerog-bench run open --method {name}   # among the leaderboard's rows"
    )


def check(
    method: Annotated[str, typer.Argument(help="A registered method.")],
    assignments: Assignments = None,
    plugins: Plugins = None,
    device: Device = "auto",
    task: Annotated[
        str | None, typer.Option(help="Default: the first that the method can answer.")
    ] = None,
    shots: Annotated[int | None, typer.Option(min=1, help="For --task few-shot.")] = None,
    transform: Annotated[str | None, typer.Option(help="Of the target, such as no-edges.")] = None,
) -> None:
    """Check a method against the contract, on small graphs."""
    register(*plugins or ())
    report = contract.check(
        method,
        settings=parse_assignments(assignments or ()),
        device=device,
        task=task,
        shots=shots,
        transform=transform,
    )
    for clause, status, advice in report.itertuples(index=False):
        print(f"{status:<8}{clause}" + (f": {advice}" if advice else ""))
    raise typer.Exit(int((report.status == "failed").any()))
