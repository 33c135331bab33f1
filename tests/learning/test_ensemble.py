import numpy as np
import pytest

from hilbertian.learning.ensemble import vote, weigh, weigh_preferring
from hilbertian.learning.tasks import Classification, Regression


def members(samples, *noises):
    rng, y = np.random.default_rng(0), np.arange(samples) % 2
    values = [2 * y - 1 + noise * rng.normal(size=samples) for noise in noises]
    decisions = [np.column_stack([-each, each]) for each in values]
    return dict(enumerate(decisions)), Classification.of(y), np.ones(samples)


def test_weights_are_earned_and_more_samples_sharpen_them():
    few, many = (
        {m: w for m, (w, _) in weigh(*members(samples, 1, 1.3, 100)).items()}
        for samples in (100, 2500)
    )
    assert few[0] > few[1] > few[2]
    assert sum(few.values()) == pytest.approx(1)
    assert many[0] > 0.9
    assert 2 not in many


def test_a_members_scale_and_offset_make_no_difference():
    decisions, *rest = members(100, 1, 1.3)
    moved = {0: decisions[0], 1: 1e-4 * decisions[1] + [3, -3]}
    expected = vote(weigh(decisions, *rest), decisions)
    np.testing.assert_allclose(vote(weigh(moved, *rest), moved), expected, atol=1e-6)


def test_independent_members_give_calibrated_probabilities_better_than_eithers():
    decisions, task, factors = members(4000, 1.5, 1.5)
    both, one = (
        vote(weigh(each, task, factors), decisions) for each in (decisions, {0: decisions[0]})
    )
    assert task.squared_errors(both).mean() < 0.85 * task.squared_errors(one).mean()
    # Bayes's log odds for two independent Gaussian scores, which weigh them equally
    odds = 2 * (decisions[0] + decisions[1])[:, 1] / 1.5**2
    assert abs(task.probabilities(both)[:, 1] - 1 / (1 + np.exp(-odds))).mean() < 0.05


def test_a_small_gain_admits_other_members_for_numbers_but_not_for_classes():
    decisions, task, factors = members(60, 1.5, 2)
    assert set(weigh_preferring([0], decisions, task, factors)) == {0}
    numbers = {member: each[:, 1:] for member, each in decisions.items()}
    assert set(weigh_preferring([0], numbers, Regression.of(task.y), factors)) == {0, 1}
