import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold
from sklearn.utils.class_weight import compute_sample_weight

from hilbertian.learning.settings import PENALTIES
from hilbertian.learning.svm import memory, path, solver
from hilbertian.learning.svm.path import held_out_decisions

GAMMAS = [0.2, 0.3, 0.5, 1.0, 3.0]
CLOSE = 4e-3  # a few times the solver's tolerance


def folds(truth, count=3):
    return list(StratifiedKFold(count).split(truth, truth))


def grid(*args, **kwargs):
    """gammas × penalties × held-out samples × classes"""
    results = list(held_out_decisions(*args, **kwargs))
    assert not any(each.unconverged for each in results)
    return np.array([each.decisions for each in results])


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("gammas", [[None], GAMMAS, GAMMAS[::-1], [1.0, 1.0, 50.0, None, 0.1]])
def test_the_grid_equals_cold_fits_of_svc(problem, svc_decisions, classes, gammas):
    squared, truth = problem(classes=classes)
    splits = folds(truth)
    expected = [
        [
            np.concatenate([svc_decisions(squared, truth, *s, C, gamma, 1.5) for s in splits])
            for C in PENALTIES
        ]
        for gamma in gammas
    ]
    squared.flags.writeable = False
    assert_allclose(
        grid(squared, truth, splits, PENALTIES, gammas, scale=1.5), expected, atol=CLOSE
    )


def test_more_support_vectors_than_the_solver_has_room_to_copy(problem, svc_decisions, monkeypatch):
    monkeypatch.setattr(memory, "_SCRATCH_BYTES", 0)
    squared, truth = problem(700, classes=2)
    truth = np.random.default_rng(0).permutation(truth)
    (split,) = splits = folds(truth, 10)[:1]
    found = grid(squared, truth, splits, [100.0], [8.0], threads=16)
    assert_allclose(found[0, 0], svc_decisions(squared, truth, *split, 100.0, 8.0), atol=CLOSE)


@pytest.mark.parametrize("class_weight", [None, "balanced", np.array([3.0, 1.0, 0.5])])
def test_weights_multiply_the_penalty(problem, svc_decisions, class_weight):
    squared, truth = problem()
    sample_weight = np.random.default_rng(0).integers(0, 4, len(truth)) / 2
    splits = list(ShuffleSplit(3, test_size=0.3, random_state=0).split(truth))
    expected = []
    for train, held_out in splits:
        weights = sample_weight.copy()
        if isinstance(class_weight, str):
            weights *= sample_weight[train].sum() / 3
            weights /= np.bincount(truth[train], sample_weight[train])[truth]
        elif class_weight is not None:
            weights *= class_weight[truth]
        expected.append(svc_decisions(squared, truth, train, held_out, 3, 0.5, weights=weights))
    found = grid(
        squared, truth, splits, [0.3, 3], [0.2, 0.3, 0.5],
        class_weight=class_weight, sample_weight=sample_weight,
    )  # fmt: skip
    assert_allclose(found[-1, -1], np.concatenate(expected), atol=CLOSE)


def test_with_every_sample_at_its_bound_the_intercept_is_midway(problem):
    """Balanced weights sum to the same on both sides only up to rounding."""
    squared, truth = problem(classes=2)
    splits = folds(truth, 5)
    found = grid(squared, truth, splits, [1e-3, 1e-2], [0.1, 0.2, 0.3], class_weight="balanced")
    train, held_out = splits[-1]
    beta = 1e-2 * compute_sample_weight("balanced", truth[train]) * (2 * truth[train] - 1)
    sums = np.expm1(-0.3 * squared[:, train]) @ beta
    intercept = -(sums[train][beta > 0].max() + sums[train][beta < 0].min()) / 2
    assert_allclose(found[-1, -1, -len(held_out) :, 1], sums[held_out] + intercept, atol=1e-6)
    assert abs(found).max() < 0.1


@pytest.mark.parametrize("classes", [2, 3])
def test_threads_change_no_bit(problem, classes):
    squared, truth = problem(400, classes)
    one, *others = (
        grid(squared, truth, folds(truth, 13), PENALTIES, GAMMAS[:3], threads=threads)
        for threads in (1, 2, 9)
    )
    for other in others:
        assert_array_equal(other, one)


def test_held_out_labels_change_no_bit_of_their_own_decisions(problem):
    squared, truth = problem(300)
    splits = folds(truth, 5)
    held_out = splits[-1][1]
    relabelled = truth.copy()
    relabelled[held_out] = (truth[held_out] + 1) % 3
    before, after = (
        grid(squared, labels, splits, PENALTIES, GAMMAS, class_weight="balanced")
        for labels in (truth, relabelled)
    )
    assert_array_equal(after[:, :, -len(held_out) :], before[:, :, -len(held_out) :])
    assert abs(after - before).max() > 0.5  # the other folds do train on them


def test_without_room_for_trails_the_answer_is_the_same(problem, monkeypatch):
    squared, truth = problem()
    warm = grid(squared, truth, folds(truth), PENALTIES, GAMMAS)
    monkeypatch.setattr(path, "spare_bytes", lambda samples: 0)
    cold = grid(squared, truth, folds(truth), PENALTIES, GAMMAS)
    assert 0 < abs(cold - warm).max() < CLOSE


def test_the_room_for_rows_of_the_kernel_changes_no_bit(problem, monkeypatch):
    squared, truth = problem(700)
    arguments = squared, truth, folds(truth), PENALTIES, [0.5]
    roomy = grid(*arguments)
    monkeypatch.setattr(path, "spare_bytes", lambda samples: samples**2)
    monkeypatch.setattr(memory, "_SCRATCH_BYTES", 0)
    assert_array_equal(grid(*arguments, threads=9), roomy)


@pytest.mark.parametrize("gamma", [None, 0.1])
def test_overlapping_classes_at_a_large_penalty_take_little_work(svc_decisions, monkeypatch, gamma):
    """SMO alone needs over ten times this limit."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 12)) * 0.7 ** np.arange(12) / 5
    truth = (points[:, 0] + rng.normal(size=300) / 5 > 0).astype(np.intp)
    squared = ((points[:, None] - points) ** 2).sum(axis=2).astype(np.float32)
    (split,) = splits = folds(truth, 10)[:1]
    monkeypatch.setattr(solver, "work_limit", lambda samples: 10**6)
    found = grid(squared, truth, splits, PENALTIES, [gamma])
    assert_allclose(found[0, -1], svc_decisions(squared, truth, *split, 1e4, gamma), atol=0.02)


def noise(samples):
    """Labels that have nothing to do with the points, so that most β are free at a large C."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(samples, 60)) / 40
    return cdist(points, points, "sqeuclidean").astype(np.float32), rng.integers(2, size=samples)


@pytest.fixture
def steps(monkeypatch):
    """The steps that each call of SMO takes."""
    taken, descend = [], solver.descend

    def counting(*arguments):
        before = arguments[-1].sum()
        descend(*arguments)
        taken.append(before - arguments[-1].sum())

    monkeypatch.setattr(solver, "descend", counting)
    return taken


@pytest.mark.slow
def test_an_ill_conditioned_fit_gains_by_overshooting(svc_decisions, steps, monkeypatch):
    squared, truth = noise(1200)
    splits = folds(truth, 10)[:2]
    arguments = squared, truth, splits, [1e4], [0.5]
    found = grid(*arguments)
    relaxed = sum(steps)
    expected = [svc_decisions(squared, truth, *split, 1e4, 0.5) for split in splits]
    assert_allclose(found[0, 0], np.concatenate(expected), atol=0.02)
    assert_array_equal(grid(*arguments, threads=2), found)

    steps.clear()
    monkeypatch.setattr(solver, "_RELAXATION", 1.0)
    grid(*arguments)
    assert relaxed < 0.8 * sum(steps)


def test_twins_with_opposite_labels_do_not_spoil_the_start_at_the_next_penalty(steps):
    squared, truth = noise(300)
    twinned = np.r_[np.arange(300), np.arange(5)]
    squared, truth = squared[np.ix_(twinned, twinned)], np.r_[truth, 1 - truth[:5]]
    splits = [(np.arange(305), np.arange(1))]
    grid(squared, truth, splits, [1e3], [20.0])
    first = sum(steps)
    grid(squared, truth, splits, [1e3, 1e4], [20.0])
    assert sum(steps) - 2 * first < first / 10


def test_a_class_that_a_fold_never_sees_is_outside_its_margin(problem):
    squared, truth = problem()
    split = np.flatnonzero(truth != 2), np.flatnonzero(truth == 2)
    found = grid(squared, truth, [split], PENALTIES, GAMMAS, class_weight="balanced")
    assert_array_equal(found[..., 2], -1)


def test_identical_samples_give_the_majority():
    truth = np.array([0, 1, 1] * 6)
    splits = list(KFold(3).split(truth))
    found = grid(np.zeros((18, 18), np.float32), truth, splits, PENALTIES, [None, 1.0, 2.0])
    assert_array_equal(found[..., 1], 1)


def test_fits_that_meet_the_limit_are_counted(problem, monkeypatch):
    squared, truth = problem()
    monkeypatch.setattr(solver, "work_limit", lambda samples: 1000)
    (result,) = held_out_decisions(squared, truth, folds(truth, 4), [10.0, 100.0], [None])
    assert result.unconverged == 3 * 4 * 2
    assert np.isfinite(result.decisions).all()


def test_falling_penalties_are_refused(problem):
    squared, truth = problem()
    with pytest.raises(ValueError, match="ascending"):
        grid(squared, truth, folds(truth), [10.0, 1.0], [None])


def test_the_solver_imports_neither_scikit_learn_nor_pandas():
    code = "import hilbertian.learning.search"
    code += "; import sys; assert not {'sklearn', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
