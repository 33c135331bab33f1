import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from hilbertian import AlphaBeta, Kantorovich, Spectral, gram, squared_distances
from hilbertian.errors import InputError
from hilbertian.learning.linear import feature_map as module
from hilbertian.metrics.registry import resolve
from hilbertian.pairwise.histograms import as_histograms

feature_map = cache(module.feature_map)

DOCUMENTED = {"chi2": "chi2", "js": "js", "tv": "tv", "AlphaBeta(2, 1)": AlphaBeta(2, 1)}


def mapped_distances(mapping, X):
    features = mapping(as_histograms(X)).toarray()
    return cdist(features, features, "sqeuclidean")


@pytest.mark.parametrize("metric", ["hellinger", "euclidean", Spectral([2, 0, 5], [0.1, 0.3, 0])])
def test_exact_maps_give_the_distance_and_the_kernel(documents, metric):
    X, _ = documents(20)
    mapping = feature_map(resolve(metric), 1)
    features = mapping(as_histograms(X))
    assert mapping.error == 0
    assert features.nnz == mapping.width * X.nnz
    np.testing.assert_allclose((features @ features.T).toarray(), gram(X, None, metric), atol=1e-9)
    expected = squared_distances(X, metric=metric)
    np.testing.assert_allclose(mapped_distances(mapping, X), expected, atol=1e-9)


@pytest.mark.parametrize("metric", [*DOCUMENTED.values(), lambda x, y: (x**0.5 - y**0.5) ** 2])
@given(seed=st.integers(0, 2**16), order=st.integers(0, 3), concentration=st.floats(0.02, 5))
def test_no_pair_is_off_by_more_than_the_stated_error(metric, seed, order, concentration):
    X = np.random.default_rng(seed).dirichlet([concentration] * 3, 20)
    mapping = feature_map(resolve(metric), order)
    found = np.abs(mapped_distances(mapping, X) - squared_distances(X, metric=metric)).max()
    assert found <= 1.01 * mapping.error + 1e-9
    assert mapping.width <= 2 * order + 1


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_table_in_the_docs_is_the_worst_error(name):
    page = (Path(__file__).parents[3] / "docs" / "scale.md").read_text(encoding="utf-8")
    orders = re.search(r"^\| `order` \|(.*)\|$", page, re.M)[1].split("|")
    cells = re.search(rf"^\| `{re.escape(name)}` \|(.*)\|$", page, re.M)[1].split("|")
    metric = resolve(DOCUMENTED[name])
    greatest = squared_distances([[1, 0]], [[0, 1]], metric)[0, 0]
    # Every bin of (p, 1 − p) and (1 − p, p) has the same ratio, so such a pair is the worst.
    p = 1 / (1 + np.exp(np.linspace(0, 40, 2000)))
    P = np.column_stack([p, 1 - p])
    exact = 2 * metric.scalar(p, 1 - p)
    for order, cell in zip(map(int, orders), cells, strict=True):
        mapping = feature_map(metric, order)
        difference = mapping(csr_array(P)) - mapping(csr_array(P[:, ::-1]))
        worst = np.abs((difference**2).sum(axis=1) - exact).max()
        assert worst == pytest.approx(mapping.error, rel=0.02)
        assert 100 * worst / greatest == pytest.approx(float(cell.strip(" *%")), rel=0.1)
        assert ("**" in cell) == (mapping.error == feature_map(metric).error)


def test_histograms_that_share_no_bin_are_exact_at_any_order():
    squared = mapped_distances(feature_map(resolve("js"), 1), [[1, 5, 0, 0], [0, 0, 3, 2]])
    assert squared[0, 1] == pytest.approx(np.log(2), abs=1e-12)


def test_a_rough_default_map_gets_a_warning():
    with pytest.warns(UserWarning, match="alpha1000_beta1000 is rough"):
        feature_map(AlphaBeta(1000, 1000))


def test_chunks_change_nothing(documents, monkeypatch):
    P, mapping = as_histograms(documents()[0]), feature_map(resolve("js"))
    whole = mapping(P).toarray()
    monkeypatch.setattr(module, "_CHUNK", 7)
    np.testing.assert_allclose(mapping(P).toarray(), whole, atol=1e-15)


@pytest.mark.parametrize("metric", ["geodesic", Kantorovich([[0, 1], [1, 0]])])
def test_a_metric_without_a_map_is_refused(metric):
    with pytest.raises(InputError, match="no feature map"):
        feature_map(resolve(metric))


@pytest.mark.parametrize("order", [-1, 1.5, "2", 33])
def test_a_bad_order_is_refused(order):
    with pytest.raises(InputError, match="0 to 32"):
        feature_map(resolve("js"), order)


def test_too_many_features_are_refused():
    wide = csr_array(([1.0], [0], [0, 1]), shape=(1, 2**30))
    with pytest.raises(InputError, match="limit is 2,147,483,647"):
        feature_map(resolve("js"))(wide)
