import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from hilbertian import Kantorovich, squared_distances
from hilbertian.learning.linear import loops, nystroem
from hilbertian.learning.linear.embedding import embed
from hilbertian.learning.linear.solver import fit_approximate, held_out_decisions
from hilbertian.metrics.registry import resolve
from hilbertian.pairwise.histograms import as_histograms
from hilbertian.similarities.points import grid_points, point_distances, point_similarity

LINE = grid_points([30])


def libsvm(squared, truth, train, penalty, gamma, scale, class_weight=None):
    """One-vs-all decisions on every sample."""
    kernel = -scale * squared if gamma is None else np.exp(-gamma * scale * squared)
    known = truth[train]
    weights = len(known) / (len(set(known)) * np.bincount(known)[known]) if class_weight else None
    svm = SVC(C=penalty, kernel="precomputed", tol=1e-6)
    return np.column_stack(
        [
            svm.fit(kernel[np.ix_(train, train)], known == c, weights).decision_function(
                kernel[:, train]
            )
            for c in np.unique(known)
        ]
    )


def folds(samples, count=3):
    fold = np.arange(samples) % count
    return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(count)]


@pytest.mark.parametrize(
    ("metric", "gammas", "classes", "class_weight"),
    [
        ("hellinger", [None], 3, None),
        ("euclidean", [None], 3, "balanced"),
        ("js", [None], 2, None),
        ("chi2", [0.2, 1.0], 3, "balanced"),
    ],
)
def test_cross_validation_agrees_with_libsvm(documents, metric, gammas, classes, class_weight):
    X, truth = documents(classes=classes)
    splits, penalties = folds(len(truth)), [0.1, 1, 10]
    embedding = embed(as_histograms(X), resolve(metric), None, gaussian=gammas != [None])
    squared = squared_distances(X, metric=metric)
    assert embedding.largest == pytest.approx(squared.max())
    path = held_out_decisions(
        embedding, truth, splits, penalties, gammas, scale=0.7, class_weight=class_weight
    )
    for gamma, held_out in zip(gammas, path, strict=True):
        assert held_out.unconverged == 0
        for penalty, decisions in zip(penalties, held_out.decisions, strict=True):
            expected = [
                libsvm(squared, truth, train, penalty, gamma, 0.7, class_weight)[test]
                for train, test in splits
            ]
            np.testing.assert_allclose(decisions, np.concatenate(expected), atol=0.04)


@pytest.mark.parametrize(("metric", "classes"), [("hellinger", 2), ("euclidean", 3)])
def test_a_linear_machine_lets_unseen_bins_keep_their_mass(documents, metric, classes):
    X, truth = documents(classes=classes)
    unseen = np.zeros((150, 2))
    unseen[100:] = [9, 4]
    wide = sparse.hstack([X, unseen], format="lil")
    wide[149, :30] = 0
    embedding = embed(as_histograms(X[:100]), resolve(metric), None, gaussian=False)
    machine = fit_approximate(embedding, truth[:100], 5, None, scale=2)
    expected = libsvm(squared_distances(wide, metric=metric), truth, np.arange(100), 5, None, 2)
    np.testing.assert_allclose(machine.decide(None, as_histograms(wide)), expected, atol=0.01)


@pytest.mark.parametrize(
    ("metric", "similarity", "gamma"),
    [
        ("js", None, 2.0),
        ("geodesic", None, 1.0),
        ("chi2", point_similarity(LINE, 3), None),
        (Kantorovich(point_distances(LINE) / 10), None, None),
    ],
    ids=["gaussian", "geodesic", "structural", "kantorovich"],
)
def test_with_every_sample_a_landmark_the_machine_is_exact(documents, metric, similarity, gamma):
    X, truth = documents(50)
    squared = squared_distances(X, metric=metric, similarity=similarity)
    embedding = embed(
        as_histograms(X[:40]), resolve(metric), similarity, gaussian=gamma is not None
    )
    machine = fit_approximate(embedding, truth[:40], 3, gamma, scale=0.5)
    expected = libsvm(squared, truth, np.arange(40), 3, gamma, 0.5)
    np.testing.assert_allclose(machine.decide(squared[:, machine.support]), expected, atol=0.01)


def test_a_few_landmarks_suffice_for_a_smooth_kernel(monkeypatch):
    monkeypatch.setattr(nystroem, "LANDMARKS", 60)
    X = np.random.default_rng(0).dirichlet([2, 2, 2], 700)
    truth = (X.max(axis=1) > 0.55).astype(np.intp)
    squared = squared_distances(X)
    machine = fit_approximate(
        embed(as_histograms(X), resolve("js"), None, gaussian=True), truth, 10, 4.0
    )
    assert len(machine.support) == 60
    expected = libsvm(squared, truth, np.arange(700), 10, 4.0, 1)
    assert np.abs(machine.decide(squared[:, machine.support]) - expected).mean() < 0.01


def wide_documents(samples, classes):
    """A vocabulary of 500 words, scattered over 2²⁰ bins, and each class with its own taste."""
    random, truth = np.random.default_rng(0), np.arange(samples) % classes
    tastes = random.dirichlet(np.full(500, 0.3), classes)
    X = sparse.csr_array(random.multinomial(30, (tastes[truth] + tastes.mean(axis=0)) / 2))
    return sparse.csr_array((X.data, X.indices * 2000, X.indptr), (samples, 2**20)), truth


@pytest.mark.parametrize("metric", ["js", "hellinger", "euclidean"])
def test_the_landmarks_and_the_map_add_up_to_the_gaussian_kernel(monkeypatch, metric):
    monkeypatch.setattr(nystroem, "LANDMARKS", 40)
    X, _ = wide_documents(120, 3)
    embedding = embed(as_histograms(X), resolve(metric), None, gaussian=True)
    kernel = np.exp(-0.5 * 3 * squared_distances(X, metric=metric))
    rows, _ = embedding.rows(0.5, 3, 1)
    vectors = np.column_stack([loops.products(rows.features, e) for e in np.eye(len(rows.mean))])
    found = cdist(vectors, vectors, "sqeuclidean") + rows.private + rows.private[:, None]
    pairs = np.ix_(np.setdiff1d(np.arange(120), embedding.landmarks), embedding.landmarks)
    np.testing.assert_allclose(found[pairs], 2 - 2 * kernel[pairs], atol=1e-3)


@pytest.mark.parametrize("classes", [2, 20])
def test_the_linear_term_brings_a_gaussian_machine_close_to_the_exact_one(monkeypatch, classes):
    monkeypatch.setattr(nystroem, "LANDMARKS", 40)
    X, truth = wide_documents(300, classes)
    measures, squared = as_histograms(X), squared_distances(X)
    expected = libsvm(squared, truth, np.arange(240), 10, 1.0, 1)[240:]

    def deviation(dense):
        embedding = embed(measures[:240], resolve("js"), None, gaussian=True, dense=dense)
        machine = fit_approximate(embedding, truth[:240], 10, 1.0)
        decisions = machine.decide(squared[240:, machine.support], measures[240:])
        return np.abs(decisions - expected).mean()

    assert deviation(dense=False) < deviation(dense=True) / 5


@pytest.mark.parametrize("classes", [3, 20])
def test_a_machine_is_no_larger_than_its_data(classes):
    X, truth = wide_documents(120, classes)
    measures = as_histograms(X)
    embedding = embed(measures[:100], resolve("hellinger"), None, gaussian=False)
    machine = fit_approximate(embedding, truth[:100], 5, None)
    assert (machine.basis is None) == (classes == 3)
    assert machine.normals.size <= X.nnz
    expected = libsvm(squared_distances(X, metric="hellinger"), truth, np.arange(100), 5, None, 1)
    np.testing.assert_allclose(machine.decide(None, measures), expected, atol=0.01)


@pytest.mark.parametrize("gamma", [None, 1.0])
def test_no_bit_depends_on_the_threads(documents, monkeypatch, gamma):
    monkeypatch.setattr(nystroem, "LANDMARKS", 100)
    X, truth = documents(600)

    def run(threads):
        embedding = embed(
            as_histograms(X), resolve("js"), None, gaussian=bool(gamma), threads=threads
        )
        path = held_out_decisions(embedding, truth, folds(600), [1, 10], [gamma], threads=threads)
        machine = fit_approximate(embedding, truth, 10, gamma, threads=threads)
        return vars(next(path)), vars(machine)

    np.testing.assert_equal(run(1), run(2))


@pytest.mark.parametrize("gamma", [None, 1.0])
def test_identical_samples_get_the_larger_class(gamma):
    embedding = embed(as_histograms(np.ones((9, 4))), resolve("js"), None, gaussian=bool(gamma))
    truth = np.array([0, 0, 0, 1, 1, 1, 1, 1, 1])
    (held_out,) = held_out_decisions(embedding, truth, folds(9), [0.01, 1e4], [gamma])
    assert held_out.unconverged == 0
    np.testing.assert_allclose(held_out.decisions[..., 1], 1, atol=1e-3)


def test_a_mapped_embedding_refuses_the_gaussian_transform(documents):
    X, truth = documents()
    with pytest.raises(ValueError, match="on landmarks"):
        fit_approximate(embed(as_histograms(X), resolve("js"), None, gaussian=False), truth, 1, 2.0)


def test_the_solver_does_not_import_scikit_learn():
    code = "import sys, hilbertian.learning.linear.solver; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
