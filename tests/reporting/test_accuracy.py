import csv
import math
import re

import numpy as np
import pytest

from zerog_bench import UsageError


@pytest.fixture
def main(table_of):
    return lambda records, **options: table_of("in-domain", records, **options)


def fields(table):
    return {row["Method"]: row for row in csv.DictReader(table.render("csv").splitlines())}


def bold(table):
    return re.findall(r"^\| (\S+) .*\*\*", table.render("markdown"), re.MULTILINE)


def caption(table):
    return table.render("markdown").splitlines()[0]


def test_seeds_give_the_mean_and_the_sample_deviation(record, main):
    table = main([record("a", right, seed=seed) for seed, right in enumerate([60, 62, 64])])
    assert "62.00 ± 2.00" in table.render("text")
    assert fields(table)["a"]["seeds"] == "3"
    assert "3 seeds" in caption(table)


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "csv"])
def test_one_seed_prints_no_deviation_and_keeps_trailing_zeros(record, main, format):
    text = main([record("a", 153, nodes=250)]).render(format)
    assert "61.20" in text
    assert not re.search(r"±|\\pm| sd", text)


def test_a_repeated_seed_counts_once(record, main):
    records = [record("a", 60), record("a", 60, minute=1), record("a", 70, seed=1)]
    assert main(records).frame.loc["a", "cora"] == 65


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"code": "edited"}, "code"),
        ({"encoder": "other weights"}, "encoder"),
        ({"data": {"cora": "content of cora", "citeseer": "edited"}}, "data (citeseer)"),
    ],
)
def test_runs_whose_fingerprints_disagree_are_never_averaged(
    record, main, caplog, change, field, seed
):
    table = main([record("a", 60), record("a", 70, seed=seed, fingerprint=change)])
    assert math.isnan(table.frame.loc["a", "cora"])
    assert fields(table)["a"]["cora"] == "conflict"
    assert f"differ in {field}." in table.render("text")
    assert [field in message for message in caplog.messages] == [True]


def test_seeds_of_two_precisions_are_averaged_and_the_caption_says_so(record, main, caplog):
    bf16 = {"fingerprint": {"precision": "bf16"}}
    plain = [record("a", 60), record("b", 50), record("c", 40)]
    table = main([*plain, record("a", 70, seed=1, **bf16), record("d", 30, **bf16)])
    assert table.frame.loc["a", "cora"] == 65
    assert "fp32 (a: bf16 and fp32; d: bf16)" in table.conditions
    assert caplog.messages == []
    assert "Precision" not in main(plain).conditions


def test_a_cell_that_was_repeated_in_another_precision_counts_once(record, main):
    again = record("a", 61, minute=1, fingerprint={"precision": "bf16"})
    assert main([record("a", 60), again]).frame.loc["a", "cora"] == 61


@pytest.mark.parametrize("status", ["failed", "skipped"])
@pytest.mark.parametrize("format", ["text", "markdown", "latex", "csv"])
def test_an_unfinished_cell_shows_as_such(record, main, status, format):
    table = main([record("a"), record("mine", status=status)])
    assert re.search(f"mine.*{status}", table.render(format))
    assert math.isnan(table.frame.loc["mine", "cora"])


def test_a_mean_over_fewer_seeds_is_marked(record, main):
    records = [record("a", 60 + seed, seed=seed, target="pubmed") for seed in range(3)]
    records += [record("a", 50), record("a", 54, seed=1), record("a", seed=2, status="failed")]
    records += [record("a", 10, target="ogbn-arxiv")]
    row = fields(main(records))["a"]
    assert row["cora"] == "52.00"
    assert re.search("cora: .*2 of 3 seeds.*failed.*ogbn-arxiv: .*1 seed", row["notes"])


def test_different_settings_are_different_rows_named_by_what_differs(record, main):
    table = main(
        [
            record("a", 10, settings={"steps": None, "rate": 1}, changed={"rate": 1}),
            record("a", 20, settings={"steps": 5, "rate": 1}),
            record("b", 30, encoder="x/small"),
            record("b", 40, encoder="x/large"),
            record("c", 50, encoder="x/same"),
            record("c", 60, encoder="y/same"),
            record("d", 70, max_tokens=64),
            record("d", 80),
        ]
    )
    assert table.frame["cora"].drop("majority class").to_dict() == {
        "a": 10,
        "a (steps=5)": 20,
        "b (small)": 30,
        "b (large)": 40,
        "c (x/same)": 50,
        "c (y/same)": 60,
        "d (max_tokens=64)": 70,
        "d (max_tokens=256)": 80,
    }


def test_rows_follow_the_suite_with_references_last(record, main):
    table = main(
        [
            record("a", listing={"position": 2, "display_name": "Ay"}),
            record("z", listing={"position": 1}),
            record("gcn", listing={"position": 0, "semi_supervised": True}),
        ]
    )
    assert list(table.frame.index) == ["majority class", "z", "a", "gcn"]
    assert "\nAy &" in table.render("latex")
    assert "Semi-supervised" in table.render("latex")


def test_bold_covers_ties_as_printed_and_ignores_references(record, main):
    records = [
        record("a", 202, nodes=1000),
        record("b", 204, nodes=1000),
        record("c", 100, nodes=1000),
        record("gcn", 900, nodes=1000, listing={"semi_supervised": True}),
    ]
    assert bold(main(records)) == ["b"]
    assert bold(main(records, decimals=0)) == ["a", "b"]
    latex = main(records, decimals=0, underline=True).render("latex")
    assert re.findall(r"\\underline\{(.*?)\}", latex) == ["10"]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"fingerprint": {"data": {"cora": "edited"}}}, "data (cora)"),
        ({"masks": {"all": np.arange(100) % 2 == 0}}, "samples"),
    ],
)
def test_rows_on_different_data_or_samples_are_not_compared(record, main, caplog, other, cause):
    table = main([record("a", 10), record("b", 90, **other)], against="a", rank=True)
    assert bold(table) == []
    assert "↑" not in table.render("text")
    assert table.frame["rank"].isna().all()
    assert cause in fields(table)["a"]["notes"]
    assert cause in caplog.text


def test_a_reference_that_holds_nodes_out_does_not_stop_the_comparison(record, main):
    held_out = {"masks": {"all": np.arange(100) >= 20}, "listing": {"semi_supervised": True}}
    table = main([record("a", 10), record("b", 20), record("gcn", 90, **held_out)])
    assert bold(table) == ["b"]
    assert "not scored" in fields(table)["gcn"]["notes"]


def test_the_caption_comes_from_the_records(record, training, main):
    sample = {"sample": {"size": 50, "scope": "test"}, "listing": {"scope": "test"}}
    table = main(
        [
            record("a", max_tokens=64, training=training(steps=10), **sample),
            record("b", max_tokens=64, training=training(capped=False, epochs=4), **sample),
            record("c", max_tokens=64, encoder="x/big", **sample),
        ]
    )
    facts = ("at most 50", "One seed", "small (c: big)", "64 tokens", "10 steps", "4 epochs")
    assert [fact for fact in facts if fact not in caption(table)] == []
    assert ["10 steps" in fields(table)[name]["notes"] for name in "ab"] == [True, False]


def test_suites_that_disagree_on_the_nodes_still_get_one_scope(record, main):
    records = [record("a", 40), record("b", 40, listing={"scope": "test"})]
    assert main(records).frame["cora"].tolist() == [30, 80, 80]
    assert "test nodes" in caption(main(records))
    assert main(records, nodes="all").frame["cora"].tolist() == [30, 40, 40]
    assert "all labelled" in caption(main(records, nodes="all"))


def test_a_sample_of_other_nodes_is_never_shown_in_their_place(record, main):
    sampled = record("a", masks={"all": np.arange(100) < 70}, sample={"size": 70, "scope": "all"})
    assert fields(main([sampled], nodes="test"))["a"]["cora"] == "not scored"


def test_abstentions_are_noted(record, main):
    table = main([record("a", score={"abstention": 12.5})])
    assert "Abstained on 12.5%" in fields(table)["a"]["notes"]


def test_a_source_free_cell_stands_under_every_split_of_its_target(record, table_of):
    records = [
        record("free", 50, target="wikics", splits=[("p-home",)]),
        record("a", 60, target="wikics", sources=("p-home",)),
        record("b", 70, target="wikics", sources=("cora",)),
    ]
    table = table_of("cross-domain", records)
    assert table.frame.loc["free"].to_dict() == {
        "wikics (from citation)": 50,
        "wikics (from co-purchase)": 50,
    }
    assert math.isnan(table.frame.loc["a", "wikics (from citation)"])
    (sources,) = table.background
    assert "Wiki-CS (from citation) ← cora; Wiki-CS (from co-purchase) ← P-Home" in sources
    assert table_of("in-domain", records) is None


def test_splits_from_one_domain_are_told_apart_by_their_sources(record, main):
    table = main([record("a", 10), record("a", 20, sources=("citeseer", "pubmed"))])
    assert table.frame.loc["a"].dropna().to_dict() == {
        "cora (from citeseer)": 10,
        "cora (from citeseer+pubmed)": 20,
    }


def test_a_run_without_sources_gets_its_own_column(record, main):
    assert main([record("free", 10, splits=[])]).frame.loc["free", "cora (no sources)"] == 10
    mixed = main([record("a", 10), record("a", sources=(), status="skipped")])
    assert fields(mixed)["a"]["cora (no sources)"] == "skipped"
    assert fields(mixed)["a"]["cora (from citeseer)"] == "10.00"


def test_macro_f1_and_intervals_stand_beside_accuracy(record, main):
    rows = fields(main([record("a", 50), record("a", 50, seed=1)], macro_f1=True, intervals=True))
    # Wilson's interval for 50 of 100: a second seed on the same nodes does not narrow it.
    assert [rows["a"][f"cora {name}"] for name in ("Acc.", "Acc. low", "Acc. high", "F1")] == [
        "50.00",
        "40.38",
        "59.62",
        "25.00",
    ]
    assert rows["majority class"]["cora F1"] == "7.00"


def test_arrows_mark_significant_differences_only(record, main):
    records = [record("base", 50), record("up", 70), record("near", 52), record("down", 30)]
    text = main(records, against="base").render("text")
    assert re.findall(r"^(\w+) .*\[([↑↓])\]", text, re.MULTILINE) == [("down", "↓"), ("up", "↑")]


def test_average_rank_leaves_out_rows_with_gaps(record, main):
    scores = {"a": (90, 50), "b": (80, 50), "c": (70, 60)}
    records = [
        record(name, right, target=target)
        for name, rights in scores.items()
        for target, right in zip(("cora", "pubmed"), rights, strict=True)
    ]
    frame = main([*records, record("gappy", 99)], rank=True).frame
    assert frame["rank"].dropna().to_dict() == {"a": 1.75, "b": 2.25, "c": 2}


def test_rows_columns_and_names_can_be_chosen(record, main):
    records = [record(name, target=t) for name in "abc" for t in ("cora", "pubmed", "ogbn-arxiv")]
    table = main(
        records,
        rows=["c", "a"],
        columns=["pubmed", "cora:citeseer"],
        rename={"a": "Ours", "cora": "Cora"},
    )
    assert list(table.frame.index) == ["majority class", "c", "Ours"]
    assert list(table.frame.columns[2:]) == ["pubmed", "Cora"]
    assert "\nOurs &" in table.render("latex")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": ["zerogg"]}, "Did you mean 'zerog'"),
        ({"against": "sbret"}, "Did you mean 'sbert'"),
        ({"against": "gcn"}, "semi-supervised"),
        ({"against": "twin"}, r"twin \(k=1\); twin \(k=2\)"),
        ({"columns": ["kora"]}, "Did you mean 'cora'"),
        ({"rename": {"kora": "x"}}, "Did you mean 'cora'"),
        ({"rename": {"zerog": "sbert"}}, "two rows 'sbert'"),
        ({"nodes": "tests"}, "Did you mean 'test'"),
        ({"decimals": -1}, "from 0 to 6"),
        ({"label": "a}b"}, "would break LaTeX"),
    ],
)
def test_a_bad_option_is_refused_with_a_way_out(record, main, options, message):
    records = [record(), record("sbert"), record("gcn", listing={"semi_supervised": True})]
    records += [record("twin", settings={"k": k}) for k in (1, 2)]
    with pytest.raises(UsageError, match=message):
        main(records, **options)


def test_a_caption_does_not_repeat_an_encoder_that_names_its_row(record, main):
    table = main([record("a"), record("b"), record("b", encoder="x/big")])
    assert ("small" in caption(table), "big" in caption(table)) == (True, False)


def test_a_renamed_row_keeps_its_old_name_out_of_the_notes(record, main):
    records = [record("secret"), record("b", splits=[("citeseer",)])]
    text = main(records, rename={"secret": "Ours"}).render()
    assert ("of Ours" in text, "secret" in text) == (True, False)
