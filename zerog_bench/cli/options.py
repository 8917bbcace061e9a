"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def repeated(flag: str, about: str, metavar: str | None = None) -> Any:
    """An option that may be given several times."""
    return Option(flag, help=f"{about}; repeatable.", metavar=metavar)


GraphArgument = Annotated[str, Argument(help="A dataset's name, or the path of a graph folder.")]
SuiteArgument = Annotated[str, Argument(help="A suite's name, or its TOML file.")]
Out = Annotated[Path | None, Option(help="The results folder. Default: results/SUITE.")]
Assignments = Annotated[
    list[str] | None, repeated("--set", "Such as zerog.max_steps=20 or encoder=…", "KEY=VALUE")
]
DataDir = Annotated[
    Path | None, Option(help="Graph folders and downloads. A folder here wins over a download.")
]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[str, Option(help="Of the encoder: auto (bf16 where native), fp32 or bf16.")]
Plugins = Annotated[list[Path] | None, repeated("--plugin", "Load a plugin file", "FILE.py")]
Sources = Annotated[list[str] | None, repeated("--source", "A graph to train on")]
Targets = Annotated[list[str] | None, repeated("--target", "Only these targets")]
