import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from zerog_bench import MethodSpec, UsageError, read_graph, register, write_graph
from zerog_bench.planning.catalog import Catalog
from zerog_bench.planning.cells import plan_cells
from zerog_bench.planning.request import Request
from zerog_methods.supervised import GATSettings

pytestmark = [pytest.mark.usefixtures("workdir"), pytest.mark.debug]


def cells(**request):
    return [planned.cell for planned in plan_cells(Request(**request), Catalog())]


def settings_by_method(suite="paper", **settings):
    return {cell.method: cell.settings for cell in cells(suite=suite, settings=settings)}


def test_the_paper_is_planned_with_no_network_no_model_and_no_torch():
    script = """
import socket, sys
def refuse(*_): raise SystemExit("it used the network")
socket.socket.connect = socket.getaddrinfo = refuse
from zerog_bench.cli import main
for line in ("run paper --dry-run", "list", "--help"):
    try: main(line.split())
    except SystemExit as end: assert not end.code, end.code
assert "torch" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    # 12 splits × (zerog, ofa) + 5 × (4 ablations + 9 others) + 6 targets of the control. zerog
    # and ofa have 5 + 2 sets of sources each, and the four ablations 5.
    assert "95 cells (0 done), with 34 fits on sources" in done.stdout


def test_the_sensitivity_grid_has_a_cell_for_each_value_and_split():
    planned = cells(suite="sensitivity")
    assert len(planned) == (10 + 5) * 5
    assert {cell.settings["rounds"] for cell in planned} == {None, *range(1, 11)}


def test_a_target_without_a_suite_gets_none_of_quicks_budgets():
    (plain,) = cells(methods=["zerog"], sources=["alpha"], targets=["beta"])
    (short,) = cells(suite="quick", methods=["zerog"], sources=["alpha"], targets=["beta"])
    assert (plain.settings["max_steps"], plain.max_tokens) == (None, 256)
    assert short.settings["max_steps"] == 10


def test_a_target_narrows_the_suite_or_runs_without_sources():
    planned = cells(suite="paper", methods=["zerog"], targets=["wikics", "alpha"])
    assert [(cell.target, len(cell.sources)) for cell in planned] == [
        ("wikics", 4),
        ("wikics", 2),
        ("alpha", 0),
    ]


def test_a_method_that_ignores_sources_and_seed_runs_once():
    (cell,) = cells(suite="paper", methods=["sbert"], targets=["cora"], seeds=[0, 1, 2])
    assert (cell.sources, cell.seed) == ((), None)


def test_a_setting_reaches_the_variants_and_their_own_name_wins():
    found = settings_by_method(
        **{"zerog-no-norm.max_steps": "5", "zerog.max_steps": "20", "zerog.rounds": "3"}
    )
    assert [found[m]["max_steps"] for m in ("zerog", "zerog-no-prompt", "zerog-no-norm")] == [
        20,
        20,
        5,
    ]
    assert (found["zerog-untrained"]["rounds"], found["zerog-no-aggregation"]["rounds"]) == (3, 0)
    assert "max_steps" not in found["zerog-untrained"]


@pytest.mark.parametrize(
    ("name", "declared", "heads"),
    [("gat-v2", {}, 8), ("wide", {"variant_of": "gat"}, 2), ("bare", {"ablation_of": "gat"}, 2)],
)
def test_a_setting_reaches_a_variant_by_its_declaration_not_its_name(name, declared, heads):
    register(MethodSpec(name, "elsewhere:Method", GATSettings, **declared))
    (cell,) = cells(methods=[name], targets=["beta"], settings={"gat.heads": 2})
    assert cell.settings["heads"] == heads


def test_nested_empty_and_text_settings_are_read_as_typed():
    found = settings_by_method(**{"zerog.per_source.citeseer.hops": "1", "e5.prefix": "1"})
    assert found["zerog"]["per_source"]["citeseer"] == {"hops": 1, "min_classes": 2}
    assert found["e5"]["prefix"] == "1"
    assert settings_by_method("quick", **{"zerog.max_steps": "none"})["zerog"]["max_steps"] is None


def test_the_suites_encoder_never_changes_bert_roberta_or_e5():
    encoders = {c.method: c.encoder for c in cells(suite="paper", settings={"encoder": "mine"})}
    assert {m for m, encoder in encoders.items() if encoder != "mine"} == {"bert", "roberta", "e5"}


def test_a_suite_extends_another_and_finds_graphs_beside_it(workdir):
    shutil.copytree("data/alpha", "suites/local")
    Path("suites/mine.toml").write_text(
        '\ufeffextend = "quick"\r\nseeds = [4]\r\n'
        'without = ["ofa", "dgi", "graphcl", "graphmae"]\r\n'
        'splits = [{ target = "local", sources = ["beta"] }]\r\n'
        'methods = [{ name = "zerog", settings = { rounds = 2 } },\r\n'
        '           { name = "zerog", label = "long", settings = { max_steps = 99 } }]\r\n',
        encoding="utf-8",
    )
    planned = cells(suite="suites/mine.toml")
    trained = [(c.settings["rounds"], c.settings["max_steps"]) for c in planned if c.sources]
    assert trained == [(2, 10), (None, 99)]
    assert {(c.target, c.seed) for c in planned} == {("local", 4), ("local", None)}
    assert {c.method for c in planned} == {"sbert", "zerog-untrained", "zerog", "attune"}


SIX_SPLITS = """
splits = [
    { target = "data/alpha", sources = ["beta"] },
    { target = "data/alpha", sources = ["gamma"] },
    { target = "data/alpha", sources = ["beta", "gamma"] },
    { target = "beta", sources = ["data/alpha"] },
    { target = "beta", sources = ["gamma"] },
    { target = "gamma", sources = ["data/alpha"] },
]
"""


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('targets = ["beta", "gamma"]', ["alpha>beta", "gamma>beta", "alpha>gamma"]),
        ('sources = ["alpha", "beta"]', ["beta>alpha", "alpha>beta", "alpha>gamma"]),
        ('sources = ["gamma"], targets = ["alpha"]', ["gamma>alpha"]),
    ],
)
def test_an_entry_may_keep_to_some_splits(keys, expected):
    Path("some.toml").write_text(f'{SIX_SPLITS}methods = [{{ name = "zerog", {keys} }}]')
    assert [f"{'+'.join(c.sources)}>{c.target}" for c in cells(suite="some.toml")] == expected


@pytest.mark.parametrize(("key", "role"), [("targets", "target"), ("sources", "source")])
def test_a_misspelt_graph_in_an_entry_is_refused(key, role):
    Path("some.toml").write_text(f'{SIX_SPLITS}methods = [{{ name = "zerog", {key} = ["bta"] }}]')
    with pytest.raises(UsageError, match=f"Unknown {role} 'bta'. Did you mean 'beta'"):
        cells(suite="some.toml")


def test_an_entrys_seeds_replace_the_suites_and_yield_to_the_commands():
    entries = '[{ name = "zerog", seeds = [1, 2] }, { name = "ofa" }]'
    Path("some.toml").write_text(f"{SIX_SPLITS}seeds = [7]\nmethods = {entries}")

    def seeds(**request):
        return [(c.method, c.seed) for c in cells(suite="some.toml", targets=["gamma"], **request)]

    assert seeds() == [("zerog", 1), ("zerog", 2), ("ofa", 7)]
    assert seeds(seeds=[3]) == [("zerog", 3), ("ofa", 3)]


def test_an_added_entry_stands_after_the_others_of_its_method():
    Path("base.toml").write_text(
        f'{SIX_SPLITS}methods = [{{ name = "zerog" }}, {{ name = "ofa" }}]'
    )
    added = '[{ name = "dgi" }, { name = "zerog", label = "short", settings = { max_steps = 1 } }]'
    Path("more.toml").write_text(f'extend = "base.toml"\nmethods = {added}')
    planned = plan_cells(Request(suite="more.toml", targets=["gamma"]), Catalog())
    assert [cell.listing.label for cell in planned] == ["zerog", "short", "ofa", "dgi"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = [1]", "Did you mean 'seeds'"),
        ('methods = [{ name = "zerog", setting = {} }]', "Did you mean 'settings'"),
        ('splits = [{ sources = ["alpha"] }]', "splits.1.target is missing"),
        ('extend = "s.toml"', "extends itself"),
        ('extend = "papr"', "Did you mean 'paper'"),
        ('extend = "quick"\n[settings.zerog]\nhop = 1', "Did you mean 'hops'"),
        ("seeds = [", "cannot be read"),
        ("", "nothing to run"),
    ],
)
def test_a_faulty_suite_is_explained(text, message):
    Path("s.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        cells(suite="s.toml")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method zerogg", "Did you mean 'zerog'"),
        ("--target betta", "Did you mean 'beta'"),
        ("--source citeser", "Did you mean 'citeseer'"),
        ("--set zerog.max_step=3", "Did you mean 'max_steps'"),
        ("--set zerg.max_steps=3", "Did you mean 'zerog'"),
        ("--set max_steps=3", "zerog.max_steps"),
        ("--set encodr=x", "Did you mean 'encoder'"),
        ("--set zerog.max_steps=0", "greater than or equal to 1"),
        ("--set zerog.max_steps", "KEY=VALUE"),
        ("--method zerog --set zerog.per_source.alpa.hops=1", "Did you mean 'alpha'"),
        ("--set zerog-no-norm.normalise=true", "is defined by normalise"),
        ("--set encoder=./nowhere", "neither a folder nor"),
        ("--set sbert.encoder=./nowhere", "neither a folder nor"),
        ("--device cuda:99", "'cuda:99' is missing"),
        ("--device gpu", "Unknown device"),
        ("--source beta", "among its own sources"),
        ("--source renamed", "100% of its scored nodes have their text in 'renamed'"),
        ("--source nearly", "have their text in 'nearly'"),
        ("--source gamma", "both here and in the data folder"),
        ("--source ./other/alpha", "Two graphs are named 'alpha'"),
        ("--target unlabelled", "zerog-bench predict"),
        ("--seed -1", "Seeds run from 0"),
        ("--gpus 2", "--executor slurm"),
        ("qick", "Did you mean 'quick'"),
    ],
)
def test_bad_input_gets_one_message_and_exit_2_before_any_cell(
    cli, tiny_encoder, arguments, message
):
    beta = read_graph("data/beta")
    write_graph(replace(beta, texts=beta.texts[::-1]), "data/renamed")
    write_graph(replace(beta, labels=beta.labels * 0 - 1), "data/unlabelled")
    write_graph(replace(beta, texts=("One new text", *beta.texts[1:])), "data/nearly")
    shutil.copytree("data/gamma", "gamma")
    shutil.copytree("data/gamma", "other/alpha")
    split = "run --method zerog --method sbert --source alpha --target beta"
    outcome = cli(f"{split} --set encoder={tiny_encoder} {arguments}")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert len(outcome.err.splitlines()) == 1
    assert not Path("results").exists()


def test_an_unreachable_hub_gets_one_message_and_exit_2(start, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    process = start("run --method sbert --target beta --set encoder=nobody/nothing")
    (message,) = process.communicate()[1].splitlines()
    assert process.returncode == 2
    assert "https://huggingface.co/nobody/nothing" in message


def test_a_path_in_a_suite_is_found_from_its_file(cli, plugin, calls, tiny_encoder):
    method = plugin(
        "loads",
        settings="weights: Path | None = None\nwords: str = ''\nmode: str = ''",
        fit="s = self.settings\n"
        "note(f'{s.weights.read_text()} {Path(s.words).read_text()} {s.mode}')",
        uses_encoder=True,
    )
    Path("study/base").mkdir(parents=True)
    Path("study/model").symlink_to(tiny_encoder)
    files = {"study/base/weights": "near", "weights": "far", "study/w.txt": "own", "study/fast": ""}
    files["study/base/base.toml"] = 'settings.loads.weights = "weights"'
    files["study/suite.toml"] = (
        'extend = "base/base.toml"\nencoder = "model"\nsplits = [{target = "alpha"}]\n'
        'methods = [{name = "loads", settings = {words = "w.txt", mode = "fast"}}]'
    )
    for name, content in files.items():
        Path(name).write_text(content)
    assert cli(f"run study/suite.toml {method} --out out").status == 0
    assert "near own fast" in calls()
    assert str(Path.cwd()) not in next(Path("out/records").iterdir()).read_text()
    assert cli(f"run {next(Path('out/runs').iterdir())} {method} --out out").status == 0
    assert calls() == []
