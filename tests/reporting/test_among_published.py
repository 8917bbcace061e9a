"""A user's results among the published ones."""

import shutil
import subprocess
from datetime import timedelta

import pytest

from zerog_bench import build_tables, load_results
from zerog_bench.results.published import published_records
from zerog_bench.results.record import Split

SBERT = "sbert (all-MiniLM-L6-v2)"
BEAUTY = "amazon-beauty"


@pytest.fixture(scope="module")
def published():
    return published_records()


@pytest.fixture(scope="module")
def plain():
    return build_tables(leaderboard=True, tables="leaderboard")["leaderboard"]


@pytest.fixture
def find(published):
    """The published records of a method's main row on a target."""
    return lambda method, target: [
        record
        for record in published
        if (record.cell.method, record.cell.target) == (method, target)
        and record.cell.encoder.endswith("all-MiniLM-L6-v2")
        and record.cell.task == "zero-shot"
        and not (record.listing.grid or record.cell.transform)
    ]


@pytest.fixture
def leaderboard(folder_of):
    def build(*records):
        return build_tables(folder_of(*records), leaderboard=True, tables="leaderboard")[
            "leaderboard"
        ]

    return build


def changed(record, **parts):
    """A copy, in which a dict changes the fields of the part that it is given for."""
    update = {
        name: getattr(record, name).model_copy(update=value) if isinstance(value, dict) else value
        for name, value in parts.items()
    }
    return record.model_copy(update=update)


def with_scores_of(record, other, **fingerprint):
    """A rerun with another result, which finished before the published one."""
    rerun = changed(record, fingerprint=fingerprint, finished=record.finished - timedelta(days=9))
    return rerun.model_copy(update={"scores": other.scores, "correct": other.correct})


def test_the_published_results_need_no_folder(cli, workdir, published):
    outcome = cli("tables --leaderboard --table leaderboard --rename bert=BERT-base")
    assert (outcome.status, outcome.err) == (0, "")
    assert "BERT-base" in outcome.out
    assert len(load_results(leaderboard=True)) == len(published)
    assert "--leaderboard" in cli("tables").err
    assert "--leaderboard" in cli("tables results/open").err


def test_a_new_method_stands_after_the_published_zero_shot_rows(find, folder_of):
    (sbert,) = find("sbert", "cora")
    mine = changed(sbert, cell={"method": "mine"}, listing={"label": "mine", "position": 0})
    table = build_tables(folder_of(mine), leaderboard=True, tables="in-domain")["in-domain"]
    assert [line.name for line in table.lines if not line.block][-1] == "mine"


@pytest.mark.parametrize("fingerprint", [{}, {"code": "edited"}, {"precision": "fp32"}])
def test_the_users_rerun_is_shown_in_place_of_the_published_cell(
    find, leaderboard, plain, fingerprint
):
    (sbert,), (attune,) = find("sbert", "cora"), find("attune", "cora")
    table = leaderboard(with_scores_of(sbert, attune, **fingerprint))
    assert table.frame.loc[SBERT, "cora"] == attune.scores["test"].accuracy
    assert table.frame.loc[SBERT, "citeseer"] == plain.frame.loc[SBERT, "citeseer"]
    assert "Measured here: Sentence-BERT (all-MiniLM-L6-v2) on Cora." in table.conditions


def test_a_rerun_seed_joins_the_published_seeds_only_if_it_is_comparable(find, leaderboard):
    first, *others = (r for r in find("zerog", BEAUTY) if r.cell.sources == ("amazon-toys",))
    (sbert,) = find("sbert", BEAUTY)
    accuracies = [record.scores["test"].accuracy for record in (sbert, *others)]
    same = leaderboard(with_scores_of(first, sbert))
    edited = leaderboard(with_scores_of(first, sbert, code="edited"))
    assert same.frame.loc["zerog", BEAUTY] == pytest.approx(sum(accuracies) / 3)
    assert edited.frame.loc["zerog", BEAUTY] == accuracies[0]
    assert "Measured here: ZeroG on Amazon Beauty (1 of 3 seeds)." in same.conditions
    assert "Measured here: ZeroG on Amazon Beauty." in edited.conditions


def test_a_rerun_with_a_setting_that_is_newer_than_the_published_row_joins_it(
    find, leaderboard, plain
):
    (sbert,), (attune,) = find("sbert", "cora"), find("attune", "cora")
    newer = changed(sbert, cell={"settings": sbert.cell.settings | {"added": 1}})
    table = leaderboard(with_scores_of(newer, attune, code="edited"))
    assert set(table.frame.index) == set(plain.frame.index)
    assert table.frame.loc[SBERT, "cora"] == attune.scores["test"].accuracy


def test_a_failed_rerun_leaves_the_published_cell(find, leaderboard, plain):
    table = leaderboard(changed(*find("sbert", "cora"), status="failed"))
    assert table.frame.equals(plain.frame)
    assert "All numbers are from zerog-bench's leaderboard." in table.conditions


def test_other_targets_and_splits_cost_no_row_its_mean(find, record, leaderboard, plain):
    elsewhere = (Split(sources=("pubmed",), kind="in-domain"),)
    (sbert,) = find("sbert", "cora")
    table = leaderboard(
        record("mine", target="elsewhere", sources=("p-home",), listing={"scope": "test"}),
        changed(sbert, listing={"splits": (*sbert.listing.splits, *elsewhere)}),
    )
    assert table.frame.equals(plain.frame)
    assert "no results for them: Cora from other sources, elsewhere." in table.notes[0]


@pytest.mark.parametrize("unlike", ["graph", "nodes"])
def test_a_row_that_is_not_comparable_costs_no_row_its_mean(find, leaderboard, plain, unlike):
    (sbert,) = find("sbert", "cora")
    mine = changed(
        sbert, cell={"method": "mine"}, listing={"label": "mine", "display_name": "Mine"}
    )
    if unlike == "graph":
        mine = changed(mine, fingerprint={"data": {"cora": "another copy"}})
    else:
        mine = mine.model_copy(update={"scores": {"test": sbert.scores["all"]}})
    table = leaderboard(mine)
    assert table.frame.equals(plain.frame)
    assert "are not the leaderboard's: Mine." in table.notes[0]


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
