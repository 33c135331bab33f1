import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import bsr_array
from sklearn.svm import SVC

from hilbertian.learning.linear import descent
from hilbertian.learning.linear.descent import Rows, solve_c_path


def clouds(seed, samples=60, width=8):
    """Two overlapping classes, far from the origin, where a regularised intercept would show."""
    random = np.random.default_rng(seed)
    signs = np.where(np.arange(samples) % 3, -1.0, 1.0)
    X = random.standard_normal((samples, width)) * (random.random((samples, width)) < 0.6)
    X[:, 0] += 30 + signs
    return (X / 4).astype(np.float32), signs


def objective(normal, decisions, signs, bounds):
    return normal @ normal / 2 + bounds @ (1 - signs * decisions).clip(min=0)


@pytest.mark.parametrize("layout", [(8, 1), (0, 1), (0, 2), (2, 3)], ids=str)
@given(seed=st.integers(0, 2**16))
def test_the_path_agrees_with_libsvm(layout, seed):
    X, signs = clouds(seed)
    weights = np.random.default_rng(seed).choice([0, 0.7, 1, 3], len(signs))
    train = weights > 0
    centred = X - X.mean(axis=0, dtype=float)
    penalties = [0.01, 1, 30]
    dense, block = layout
    parts = X[:, :dense].copy(), bsr_array(X[:, dense:], blocksize=(1, block))
    path = solve_c_path(Rows.of(*parts), signs, weights, penalties, 1e-5)
    for penalty, plane in zip(penalties, path, strict=True):
        peer = SVC(C=penalty, kernel="linear", tol=1e-7)
        peer.fit(centred[train], signs[train], sample_weight=weights[train])
        assert plane.converged
        np.testing.assert_allclose(plane.decisions, peer.decision_function(centred), atol=5e-3)
        np.testing.assert_allclose(plane.decisions, X @ plane.normal + plane.intercept, atol=1e-9)
        np.testing.assert_allclose(plane.normal, plane.coefficients @ X, atol=1e-8)


def test_private_features_add_to_the_diagonal_of_the_kernel():
    X, signs = clouds(0, samples=200)
    private = np.random.default_rng(0).uniform(0, 0.1, len(X))
    centred = X - X.mean(axis=0, dtype=float)
    kernel = centred @ centred.T + np.diag(private)
    (plane,) = solve_c_path(Rows.of(X, private=private), signs, np.ones(len(X)), [30], 1e-5)
    peer = SVC(C=30, kernel="precomputed", tol=1e-7).fit(kernel, signs)
    np.testing.assert_allclose(plane.decisions, peer.decision_function(kernel), atol=1e-3)


def test_where_many_intercepts_tie_the_middle_one_is_taken():
    X, _ = clouds(0)
    signs = np.where(X[:, 0] > np.median(X[:, 0]), 1.0, -1.0)
    (plane,) = solve_c_path(Rows.of(X), signs, np.ones(len(X)), [0.01], 1e-3)
    expected = SVC(C=0.01, kernel="linear").fit(X, signs).decision_function(X)
    np.testing.assert_allclose(plane.decisions, expected, atol=1e-3)


def test_twins_with_opposite_labels_reach_a_large_penalty_in_few_passes(monkeypatch):
    monkeypatch.setattr(descent, "MAX_PASSES", 300)
    X, signs = clouds(0, width=100)
    X[1] = X[0]
    (plane,) = solve_c_path(Rows.of(X), signs, np.ones(len(X)), [1e5], 1e-3)
    assert plane.converged
    assert (signs * plane.decisions)[2:].min() > 0.99


def test_overlapping_classes_converge_at_a_large_penalty():
    X, signs = clouds(0, samples=400)
    (plane,) = solve_c_path(Rows.of(X), signs, np.ones(len(X)), [1e3], 1e-2)
    peer = SVC(C=1e3, kernel="linear").fit(X - X.mean(axis=0), signs)
    bounds = np.full(len(X), 1e3)
    best = objective(peer.coef_[0], peer.decision_function(X - X.mean(axis=0)), signs, bounds)
    assert plane.converged
    assert objective(plane.normal, plane.decisions, signs, bounds) < 1.002 * best


def test_a_fit_that_is_stopped_says_so(monkeypatch):
    monkeypatch.setattr(descent, "MAX_PASSES", 1)
    X, signs = clouds(0)
    (plane,) = solve_c_path(Rows.of(X), signs, np.ones(len(X)), [100], 1e-5)
    assert not plane.converged
    assert np.isfinite(plane.decisions).all()
