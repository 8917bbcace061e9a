"""Accuracy on groups of nodes, against figures worked out by hand."""

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest

import zerog_bench
from zerog_bench.reporting import build_figures, build_tables

LABELS = ["cats", "cats", "cats", "dogs", "dogs", "$dogs$ & co", ""]
EDGES = [(0, 1), (0, 2), (0, 3), (0, 6), (3, 4), (5, 6)]
ANSWERS = ["cats", "dogs", "cats", "cats", "dogs", None, "cats"]


class Fixed:
    def __init__(self, settings, context): ...

    def fit(self, sources): ...

    def predict(self, target):
        scores = np.array([[name == one for name in target.class_names] for one in ANSWERS], float)
        return np.where(scores.any(axis=1, keepdims=True), scores, np.nan)


@pytest.fixture
def folder(workdir):
    graph = zerog_bench.graph_from_frames(
        pd.DataFrame({"id": range(7), "text": [f"pet {n}" for n in range(7)], "label": LABELS}),
        pd.DataFrame(EDGES, columns=["source", "target"]),
        pd.DataFrame({"label": ["cats", "dogs", "$dogs$ & co"]}),
        name="pets",
    )
    zerog_bench.register(
        zerog_bench.MethodSpec("fixed", Fixed, uses_encoder=False, may_abstain=True)
    )
    zerog_bench.run(methods="fixed", targets=graph, out="out")
    return "out"


def test_accuracy_by_class_degree_and_homophily(folder):
    expected = {
        "per-class": {"cats": (3, 200 / 3), "dogs": (2, 50), "$dogs$ & co": (1, 0)},
        "by-degree": {"1": (4, 50), "2": (1, 0), "3–5": (1, 100)},
        # An unlabelled neighbour does not count, so node 0 has two of three and node 5 none.
        "by-homophily": {"none": (1, 0), "50–74": (2, 50), "100": (3, 200 / 3)},
    }
    assert not expected.keys() & build_tables(folder).keys()
    for name, table in build_tables(folder, tables=list(expected)).items():
        groups = {"all": (6, 50)} | expected.pop(name)
        assert [entry.text for entry in table.lines[0].entries] == [
            str(n) for n, _ in groups.values()
        ]
        assert table.frame.loc["fixed"].to_dict() == pytest.approx(
            {g: a for g, (_, a) in groups.items()}
        )
    assert not expected


def test_the_confusion_figure_has_each_true_classs_shares_and_the_abstentions(folder):
    figure, canvas = (
        build_figures(folder, tables="confusion")["confusion"],
        matplotlib.figure.Figure(),
    )
    figure.draw(canvas)
    shares = [[200 / 3, 100 / 3, 0, 0], [50, 50, 0, 0], [0, 0, 0, 100]]
    np.testing.assert_allclose(canvas.axes[0].images[0].get_array(), shares)
    assert figure.render("pdf").startswith(b"%PDF")


@pytest.mark.parametrize("name", ["per-class", "by-degree", "by-homophily"])
def test_the_published_rows_groups_add_up_to_their_accuracy(name):
    table = build_tables(leaderboard=True, tables=name, columns="cora", rows=["attune", "zerog"])[
        name
    ]
    sizes = np.array([int(entry.text.replace(",", "")) for entry in table.lines[0].entries])
    frame = table.frame.drop("nodes")
    assert (sizes[0], len(frame) >= 3) == (2068, True)
    assert list(frame.iloc[:, 1:] @ sizes[1:] / 2068) == pytest.approx(list(frame["all"]))
