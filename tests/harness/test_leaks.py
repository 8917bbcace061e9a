import random
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import zerog_bench
from zerog_bench import UsageError, graph_from_frames
from zerog_bench.graphs.toy import TOPICS
from zerog_bench.planning.catalog import Catalog
from zerog_bench.planning.checks import SplitChecks
from zerog_bench.results.published import published_records

pytestmark = pytest.mark.usefixtures("workdir")

WORDS = " ".join(TOPICS.values()).split()


def sentences(count, seed):
    rng = random.Random(seed)
    return [" ".join(rng.sample(WORDS, 12)).capitalize() + "." for _ in range(count)]


TEXTS = sentences(500, 0)
TEST_TEXTS = TEXTS[:400]


def graph(name, texts, classes=("Sky", "Food"), test_nodes=0):
    count = len(texts)
    nodes = {"id": range(count), "text": texts, "label": [classes[n % 2] for n in range(count)]}
    if test_nodes:
        nodes["split"] = ["test"] * test_nodes + ["train"] * (count - test_nodes)
    edges = pd.DataFrame({"source": range(count - 1), "target": range(1, count)})
    return graph_from_frames(
        pd.DataFrame(nodes), edges, pd.DataFrame({"label": classes}), name=name
    )


TARGET = graph("target", TEXTS, test_nodes=400)


@pytest.fixture
def run(plugin):
    """Runs a method that guesses, from sources that have these texts among others of their own."""
    plugin("mine")
    zerog_bench.register("plugin_mine.py")

    def call(*texts, classes=("Law", "Music"), **options):
        sources = [
            graph(f"source-{n}", [*some, *sentences(20, n + 1)], classes)
            for n, some in enumerate(texts)
        ]
        return zerog_bench.run(
            methods="mine", targets=TARGET, sources=sources, out="out", **options
        )

    return call


def note():
    return " ".join(zerog_bench.build_tables("out")["cross-domain"].caveats)


@pytest.mark.parametrize(
    ("sources", "share"),
    [
        ([TEXTS[::2], TEXTS[1::2]], "100%"),
        ([TEST_TEXTS], "100%"),
        ([[text.lower() for text in TEXTS]], "100%"),
        ([[f"Title: {text}" for text in TEXTS]], "100%"),
        ([[text[:50] for text in TEXTS]], "100%"),
        ([[" ".join(sorted(text.split())) for text in TEXTS]], "100%"),
        ([TEXTS[:20], TEXTS[20:40]], "10%"),
    ],
    ids=["halves", "test nodes", "lower case", "prefix", "cut", "word order", "a twentieth each"],
)
def test_a_leak_is_refused_before_anything_runs(run, calls, sources, share):
    with pytest.raises(
        UsageError, match=f"{share} of its scored nodes have their text in 'source-0'"
    ):
        run(*sources)
    assert calls() == []


@pytest.mark.parametrize(("count", "percent"), [(0, 0), (1, 0.25), (2, 0.5), (39, 9.75)])
def test_a_smaller_overlap_is_recorded_and_noted_from_half_a_percent(run, count, percent):
    assert run(TEXTS[:count]).source_overlap.item() == pytest.approx(percent)
    assert pd.read_csv("out/results.csv").source_overlap.item() == pytest.approx(percent)
    assert (f"is in a source: {percent:.1f}% on target." in note()) == (count > 1)
    assert ("text is in a source" in Path("out/tables/cross-domain.tex").read_text("utf-8")) == (
        count > 1
    )


def test_the_share_is_of_the_nodes_that_the_suite_scores(run):
    assert run(TEXTS[400:]).source_overlap.item() == 0
    on_all_nodes = zerog_bench.build_tables("out", nodes="all")["cross-domain"].caveats
    assert "20.0% on target" in " ".join(on_all_nodes)
    with pytest.raises(UsageError, match="20% of its scored nodes"):
        run(TEXTS[400:], settings={"scored": "all"})


def test_a_sample_is_refused_for_a_leak_but_not_for_chance(run):
    run([], max_test_nodes=8)
    sampled = [TEXTS[node] for node in pd.read_csv(next(Path("out/predictions").iterdir())).id]
    assert run(sampled[:1], max_test_nodes=8).source_overlap.item() == 12.5
    with pytest.raises(UsageError, match="100% of its scored nodes"):
        run(sampled, max_test_nodes=8)


def test_predict_refuses_a_leak_too():
    halves = [graph("even", TEXTS[::2]), graph("odd", TEXTS[1::2])]
    with pytest.raises(UsageError, match="100% of its nodes have their text in 'even' or 'odd'"):
        zerog_bench.predict(TARGET, sources=halves)


def test_shared_classes_are_noted_and_not_refused(run):
    assert run([]).status.item() == "ok"
    assert "Classes" not in note()
    assert run([], classes=("law", "FOODS")).status.item() == "ok"
    assert "1 of 2 on target" in note()


def test_cora_without_its_stop_words_is_refused_as_its_source(shared, plugin):
    plugin("mine")
    zerog_bench.register("plugin_mine.py")
    cora = zerog_bench.read_graph(shared / "graphs" / "cora")
    words = map(CountVectorizer(stop_words="english").build_analyzer(), cora.texts)
    copy = replace(cora, name="copy", texts=tuple(map(" ".join, words)))
    with pytest.raises(UsageError, match=r"9\d% of its scored nodes"):
        zerog_bench.run(methods="mine", targets=cora, sources=copy)


def test_the_published_overlaps_are_those_of_the_graphs(shared):
    catalog = Catalog(shared / "graphs")
    checks, records = SplitChecks(catalog), [r for r in published_records() if r.cell.sources]
    # A link record scores no nodes, and the shared graphs lack WebKB.
    for record in [r for r in records if r.correct and "webkb" not in r.cell.target]:
        target, *sources = map(catalog.add, (record.cell.target, *record.cell.sources))
        found, scored = checks.shared(target, sources), record.scored_nodes("test")
        assert record.overlap.texts["test"] == pytest.approx(100 * found.nodes[scored].mean())
        assert record.overlap.classes == found.classes
    assert 0.005 < checks.shared("cora", ["citeseer"]).nodes.mean() < 0.02
    assert len(checks.shared("citeseer", ["arxiv2023"]).classes) == 5
