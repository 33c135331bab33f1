import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from hilbertian.learning.calibration import fit_temperature, probabilities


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
    assert_allclose(probabilities(decisions, fit_temperature(decisions, truth))[0], [0.9, 0.1])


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
