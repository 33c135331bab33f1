"""From the winning method to the model that is saved."""

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.results import class_numbers, fold_indices
from hilbertian.evaluation.winner import Winner
from hilbertian.learning.calibration import fit_temperature
from hilbertian.learning.scoring import best_point
from hilbertian.model.predictions import Trained
from hilbertian.readers.dataset import Dataset


def refit(winner: Winner, dataset: Dataset, folds: NDArray[np.intp], threads: int) -> Trained:
    """Train on all samples but those of a fixed test part.

    C and λ are the point with the lowest CV error, as a mean over the repeats. The probabilities
    are calibrated on the held-out decisions of `folds`, at that point.
    """
    classes, y = class_numbers(dataset)
    is_test = np.array(dataset.is_test or [False] * len(y))
    learner = winner.learner(dataset, is_test, threads)
    point = best_point(np.mean([run.cv_errors for run in winner.evaluations], axis=0))
    penalty, gamma = winner.arguments(point, learner.sigma)

    splits = fold_indices(folds[~is_test])
    held_y = y[~is_test][np.concatenate([held for _, held in splits])]
    (held_out,) = learner.held_out(splits, [penalty], [gamma])

    return Trained(
        classes=classes.tolist(),
        bins=dataset.bins,
        seen=dataset.counts[np.flatnonzero(~is_test)].sum(axis=0) > 0,
        preprocessing=dataset.preprocessing,
        classifier=learner.fit(penalty, gamma),
        temperature=fit_temperature(held_out.decisions[0], held_y),
        settings={
            **vars(winner.method),
            "C": penalty,
            "gamma": gamma,
            "scale": learner.scale,
            "class_weight": winner.class_weight,
            "approximate": winner.gram is None,
            "n_train": int(np.count_nonzero(~is_test)),
        },
    )
