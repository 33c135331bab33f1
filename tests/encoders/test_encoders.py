"""Each encoder against its definition, worked out densely."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.sparse import csr_array

from hilbertian import check_hilbertian, squared_distances
from hilbertian.config.methods import encoders_of
from hilbertian.encoders import weights
from hilbertian.encoders.base import encode, fit_chain
from hilbertian.learning.distance import Distance
from hilbertian.learning.tasks import Classification, Regression
from hilbertian.learning.training import Training

COUNTS = arrays(np.int64, (12, 5), elements=st.integers(0, 4)).map(lambda X: X.astype(float))
LABELS = Classification.of(np.arange(8) % 3)


def shares(X):
    return X / np.maximum(X.sum(axis=1, keepdims=True), 1e-300)


def fitted(X, name="proportion", *settings, labels=LABELS, **more):
    """Fitted on the first eight samples, and applied to all."""
    chain = fit_chain(encoders_of(name, *settings, **more), csr_array(X[:8]), labels)
    measures = encode(chain, csr_array(X))
    assert measures.data.all()
    assert not measures.toarray()[X == 0].any()
    return measures.toarray()


@given(COUNTS)
def test_roots(X):
    np.testing.assert_allclose(fitted(X, "root"), np.sqrt(shares(X)))


@given(st.integers(0, 100))
def test_a_quantile_is_within_a_step_of_the_mid_rank_less_that_of_zero(seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(300, 5)) * (rng.random((300, 5)) < [0.2, 0.5, 0.9, 1, 1])
    steps = encode(fit_chain(encoders_of("quantile"), csr_array(X), None), csr_array(X)).toarray()
    for found, P in zip(steps.T, shares(X).T, strict=True):
        ranks = stats.percentileofscore(P, np.append(P, 0), kind="mean") / 100
        assert abs(found - (ranks[:-1] - ranks[-1])).mean() < 0.5 / 16
        assert (np.diff(found[P.argsort()]) >= 0).all()
        assert not (16 * found % 1).any()


@given(COUNTS)
def test_idf_and_relevance_weigh_the_counts(X):
    filled = X[:8] > 0
    idf = np.where(filled.any(axis=0), 1 + np.log(9 / (1 + filled.sum(axis=0))), 0)
    np.testing.assert_allclose(fitted(X, "proportion", "idf"), shares(X * idf**3))
    prior = np.bincount(LABELS.y) / 8
    divergence = [stats.entropy(np.bincount(LABELS.y, has) + prior, prior) for has in filled.T]
    expected = shares(X * idf * (0.02 + np.array(divergence)))
    np.testing.assert_allclose(fitted(X, "proportion", "relevance"), expected, atol=1e-12)


def test_relevance_of_quantiles_is_kruskal_wallis_or_a_correlation():
    rng = np.random.default_rng(0)
    X, y, values = rng.poisson(1.0, (40, 6)) + np.eye(6)[0], np.arange(40) % 3, rng.normal(size=40)
    ranks = csr_array(stats.rankdata(shares(X), axis=0))
    expected = [stats.kruskal(*(p[y == c] for c in range(3))).statistic for p in shares(X).T]
    found = weights.explained(ranks, Classification.of(y).basis())
    np.testing.assert_allclose(found, np.array(expected) * 40 / 39 / 2)
    expected = [40 * np.corrcoef(q, values)[0, 1] ** 2 for q in ranks.toarray().T]
    np.testing.assert_allclose(weights.explained(ranks, Regression.of(values).basis()), expected)


def test_prevalence_is_that_of_the_training_samples():
    X = np.ones((12, 3))
    X[:7, 1] = X[:6, 2] = 0
    np.testing.assert_allclose(fitted(X, min_prevalence=0.25), shares(X * [1, 0, 1]))


def test_parts_get_the_same_mean_distance():
    rng = np.random.default_rng(0)
    X = np.hstack([rng.dirichlet([0.3] * 4, 12), rng.dirichlet([50] * 3, 12)])
    roots = np.sqrt(fitted(X, parts=(0, 4))[:8])
    assert roots[:, :4].var(axis=0).sum() == pytest.approx(roots[:, 4:].var(axis=0).sum())


@pytest.mark.parametrize("name", ["proportion", "root", "quantile"])
@pytest.mark.parametrize("bin_weights", ["none", "idf", "relevance"])
def test_the_distance_is_hilbertian_and_blind_to_where_unseen_bins_lie(
    documents, name, bin_weights
):
    X, y = documents(40)
    wide = X.toarray().astype(float)
    wide[:30, -3:] = 0
    narrow = Training({"main": csr_array(wide[:30, :-3])}, Classification.of(y[:30]))
    distance = Distance("js", encoders=encoders_of(name, bin_weights))

    def squared(training):
        fit = distance.fit(training)
        return fit.between(fit.measures({"main": csr_array(wide)}), fit.measures(training.views))

    found = squared(narrow)
    np.testing.assert_allclose(
        found, squared(Training({"main": csr_array(wide[:30])}, narrow.task)), 0, 1e-9
    )
    assert check_hilbertian((found[:30] + found[:30].T) / 2).is_hilbertian
    plain = np.allclose(found, squared_distances(wide, wide[:30]))
    assert plain == ((name, bin_weights) == ("proportion", "none"))
