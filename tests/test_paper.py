"""The whole paper, from downloads on loopback to compiled tables, on small files."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from zerog_bench.models.encoder.model_files import DEFAULT_ENCODER

pytestmark = pytest.mark.debug

TRAINED = ("zerog", "ofa", "dgi", "graphcl", "graphmae", "gcn", "gat")
SMALL = " ".join(
    [
        "--out out --set max_tokens=8 --set zerog.subgraphs_per_step=1 --set zerog.max_steps=1",
        "--set ofa.width=16 --set ofa.batch_size=8 --set ofa.nodes_per_hop=5",
        *(f"--set {method}.max_steps=2" for method in TRAINED[1:]),
        *(f"--set {owner}encoder={DEFAULT_ENCODER}" for owner in ("", "bert.", "roberta.", "e5.")),
    ]
)
TABLES = {
    "datasets",
    "leaderboard",
    "in-domain",
    "cross-domain",
    "ablations",
    "sensitivity",
    "parameters",
    "timing",
    "timing-cross-domain",
    "efficiency",
    "published",
    "published-cross-domain",
}


@pytest.mark.usefixtures("workdir", "upstream")
def test_the_paper_goes_through_every_cell_table_and_figure(cli):
    outcome = cli(f"run paper {SMALL}")
    assert outcome.status == 0, outcome.err
    results = pd.read_csv("out/results.csv")
    assert (len(results), results.method.nunique(), set(results.status)) == (95, 16, {"ok"})
    assert results.accuracy.between(0, 100).all()
    assert cli(f"run sensitivity --target p-home {SMALL}").status == 0
    assert cli(f"tsne cora --out out/tables/tsne --set encoder={DEFAULT_ENCODER}").status == 0

    folder = Path("out/tables")
    for suffix in ("txt", "md", "csv", "tex"):
        assert all((folder / f"{table}.{suffix}").exists() for table in TABLES)
    for figure in ("sensitivity-figure", "efficiency-figure", "tsne"):
        assert (folder / f"{figure}.png").read_bytes().startswith(b"\x89PNG")
        assert b"/Type3" not in (folder / f"{figure}.pdf").read_bytes()

    if not shutil.which("pdflatex"):
        pytest.skip("compiling the tables needs pdflatex")
    body = "".join(rf"\input{{{table}}}\clearpage" for table in sorted(TABLES))
    for layout in ("onecolumn", "twocolumn"):
        preamble = rf"\documentclass[{layout}]{{article}}\usepackage{{booktabs,graphicx}}"
        (folder / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
        command = ["pdflatex", "-interaction=nonstopmode", f"-jobname={layout}", "paper.tex"]
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout
        assert "Overfull" not in done.stdout


@pytest.mark.usefixtures("workdir")
def test_a_download_that_fails_skips_its_own_cells_only(cli, upstream, tiny_encoder):
    del upstream.files["pubmed.pt"]
    methods = "--method sbert --method zerog --set zerog.max_steps=1"
    outcome = cli(f"run paper --out out --target cora {methods} --set encoder={tiny_encoder}")
    states = pd.read_csv("out/results.csv", keep_default_na=False).set_index("sources").status
    assert outcome.status == 1
    assert states.to_dict() == {
        "": "ok",
        "citeseer+ogbn-arxiv+pubmed": "skipped",
        "p-home+p-tech": "ok",
    }
    assert "pubmed.pt" in outcome.err
    assert (cli("data fetch cora").status, cli("data fetch pubmed").status) == (0, 1)
    assert "homophily" in cli("data show cora").out.lower()
