import pytest


@pytest.fixture
def scored(record):
    """A row's records: Cora in-domain and cross-domain, and Wiki-CS on two cross-domain splits."""
    splits = [
        ("cora", ("citeseer",)),
        ("cora", ("p-home",)),
        ("wikics", ("citeseer",)),
        ("wikics", ("p-home",)),
    ]

    def make(method, *accuracies, **rest):
        return [
            record(method, right, target=target, sources=sources, **rest)
            for right, (target, sources) in zip(accuracies, splits, strict=False)
        ]

    return make


def test_each_target_counts_once_and_in_domain_where_it_can(scored, table_of):
    frame = table_of("leaderboard", scored("a", 80, 1, 20, 40)).frame
    assert frame.loc["a"].to_dict() == pytest.approx(
        {"cora": 80, "wikics (from citation)": 20, "wikics (from co-purchase)": 40, "mean": 55}
    )


def test_rows_go_by_their_mean_and_a_gap_gives_none(scored, table_of):
    records = [*scored("a-gap", 99, 99, 99), *scored("b-low", 0, 0, 0, 0)]
    records += scored("c-high", 50, 50, 50, 50)
    means = table_of("leaderboard", records).frame["mean"].drop("majority class")
    assert list(means.fillna(-1).items()) == [("c-high", 50), ("b-low", 0), ("a-gap", -1)]


def test_ablations_appear_only_when_asked_for_and_then_in_the_order_asked(scored, table_of):
    records = scored("full", 60, 60, 60, 60)
    records += scored("less", 10, 10, 10, 10, listing={"ablation_of": "full"})
    assert list(table_of("leaderboard", records).frame.index[1:]) == ["full"]
    asked = table_of("leaderboard", records, rows=["less", "full"])
    assert list(asked.frame.index[1:]) == ["less", "full"]


def test_rows_on_different_data_get_no_mean(scored, table_of):
    other = {"data": {"cora": "edited", "wikics": "content of wikics"}}
    records = [*scored("a", 60, 60, 60, 60), *scored("b", 9, 9, 9, 9, fingerprint=other)]
    assert table_of("leaderboard", records).frame["mean"].isna().all()


def test_one_target_makes_no_leaderboard(scored, table_of):
    assert table_of("leaderboard", scored("a", 60, 50)) is None


@pytest.mark.parametrize(
    ("stray", "name"),
    [
        ({"target": "wikics", "sources": (), "status": "skipped"}, "Wiki-CS without sources"),
        ({"target": "cora", "sources": (), "status": "skipped"}, "cora without sources"),
        ({"target": "wikics", "sources": ()}, "Wiki-CS without sources"),
        ({"target": "cora", "sources": ("pubmed",), "status": "failed"}, "cora from other sources"),
        ({"target": "pubmed", "sources": (), "status": "skipped"}, "Pubmed"),
    ],
)
def test_a_stray_record_replaces_no_column_and_costs_no_mean(scored, record, table_of, stray, name):
    plain = [
        record("plain", 10, target=target, splits=[("citeseer",)]) for target in ("cora", "wikics")
    ]
    records = [*scored("a", 80, 1, 20, 40), *plain]
    table = table_of("leaderboard", [*records, record("a", **stray)])
    assert table.frame.equals(table_of("leaderboard", records).frame)
    assert list(table.frame["mean"][["a", "plain"]]) == pytest.approx([55, 10])
    assert any(note.endswith(f": {name}.") for note in table.notes)


def test_a_skipped_record_with_sources_leaves_a_board_that_had_none(record, table_of):
    plain = [record("plain", 10, target=target, splits=[]) for target in ("cora", "wikics")]
    table = table_of("leaderboard", [*plain, record("a", status="skipped")])
    assert table.frame["mean"]["plain"] == pytest.approx(10)


def test_a_suite_of_transforms_does_not_reorder_the_rows(record, table_of):
    def placed(method, position, minute=0, transform=""):
        made = record(method, minute=minute, listing={"position": position})
        cell = made.cell.model_copy(update={"transform": transform})
        return made.model_copy(update={"cell": cell})

    records = [placed("a", 1), placed("b", 2), placed("b", 0, 5, "no-edges")]
    assert list(table_of("in-domain", records).frame.index[1:]) == ["a", "b"]


def test_a_row_without_times_is_left_out_of_the_timing_table(record, table_of):
    records = [record("a"), record("b", fit_seconds=None, predict_seconds=None, hardware="shared")]
    assert list(table_of("timing", records).frame.index) == ["a"]


def test_a_row_that_is_left_out_is_named_without_the_published_results_too(scored, table_of):
    records = scored("full", 60, 60, 60, 60)
    records += scored("less", 10, 10, 10, 10, listing={"ablation_of": "full"})
    for format in ("text", "markdown", "latex", "csv"):
        assert "less" in table_of("leaderboard", records, notes="none").render(format)
