import numpy as np
import pytest
from scipy import stats

from zerog_bench.results.statistics import holm, paired_p_value, ranks, wilson_interval


@pytest.mark.parametrize(("right", "nodes"), [(0, 20), (20, 20), (1, 1), (1861, 2708)])
def test_the_interval_is_wilsons(right, nodes):
    expected = stats.binomtest(right, nodes).proportion_ci(method="wilson")
    found = wilson_interval(100 * right / nodes, nodes)
    assert found == pytest.approx((100 * expected.low, 100 * expected.high), abs=1e-9)


def test_single_runs_get_mcnemars_exact_test_and_identical_seeds_add_nothing():
    first = np.array([[1] * 12 + [0] * 3 + [1] * 30 + [0] * 5], dtype=bool)
    second = np.array([[0] * 12 + [1] * 3 + [1] * 30 + [0] * 5], dtype=bool)
    expected = stats.binomtest(12, 15).pvalue
    assert paired_p_value(first, second) == pytest.approx(expected)
    assert paired_p_value(first.repeat(5, axis=0), second) == pytest.approx(expected)
    assert paired_p_value(first, first) == 1


def test_seeds_of_equal_accuracy_give_the_paired_t_test_on_node_means():
    random = np.random.default_rng(0)
    first, second = (
        np.stack([random.permutation(np.arange(80) < right) for _ in range(3)])
        for right in (50, 42)
    )
    expected = stats.ttest_rel(first.mean(axis=0), second.mean(axis=0)).pvalue
    assert paired_p_value(first, second) == pytest.approx(expected)


@pytest.mark.parametrize("seed_noise", [0, 0.08])
def test_equal_methods_are_seldom_called_different_however_much_their_seeds_vary(seed_noise):
    random = np.random.default_rng(1)

    def method(ease, lift=0):
        luck = random.normal(lift, seed_noise, (3, 1))
        return random.random((3, len(ease))) < ease + luck

    graphs = [random.uniform(0.3, 0.7, 2000) for _ in range(400)]
    assert np.mean([paired_p_value(method(e), method(e)) < 0.05 for e in graphs]) <= 0.06
    assert np.mean([paired_p_value(method(e, 0.3), method(e)) < 0.05 for e in graphs]) > 0.8


def test_holm_steps_down_and_never_lowers_a_larger_p():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert (holm([0.7, 0.6]), holm([])) == ([1, 1], [])


def test_ties_share_their_rank():
    assert ranks([0.3, 0.9, 0.1 + 0.2, 0.1]) == [2.5, 1, 2.5, 4]
