"""The recommended protocol as scikit-learn estimators, which need no argument."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from hilbertian.config.defaults import Data, View
from hilbertian.config.protocol import make_protocol
from hilbertian.encoders.base import Encoder
from hilbertian.encoders.points import PointSets
from hilbertian.encoders.weights import Without
from hilbertian.errors import InputError, listing
from hilbertian.estimators.base import (
    HistogramClassifier,
    HistogramEstimator,
    as_table,
    warn_if_unconverged,
)
from hilbertian.evaluation.roles.resolver import resolve_roles
from hilbertian.kinds import KINDS
from hilbertian.learning.preparation import Preparation
from hilbertian.learning.tasks import Regression
from hilbertian.learning.training import MAIN, Indices, Training
from hilbertian.model.explanations import as_frame, rows
from hilbertian.model.intervals import bounds
from hilbertian.model.unlike import describe_unlike, judge
from hilbertian.pairwise.strips import thread_count
from hilbertian.readers.bins.metadata_columns import find_strays
from hilbertian.readers.metadata import Metadata
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.points.sets import are_sets, as_sets
from hilbertian.readers.samples import Samples
from hilbertian.study.fit import fit_protocol

if TYPE_CHECKING:
    from pandas import DataFrame

_KINDS = ("auto", "counts", "words", "photos")


def _without_strays(samples: Samples, kind: str) -> tuple[Encoder, ...]:
    """What empties the columns that are metadata, if there are any."""
    if kind != "counts":
        return ()
    is_numeric = not samples.target.has_classes
    if not (found := find_strays(samples.counts, samples.bins or None, samples.labels, is_numeric)):
        return ()
    names = listing(samples.bins[column] if samples.bins else column for column in found)
    reasons = "; ".join(dict.fromkeys(found.values()))
    warnings.warn(f"Left out the columns {names} as metadata: {reasons}.", stacklevel=4)
    return (Without(tuple(found)),)


def _samples(X: Any, training: Training, groups: Any) -> Samples:
    count, values = len(training.y), training.views[MAIN]
    if groups is not None and len(groups := column_or_1d(groups)) != count:
        raise InputError(f"groups has {len(groups)} entries, but X has {count} samples.")
    if groups is not None and any(group is None or group != group for group in groups):
        raise InputError("groups has a missing value. Give such a sample a group of its own.")
    labels, further = training.task.as_text()
    return Samples(
        values,
        ids=[str(name) for name in (X.index if hasattr(X, "iloc") else range(count))],
        bins=[str(name) for name in getattr(X, "columns", ())],
        plan=ReadPlan("points" if isinstance(values, PointSets) else "npz"),
        labels=labels,
        obs=Metadata.unparsed(further),
        roles={"label": ["y", *further]} if further else {},
        task=training.task.name,
        groups=None if groups is None else [str(group) for group in groups],
    )


class RecommendedEstimator(HistogramEstimator):
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    n_features_in_: int

    def __init__(
        self, kind: str = "auto", *, depth: str = "auto", n_jobs: int | None = None
    ) -> None:
        self.kind = kind
        self.depth = depth
        self.n_jobs = n_jobs

    def _fit(self, X: Any, training: Training, groups: Any) -> Self:
        for name, known in (("kind", _KINDS), ("depth", ("auto", "keep"))):
            if (given := getattr(self, name)) not in known:
                raise InputError(f"{name} must be one of {listing(known)}, not {given!r}.")
        samples = _samples(as_table(X), training, groups)
        self.kind_ = (
            samples.kind if self.kind == "auto" or samples.traits.is_point_set else self.kind
        )
        view = View(self.kind_, depth=KINDS[self.kind_].depth_guard(self.depth))
        data = Data({MAIN: view}, training.task.name, len(training.y))
        protocol = make_protocol([{"protocol": "recommended"}], data)
        if groups is None:
            samples = resolve_roles(samples)
        encoders = (
            *_without_strays(samples, self.kind_),
            *protocol.preparation.encoders.get(MAIN, ()),
        )
        weights: Any = training.class_weight
        protocol = replace(
            protocol,
            preparation=Preparation({MAIN: encoders}),
            class_weight=tuple(weights.tolist()) if isinstance(weights, np.ndarray) else weights,
        )
        bins = samples.bins or [str(column) for column in range(self.n_features_in_)]
        fit = fit_protocol(replace(samples, bins=bins), protocol, thread_count(self.n_jobs))
        _warn_of_lone_classes(training, fit.folds)
        warn_if_unconverged(sum(run.unconverged for run in fit.runs.values()), "cross-validation")
        self.members_ = fit.model.settings["members"]
        self.private_parts_ = fit.model.private_parts
        self.depth_ = fit.model.predictor.preparation.depths.get(MAIN)
        self._found = fit.importance()
        self._model = fit.model
        self._predictor = fit.model.predictor
        return self

    def _decisions(self, X: Any) -> NDArray[np.float64]:
        """Return the decision values, with a warning if X is unlike the training data."""
        check_is_fitted(self)
        given = {MAIN: self._counts(X, reset=False)}
        prepared = self._predictor.preparation(given)
        decisions = self._predictor.decide(prepared, thread_count(self.n_jobs), prepared=True)
        judged = judge(self._model, given, prepared, decisions)
        if warning := describe_unlike(judged.reasons, judged.novelty):
            warnings.warn(warning, stacklevel=3)
        return decisions

    def explain(self, X: Any) -> "DataFrame":
        """Each bin's contribution to each sample's score, as `predict --explain` writes it.

        A sample's rows for a class add up to its decision value: for two classes, their difference
        is the log odds.
        """
        check_is_fitted(self)
        values = self._counts(X := as_table(X), reset=False)
        ids = X.index if hasattr(X, "iloc") else range(values.shape[0])
        classes = getattr(self, "classes_", [])
        found = rows(self._predictor, {MAIN: values}, {MAIN: self._bins()}, ids, classes)
        return as_frame(found, self._predictor)

    def _bins(self) -> Any:
        if KINDS[self.kind_].is_point_set:
            return [f"centre {n}" for n in range(1, self._found.importance.shape[1] + 1)]
        return getattr(self, "feature_names_in_", range(self.n_features_in_))

    def _counts(self, X: Any, reset: bool) -> Any:
        if not are_sets(X) and (reset or not KINDS[self.kind_].is_point_set):
            return super()._counts(X, reset)
        if not reset and not KINDS[self.kind_].is_point_set:
            raise InputError("X is a list of sets of points, but this was fitted on a table.")
        if reset:
            self._channels = list(getattr(next(iter(X)), "columns", ()))
        sets = as_sets(X, None if reset else self.n_features_in_, self._channels)
        self.n_features_in_ = sets.shape[1]
        return sets

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each bin's importance, as a mean over the classes."""
        check_is_fitted(self)
        return self._found.importance.mean(axis=0)

    def importance(self) -> "DataFrame":
        """The bins that matter, with the columns of importance.csv."""
        from pandas import DataFrame

        check_is_fitted(self)
        found = self._found.rows(getattr(self, "classes_", [None]), self._bins())
        return DataFrame(
            found, columns=["class", "bin", "rank", "importance", "direction", "stability"]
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


class HilbertianClassifier(RecommendedEstimator, HistogramClassifier):
    """A calibrated ensemble of kernel machines on histograms, which tunes itself.

    It is the model that the workflow saves under `protocol: recommended`.

    Parameters
    ----------
    kind : {"auto", "counts", "words", "photos"}, default="auto"
        What the bins are, which decides the members. "auto" takes sparse rows of small counts for
        words, and anything else for counts.
    class_weight : dict or "balanced", optional
        A weight for the samples of each class, in training and in calibration.
    depth : {"auto", "keep"}, default="auto"
        "auto" brings all samples to one depth if their totals go with the label. "keep" says that
        a sample's total may carry signal.
    n_jobs : int, optional
        Threads: one by default, and −1 for all cores. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    kind_ : str
    depth_ : int or None
        The common depth, if there is one.
    members_ : list of dict
        Each member's metric, representation, bin_weights, transform, C, gamma, scale and weight.
    private_parts_ : tuple of str
        What a pickle of it holds that could identify a subject. If empty, it may be shared.
    feature_importances_ : ndarray of shape (bins,)
    n_features_in_ : int
    feature_names_in_ : ndarray, if X had column names
    """

    def __init__(
        self,
        kind: str = "auto",
        *,
        class_weight: Any = None,
        depth: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.kind = kind
        self.depth = depth
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """X is counts (samples × bins), or a list with an array of points for each sample.

        Samples of one of the `groups` share a fold. Without them, repeats are looked for in a
        DataFrame's index and in the data.
        """
        return self._fit(X, self._training(X, y), groups)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """One column for each of `classes_`. The likeliest class is the one predicted."""
        return self._probabilities(X)


class HilbertianRegressor(RegressorMixin, RecommendedEstimator):
    """An ensemble of kernel ridge regressions on histograms, which tunes itself.

    Its parameters and attributes are those of `HilbertianClassifier`, but for the classes'.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """X is counts (samples × bins), or a list with an array of points for each sample.

        Samples of one of the `groups` share a fold. Without them, repeats are looked for in a
        DataFrame's index and in the data.
        """
        counts, y = self._labelled(X, y)
        values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return self._fit(X, Training({MAIN: counts}, Regression.of(values)), groups)

    def predict(self, X: Any) -> NDArray[np.float64]:
        return Regression.predict(self._decisions(X))

    def predict_interval(self, X: Any) -> NDArray[np.float64]:
        """Return the lower and upper bound of each prediction's 90% interval, as samples × 2."""
        return bounds(Regression.predict(self._decisions(X)), self._predictor.margin)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # scaling to mass 1 loses the checks' signal
        return tags
