"""One method on one split: search the grid, refit, and evaluate on the test set."""

from time import perf_counter

import numpy as np

from hilbertian.cache.gram import GramMatrix
from hilbertian.evaluation.results import TEST, Evaluation, fold_indices
from hilbertian.learning.backends import Gram
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.search import search
from hilbertian.learning.training import Indices, Training, held_out_samples


def training_block(gram: GramMatrix | None, train: Indices) -> Gram | None:
    """Return d² among the training samples, as a solver takes it."""
    if gram is None:
        return None
    (squared,), largest = gram.blocks([train], train)
    return Gram(squared, largest)


def evaluate(
    spec: MethodSpec,
    gram: GramMatrix | None,
    samples: Training,
    folds: Indices,
    scoring: str,
    threads: int,
) -> Evaluation:
    """`folds` gives each sample's fold, or TEST. `gram` holds d² among all `samples`."""
    train, test = np.flatnonzero(folds != TEST), np.flatnonzero(folds == TEST)
    known = None
    if gram:
        (squared, from_test), largest = gram.blocks([train, test], train)
        known = Gram(squared, largest)
    started = perf_counter()
    backend = spec.backend(samples[train], threads, known)
    splits = fold_indices(folds[train])
    found = search(backend, splits, spec.grid, scoring)
    (member,) = found.predictor.members
    if not len(test):
        decision = found.held_out[:0]
    elif gram:
        to_support = from_test[:, member.machine.support]
        decision = member.calibration(member.machine.decide(to_support, None))
    else:
        decision = member.decide(samples[test].views, threads)
    return Evaluation(
        penalties=np.array(spec.grid.penalties),
        lambda_factors=np.array(spec.grid.lambda_factors or [np.nan]),
        cv_errors=found.errors,
        chosen=found.chosen,
        gamma=found.gammas[found.chosen[1]] or np.nan,
        scale=found.scale,
        decision=decision,
        unconverged=found.unconverged + member.machine.unconverged,
        seconds=perf_counter() - started,
        cv_losses=found.losses,
        held_out=found.held_out[held_out_samples(splits).argsort()],
        probabilities=samples.task.probabilities(decision, found.predictor.temperature),
        preferred=spec.preferred,
        predictor=found.predictor,
    )
