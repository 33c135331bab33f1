"""The recommended protocol as scikit-learn estimators, which need no argument."""

import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from hilbertian.config.defaults import Data
from hilbertian.config.protocol import make_protocol
from hilbertian.errors import InputError, listing
from hilbertian.estimators.base import HistogramClassifier, HistogramEstimator, warn_if_unconverged
from hilbertian.evaluation.interpretation.importance import bin_importance
from hilbertian.evaluation.ranking import assemble, select, settings_of
from hilbertian.evaluation.selection import evaluate
from hilbertian.evaluation.splits import inner_folds, ties_of
from hilbertian.learning.tasks import Regression
from hilbertian.learning.training import MAIN, Indices, Training
from hilbertian.pairwise.strips import thread_count
from hilbertian.readers.samples import looks_like_words

if TYPE_CHECKING:
    from pandas import DataFrame

_KINDS = ("auto", "counts", "words", "photos")


class _Recommended(HistogramEstimator):
    kind: str

    def _fit(self, training: Training, groups: Any) -> Self:
        if self.kind not in _KINDS:
            raise InputError(f"kind must be one of {listing(_KINDS)}, not {self.kind!r}.")
        samples, threads = len(training.y), thread_count(self.n_jobs)
        if groups is not None and len(groups := column_or_1d(groups)) != samples:
            raise InputError(f"groups has {len(groups)} entries, but X has {samples} samples.")
        if groups is not None and any(group is None or group != group for group in groups):
            raise InputError("groups has a missing value. Give such a sample a group of its own.")
        guess = "words" if looks_like_words(training.counts) else "counts"
        self.kind_ = guess if self.kind == "auto" else self.kind
        data = Data(self.kind_, training.task.name, samples)
        protocol = make_protocol([{"protocol": "recommended"}], data)
        ties = ties_of(training.counts, groups)
        folds = inner_folds(training.task, ties, protocol.folds)
        _warn_of_lone_classes(training, folds)
        runs = {
            method: evaluate(spec, None, training, folds, protocol.scoring, threads)
            for method, spec in protocol.methods.items()
        }
        warn_if_unconverged(sum(run.unconverged for run in runs.values()), "cross-validation")
        selected = select(runs, training, folds, protocol.ensemble)
        self._found = bin_importance(
            training.counts, training.task, selected.held_out, folds, groups, None
        )
        self.members_, self._predictor = settings_of(selected, runs), assemble(selected, runs)
        return self

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each bin's importance, as a mean over the classes."""
        check_is_fitted(self)
        return self._found.importance.mean(axis=0)

    def importance(self) -> "DataFrame":
        """The bins that matter, with the columns of importance.csv."""
        from pandas import DataFrame

        check_is_fitted(self)
        bins = getattr(self, "feature_names_in_", range(self.n_features_in_))
        rows = self._found.rows(getattr(self, "classes_", [None]), bins)
        return DataFrame(
            rows, columns=["class", "bin", "rank", "importance", "direction", "stability"]
        )


def _warn_of_lone_classes(training: Training, folds: Indices) -> None:
    for number, name in enumerate(training.task.classes):
        if len(set(folds[training.y == number])) == 1:
            warnings.warn(
                f"The class {str(name)!r} is a single sample or group, so cross-validation cannot "
                "judge it, and it may never be predicted. Gather more samples of it, or check "
                "`groups`.",
                stacklevel=4,
            )


class HilbertianClassifier(_Recommended, HistogramClassifier):
    """A calibrated ensemble of kernel machines on histograms, which tunes itself.

    It is the model that the workflow saves under `protocol: recommended`.

    Parameters
    ----------
    kind : {"auto", "counts", "words", "photos"}, default="auto"
        What the bins are, which decides the members. "auto" takes sparse rows of small counts for
        words, and anything else for counts.
    class_weight : dict or "balanced", optional
        A weight for the samples of each class, in training and in calibration.
    n_jobs : int, optional
        Threads: one by default, and −1 for all cores. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    kind_ : str
    members_ : list of dict
        Each member's metric, representation, bin_weights, transform, C, gamma, scale and weight.
    feature_importances_ : ndarray of shape (bins,)
    n_features_in_ : int
    feature_names_in_ : ndarray, if X had column names
    """

    def __init__(
        self, kind: str = "auto", *, class_weight: Any = None, n_jobs: int | None = None
    ) -> None:
        self.kind = kind
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on counts X (samples × bins). Samples of one of the `groups` share a fold."""
        return self._fit(self._training(X, y), groups)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """One column for each of `classes_`. The likeliest class is the one predicted."""
        return self._probabilities(X)


class HilbertianRegressor(RegressorMixin, _Recommended):
    """An ensemble of kernel ridge regressions on histograms, which tunes itself.

    Its parameters and attributes are those of `HilbertianClassifier`, but for the classes'.
    """

    def __init__(self, kind: str = "auto", *, n_jobs: int | None = None) -> None:
        self.kind = kind
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on counts X (samples × bins). Samples of one of the `groups` share a fold."""
        counts, y = self._labelled(X, y)
        values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return self._fit(Training({MAIN: counts}, Regression.of(values)), groups)

    def predict(self, X: Any) -> NDArray[np.float64]:
        return Regression.predict(self._decisions(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # scaling to mass 1 loses the checks' signal
        return tags
