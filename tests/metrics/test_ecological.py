import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from hilbertian import check_hilbertian, squared_distances
from hilbertian.metrics.registry import resolve
from hilbertian.pairwise.distances import measure_distances


def counts(seed, samples, bins=9):
    random = np.random.default_rng(seed)
    return random.poisson(random.gamma(0.4, 9, (samples, bins))).astype(float)


@pytest.mark.parametrize("name", ["braycurtis", "jaccard"])
@given(seed=st.integers(0, 2**16), samples=st.sampled_from([1, 7, 140]))
def test_any_measures_agree_with_scipy_and_are_hilbertian(name, seed, samples):
    X, Y = counts(seed, samples), counts(seed + 1, 5)
    X[0] = Y[0] = 0
    for Q, other in (csr_array(Y), Y), (None, X):
        found = measure_distances(csr_array(X), Q, resolve(name))
        theirs = cdist(X > 0, other > 0, name) if name == "jaccard" else cdist(X, other, name)
        np.testing.assert_allclose(found, np.nan_to_num(theirs), atol=1e-14)
    assert check_hilbertian(found).is_hilbertian


def test_the_square_of_jaccards_distance_is_not_hilbertian():
    assert not check_hilbertian(
        squared_distances(counts(0, 60), metric="jaccard") ** 2
    ).is_hilbertian


def test_bray_curtis_on_proportions_is_total_variation():
    X = counts(0, 20)
    np.testing.assert_allclose(squared_distances(X, X, "braycurtis"), squared_distances(X, X, "tv"))
