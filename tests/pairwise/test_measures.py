"""The engines on measures of any mass, against the sum over bins as it is written."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from hilbertian import Kantorovich, gram, squared_distances
from hilbertian.engines import structural
from hilbertian.errors import InputError
from hilbertian.metrics.registry import resolve
from hilbertian.pairwise.distances import measure_distances, measure_strips

METRICS = ["chi2", "hellinger", "js", "tv", "euclidean", "alpha2_beta1"]


def measures(samples, bins=12, seed=0):
    """Rare and common bins, masses of many sizes, a near copy, and empty rows at both ends."""
    random = np.random.default_rng(seed)
    X = random.lognormal(size=(samples, bins)) * random.lognormal(0, 2, (samples, 1))
    X *= random.random(X.shape) < np.linspace(0, 1.2, bins)
    X[[0, 3, -1]] = 0
    X[2] = X[1] * (1 + 1e-4)
    return X


@pytest.mark.parametrize("metric", [*map(resolve, METRICS)], ids=METRICS)
def test_plain_distances(metric):
    X, Y = measures(140), measures(9, seed=1)
    P = csr_array(X)
    for Q, other in (None, X), (csr_array(Y), Y), (csr_array(0 * Y), 0 * Y):
        expected = metric.scalar(X[:, None], other).sum(axis=2)
        found = measure_distances(P, Q, metric)
        np.testing.assert_allclose(found, expected, rtol=1e-9)
        for start, strip in measure_strips(P, Q, metric):
            np.testing.assert_array_equal(strip, found[start:][: len(strip), : strip.shape[1]])
    np.testing.assert_array_equal(P.toarray(), X)


@pytest.mark.parametrize("small", [0, np.inf], ids=["cheapest engine", "exact sum"])
@pytest.mark.parametrize("metric", [*map(resolve, METRICS)], ids=METRICS)
def test_structural_distances(metric, small, monkeypatch):
    monkeypatch.setattr(structural, "_SMALL", small)
    X = measures(30, 30)
    k = np.exp(-abs(np.subtract.outer(range(30), range(30))) / 3)
    K = np.einsum("ab,iajb->ij", k, metric.kernel(X[:, :, None, None], X))
    total = np.add.outer(K.diagonal(), K.diagonal())
    found = measure_distances(csr_array(X), None, metric, similarity=k)
    assert (abs(found - (total - 2 * K)) <= 1e-10 * total).all()


@pytest.mark.parametrize("similarity", [None, np.eye(3)])
@pytest.mark.parametrize("metric", METRICS)
def test_nothing_but_empty_rows(metric, similarity):
    for function in squared_distances, gram:
        with pytest.warns(UserWarning, match="zero measure"):
            found = function(np.zeros((2, 3)), metric=metric, similarity=similarity)
        assert found.tolist() == [[0, 0], [0, 0]]


@pytest.mark.parametrize("metric", [resolve("geodesic"), Kantorovich(1 - np.eye(2))])
def test_a_metric_that_needs_mass_one_refuses_any_other(metric):
    with pytest.raises(InputError, match=f"Y, sample 1 is all zero, but {metric.name} needs mass"):
        squared_distances([[1, 1]], [[1, 0], [0, 0]], metric)
    with pytest.raises(InputError, match="needs samples of mass 1"):
        measure_distances(csr_array([[1.0, 1.0]]), None, metric)
