"""From stored records to frames, tables and figures: the public API of table plugins.

`Results` sorts the records of one task into rows and columns. A plugin turns the `Runs` of
each row and column into an `Entry` of a `Table`, which one of the `formats` renders.
"""

from zerog_bench.reporting.after_run import write_report
from zerog_bench.reporting.captions import (
    conditions,
    correction,
    described,
    metric_title,
    overlaps,
    sources,
    sources_note,
)
from zerog_bench.reporting.choices import chosen_rows
from zerog_bench.reporting.columns import Column
from zerog_bench.reporting.comparison import across_targets, why_incomparable
from zerog_bench.reporting.figure import Figure, figure_text
from zerog_bench.reporting.lines import row_line
from zerog_bench.reporting.options import Options
from zerog_bench.reporting.parts import Entry, Heading, Line, Note
from zerog_bench.reporting.quotes import Quote
from zerog_bench.reporting.report import build_figures, build_tables
from zerog_bench.reporting.results import Results
from zerog_bench.reporting.rows import Row, by_block, spell_settings
from zerog_bench.reporting.runs import Runs
from zerog_bench.reporting.scores import Detail, accuracy_table
from zerog_bench.reporting.table import Table
from zerog_bench.reporting.task_tables import transform_table
from zerog_bench.results.frame import load_results, results_frame
from zerog_bench.results.record import NodeResults

__all__ = [
    "Column",
    "Detail",
    "Entry",
    "Figure",
    "Heading",
    "Line",
    "NodeResults",
    "Note",
    "Options",
    "Quote",
    "Results",
    "Row",
    "Runs",
    "Table",
    "accuracy_table",
    "across_targets",
    "build_figures",
    "build_tables",
    "by_block",
    "chosen_rows",
    "conditions",
    "correction",
    "described",
    "figure_text",
    "load_results",
    "metric_title",
    "overlaps",
    "results_frame",
    "row_line",
    "sources",
    "sources_note",
    "spell_settings",
    "transform_table",
    "why_incomparable",
    "write_report",
]
