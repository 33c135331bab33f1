"""A weighted mean of methods, each calibrated and weighed by its held-out decisions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.backends import Gram
from hilbertian.learning.calibration import Calibration
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.search import search
from hilbertian.learning.training import Indices, Split, Training, held_out_samples

Doubles = NDArray[np.float64]

_LEAST_WEIGHT = 0.02  # of the best member's: one with less is not worth its cost


@dataclass(frozen=True)
class Ensemble:
    """By the candidates' numbers. Those that earned no weight are left out."""

    weights: dict[int, float]
    calibrations: dict[int, Calibration]

    @classmethod
    def of(cls, held_out: Sequence[Doubles], training: Training, samples: Indices) -> "Ensemble":
        """From each candidate's held-out decisions for the same training `samples`.

        Weights go as loss^(−√n/4). The noise in a ratio of two losses shrinks as 1/√n, so few
        samples give nearly equal weights, and many give nearly all to the best.
        """
        task, factors = training.task[samples], training.penalty_factors(samples)[samples]
        own = [task.calibrate(decisions, factors) for decisions in held_out]
        calibrated = [each(decisions) for each, decisions in zip(own, held_out, strict=True)]
        losses = np.array([factors @ task.squared_errors(each) for each in calibrated]) + 1e-300
        earned = (losses.min() / losses) ** (np.sqrt(len(samples)) / 4)
        kept = np.flatnonzero(earned >= _LEAST_WEIGHT).tolist()
        weights = {number: float(earned[number] / earned[kept].sum()) for number in kept}
        # Members err in different ways, so their mean is less sure than it could be.
        mean = np.sum([weights[number] * calibrated[number] for number in kept], axis=0)
        joint = task.calibrate(mean, factors)
        return cls(weights, {number: own[number].then(joint) for number in kept})

    def decide(self, decisions: Sequence[Doubles]) -> Doubles:
        """From each candidate's decisions for new samples."""
        terms = [w * self.calibrations[n](decisions[n]) for n, w in self.weights.items()]
        return np.sum(terms, axis=0)

    def predictor(self, candidates: Sequence[Predictor]) -> Predictor:
        """From each candidate's predictor, which has one member."""
        members = []
        for number, later in self.calibrations.items():
            (member,) = candidates[number].members
            members.append(replace(member, calibration=member.calibration.then(later)))
        return Predictor(tuple(members), tuple(self.weights.values()), temperature=1.0)


@dataclass(frozen=True)
class Fit:
    """A predictor, and where its members come from. The dicts go by the candidates' numbers."""

    predictor: Predictor
    candidates: dict[int, MethodSpec]  # each at its chosen point
    settings: dict[int, dict[str, float | None]]  # C, gamma, scale and weight
    unconverged: int  # fits of the searches that hit the limit of work

    def retrained(self, training: Training, threads: int) -> Predictor:
        """On other samples, with the same settings, calibrations and weights."""
        members = tuple(
            replace(candidate.fit(training, threads), calibration=member.calibration)
            for candidate, member in zip(
                self.candidates.values(), self.predictor.members, strict=True
            )
        )
        return replace(self.predictor, members=members)


def search_all(
    candidates: Sequence[MethodSpec],
    training: Training,
    splits: Sequence[Split],
    scoring: str,
    ensemble: bool,
    threads: int,
    gram_of: Callable[[int], Gram | None] = lambda number: None,
) -> Fit:
    """The ensemble of the candidates or, without `ensemble`, the one with the lowest loss."""
    searches = [
        search(each.backend(training, threads, gram_of(number)), splits, each.grid, scoring)
        for number, each in enumerate(candidates)
    ]
    best = int(np.argmin([(s.errors if s.losses is None else s.losses).min() for s in searches]))
    weights, predictor = {best: 1.0}, searches[best].predictor
    if ensemble:
        found = Ensemble.of([s.held_out for s in searches], training, held_out_samples(splits))
        weights, predictor = found.weights, found.predictor([s.predictor for s in searches])
    chosen = {number: candidates[number].at(searches[number].chosen) for number in weights}
    settings = {
        number: {
            "C": chosen[number].grid.penalties[0],
            "gamma": searches[number].gammas[searches[number].chosen[1]],
            "scale": searches[number].scale,
            "weight": weight,
        }
        for number, weight in weights.items()
    }
    return Fit(predictor, chosen, settings, sum(each.unconverged for each in searches))
