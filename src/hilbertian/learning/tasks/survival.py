"""Survival predicts the hazard of an event, from times of which some are censored."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.errors import InputError
from hilbertian.learning.calibration import Calibration
from hilbertian.learning.survival.concordance import c_index, c_index_by_column, gehan_scores
from hilbertian.learning.survival.cox import RiskSets, fit_cox
from hilbertian.learning.survival.events import parse_events
from hilbertian.learning.tasks.base import (
    Doubles,
    Effect,
    Labels,
    LinearLoss,
    Task,
    TaskMeasures,
    TaskWords,
)

_FEWEST_EVENTS = 10  # two for each of five test sets
# The least log hazard ratio for one standard deviation of the decisions. Where cross-validation
# finds no signal, predictions are then all but constant, and still rank the samples.
_LEAST_SLOPE = 0.02
_SLOPE_PENALTY = 1.0  # a standard normal prior on that log hazard ratio
_EFFECT_PENALTY = 1e-3  # only enough to fit terms that are collinear, or that have no event
_SUBJECTS_PER_KNOT = 5  # a stored time is a mean over this many, so that it is nobody's own
_MOST_KNOTS = 100
_STRATA = "early event", "late event", "censored early", "censored late"


class Survival(Task):
    """`y` has the fields `event` and `time`. The one output is the log relative hazard.

    Ridge fits the martingale residuals of a model without predictors, which are the gradient of
    Cox's log likelihood at zero. The held-out partial likelihood then sets the scale.
    """

    name = "survival"
    scorings = ("c_index",)
    measures = TaskMeasures(
        reported=("c_index",),
        skill="c_index",
        signal="c_index",
        covariates="c_index",
        smooth="explained_randomness",
        plain="c_index",
        within_levels="correlation",
    )
    words = TaskWords(
        subject="times to an event",
        label="outcome",
        guess="the same risk",
        higher="an earlier event",
        lower="a later one",
        within_levels="correlation",
        worst="furthest",
        fitting="The label that was fitted and tested was the martingale residual under the "
        "Nelson–Aalen estimate. Predictions were scaled to log relative hazards by their "
        "cross-validated Cox partial likelihood, with Breslow’s method for ties. The C-index is "
        "Harrell’s, within each test set.",
    )
    response_is_label = False
    has_weak_signal = True
    column_keys = ("event",)
    effect_name = "C-index"
    no_effect = 0.5

    @classmethod
    def of(cls, labels: Labels, **columns: Labels) -> Self:
        y = np.empty(len(labels), [("event", bool), ("time", np.float64)])
        y["event"], y["time"] = parse_events(columns["event"]), np.array(labels, np.float64)
        return cls(y, np.array([], str))

    @classmethod
    def check_cells(cls, ids: Labels, labels: Labels, columns: Mapping[str, Labels]) -> None:
        for sample, time in zip(ids, labels, strict=True):
            if float(time) < 0:
                raise InputError(
                    f"Sample {sample!r} has a negative time, '{float(time):g}'. A time counts from "
                    "the start of follow-up. Correct it, or leave the sample out."
                )
        for header, cells in columns.items():
            parse_events(cells, header)

    def check_learnable(self) -> None:
        if (events := self.event.sum()) < _FEWEST_EVENTS:
            raise InputError(
                f"Too few events: {events} among {len(self.y)} samples, where {_FEWEST_EVENTS} are "
                "needed to fit and test a model. Check that 1 marks the event, or choose an end "
                "point that more samples reach."
            )

    def as_text(self) -> tuple[list[str], dict[str, list[str]]]:
        events = [str(int(each)) for each in self.event]
        return [str(time) for time in self.time.tolist()], {"event": events}

    @property
    def time(self) -> Doubles:
        return self.y["time"]

    @property
    def event(self) -> NDArray[np.bool_]:
        return self.y["event"]

    @cached_property
    def risk_sets(self) -> RiskSets:
        return RiskSets(self.time, self.event)

    def targets(self) -> Doubles:
        """Return the events less those expected, which is estimated from these samples alone."""
        return (self.event - self.risk_sets.expected(np.zeros(len(self.y))))[:, None]

    def guess(self) -> Doubles:
        return np.zeros(1)

    def strata(self) -> NDArray[np.intp]:
        return np.unique(self._halves(), return_inverse=True)[1]

    def calibrate(self, decisions: Doubles, weights: Doubles) -> Calibration:
        """Scale the decisions to log hazards, relative to the average sample's."""
        mean, spread = decisions.mean(), float(decisions.std()) if np.ptp(decisions) else 1.0
        (fitted,), _ = fit_cox([(self.risk_sets, (decisions - mean) / spread)], _SLOPE_PENALTY)
        slope = max(float(fitted), _LEAST_SLOPE) / spread
        return Calibration(slope, np.array([-slope * mean]))

    def linear_loss(self) -> LinearLoss:
        def evaluate(fitted: Doubles) -> tuple[Doubles, Doubles]:
            slopes = self.risk_sets.expected(fitted[:, 0]) - self.event
            return self.risk_sets.losses(fitted[:, 0]), slopes[:, None]

        return LinearLoss(evaluate)

    def tables(self, held_out: Doubles, subjects: NDArray[np.intp]) -> dict[str, Doubles]:
        """Return the baseline's cumulative hazard at some times, which `event_free` joins."""
        each = self[subjects]
        ends, events = np.sort(each.time), np.sort(each.time[each.event])
        count = min(len(events) // _SUBJECTS_PER_KNOT, _MOST_KNOTS)
        if not count:
            return {}
        blocks = [*np.array_split(events, count), ends[-_SUBJECTS_PER_KNOT:]]
        times = np.unique([block.mean() for block in blocks])
        steps = np.append(0, self.risk_sets.cumulative_hazard(held_out[:, 0]))
        passed = self.risk_sets.times.searchsorted(times, "right")
        return {"time": times, "cumulative_hazard": steps[passed]}

    @staticmethod
    def event_free(tables: Mapping[str, Doubles], log_hazards: Doubles, time: float) -> Doubles:
        """Return each sample's chance of no event by `time`, from a model's `tables`."""
        if not tables:
            raise InputError(
                f"Under {_SUBJECTS_PER_KNOT} subjects had an event in training, so this model "
                "gives no chances."
            )
        times, hazards = tables["time"], tables["cumulative_hazard"]
        if not 0 <= time <= times[-1]:
            raise InputError(
                f"The model knows nothing of the time {time:g}: follow-up in training ran from 0 "
                f"to about {times[-1]:g}. Give a time in that range, in the same unit."
            )
        if times[0] > 0:
            times, hazards = np.append(0, times), np.append(0, hazards)
        return np.exp(-np.interp(time, times, hazards) * np.exp(log_hazards))

    def loss(
        self, scoring: str, decisions: Doubles, weights: Doubles, sizes: Sequence[int]
    ) -> float:
        ends = np.cumsum(sizes)[:-1]
        splits = (np.split(each, ends) for each in (self.time, self.event, decisions[:, 0]))
        defined = [index for index in map(c_index, *splits) if not np.isnan(index)]
        return 1 - float(np.mean(defined or [0.5]))

    def squared_errors(self, calibrated: Doubles) -> Doubles:
        """Return terms whose mean is 1 − the explained randomness (O'Quigley et al., 2005).

        That is exp(−2 × the gain in log partial likelihood per event), which behaves as 1 − R²
        does. Each sample's term is its tangent at the mean.
        """
        sets, log_hazards = self.risk_sets, calibrated[:, 0]
        losses = sets.losses(log_hazards) + sets.expected(log_hazards) - self.event
        losses *= 2 * len(losses) / max(self.event.sum(), 1)
        return np.exp(losses.mean()) * (1 + losses - losses.mean())

    def misses(self, predicted: NDArray) -> Doubles:
        """Return the size of each deviance residual."""
        expected = self.risk_sets.expected(predicted)
        deviances = expected - self.event - np.log(np.where(self.event, expected, 1))
        return np.sqrt(2 * deviances.clip(0))

    def effect(self, scores: Doubles, terms: Doubles, splits: NDArray[np.intp]) -> Effect | None:
        """Fit Cox's model of the scores and the terms, with a baseline hazard for each split."""
        if not (self.event.any() and scores.any()):
            return None
        design = np.column_stack([scores, terms])
        parts = [np.flatnonzero(splits == split) for split in np.unique(splits)]
        strata = [(self[rows].risk_sets, design[rows]) for rows in parts]
        coefficients, influence = fit_cox(strata, _EFFECT_PENALTY)
        by_sample = influence[np.concatenate(parts).argsort(), 0]
        return Effect("hazard ratio", float(coefficients[0]), by_sample)

    def marker_effects(
        self, ranks: csr_array, slopes: Doubles, to_correlation: Doubles
    ) -> tuple[Doubles, Doubles]:
        """Return each bin's C-index, less the part that is owed to the nuisance.

        To first order, the C-index is linear in the ranks, with Gehan's scores as the weights.
        """
        scores, pairs = gehan_scores(self.time, self.event)
        residuals = self.targets()[:, 0]
        if not (pairs and residuals.any()):
            return np.full(len(slopes), np.nan), np.full(len(slopes), np.nan)
        scale, unadjusted = scores @ residuals / pairs, residuals @ ranks / (residuals @ residuals)
        indices = c_index_by_column(self.time, self.event, ranks)
        return indices + scale * (slopes - unadjusted), np.full(len(slopes), scale)

    def describe(self) -> str:
        return f"a time to an event ({self.event.sum():,} events)"

    def describe_answer(self) -> str:
        return "a time to an event"

    def stratum_names(self) -> list[str]:
        return [_STRATA[half] for half in np.unique(self._halves())]

    def stratum_headings(self) -> list[str]:
        return self.stratum_names()

    def _halves(self) -> NDArray[np.intp]:
        """Return each sample's place in `_STRATA`. Each side is divided at its own median time."""
        halves = 2 * (~self.event).astype(np.intp)
        for side in (self.event, ~self.event):
            if side.any():
                halves[side] += self.time[side] > np.median(self.time[side])
        return halves
