"""A weighted mean of methods, each calibrated and weighed by its held-out decisions."""

from collections.abc import Collection, Mapping

import numpy as np

from hilbertian.learning.calibration import Calibration
from hilbertian.learning.method import Method
from hilbertian.learning.tasks import Doubles, Task

Ensemble = dict[Method, tuple[float, Calibration]]
"""Each member's weight, and what its decisions go through first. The weights sum to 1."""

_LEAST_WEIGHT = 0.02  # of the best member's: one with less is not worth its cost
# A gain in the loss: in standard errors, as a share of it, and as a share of the labels' variance
_CLEARLY, _WORTHWHILE, _NEGLIGIBLE = 3.0, 0.02, 0.001


def weigh(held_out: Mapping[Method, Doubles], task: Task, factors: Doubles) -> Ensemble:
    """From each candidate's held-out decisions for the samples of `task`, which have `factors`.

    Weights go as loss^(−√n/4). The noise in a ratio of two losses shrinks as 1/√n, so few
    samples give nearly equal weights, and many give nearly all to the best.
    """
    own = {method: task.calibrate(decisions, factors) for method, decisions in held_out.items()}
    losses = {m: factors @ task.squared_errors(own[m](held_out[m])) + 1e-300 for m in own}
    earned = {m: (min(losses.values()) / losses[m]) ** (np.sqrt(len(factors)) / 4) for m in own}
    kept = {method: float(weight) for method, weight in earned.items() if weight >= _LEAST_WEIGHT}
    ensemble = {m: (weight / sum(kept.values()), own[m]) for m, weight in kept.items()}
    # Members err in different ways, so their mean is less sure than it could be.
    return recalibrated(ensemble, task.calibrate(vote(ensemble, held_out), factors))


def weigh_preferring(
    preferred: Collection[Method], held_out: Mapping[Method, Doubles], task: Task, factors: Doubles
) -> Ensemble:
    """Return the ensemble of the `preferred` candidates, unless that of them all is better."""
    full = weigh(held_out, task, factors)
    if not 0 < len(preferred) < len(held_out):
        return full
    simple = weigh({method: held_out[method] for method in preferred}, task, factors)
    ours, theirs = (factors * task.squared_errors(vote(e, held_out)) for e in (simple, full))
    gains = ours - theirs
    # Where hardly anything goes wrong, a smaller loss is only a surer answer.
    least = _NEGLIGIBLE * factors.mean() * task.targets().var(axis=0).mean()
    if task.needs_clear_gain:
        standard_error = gains.std() / np.sqrt(len(gains))
        least = max(least, _CLEARLY * standard_error, _WORTHWHILE * ours.mean())
    return full if gains.mean() > least else simple


def recalibrated(ensemble: Ensemble, later: Calibration) -> Ensemble:
    return {method: (weight, own.then(later)) for method, (weight, own) in ensemble.items()}


def vote(ensemble: Ensemble, decisions: Mapping[Method, Doubles]) -> Doubles:
    return np.sum([weight * own(decisions[m]) for m, (weight, own) in ensemble.items()], axis=0)
