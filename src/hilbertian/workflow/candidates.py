"""From the entries of a data set's methods to what the library evaluates and refits."""

from collections.abc import Sequence

import numpy as np

from hilbertian.evaluation import ranking
from hilbertian.evaluation.results import Method
from hilbertian.evaluation.selection import Candidate
from hilbertian.evaluation.stored import load_evaluation
from hilbertian.evaluation.winner import Winner
from hilbertian.learning.distance import Distance
from hilbertian.learning.grids import Grid
from hilbertian.workflow.stages import CV, MethodEntries, path_of


def candidate(entry: CV, grid: Grid, class_weight: str | None) -> Candidate:
    distance = Distance.load(entry.metric, path_of(entry.similarity))
    return Candidate(distance, path_of(entry.gram), grid, class_weight)


def find_winner(candidates: Sequence[MethodEntries]) -> Winner:
    entries = {Method(*each.method): each.cv for each in candidates}
    runs = {method: [load_evaluation(e.path) for e in cv] for method, cv in entries.items()}
    best = ranking.winner({m: float(np.mean([run.cv_error for run in runs[m]])) for m in runs})
    first = entries[best][0]
    grid = Grid(first.penalties, first.lambda_factors)
    return Winner(best, candidate(first, grid, first.class_weight), runs[best])
