from math import log, sqrt

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)

from hilbertian import HilbertianSVC, HilbertianSVCCV, squared_distances
from hilbertian.errors import InputError
from hilbertian.learning.svm import solver


@pytest.mark.parametrize(
    "cv", [3, RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0), TimeSeriesSplit(2)]
)
def test_results_equal_those_of_a_grid_search(counts, cv):
    X, y = counts()
    sigma = sqrt(log(2)) / 2
    ours = HilbertianSVCCV(Cs=[30, 3], gaussian=True, lambda_factors=[2, 0.5], cv=cv).fit(X, y)
    grid = {"C": [3, 30], "gamma": [0.5 / sigma, 2 / sigma], "scale": [1]}
    theirs = GridSearchCV(HilbertianSVC(), grid, cv=cv).fit(X, y)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key, expected in theirs.cv_results_.items():
        if key.endswith("test_score") or key in ("param_C", "param_gamma"):
            assert_allclose(ours.cv_results_[key].astype(float), expected, atol=1e-12, err_msg=key)
    assert_array_equal(ours.cv_results_["param_lambda_factor"], [0.5, 2, 0.5, 2])
    assert (ours.best_index_, ours.best_params_) == (theirs.best_index_, theirs.best_params_)
    assert_array_equal(ours.decision_function(X), theirs.decision_function(X))
    assert_array_equal(ours.predict_proba(X).argmax(axis=1), ours.predict(X))


def test_the_default_is_the_papers_grid_and_ties_go_to_its_corner():
    X, y = np.tile(np.eye(2), (10, 1)), np.tile([0, 1], 10)
    direct, gaussian = (HilbertianSVCCV(gaussian=flag).fit(X, y) for flag in (False, True))
    assert [len(each.cv_results_["params"]) for each in (direct, gaussian)] == [7, 70]
    assert (direct.C_, direct.gamma_, direct.lambda_factor_) == (0.01, None, None)
    assert (gaussian.C_, gaussian.lambda_factor_, gaussian.best_score_) == (0.01, 0.1, 1)


@pytest.mark.parametrize(
    ("metric", "similarity", "greatest"), [("euclidean", None, 1), ("chi2", np.eye(12) + 0.2, 2)]
)
def test_other_distances_are_scaled_by_their_largest(counts, metric, similarity, greatest):
    X, y = counts()
    model = HilbertianSVCCV(metric, [1, 10], cv=3, similarity=similarity).fit(X, y)
    largest = squared_distances(X, metric=metric, similarity=similarity).max()
    assert model.scale_ * largest == pytest.approx(greatest)
    again = HilbertianSVC(metric, similarity=similarity, **model.best_params_).fit(X, y)
    assert_array_equal(again.decision_function(X), model.decision_function(X))


def test_balanced_error_pools_the_weighted_held_out_samples(counts):
    X, y = counts()
    weights = np.random.default_rng(0).random(len(y))
    model = HilbertianSVCCV(Cs=[5], cv=4, class_weight="balanced", scoring="balanced_error")
    model.fit(X, y, sample_weight=weights)
    single = HilbertianSVC(C=5, class_weight="balanced")
    predicted = cross_val_predict(single, X, y, cv=4, params={"sample_weight": weights})
    assert model.best_score_ == pytest.approx(
        balanced_accuracy_score(y, predicted, sample_weight=weights)
    )


@pytest.fixture
def twins(counts):
    """Each subject twice, with a label that only its twin can reveal."""
    X, _ = counts(60)
    y = np.random.default_rng(0).integers(0, 2, 60)
    return np.tile(X, (2, 1)), np.tile(y, 2), np.tile(np.arange(60), 2)


@pytest.mark.parametrize("cv", [5, GroupKFold(5), LeaveOneGroupOut()])
def test_groups_stay_together(twins, cv):
    X, y, groups = twins
    assert HilbertianSVCCV("tv", [1e3], cv=LeaveOneOut()).fit(X, y).best_score_ == 1
    assert HilbertianSVCCV("tv", [1e3], cv=cv).fit(X, y, groups=groups).best_score_ < 0.7


@pytest.mark.parametrize(
    ("cv", "grouped"), [(GroupKFold(3), True), (3, True), (LeaveOneOut(), False)]
)
def test_groups_are_routed_through_an_outer_loop_to_folds_that_use_them(twins, cv, grouped):
    X, y, groups = twins
    options = {"params": {"groups": groups}, "return_estimator": True, "error_score": "raise"}
    with sklearn.config_context(enable_metadata_routing=True):
        done = cross_validate(
            HilbertianSVCCV("tv", [1e3], cv=cv), X, y, cv=GroupKFold(3), **options
        )
    assert [model.best_score_ < 0.8 for model in done["estimator"]] == [grouped] * 3


def test_an_explicit_request_for_groups_stands():
    with sklearn.config_context(enable_metadata_routing=True):
        model = HilbertianSVCCV(cv=GroupKFold()).set_fit_request(groups="subjects")
        assert model.get_metadata_routing().fit.requests["groups"] == "subjects"


def test_a_class_missing_from_a_training_fold_is_named(counts):
    X, y = counts()
    with pytest.warns(UserWarning, match="no sample of the class '9'"):
        HilbertianSVCCV(Cs=[1], cv=KFold(3)).fit(X, np.r_[9, y[1:]])


def test_unconverged_fits_are_reported(counts, monkeypatch):
    monkeypatch.setattr(solver, "work_limit", lambda samples: 1000)
    with pytest.warns(ConvergenceWarning) as caught:
        HilbertianSVCCV(Cs=[1], cv=4).fit(*counts())
    starts = [str(each.message).split(" of ")[0] for each in caught]
    assert starts == ["In cross-validation, 12", "In the refit, 3"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"Cs": 10}, "Cs must be a list"),
        ({"Cs": []}, "Cs must be a list"),
        ({"Cs": [1, -1]}, "Each of Cs must be .* not -1"),
        ({"gaussian": True, "lambda_factors": [0]}, "Each of lambda_factors"),
        ({"scoring": "accuracy"}, "'error', 'balanced_error'"),
        ({"cv": iter([])}, "used up"),
    ],
)
def test_bad_settings_are_named(counts, settings, message):
    with pytest.raises(InputError, match=message):
        HilbertianSVCCV(**settings).fit(*counts())
