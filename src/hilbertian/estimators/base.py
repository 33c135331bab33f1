"""What the two estimators share: reading the training data, the final fit, and prediction."""

import warnings
from typing import Any, cast

import numpy as np
import psutil
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hilbertian.errors import InputError, listing
from hilbertian.estimators.arguments import class_weights, sample_weights
from hilbertian.hardware import BYTES_PER_PAIR, memory_limit
from hilbertian.learning.backends import ExactSVM
from hilbertian.learning.distance import Distance
from hilbertian.learning.one_vs_all import training_weights
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.svm.machine import KernelMachine
from hilbertian.learning.training import Indices, Training
from hilbertian.metrics.registry import MetricLike, resolve
from hilbertian.pairwise.distances import check_bin_order
from hilbertian.pairwise.histograms import as_histograms
from hilbertian.pairwise.strips import place, thread_count
from hilbertian.similarities.definiteness import check_similarity


def class_totals(training: Training, part: Indices) -> NDArray:
    """The weight that each class has when `part` is trained on."""
    weights = training_weights(training.y, part, training.class_weight, training.sample_weight)
    return np.bincount(training.y, weights)


class HistogramClassifier(ClassifierMixin, BaseEstimator):
    """A one-vs-all SVM on distances between histograms. Subclasses choose C and λ."""

    metric: MetricLike
    similarity: Any
    class_weight: Any
    n_jobs: int | None

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`; for two, one value that is positive for the second."""
        decisions = self._decisions(X)
        return decisions[:, 1] if len(self.classes_) == 2 else decisions

    def predict(self, X: Any) -> NDArray:
        """The class of the largest decision value."""
        winners = self._decisions(X).argmax(axis=1)
        return self.classes_[winners]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "machine_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        # Blobs in a plane, scaled to mass 1, lose one of their two dimensions.
        tags.classifier_tags.poor_score = True
        return tags

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Training:
        self.__dict__.pop("machine_", None)  # a fit that fails must not leave half of the last one
        check_bin_order(X, self.similarity, resolve(self.metric))
        histograms = self._histograms(X, reset=True)
        samples = histograms.shape[0]
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        if len(y) != samples:
            raise InputError(f"y has {len(y)} labels, but X has {samples} samples.")
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y holds one class, {listing(self.classes_)}. An SVM needs two.")
        training = Training(
            histograms,
            y,
            class_weights(self.class_weight, self.classes_),
            sample_weights(sample_weight, samples),
        )
        if np.count_nonzero(class_totals(training, np.arange(samples))) < 2:
            raise InputError("At least two classes must have samples with a weight above zero.")
        return training

    def _histograms(self, X: Any, reset: bool) -> csr_array:
        # scikit-learn words the faults of shape and type; `as_histograms` names a bad count.
        check_array(X, accept_sparse=True, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return as_histograms(X)

    def _backend(self, training: Training) -> ExactSVM:
        samples, threads = len(training.y), thread_count(self.n_jobs)
        needed = BYTES_PER_PAIR * samples**2
        available = min(psutil.virtual_memory().available, memory_limit())
        if needed > available:
            raise InputError(
                f"An exact SVM on {samples:,} samples needs {needed / 1e9:.1f} GB, and "
                f"{available / 1e9:.1f} GB are available. Use HilbertianFeatures and a linear SVM."
            )
        similarity = None if self.similarity is None else check_similarity(self.similarity)
        distance = Distance(resolve(self.metric).fit(training.counts), similarity)
        squared, largest = np.empty((samples, samples), np.float32), 0.0
        for start, strip in distance.strips(training.counts, threads):
            place(squared, start, strip, mirror=True)
            largest = max(largest, float(strip.max()))
        return ExactSVM(distance, training, squared, largest, threads)

    def _keep(self, predictor: Predictor) -> None:
        (member,) = predictor.members
        self._predictor, self.temperature_ = predictor, predictor.temperature
        self.machine_ = cast(KernelMachine, member.machine)
        self.support_, self.support_vectors_ = self.machine_.support, member.support
        problems = slice(1 if len(self.classes_) == 2 else 0, None)
        self.dual_coef_ = self.machine_.coefficients[problems]
        self.intercept_ = self.machine_.intercepts[problems]

    def _decisions(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self._predictor.decide(self._histograms(X, reset=False), thread_count(self.n_jobs))


def warn_if_unconverged(fits: int, stage: str) -> None:
    if fits:
        warnings.warn(
            f"In {stage}, {fits} of the two-class SVMs did not converge within the limit of work. "
            "This comes of a large C with classes that overlap, or with a distance that is not "
            "Hilbertian. Try a smaller C.",
            ConvergenceWarning,
            stacklevel=3,
        )
