"""scikit-learn's estimator checks, and a test of the reason for each exception."""

import numpy as np
import pytest
from scipy.sparse import issparse
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    estimator_checks_generator,
    parametrize_with_checks,
)

from hilbertian import HilbertianClassifier, HilbertianRegressor, HilbertianSVC, HilbertianSVCCV
from hilbertian.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the checks' classes are tiny

NEGATIVE = "its data have negative values, despite the positive_only tag"
EXCEPTIONS = dict.fromkeys(
    ["check_class_weight_classifiers", "check_decision_proba_consistency"], NEGATIVE
)
ESTIMATORS = [
    HilbertianSVC(probability=True),
    HilbertianSVCCV(Cs=[0.1, 1], gaussian=True, lambda_factors=[1, 2], cv=2),
    HilbertianClassifier(),
]


@parametrize_with_checks(
    [*ESTIMATORS, HilbertianRegressor()], expected_failed_checks=lambda estimator: EXCEPTIONS
)
def test_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("name", EXCEPTIONS)
def test_a_check_with_unfit_data_passes_once_they_are_histograms(estimator, name, monkeypatch):
    checks = estimator_checks_generator(estimator)
    check = next(check for _, check in checks if check.func.__name__ == name)
    with pytest.raises((InputError, AssertionError, ValueError)):
        check(estimator)

    read = type(estimator)._counts

    def read_as_counts(self, X, reset):
        values = X.toarray() if issparse(X) else np.asarray(X)
        return read(self, np.exp(values / 4), reset)

    monkeypatch.setattr(type(estimator), "_counts", read_as_counts)
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_feature_names(estimator, monkeypatch):
    """This check, too, has negative values."""
    read = type(estimator)._counts
    monkeypatch.setattr(
        type(estimator), "_counts", lambda self, X, reset: read(self, abs(X), reset)
    )
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
