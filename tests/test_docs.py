"""The examples in the docs run as they stand."""

import re
from pathlib import Path

import numpy as np
import pytest

import zerog_bench
from zerog_bench.results.store import Store

ROOT = Path(__file__).parents[1]
RUN = "run --out out --source alpha --target beta"

pytestmark = pytest.mark.usefixtures("workdir")


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def examples(workdir):
    """Saves the plugin guide's files under the names in their first lines."""
    for block in blocks("plugins.md", "(?:python|toml)"):
        Path(block.splitlines()[0].removeprefix("# ")).write_text(block, encoding="utf-8")


@pytest.mark.usefixtures("examples")
def test_the_method_that_trains(cli):
    assert [cli("check metric --plugin metric.py").out] == blocks("plugins.md", "text")
    assert cli(f"{RUN} --plugin metric.py --method metric --set metric.max_steps=5").status == 0
    (row,) = zerog_bench.load_results("out").itertuples()
    assert (row.accuracy > 80, row.capped, row.trainable_parameters) == (True, True, 384)


@pytest.mark.usefixtures("examples")
@pytest.mark.debug
def test_the_method_trained_elsewhere(cli):
    line, accuracies = f"{RUN} --plugin pretrained.py --method pretrained", []
    assert cli(line).status == 2
    for sign in (1, -1):
        np.save("weights.npy", sign * np.eye(384))
        assert cli(line).status == 0
        accuracies.append(zerog_bench.load_results("out").accuracy.item())
    assert accuracies[0] > 80 > 20 > accuracies[1]


@pytest.mark.usefixtures("examples", "real_upstream")
@pytest.mark.debug
def test_the_method_that_calls_a_language_model(cli):
    assert cli("check ask --plugin ask.py").status == 0
    line = "run --out out --plugin ask.py --method ask --target cora"
    assert cli(f"{line} --set ask.model=recorded:gpt-4o").status == 0
    assert zerog_bench.load_results("out").accuracy.item() == pytest.approx(68.7, abs=0.1)


@pytest.mark.usefixtures("examples")
@pytest.mark.debug
def test_the_dataset_and_its_suite(cli):
    assert cli("run karate-suite --plugin karate.py").status == 0
    results = zerog_bench.load_results("results/karate-suite")
    assert (list(results.status), list(results.scored_nodes)) == (["ok", "ok"], [34, 34])


@pytest.mark.debug
def test_the_task_and_transform_of_your_own_run_and_get_their_tables(cli):
    Path("retrieval.py").write_text(*blocks("tasks.md", "python"))
    own = "--plugin retrieval.py --task retrieval"
    outcome = cli(f"{RUN} {own} --transform blank=0.5 --transform none --method sbert")
    assert (outcome.status, "Precision at 5 (%)" in outcome.out) == (0, True)
    plain, blanked = zerog_bench.load_results("out").score
    assert plain > 95 > 70 > blanked
    assert cli(f"check sbert {own}").status == 0
    # The command has forgotten the plugin by now.
    assert f"{plain:.2f}" in cli("tables out --table retrieval --format latex").out
    assert f"{blanked:.2f}" in Path("out/tables/retrieval-robustness.md").read_text()


def test_the_suite_of_your_own(cli):
    Path("mine.toml").write_text(*blocks("suites.md", "toml"))
    # Three seeds of zerog, of rank 8 and of four values of λ, which share zerog's fit.
    plan = zerog_bench.run("mine.toml", dry_run=True)
    assert (sum(plan.method == "zerog"), plan.fit.nunique()) == (3 * 6, 3 * 2)


def test_the_notebook_example():
    names = {}
    (code,) = blocks("fits.md", "python")
    exec(code.replace("networkx", "beta").replace("scipy", "alpha"), names)
    graph, (record,) = names["graph"], Store(Path("demo")).records()
    assert names["vectors"].shape == (graph.num_nodes, 384)
    assert names["scores"].argmax(1).tolist() == record.predicted_classes().tolist()


def test_the_outside_script_gets_its_row_by_the_command_and_from_python(cli):
    Path("toy.toml").write_text('splits = [{ target = "beta", sources = ["alpha", "gamma"] }]')
    script, from_python = blocks("outside-code.md", "python")
    code = f"{script}\n{from_python}".replace('"open"', '"toy.toml"').replace("cora", "beta")
    assert cli("data export toy.toml --target beta --out graphs").status == 0
    exec(code.replace("arxiv2023", "alpha").replace("citeseer", "gamma"), {})
    assert cli("score toy.toml answers --name Again").status == 0
    results = zerog_bench.load_results("results/toy")
    assert (sorted(results.method), results.accuracy.nunique()) == (["Again", "MyModel"], 1)
    assert results.accuracy[0] > 80


def test_the_python_example(capsys):
    exec(*blocks("running.md", "python"))
    assert r"\toprule" in capsys.readouterr().out


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        path = page.parent / file if file else page
        assert path.exists()
        text = path.read_text(encoding="utf-8") if anchor else ""
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        ]
