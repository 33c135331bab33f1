"""A trained machine on a metric's feature map, as plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import in_bins
from hilbertian.learning.linear.feature_map import FeatureMap
from hilbertian.learning.linear.nystroem import LandmarkKernel, linear_factors

_OUTPUTS = 16  # whose normals are made at a time, where they are not stored


@dataclass(frozen=True)
class LinearMachine:
    """A one-vs-all SVM on the kernel's linear term and, if Gaussian, on landmarks for the rest."""

    frequencies: NDArray[np.float64]
    weights: NDArray[np.float64]
    power: float
    normals: NDArray[np.float64]  # the features of `bins` × classes, or rows of `basis` × classes
    intercepts: NDArray[np.float64]
    unconverged: int  # two-class fits that were stopped at the limit of work

    # The defaults are for format version 1: all bins, and features with no factor.
    bins: NDArray[np.intp] | None = None  # those that training samples fill
    basis: csr_array | None = None  # measures in `bins`, where the normals are sums of them
    gamma: float | None = None
    scale: float = 0.5

    support: NDArray[np.intp] | None = None  # the landmarks
    support_norms: NDArray[np.float64] | None = None
    coefficients: NDArray[np.float64] | None = None  # classes × landmarks

    def decide(self, squared_to_support: NDArray | None, measures: csr_array) -> NDArray:
        """Samples × classes. Bins that training did not fill only keep their mass."""
        mapping = FeatureMap(self.frequencies, self.weights, self.power)
        bins = np.arange(len(self.normals) // mapping.width) if self.bins is None else self.bins
        features, norms = mapping(in_bins(measures, bins)), mapping.squared_norms(measures)
        if self.basis is None:
            products = features @ self.normals
        else:
            basis = mapping(self.basis).tocsr().T
            parts = np.split(self.normals, range(_OUTPUTS, self.normals.shape[1], _OUTPUTS), axis=1)
            products = np.hstack([features @ (basis @ part) for part in parts])
        decisions = linear_factors(norms, self.gamma, self.scale)[:, None] * products
        if squared_to_support is not None and self.coefficients is not None:
            kernel = LandmarkKernel(self.gamma, self.scale, self.support_norms)
            decisions += kernel(squared_to_support, norms) @ self.coefficients.T
        return decisions + self.intercepts
