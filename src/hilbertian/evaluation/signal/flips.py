"""The statistics of one block of samples, as observed and with the signs of its units flipped.

With Z the nuisance terms and M the projection that removes them, the label's residuals are r = My.
If the samples know nothing of r, each unit's residuals are as likely to have the other sign
(Hemerik, Goeman and Finos, 2020). So the flips give each statistic's null distribution, and no
model is ever refitted.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.sparse import csr_array

from hilbertian.evaluation.interpretation.exchange import Codes, Floats

FLIPS = 999
# Ridge penalties, against a kernel whose diagonal is about 1. The smallest fits fine structure,
# and the largest weighs the main axes of variation, as PERMANOVA does.
PENALTIES = (0.3, 3.0, 1000.0)

_ROUNDING = 1e-8
_MOST_PROJECTIONS = 50


class Residuals:
    """A block's labels without the nuisance. Each statistic comes as observed, and then flipped."""

    def __init__(
        self, label: Floats, nuisance: Sequence[Floats], units: Codes, signs: NDArray
    ) -> None:
        """`label` and each of `nuisance` have a row for each sample, `signs` for each flip."""
        self._basis = linalg.orth(np.column_stack([np.ones(len(units)), *nuisance]), _ROUNDING)
        self._members = csr_array((np.ones(len(units)), (units, np.arange(len(units)))))
        self._same_unit = units[:, None] == units
        self._signs = signs.astype(np.float64)
        self._observed = self._project(label)
        spread = np.linalg.norm(label - label.mean(axis=0))
        self.vanish = bool(np.linalg.norm(self._observed) <= _ROUNDING**0.5 * spread or not spread)
        self._flippable = self._corrected_for_leverage(units)

    def sum_of_squares(self) -> Floats:
        return self._quadratic(self._project(np.eye(len(self._basis))))

    def predicted_by_others(self, squared_distances: Floats) -> Iterator[Floats]:
        """For each penalty, say how well a ridge fit on the other units predicts the residuals."""
        kernel = -self._project(self._project(squared_distances).T)
        values, vectors = np.linalg.eigh(kernel / (squared_distances.mean() or 1))
        values = values.clip(0)  # which matters only for a distance that is not Hilbertian
        for penalty in PENALTIES:
            smoother = vectors * (values / (values + penalty)) @ vectors.T
            yield self._quadratic(self._between_units(smoother))

    def predicted_by(self, scores: Floats) -> Floats:
        """Say how well some scores, with a column for each output, go with the residuals."""
        scores = self._project(scores)
        by_unit = self._members @ (scores * self._flippable).sum(axis=1)
        return np.append((scores * self._observed).sum(), self._signs @ by_unit)

    def _project(self, columns: Floats) -> Floats:
        return columns - self._basis @ (self._basis.T @ columns)

    def _quadratic(self, matrix: Floats) -> Floats:
        """Return rᵀAr, summed over the outputs, for a matrix A that is orthogonal to Z."""
        products = matrix * (self._flippable @ self._flippable.T)
        by_unit = self._members @ (self._members @ products).T
        flipped = ((self._signs @ by_unit) * self._signs).sum(axis=1)
        return np.append((matrix @ self._observed * self._observed).sum(), flipped)

    def _between_units(self, matrix: Floats) -> Floats:
        """Return the nearest matrix that is zero within each unit, and still orthogonal to Z.

        No sample then vouches for itself or for its own subject, however alike those are.
        """
        tolerance = _ROUNDING**0.5 * abs(matrix).max()
        for _ in range(_MOST_PROJECTIONS):
            matrix = self._project(self._project(np.where(self._same_unit, 0, matrix)).T)
            if abs(matrix[self._same_unit]).max() <= tolerance:
                break
        return matrix

    def _corrected_for_leverage(self, units: Codes) -> Floats:
        """Undo the shrinking of residuals by the fit, by unit: Bell and McCaffrey's CR2 (2002)."""
        corrected = self._observed * _inverse_root(1 - (self._basis**2).sum(axis=1))[:, None]
        for unit in np.flatnonzero(np.bincount(units) > 1):
            rows = np.flatnonzero(units == unit)
            basis = self._basis[rows]
            values, vectors = np.linalg.eigh(np.eye(len(rows)) - basis @ basis.T)
            corrected[rows] = vectors * _inverse_root(values) @ vectors.T @ self._observed[rows]
        return corrected


def largest_of(statistics: Floats) -> Floats:
    """Standardise each row over the flips, and return the largest in each column."""
    flipped = statistics[:, 1:]
    spreads = flipped.std(axis=1, keepdims=True)
    varies = spreads > _ROUNDING * abs(statistics).max(axis=1, keepdims=True)
    standardised = (statistics - flipped.mean(axis=1, keepdims=True)) / np.where(
        varies, spreads, np.inf
    )
    return standardised.max(axis=0)


def p_value(values: Floats) -> float:
    """Return the share of `values` that reach the first one, which is the observed."""
    return float(np.mean(values >= values[0] - _ROUNDING))


def _inverse_root(values: Floats) -> Floats:
    return np.where(values > _ROUNDING, values, np.inf) ** -0.5
