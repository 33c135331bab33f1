"""A few frequencies and weights that stand in for a metric's spectral measure.

By Fuglede's theorem, d²(x,y)/(x + y) = ∫ [1 − sech(t/2)·cos(λt)] dμ(λ) with t = log(x/y). That
one curve is all there is to fit, and its largest error bounds the error for any histograms.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares, nnls

from hilbertian.metrics.base import BinwiseMetric

# Past t = 40, sech(t/2) < 1e-8: the curve and every fit of it are flat.
_LOG_RATIOS = 40 * np.linspace(0, 1, 1201)[1:] ** 1.5
_SPACINGS = np.geomspace(0.1, 3, 30)

Atoms = tuple[NDArray[np.float64], NDArray[np.float64]]


def fit_measure(metric: BinwiseMetric, order: int) -> tuple[Atoms, float]:
    """Atoms at 0 and at `order` more frequencies, and the most by which d²(P,Q) can be off.

    The weights sum to d²(1, 0), so bins that only one histogram fills count exactly.
    """
    share = 1 / (1 + np.exp(_LOG_RATIOS))
    total = float(metric.scalar(1, 0))
    overlap = 1 - metric.scalar(share, 1 - share) / total

    def atoms(steps: NDArray[np.float64]) -> Atoms:
        frequencies = np.append(0, np.cumsum(steps))
        # One heavy equation holds the sum of the weights at 1.
        equations = np.vstack([_waves(frequencies), np.full(order + 1, 1e4)])
        weights = nnls(equations, np.append(overlap, 1e4), maxiter=100 * (order + 1))[0]
        return frequencies, weights / weights.sum()

    def residuals(steps: NDArray[np.float64]) -> NDArray[np.float64]:
        frequencies, weights = atoms(steps)
        return _waves(frequencies) @ weights - overlap

    def worst(steps: NDArray[np.float64]) -> float:
        return float(np.abs(residuals(steps)).max())

    steps = min((np.full(order, spacing) for spacing in _SPACINGS), key=worst)
    if order:
        steps = min(
            steps, least_squares(residuals, steps, bounds=(0, 10), max_nfev=30).x, key=worst
        )
    frequencies, weights = atoms(steps)
    # Σ(p + q) = 2, so the error of d² is at most twice that of the curve.
    return (frequencies, total * weights), 2 * total * worst(steps)


def _waves(frequencies: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.cos(np.outer(_LOG_RATIOS, frequencies)) / np.cosh(_LOG_RATIOS / 2)[:, None]
