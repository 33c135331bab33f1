"""The recommended protocol as scikit-learn estimators, which need no argument."""

import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from hilbertian.config.defaults import Data
from hilbertian.config.protocol import Protocol, make_protocol
from hilbertian.errors import InputError, listing
from hilbertian.estimators.base import HistogramClassifier, HistogramEstimator, warn_if_unconverged
from hilbertian.evaluation.interpretation import importance
from hilbertian.evaluation.results import Importance, fold_indices
from hilbertian.evaluation.splits import inner_folds, ties_of
from hilbertian.learning.ensemble import Fit, search_all
from hilbertian.learning.tasks import Regression
from hilbertian.learning.training import MAIN, Indices, Training
from hilbertian.pairwise.strips import thread_count
from hilbertian.readers.dataset import looks_like_words

if TYPE_CHECKING:
    from pandas import DataFrame

_KINDS = ("auto", "counts", "words", "photos")


def fit_protocol(
    protocol: Protocol, training: Training, ties: Sequence[Indices], threads: int
) -> Fit:
    """Search each of the protocol's methods on the same folds, and combine them."""
    splits = fold_indices(inner_folds(training.task, ties, protocol.folds))
    for train, _ in splits:
        if len(absent := np.setdiff1d(np.arange(len(training.task.classes)), training.y[train])):
            warnings.warn(
                f"The class {listing(training.task.classes[absent])} is a single sample or group, "
                "so cross-validation cannot judge it, and it may never be predicted. Gather more "
                "samples of it, or check `groups`.",
                stacklevel=4,
            )
    specs = list(protocol.methods.values())
    return search_all(specs, training, splits, protocol.scoring, protocol.ensemble, threads)


class _Recommended(HistogramEstimator):
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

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
        fit = fit_protocol(protocol, training, ties, threads)
        warn_if_unconverged(fit.unconverged, "cross-validation")
        methods = list(protocol.methods)
        self.members_ = [vars(methods[n]) | settings for n, settings in fit.settings.items()]
        self._found: Importance | None = None
        self._predictor, self._refit = fit.predictor, (fit, training, ties)
        return self

    def __dir__(self) -> Iterable[str]:
        """A notebook's display reads every fitted attribute that it finds, and this one is dear."""
        names = set(object.__dir__(self)) - {"feature_importances_"}
        return (name for name in names if hasattr(self, name))

    def _importance(self) -> Importance:
        check_is_fitted(self)
        if self._found is None:
            fit, training, ties = self._refit
            rows = importance.subsample(training.task)
            splits = fold_indices(inner_folds(training.task[rows], [tie[rows] for tie in ties], 5))
            self._found = importance.of_fit(fit, training[rows], splits, thread_count(self.n_jobs))
        return self._found

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each bin's importance, as a mean over the classes. Worked out on first use."""
        return self._importance().importance.mean(axis=0)

    def importance(self) -> "DataFrame":
        """The bins that matter, with the columns of importance.csv. Worked out on first use."""
        from pandas import DataFrame

        found = self._importance()
        bins = getattr(self, "feature_names_in_", range(self.n_features_in_))
        rows = found.rows(getattr(self, "classes_", [None]), bins)
        return DataFrame(
            rows, columns=["class", "bin", "rank", "importance", "direction", "stability"]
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
