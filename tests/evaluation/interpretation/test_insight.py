import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hilbertian.evaluation.interpretation import insight
from hilbertian.evaluation.interpretation.insight import landmark_mds, near_twins, twins_by_map


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(insight, "_BLOCK", 30)


def among(points):
    return lambda rows, columns: cdist(points[rows], points[columns], "sqeuclidean")


def test_landmarks_recover_points_of_a_plane():
    points = np.random.default_rng(0).normal(size=(80, 2))
    landmarks = np.arange(0, 80, 8)
    found = landmark_mds(among(points), 80, landmarks)[:, :2]
    np.testing.assert_allclose(cdist(found, found), cdist(points, points), atol=1e-9)


def test_planted_twins_are_found_with_and_without_a_gram_matrix():
    points = np.random.default_rng(0).normal(size=(120, 10))
    points[[100, 110]] = points[[7, 42]] + 0.01
    train, test = np.arange(100), np.arange(100, 120)
    between = among(points)
    expected = [7] + [-1] * 9 + [42] + [-1] * 9
    assert near_twins(between(test, train), train).tolist() == expected
    assert twins_by_map(points, between, train, test).tolist() == expected
