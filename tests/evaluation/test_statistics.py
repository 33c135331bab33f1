from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from hilbertian.evaluation.statistics import OuterSplit, error_interval, error_test, holm, sign_flip


def part(n, strata=None, groups=None, start=0):
    strata = np.zeros(n, int) if strata is None else np.array(strata)
    return OuterSplit(start + np.arange(n), strata, groups, n_train=4 * n)


def first(count, n):
    return np.arange(n) < count


def wilson(count, n):
    return pytest.approx(tuple(stats.binomtest(count, n).proportion_ci(method="wilson")), abs=1e-12)


@given(st.integers(0, 50), st.integers(0, 50))
def test_one_split_has_wilsons_interval(wrong, right):
    n = max(wrong + right, 1)
    found = error_interval([part(n)], [first(wrong, n)])
    assert found.value == wrong / n
    assert (found.low, found.high) == wilson(wrong, n)


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 9))
def test_one_split_has_the_exact_mcnemar_test(only_one, only_other, both):
    one = np.repeat([True, False, True], [only_one, only_other, both])
    other = np.repeat([False, True, True], [only_one, only_other, both])
    expected = mcnemar([[0, only_one], [only_other, both]], exact=True).pvalue
    assert error_test([part(len(one))], [one], [other]) == pytest.approx(expected, rel=1e-9, abs=0)


def test_repeats_follow_nadeau_and_bengio():
    counts, others = np.array([14, 28, 16, 32, 22]), np.array([10, 16, 15, 18, 15])
    parts = [part(100)] * 5
    one, other = ([first(count, 100) for count in row] for row in (counts, others))
    inflation = np.sqrt(1 + 5 * 100 / 400)
    found = error_interval(parts, one)
    expected = stats.t.interval(0.95, 4, 0.224, inflation * stats.sem(counts / 100))
    assert (found.low, found.high) == pytest.approx(expected)
    t = stats.ttest_rel(counts, others).statistic / inflation
    assert error_test(parts, one, other) == pytest.approx(2 * stats.t.sf(t, 4))


def test_repeats_that_agree_by_luck_are_no_surer_than_their_samples_allow():
    parts = [part(100, start=100 * k) for k in range(5)]
    found = error_interval(parts, [first(count, 100) for count in (10, 10, 11, 10, 10)])
    assert (found.low, found.high) == wilson(51, 500)


def test_no_mistake_in_any_outer_fold_is_not_certainty():
    found = error_interval([part(20, start=20 * k) for k in range(5)], [first(0, 20)] * 5)
    assert (found.low, found.high) == wilson(0, 100)


def test_a_sample_that_every_repeat_tests_counts_once():
    parts, one, none = [part(20)] * 8, [first(1, 20)] * 8, [first(0, 20)] * 8
    found = error_interval(parts, one)
    assert (found.low, found.high) == wilson(1, 20)
    assert error_test(parts, one, none) == 1
    assert error_test(parts, one, one) == 1


def test_folds_that_differ_only_in_size_give_no_false_certainty():
    parts = [part(20), part(21, start=20), part(20, start=41)]
    one, none = ([first(count, len(p.samples)) for p in parts] for count in (1, 0))
    assert error_test(parts, one, none) == pytest.approx(0.25)


def test_a_large_constant_difference_is_still_found():
    parts = [part(20), part(20, start=20)]
    assert error_test(parts, [first(10, 20)] * 2, [first(0, 20)] * 2) == pytest.approx(2**-19)


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=9))
def test_sign_flip_equals_trying_every_sign(values):
    sums = np.array(list(product([-1, 1], repeat=len(values)))) @ values
    expected = np.mean(np.abs(sums) >= abs(sum(values)))
    assert sign_flip(np.array(values) / 7) == pytest.approx(expected)


def test_sign_flip_of_many_sizes_is_sampled_repeatably():
    values = np.random.default_rng(0).normal(0.3, size=16)
    sums = np.array(list(product([-1, 1], repeat=16))) @ values
    expected = np.mean(np.abs(sums) >= abs(values.sum()) - 1e-9)
    assert sign_flip(values) == pytest.approx(expected, abs=0.01)
    assert sign_flip(values) == sign_flip(values)


def test_copies_within_a_group_add_no_evidence():
    grouped = part(200, groups=np.arange(200) // 10 * 3)
    assert error_test([grouped], [first(30, 200)], [first(0, 200)]) == pytest.approx(0.25)
    found = error_interval([grouped], [first(60, 200)])
    low, high = stats.binomtest(6, 20).proportion_ci(method="wilson")
    assert low - 0.03 < found.low < low
    assert high < found.high < high + 0.03


def test_groups_with_no_mistakes_count_as_one_sample_each():
    found = error_interval([part(200, groups=np.arange(200) // 10)], [first(0, 200)])
    assert (found.low, found.high) == wilson(0, 20)


def test_one_group_says_nothing():
    found = error_interval([part(50, groups=np.zeros(50, int))], [first(5, 50)])
    assert (found.low, found.value, found.high) == (0, 0.1, 1)


def test_the_balanced_error_is_as_uncertain_as_its_smallest_class():
    skewed = part(1004, strata=[2] * 4 + [0] * 1000)
    found = error_interval([skewed], [first(2, 1004)])
    low, high = stats.binomtest(2, 4).proportion_ci(method="wilson")
    assert found.value == 0.25
    assert (found.low, found.high) == pytest.approx((low / 2, high / 2), abs=1e-4)


def test_the_balanced_test_weighs_mistakes_by_class():
    # Ten mistakes each: all of the small class, against a hundredth of the large one.
    strata, one = [0] * 10 + [1] * 1000, first(10, 1010)
    assert error_test([part(1010, strata)], [one], [one[::-1]]) < 0.01
    assert error_test([part(1010)], [one], [one[::-1]]) == 1


def test_holm_equals_statsmodels():
    p_values = [0.04, 0.001, 0.6, 0.011, 0.011, 0.012, 0.0, 0.7, 1.0]
    np.testing.assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])
