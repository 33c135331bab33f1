"""The method that cross-validation chose for a data set."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation import ranking
from hilbertian.evaluation.learners import Learner
from hilbertian.evaluation.results import Evaluation, Method
from hilbertian.evaluation.stored import load_evaluation
from hilbertian.learning.distance import Distance
from hilbertian.readers.dataset import Dataset
from hilbertian.workflow.job import Job


@dataclass(frozen=True)
class Winner:
    method: Method
    evaluations: list[Evaluation]  # one for each repeat
    distance: Distance
    gram: str | None
    class_weight: str | None

    def learner(self, dataset: Dataset, is_test: NDArray[np.bool_], threads: int) -> Learner:
        return Learner(
            self.distance,
            self.gram,
            dataset,
            is_test,
            gaussian=self.method.transform == "gaussian",
            class_weight=self.class_weight,
            threads=threads,
        )

    def arguments(self, point: tuple[int, int], sigma: float) -> tuple[float, float | None]:
        """C and λ at a point of the grid."""
        grid = self.evaluations[0]
        factor = float(grid.lambda_factors[point[1]])
        return float(grid.penalties[point[0]]), None if np.isnan(factor) else factor / sigma


def find_winner(job: Job) -> Winner:
    methods = [Method(*names) for names in job.parameters["methods"]]
    candidates = dict(zip(methods, job.inputs["candidates"], strict=True))
    runs = {m: [load_evaluation(path) for path in files["cv"]] for m, files in candidates.items()}
    best = ranking.winner({m: float(np.mean([run.cv_error for run in runs[m]])) for m in methods})
    spec, files = job.parameters["metrics"][methods.index(best)], candidates[best]
    distance = Distance.load(spec, files["similarity"])
    return Winner(best, runs[best], distance, files["gram"], job.parameters["class_weight"])
