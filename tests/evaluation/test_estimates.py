from dataclasses import astuple
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar

from hilbertian.evaluation.estimates import Design, interval, paired_test
from hilbertian.evaluation.measures import MEASURES, Predictions


def folds(n, count=5):
    return np.arange(n) % count == np.arange(count)[:, None]


def errors(is_test, wrong):
    splits = [Predictions(np.zeros(t.sum(), int), wrong[t].astype(int), None) for t in is_test]
    return MEASURES["error"].loss(splits)


def width(estimate):
    return estimate.high - estimate.low


def test_the_inflation_counts_pairs_that_train_on_each_other():
    is_test = np.random.default_rng(0).random((4, 30)) < 0.3
    pairs = is_test.T.astype(int) @ ~is_test
    assert Design(is_test).inflation == pytest.approx(
        1 + (pairs * pairs.T).sum() / (pairs**2).sum()
    )
    assert (Design(folds(50)[:1]).inflation, Design(folds(50)).inflation) == (1, 2)


@pytest.mark.parametrize("mistakes", [0, 1, 30, 100])
def test_outer_folds_reach_root_two_times_as_far_as_wilson(mistakes):
    found = interval(Design(folds(100)), errors(folds(100), np.arange(100) < mistakes))
    wilson = np.array(stats.binomtest(mistakes, 100).proportion_ci(method="wilson"))
    expected = (mistakes / 100 + np.sqrt(2) * (wilson - mistakes / 100)).clip(0, 1)
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("error", [0, 0.3])
def test_more_splits_never_show_less(error):
    rng = np.random.default_rng(0)
    wrong = rng.random(2000) < error
    is_test = rng.permuted(np.tile(np.arange(2000) < 400, (20, 1)), axis=1)
    designs = [is_test[:count] for count in (1, 2, 3, 5, 20)]
    widths = [width(interval(Design(design), errors(design, wrong))) for design in designs]
    assert all(more < fewer for fewer, more in pairwise(widths))


def test_a_large_auc_has_delongs_interval():
    rng = np.random.default_rng(0)
    y = (np.arange(1500) < 400).astype(int)
    score = rng.normal(y)
    wins = score[:400, None] > score[400:]
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    loss = MEASURES["roc_auc"].loss([Predictions(y, y, np.column_stack([-score, score]))])
    found = interval(Design(np.arange(2000)[None] < 1500), loss)
    assert width(found) == pytest.approx(2 * 1.96 * error, rel=0.01)


def test_copies_within_a_group_add_no_evidence():
    wrong, groups = np.arange(50) < 15, np.arange(50).repeat(8)
    alone = Design(folds(50), np.arange(50))
    copied = Design(folds(50)[:, groups], groups)
    one, none = errors(alone.is_test, wrong), errors(alone.is_test, wrong & False)
    many, no_more = errors(copied.is_test, wrong[groups]), errors(copied.is_test, groups < 0)
    assert astuple(interval(copied, many)) == pytest.approx(astuple(interval(alone, one)), 0.001)
    assert paired_test(copied, many, no_more) == pytest.approx(paired_test(alone, one, none))


def test_one_group_says_nothing():
    design = Design(folds(50)[:1], np.zeros(50, int))
    found = interval(design, errors(design.is_test, np.arange(50) < 15))
    assert astuple(found) == pytest.approx((0.3, 0, 1))


def test_cohorts_count_equally_and_their_disagreement_widens_the_interval():
    cohorts = np.repeat([0, 1, 2, 3], [400, 400, 400, 1200])
    is_test, rates = cohorts == np.arange(4)[:, None], np.array([0.1, 0.2, 0.3, 0.5])
    loss = errors(is_test, np.arange(2400) % 10 < 10 * rates[cohorts] - 0.5)
    found = interval(Design(is_test, by_cohort=True), loss)
    assert found.value == pytest.approx(rates.mean())
    assert width(found) == pytest.approx(2 * 1.96 * stats.sem(rates), rel=0.01)


@given(st.integers(0, 30), st.integers(0, 30))
def test_errors_on_one_split_get_mcnemars_test(only_one, only_other):
    counts = [only_one, only_other, 5, 5]
    is_test = np.repeat([[True, True, True, False]], counts, axis=1)
    one, other = (
        errors(is_test, np.repeat(wrong, counts)) for wrong in ([1, 0, 1, 0], [0, 1, 1, 0])
    )
    table = [[0, only_one], [only_other, 0]]
    expected = 1 if only_one == only_other else mcnemar(table, exact=False).pvalue
    assert paired_test(Design(is_test), one, other) == pytest.approx(expected)


def test_a_regression_interval_follows_the_labels_unit():
    y, noise = np.random.default_rng(0).normal(size=(2, 100))

    def rmse(unit):
        splits = [Predictions(unit * y[t], None, unit * (y + noise)[t, None]) for t in folds(100)]
        return np.array(astuple(interval(Design(folds(100)), MEASURES["mse"].loss(splits))))

    np.testing.assert_allclose(rmse(1e-60) / 1e-120, rmse(1))
    assert rmse(0).tolist() == [0, 0, 0]


def test_one_extreme_label_does_not_hide_a_smaller_squared_error():
    y = np.append(np.random.default_rng(0).normal(size=49), 30)
    one, other = (
        MEASURES["mse"].loss([Predictions(y[t], None, share * y[t, None]) for t in folds(50)])
        for share in (0.6, 0)
    )
    assert paired_test(Design(folds(50)), one, other) < 0.001
