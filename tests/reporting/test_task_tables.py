"""Tables of records from several tasks and transforms."""

import numpy as np
import pytest

from zerog_bench import Metric, UsageError, build_tables
from zerog_bench.plugins.registry import registry
from zerog_bench.results.record import Score, TaskFacts

ERROR = TaskFacts(title="regression", metrics=(Metric("mae", "mean error", best="lowest"),))


def changed(record, listing=None, **cell):
    update = {"cell": record.cell.model_copy(update=cell)}
    return record.model_copy(update=update | {"listing": record.listing.model_copy(update=listing)})


@pytest.fixture
def regression(record):
    def make(method, error, **where):
        score = Score(metrics={"mae": error})
        scored = record(method, **where).model_copy(
            update={"scores": {"test": score, "all": score}, "correct": None}
        )
        return changed(scored, {"task": ERROR}, task="degree")

    return make


@pytest.fixture
def few_shot(record):
    def make(method, right, seed=0, shots=5, hidden=None):
        mask = np.arange(100) != 99 - (seed if hidden is None else hidden)
        plain = record(method, right, seed=seed, masks={"all": mask, "test": mask})
        return changed(
            plain, {"task": registry().tasks["few-shot"].facts}, task="few-shot", shots=shots
        )

    return make


def test_other_tasks_and_transforms_never_enter_the_zero_shot_tables(
    record, regression, few_shot, folder_of
):
    plain = [record("zerog", 60), record("b", 50)]
    others = [regression("zerog", 3), few_shot("c", 90), changed(record("zerog", 5), transform="x")]
    alone, mixed = (build_tables(folder_of(*plain, *more)) for more in ([], others))
    assert set(mixed) - set(alone) == {"degree", "few-shot-5", "robustness"}
    assert all(mixed[name].render("csv") == alone[name].render("csv") for name in alone)
    assert mixed["robustness"].frame["cora"].to_dict() == {"zerog": 60, "zerog (x)": 5}


def test_a_metric_of_which_less_is_better_is_marked_ranked_and_sorted_so(regression, folder_of):
    errors = {"worse": 3, "better": 2}
    records = [regression(m, e, target=t) for m, e in errors.items() for t in ("cora", "pubmed")]
    tables = build_tables(
        folder_of(*records), task="degree", rank=True, intervals=True, against="worse"
    )
    assert tables["leaderboard"].frame["rank"].to_dict() == {"better": 1, "worse": 2}
    assert list(tables["leaderboard"].frame.index) == ["better", "worse"]
    text = tables["degree"].render()
    assert ("2.00*" in text, "3.00*" in text, "Wilson" in text) == (True, False, False)
    assert ("Mean error" in text, "regression" in text) == (True, True)
    assert not any("ccuracy" in table.render() for table in tables.values())


def test_the_papers_figures_stand_beside_plain_zero_shot_results_only(record, few_shot, folder_of):
    folder = folder_of(few_shot("zerog", 70), changed(record("zerog"), transform="no-edges"))
    for options in ({"task": "few-shot"}, {"transform": "no-edges"}):
        tables = build_tables(folder, published=True, **options)
        assert "published" not in tables
        assert "68.72" not in tables["in-domain"].render()


def test_few_shot_rows_are_compared_where_each_seed_scored_the_same_nodes(few_shot, folder_of):
    same = [few_shot(m, right, seed) for m, right in (("a", 90), ("b", 40)) for seed in (0, 1)]
    text = build_tables(folder_of(*same), against="b")["few-shot-5"].render()
    assert ("not compared" in text, "↑" in text) == (False, True)
    other = few_shot("c", 50, hidden=7)
    assert "not compared" in build_tables(folder_of(*same, other))["few-shot-5"].render()


def test_options_may_name_what_only_some_tasks_have(record, few_shot, folder_of):
    folder = folder_of(record("a"), few_shot("b", 9, shots=1), few_shot("b", 18), few_shot("c", 9))
    assert set(build_tables(folder, tables="few-shot")) == {"few-shot-1", "few-shot-5"}
    tables = build_tables(folder, rows="c", rename={"c": "see"})
    assert "in-domain" not in tables
    assert list(tables["few-shot-5"].frame.index) == ["majority class", "see"]
    with pytest.raises(UsageError, match="--shots 1 or --shots 5"):
        build_tables(folder, task="few-shot")
    with pytest.raises(UsageError, match="Unknown task 'link'"):
        build_tables(folder, task="link")
