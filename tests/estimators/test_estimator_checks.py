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
TOLERANCE = "it asks for 1e-7 of an iterative solver, as SVC cannot give; tested at 1e-4 instead"
EXCEPTIONS = {
    "check_class_weight_classifiers": NEGATIVE,
    "check_decision_proba_consistency": NEGATIVE,
    "check_sample_weight_equivalence_on_dense_data": TOLERANCE,
    "check_sample_weight_equivalence_on_sparse_data": TOLERANCE,
}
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
@pytest.mark.parametrize("name", [n for n, why in EXCEPTIONS.items() if why == NEGATIVE])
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
