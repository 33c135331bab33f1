"""Cox's partial likelihood, with Breslow's treatment of ties, and the curves that go with it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

_NEWTON_STEPS = 30
_LARGEST_STEP = 2.0  # in any sample's log hazard; a longer one may overshoot
_TOLERANCE = 1e-10  # the gain in log likelihood at which Newton's method stops
_LOWEST_LOG_HAZARD = -300.0  # below the highest; it keeps the sums over risk sets above 0


class RiskSets:
    """These say who is at risk at each distinct time. A sample is still at risk at its own."""

    def __init__(self, time: Doubles, event: NDArray[np.bool_]) -> None:
        self.event = event
        self.times, self.place = np.unique(time, return_inverse=True)
        self.events = np.bincount(self.place, event).astype(np.float64)
        self.at_risk = self.sums(np.ones(len(time)))

    def sums(self, values: Doubles) -> Doubles:
        """Add up the values of the samples at risk, for each time."""
        return np.bincount(self.place, values)[::-1].cumsum()[::-1]

    def kaplan_meier(self) -> Doubles:
        """Return the share without an event just after each time."""
        return np.cumprod(1 - self.events / self.at_risk, dtype=np.float64)

    def cumulative_hazard(self, log_hazards: Doubles) -> Doubles:
        """Return Breslow's estimate at each time, for a sample whose log hazard is 0."""
        hazards = _relative(log_hazards)
        return np.cumsum(self.events / self.sums(hazards)) * np.exp(-log_hazards.max())

    def expected(self, log_hazards: Doubles) -> Doubles:
        """Return each sample's expected number of events. Equal hazards give Nelson and Aalen's."""
        hazards = _relative(log_hazards)
        return hazards * np.cumsum(self.events / self.sums(hazards))[self.place]

    def losses(self, log_hazards: Doubles) -> Doubles:
        """Return each event's loss in log partial likelihood, less that under equal hazards."""
        hazards = _relative(log_hazards)
        means = (self.sums(hazards) / self.at_risk)[self.place]
        return np.where(self.event, np.log(means / hazards), 0.0)

    def derivatives(self, terms: Doubles, log_hazards: Doubles) -> tuple[Doubles, Doubles]:
        """Return each sample's score residuals, whose sum is the gradient, and the information."""
        hazards = _relative(log_hazards)
        totals = self.sums(hazards)
        means = np.column_stack([self.sums(hazards * term) / totals for term in terms.T])
        steps = self.events / totals
        expected = hazards * steps.cumsum()[self.place]
        passed = hazards[:, None] * np.cumsum(steps[:, None] * means, axis=0)[self.place]
        residuals = self.event[:, None] * (terms - means[self.place])
        residuals -= expected[:, None] * terms - passed
        return residuals, (terms.T * expected) @ terms - (means.T * self.events) @ means


def fit_cox(strata: Sequence[tuple[RiskSets, Doubles]], penalty: float) -> tuple[Doubles, Doubles]:
    """Return the coefficients, and each sample's influence on them (Lin and Wei, 1989).

    Each stratum has its terms, as samples × terms, and a baseline hazard of its own. The ridge
    `penalty` keeps the coefficients finite where a term orders the events perfectly.
    """
    coefficients = np.zeros(strata[0][1].shape[1])
    for _ in range(_NEWTON_STEPS):
        parts = [sets.derivatives(terms, terms @ coefficients) for sets, terms in strata]
        residuals = np.vstack([each for each, _ in parts])
        inverse = np.linalg.inv(
            sum((each for _, each in parts), penalty * np.eye(len(coefficients)))
        )
        gradient = residuals.sum(axis=0) - penalty * coefficients
        step = inverse @ gradient
        if gradient @ step < _TOLERANCE:
            break
        reach = max(abs(terms @ step).max() for _, terms in strata)
        coefficients += step / max(reach / _LARGEST_STEP, 1)
    return coefficients, residuals @ inverse


def _relative(log_hazards: Doubles) -> Doubles:
    """Return the hazards as shares of the highest, which cannot overflow."""
    return np.exp(np.maximum(log_hazards - log_hazards.max(), _LOWEST_LOG_HAZARD))
