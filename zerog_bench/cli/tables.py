"""`zerog-bench tables`."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from zerog_bench.errors import UsageError

log = logging.getLogger(__name__)


def _option(panel: str, flag: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


def tables(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR]...", help="Results folders, which are merged."),
    ] = None,
    leaderboard: Annotated[
        bool, typer.Option("--leaderboard", help="Add the published results of the open suite.")
    ] = False,
    format: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="FORMAT", help="text (default), markdown, latex, csv or html."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Also write the figures, and the tables in --format or in all."
        ),
    ] = None,
    plugin: Annotated[
        list[Path] | None, typer.Option(metavar="FILE.py", help="Load a plugin file. Repeatable.")
    ] = None,
    table: Annotated[
        list[str] | None, _option("Choice", "--table", "Only this table. Repeatable.", "NAME")
    ] = None,
    row: Annotated[
        list[str] | None,
        _option("Choice", "--row", "Only this row, label or method. Repeatable, in order.", "NAME"),
    ] = None,
    column: Annotated[
        list[str] | None,
        _option(
            "Choice", "--column", "Only this target, or TARGET:SOURCE+SOURCE. Repeatable.", "NAME"
        ),
    ] = None,
    task: Annotated[
        str | None, _option("Choice", "--task", "Every table for this task, not zero-shot.", "NAME")
    ] = None,
    shots: Annotated[
        int | None, _option("Choice", "--shots", "With --task: this number of shots.", "K")
    ] = None,
    transform: Annotated[
        str, _option("Choice", "--transform", "The results under this transform.", "NAME")
    ] = "",
    rename: Annotated[
        list[str] | None,
        _option(
            "Choice", "--rename", "Show a row or graph by another name. Repeatable.", "OLD=NEW"
        ),
    ] = None,
    nodes: Annotated[
        str | None,
        _option(
            "Numbers", "--nodes", "The nodes to score. Default: the suite's choice.", "test|all"
        ),
    ] = None,
    macro_f1: Annotated[
        bool, _option("Numbers", "--macro-f1", "Macro-F1 beside accuracy.")
    ] = False,
    all_metrics: Annotated[
        bool, _option("Numbers", "--all-metrics", "Every metric of the task.")
    ] = False,
    intervals: Annotated[
        bool, _option("Numbers", "--intervals", "95% intervals over the scored nodes.")
    ] = False,
    against: Annotated[
        str | None, _option("Numbers", "--against", "A paired test against this row.", "NAME")
    ] = None,
    raw_p: Annotated[
        bool, _option("Numbers", "--raw-p", "With --against: no correction for several tests.")
    ] = False,
    rank: Annotated[bool, _option("Numbers", "--rank", "Each row's average rank.")] = False,
    published: Annotated[
        bool, _option("Numbers", "--published", "The paper's figures under the measured ones.")
    ] = False,
    decimals: Annotated[
        int, _option("Style", "--decimals", "Decimal places. Default: 2.", "N")
    ] = 2,
    underline: Annotated[
        bool, _option("Style", "--underline", "Underline the second best.")
    ] = False,
    caption: Annotated[
        str | None, _option("Style", "--caption", "The caption of one --table.", "TEXT")
    ] = None,
    notes: Annotated[
        str | None,
        _option("Style", "--notes", "Default: short in LaTeX, or else full.", "full|short|none"),
    ] = None,
    latex_caption: Annotated[
        str | None, _option("LaTeX", "--latex-caption", "A caption in your own LaTeX.", "TEXT")
    ] = None,
    label: Annotated[
        str | None, _option("LaTeX", "--label", "The label of one --table.", "KEY")
    ] = None,
    bare: Annotated[bool, _option("LaTeX", "--bare", "The tabular alone, with no float.")] = False,
    cite: Annotated[
        bool, _option("LaTeX", "--cite", "Cite the methods and graphs. --out writes the .bib file.")
    ] = False,
) -> None:
    """Print the tables of stored results."""
    from zerog_bench.plugins.registry import register
    from zerog_bench.reporting import page
    from zerog_bench.reporting.index import Index
    from zerog_bench.reporting.options import PAGE, SUFFIXES, check_format, parse_options
    from zerog_bench.reporting.report import Report
    from zerog_bench.reporting.results import Results
    from zerog_bench.results.merging import read_folders

    check_format(format or "text", [*SUFFIXES, PAGE])
    options = parse_options(
        {
            "tables": table,
            "rows": row,
            "columns": column,
            "nodes": nodes,
            "macro_f1": macro_f1,
            "all_metrics": all_metrics,
            "task": task,
            "shots": shots,
            "transform": transform,
            "intervals": intervals,
            "against": against,
            "rank": rank,
            "published": published,
            "leaderboard": leaderboard,
            "decimals": decimals,
            "underline": underline,
            "caption": caption,
            "label": label,
            "bare": bare,
            "cite": cite,
            "latex_caption": latex_caption,
            "notes": notes,
            "raw_p": raw_p,
        }
    )
    register(*plugin or ())
    records = read_folders(folders or (), leaderboard)
    if rename:
        known = Index.of(records, leaderboard).names
        options = replace(options, rename=dict(_old_and_new(text, known) for text in rename))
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
    elif table and report.figures:
        log.warning("A figure cannot be printed. Add --out DIR to write it.")
    if report.failed & set(table or ()):
        raise typer.Exit(1)


def _old_and_new(text: str, known: Collection[str]) -> tuple[str, str]:
    """The two names in OLD=NEW. Either may hold `=`, so OLD is the longest name that exists."""
    starts = [name for name in known if text.startswith(f"{name}=")]
    old = max(starts, key=len, default=text.rpartition("=")[0])
    new = text[len(old) + 1 :].strip()
    if not (old and new):
        raise UsageError(f"--rename takes OLD=NEW, not '{text}'.")
    return old, new
