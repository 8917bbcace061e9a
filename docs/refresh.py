"""Rebuilds the docs' tables and figures: `python docs/refresh.py`.

A block starts with a comment and ends with `<!-- end -->`, and what stands between is replaced.
`<!-- tables OPTIONS -->` gives what `zerog-bench tables --leaderboard OPTIONS` prints.
`<!-- datasets -->` and `<!-- downloads -->` are made from the datasets' declarations, and
`<!-- settings METHOD... -->` from those methods' settings.
"""

import io
import json
import re
import shlex
from contextlib import redirect_stdout, suppress
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.filesize import decimal

from zerog_bench import HubFile
from zerog_bench.cli import main
from zerog_bench.plugins.registry import registry
from zerog_bench.reporting.formats.plain import escape_markdown
from zerog_bench.results.published import FOLDER
from zerog_bench.system.files import digest
from zerog_datasets import DOWNLOADED

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^(<!-- (tables|datasets|downloads|settings)(.*?) -->\n).*?^(<!-- end -->)$",
    re.MULTILINE | re.DOTALL,
)


def refreshed(page: Path, results: Path = FOLDER) -> dict[Path, bytes]:
    """The page and its figures, as the records would have them."""
    files = {}

    def tables(options: str) -> str:
        with TemporaryDirectory() as out:
            content = _tables(results, *shlex.split(options), "--out", out)
            for picture in Path(out).glob("*.png"):
                path = ROOT / "docs" / "figures" / picture.name
                files[path] = picture.read_bytes()
                caption = picture.with_suffix(".caption.txt").read_text(encoding="utf-8")
                link = path.relative_to(page.parent).as_posix()
                # A picture's bytes change with matplotlib's version, so it is dated by its records.
                content = (
                    f"![{picture.stem}]({link})\n\n{escape_markdown(caption)}\n\n"
                    f"<!-- drawn from the records {_digest(results)} -->\n"
                )
        if not content:
            raise SystemExit(f"{page.name}: no table or figure comes of {options}")
        return content

    def block(match: re.Match[str]) -> str:
        start, kind, options, end = match.groups()
        content = tables(options) if kind == "tables" else f"{DECLARED[kind](*options.split())}\n"
        return f"{start}\n{content}\n{end}"

    text = BLOCK.sub(block, page.read_text(encoding="utf-8"))
    return files | {page: text.encode()}


def _tables(results: Path, *options: str) -> str:
    source = "--leaderboard" if results == FOLDER else str(results)
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main(["tables", source, "--format", "markdown", *options])
    return printed.getvalue()


def _digest(results: Path) -> str:
    return digest([path.read_text(encoding="utf-8") for path in sorted(results.glob("records/*"))])


def _datasets() -> str:
    rows = []
    for spec in DOWNLOADED:
        expected = spec.expected
        check = (
            "content" if expected.content else "class sizes" if expected.class_sizes else "counts"
        )
        sizes = f"{expected.nodes:,}", str(expected.classes)
        rows.append(
            [
                f"`{spec.name}`",
                spec.display_name,
                spec.domain,
                *sizes,
                check,
                spec.credit,
                spec.licence,
            ]
        )
    return _markdown(
        ["name", "in papers", "domain", "nodes", "classes", "check", "credit", "licence"], rows
    )


def _downloads() -> str:
    rows = []
    files = {s.name: [*s.files, *(replies.file for replies in s.replies)] for s in DOWNLOADED}
    for name, file in {file.name: file for own in files.values() for file in own}.items():
        users = [f"`{user}`" for user, own in files.items() if name in (f.name for f in own)]
        address = file.source
        if isinstance(address, HubFile):
            repository, path, revision = astuple(address)
            address = f"https://huggingface.co/datasets/{repository}/resolve/{revision}/{path}"
        size = f"{'' if file.sha256 else 'about '}{decimal(file.size)}" if file.size else "unknown"
        rows.append(
            [f"[`{name}`]({address})", ", ".join(users), size, "yes" if file.sha256 else "no"]
        )
    return _markdown(["file", "for", "size", "SHA-256 pinned"], rows)


def _settings(*methods: str) -> str:
    declared = [registry().methods[method].settings.model_fields for method in methods]
    rows = []
    for name in dict.fromkeys(name for fields in declared for name in fields):
        defaults = [_spell(fields[name].default) if name in fields else "" for fields in declared]
        meaning = next(fields[name].description for fields in declared if name in fields)
        rows.append([f"`{name}`", *defaults, meaning])
    columns = [f"`{method}`" for method in methods] if len(methods) > 1 else ["default"]
    return _markdown(["setting", *columns, "meaning"], rows)


def _spell(value: object) -> str:
    return "none" if value in (None, {}, "") else f"`{json.dumps(value)}`"


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


DECLARED = {"datasets": _datasets, "downloads": _downloads, "settings": _settings}

if __name__ == "__main__":
    for page in PAGES:
        for path, content in refreshed(page).items():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
