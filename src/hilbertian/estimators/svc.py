"""The SVM at one C and λ, as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from hilbertian.estimators.arguments import positive_number
from hilbertian.estimators.base import warn_if_unconverged
from hilbertian.estimators.single import SingleSVM
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.search import search
from hilbertian.learning.settings import Grid
from hilbertian.learning.training import Split, Training
from hilbertian.metrics.registry import MetricLike

_CALIBRATION_FOLDS = 5


def _has_probabilities(estimator: "HilbertianSVC") -> bool:
    if not estimator.probability:
        raise AttributeError("predict_proba needs probability=True.")
    return True


class HilbertianSVC(SingleSVM):
    """A one-vs-all support vector classifier for histograms.

    Parameters
    ----------
    metric : str, AlphaBeta, Spectral, Kantorovich or function, default="js"
        As in `squared_distances`. Rows of X are counts, and are scaled to mass 1.
    C : float, default=1.0
        The penalty on margin errors. Direct, it acts as 2C does in an SVC on `gram`.
    gamma : float, optional
        λ of the Gaussian kernel exp(−λ·scale·d²). None gives the direct kernel, −scale·d².
    scale : float, default=1.0
        A factor on d².
    similarity : array or sparse matrix of shape (bins, bins), optional
        A positive semi-definite similarity of the bins, for the structural distance.
    class_weight : dict or "balanced", optional
        A factor on C for the samples of each class, in every class's SVM.
    probability : bool, default=False
        Whether to calibrate `predict_proba`, by 5-fold cross-validation.
    n_jobs : int, optional
        Threads: one by default, and −1 for all cores. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    support_ : ndarray of shape (support,)
        The rows of X that any class's SVM uses.
    support_vectors_ : sparse array of shape (support, bins)
        Those rows, scaled to mass 1.
    dual_coef_ : ndarray of shape (classes, support), or (1, support) for two classes
    intercept_ : ndarray of shape (classes,), or (1,) for two classes
    temperature_ : float or None
        Probabilities are the softmax of the decision values over this.
    n_features_in_ : int
    feature_names_in_ : ndarray, if X had column names
    """

    def __init__(
        self,
        metric: MetricLike = "js",
        C: float = 1.0,
        gamma: float | None = None,
        scale: float = 1.0,
        similarity: Any = None,
        class_weight: Any = None,
        probability: bool = False,
        *,
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.C = C
        self.gamma = gamma
        self.scale = scale
        self.similarity = similarity
        self.class_weight = class_weight
        self.probability = probability
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on counts X (samples × bins). A sample's weight is a factor on its C."""
        penalty, scale = positive_number(self.C, "C"), positive_number(self.scale, "scale")
        gamma = None if self.gamma is None else positive_number(self.gamma, "gamma, if not None,")
        training, grid = (
            self._training(X, y, sample_weight),
            Grid([penalty], [gamma] if gamma else None),
        )
        backend = self._backend(training, grid)
        backend.scale, backend.sigma = scale, 1.0
        if self.probability:
            found = search(backend, _calibration_splits(training), grid, "error")
            warn_if_unconverged(found.unconverged, "calibration")
            self._keep(found.predictor)
        else:
            self._keep(Predictor((backend.fit(penalty, gamma),)), calibrated=False)
        warn_if_unconverged(self.machine_.unconverged, "the fit")
        return self

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """One column for each of `classes_`. The likeliest class is the one predicted."""
        probabilities = self._probabilities(X)
        if self.temperature_ is None:
            raise NotFittedError("This SVM was fitted with probability=False. Fit it again.")
        return probabilities


def _calibration_splits(training: Training) -> list[Split]:
    """Deal each class's distinct samples to the folds in turn, whatever the order of the rows.

    That works for a class of any size, and a copy of a held-out sample is never trained on.
    """
    used = np.flatnonzero(training.weights)
    keys = training.counts[used] @ np.random.default_rng(0).random(training.counts.shape[1])
    places = np.unique(np.column_stack([training.y[used], keys]), axis=0, return_inverse=True)[1]
    folds = places.ravel() % _CALIBRATION_FOLDS
    return [(used[folds != fold], used[folds == fold]) for fold in np.unique(folds)]
