"""The α|β family, computed without overflow or cancellation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from hilbertian.engines.formula import Masses
from hilbertian.metrics.homogeneous import INFINITE_LOG_RATIO, HomogeneousMetric
from hilbertian.metrics.parameters import alpha_beta_name, check_alpha_beta


@dataclass(frozen=True)
class AlphaBeta(HomogeneousMetric):
    """The two-parameter family of Hein, Lal and Bousquet (2004), equation 2.

    With the power mean M_α = ((x^α + y^α)/2)^(1/α), each bin adds

        d²(x, y) = |αβ|/(α − β) · (M_α − M_β),

    or its limit where α = β or one is infinite. (1, ½) is Hellinger, (1, 1) is
    Jensen-Shannon, (∞, 1) is total variation and (1, −1) is a quarter of χ². The negative β are
    from Hein and Bousquet (2005).

    Parameters
    ----------
    alpha, beta : float
        1 ≤ α ≤ ∞, and ½ ≤ β ≤ α or −∞ ≤ β ≤ −1, with one of the two finite. The family is
        symmetric, so they may be swapped.
    """

    alpha: float
    beta: float

    def __post_init__(self) -> None:
        alpha, beta = check_alpha_beta(self.alpha, self.beta)
        object.__setattr__(self, "alpha", alpha)
        object.__setattr__(self, "beta", beta)

    @property
    def name(self) -> str:
        return alpha_beta_name(self.alpha, self.beta)

    def spec(self) -> dict[str, Any]:
        values = {"alpha": self.alpha, "beta": self.beta}
        return {key: str(value) if math.isinf(value) else value for key, value in values.items()}

    def profile(self, log_ratio: Masses) -> Masses:
        alpha, beta, t = self.alpha, self.beta, log_ratio
        gap = abs(1 / beta - 1 / alpha)
        if beta < 0:
            # The means lie on either side of √(xy), since M_β·M_−β = xy: nothing cancels.
            spread = _above_geometric(alpha, t) + _above_geometric(-beta, t)
            return np.exp(_log_mean(alpha, t)) * -np.expm1(-spread) / gap
        # With S = log(M_α/M_β) / (1/β − 1/α), d² = M_β · S · scipy.special.exprel(S·(1/β − 1/α)).
        with np.errstate(over="ignore"):
            if alpha < 1.05 * beta:
                # S is the mean of −d log M_α / d(1/α) over the gap: a sum with no subtraction.
                nodes, weights = np.polynomial.legendre.leggauss(4)
                slope = sum(
                    weight / 2 * _negentropy(t / (1 / alpha + gap * (1 + node) / 2))
                    for node, weight in zip(nodes, weights, strict=True)
                )
            else:
                # Measure both means from whichever they are nearer: √(xy), or the larger mass.
                slope = np.where(
                    beta * t < 2,
                    _above_geometric(alpha, t) - _above_geometric(beta, t),
                    _log_mean(alpha, t) - _log_mean(beta, t),
                )
                slope /= gap
            return np.exp(_log_mean(beta, t)) * slope * scipy.special.exprel(slope * gap)


def _log_mean(order: float, t: Masses) -> Masses:
    """log M of the masses 1 and exp(−t)."""
    return np.log1p(np.expm1(-order * t) / 2) / order


def _above_geometric(order: float, t: Masses) -> Masses:
    """log(M/√(xy)) = log cosh(order·t/2) / order."""
    near = np.log1p(2 * np.sinh(np.minimum(order * t, 2) / 4) ** 2) / order
    return np.where(order * t < 2, near, t / 2 + _log_mean(order, t))


def _negentropy(t: Masses) -> Masses:
    """u log 2u + (1 − u) log 2(1 − u), where u/(1 − u) = exp(t)."""
    t = np.minimum(t, INFINITE_LOG_RATIO)
    near = t / 2 * np.tanh(t / 2) - _above_geometric(1, t)
    return np.where(t < 2, near, -_log_mean(1, t) - t / (1 + np.exp(t)))
