"""A user's results among the published ones."""

import re
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from zerog_bench import build_tables, load_results
from zerog_bench.reporting import write_report
from zerog_bench.results.packing import pack
from zerog_bench.results.published import published_records
from zerog_bench.results.record import Sample, Split

SBERT = "sbert (all-MiniLM-L6-v2)"
BEAUTY = "amazon-beauty"


@pytest.fixture(scope="module")
def published():
    """A few methods on three targets stand in for all the published records, to save time."""
    methods, targets = ("sbert", "zerog", "attune", "gcn"), ("cora", "citeseer", BEAUTY)
    some = [r for r in published_records() if r.cell.method in methods and r.cell.target in targets]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("zerog_bench.results.published.published_records", lambda: some)
        yield some


@pytest.fixture(scope="module")
def plain(published):
    return build_tables(leaderboard=True, tables="leaderboard")["leaderboard"]


@pytest.fixture
def find(published):
    """The published records of a method's main row on a target."""
    return lambda method, target, task="zero-shot": [
        record
        for record in published
        if (record.cell.method, record.cell.target) == (method, target)
        and record.cell.encoder.endswith("all-MiniLM-L6-v2")
        and record.cell.task == task
        and not (record.listing.grid or record.cell.transform)
    ]


@pytest.fixture
def leaderboard(folder_of):
    def build(*records, **options):
        tables = build_tables(
            folder_of(*records), leaderboard=True, tables="leaderboard", **options
        )
        return tables["leaderboard"]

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


def as_mine(record, name="mine", **listing):
    listing |= {"label": name, "display_name": name}
    return changed(record, cell={"method": name}, listing=listing)


def first_nodes(record, size):
    nodes = record.scored_nodes("test")
    return nodes & (np.cumsum(nodes) <= size)


def accuracy_on_first(record, size):
    return 100 * record.correct_nodes()[first_nodes(record, size)].mean()


def sampled(record, size):
    """The record of the same run on a sample, which here is the first test nodes."""
    metrics = record.scores["test"].metrics | {"accuracy": accuracy_on_first(record, size)}
    nodes = first_nodes(record, size)
    score = changed(record.scores["test"], nodes=int(nodes.sum()), mask=pack(nodes))
    scores = {"test": score.model_copy(update={"metrics": metrics})}
    sample = Sample(size=size, scope="test")
    return changed(record, cell={"sample": sample}).model_copy(update={"scores": scores})


def left_out(table):
    """What the table says of the user's missing rows, where it prints the fewest notes."""
    notes = [note for note in table.headings[-1].notes if "Results left out" in note.text]
    shortest = replace(table, options=replace(table.options, notes="none"))
    assert all(note.text in shortest.render("csv") for note in notes)
    return " ".join(note.text for note in notes)


def test_the_published_results_need_no_folder(cli, workdir, published):
    outcome = cli("tables --leaderboard --table leaderboard --rename gcn=ConvNet")
    assert (outcome.status, outcome.err) == (0, "")
    assert "ConvNet" in outcome.out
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
    assert "(all-MiniLM-L6-v2) on Cora." in table.conditions


def test_a_rerun_seed_joins_the_published_seeds_only_if_it_is_comparable(find, leaderboard):
    first, *others = (r for r in find("zerog", BEAUTY) if r.cell.sources == ("amazon-toys",))
    (sbert,) = find("sbert", BEAUTY)
    accuracies = [record.scores["test"].accuracy for record in (sbert, *others)]
    same = leaderboard(with_scores_of(first, sbert))
    edited = leaderboard(with_scores_of(first, sbert, code="edited"))
    assert same.frame.loc["zerog", BEAUTY] == pytest.approx(sum(accuracies) / 3)
    assert edited.frame.loc["zerog", BEAUTY] == accuracies[0]
    assert "ZeroG on Amazon Beauty (1 of 3 seeds)" in same.conditions
    assert "ZeroG on Amazon Beauty." in edited.conditions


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
    assert "Measured here" not in table.conditions
    assert re.search("failed.*Sentence-BERT.* on Cora", left_out(table))


def test_other_targets_and_splits_cost_no_row_its_mean(find, record, leaderboard, plain):
    elsewhere = (Split(sources=("pubmed",), kind="in-domain"),)
    (sbert,) = find("sbert", "cora")
    table = leaderboard(
        record("mine", target="elsewhere", sources=("p-home",), listing={"scope": "test"}),
        changed(sbert, listing={"splits": (*sbert.listing.splits, *elsewhere)}),
    )
    assert table.frame.equals(plain.frame)
    assert "Cora from other sources, elsewhere" in table.notes[0]
    assert "other splits: mine" in left_out(table)


@pytest.mark.parametrize(("unlike", "cause"), [("graph", "data .cora"), ("nodes", "samples")])
def test_a_row_that_is_not_comparable_costs_no_row_its_mean(
    find, leaderboard, plain, unlike, cause
):
    mine = as_mine(*find("sbert", "cora"))
    if unlike == "graph":
        mine = changed(mine, fingerprint={"data": {"cora": "another copy"}})
    else:
        mine = mine.model_copy(update={"scores": {"test": mine.scores["all"]}})
    table = leaderboard(mine)
    assert table.frame.equals(plain.frame)
    assert re.search(f"{cause}.*: mine", left_out(table))


@pytest.mark.parametrize("method", ["mine", "sbert", "gcn"])
def test_the_published_rows_and_the_users_full_rows_are_rescored_on_a_sample(
    find, leaderboard, plain, method
):
    (sbert,) = find("sbert", "cora")
    trial = {"mine": as_mine(sbert), "sbert": sbert, "gcn": find("gcn", "cora")[0]}[method]
    (attune,) = find("attune", "cora")
    table = leaderboard(sampled(trial, 200), as_mine(attune, "earlier"))
    zerog = [r for r in find("zerog", "cora") if "citeseer" in r.cell.sources]
    assert len(table.frame) == len(plain.frame) + 2
    assert table.frame.loc[["zerog", "earlier"], "cora"].tolist() == pytest.approx(
        [np.mean([accuracy_on_first(r, 200) for r in zerog]), accuracy_on_first(attune, 200)]
    )
    assert table.frame.loc["zerog", "citeseer"] == plain.frame.loc["zerog", "citeseer"]
    assert table.frame["mean"].count() == plain.frame["mean"].count()
    assert not left_out(table)


def test_a_trial_gives_way_to_its_full_run_and_its_other_samples_go_with_it(
    find, leaderboard, plain
):
    cora, citeseer = (as_mine(*find("sbert", target)) for target in ("cora", "citeseer"))
    table = leaderboard(cora, sampled(cora, 200), sampled(citeseer, 200))
    assert table.frame.drop("mine").equals(plain.frame)
    assert table.frame.loc["mine", "cora"] == cora.scores["test"].accuracy
    assert re.search("full runs.*mine .sample=200", left_out(table))


def test_a_sample_of_another_copy_of_the_graph_rescores_no_row(find, leaderboard):
    (sbert,) = find("sbert", "cora")
    other = changed(as_mine(sbert, "other"), fingerprint={"data": {"cora": "another copy"}})
    table = leaderboard(sampled(other, 50), sampled(as_mine(sbert), 200))
    assert table.frame.loc[SBERT, "cora"] == pytest.approx(accuracy_on_first(sbert, 200))
    assert left_out(table).endswith(": other.")


@pytest.mark.parametrize(("size", "is_shown"), [(200, False), (9999, True)])
def test_a_few_shot_sample_is_comparable_only_if_it_leaves_no_node_out(
    find, leaderboard, size, is_shown
):
    five_shot = next(r for r in find("sbert", "cora", "few-shot") if r.cell.shots == 5)
    table = leaderboard(sampled(as_mine(five_shot), size), task="few-shot", shots=5)
    assert ("mine" in table.frame.index, "mine" in left_out(table)) == (is_shown, not is_shown)
    assert table.frame["mean"].notna()["zerog"]


def test_a_sample_under_a_transform_rescores_the_robustness_table(find, folder_of):
    (sbert,) = find("sbert", "cora")
    mine = sampled(changed(as_mine(sbert), cell={"transform": "no-edges"}), 200)
    table = build_tables(folder_of(mine), leaderboard=True, tables="robustness")["robustness"]
    assert table.frame.loc[SBERT].iloc[0] == pytest.approx(accuracy_on_first(sbert, 200))


def test_a_run_on_a_cross_domain_split_gets_a_column_outside_the_mean(find, leaderboard, plain):
    away = [r for r in find("zerog", "cora") if BEAUTY in r.cell.sources]
    frame = leaderboard(as_mine(away[0])).frame
    accuracies = [record.scores["test"].accuracy for record in away]
    assert frame.loc[["mine", "zerog"], "cora (from co-purchase)"].tolist() == pytest.approx(
        [accuracies[0], np.mean(accuracies)]
    )
    assert frame["mean"].drop("mine").equals(plain.frame["mean"])


def test_an_ablation_has_a_row_unless_the_user_measured_its_method_too(find, leaderboard, plain):
    (sbert,) = find("sbert", "cora")
    alone = leaderboard(as_mine(sbert, "less", ablation_of="zerog"))
    assert set(alone.frame.index) - set(plain.frame.index) == {"less"}
    both = leaderboard(as_mine(sbert), sampled(as_mine(sbert, "less", ablation_of="mine"), 50))
    assert both.frame.drop("mine").equals(plain.frame)
    assert re.search("ablations.*: less.$", left_out(both))


def test_rows_of_other_tasks_transforms_and_grids_are_named(find, leaderboard, plain):
    (sbert,) = find("sbert", "cora")
    table = leaderboard(
        as_mine(find("zerog", "cora", "link")[0], "linker"),
        changed(as_mine(sbert, "robust"), cell={"transform": "no-edges"}),
        as_mine(sbert, "swept", grid={"k": 1}),
    )
    assert table.frame.equals(plain.frame)
    assert all(word in left_out(table) for word in ("linker (link)", "no-edges", "swept"))


def test_a_published_cell_that_is_rerun_in_a_grid_stays_on_the_leaderboard(
    find, leaderboard, plain
):
    table = leaderboard(changed(*find("sbert", "cora"), listing={"grid": {"pooling": "mean"}}))
    assert table.frame.equals(plain.frame)


def test_a_saved_fit_stands_beside_the_published_row_of_its_method(find, leaderboard, plain):
    fit = {"saved_fit": ("pubmed",), "sources": ()}
    mine = [
        changed(
            find("zerog", target)[0],
            cell=fit,
            listing={
                "uses_sources": False,
                "fit_sources": ("pubmed",),
                "splits": find("sbert", target)[0].listing.splits,
            },
        )
        for target in ("cora", "citeseer", BEAUTY)
    ]
    frame = leaderboard(*mine).frame
    assert frame.drop("zerog (fit on pubmed)").equals(plain.frame)
    expected = np.mean([record.scores["test"].accuracy for record in mine])
    assert frame.loc["zerog (fit on pubmed)", "mean"] == pytest.approx(expected)


def test_the_leaderboard_that_is_returned_is_of_the_task_just_run(find, folder_of):
    plain, link = as_mine(*find("sbert", "cora")), as_mine(find("zerog", "cora", "link")[0])
    folder = folder_of(plain, link)
    assert write_report(folder, leaderboard=True, latest=[link]).startswith("leaderboard: ROC AUC")
    assert write_report(folder, leaderboard=True, latest=[plain]).startswith("leaderboard: Acc")


def test_a_run_of_another_task_ends_with_that_tasks_leaderboard(find, folder_of):
    folder = folder_of(as_mine(find("zerog", "cora", "link")[0]))
    board = write_report(folder, leaderboard=True).partition("leaderboard: ")[2]
    assert board.startswith("ROC AUC")
    assert {"mine", "zerog"} < set(re.findall(r"^\w+", board, re.MULTILINE))
    assert (folder / "tables" / "leaderboard.txt").read_text("utf-8").endswith(board)
