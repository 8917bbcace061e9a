"""Rebuilds the docs' tables and figures from results/open: `python docs/refresh.py`.

A block starts with a comment that holds the options of `zerog-bench tables results/open`, and ends
with `<!-- end -->`. Whatever stands between the two is replaced.
"""

import io
import re
import shlex
from contextlib import redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from zerog_bench.cli import main
from zerog_bench.reporting.formats.plain import escape_markdown
from zerog_bench.storage import digest

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results" / "open"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- tables (.*?) -->\n).*?^(<!-- end -->)$", re.MULTILINE | re.DOTALL)


def refreshed(page: Path, results: Path = RESULTS) -> dict[Path, bytes]:
    """The page and its figures, as the records would have them."""
    files = {}

    def block(match: re.Match[str]) -> str:
        with TemporaryDirectory() as out:
            content = _tables(results, *shlex.split(match[2]), "--out", out)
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
            raise SystemExit(f"{page.name}: no table or figure comes of {match[2]}")
        return f"{match[1]}\n{content}\n{match[3]}"

    text = BLOCK.sub(block, page.read_text(encoding="utf-8"))
    return files | {page: text.encode()}


def _tables(results: Path, *options: str) -> str:
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main(["tables", str(results), "--format", "markdown", *options])
    return printed.getvalue()


def _digest(results: Path) -> str:
    return digest([path.read_text(encoding="utf-8") for path in sorted(results.glob("records/*"))])


if __name__ == "__main__":
    for page in PAGES:
        for path, content in refreshed(page).items():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
