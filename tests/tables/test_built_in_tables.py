import csv
import math
import re

import pytest
from scipy import stats

from zerog_tables import paper


def fields(table):
    return {row[table.corner]: row for row in csv.DictReader(table.render("csv").splitlines())}


def test_statistics_list_sources_and_targets_once_with_their_origin(record, table_of):
    rows = fields(table_of("datasets", [record("a"), record("b")]))
    assert list(rows) == ["citeseer", "cora"]
    assert list(rows["cora"].values()) == [
        "cora", "citation", "100", "300", "7", "100", "50", "Origin: a test."
    ]  # fmt: skip


def test_the_in_domain_table_marks_structure_and_semantics(record, table_of):
    row = fields(table_of("in-domain", [record(listing={"uses_structure": False})]))["zerog"]
    assert (row["structure"], row["semantics"]) == ("", "✓")


def test_cross_domain_change_is_against_the_same_rows_in_domain_result(record, table_of):
    away = {"sources": ("p-home",)}
    records = [record("a", 60), record("a", 45, **away), record("b", 10), record("b", 12, **away)]
    records += [record("free", splits=[("citeseer",)]), record("new", **away)]
    rows = fields(table_of("cross-domain", records))
    changes = {name: row["cora"] for name, row in rows.items() if "change" in name}
    assert changes == {"a (change)": "-15.00", "b (change)": "+2.00"}


def test_no_change_is_computed_across_versions_or_from_an_ambiguous_split(record, table_of):
    away = {"sources": ("p-home",)}
    records = [record("edited"), record("edited", fingerprint={"code": "new"}, **away)]
    records += [record("two"), record("two", sources=("pubmed",)), record("two", **away)]
    rows = fields(table_of("cross-domain", records))
    assert rows["edited (change)"]["cora"] == rows["two (change)"]["cora"] == ""
    assert "differ in code" in rows["edited (change)"]["notes"]
    assert "several in-domain splits" in rows["two (change)"]["notes"]


def test_an_ablation_is_compared_with_the_row_of_its_own_budget(record, table_of):
    variant = {"ablation_of": "zerog"}
    records = [
        record("zerog", 80, settings={"norm": True, "max_steps": 99}),
        record("zerog", 60, settings={"norm": True, "max_steps": 5}),
        record(
            "no-norm",
            35,
            settings={"norm": False, "max_steps": 5},
            changed={"max_steps": 5},
            listing=variant,
        ),
        record("zerog-untrained", 50, splits=[("citeseer",)], listing={"variant_of": "zerog"}),
        record("sbert", 10),
    ]
    table = table_of("ablations", records)
    assert table.frame.loc["no-norm (change)", "cora"] == -25
    assert "zerog-untrained" in table.frame.index
    assert "sbert" not in table.frame.index
    assert "differ in" not in table.render()
    unequal = table_of("ablations", [records[0], records[2]])
    assert "differ in max_steps, norm" in unequal.render()
    assert table_of("ablations", [records[0], records[3]]) is None


def test_the_paired_table_gives_differences_and_corrected_p_values(record, table_of):
    records = [record("base", 50), record("a", 58), record("b", 47)]
    frame = table_of("paired-test", records, against="base").frame
    assert frame["cora Δ"].to_dict() == pytest.approx({"a": 8, "b": -3})
    expected = {"a": 2 * stats.binomtest(8, 8).pvalue, "b": stats.binomtest(0, 3).pvalue}
    assert frame["cora p"].to_dict() == pytest.approx(expected)
    assert table_of("paired-test", records) is None


def test_timings_are_never_averaged_across_hardware(record, table_of):
    records = [
        record(seed=0, fit_seconds=100),
        record(seed=1, fit_seconds=120),
        record(seed=1, fit_seconds=3, hardware="a GPU", minute=5),
        record("mine", status="failed"),
    ]
    table = table_of("timing", records)
    found = [
        (line.block, line.name, line.entries[0].value or line.entries[0].text)
        for line in table.lines
    ]
    assert found == [
        ("On a CPU", "mine", "failed"),
        ("On a CPU", "zerog", 110),
        ("On a GPU", "zerog", 3),
    ]


def test_parameter_counts_are_exact_unknown_or_the_largest(record, table_of):
    records = [record("a"), record("api", trainable_parameters=None, total_parameters=None)]
    records += [
        record("gcn", trainable_parameters=n, target=t) for n, t in ((5, "cora"), (9, "pubmed"))
    ]
    table = table_of("parameters", records)
    assert "36,864" in table.render()
    assert fields(table)["api"]["Total"] == "unknown"
    assert fields(table)["gcn"]["Trainable"] == "9"
    assert "varies" in fields(table)["gcn"]["notes"]


def test_efficiency_uses_one_split_and_marks_estimated_epochs(record, training, table_of):
    records = [
        record("a", target="pubmed", training=training(epochs=0.2, epoch_seconds=40)),
        record("b", target="pubmed", training=training(capped=False, epochs=3, epoch_seconds=7)),
        record("a", training=training(epoch_seconds=999)),
    ]
    table = table_of("efficiency", records)
    assert "Pubmed, from citeseer" in table.caption
    assert table.frame.loc["a"].tolist() == [60, 40, 2, 1.5, 36_864, 22_750_080]
    assert ["estimate" in fields(table)[name]["notes"] for name in "ab"] == [True, False]


def test_grid_points_stay_out_of_the_main_tables_even_where_the_cell_is_shared(record, table_of):
    grid = [
        record("zerog", n, settings={"rounds": n}, listing={"grid": {"rounds": n}}) for n in (10, 2)
    ]
    records = [*grid, record("zerog", 10, settings={"rounds": 10})]
    assert table_of("in-domain", records).frame["cora"].tolist() == [30, 10]
    assert list(table_of("sensitivity", records).frame["cora"].items())[1:] == [
        ("zerog (rounds=2)", 2),
        ("zerog (rounds=10)", 10),
    ]
    assert table_of("in-domain", grid) is None


def test_measured_stands_beside_published_with_every_difference(record, training, table_of):
    measured = record(
        right=35,
        max_tokens=64,
        training=training(),
        settings={"epochs": 1},
        listing={"scope": "test"},
    )
    table = table_of("published", [measured, record("mine", listing={"scope": "test"})])
    assert table.frame["cora"].to_dict() == pytest.approx(
        {"zerog": 70, "zerog (published)": 68.72, "zerog (difference)": 1.28}
    )
    notes = " ".join(table.notes)
    for difference in (
        "Scored nodes",
        "small; the paper: multi-qa-distilbert-cos-v1",
        "64 tokens; the paper: 256",
        "capped",
        "citeseer + ogbn-arxiv + pubmed",
        "100 nodes and 7 classes; the paper: 2,708",
        "epochs=1",
    ):
        assert difference in notes


def test_the_papers_own_setup_is_not_called_different(record, table_of):
    same = record(
        "sbert",
        nodes=2708,
        splits=[("citeseer",)],
        encoder=paper.ENCODER,
        settings={"pooling": "first"},
    )
    assert table_of("published", [same]).notes == []


@pytest.mark.parametrize(
    ("options", "departure", "is_real"),
    [
        (
            {"settings": {"per_source": {"citeseer": {"hops": None, "min_classes": 2}}}},
            "filter",
            False,
        ),
        (
            {"settings": {"per_source": {"citeseer": {"min_classes": 2}, "x": {"hops": 3}}}},
            "filter|defaults",
            False,
        ),
        ({"settings": {"per_source": {}}, "changed": {}}, "filter", True),
        ({"settings": {"prefix": "query: "}, "changed": {}}, "prefix", True),
        ({"settings": {"prefix": ""}}, "prefix", False),
    ],
)
def test_only_real_departures_from_the_paper_are_noted(
    record, table_of, options, departure, is_real
):
    notes = " ".join(table_of("published", [record(**options)]).notes)
    assert bool(re.search(departure, notes)) == is_real


def test_a_target_without_a_split_is_scored_on_all_nodes_as_in_the_paper(record, table_of):
    marked = record(listing={"scope": "test"})
    graphs = {
        name: facts.model_copy(update={"test_nodes": 0}) for name, facts in marked.graphs.items()
    }
    notes = table_of("published", [marked.model_copy(update={"graphs": graphs})]).notes
    assert "Scored nodes" not in " ".join(notes)


def test_published_rows_are_marked_and_never_bold(record, table_of):
    records = [record("zerog", 20), record("mine", 10)]
    latex = table_of("in-domain", records, published=True).render("latex")
    assert r"\quad published\textsuperscript{$\dagger$} &  &  & 68.72" in latex
    assert r"\textbf{20.00}" in latex
    assert "68.72" not in table_of("in-domain", records).render("latex")


def test_each_wikics_split_gets_its_own_published_figure(record, table_of):
    records = [
        record(target="wikics", sources=sources) for sources in (("cora",), ("p-home", "p-tech"))
    ]
    frame = table_of("published-cross-domain", records).frame
    assert frame.loc["zerog (published)"].tolist() == [53.28, 60.97]
    assert table_of("published", [record(target="amazon-toys")]) is None


def test_the_published_figures_are_the_papers(shared):
    def rows(name):
        return list(csv.DictReader((shared / "published" / name).read_text().splitlines()))

    in_domain = {
        row["method"]: tuple(float(row[target]) for target in paper.IN_DOMAIN_TARGETS)
        for row in rows("in-domain.csv")
    }
    cross_domain = {
        (row["target"], tuple(row["sources"].split("+"))): {
            m: float(row[m]) for m in ("ofa", "zerog")
        }
        for row in rows("cross-domain.csv")
    }
    sizes = {
        row["dataset"]: (int(row["nodes"]), int(row["classes"])) for row in rows("datasets.csv")
    }
    assert (in_domain, cross_domain, sizes) == (paper.IN_DOMAIN, paper.CROSS_DOMAIN, paper.SIZES)


def drawn(figure):
    from matplotlib.figure import Figure

    figure.draw(canvas := Figure())
    return canvas.axes


def test_the_sensitivity_figure_has_a_panel_a_setting_and_a_gap_for_a_failure(record, table_of):
    points = [({"rounds": 1}, 40), ({"rounds": 2}, None), ({"rounds": 10}, 55)]
    points += [({"hops": 1}, 30), ({"hops": 2}, 35)]
    records = [
        record(
            right=right or 0,
            status="ok" if right else "failed",
            settings={"rounds": None, "hops": None} | grid,
            listing={"grid": grid, "position": int("hops" in grid)},
        )
        for grid, right in points
    ]
    rounds, hops = drawn(table_of("sensitivity-figure", records))
    assert (rounds.get_xlabel()[0], hops.get_xlabel()[0]) == ("λ", "k")
    assert list(rounds.lines[0].get_xdata()) == [1, 2, 10]
    assert list(rounds.lines[0].get_ydata()) == pytest.approx([40, math.nan, 55], nan_ok=True)
    assert list(hops.lines[0].get_ydata()) == pytest.approx([30, 35])
    assert table_of("sensitivity-figure", [record()]) is None


def test_a_panels_title_states_its_budget_once(record, training, table_of):
    records = [
        record(
            settings={"rounds": rounds, "max_steps": steps},
            listing={"grid": {"rounds": rounds}},
            training=training(capped=bool(steps)),
        )
        for steps in (None, 10)
        for rounds in (1, 2)
    ]
    titles = {axes.get_title() for axes in drawn(table_of("sensitivity-figure", records))}
    assert titles == {"zerog", "zerog, capped at 10 steps"}


def test_the_efficiency_figure_draws_the_tables_numbers(record, training, table_of):
    records = [record("a", 60, training=training()), record("b", status="failed")]
    accuracy, epoch, _, parameters = drawn(table_of("efficiency-figure", records))
    assert [label.get_text() for label in accuracy.get_yticklabels()] == ["a (capped)", "b"]
    assert [bar.get_width() for bar in accuracy.patches] == [60, 0]
    assert [text.get_text() for text in epoch.texts] == ["≈40.0", "failed"]
    assert parameters.texts[0].get_text() == "36.9k"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["sensitivity-figure", "efficiency-figure"])
def test_figures_take_any_name_and_hold_no_type_3_font(record, table_of, name):
    odd = r"_$\nope$ 中 λ " + "long" * 20
    records = [record(odd, target=odd), record(odd, target=odd, seed=1, hardware=odd)]
    records += [
        record(odd, target=odd, settings={odd: value}, listing={"grid": {odd: value}})
        for value in ("$a", "b$^$")
    ]
    pdf = table_of(name, records).render("pdf")
    assert b"/CIDFontType2" in pdf
    assert b"/Type3" not in pdf


@pytest.mark.parametrize("name", ["cross-domain", "timing-cross-domain"])
def test_no_sources_are_listed_for_a_row_that_had_none(record, table_of, name):
    plain = record("sbert", target="wikics", splits=[("citeseer",), ("p-home",)])
    text = table_of(name, [plain]).render("text")
    assert "Sources: none" in text
    assert not any(word in text for word in ("citeseer", "p-home", "(from"))
    notes = " ".join(table_of(name, [plain, record("zerog", target="wikics")]).background)
    assert re.search("of zerog: .*citeseer.*other rows", notes)


def test_an_ablation_without_sources_keeps_its_splits_beside_one_with_them(record, table_of):
    own = {"target": "pubmed", "splits": [("citeseer",)]}
    records = [record("zerog"), record("zerog-less", listing={"ablation_of": "zerog"})]
    records += [record("a", 70, **own), record("a-less", listing={"ablation_of": "a"}, **own)]
    assert table_of("ablations", records).frame.loc["a-less (change)", "pubmed"] == -10
