from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from hilbertian.evaluation.measures import MEASURES
from hilbertian.evaluation.scored import Scored
from hilbertian.learning.tasks import Regression


def classified(n_classes, seed=0, n=40):
    """Scores with many ties."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % (n_classes + 1) % n_classes)
    decision = rng.integers(5, size=(n, n_classes)) + 2.0 * np.eye(n_classes)[y]
    return Scored.of(y, np.ones((1, n)), decision, probabilities=softmax(decision, axis=1))


def regressed(seed=0, n=40):
    y, noise = np.random.default_rng(seed).normal(size=(2, n))
    return Scored.of(y, np.ones((1, n)), (y + noise)[:, None], task=Regression)


def by_class(score, split, **weights):
    if split.decision.shape[1] == 2:
        return score(split.y, split.decision[:, 1] - split.decision[:, 0], **weights)
    sides = [(split.y == c, split.decision[:, c]) for c in np.unique(split.y)]
    return np.mean([score(*side, **weights) for side in sides])


def of_answers(score, split, **weights):
    return score(split.y, split.predicted, **weights)


def brier(split, **weights):
    return metrics.brier_score_loss(split.y, split.probabilities, **weights)


CLASSIFICATION = {
    "error": partial(of_answers, metrics.zero_one_loss),
    "balanced_error": lambda *a, **k: 1 - of_answers(metrics.balanced_accuracy_score, *a, **k),
    "roc_auc": partial(by_class, metrics.roc_auc_score),
    "average_precision": partial(by_class, metrics.average_precision_score),
    "brier": brier,
}
REGRESSION = {
    "r2": partial(of_answers, metrics.r2_score),
    "mae": partial(of_answers, metrics.mean_absolute_error),
    "rmse": partial(of_answers, metrics.root_mean_squared_error),
    "mse": partial(of_answers, metrics.mean_squared_error),
}
CASES = [
    *((name, partial(classified, n_classes)) for name in CLASSIFICATION for n_classes in (2, 3)),
    *((name, regressed) for name in REGRESSION),
]


def expected_loss(name, split, **weights):
    value = (CLASSIFICATION | REGRESSION)[name](split, **weights)
    return 1 - value if MEASURES[name].higher_is_better else value


@pytest.mark.parametrize(("name", "make"), CASES)
def test_each_split_has_scikit_learns_value(name, make):
    scored = replace(make(n=65), repeat=np.repeat([0, 1], [40, 25]), cohorts=["one", "other"])
    loss, splits = MEASURES[name].loss(scored), scored.splits
    np.testing.assert_allclose(loss.by_split, [expected_loss(name, split) for split in splits])
    assert (loss.weights.sum(), loss.influence.sum()) == pytest.approx((1, 0))


@pytest.mark.parametrize(("name", "make"), CASES)
def test_influence_is_the_derivative_by_a_samples_weight(name, make):
    split, direction = make(), np.random.default_rng(2).normal(size=40)
    up, down = (expected_loss(name, split, sample_weight=1 + h * direction) for h in (1e-5, -1e-5))
    assert MEASURES[name].loss(split).influence @ direction == pytest.approx((up - down) / 2e-5)


def test_average_precision_is_about_the_positive_class():
    split = classified(2)
    flipped = replace(split, positive=0)
    expected = metrics.average_precision_score(split.y == 0, split.decision @ [1, -1])
    assert MEASURES["average_precision"].loss(flipped).value == pytest.approx(1 - expected)


def test_classes_and_splits_that_cannot_be_ranked_are_left_out():
    split = replace(classified(3), probabilities=None)
    two, one = split[split.y < 2], split[split.y < 1]
    both = split[np.append(two.sample, one.sample)]
    loss = MEASURES["roc_auc"].loss(replace(both, repeat=np.repeat([0, 1], [len(two), len(one)])))
    assert loss.value == pytest.approx(expected_loss("roc_auc", two))
    assert not loss.weights[len(two) :].any()
    assert np.isnan(MEASURES["roc_auc"].loss(one).value)
    assert np.isnan(MEASURES["brier"].loss(two).value)
