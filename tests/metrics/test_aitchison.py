import json

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from skbio.stats.composition import clr

from hilbertian import HilbertianSVC, check_hilbertian, squared_distances
from hilbertian.errors import InputError
from hilbertian.metrics.parameters import traits
from hilbertian.metrics.registry import resolve


@pytest.fixture
def X():
    random = np.random.default_rng(0)
    return random.poisson(random.gamma(0.3, 40, (140, 25))).astype(float)


def test_it_agrees_with_scikit_bio_and_is_hilbertian(X):
    P = X / X.sum(axis=1, keepdims=True)
    centred = clr(P + P[P > 0].min() / 2)
    found = squared_distances(X, metric="aitchison")
    np.testing.assert_allclose(found, cdist(centred, centred, "sqeuclidean"), rtol=1e-11)
    assert check_hilbertian(found).is_hilbertian


def test_counts_and_relative_abundances_give_the_same(X):
    percent = 100 * X / X.sum(axis=1, keepdims=True)
    of_counts, of_percent = (resolve("aitchison").fit(csr_array(M)) for M in (X, percent))
    assert of_counts.pseudocount == pytest.approx(of_percent.pseudocount)


def test_other_new_samples_and_unseen_bins_change_nothing(X):
    training, new = X[:100], X[100:]
    alone = squared_distances(new[:1], training, "aitchison")
    new[1, 0] = 1e-9
    wider = np.hstack([np.ones((40, 3)), new]), np.hstack([np.zeros((100, 3)), training])
    np.testing.assert_allclose(squared_distances(*wider, "aitchison")[:1], alone)


def test_an_empty_sample_is_the_uniform_composition(X):
    with pytest.warns(UserWarning, match="zero measure"):
        empty, uniform = squared_distances([[0] * 25, [1] * 25], X, "aitchison")
    np.testing.assert_allclose(empty, uniform)
    with pytest.raises(InputError, match="no pseudocount"):
        resolve("aitchison").fit(csr_array((2, 3)))


def test_hashed_bins_are_never_made_dense(X):
    rows, bins = X.nonzero()
    wide = csr_array((X[rows, bins], (rows, bins << 35)), shape=(len(X), 2**40))
    found, expected = (squared_distances(M, metric="aitchison") for M in (wide, X))
    np.testing.assert_array_equal(found, expected)


def test_what_was_learnt_is_stored_and_kept(X):
    fitted = resolve("aitchison").fit(csr_array(X[:5]))
    assert resolve(json.loads(json.dumps(fitted.spec()))) == fitted.fit(csr_array(X)) == fitted
    assert traits(fitted.spec()) == fitted.traits


def test_an_estimator_learns_from_all_its_training_samples(X):
    y = X[:100, 0] > 0
    learnt, given = (
        HilbertianSVC(metric).fit(X[:100], y).decision_function(X[100:])
        for metric in ("aitchison", resolve("aitchison").fit(csr_array(X[:100])))
    )
    np.testing.assert_allclose(learnt, given, atol=1e-6)
