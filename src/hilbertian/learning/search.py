"""Cross-validate a grid of C and λ, and refit its best point."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.backends import Backend
from hilbertian.learning.calibration import fit_temperature
from hilbertian.learning.grids import Grid
from hilbertian.learning.predictor import Member, Predictor
from hilbertian.learning.scoring import best_point, error_rate
from hilbertian.learning.training import Split, Training


@dataclass(frozen=True)
class Search:
    errors: NDArray[np.float64]  # penalties × λ
    predicted: NDArray[np.int32]  # penalties × λ × held-out samples, split after split
    chosen: tuple[int, int]
    gammas: list[float | None]
    held_out: NDArray[np.float64]  # the decisions at the chosen point
    member: Member  # that point, refitted on all samples
    unconverged: int  # two-class fits of the cross-validation that hit the limit of work

    def predictor(self, training: Training, splits: Sequence[Split]) -> Predictor:
        """The refit, calibrated on the held-out decisions."""
        temperature = fit_temperature(self.held_out, *training.held_out(splits))
        return Predictor((self.member,), temperature=temperature)


def search(backend: Backend, splits: Sequence[Split], grid: Grid, scoring: str = "error") -> Search:
    """The lowest error wins. Ties go to the smallest C, then the smallest λ."""
    y, weights = backend.training.held_out(splits)
    gammas = grid.gammas(backend.sigma)
    errors = np.full((len(grid.penalties), len(gammas)), np.inf)
    predicted = np.empty((*errors.shape, len(y)), np.int32)
    unconverged = 0
    for column, path in enumerate(backend.cross_validate(splits, grid.penalties, gammas)):
        predicted[:, column] = path.decisions.argmax(axis=-1)
        errors[:, column] = error_rate(y, predicted[:, column], scoring, weights)
        unconverged += path.unconverged
        chosen = best_point(errors)
        if chosen[1] == column:
            held_out = path.decisions[chosen[0]].copy()
    machine = backend.fit(grid.penalties[chosen[0]], gammas[chosen[1]])
    member = Member.of(backend.distance, machine, backend.training.counts)
    return Search(errors, predicted, chosen, gammas, held_out, member, unconverged)
