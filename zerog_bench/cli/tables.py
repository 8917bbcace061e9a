"""`zerog-bench tables`."""

import logging
from collections.abc import Collection
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from zerog_bench.errors import UsageError, unknown
from zerog_bench.plugins.registry import register
from zerog_bench.reporting import Options, Results, page
from zerog_bench.reporting.choices import known_names
from zerog_bench.reporting.options import PAGE, SUFFIXES
from zerog_bench.reporting.report import Report
from zerog_bench.results.merging import read_folders

log = logging.getLogger(__name__)

Text = str | None
Names = list[str] | None


def _option(panel: str | None, flag: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


_main = partial(_option, None)
_choice = partial(_option, "Choice")
_numbers = partial(_option, "Numbers")
_style = partial(_option, "Style")
_latex = partial(_option, "LaTeX")


def tables(
    context: typer.Context,
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR]...", help="Results folders, which are merged."),
    ] = None,
    leaderboard: Annotated[
        bool, _main("--leaderboard", "Add the published results of the open suite.")
    ] = False,
    format: Annotated[
        Text, _main("--format", "text (default), markdown, latex, csv or html.", "FORMAT")
    ] = None,
    out: Annotated[
        Path | None,
        _main("--out", "Also write the figures, and the tables in --format or in all.", "DIR"),
    ] = None,
    plugin: Annotated[
        list[Path] | None, _main("--plugin", "Load a plugin file. Repeatable.", "FILE.py")
    ] = None,
    tables: Annotated[Names, _choice("--table", "Only this table. Repeatable.", "NAME")] = None,
    rows: Annotated[
        Names, _choice("--row", "Only this row, label or method. Repeatable, in order.", "NAME")
    ] = None,
    columns: Annotated[
        Names, _choice("--column", "Only this target, or TARGET:SOURCE+SOURCE. Repeatable.", "NAME")
    ] = None,
    task: Annotated[
        Text, _choice("--task", "Every table for this task, not zero-shot.", "NAME")
    ] = None,
    shots: Annotated[
        int | None, _choice("--shots", "With --task: this number of shots.", "K")
    ] = None,
    transform: Annotated[
        str, _choice("--transform", "The results under this transform.", "NAME")
    ] = "",
    renamings: Annotated[
        Names, _choice("--rename", "Show a row or graph by another name. Repeatable.", "OLD=NEW")
    ] = None,
    nodes: Annotated[
        Text, _numbers("--nodes", "The nodes to score. Default: the suite's choice.", "test|all")
    ] = None,
    macro_f1: Annotated[bool, _numbers("--macro-f1", "Macro-F1 beside accuracy.")] = False,
    all_metrics: Annotated[bool, _numbers("--all-metrics", "Every metric of the task.")] = False,
    intervals: Annotated[
        bool, _numbers("--intervals", "95% intervals over the scored nodes.")
    ] = False,
    against: Annotated[
        Text, _numbers("--against", "A paired test against this row.", "NAME")
    ] = None,
    raw_p: Annotated[
        bool, _numbers("--raw-p", "With --against: no correction for several tests.")
    ] = False,
    rank: Annotated[bool, _numbers("--rank", "Each row's average rank.")] = False,
    published: Annotated[
        bool, _numbers("--published", "The paper's figures under the measured ones.")
    ] = False,
    quote: Annotated[
        Names, _numbers("--quote", "Add figures from papers. Repeatable.", "FILE.csv")
    ] = None,
    decimals: Annotated[int, _style("--decimals", "Decimal places. Default: 2.", "N")] = 2,
    underline: Annotated[bool, _style("--underline", "Underline the second best.")] = False,
    caption: Annotated[Text, _style("--caption", "The caption of one --table.", "TEXT")] = None,
    notes: Annotated[
        Text, _style("--notes", "Default: short in LaTeX, or else full.", "full|short|none")
    ] = None,
    latex_caption: Annotated[
        Text, _latex("--latex-caption", "A caption in your own LaTeX.", "TEXT")
    ] = None,
    label: Annotated[Text, _latex("--label", "The label of one --table.", "KEY")] = None,
    bare: Annotated[bool, _latex("--bare", "The tabular alone, with no float.")] = False,
    cite: Annotated[
        bool, _latex("--cite", "Cite the methods and graphs. --out writes the .bib file.")
    ] = False,
) -> None:
    """Print the tables of stored results."""
    if format not in (None, *SUFFIXES, PAGE):
        raise unknown("format", str(format), [*SUFFIXES, PAGE])
    # A parameter that is named like a field of `Options` sets that field.
    known = {field.name for field in fields(Options)}
    options = Options(**{name: value for name, value in context.params.items() if name in known})
    register(*plugin or ())
    records = read_folders(folders or (), leaderboard)
    if renamings:
        names = known_names(Results.of(records, options).known_rows)
        options = replace(options, rename=dict(_old_and_new(text, names) for text in renamings))
    report = Report.of(Results.of(records, options))

    if format == PAGE:
        out = out or Path()
    else:
        texts = report.rendered(format or "text")
        if format == "csv" and len(texts) > 1:
            log.warning(
                "These are %d tables in a row. For one CSV file, add --table NAME.", len(texts)
            )
        typer.echo("\n\n".join(texts.values()), nl=False)
    if out:
        try:
            report.write(out, format)
        except OSError as error:
            raise UsageError(f"Cannot write to --out {out}: {error.strerror}.") from error
        if format == PAGE:
            typer.echo(out / page.FILE)
    elif tables and report.figures:
        log.warning("A figure cannot be printed. Add --out DIR to write it.")
    if report.failed & set(tables or ()):
        raise typer.Exit(1)


def _old_and_new(text: str, known: Collection[str]) -> tuple[str, str]:
    """The two names in OLD=NEW. Either may hold `=`, so OLD is the longest name that exists."""
    starts = [name for name in known if text.startswith(f"{name}=")]
    old = max(starts, key=len, default=text.rpartition("=")[0])
    new = text[len(old) + 1 :].strip()
    if not (old and new):
        raise UsageError(f"--rename takes OLD=NEW, not '{text}'.")
    return old, new
