"""Cross-validate a grid of C and λ, and refit its best point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.backends import Backend
from hilbertian.learning.calibration import Calibration, fit_temperature
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.scoring import best_point
from hilbertian.learning.settings import Grid
from hilbertian.learning.training import Split, held_out_samples
from hilbertian.progress import counted

Doubles = NDArray[np.float64]

# What a C that is e times the usual one must gain, in the deviance n·log(loss). Akaike's criterion
# asks as much of one more parameter.
_EVIDENCE = 2.0


@dataclass(frozen=True)
class Search:
    errors: Doubles  # penalties × λ, measured by `scoring`
    losses: Doubles | None  # the smooth loss, where that was minimised in their place
    predicted: NDArray[np.float32]  # penalties × λ × held-out samples, split after split
    chosen: tuple[int, int]
    gammas: list[float | None]
    scale: float
    held_out: Doubles  # the decisions at the chosen point, calibrated as the predictor's are
    predictor: Predictor  # that point, refitted on all samples
    unconverged: int  # two-class fits of the cross-validation that hit the limit of work


def search(backend: Backend, splits: Sequence[Split], grid: Grid, scoring: str) -> Search:
    """Choose the point of least loss. Ties go to the smallest C, then the smallest λ."""
    training, smooth = backend.training, backend.problem.learner.loss == "squared"
    order, sizes = held_out_samples(splits), [len(held_out) for _, held_out in splits]
    task, weights = training.task[order], training.weights[order]
    factors = training.penalty_factors(order)[order]
    gammas = grid.gammas(backend.sigma)
    errors, losses = np.full((2, len(grid.penalties), len(gammas)), np.inf)
    predicted = np.empty((*errors.shape, len(order)), np.float32)
    handicaps, unconverged = _handicaps(grid, len(order)), 0
    paths = backend.cross_validate(splits, grid.penalties, gammas)
    for column in counted(range(len(gammas)), "values of λ"):
        path = next(paths)
        unconverged += path.unconverged
        for row, raw in enumerate(path.decisions):
            calibration = task.calibrate(raw, factors) if smooth else Calibration()
            decisions = calibration(raw)
            predicted[row, column] = task.predict(decisions)
            errors[row, column] = loss = task.loss(scoring, decisions, weights, sizes)
            if smooth:
                loss = float(np.average(task.squared_errors(decisions), weights=factors))
            losses[row, column] = loss
            if (chosen := best_point(losses * handicaps)) == (row, column):
                held_out, kept = decisions, calibration
        del path, raw  # one λ's decisions are gone before the next one's are made
    del paths  # and the solver's memory, before the refit

    member = backend.fit(grid.penalties[chosen[0]], gammas[chosen[1]])
    temperature = 1.0 if smooth else fit_temperature(held_out, task.y, weights)
    return Search(
        errors=errors,
        losses=losses if smooth else None,
        predicted=predicted,
        chosen=chosen,
        gammas=gammas,
        scale=backend.scale,
        held_out=held_out,
        predictor=Predictor((replace(member, calibration=kept),), temperature=temperature),
        unconverged=unconverged,
    )


def _handicaps(grid: Grid, samples: int) -> Doubles:
    """Return a factor on the loss for each C, which fades as the samples grow in number."""
    penalties = np.array(grid.penalties)[:, None]
    if grid.usual_penalty is None:
        return np.ones_like(penalties)
    return np.exp(_EVIDENCE * abs(np.log(penalties / grid.usual_penalty)) / samples)
