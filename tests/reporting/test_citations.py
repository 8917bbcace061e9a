import shutil
import subprocess

import pytest


def test_cite_credits_the_graphs_and_bibtex_accepts_the_entries(cli, workdir):
    assert (
        cli("tables --leaderboard --cite --out out --table leaderboard --table datasets").status
        == 0
    )
    out, cora = (
        workdir / "out",
        r"Cora~\cite{mccallum2000automating,sen2008collective,li2024glbench}",
    )
    assert cora in (out / "leaderboard.tex").read_text()
    assert r"\cite{huang2023llms}" in (out / "datasets.tex").read_text()
    assert (out / "zerog-bench.bib").read_text().count("{sen2008collective,") == 1

    if not shutil.which("bibtex"):
        pytest.skip("compiling the citations needs bibtex")
    (out / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{leaderboard}"
        r"\input{datasets}\bibliographystyle{plain}\bibliography{zerog-bench}\end{document}"
    )
    latex = ["pdflatex", "-interaction=nonstopmode", "paper"]
    for command in (latex, ["bibtex", "paper"], latex, latex):
        done = subprocess.run(command, cwd=out, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout
    assert "undefined" not in done.stdout
    assert "Overfull" not in done.stdout


def test_another_graph_under_a_datasets_name_is_not_cited_as_that_dataset(record, table_of):
    table = table_of("in-domain", [record(target="cora", sources=("pubmed",))], cite=True)
    assert list(table.graph_citations) == ["Pubmed"]
