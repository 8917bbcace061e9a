"""Rows on samples, and tests that do not depend on what is printed."""

import re

import numpy as np
import pytest

import zerog_bench

pytestmark = pytest.mark.debug

FIRST_20 = {"masks": {"all": np.arange(100) < 20}, "sample": {"size": 20, "scope": "all"}}


def test_rescoring_gives_what_running_on_the_sample_gives(workdir, cli, plugin):
    free, paid = plugin("free"), plugin("paid")
    for options in (
        f"{free} --out all",
        f"{free} --out some --max-test-nodes 15",
        f"{paid} --out all --max-test-nodes 15",
    ):
        assert cli(f"run --target beta {options}").status == 0
    rescored, ran, alone = (
        zerog_bench.build_tables(folder, macro_f1=True, rows=rows)["in-domain"]
        for folder, rows in (("all", []), ("some", []), ("all", ["free"]))
    )
    assert rescored.frame.drop("paid").equals(ran.frame)
    assert "at most 15" in rescored.conditions
    assert "rescored" in rescored.conditions
    assert "sample" not in alone.conditions
    assert not alone.frame.equals(ran.frame)


def test_only_the_sampled_targets_are_rescored_and_the_best_is_bold(record, table_of):
    records = [
        record("free", 10),
        record("free", 10, target="pubmed"),
        record("paid", 15, **FIRST_20),
    ]
    table = table_of("in-domain", records)
    assert table.frame.loc["free", ["cora", "pubmed"]].tolist() == [50, 10]
    assert "**75.00**" in table.render("markdown")
    assert re.search("on cora .*at most 20", table.conditions)


def test_a_trial_on_a_sample_does_not_shrink_the_full_run(record, table_of):
    table = table_of("in-domain", [record("a", 10), record("b", 12), record("a", 10, **FIRST_20)])
    assert table.frame.loc[["a", "b"], "cora"].tolist() == [10, 12]


@pytest.mark.parametrize("rows", [[], ["base", "near"], ["near"], ["near", "paid"]])
def test_a_p_value_is_the_same_whichever_rows_are_printed(record, table_of, rows):
    records = [
        record("base", 10),
        record("near", 17),
        record("same", 10),
        record("paid", 12, **FIRST_20),
    ]
    corrected, raw = (
        table_of("paired-test", records, against="base", rows=rows, raw_p=raw).frame.loc["near"]
        for raw in (False, True)
    )
    # Seven wins and no loss, and the smallest p of three.
    assert raw.tolist() == pytest.approx([7, 2 * 0.5**7])
    assert corrected.tolist() == pytest.approx([7, 3 * 2 * 0.5**7])


def test_a_sampled_row_is_tested_on_its_sample(record, table_of):
    table = table_of(
        "paired-test", [record("base", 10), record("paid", 16, **FIRST_20)], against="base"
    )
    assert table.frame.loc["paid"].tolist() == pytest.approx([30, 2 * 0.5**6])


def test_across_targets_each_target_is_one_observation(record, table_of):
    records = [
        record(name, right, target=f"t{n}")
        for n in range(6)
        for name, right in (("base", 10), ("up", 11 + n))
    ]
    records += [
        record(name, right, target="t0", sources=("cora",))
        for name, right in (("base", 10), ("up", 23))
    ]
    records += [record("gappy", 90, target="t0")]
    frame = table_of("paired-test", records, against="base").frame.filter(like="all targets")
    # The first target's two splits give 1 and 13, and all six gaps have one sign.
    assert frame.loc["up"].tolist() == pytest.approx([(7 + 2 + 3 + 4 + 5 + 6) / 6, 2 * 0.5**6])
    assert frame.loc["gappy"].isna().all()


def test_the_seeds_column_gives_a_range_where_the_entries_differ(record, table_of):
    records = [record(seed=seed) for seed in range(3)] + [record(target="pubmed")]
    assert table_of("in-domain", records).lines[1].entries[2].text == "1–3"


def test_a_chosen_method_brings_its_variants_to_the_ablations(record, table_of):
    records = [
        record("m", 60),
        record("other", 1),
        record("other-a", 1, listing={"ablation_of": "other"}),
    ]
    records += [record(f"m-{name}", 50, listing={"ablation_of": "m"}) for name in "ab"]

    def shown(*rows):
        return [
            line.name for line in table_of("ablations", records, rows=rows).lines if not line.detail
        ]

    assert shown("m") == ["m", "m-a", "m-b"]
    assert shown("m", "m-b") == ["m", "m-b"]


def test_no_point_of_a_grid_is_bold(record, table_of):
    records = [record("m", 10 * k, settings={"k": k}, listing={"grid": {"k": k}}) for k in (1, 2)]
    markdown = table_of("sensitivity", records, rank=True).render("markdown")
    assert ("20.00" in markdown, "**" in markdown, "bold" in markdown) == (True, False, False)
