"""Which method wins, or with what weight each joins the ensemble.

Test errors play no part in the choice.
"""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.results import Evaluation, Method, Selected, fold_indices
from hilbertian.learning.scoring import lowest
from hilbertian.learning.training import Training, held_out_samples


def winner(cv_errors: Mapping[Method, float]) -> Method:
    """The lowest CV error; ties go to direct, then plain, then the mapping's order."""
    methods = [method for method in cv_errors if not method.is_baseline]
    tied = compress(methods, lowest(np.array([cv_errors[method] for method in methods])))
    return min(tied, key=lambda m: (m.transform != "direct", m.similarity != "plain"))


def repeat_winners(evaluations: Mapping[Method, Sequence[Evaluation]]) -> list[Selected]:
    """Each repeat's own winner."""
    selected = []
    for runs in zip(*evaluations.values(), strict=True):
        by_method = dict(zip(evaluations, runs, strict=True))
        best = winner({method: run.cv_loss for method, run in by_method.items()})
        run = by_method[best]
        selected.append(Selected({best: 1.0}, run.predicted, run.decision, run.probabilities))
    return selected


def repeat_ensembles(
    evaluations: Mapping[Method, Sequence[Evaluation]], samples: Training, folds: NDArray[np.intp]
) -> list[Selected]:
    """Each repeat's ensemble, whose weights come from its training part alone."""
    from hilbertian.learning.ensemble import Ensemble  # which brings in the solvers

    methods, selected = [method for method in evaluations if not method.is_baseline], []
    for repeat, assigned in enumerate(folds):
        runs = [evaluations[method][repeat] for method in methods]
        held_out = [run.held_out for run in runs if run.held_out is not None]
        ensemble = Ensemble.of(held_out, samples, held_out_samples(fold_indices(assigned)))
        decision, task = ensemble.decide([run.decision for run in runs]), samples.task
        weights = {methods[number]: weight for number, weight in ensemble.weights.items()}
        selected.append(
            Selected(weights, task.predict(decision), decision, task.probabilities(decision))
        )
    return selected
