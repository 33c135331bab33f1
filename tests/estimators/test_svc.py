import pickle
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.svm import SVC

from hilbertian import AlphaBeta, HilbertianSVC, gram, squared_distances
from hilbertian.errors import InputError
from hilbertian.learning.svm.machine import fit_machine

NEIGHBOURS = np.eye(12) + (np.eye(12, k=1) + np.eye(12, k=-1)) / 4


@pytest.mark.parametrize(
    ("metric", "similarity"), [("js", None), ("chi2", NEIGHBOURS), (AlphaBeta(2, 1), None)]
)
def test_its_penalty_acts_as_twice_that_of_an_svc_on_gram(counts, metric, similarity):
    X, y = counts(classes=2)
    weights = {0: 3.0, 1: 1.0}
    ours = HilbertianSVC(metric, C=5, similarity=similarity, class_weight=weights)
    theirs = SVC(kernel="precomputed", C=10, tol=1e-7, class_weight=weights)
    kernel = gram(X, X[:100], metric, similarity=similarity)
    ours.fit(X[:100], y[:100])
    theirs.fit(kernel[:100], y[:100])
    assert_allclose(ours.decision_function(X), theirs.decision_function(kernel), atol=2e-4)
    assert_array_equal(ours.support_, np.sort(theirs.support_))
    assert_allclose(ours.dual_coef_.sum(), 0, atol=1e-9)


def test_gaussian_euclidean_is_the_rbf_svm(counts):
    X, y = counts(classes=2)
    ours = HilbertianSVC("euclidean", C=3, gamma=10, scale=2).fit(X, y)
    theirs = SVC(C=3, gamma=20, tol=1e-7).fit(X / 40, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X / 40), atol=1e-4)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)


def test_it_is_the_machine_of_the_rounded_distances(counts):
    X, y = counts(600)
    model = HilbertianSVC("tv", C=2, gamma=0.5, scale=3, n_jobs=2).fit(X, y)
    squared = squared_distances(X, metric="tv").astype(np.float32)
    machine = fit_machine(squared, y, 2, 0.5, scale=3)
    assert_array_equal(model.dual_coef_, machine.coefficients)
    assert_allclose(
        model.decision_function(X), machine.decide(squared[:, machine.support]), 0, 1e-5
    )


def test_weights_act_as_repeats(counts):
    X, y = counts()
    repeats = np.random.default_rng(0).integers(0, 4, len(y))
    model = HilbertianSVC("tv", C=3, class_weight="balanced")
    weighted = clone(model).fit(X, y, sample_weight=repeats)
    repeated = clone(model).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-4)


def read_only(X):
    matrix = sparse.csr_array(X.astype(np.float32))
    for part in (matrix.data, matrix.indices, matrix.indptr):
        part.flags.writeable = False
    return matrix


@pytest.mark.parametrize(
    "convert",
    [read_only, sparse.coo_matrix, sparse.dok_array, pd.DataFrame, np.ndarray.tolist, np.uint8],
)
def test_every_kind_of_matrix_gives_the_same_model(counts, convert):
    X, y = counts(60)
    labels = np.array(["é", "b", "a"])[y]
    expected = HilbertianSVC(C=10).fit(X, labels)
    found = pickle.loads(pickle.dumps(HilbertianSVC(C=10).fit(convert(X), list(labels))))
    assert_array_equal(found.decision_function(convert(X)), expected.decision_function(X))
    assert found.score(convert(X), labels) > 0.8


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_calibrated_and_agree_with_predictions(counts, classes):
    X, y = counts(2400, classes, bins=5)
    model = HilbertianSVC("tv", C=10, probability=True).fit(X[:600], y[:600])
    probabilities = model.predict_proba(X[600:])
    assert_array_equal(probabilities.argmax(axis=1), model.predict(X[600:]))
    accuracy = model.score(X[600:], y[600:])
    assert accuracy < 0.97
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.04)
    assert clone(model).fit(X[:600], y[:600]).temperature_ == model.temperature_


def test_probabilities_from_one_sample_a_class():
    model = HilbertianSVC(probability=True).fit(np.eye(3), ["a", "b", "c"])
    assert_allclose(model.predict_proba(np.eye(3)), 1 / 3, atol=1e-3)


def test_probabilities_must_be_asked_for_before_fitting(counts):
    X, y = counts()
    model = HilbertianSVC().fit(X, y)
    assert not hasattr(model, "predict_proba")
    with pytest.raises(NotFittedError, match="probability=False"):
        model.set_params(probability=True).predict_proba(X)


@pytest.mark.parametrize("penalty", [1e4, 1e8, 1e40])
def test_an_indefinite_kernel_with_a_large_penalty_ends_and_says_if_unconverged(penalty):
    rng = np.random.default_rng(0)
    X, y = rng.dirichlet([0.5] * 3, 300), rng.integers(0, 2, 300)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = HilbertianSVC("geodesic", C=penalty).fit(X, y)
    warned = [each.category for each in caught] == [ConvergenceWarning]
    assert warned == bool(model.machine_.unconverged)
    assert warned == (penalty > 1e10)  # rounding then swamps the tolerance
    assert np.isfinite(model.decision_function(X)).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": 0}, "C must be a finite number above 0, not 0"),
        ({"C": np.inf}, "C must be"),
        ({"gamma": "scale"}, "gamma, if not None, must be .* not 'scale'"),
        ({"scale": -1}, "scale must be"),
        ({"metric": "chi"}, "Did you mean 'chi2'"),
        ({"class_weight": "even"}, "None, 'balanced' or a dict"),
        ({"class_weight": {0: -1}}, "at least 0"),
        ({"class_weight": {0: 0, 1: 0}}, "two classes"),
        ({"similarity": np.eye(5)}, "12 bins"),
        ({"similarity": 2 - np.eye(12)}, "not positive definite"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_settings_are_named(counts, settings, message):
    with pytest.raises(InputError, match=message):
        HilbertianSVC(**settings).fit(*counts())


@pytest.mark.parametrize(
    ("value", "message"),
    [(-1, r"'b'.*'y'.*negative"), (np.nan, r"'b'.*'y'.*NaN")],
)
def test_a_bad_count_is_named_by_sample_and_bin(value, message):
    good = pd.DataFrame([[1.0, 2], [0, 1]], index=["a", "b"], columns=["x", "y"])
    bad = good.copy()
    bad.loc["b", "y"] = value
    model = HilbertianSVC().fit(good, [0, 1])
    with pytest.raises(InputError, match=message):
        model.predict(bad)
    with pytest.raises(InputError, match=message):
        model.fit(bad, [0, 1])
    with pytest.raises(NotFittedError):
        model.predict(good)


def test_bad_labels_weights_and_widths_are_named(counts):
    X, y = counts()
    with pytest.raises(InputError, match="149 labels, but X has 150"):
        HilbertianSVC().fit(X, y[1:])
    with pytest.raises(InputError, match="one class, '7'"):
        HilbertianSVC().fit(X, np.full(150, 7))
    with pytest.raises(InputError, match="-2 at sample 149"):
        HilbertianSVC().fit(X, y, sample_weight=np.r_[np.ones(149), -2])
    with pytest.raises(ValueError, match="11 features, but HilbertianSVC is expecting 12"):
        HilbertianSVC().fit(X, y).predict(X[:, 1:])


def test_a_matrix_too_large_for_memory_is_refused(counts, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1e5))
    with pytest.raises(InputError, match=r"needs .* 150 samples.* HilbertianFeatures"):
        HilbertianSVC().fit(*counts())
