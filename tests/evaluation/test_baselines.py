import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier

from hilbertian.evaluation.baselines import evaluate_baseline
from hilbertian.evaluation.results import TEST
from hilbertian.readers.dataset import Dataset, Preprocessing

TRUTH = (np.arange(60) % 4 == 0).astype(int)
FOLDS = np.repeat([0, 1, TEST], 20)


def evaluate(baseline, counts, scoring="error"):
    data = Dataset(csr_array(counts), [], [], list(map(str, TRUTH)), Preprocessing("npz", {}))
    options = {"scoring": scoring, "class_weight": None, "seed": 3, "threads": 2}
    return evaluate_baseline(data, FOLDS, baseline=baseline, **options)


@pytest.mark.parametrize(("scoring", "error"), [("error", 0.25), ("balanced_error", 0.5)])
def test_majority_always_says_the_largest_class(scoring, error):
    evaluation = evaluate("majority", np.ones((60, 2)), scoring)
    assert evaluation.cv_error == error
    assert evaluation.predicted.tolist() == [0] * 20


@pytest.mark.parametrize("mean", [3, 0.03])
def test_the_forest_is_scikit_learns_on_the_histograms(mean):
    counts = np.random.default_rng(0).poisson(mean, (60, 40)) + np.eye(40)[TRUTH]
    P = counts / counts.sum(axis=1, keepdims=True)
    forest = RandomForestClassifier(random_state=3).fit(P[:40], TRUTH[:40])
    decision = evaluate("random_forest", counts).decision
    np.testing.assert_allclose(decision, forest.predict_proba(P[40:]))
