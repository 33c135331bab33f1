import math
import tracemalloc

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse
from scipy.special import rel_entr

from hilbertian import AlphaBeta, Kantorovich, gram, squared_distances
from hilbertian.errors import InputError
from hilbertian.metrics.registry import resolve
from hilbertian.pairwise.distances import measure_strips
from hilbertian.pairwise.histograms import as_histograms

TEXTBOOK = {
    "chi2": lambda p, q: (p - q) ** 2 / np.where(p + q > 0, p + q, 1),
    "hellinger": lambda p, q: (np.sqrt(p) - np.sqrt(q)) ** 2 / 4,
    "js": lambda p, q: (rel_entr(2 * p, p + q) + rel_entr(2 * q, p + q)) / 4,
    "tv": lambda p, q: abs(p - q) / 2,
    "euclidean": lambda p, q: (p - q) ** 2,
    AlphaBeta(2, 1): lambda p, q: 2 * np.sqrt((p * p + q * q) / 2) - p - q,
}
EVERY = [*TEXTBOOK, "geodesic"]


def textbook(metric, X, Y):
    P, Q = (M / M.sum(axis=1, keepdims=True) for M in (X, Y))
    if metric == "geodesic":
        return np.arccos(np.minimum(np.sqrt(P) @ np.sqrt(Q).T, 1)) ** 2
    return TEXTBOOK[metric](P[:, None], Q).sum(axis=2)


def counts(samples, density, whole=False):
    random = np.random.default_rng(samples)
    shape = samples, 23
    X = random.integers(1, 4, shape) if whole else random.random(shape) ** 4
    X = X * (random.random(shape) < density)
    X[np.arange(samples), random.integers(0, 23, samples)] = 1
    return X


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("geodesic", 0.468840386960082),
        ("chi2", 0.5),
        ("hellinger", 0.112701665379258),
        ("js", 0.16389659003356),
        ("tv", 0.4),
        (AlphaBeta(2, 1), 0.214927675196302),
        (AlphaBeta(2, 2), 0.291068916038434),
        (AlphaBeta(math.inf, 2), 0.585072324803698),
    ],
)
def test_reference_values(metric, expected):
    found = squared_distances([[3, 3, 4]], [[5, 5, 0]], metric)
    assert found.item() == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("metric", EVERY, ids=str)
@pytest.mark.parametrize(
    ("density", "whole"),
    [(0.05, False), (1, False), (1, True), (np.linspace(0, 1, 23), False)],
    ids=["sparse", "dense", "repeated", "mixed"],
)
def test_distances_follow_the_textbook(metric, density, whole):
    X, Y = counts(270, density, whole), counts(131, density, whole)
    square = squared_distances(sparse.csr_array(X), metric=metric)
    np.testing.assert_allclose(square, textbook(metric, X, X), atol=1e-13, rtol=0)
    np.testing.assert_array_equal(square, square.T)
    assert not square.diagonal().any()
    np.testing.assert_allclose(
        squared_distances(X, Y, metric), textbook(metric, X, Y), atol=1e-13, rtol=0
    )


@given(
    X=arrays(
        np.float64,
        array_shapes(min_dims=2, max_dims=2, max_side=14),
        elements=st.one_of(st.just(0), st.floats(0, 1e6), st.floats(0, 1e-100)),
    )
)
@pytest.mark.parametrize("metric", EVERY, ids=str)
def test_any_counts_follow_the_textbook(metric, X):
    X[~X.any(axis=1), 0] = 1
    found = squared_distances(X[::2], X, metric)
    np.testing.assert_allclose(found, textbook(metric, X[::2], X), atol=1e-13, rtol=0)
    assert (found >= 0).all()


@pytest.mark.parametrize("metric", TEXTBOOK, ids=str)
def test_gram_is_the_kernel_centred_at_zero(metric):
    X = counts(140, np.linspace(0, 1, 23))
    P = X / X.sum(axis=1, keepdims=True)
    alone = TEXTBOOK[metric](P, 0 * P).sum(axis=1)
    expected = (alone[:, None] + alone - textbook(metric, X, X)) / 2
    np.testing.assert_allclose(gram(X, metric=metric), expected, atol=1e-13, rtol=0)
    np.testing.assert_allclose(gram(X[:9], X, metric), expected[:9], atol=1e-13, rtol=0)


@pytest.mark.parametrize("metric", ["geodesic", "chi2", "hellinger", "js", "tv"])
def test_disjoint_histograms_are_at_the_greatest_distance(metric):
    assert squared_distances(np.eye(2), metric=metric)[0, 1] == resolve(metric).greatest


def kinked(x, y):
    """Hilbertian: k̂ is √(xy) times a triangle in log(x/y)."""
    return x + y - 2 * np.sqrt(x * y) * np.maximum(1 - abs(np.log(x / y)), 0)


def noisy(x, y):
    """Its subtraction leaves no digit for near-equal masses."""
    return 101 * (((x**1.01 + y**1.01) / 2) ** (1 / 1.01) - (x + y) / 2)


@pytest.mark.parametrize("function", [kinked, noisy])
def test_a_users_function_runs_in_the_engines(function):
    X = counts(60, 0.6)
    P = X / X.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        expected = np.nansum(function(P[:, None], P), axis=2)
    np.testing.assert_allclose(squared_distances(X, metric=function), expected, atol=1e-10, rtol=0)


def test_js_of_nearly_equal_float32_rows():
    X = np.float32([[1000, 2000], [1001, 2002.25]])
    with mpmath.workdps(50):
        P, Q = ([mpmath.mpf(float(x)) / float(row.sum()) for x in row] for row in X)
        pairs = [*zip(P, Q, strict=True), *zip(Q, P, strict=True)]
        expected = float(sum(p * mpmath.log(2 * p / (p + q)) for p, q in pairs) / 2)
    assert squared_distances(X)[0, 1] == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("metric", TEXTBOOK, ids=str)
def test_near_equal_rows_keep_their_digits(metric):
    X = counts(150, 0.7)
    X[140] = X[3] * (1 + 1e-6 * np.arange(23))
    X[140, X[3].argmin()] = 1e-13
    expected = resolve(metric).scalar(X[3] / X[3].sum(), X[140] / X[140].sum()).sum()
    assert squared_distances(X, metric=metric)[3, 140] == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("metric", EVERY, ids=str)
def test_proportional_rows_and_the_least_float(metric):
    assert squared_distances([[1, 2, 0]], [[2, 4, 0]], metric).item() == 0
    assert 0 <= squared_distances([[0, 1], [5e-324, 1]], metric=metric)[0, 1] <= 1e-300


@pytest.mark.parametrize("metric", ["js", "chi2", "geodesic"])
def test_threads_change_no_bit(metric):
    X = counts(700, np.linspace(0, 1, 23))
    one, two = (squared_distances(X, metric=metric, n_jobs=n_jobs) for n_jobs in (None, 2))
    np.testing.assert_array_equal(one, two)


def test_strips_tile_the_matrix_or_its_lower_triangle():
    X, Y = counts(700, 0.3), counts(5, 0.3)
    P, Q, js = as_histograms(X), as_histograms(Y), resolve("js")
    whole, done = squared_distances(X), 0
    for start, strip in measure_strips(P, None, js, threads=2):
        assert start == done
        done += len(strip)
        np.testing.assert_array_equal(strip, whole[start:done, :done])
    assert done == len(X)
    stacked = np.vstack([strip for _, strip in measure_strips(P, Q, js)])
    np.testing.assert_array_equal(stacked, squared_distances(X, Y))


def test_strips_need_far_less_memory_than_the_matrix():
    X = counts(6000, 0.3)
    squared_distances(X[:200], metric="tv")
    tracemalloc.start()
    for _ in measure_strips(as_histograms(X), None, resolve("tv")):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) ** 2 / 5


def test_hashed_bins_cost_nothing_while_empty():
    X = sparse.coo_array(counts(20, 0.3))
    wide = sparse.csr_array((X.data, (X.row, X.col.astype(np.int64) << 35)), shape=(20, 2**40))
    np.testing.assert_array_equal(squared_distances(wide), squared_distances(X))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Y": np.ones((1, 3))}, "Y has 3 bins, but X has 2"),
        ({"Y": pd.DataFrame({"b": [1], "a": [2]})}, "another order"),
        ({"metric": Kantorovich([[0]])}, "X has 2 bins, but the kantorovich metric was made for 1"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        squared_distances(pd.DataFrame({"a": [1], "b": [2]}), **arguments)


@pytest.mark.parametrize("metric", ["geodesic", Kantorovich(1 - np.eye(2))])
def test_gram_refuses_a_metric_without_a_kernel(metric):
    with pytest.raises(InputError, match="no positive definite kernel"):
        gram(np.eye(2), metric=metric)


def test_a_labelled_similarity_in_another_order_is_refused():
    X = pd.DataFrame([[1, 2, 3], [3, 1, 0]], columns=list("abc"))
    similarity = pd.DataFrame(np.diag([1.0, 2, 3]), index=X.columns, columns=X.columns)
    expected = squared_distances(X, similarity=similarity.to_numpy())
    np.testing.assert_array_equal(squared_distances(X, similarity=similarity), expected)
    with pytest.raises(InputError, match=r"similarity\.loc"):
        squared_distances(X, similarity=similarity.iloc[::-1, ::-1])
