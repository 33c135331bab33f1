from dataclasses import astuple
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.statistics import difference, estimate, holm
from hilbertian.learning.tasks import Classification, Regression


def folds(n, count=5):
    return np.arange(n) % count == np.arange(count)[:, None]


def answers(y, is_test, decision, **study):
    """`decision` has a row for each sample, which every split that tests it gives."""
    task = Regression if decision.shape[1] == 1 else Classification
    return Scored.of(y, is_test, decision[np.nonzero(is_test)[1]], task=task, **study)


def errors(is_test, wrong, y=0, **study):
    y = np.broadcast_to(y, len(wrong))
    return answers(y, is_test, np.eye(2)[y ^ wrong], **study)


def first(count, n):
    return np.arange(n) < count


def width(estimate):
    return estimate.high - estimate.low


def test_the_inflation_counts_pairs_that_train_on_each_other():
    is_test = np.random.default_rng(0).random((4, 30)) < 0.3
    pairs = is_test.T.astype(int) @ ~is_test
    designs = is_test, folds(30)[:1], np.ones((1, 30)), folds(30)
    assert [errors(design, first(0, 30)).inflation for design in designs] == pytest.approx(
        [1 + (pairs * pairs.T).sum() / (pairs**2).sum(), 1, 1, 2]
    )


@given(st.integers(0, 50), st.integers(0, 50))
def test_one_split_has_wilsons_interval(wrong, right):
    n = max(wrong + right, 2)
    found = estimate(errors(np.ones((1, n)), first(wrong, n)), "error")
    wilson = stats.binomtest(wrong, n).proportion_ci(method="wilson")
    assert astuple(found) == pytest.approx((wrong / n, *wilson), abs=1e-12)


@pytest.mark.parametrize("mistakes", [0, 1, 30, 100])
def test_outer_folds_reach_root_two_times_as_far_as_wilson(mistakes):
    found = estimate(errors(folds(100), first(mistakes, 100)), "error")
    wilson = np.array(stats.binomtest(mistakes, 100).proportion_ci(method="wilson"))
    expected = (mistakes / 100 + np.sqrt(2) * (wilson - mistakes / 100)).clip(0, 1)
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("error", [0, 0.3])
def test_more_splits_never_show_less(error):
    rng = np.random.default_rng(0)
    wrong = rng.random(2000) < error
    is_test = rng.permuted(np.tile(np.arange(2000) < 400, (20, 1)), axis=1)
    designs = [is_test[:count] for count in (1, 2, 3, 5, 20)]
    widths = [width(estimate(errors(design, wrong), "error")) for design in designs]
    assert all(more < fewer for fewer, more in pairwise(widths))


def test_a_large_auc_has_delongs_interval():
    rng = np.random.default_rng(0)
    y = (np.arange(1500) < 400).astype(int)
    score = rng.normal(y)
    wins = score[:400, None] > score[400:]
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    found = estimate(answers(y, np.ones((1, 1500)), np.column_stack([-score, score])), "roc_auc")
    assert width(found) == pytest.approx(2 * 1.96 * error, rel=0.01)


def test_copies_within_a_group_add_no_evidence():
    wrong, groups = np.arange(50) < 15, np.arange(50).repeat(8)
    one, none = (errors(folds(50), w, groups=np.arange(50)) for w in (wrong, wrong & False))
    many, no_more = (
        errors(folds(50)[:, groups], w, groups=groups) for w in (wrong[groups], groups < 0)
    )
    assert astuple(estimate(many, "error")) == pytest.approx(astuple(estimate(one, "error")), 0.001)
    expected = difference(one, none, "error").p_value
    assert difference(many, no_more, "error").p_value == pytest.approx(expected)


def test_one_group_says_nothing():
    found = estimate(errors(folds(50)[:1], first(15, 50), groups=np.zeros(50, int)), "error")
    assert astuple(found) == pytest.approx((0.3, 0, 1))


def test_a_sample_that_every_repeat_tests_counts_once():
    once, often = (errors(np.tile(first(20, 99), (r, 1)), first(1, 99)) for r in (1, 8))
    assert astuple(estimate(often, "error")) == pytest.approx(astuple(estimate(once, "error")))


def test_the_balanced_error_is_as_uncertain_as_its_smallest_class():
    skewed = errors(np.ones((1, 1004)), first(2, 1004), y=first(4, 1004).astype(int))
    found = estimate(skewed, "balanced_error")
    assert found.value == 0.25
    assert width(found) > 0.35 * np.ptp(stats.binomtest(2, 4).proportion_ci(method="wilson"))


def test_the_balanced_test_weighs_mistakes_by_class():
    # Ten mistakes each: all of the small class, against a hundredth of the large one.
    y, wrong = first(10, 1010).astype(int), first(10, 1010)
    one, other = (errors(np.ones((1, 1010)), each, y) for each in (wrong, wrong[::-1]))
    assert difference(one, other, "balanced_error").p_value < 0.01
    assert difference(one, other, "error").p_value == 1


def test_cohorts_count_equally_and_their_disagreement_widens_the_interval():
    cohorts = np.repeat([0, 1, 2, 3], [400, 400, 400, 1200])
    is_test, rates = cohorts == np.arange(4)[:, None], np.array([0.1, 0.2, 0.3, 0.5])
    wrong = np.arange(2400) % 10 < 10 * rates[cohorts] - 0.5
    found = estimate(errors(is_test, wrong, cohorts=list("abcd")), "error")
    assert found.value == pytest.approx(rates.mean())
    assert width(found) == pytest.approx(2 * 1.96 * stats.sem(rates), rel=0.01)


@given(st.integers(0, 30), st.integers(0, 30))
def test_errors_on_one_split_get_mcnemars_exact_test(only_one, only_other):
    counts = [only_one, only_other, 5, 5]
    is_test = np.repeat([[True, True, True, False]], counts, axis=1)
    one, other = (
        errors(is_test, np.repeat(wrong, counts)) for wrong in ([1, 0, 1, 0], [0, 1, 1, 0])
    )
    table = [[0, only_one], [only_other, 0]]
    assert difference(one, other, "error").p_value == pytest.approx(mcnemar(table).pvalue)


def test_a_regression_interval_follows_the_labels_unit():
    y, noise = np.random.default_rng(0).normal(size=(2, 100))

    def rmse(unit):
        scored = answers(unit * y, folds(100), unit * (y + noise)[:, None])
        return np.array(astuple(estimate(scored, "mse")))

    np.testing.assert_allclose(rmse(1e-60) / 1e-120, rmse(1))
    assert rmse(0).tolist() == [0, 0, 0]


def test_one_extreme_label_does_not_hide_a_smaller_squared_error():
    y = np.append(np.random.default_rng(0).normal(size=49), 30)
    one, other = (answers(y, folds(50), share * y[:, None]) for share in (0.6, 0))
    assert difference(one, other, "mse").p_value < 0.001


def test_holm_equals_statsmodels():
    p_values = [0.04, 0.001, 0.6, 0.011, 0.011, 0.012, 0.0, 0.7, 1.0]
    np.testing.assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])
