"""A data set's methods, from the files of their jobs."""

from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.evaluation import ranking
from hilbertian.evaluation.results import Method
from hilbertian.evaluation.selection import Candidate
from hilbertian.evaluation.stored import load_evaluation
from hilbertian.evaluation.winner import Winner
from hilbertian.learning.distance import Distance
from hilbertian.learning.grids import Grid
from hilbertian.workflow.job import Job


def candidate(metric: Any, files: dict[str, Any], grid: Grid, weight: str | None) -> Candidate:
    gram = Path(files["gram"]) if files["gram"] else None
    return Candidate(Distance.load(metric, files["similarity"]), gram, grid, weight)


def find_winner(job: Job) -> Winner:
    methods = [Method(*names) for names in job.parameters["methods"]]
    files = dict(zip(methods, job.inputs["candidates"], strict=True))
    runs = {m: [load_evaluation(path) for path in files[m]["cv"]] for m in methods}
    best = ranking.winner({m: float(np.mean([run.cv_error for run in runs[m]])) for m in methods})
    metric, first = job.parameters["metrics"][methods.index(best)], runs[best][0]
    factors = first.lambda_factors.tolist() if best.transform == "gaussian" else None
    grid, weight = Grid(first.penalties.tolist(), factors), job.parameters["class_weight"]
    return Winner(best, candidate(metric, files[best], grid, weight), runs[best])
