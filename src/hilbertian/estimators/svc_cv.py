"""The SVM with C and λ chosen by cross-validation, as a scikit-learn classifier."""

import warnings
from collections.abc import Sequence
from itertools import product
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from hilbertian.errors import InputError, listing
from hilbertian.estimators.arguments import ascending_grid
from hilbertian.estimators.base import class_totals, warn_if_unconverged
from hilbertian.estimators.single import SingleSVM
from hilbertian.learning.scoring import DECIMALS, ERROR_RATES, error_rate
from hilbertian.learning.search import search
from hilbertian.learning.settings import LAMBDA_FACTORS, PENALTIES, Grid
from hilbertian.learning.training import Split, Training
from hilbertian.metrics.registry import MetricLike


class HilbertianSVCCV(SingleSVM):
    """`HilbertianSVC`, with C and λ chosen by cross-validation and then refitted on all samples.

    Distances are computed once, and each fit starts from a neighbour on the grid. The lowest
    error wins; ties go to the smallest C, then the smallest λ.

    Parameters
    ----------
    metric, similarity, class_weight, n_jobs
        As in `HilbertianSVC`.
    Cs : sequence of float, optional
        The penalties to try. By default the paper's seven, from 0.01 to 10,000.
    gaussian : bool, default=False
        Whether to use the Gaussian kernel and not the direct one.
    lambda_factors : sequence of float, optional
        With `gaussian`, λ = factor/σ for the metric's σ. By default the paper's ten.
    cv : int, splitter or iterable of (train, test) indices, default=10
        A number gives stratified folds, unshuffled, that keep together any `groups` of `fit`.
    scoring : {"error", "balanced_error"}, default="error"
        The share of mistakes among all held-out samples, or its mean over the classes.

    Attributes
    ----------
    C_, gamma_, lambda_factor_, scale_ : float
        The chosen point. `gamma_` and `lambda_factor_` are None for the direct kernel.
    best_params_ : dict
        The C, gamma and scale with which `HilbertianSVC` gives the same SVM.
    best_index_ : int
        The chosen point's place in `cv_results_`.
    best_score_ : float
        1 − its error.
    cv_results_ : dict of arrays
        Laid out as in `GridSearchCV`. A score is 1 − the error, and `mean_test_score` pools the
        held-out samples of all splits.
    classes_, support_, support_vectors_, dual_coef_, intercept_, temperature_
        As in `HilbertianSVC`. The temperature is fitted to the chosen point's held-out decisions.
    """

    def __init__(
        self,
        metric: MetricLike = "js",
        Cs: Sequence[float] | None = None,
        gaussian: bool = False,
        lambda_factors: Sequence[float] | None = None,
        cv: Any = 10,
        similarity: Any = None,
        class_weight: Any = None,
        *,
        scoring: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.Cs = Cs
        self.gaussian = gaussian
        self.lambda_factors = lambda_factors
        self.cv = cv
        self.similarity = similarity
        self.class_weight = class_weight
        self.scoring = scoring
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, and refit. Weights count in training and in scoring; `groups` go to `cv`."""
        penalties = ascending_grid(self.Cs, "Cs", PENALTIES)
        factors = None
        if self.gaussian:
            factors = ascending_grid(self.lambda_factors, "lambda_factors", LAMBDA_FACTORS)
        if self.scoring not in ERROR_RATES:
            raise InputError(
                f"scoring must be one of {listing(ERROR_RATES)}, not {self.scoring!r}."
            )
        training = self._training(X, y, sample_weight)
        splits = self._splits(training, groups)
        grid = Grid(penalties, factors)
        found = search(self._backend(training, grid), splits, grid, self.scoring)
        warn_if_unconverged(found.unconverged, "cross-validation")
        errors, gammas, scale, (row, column) = (
            found.errors,
            found.gammas,
            found.scale,
            found.chosen,
        )
        self.C_, self.gamma_, self.scale_ = penalties[row], gammas[column], scale
        self.lambda_factor_ = factors[column] if factors else None

        params = [{"C": C, "gamma": g, "scale": scale} for C, g in product(penalties, gammas)]
        self.cv_results_: dict[str, Any] = {
            "params": params,
            "param_C": np.repeat(penalties, len(gammas)),
            "param_gamma": np.tile(np.array(gammas), len(penalties)),
            "param_lambda_factor": np.tile(np.array(factors), len(penalties)),
            **self._split_scores(found.predicted.reshape(len(params), -1), training, splits),
            "mean_test_score": 1 - errors.ravel(),
            "rank_test_score": rankdata(errors.round(DECIMALS), method="min").astype(np.int32),
        }
        self.best_index_ = row * len(gammas) + column
        self.best_params_ = params[self.best_index_]
        self.best_score_ = float(1 - errors[row, column])
        self._keep(found.predictor)
        warn_if_unconverged(self.machine_.unconverged, "the refit")
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """One column for each of `classes_`. The likeliest class is the one predicted."""
        return self._probabilities(X)

    def get_metadata_routing(self) -> MetadataRequest:
        """Unless `set_fit_request` says otherwise, `fit` asks for `groups` if `cv` uses them."""
        request = super().get_metadata_routing()
        if request.fit.requests["groups"] is None:
            wanted = get_routing_for_object(self.cv).split.requests.get("groups")
            request.fit.add_request(param="groups", alias=wanted or self._makes_own_folds())
        return request

    def _makes_own_folds(self) -> bool:
        return self.cv is None or isinstance(self.cv, Integral)

    def _splits(self, training: Training, groups: Any) -> list[Split]:
        labels = self.classes_[training.y]
        if groups is not None and self._makes_own_folds():
            splitter = StratifiedGroupKFold(check_cv(self.cv).get_n_splits())
        else:
            splitter = check_cv(self.cv, labels, classifier=True)
        samples = np.arange(len(labels))
        splits = [
            (samples[train], samples[held_out])
            for train, held_out in splitter.split(training.counts, labels, groups)
        ]
        if not any(training.weights[held_out].any() for _, held_out in splits):
            raise InputError(
                "cv holds out no sample of any weight. If it is a generator, it may be used up: "
                "pass a list of splits, or the splitter itself."
            )
        expected = class_totals(training, samples) > 0
        absent = np.zeros_like(expected)
        for train, _ in splits:
            absent |= expected & (class_totals(training, train) == 0)
        if absent.any():
            warnings.warn(
                f"Some training folds have no sample of the class {listing(self.classes_[absent])},"
                " so the error is overstated. Gather more samples of it, or split another way.",
                stacklevel=3,
            )
        return splits

    def _split_scores(
        self, predicted: NDArray, training: Training, splits: list[Split]
    ) -> dict[str, NDArray[np.float64]]:
        """Each split's scores, which are NaN if it holds out no weight, and their spread."""
        scores = np.full((len(splits), len(predicted)), np.nan)
        ends = np.cumsum([len(held_out) for _, held_out in splits])
        for split, part in enumerate(np.split(predicted, ends[:-1], axis=1)):
            y, weights = training.y[splits[split][1]], training.weights[splits[split][1]]
            if weights.any():
                scores[split] = 1 - error_rate(y, part, self.scoring, weights)
        by_split = {f"split{split}_test_score": row for split, row in enumerate(scores)}
        return {**by_split, "std_test_score": np.nanstd(scores, axis=0)}
