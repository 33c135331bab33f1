"""Least squares of every bin's ranks on a label and the nuisance terms, with errors by subject.

The bins' residuals would be dense, so they are never formed: each sum of their squares is expanded
into products of the sparse ranks with a few dense columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special
from scipy.sparse import csr_array

from hilbertian.evaluation.interpretation.exchange import Codes, Floats, codes_of
from hilbertian.evaluation.statistics import LEVEL

_ROUNDING = 1e-8


@dataclass(frozen=True)
class Slopes:
    """The label's coefficient for each bin. It is NaN where the nuisance leaves nothing to test."""

    values: Floats
    errors: Floats  # standard errors
    degrees: float  # of freedom
    to_correlation: Floats  # the factor that turns each into a partial correlation

    def p_values(self) -> Floats:
        return 2 * special.stdtr(self.degrees, -abs(self.values) / self.errors)

    def margins(self) -> Floats:
        """Return half the width of each 95% interval."""
        return special.stdtrit(self.degrees, 1 - LEVEL / 2) * self.errors


class RankRegression:
    """Holds what the regressions on all of a task's outputs share."""

    def __init__(self, ranks: csr_array, nuisance: Sequence[Floats], units: Codes) -> None:
        """`ranks` and each of `nuisance` have a row for each sample, and `units` its subject."""
        self._ranks, self._units = ranks, codes_of(units)
        self._basis = linalg.orth(np.column_stack([np.ones(len(units)), *nuisance]), _ROUNDING)
        self._coefficients = self._basis.T @ ranks
        total = ranks.power(2).sum(axis=0)
        squares = total - (self._coefficients**2).sum(axis=0)
        self._squares = np.where(squares > _ROUNDING * total, squares, np.nan)
        # The squares of these sums add up to the sum of squares between units.
        self._between = self._sums_by_unit(1 / np.sqrt(np.bincount(self._units)[self._units]))
        self._ranks_between = self._between @ ranks

    def fit(self, label: Floats) -> Slopes:
        """Regress every bin on one value for each sample, beside the nuisance.

        The variance is the larger of two. The cluster-robust one allows for any dependence within
        subjects and for unequal spreads, but collapses where a small class lacks a rare bin. That
        of a split-plot analysis of variance does not, since it pools all the residuals.
        """
        centred = label - label.mean()
        residuals = centred - self._basis @ (self._basis.T @ centred)
        length = float(np.linalg.norm(residuals))
        unknown = np.full(self._ranks.shape[1], np.nan)
        if length <= _ROUNDING**0.5 * np.linalg.norm(centred) or np.ptp(label) == 0:
            return Slopes(unknown, unknown, np.nan, unknown)
        direction = residuals / length
        along = direction @ self._ranks
        basis = np.column_stack([self._basis, direction])
        coefficients = np.vstack([self._coefficients, along])

        units, basis_between = self._between.shape[0], self._between @ basis
        degrees_between = max(units - (basis_between**2).sum(), 0)
        degrees_within = max(len(label) - basis.shape[1] - degrees_between, 0)
        share_between = min((basis_between[:, -1] ** 2).sum(), 1)  # of the label's variation
        share_within = 1 - share_between
        degrees = share_between * degrees_between + share_within * min(degrees_within, units - 1)
        if degrees < 1:
            return Slopes(unknown, unknown, np.nan, unknown)

        between = _residual_squares(self._ranks_between, basis_between, coefficients)
        within = (self._squares - along**2 - between).clip(0)
        pooled = share_between * between / max(degrees_between, 1)
        pooled += share_within * within / max(degrees_within, 1)
        scores = self._sums_by_unit(direction)
        robust = _residual_squares(scores @ self._ranks, scores @ basis, coefficients)
        variances = np.maximum(pooled, robust * units / degrees).clip(_ROUNDING**2)
        slopes = np.where(np.isnan(self._squares), np.nan, along / length)
        return Slopes(slopes, np.sqrt(variances) / length, degrees, length / np.sqrt(self._squares))

    def _sums_by_unit(self, weights: Floats) -> csr_array:
        """Return the matrix that adds up each unit's rows, with these weights."""
        return csr_array((weights, (self._units, np.arange(len(weights)))))


def _residual_squares(sparse: csr_array, basis: Floats, coefficients: Floats) -> Floats:
    """Return the sum of squares of each column of `sparse − basis @ coefficients`."""
    crossed = (basis.T @ basis) @ coefficients - 2 * (basis.T @ sparse)
    squares = np.bincount(sparse.indices, sparse.data**2, sparse.shape[1])
    return (squares + (coefficients * crossed).sum(axis=0)).clip(0)


def benjamini_hochberg(p_values: Floats) -> Floats:
    """Return the q-values of a flat array of p-values. NaN stands for no test, and stays."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    q_values = np.full(len(p_values), np.nan)
    q_values[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return q_values
