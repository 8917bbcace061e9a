"""docs/guide.md, followed in a shell, with an environment that its `pip install` may change."""

import os
import re
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

import zerog_bench

GUIDE = (Path(__file__).parents[1] / "docs" / "guide.md").read_text("utf-8")
PRELUDE = """
set -e
zerog-bench() { python -m zerog_bench "$@"; }
pip() { python -m pip "$@" --no-deps --no-build-isolation --no-index; }
"""


@pytest.mark.skipif(not shutil.which("bibtex"), reason="needs pdflatex and bibtex")
def test_the_guide_leads_to_a_paper_that_a_co_author_can_repeat(real_upstream, tmp_path):
    own, author, co_author = (tmp_path / name for name in ("venv", "author", "co-author"))
    venv.create(own, symlinks=True)
    ours = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    (next(own.glob("lib/*/site-packages")) / "ours.pth").write_text(ours)
    environment = os.environ | {"PATH": f"{own / 'bin'}:{os.environ['PATH']}"}
    environment["ZEROG_BENCH_DATA"] = str(tmp_path / "data")

    def shell(commands, folder):
        done = subprocess.run(
            ["bash", "-c", PRELUDE + commands],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Warning:" not in done.stderr
        return done.stderr

    *steps, (_, repeating) = re.findall(r"```(\w+)\n(.*?)```", GUIDE, re.DOTALL)
    author.mkdir()
    said = []
    for language, text in steps:
        if language == "sh":
            said.append(shell(text, author))
        else:
            (author / text.split()[1]).write_text(text, encoding="utf-8")
    three_commands, leak = said[1:3]
    assert (three_commands.count("fit is saved"), three_commands.count("Reusing the fit")) == (1, 2)
    assert "'amazon-toys', a source of the fit" in leak
    results = zerog_bench.load_results(author / "first")
    assert (set(results.target), len(results), results.fit.nunique()) == (
        {"amazon-beauty", "webkb-texas"},
        3,
        1,
    )
    assert (author / "first" / "tables" / "curves.png").exists()
    log = (author / "paper.log").read_text("latin-1")
    assert "Output written on paper.pdf" in log
    assert not re.search("undefined|Overfull", log)
    table = (author / "tables" / "in-domain.tex").read_text()
    assert all(row in table for row in (r"{\ours}", "TF-IDF", "ZeroG"))

    co_author.mkdir()
    shutil.move(author / "study.tar.gz", co_author)
    author.rename(tmp_path / "gone")
    said = shell(repeating, co_author)
    assert re.findall(r"(\d) of 2 cells to run", said) == ["0", "2"]
    first, again = (zerog_bench.load_results(co_author / "results" / n) for n in ("study", "again"))
    assert list(first.accuracy[first.method != "TF-IDF"]) == list(again.accuracy)
