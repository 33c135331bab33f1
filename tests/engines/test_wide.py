import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hilbertian import squared_distances
from hilbertian.engines import layout, wide
from hilbertian.metrics.registry import resolve


@pytest.fixture(autouse=True)
def _small_bands(monkeypatch):
    monkeypatch.setattr(wide, "_MANY_ENTRIES", 0)
    monkeypatch.setattr(wide, "_BAND_ENTRIES", 2000)
    monkeypatch.setattr(layout, "_CHUNK", 2000)


@pytest.mark.parametrize("metric", ["js", "chi2", "hellinger"])
def test_bands_add_up_to_the_formula(metric):
    rng = np.random.default_rng(0)
    X = rng.poisson(np.linspace(0, 2, 3000) ** 3, (9, 3000))
    X[0, 10:], X[0, 0], X[1] = 0, 1, X[2]  # a row that most bands lack, and twins
    P = X / X.sum(axis=1, keepdims=True)
    expected = resolve(metric).scalar(P[:, None], P).sum(axis=2)
    found = squared_distances(X, metric=metric)
    assert_allclose(found, expected, rtol=1e-11)
    assert_array_equal(squared_distances(X, metric=metric, n_jobs=2), found)
    assert_allclose(squared_distances(X[:1], X, metric=metric), expected[:1], rtol=1e-11)
    assert_allclose(squared_distances(X, X[:1], metric=metric), expected[:, :1], rtol=1e-11)


@pytest.mark.parametrize("metric", ["js", "hellinger"])
def test_a_wide_table_is_copied_once(metric):
    X = np.random.default_rng(0).random((40, 5000))
    squared_distances(X[:3], metric=metric)  # loads the compiled code
    tracemalloc.start()
    squared_distances(X, metric=metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.2 * X.nbytes  # as a sparse matrix, it takes 1.5
