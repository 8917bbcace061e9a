"""`zerog-bench list`."""

import json
import textwrap
from typing import Annotated, Any

import pandas as pd
from tabulate import tabulate
from typer import Argument

from zerog_bench.api import KINDS, available
from zerog_bench.cli.options import DataDir, Plugins
from zerog_bench.plugins.registry import register


def _method_details(method: Any) -> list[str]:
    return ["  ".join(f"{key}={json.dumps(value)}" for key, value in method.settings.items())]


def _dataset_details(dataset: Any) -> list[str]:
    facts = {
        "Size": ""
        if pd.isna(dataset.nodes)
        else f"{dataset.nodes:,} nodes, {dataset.classes} classes",
        "Download": dataset.download,
        "Credit": dataset.credit,
        "Licence": dataset.licence,
    }
    return [f"{what}: {fact}" for what, fact in facts.items() if fact]


_DETAILS = {"methods": _method_details, "datasets": _dataset_details}


def list_names(
    kind: Annotated[
        str | None,
        Argument(help="methods or datasets, in detail; tasks, transforms, suites or tables."),
    ] = None,
    data_dir: DataDir = None,
    plugins: Plugins = None,
) -> None:
    """Show what is registered."""
    register(*plugins or ())
    sections = []
    for shown in [kind] if kind else KINDS:
        frame = available(shown, data_dir)
        rows = frame.filter(["name", "domain", "state", "summary"]).to_numpy().tolist()
        if kind in _DETAILS:
            for row, item in zip(rows, frame.itertuples(), strict=True):
                lines = (line for text in _DETAILS[kind](item) for line in textwrap.wrap(text, 76))
                row[-1] = "\n".join([row[-1], *lines])
        body = tabulate(rows, tablefmt="plain", disable_numparse=True)
        sections.append(f"{shown.capitalize()}\n{textwrap.indent(body, '  ')}")
    print("\n\n".join(sections))
