"""One renderer for each format."""

from collections.abc import Callable

from zerog_bench.reporting.formats.latex import to_latex
from zerog_bench.reporting.formats.plain import to_csv, to_markdown, to_text
from zerog_bench.reporting.formats.printing import PrintedTable

RENDERERS: dict[str, Callable[[PrintedTable], str]] = {
    "text": to_text,
    "markdown": to_markdown,
    "latex": to_latex,
    "csv": to_csv,
}
