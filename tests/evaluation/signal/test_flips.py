"""The statistics of one block, against versions that refit for every flip."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from hilbertian.evaluation.signal.flips import PENALTIES, Residuals, largest_of, p_value


def block(seed, sizes, outputs=1, flips=20, effect=0.0):
    rng = np.random.default_rng(seed)
    units = np.repeat(np.arange(len(sizes)), sizes)
    label, nuisance = rng.normal(size=(len(units), outputs)), rng.normal(size=(len(units), 2))
    points = rng.normal(size=(len(units), 8)) + effect * label[:, :1] + nuisance[:, :1]
    signs = rng.choice([-1, 1], (flips, len(sizes)))
    return label, nuisance, units, signs, cdist(points, points, "sqeuclidean")


def flipped_labels(label, nuisance, units, signs):
    """The residuals, and then each flip of them after the correction for leverage."""
    Z = np.column_stack([np.ones(len(units)), nuisance])
    M = np.eye(len(units)) - Z @ np.linalg.pinv(Z)
    within = M * (units[:, None] == units)
    corrected = np.linalg.solve(linalg.sqrtm(within).real, M @ label)
    return M, [M @ label, *(M @ (row[units, None] * corrected) for row in signs)]


@given(
    st.integers(0, 999), st.lists(st.integers(1, 2), min_size=14, max_size=16), st.integers(1, 3)
)
def test_each_statistic_is_that_of_the_slow_formula(seed, sizes, outputs):
    label, nuisance, units, signs, squared = block(seed, sizes, outputs, flips=3)
    M, labels = flipped_labels(label, nuisance, units, signs)
    kernel = -M @ squared @ M / squared.mean()
    # Of the matrices orthogonal to Z, take away the part that is not zero within units.
    pairs = np.argwhere(units[:, None] == units)
    within = linalg.orth(np.array([np.outer(M[i], M[j]).ravel() for i, j in pairs]).T)

    residuals = Residuals(label, [nuisance], units, signs)

    for penalty, fast in zip(PENALTIES, residuals.predicted_by_others(squared), strict=True):
        smoother = KernelRidge(penalty, kernel="precomputed").fit(kernel, M).predict(kernel).ravel()
        A = (smoother - within @ (within.T @ smoother)).reshape(M.shape)
        slow = [np.trace(r.T @ A @ r) for r in labels]
        np.testing.assert_allclose(fast, slow, atol=0.005 * abs(smoother).max() * label.size)
    np.testing.assert_allclose(residuals.sum_of_squares(), [(r**2).sum() for r in labels])
    scores = np.random.default_rng(seed).normal(size=label.shape)
    np.testing.assert_allclose(residuals.predicted_by(scores), [(scores * r).sum() for r in labels])


@pytest.mark.parametrize("effect", [0, 0.2, 0.35, 1])
def test_the_p_value_is_near_that_of_refitting_without_each_subject(effect):
    label, nuisance, units, signs, squared = block(0, [2] * 30, flips=399, effect=effect)
    M, labels = flipped_labels(label, nuisance, units, signs)
    kernel, Y, slow = -M @ squared @ M / squared.mean(), np.hstack(labels), []
    for penalty in PENALTIES:
        held_out = np.empty_like(Y)
        for own in (units == unit for unit in range(30)):
            ridge = KernelRidge(penalty, kernel="precomputed").fit(kernel[~own][:, ~own], Y[~own])
            held_out[own] = ridge.predict(kernel[own][:, ~own])
        slow.append((held_out * Y).sum(axis=0) / (Y**2).sum(axis=0))

    residuals = Residuals(label, [nuisance], units, signs)
    fast = np.array(list(residuals.predicted_by_others(squared))) / residuals.sum_of_squares()

    assert np.corrcoef(largest_of(fast), largest_of(np.array(slow)))[0, 1] > 0.95
    expected = p_value(largest_of(np.array(slow)))
    assert p_value(largest_of(fast)) == pytest.approx(expected, rel=0.25, abs=0.02)
