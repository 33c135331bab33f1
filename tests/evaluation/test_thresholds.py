"""Thresholds, their rates and calibration, against closed forms and statsmodels.

Run with `-s` to see the rates, and with HILBERTIAN_STUDIES for more studies.
"""

import os
from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy import special, stats
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from hilbertian.evaluation.measures import MEASURES, RATES
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.statistics import calibration, estimate
from hilbertian.learning.tasks import Classification
from hilbertian.learning.threshold import Threshold

STUDIES = int(os.environ.get("HILBERTIAN_STUDIES", 150))
FEATURES, SIGNAL = 10, 1.8


def both(scores):
    return np.column_stack([-scores, scores]) / 2


def fitted(X, y, units, threshold):
    """Nearest centroids, with a threshold from five inner folds: weights, centre and offsets."""

    def centroids(rows):
        zero, one = (X[rows & (y == c)].mean(axis=0) for c in (0, 1))
        return (one - zero) / np.linalg.norm(one - zero), (one + zero) / 2

    held_out, inner = np.empty(len(y)), np.unique_inverse(units)[1] % 5
    for fold in range(5):
        weights, centre = centroids(inner != fold)
        held_out[inner == fold] = (X[inner == fold] - centre) @ weights
    offsets = threshold.offsets(both(held_out), Classification.of(y), 1)
    return *centroids(inner >= 0), offsets


def study(rng, threshold, n, cases, splits, visits):
    """The tested answers, and the true rates of the model that they are quoted for."""
    units = np.arange(n) // visits
    y = (np.arange(n) < cases * n).astype(int)
    own, shared = rng.normal(size=(2, n, FEATURES))
    X = (own + shared[units]) / np.sqrt(2)
    X[:, 0] += SIGNAL * y
    is_test, decisions, offsets = (units % 5 == np.arange(5)[:, None])[:splits], [], []
    for tested in is_test:
        weights, centre, moved = fitted(X[~tested], y[~tested], units[~tested], threshold)
        decisions.append(both((X[tested] - centre) @ weights))
        offsets.append(0 * decisions[-1] + moved)
    if splits > 1:
        weights, centre, moved = fitted(X, y, units, threshold)
    line = centre @ weights + moved[0] - moved[1]
    truth = {
        "specificity": special.ndtr(line),
        "sensitivity": special.ndtr(SIGNAL * weights[0] - line),
    }
    table = Scored.of(
        y,
        is_test,
        np.vstack(decisions),
        offsets=np.vstack(offsets),
        groups=units if visits > 1 else None,
    )
    return table, truth


@pytest.mark.parametrize(
    ("aim", "n", "cases", "splits", "visits"),
    [
        ("specificity", 150, 0.5, 5, 1),
        ("specificity", 300, 0.5, 1, 1),
        ("specificity", 300, 0.5, 5, 3),
        ("sensitivity", 200, 0.2, 5, 1),
        ("sensitivity", 400, 0.1, 5, 1),
    ],
)
def test_a_threshold_meets_its_aim_and_its_intervals_cover(aim, n, cases, splits, visits):
    rng, misses, reached = np.random.default_rng(0), [], []
    for _ in range(STUDIES):
        table, truth = study(rng, Threshold(aim, 0.9), n, cases, splits, visits)
        found = {name: estimate(table, name) for name in truth}
        misses.append([not found[name].low <= truth[name] <= found[name].high for name in truth])
        reached.append(truth[aim])
    print(f"\n{aim} {np.mean(reached):.3f}; missed {np.mean(misses, axis=0)} of {list(truth)}")
    assert 0.89 < np.mean(reached) < 0.93
    assert np.sum(misses, axis=0).max() <= stats.binom.isf(0.001, STUDIES, 0.05)


@pytest.mark.parametrize("positive", [0, 1])
def test_the_rates_on_one_split_are_wilsons_of_the_confusion_matrix(positive):
    hit, miss, alarm, calm = counts = 30, 10, 6, 54
    y, said = (np.repeat(each, counts) ^ (1 - positive) for each in ([1, 1, 0, 0], [1, 0, 1, 0]))
    table = Scored.of(y, np.ones((1, 100)), np.eye(2)[said], positive=positive)
    pairs = (hit, miss), (calm, alarm), (hit, alarm), (calm, miss)
    for name, (right, wrong) in zip(RATES, pairs, strict=True):
        wilson = stats.binomtest(right, right + wrong).proportion_ci(method="wilson")
        assert astuple(estimate(table, name)) == pytest.approx((right / (right + wrong), *wilson))


def test_a_model_that_never_says_yes_has_no_positive_predictive_value():
    table = Scored.of(np.arange(20) % 2, np.ones((1, 20)), both(-np.ones(20)))
    assert np.isnan(MEASURES["ppv"].loss(table).value)
    assert estimate(table, "sensitivity").value == 0


def test_calibration_is_statsmodels_logistic_regression():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 3, 400)
    y = (rng.random(400) < special.expit(0.5 * odds - 1)).astype(int)
    table = Scored.of(y, np.ones((1, 400)), both(odds), probabilities=special.expit(2 * both(odds)))
    slope = GLM(y, np.column_stack([np.ones(400), odds]), Binomial()).fit()
    intercept = GLM(y, np.ones(400), Binomial(), offset=odds).fit(cov_type="HC0")
    for ours, theirs in zip(calibration(table).values(), (slope, intercept), strict=True):
        assert astuple(ours) == pytest.approx((theirs.params[-1], *theirs.conf_int()[-1]), abs=0.01)
    assert calibration(replace(table, y=(odds > 0).astype(int))) == {}


@pytest.mark.parametrize("count", [6, 10])
def test_the_calibrations_intercept_covers_with_few_groups(count):
    """Each group shifts its samples' log odds, and by symmetry the true intercept is 0."""
    rng, covered = np.random.default_rng(count), []
    for _ in range(4 * STUDIES):
        groups = np.repeat(np.arange(count), rng.integers(10, 40, count))
        odds = rng.normal(0, 1.5, len(groups))
        chances = special.expit(odds + rng.normal(size=count)[groups])
        y = (rng.random(len(groups)) < chances).astype(int)
        stated = special.expit(2 * both(odds))
        table = Scored.of(y, np.ones((1, len(y))), both(odds), probabilities=stated, groups=groups)
        intercept = calibration(table)["calibration_intercept"]
        covered.append(intercept.low <= 0 <= intercept.high)
    print(f"{count} groups: {np.mean(covered):.1%} covered")
    assert 0.93 < np.mean(covered) < 0.98
    assert calibration(replace(table, groups=0 * groups))["calibration_intercept"].high == np.inf
