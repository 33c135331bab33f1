from functools import partial
from math import log, pi, sqrt

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from hilbertian import squared_distances
from hilbertian.config.methods import encoders_of
from hilbertian.learning import ridge
from hilbertian.learning.backends import Problem, make_backend
from hilbertian.learning.distance import Distance
from hilbertian.learning.kernel_machine import kernel_values
from hilbertian.learning.settings import Learner
from hilbertian.learning.tasks import Classification, Regression
from hilbertian.learning.training import Training


@pytest.mark.parametrize(
    ("metric", "structural", "largest", "expected"),
    [
        ("geodesic", False, 0.25, (1, pi / 4)),
        ("js", False, 0.25, (1, sqrt(log(2)) / 2)),
        ("js", True, 0.25, (4 * log(2), sqrt(log(2)) / 2)),
        ("chi2", True, 0.25, (8, sqrt(2) / 2)),
        ("euclidean", False, 0.25, (4, 0.5)),
        ({"alpha": 2, "beta": 1}, True, 0.25, (4, 0.5)),
        ("euclidean", False, 0.0, (1, 0.5)),
    ],
)
def test_scale_and_sigma(metric, structural, largest, expected):
    distance = Distance(metric, np.eye(2) if structural else None)
    assert Problem(Learner(), distance, None, True).units(largest, 0.1) == pytest.approx(expected)
    assert Problem(Learner(unit="mean"), distance, None, True).units(largest, 0.1) == (10, 1)


def slow_ridge(kernel, targets, weights, train, penalty):
    """Decisions for every sample, from the optimality conditions as one linear system."""
    block = kernel[np.ix_(train, train)] + np.diag(1 / (penalty * weights[train]))
    ones = np.ones((len(train), 1))
    sides = np.vstack([targets[train], np.zeros(targets.shape[1])])
    solution = np.linalg.solve(np.block([[block, ones], [ones.T, 0]]), sides)
    return kernel[:, train] @ solution[:-1] + solution[-1]


@pytest.mark.parametrize("solver", ["exact", "features"])
@pytest.mark.parametrize("gamma", [None, 0.7])
@pytest.mark.parametrize("task", [Classification, Regression])
def test_ridge_solves_its_equations(documents, solver, gamma, task):
    X, y = documents(45)
    weights, everyone = np.linspace(0.5, 2, 45), np.arange(45)
    training = Training({"main": X.astype(float)}, task.of(y), sample_weight=weights)
    backend = make_backend(
        Problem(Learner("ridge", solver, "mean"), Distance("js"), training, True)
    )
    squared = squared_distances(X)
    kernel = (
        -squared / squared.mean() if gamma is None else np.exp(-gamma * squared / squared.mean())
    )
    expected = partial(slow_ridge, kernel, training.task.targets(), weights)
    splits = list(KFold(3).split(y))

    (path,) = backend.cross_validate(splits, [0.5, 20], [gamma])

    for penalty, found in zip([0.5, 20], path.decisions, strict=True):
        slow = np.concatenate([expected(train, penalty)[held_out] for train, held_out in splits])
        np.testing.assert_allclose(found, slow, atol=1e-3)
    found = backend.fit(3, gamma).decide({"main": training.counts})
    np.testing.assert_allclose(found, expected(everyone, 3), atol=1e-3)


@pytest.mark.parametrize("gamma", [None, 0.7])
@pytest.mark.parametrize(("metric", "most"), [("js", 30), ("js", 1e4), ("geodesic", 300)])
def test_ridge_on_many_samples_solves_them_too(monkeypatch, gamma, metric, most):
    """By conjugate gradients, unless the system is ill-conditioned or they fail."""
    monkeypatch.setattr(ridge, "_LEAST_TO_ITERATE", 0)
    rng = np.random.default_rng(0)
    squared = squared_distances(X := rng.dirichlet([0.5] * 4, 800), metric=metric)
    kernel = kernel_values(np.float32(squared), gamma, 1 / squared.mean())
    targets, weights = X[:, :2] + rng.normal(5, 0.1, (800, 2)), rng.uniform(0.5, 2, 800)
    path = ridge.dual_path(kernel, targets, weights, [1, most])
    for penalty, (beta, intercepts) in zip([1, most], path, strict=True):
        expected = slow_ridge(kernel, targets, weights, np.arange(800), penalty)
        np.testing.assert_allclose(kernel @ beta + intercepts, expected, atol=1e-3)


def test_direct_ridge_on_hellinger_is_scikit_learns_on_roots(documents):
    X, y = documents(45)
    problem = Problem(
        Learner("ridge"),
        Distance("hellinger"),
        Training({"main": X * 1.0}, Regression.of(y)),
        False,
    )
    roots = np.sqrt(X.toarray() / 25)
    expected = Ridge(alpha=2 / 5).fit(roots, y).predict(roots)
    np.testing.assert_allclose(
        make_backend(problem).fit(5, None).decide({"main": X * 1.0})[:, 0], expected, 0, 1e-5
    )


def test_ridge_takes_a_metric_that_is_not_hilbertian():
    X = csr_array(np.random.default_rng(0).dirichlet([0.5] * 3, 60))
    training = Training({"main": X}, Regression.of(X[:, [0]].toarray().ravel()))
    member = make_backend(Problem(Learner("ridge"), Distance("geodesic"), training, False)).fit(
        300, None
    )
    kernel = -squared_distances(X, metric="geodesic")
    expected = slow_ridge(kernel, training.task.targets(), np.ones(60), np.arange(60), 300)
    np.testing.assert_allclose(member.decide({"main": X}), expected, atol=1e-3)


@pytest.mark.parametrize("learner", ["svm", "ridge"])
@pytest.mark.parametrize("name", ["proportion", "quantile"])
def test_weights_from_labels_never_see_a_folds_held_out_labels(documents, learner, name):
    X, y = documents(45)
    split = np.arange(30), np.arange(30, 45)

    def decisions(labels):
        distance = Distance("tv", encoders=encoders_of(name, "relevance"))
        training = Training({"main": X * 1.0}, Classification.of(labels))
        backend = make_backend(Problem(Learner(learner, unit="mean"), distance, training, True))
        return next(iter(backend.cross_validate([split], [1, 10], [1.0]))).decisions

    np.testing.assert_array_equal(decisions(y), decisions(np.r_[y[:30], (y[30:] + 1) % 3]))
    assert not np.allclose(decisions(y), decisions(np.r_[(y[:5] + 1) % 3, y[5:]]))


def test_choleskys_blocks_make_the_whole_factor(monkeypatch):
    monkeypatch.setattr(ridge, "_BLOCK", 7)
    points = np.random.default_rng(0).normal(size=(30, 40))
    matrix = points @ points.T
    assert np.tril(ridge._cholesky(matrix.copy().T)) == pytest.approx(np.linalg.cholesky(matrix))
