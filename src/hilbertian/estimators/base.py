"""What the estimators share: reading their input, and prediction."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hilbertian.errors import InputError, listing
from hilbertian.estimators.arguments import class_weights, sample_weights
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.tasks import Classification
from hilbertian.learning.training import MAIN, Indices, Training
from hilbertian.pairwise.histograms import as_counts, check_array_like, check_empty_rows
from hilbertian.pairwise.strips import thread_count
from hilbertian.readers.memory.objects import (
    is_anndata,
)


class HistogramEstimator(BaseEstimator):
    n_jobs: int | None
    _predictor: Predictor

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _labelled(self, X: Any, y: Any) -> tuple[csr_array, NDArray]:
        self.__dict__.pop("_predictor", None)  # a fit that fails must not leave the last one's
        counts, y = self._counts(X, reset=True), column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        if len(y) != counts.shape[0]:
            raise InputError(f"y has {len(y)} labels, but X has {counts.shape[0]} samples.")
        return counts, y

    def _counts(self, X: Any, reset: bool) -> csr_array:
        X = as_table(X)
        # scikit-learn words the faults of shape and type. It would make a sparse frame dense.
        if not hasattr(X, "columns"):
            check_array(X, accept_sparse=True, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        counts = as_counts(X)
        check_empty_rows(counts, X, metric=getattr(self, "_metric", None))
        return counts

    def _decisions(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        views = {MAIN: self._counts(X, reset=False)}
        return self._predictor.decide(views, thread_count(self.n_jobs))


class HistogramClassifier(ClassifierMixin, HistogramEstimator):
    class_weight: Any

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`; for two, one value that is positive for the second."""
        decisions = self._decisions(X)
        return (decisions[:, 1] - decisions[:, 0]) / 2 if len(self.classes_) == 2 else decisions

    def predict(self, X: Any) -> NDArray:
        """The class of the largest decision value."""
        winners = Classification.predict(self._decisions(X))
        return self.classes_[winners]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Blobs in a plane, scaled to mass 1, lose one of their two dimensions.
        tags.classifier_tags.poor_score = True
        return tags

    def _training(self, X: Any, y: Any, sample_weight: Any = None) -> Training:
        counts, y = self._labelled(X, y)
        check_classification_targets(y)
        task = Classification.of(y)
        self.classes_ = task.classes
        if len(self.classes_) < 2:
            raise InputError(f"y holds one class, {listing(self.classes_)}. Two are needed.")
        weights = class_weights(self.class_weight, self.classes_)
        training = Training({MAIN: counts}, task, weights, sample_weights(sample_weight, len(y)))
        if np.count_nonzero(class_totals(training, np.arange(len(y)))) < 2:
            raise InputError("At least two classes must have samples with a weight above zero.")
        return training

    def _probabilities(self, X: Any) -> NDArray[np.float64]:
        return Classification.probabilities(self._decisions(X), self._predictor.temperature)


def as_table(X: Any) -> Any:
    """Turn an AnnData of samples into a DataFrame, and refuse what NumPy could not convert.

    The counts are the layer `counts` or else X, as in a file. Sparse counts stay sparse.
    """
    if not is_anndata(X):
        check_array_like(X, "X")
        return X
    from pandas import DataFrame

    from hilbertian.readers.matrices.hdf5 import of_anndata

    samples = of_anndata("X", X, reads_raw=False)
    return DataFrame.sparse.from_spmatrix(samples.counts, samples.ids, samples.bins)


def class_totals(training: Training, part: Indices) -> NDArray:
    """The weight that each class has when `part` is trained on."""
    return np.bincount(training.y, training.penalty_factors(part))


def warn_if_unconverged(fits: int, stage: str) -> None:
    if fits:
        warnings.warn(
            f"In {stage}, {fits} of the two-class SVMs did not converge within the limit of work. "
            "This comes of a large C with classes that overlap, or with a distance that is not "
            "Hilbertian. Try a smaller C.",
            ConvergenceWarning,
            stacklevel=3,
        )
