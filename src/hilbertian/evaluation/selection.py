"""The paper's protocol for one method on one split: search the grid, refit, meet the test part."""

from collections.abc import Sequence
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.learners import Learner
from hilbertian.evaluation.results import Evaluation, fold_indices
from hilbertian.learning.scoring import best_point, error_rate


def evaluate(
    learner: Learner,
    folds: NDArray[np.intp],
    penalties: Sequence[float],
    lambda_factors: Sequence[float] | None,
    scoring: str,
) -> Evaluation:
    """`folds` are those of the learner's training samples. No factors means direct."""
    started = perf_counter()
    splits = fold_indices(folds)
    held_y = learner.y[np.concatenate([held for _, held in splits])]
    gammas: list[float | None] = [None]
    if lambda_factors:
        gammas = [factor / learner.sigma for factor in lambda_factors]

    columns, unconverged = [], 0
    for path in learner.held_out(splits, penalties, gammas):
        columns.append(error_rate(held_y, path.decisions.argmax(axis=-1), scoring))
        unconverged += path.unconverged
    cv_errors = np.column_stack(columns)
    row, column = best_point(cv_errors)

    classifier = learner.fit(penalties[row], gammas[column])
    decision = learner.decide_test(classifier)
    return Evaluation(
        penalties=np.array(penalties),
        lambda_factors=np.array(lambda_factors or [np.nan]),
        cv_errors=cv_errors,
        chosen=(row, column),
        gamma=gammas[column] or np.nan,
        scale=learner.scale,
        predicted=decision.argmax(axis=1),
        decision=decision,
        unconverged=unconverged + classifier.machine.unconverged,
        seconds=perf_counter() - started,
    )
