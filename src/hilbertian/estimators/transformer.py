"""The feature map as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from hilbertian.errors import InputError
from hilbertian.estimators.base import as_table
from hilbertian.learning.linear.feature_map import feature_map
from hilbertian.metrics.registry import MetricLike, resolve
from hilbertian.pairwise.histograms import as_histograms


class HilbertianFeatures(TransformerMixin, BaseEstimator):
    """Map histograms to vectors whose squared Euclidean distance approximates the metric's d².

    Each row is scaled to mass 1. A bin's mass x then becomes √(w·x)·cos(λ log x) and
    √(w·x)·sin(λ log x), for a few atoms (λ, w) of the metric's spectral measure. Inner products
    approximate `gram`, so a linear SVM with 2C stands in for `HilbertianSVC` with C.

    Parameters
    ----------
    metric : str, AlphaBeta, Spectral or function
        Any metric that sums over the bins, which "geodesic" and Kantorovich do not.
    order : int from 0 to 32, optional
        The number of frequencies besides 0: a bin becomes at most 2·order + 1 features. By
        default the least, up to 8, whose error is within 0.5% of the greatest d². The maps of
        "hellinger", "euclidean" and Spectral are exact, and ignore it.

    Attributes
    ----------
    frequencies_, weights_ : ndarray
        The atoms.
    error_ : float
        The most by which the squared distance of two mapped histograms differs from d².
    """

    def __init__(self, metric: MetricLike = "js", order: int | None = None) -> None:
        self.metric = metric
        self.order = order

    def fit(self, X: Any, y: Any = None) -> Self:
        """Work out the map. Of X, it learns only the number of bins and their names."""
        mapping = feature_map(resolve(self.metric), self.order)
        self._histograms(X, reset=True)
        self._map = mapping
        self.frequencies_, self.weights_ = mapping.frequencies, mapping.weights
        self.error_ = mapping.error
        return self

    def transform(self, X: Any) -> csr_array | NDArray:
        """Samples × features, bin after bin: sparse if X is, and float32 if X is."""
        check_is_fitted(self)
        X = as_table(X)
        histograms, dtype = self._histograms(X, reset=False)
        features = self._map(histograms, dtype)
        return features.tocsr() if issparse(X) or hasattr(X, "sparse") else features.toarray()

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """`BIN_cos0`, `BIN_cos1`, …, `BIN_sin1`, …, numbered as in `frequencies_`."""
        bins = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        waves = [f"cos{j}" for j in range(len(self.frequencies_))]
        waves += [f"sin{j}" for j in np.flatnonzero(self.frequencies_)]
        return np.array([f"{name}_{wave}" for name in bins for wave in waves], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _histograms(self, X: Any, reset: bool) -> tuple[csr_array, np.dtype]:
        X = as_table(X)
        checked = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse=["csr", "csc", "coo"],
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
        )
        try:
            return as_histograms(X), checked.dtype
        except InputError as error:
            if ((checked.data if issparse(checked) else checked) < 0).any():
                # scikit-learn's own checks expect these words.
                raise InputError(f"Negative values in data. {error}") from None
            raise
