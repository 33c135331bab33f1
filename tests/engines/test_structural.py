import math

import numpy as np
import pytest
from scipy import sparse

from hilbertian import AlphaBeta, Spectral, gram, squared_distances
from hilbertian.engines.low_rank import LowRankEngine
from hilbertian.engines.sparse import SparseEngine
from hilbertian.engines.structural import structural_kernel
from hilbertian.engines.sweep import SweepEngine
from hilbertian.errors import InputError
from hilbertian.metrics.registry import resolve
from hilbertian.pairwise.distances import measure_distances
from hilbertian.pairwise.histograms import as_histograms

BINS = 150
GAPS = abs(np.arange(BINS)[:, None] - np.arange(BINS))
# Definite, with negative entries and an uneven diagonal.
SIGNS = np.random.default_rng(1).choice([-1, 1, 0.5], BINS)
SIMILARITY = np.maximum(1 - GAPS / 60, 0) ** 2 * np.outer(SIGNS, SIGNS)


def counts(samples, whole=False):
    random = np.random.default_rng(samples)
    shape = samples, BINS
    X = random.integers(1, 3, shape) if whole else random.random(shape) ** 3
    X = X * (random.random(shape) < np.linspace(0.3, 1.1, BINS))
    X[:, 5] = 0
    return X


def textbook(metric, x, y):
    def kernel(p, q):
        return (SIMILARITY * resolve(metric).kernel(p[:, None], q)).sum()

    p, q = x / x.sum(), y / y.sum()
    return kernel(p, p), kernel(q, q), kernel(p, q)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("chi2", 0.47420634920635),
        ("hellinger", 0.1032766524758),
        ("js", 0.152684660308045),
        ("tv", 0.425),
    ],
)
def test_reference_values(metric, expected):
    k = [[1, 0.25, 0], [0.25, 1, 0.25], [0, 0.25, 1]]
    found = squared_distances([[3, 3, 4]], [[5, 5, 0]], metric, similarity=k)
    assert found.item() == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize(
    ("metric", "engine", "whole"),
    [
        ("chi2", LowRankEngine, False),
        ("js", LowRankEngine, True),
        ("hellinger", LowRankEngine, False),
        ("euclidean", LowRankEngine, False),
        (AlphaBeta(2, 1), LowRankEngine, False),
        (Spectral([0, 3], [1, 1]), LowRankEngine, False),
        ("tv", SweepEngine, False),
        ("tv", SweepEngine, True),
        (AlphaBeta(math.inf, 2), SparseEngine, True),
    ],
    ids=str,
)
def test_each_engine_follows_the_textbook(metric, engine, whole):
    X = counts(170, whole)
    X[150] = 2 * X[2]
    P, k = as_histograms(X), sparse.csr_array(SIMILARITY)
    assert isinstance(structural_kernel(P, P, resolve(metric), k), engine)
    square = squared_distances(X, metric=metric, similarity=SIMILARITY)
    for i, j in [(0, 1), (169, 168), (169, 3), (127, 128)]:
        pp, qq, pq = textbook(metric, X[i], X[j])
        assert square[i, j] == pytest.approx(pp + qq - 2 * pq, abs=1e-11 * (pp + qq))
    assert square[2, 150] == 0
    assert not square.diagonal().any()
    np.testing.assert_array_equal(square, square.T)
    np.testing.assert_array_equal(
        square, squared_distances(X, None, metric, similarity=k, n_jobs=2)
    )
    # Few samples go through the exact sum, and many through the same engine with other strips.
    for rows, columns in [(slice(2, 4), slice(140, 160)), (slice(30, 170), slice(0, 99))]:
        part = squared_distances(X[rows], X[columns], metric, similarity=k)
        np.testing.assert_allclose(part, square[rows, columns], atol=1e-11 * (pp + qq), rtol=0)


@pytest.mark.parametrize("metric", ["chi2", "hellinger", "tv"])
def test_masses_over_hundreds_of_orders_of_magnitude(metric):
    X = counts(170) ** 20
    K = gram(X, metric=metric, similarity=SIMILARITY)
    assert K[[0, 9, 0], [0, 9, 9]] == pytest.approx(textbook(metric, X[0], X[9]), abs=1e-11)


@pytest.mark.parametrize("metric", ["chi2", "js", "hellinger", "tv", AlphaBeta(3, 3)], ids=str)
def test_the_identity_gives_the_plain_distance(metric):
    X = counts(40)
    found = squared_distances(X, metric=metric, similarity=sparse.eye_array(BINS))
    np.testing.assert_allclose(found, squared_distances(X, metric=metric), atol=1e-13, rtol=0)


def test_euclidean_is_the_quadratic_form():
    X = counts(2)
    difference = X[0] / X[0].sum() - X[1] / X[1].sum()
    found = squared_distances(X, metric="euclidean", similarity=SIMILARITY)
    assert found[0, 1] == pytest.approx(difference @ SIMILARITY @ difference, rel=1e-12)


def test_a_wide_sparse_similarity_stays_sparse():
    X, bins = counts(30), 1_000_000
    spread = sparse.eye_array(BINS, bins, k=777_777, format="csr")
    k = spread.T @ sparse.csr_array(SIMILARITY) @ spread + sparse.eye_array(bins)
    P, js = as_histograms(X), resolve("js")
    found = measure_distances(
        as_histograms(sparse.csr_array(X) @ spread), None, js, similarity=k.tocsr()
    )
    expected = measure_distances(P, None, js, similarity=SIMILARITY + np.eye(BINS))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("function", [squared_distances, gram])
@pytest.mark.parametrize(
    ("similarity", "metric", "message"),
    [
        (np.eye(3), "js", r"Expected the shape \(2, 2\)"),
        ([[1, 0.5], [0, 1]], "js", "not symmetric"),
        ([[1, np.nan], [np.nan, 1]], "js", "must be finite"),
        ([[1, 2], [2, 1]], "js", "not positive definite"),
        (np.eye(2), "geodesic", "no structural form"),
    ],
)
def test_a_bad_similarity_is_refused(function, similarity, metric, message):
    with pytest.raises(InputError, match=message):
        function(np.eye(2), metric=metric, similarity=similarity)
