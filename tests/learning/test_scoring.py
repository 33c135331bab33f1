import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score

from hilbertian.learning.scoring import auc_loss, best_point, error_rate


@pytest.mark.parametrize(
    ("scoring", "score"), [("error", accuracy_score), ("balanced_error", balanced_accuracy_score)]
)
def test_errors_are_one_less_scikit_learns_scores(scoring, score):
    rng = np.random.default_rng(0)
    truth, predicted = rng.choice([0, 1, 3], (2, 50), p=[0.6, 0.3, 0.1])
    weights = rng.random(50)
    assert error_rate(truth, predicted, scoring) == pytest.approx(1 - score(truth, predicted))
    assert error_rate(truth, predicted, scoring, weights) == pytest.approx(
        1 - score(truth, predicted, sample_weight=weights)
    )


def test_ties_go_to_the_smallest_penalty_and_then_the_smallest_gamma():
    assert best_point(np.array([[0.9, 0.1 + 0.2, 0.3], [0.3, 0.9, 0.9]])) == (0, 1)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_auc_is_scikit_learns_within_each_split(classes):
    y = np.arange(60) % classes
    scores = np.random.default_rng(0).multinomial(8, [1 / classes] * classes, 60) / 8  # with ties
    areas = [
        roc_auc_score(y[part], scores[part] if classes > 2 else scores[part, 1], multi_class="ovr")
        for part in (slice(24), slice(24, None))
    ]
    found = auc_loss(y, scores, [24, 36])
    assert found == pytest.approx(1 - np.mean(areas))
