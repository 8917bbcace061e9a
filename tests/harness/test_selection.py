"""Settings that the sources choose: `select = "sources"`."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import zerog_bench
from zerog_bench import UNLABELLED, MethodSpec, Settings, UsageError
from zerog_bench.graphs.halves import halves_by_class
from zerog_bench.graphs.toy import TOPICS, toy_graph
from zerog_bench.results.store import Store

CALLS = []


class KnackSettings(Settings):
    good_on: str = ""
    mood: int = 0


class Knack:
    """Right on the graphs that `good_on` names, and wrong on the others."""

    def __init__(self, settings, context):
        self.settings = settings

    def fit(self, sources):
        self.sources = [(source.name, source.class_labels) for source in sources]
        CALLS.append(("fit", self.settings.good_on, self.sources))

    def predict(self, target):
        CALLS.append(("predict", self.settings.good_on, (target.name, target.class_labels)))
        graph = zerog_bench.load_graph(target.name)
        label_of = {
            id: graph.class_labels[c] for id, c in zip(graph.ids, graph.labels, strict=True)
        }
        truth = np.array([[label_of[id] == c for c in target.class_labels] for id in target.ids])
        return 1.0 * (truth if target.name in self.settings.good_on else ~truth)


@pytest.fixture
def run(workdir):
    def run(grid, sources=("alpha", "beta"), targets=("gamma",), spec=None, **options):
        CALLS.clear()
        declared = {"uses_encoder": False, "prediction_settings": ("mood",)} | (spec or {})
        zerog_bench.register(MethodSpec("knack", Knack, KnackSettings, **declared))
        splits = ", ".join(f'{{target = "{t}", sources = {json.dumps(sources)}}}' for t in targets)
        entry = f'{{name = "knack", select = "sources", grid = {{{grid}}}}}'
        (workdir / "s.toml").write_text(f"splits = [{splits}]\nmethods = [{entry}]")
        return zerog_bench.run("s.toml", **options)

    return run


def stored():
    return Store(Path("results/s")).records()


def fits():
    return [(point, sources) for call, point, sources in CALLS if call == "fit"]


def test_the_sources_choose_even_where_the_target_would_choose_otherwise(run):
    (row,) = run('good_on = ["gamma", "alpha", "alpha beta"]').itertuples()
    assert (row.accuracy, json.loads(row.settings)["good_on"]) == (0, "alpha beta")
    (record,) = stored()
    assert [trial.scores for trial in record.selection.trials] == [
        {"alpha": 0, "beta": 0},
        {"alpha": 100, "beta": 0},
        {"alpha": 100, "beta": 100},
    ]
    assert json.loads(row.selection)["chosen"] == {"good_on": "alpha beta"}
    trained_on = [[name for name, _ in sources] for _, sources in fits()]
    assert trained_on == [["beta"]] * 3 + [["alpha"]] * 3 + [["alpha", "beta"]]
    assert [(p, graph[0]) for c, p, graph in CALLS if c == "predict" and graph[0] == "gamma"] == [
        ("alpha beta", "gamma")
    ]


def test_a_single_source_is_split_by_classes(run):
    run('good_on = ["", "beta"]', sources=["beta"])
    pairs = [(CALLS[n][2][0][1], CALLS[n + 1][2][1]) for n in range(0, 8, 2)]
    for trained, scored in pairs:
        assert sorted(trained + scored) == ["finance", "law", "medicine", "music"]
    assert pairs[0] == pairs[2][::-1]
    assert "On halves of the only" in zerog_bench.build_tables("results/s")["selection"].render()
    assert fits()[-1] == ("beta", [("beta", ("music", "medicine", "finance", "law"))])


def test_a_single_source_of_too_few_classes_fails_with_the_way_out(run):
    (row,) = run('good_on = ["", "alpha"]', sources=["alpha"]).itertuples()
    assert row.status == "failed"
    assert "it has 3. Add a second source" in row.reason


def test_halves_keep_each_nodes_text_label_and_edges():
    graph = toy_graph("g", list(TOPICS)[:5])
    graph = replace(
        graph, labels=np.where(np.arange(graph.num_nodes) % 7, graph.labels, UNLABELLED)
    )

    def facts(graph):
        names = [graph.class_texts[c] if c != UNLABELLED else None for c in graph.labels]
        edges = {(graph.ids[a], graph.ids[b]) for a, b in graph.edges.T}
        return set(zip(graph.ids, graph.texts, names, strict=True)), edges

    nodes, edges = facts(graph)
    for half in halves_by_class(graph):
        assert facts(half) == (
            {node for node in nodes if node[2] in (*half.class_texts, None)},
            {edge for edge in edges if {*edge} <= {*half.ids}},
        )


def test_prediction_settings_and_targets_share_fits_and_a_tie_goes_to_the_first(run):
    frame = run("mood = [3, 1, 2]", sources=["beta"], targets=["alpha", "gamma"])
    assert len(fits()) == 2 + 1
    assert [json.loads(text)["mood"] for text in frame.settings] == [3, 3]


def test_a_method_that_ignores_sources_is_scored_on_each_and_fitted_on_none(run):
    (row,) = run('good_on = ["", "alpha"]', ["alpha"], spec={"uses_sources": False}).itertuples()
    assert (row.sources, json.loads(row.settings)["good_on"]) == ("alpha", "alpha")
    assert [sources for _, sources in fits()] == [[]] * 3


def test_the_result_is_reused_until_the_grid_changes(run):
    run('good_on = ["", "alpha"]')
    run('good_on = ["", "alpha"]', reuse=True)
    assert not CALLS
    run('good_on = ["", "beta"]', reuse=True)
    assert fits()[-1][0] == "beta"


def test_set_fixes_a_setting_of_the_grid(run):
    (row,) = run('good_on = ["", "alpha"]', settings={"knack.good_on": "gamma"}).itertuples()
    assert (row.accuracy, row.selection, len(fits())) == (100, "", 1)


def test_choices_that_differ_by_target_make_one_row(run):
    grid = 'good_on = ["alpha", "beta gamma"]'
    run(grid, sources=["alpha"], targets=["gamma"], spec={"uses_sources": False})
    zerog_bench.run("s.toml", sources="beta", targets="alpha")
    tables = zerog_bench.build_tables("results/s")
    board, selection = tables["leaderboard"], tables["selection"]
    assert list(board.frame.index) == ["majority class", "knack"]
    assert "Settings chosen on held-out sources: knack." in board.conditions
    assert selection.frame.to_dict("index") == {
        "good_on=alpha": {"for gamma": 100, "for alpha": 0},
        "good_on=beta gamma": {"for gamma": 0, "for alpha": 100},
    }
    assert [[bool(e.notes) for e in line.entries] for line in selection.lines] == [
        [True, False],
        [False, True],
    ]
    assert "sensitivity" not in tables


def test_beside_a_plain_row_each_says_what_it_is(run, workdir):
    run('good_on = ["", "alpha"]', spec={"uses_sources": False})
    (workdir / "plain.toml").write_text(
        'splits = [{target = "gamma"}]\nmethods = [{name = "knack"}]'
    )
    zerog_bench.run("plain.toml", out="results/s")

    def table(**options):
        return zerog_bench.build_tables("results/s", rows="knack", **options)["in-domain"]

    assert sorted(table().frame.index[1:]) == ["knack (good_on=)", "knack (selected)"]
    assert "Sources of knack (selected):" in table().render()
    with pytest.raises(UsageError, match="fits several rows"):
        table(against="knack")


def test_a_point_that_fails_is_named(run, monkeypatch):
    monkeypatch.setattr(Knack, "predict", lambda self, target: 1 / 0)
    (row,) = run("mood = [1, 2]").itertuples()
    assert row.reason.endswith("(With alpha held out, and {'mood': 1}.)")


def test_a_target_without_sources_is_skipped(run):
    (row,) = run("mood = [1, 2]", sources=[]).itertuples()
    assert (row.status, "no source" in row.reason) == ("skipped", True)


@pytest.mark.parametrize(
    ("grid", "message"),
    [("", "needs a grid"), ("mood = []", "needs a grid"), ('good_on = ["s.toml", ""]', "or files")],
)
def test_what_cannot_be_chosen_is_refused(run, grid, message):
    with pytest.raises(UsageError, match=message):
        run(grid)


def test_zerog_chooses_in_a_worker_as_it_would_run_alone(workdir, tiny_encoder):
    (workdir / "s.toml").write_text("""
        splits = [{ target = "gamma", sources = ["alpha", "beta"] }]
        settings.zerog.max_steps = 2
        [[methods]]
        name = "zerog"
        select = "sources"
        grid = { lora_rank = [1, 2], predict_rounds = [0, 3] }
    """)
    options = {"settings": {"encoder": tiny_encoder}}
    (row,) = zerog_bench.run("s.toml", **options).itertuples()
    selection = json.loads(row.selection)
    options["settings"] |= {f"zerog.{key}": value for key, value in selection["chosen"].items()}
    options["settings"]["zerog.max_steps"] = 2
    alone = zerog_bench.run(
        methods="zerog", sources=["alpha", "beta"], targets="gamma", debug=True, **options
    )
    assert (alone.accuracy.item(), alone.figures.item()) == (row.accuracy, row.figures)
    assert len(selection["trials"]) == 4


@pytest.mark.parametrize("order", [("knack", "part"), ("part", "knack")])
def test_an_ablation_takes_what_was_chosen_for_its_parent_and_nothing_is_chosen_twice(run, order):
    declared = {"uses_encoder": False, "ablation_of": "knack", "fixed": {"mood": 7}}
    zerog_bench.register(MethodSpec("part", Knack, KnackSettings, **declared))
    trials = []
    for method in order:
        (row,) = run('good_on = ["", "alpha beta gamma"]', methods=method, reuse=True).itertuples()
        assert (row.accuracy, json.loads(row.settings)["good_on"]) == (100, "alpha beta gamma")
        trials.append(len(fits()) - 1)
    assert trials == [4, 0]
    changes = zerog_bench.build_tables("results/s")["ablations"].frame
    assert changes.iloc[-1].dropna().tolist() == [0]


def test_an_ablation_is_computed_again_when_its_parents_choice_may_differ(run):
    declared = {"uses_encoder": False, "ablation_of": "knack"}
    zerog_bench.register(MethodSpec("part", Knack, KnackSettings, **declared))
    grid = 'good_on = ["", "alpha beta gamma"], mood = [{}]'
    run(grid.format(1), methods="part", reuse=True)
    run(grid.format(1), methods="part", reuse=True)
    assert not fits()
    run(grid.format("1, 2"), methods="part", reuse=True)
    assert fits()
