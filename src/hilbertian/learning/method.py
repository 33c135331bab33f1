"""A method: its name in the tables, and all that decides what it computes."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hilbertian.learning.distance import Distance
from hilbertian.learning.settings import Grid, Learner
from hilbertian.learning.training import MAIN

if TYPE_CHECKING:
    from hilbertian.learning.backends import Backend, Gram
    from hilbertian.learning.training import Training


@dataclass(frozen=True)
class Method:
    """A method's name in the tables: a distance on a view, and how it becomes a kernel."""

    similarity: str  # `plain` where there is none
    metric: str
    transform: str  # direct or gaussian
    representation: str = "proportion"
    bin_weights: str = "none"
    view: str = MAIN


PANEL = Method("plain", "panel", "direct", "quantile")


@dataclass(frozen=True)
class MethodSpec:
    """A method that is still to be tuned and fitted.

    A protocol makes it, a cache key hashes it, and a job or an estimator runs it.
    """

    distance: Distance  # a view, its encoders and a metric
    learner: Learner
    grid: Grid
    preferred: bool = False  # an ensemble keeps to such members unless the others do clearly better

    def backend(self, training: "Training", threads: int, gram: "Gram | None" = None) -> "Backend":
        from hilbertian.learning.backends import Problem, make_backend  # which planning never needs

        gaussian = self.grid.lambda_factors is not None
        return make_backend(Problem(self.learner, self.distance, training, gaussian, threads), gram)

    def at(self, point: tuple[int, int]) -> "MethodSpec":
        return replace(self, grid=self.grid.at(point))
