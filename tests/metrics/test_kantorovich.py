import pickle
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

from hilbertian import Kantorovich, check_hilbertian, gram, squared_distances
from hilbertian.errors import InputError
from hilbertian.pairwise.distances import measure_strips
from hilbertian.similarities.points import grid_points, point_distances
from hilbertian.similarities.tree import parse_newick, path_lengths

LINE = point_distances(grid_points([6]))


def histograms(samples, bins, seed=0):
    random = np.random.default_rng(seed)
    counts = random.random((samples, bins)) * (random.random((samples, bins)) < 0.5)
    counts[np.arange(samples), random.integers(bins, size=samples)] += 0.5
    return counts / counts.sum(axis=1, keepdims=True)


@given(seed=st.integers(0, 2**16), unit=st.sampled_from([1e-20, 1, 1e20]))
def test_it_is_the_optimum_of_the_linear_programme_in_any_unit(seed, unit):
    points = np.random.default_rng(seed).random((6, 2))
    cost = cdist(points, points, "sqeuclidean")
    p, q = histograms(2, 6, seed)
    margins = np.vstack([np.kron(np.eye(6), np.ones(6)), np.kron(np.ones(6), np.eye(6))])
    optimum = linprog(cost.ravel(), A_eq=margins, b_eq=np.append(p, q)).fun
    found = squared_distances([p], [7 * q], Kantorovich(unit * cost))
    assert found[0, 0] / unit == pytest.approx(optimum, abs=1e-9)


def test_the_discrete_ground_distance_gives_total_variation_over_several_strips():
    X = histograms(70, 6)
    metric = Kantorovich(1 - np.eye(6, dtype=int))
    found = squared_distances(sparse.csr_array(X), metric=metric, n_jobs=2)
    np.testing.assert_allclose(found, cdist(X, X, "cityblock") / 2, atol=1e-12)
    np.testing.assert_array_equal(found, found.T)


def test_on_a_line_it_is_the_wasserstein_distance_of_scipy():
    X, Y = histograms(66, 6), histograms(2, 6, seed=1)
    expected = [[wasserstein_distance(range(6), range(6), p, q) for q in Y] for p in X]
    np.testing.assert_allclose(squared_distances(X, Y, Kantorovich(LINE)), expected, atol=1e-12)


def test_it_is_hilbertian_on_a_line_and_on_a_tree_but_its_square_is_not():
    tips = parse_newick("(((a:1,b:2):1,c:1):3,(d:2,(e:1,f:5):1):1);")
    for cost in path_lengths(tips, np.arange(6)), LINE:
        squared = squared_distances(histograms(30, 6), metric=Kantorovich(cost))
        assert check_hilbertian(squared).is_hilbertian
        assert not check_hilbertian(squared**2).is_hilbertian


def test_it_is_not_hilbertian_for_every_ground_distance():
    side = np.array([0, 0, 1, 1, 1])  # path lengths in the complete bipartite graph K(2,3)
    cost = np.where(side[:, None] == side, 2, 1) - 2 * np.eye(5)
    assert not check_hilbertian(
        squared_distances(np.eye(5), metric=Kantorovich(cost))
    ).is_hilbertian


def test_a_run_of_days_is_refused_before_its_first_strip():
    X = sparse.csr_array(np.full((200_000, 6), 1 / 6))
    with pytest.raises(InputError, match=r"days on 1 core.*19,999,900,000 pairs.*24 hours"):
        measure_strips(X, None, Kantorovich(LINE))


def test_without_pot_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ot", None)
    with pytest.raises(InputError, match=r"pip install 'pot>="):
        squared_distances(histograms(2, 6), metric=Kantorovich(LINE))


@pytest.mark.parametrize("bins", [5, 7])
def test_another_number_of_bins_is_refused(bins):
    with pytest.raises(InputError, match=f"{bins} bins.* 6"):
        squared_distances(histograms(2, bins), metric=Kantorovich(LINE))


def test_it_has_no_kernel():
    with pytest.raises(InputError, match="no positive definite kernel"):
        gram(histograms(2, 6), metric=Kantorovich(LINE))


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        ([[0, 1, 2], [1, 0, 1]], "square"),
        ([[0, 1], [2, 0]], "not symmetric"),
        ([[0, -1], [-1, 0]], "-1 between bins 0 and 1"),
        ([[0, np.nan], [np.nan, 0]], "finite"),
        ([[1, 0.5], [0.5, 1]], "not their similarity"),
        (sparse.csr_array(LINE), "dense"),
        ("euclidean", "matrix of numbers"),
    ],
)
def test_a_bad_cost_is_refused(cost, message):
    with pytest.raises(InputError, match=message):
        Kantorovich(cost)


def test_it_is_a_value_that_owns_its_cost():
    cost = LINE.copy()
    metric = Kantorovich(cost)
    cost *= 2
    assert len({metric, pickle.loads(pickle.dumps(metric)), Kantorovich(**metric.spec())}) == 1
    assert metric == Kantorovich(LINE) != Kantorovich(cost)
