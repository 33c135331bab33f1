import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from hilbertian.learning.calibration import fit_line, fit_logistic, fit_temperature, probabilities


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("temperature", [1e-4, 0.5, 300])
def test_the_temperature_that_drew_the_labels_is_found(classes, temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (5000, classes))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(logits * temperature - 1, truth) == pytest.approx(temperature, rel=0.07)


def test_separable_classes_get_platts_target():
    truth = np.repeat([0, 1], 8)
    decisions = 2.0 * np.eye(2)[truth] - 1
    assert_allclose(
        probabilities(decisions, fit_temperature(decisions, truth))[0], [0.9, 0.1], atol=1e-3
    )


@pytest.mark.parametrize("size", [0.0, 1.0])
def test_useless_decisions_give_even_odds(size):
    truth = np.arange(30) % 3
    decisions = -size * np.eye(3)[truth]
    assert_allclose(probabilities(decisions, fit_temperature(decisions, truth)), 1 / 3, atol=1e-5)


def test_weights_act_as_repeats():
    rng = np.random.default_rng(0)
    truth, repeats = rng.integers(0, 3, 60), rng.integers(0, 4, 60)
    decisions = rng.normal(size=(60, 3)) + np.eye(3)[truth]
    repeated = fit_temperature(decisions.repeat(repeats, axis=0), truth.repeat(repeats))
    assert fit_temperature(decisions, truth, repeats) == pytest.approx(repeated)


def test_probabilities_are_a_softmax_that_does_not_overflow():
    decisions = np.array([[1e4, -1e4, 0], [0.1, 0.2, 0.3]])
    assert_allclose(probabilities(decisions, 0.01), softmax(decisions / 0.01, axis=1))


@pytest.mark.parametrize("classes", [2, 4])
def test_the_logistic_calibration_is_the_optimum_that_scipy_finds(classes):
    rng = np.random.default_rng(0)
    indicators = np.eye(classes)[rng.choice(classes, 200, p=softmax(np.arange(classes)))]
    decisions, weights = (
        1e-3 * (indicators + rng.normal(size=indicators.shape)) + 5,
        rng.random(200),
    )
    targets = indicators * (1 - 2 / 202) + 2 / 202 / classes

    def logits(point):
        return 1e3 * point[0] * (decisions - 5) + point[1:]

    best = minimize(
        lambda p: -weights @ (targets * log_softmax(logits(p), 1)).sum(1), np.zeros(classes + 1)
    )
    found = fit_logistic(decisions, indicators, weights)(decisions)
    np.testing.assert_allclose(softmax(found, 1), softmax(logits(best.x), 1), atol=1e-4)


def test_decisions_that_point_the_wrong_way_become_all_but_constant_and_keep_their_order():
    y = np.arange(40) % 4 == 0
    values = np.random.default_rng(0).normal(size=40) - 3 * y
    decisions, indicators = np.column_stack([-values, values]), np.column_stack([~y, y])
    chances = softmax(fit_logistic(decisions, indicators, np.ones(40))(decisions), 1)[:, 1]
    np.testing.assert_allclose(chances, 0.26, atol=0.03)
    assert chances.argsort().tolist() == values.argsort().tolist()
    assert 0 < fit_line(values, y * 1.0, np.ones(40)).slope < 0.05


def test_a_line_is_least_squares_with_many_samples():
    rng = np.random.default_rng(0)
    x = rng.normal(size=5000)
    y = 0.5 * x + 7 + rng.normal(size=5000)
    line = fit_line(x, y, np.ones(5000))
    np.testing.assert_allclose([line.slope, *line.offsets], np.polyfit(x, y, 1), atol=1e-3)
