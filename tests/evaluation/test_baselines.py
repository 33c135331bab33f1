import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from hilbertian.evaluation import baselines
from hilbertian.evaluation.baselines import evaluate_baseline
from hilbertian.evaluation.results import TEST
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples

TRUTH = (np.arange(60) % 4 == 0).astype(int)
FOLDS = np.repeat([0, 1, TEST], 20)


def evaluate(baseline, counts, scoring="error"):
    data = Samples(csr_array(counts), [], [], ReadPlan("npz"), list(map(str, TRUTH)))
    options = {"scoring": scoring, "class_weight": None, "seed": 3, "threads": 2}
    return evaluate_baseline(data, FOLDS, baseline=baseline, **options)


def test_majority_always_says_the_largest_class():
    assert evaluate("majority", np.ones((60, 2))).decision.argmax(axis=1).tolist() == [0] * 20


@pytest.mark.parametrize("mean", [3, 0.03])
@pytest.mark.parametrize("grove", [1000, 6], ids=["whole", "in parts"])
def test_the_forest_is_scikit_learns_on_the_histograms(monkeypatch, mean, grove):
    monkeypatch.setattr(baselines, "_SAMPLES_FOR_A_GROVE", grove)
    counts = np.random.default_rng(0).poisson(mean, (60, 40)) + np.eye(40)[TRUTH]
    P = counts / counts.sum(axis=1, keepdims=True)
    forest = RandomForestClassifier(500, random_state=3).fit(P[:40], TRUTH[:40])
    decision = evaluate("random_forest", counts).decision
    np.testing.assert_allclose(decision, forest.predict_proba(P[40:]))


def recommended(baseline, counts, labels=TRUTH, task="classification", **columns):
    names = list(map(str, labels))
    data = Samples(csr_array(counts), names, [], ReadPlan("npz"), names, task=task, **columns)
    scoring = "mse" if task == "regression" else "error"
    options = {"class_weight": None, "seed": 3, "threads": 1}
    return evaluate_baseline(data, FOLDS, baseline=baseline, scoring=scoring, **options)


def test_the_tfidf_svm_is_scikit_learns_search():
    counts = np.random.default_rng(0).poisson(0.3, (60, 40)) + np.eye(40)[TRUTH]
    steps = make_pipeline(TfidfTransformer(sublinear_tf=True), LinearSVC(random_state=3))
    search = GridSearchCV(steps, {"linearsvc__C": [0.1, 1, 10]}, cv=PredefinedSplit(FOLDS[:40]))
    found = recommended("tfidf_svm", counts)
    expected = search.fit(counts[:40], TRUTH[:40]).decision_function(counts[40:])
    np.testing.assert_allclose(found.decision[:, 1], expected, atol=1e-3)
    assert found.cv_error == pytest.approx(1 - search.best_score_)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_lasso_finds_a_rare_bin(task):
    counts = np.random.default_rng(0).poisson(200, (60, 30)) * 1.0
    counts[:, 0] = TRUTH
    assert (
        recommended("lasso", counts, task=task).decision[:, -1].round().tolist()
        == TRUTH[40:].tolist()
    )


def test_covariates_may_be_numbers_categories_or_missing():
    age = [str(30 + 20 * label) if row % 7 else "" for row, label in enumerate(TRUTH)]
    columns = {"age": age, "sex": ["f", "m", ""] * 19 + ["new"] * 3}
    found = recommended(
        "covariates", np.ones((60, 2)), obs=columns, roles={"covariates": [*columns]}
    )
    known = np.arange(40, 60) % 7 > 0
    assert found.decision.argmax(axis=1)[known].tolist() == TRUTH[40:][known].tolist()


def test_a_linear_baseline_has_no_weights_for_empty_bins():
    labels = np.arange(60) % 20
    counts = csr_array((np.ones(60), (np.arange(60), labels * 1000)), (60, 2**18))
    recommended("tfidf_svm", counts[:, :20_000], labels)  # imports
    tracemalloc.start()
    found = recommended("tfidf_svm", counts, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 20 * 2**18 / 2
    assert (
        found.decision.argmax(axis=1).tolist()
        == np.unique(labels.astype(str), return_inverse=True)[1][40:].tolist()
    )
