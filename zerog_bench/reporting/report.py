"""Runs the table plugins, and turns what they return into text and files."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from zerog_bench.errors import unknown
from zerog_bench.plugins.registry import registry
from zerog_bench.plugins.specs import TableSpec, resolve
from zerog_bench.reporting import page
from zerog_bench.reporting.figure import Figure
from zerog_bench.reporting.formats.latex import bibliography, citation_keys, file_stem
from zerog_bench.reporting.options import PAGE, SUFFIXES, Options
from zerog_bench.reporting.results import Results
from zerog_bench.reporting.table import Table
from zerog_bench.reporting.task_tables import score_table, transform_table
from zerog_bench.results.merging import read_folders
from zerog_bench.results.record import DEFAULT_TASK
from zerog_bench.system.outputs import write_outputs
from zerog_bench.system.secrets import redact

log = logging.getLogger(__name__)

BIBLIOGRAPHY = "zerog-bench.bib"
_FIGURE_SUFFIXES = ("pdf", "png", "caption.txt")


@dataclass
class Report:
    """What the table plugins made of some results."""

    results: Results
    tables: dict[str, Table] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)
    board: Results | None = None
    """What the leaderboard is of, where that is more than `results`."""

    @classmethod
    def of(cls, results: Results) -> "Report":
        """Builds the tables and figures that the options ask for. One that raises is left out."""
        report, options = cls(results), results.options
        for name, source in _asked_for(results).items():
            with report._guard(name):
                built = resolve(source.build)(results) if isinstance(source, TableSpec) else source
                if isinstance(built, Table):
                    report.tables[name] = replace(built, name=name, options=options)
                elif isinstance(built, Figure):
                    report.figures[name] = built
                elif built is not None:
                    raise TypeError(f"it returned a {type(built).__name__}, not a Table or Figure")
                elif name in options.tables:
                    tasks = " or ".join(dict.fromkeys(row.task[0] for row in results.known_rows))
                    hint = f" Try --task {tasks}." if tasks and not results.all_rows else ""
                    log.warning("These records hold nothing for the table '%s'.%s", name, hint)
        if targets := ", ".join(results.unshown_targets()):
            log.warning(
                "No table shows the figures quoted for %s. They stand in the leaderboard, "
                "in-domain and cross-domain tables of zero-shot accuracy, under a target that "
                "was run. Check the names, and the tables and columns that you chose.",
                targets,
            )
        for row in (*results.rows, *results.grid_rows) if options.cite else ():
            if row.listing.citation and not citation_keys(row.listing.citation):
                log.warning(
                    "%s is not cited: its citation is no BibTeX entry with a key.", row.name
                )
        return report

    def rendered(self, format: str) -> dict[str, str]:
        """The tables in one format, by name."""
        texts = {}
        for name, table in self.tables.items():
            with self._guard(name):
                texts[name] = table.render(format)
        return texts

    def page(self) -> str:
        """All of the report as HTML."""
        boards, asked = [], self.results.options.tables
        if not asked or "leaderboard" in asked:
            with self._guard("leaderboard"):
                boards = page.boards_of(self.board or self.results)
        # Text that cannot be printed cannot be put on the page either.
        tables = {n: self.tables[n] for n in self.rendered("markdown") if n != "leaderboard"}
        figures = {n: (self.figures[n].caption, files["png"]) for n, files in self._drawn.items()}
        return page.to_page(boards, tables, figures)

    @cached_property
    def _drawn(self) -> dict[str, dict[str, bytes]]:
        """Each figure's files, by their endings."""
        drawn = {}
        for name, figure in self.figures.items():
            with self._guard(name):
                files = {format: figure.render(format) for format in ("pdf", "png")}
                drawn[name] = files | {"caption.txt": f"{figure.caption}\n".encode()}
        return drawn

    def write(self, folder: Path, format: str | None = None) -> None:
        """Write the tables, the figures and the .bib file, in place of their earlier versions.

        By default the tables come in every format, and all of them together also as the page.
        """
        formats = [one for one in SUFFIXES if format in (None, one)]
        files = {
            f"{file_stem(name)}.{SUFFIXES[one]}": text.encode()
            for one in formats
            for name, text in self.rendered(one).items()
        }
        for name, drawn in self._drawn.items() if formats else ():
            files |= {f"{file_stem(name)}.{suffix}": content for suffix, content in drawn.items()}
        if format == PAGE or not (format or self.results.options.tables):
            files[page.FILE] = self.page().encode(errors="replace")
        citations = [line.citation for table in self.tables.values() for line in table.lines]
        citations += [c for table in self.tables.values() for c in table.graph_citations.values()]
        citations += [record.listing.citation for record in self.results.records]
        if (earlier := folder / BIBLIOGRAPHY).is_file():  # Earlier exports may still cite these.
            citations.insert(0, earlier.read_text(encoding="utf-8", errors="replace"))
        if "latex" in formats and (entries := bibliography(citations)):
            files[BIBLIOGRAPHY] = entries.encode()

        stems = {file_stem(name) for name in self.results.options.tables}
        suffixes = {*(SUFFIXES[one] for one in formats), *(_FIGURE_SUFFIXES if formats else ())}

        def covers(file: str) -> bool:
            stem, _, suffix = file.partition(".")
            return suffix in suffixes and (stem in stems or not stems)

        write_outputs(folder, files, covers)

    @contextmanager
    def _guard(self, name: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            if name not in self.failed:
                cause = redact(f"{type(error).__name__}: {error}")
                log.warning("The table '%s' failed and is left out. %s", name, cause)
            self.failed.add(name)


def _asked_for(results: Results) -> dict[str, TableSpec | Table]:
    """The plugins and the tasks' tables that are asked for. A task's name means all its tables."""
    specs, asked = registry().tables.specs, results.options.tables
    known: dict[str, TableSpec | Table] = {
        n: s for n, s in specs.items() if asked or not s.on_request
    }
    of_tasks: dict[str, list[str]] = {}
    if not asked or not specs.keys() >= set(asked):
        for view in (view for view in results.of_each_task() if view.task_name != DEFAULT_TASK):
            stem = view.task_name + (f"-{view.shots}" if view.shots else "")
            for name, build in {stem: score_table, f"{stem}-robustness": transform_table}.items():
                if table := build(view):
                    name += "-task" if name in specs else ""
                    known[name] = table
                    of_tasks.setdefault(view.task_name, []).append(name)
    names = []
    for name in asked or known:
        if name not in known and name not in of_tasks:
            raise unknown("table", name, known)
        names += [name] if name in known else of_tasks[name]
    return {name: known[name] for name in names}


def build_tables(*folders: str | Path, **options: Any) -> dict[str, Table]:
    """Builds tables from stored results.

    Args:
        folders: Results folders, which are merged. With `leaderboard=True` there need be none.
        options: The fields of `Options`, such as `tables=["in-domain"]` or `macro_f1=True`.

    Returns:
        The tables by name, without those for which the records hold nothing.
    """
    return _report(folders, options).tables


def build_figures(*folders: str | Path, **options: Any) -> dict[str, Figure]:
    """The figures of `folders` by name. The `options` are those of `build_tables`."""
    return _report(folders, options).figures


def _report(folders: Sequence[str | Path], keywords: dict[str, Any]) -> Report:
    options = Options.of(keywords)
    return Report.of(Results.of(read_folders(folders, options.leaderboard), options))
