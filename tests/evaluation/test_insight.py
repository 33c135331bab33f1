import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from hilbertian import squared_distances
from hilbertian.evaluation.insight import influence, landmark_mds, near_twins, twins_by_map
from hilbertian.learning.distance import Distance
from hilbertian.learning.predictor import Member
from hilbertian.learning.svm.machine import fit_machine


def test_landmarks_recover_points_of_a_plane():
    points = np.random.default_rng(0).normal(size=(80, 2))
    landmarks = np.arange(0, 80, 8)
    found = landmark_mds(cdist(points, points[landmarks], "sqeuclidean"), landmarks)[:, :2]
    np.testing.assert_allclose(cdist(found, found), cdist(points, points), atol=1e-9)


def test_planted_twins_are_found_with_and_without_a_gram_matrix():
    points = np.random.default_rng(0).normal(size=(120, 10))
    points[[100, 110]] = points[[7, 42]] + 0.01
    train, test = np.arange(100), np.arange(100, 120)

    def between(rows, columns):
        return cdist(points[rows], points[columns], "sqeuclidean")

    expected = [7] + [-1] * 9 + [42] + [-1] * 9
    assert near_twins(between(test, train), train).tolist() == expected
    assert twins_by_map(points, between, train, test).tolist() == expected


def test_influence_is_the_mean_fall_without_the_bin():
    rng = np.random.default_rng(0)
    truth = np.arange(60) % 3
    counts = rng.poisson(1.0, (60, 8)) + 6.0 * np.eye(8)[truth] + np.eye(8)[7]
    is_test = np.arange(60) >= 45
    squared = squared_distances(counts[~is_test], metric="chi2").astype(np.float32)
    machine = fit_machine(squared, truth[~is_test], 1.0, None)
    classifier = Member.of(Distance("chi2"), machine, csr_array(counts[~is_test]))

    found = influence(classifier, csr_array(counts), truth, is_test, threads=1)

    for c, b in np.ndindex(3, 8):
        own = counts[is_test & (truth == c)]
        emptied = own * (np.arange(8) != b)
        fall = classifier.decide(csr_array(own)) - classifier.decide(csr_array(emptied))
        np.testing.assert_allclose(found[c, b], fall[:, c].mean(), atol=1e-6)
    assert found.argmax(axis=1).tolist() == [0, 1, 2]
