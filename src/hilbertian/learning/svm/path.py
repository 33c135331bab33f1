"""Cross-validation over a whole grid of C and λ, on one shared matrix."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from math import ceil

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.svm.c_path import solve_c_path
from hilbertian.learning.svm.kernel import Kernel, kernels
from hilbertian.learning.svm.memory import Scratch, spare_bytes
from hilbertian.learning.svm.one_vs_all import by_class, class_signs
from hilbertian.learning.svm.warm_start import WarmStarts
from hilbertian.learning.training import ClassWeight, HeldOut, Split, training_weights
from hilbertian.progress import counted
from hilbertian.threads import Pool

_BATCH = 12  # folds that are solved together: their residuals should stay in cache


def held_out_decisions(
    squared: NDArray[np.float32],
    y: NDArray[np.intp],
    splits: Sequence[Split],
    penalties: Sequence[float],
    gammas: Sequence[float | None],
    *,
    scale: float = 1.0,
    classes: int | None = None,
    class_weight: ClassWeight = None,
    sample_weight: NDArray[np.float64] | None = None,
    threads: int = 1,
) -> Iterator[HeldOut]:
    """Train one-vs-all SVMs on each split and ascending penalty; yield once for each of `gammas`.

    A split's decisions depend neither on `threads` nor on its held-out labels, to the bit.
    """
    if any(later < earlier for earlier, later in pairwise(penalties)):
        raise ValueError("The penalties must be in ascending order.")
    signs = class_signs(y, classes)
    starts = np.cumsum([0, *(len(held_out) for _, held_out in splits)])
    weights = np.array(
        [training_weights(y, train, class_weight, sample_weight) for train, _ in splits]
    )
    scratch, spare = Scratch(len(y), threads), spare_bytes(len(y))
    needed = 2 * signs.nbytes * len(splits) * len(penalties)
    keep = len(gammas) > 1 and needed <= spare
    # The evenest problems take longest and go first, so that the threads finish together.
    tasks = [
        (problem, folds, WarmStarts() if keep else None)
        for problem in np.argsort(abs(signs.sum(axis=1)))
        for folds in _batches(len(splits), len(signs), threads)
    ]

    def validate(
        kernel: Kernel,
        decisions: NDArray[np.float64],
        task: tuple[int, NDArray[np.intp], WarmStarts | None],
    ) -> int:
        problem, folds, warm_starts = task
        path = solve_c_path(kernel, scratch, signs[problem], weights[folds], penalties, warm_starts)
        samples = np.concatenate([splits[f][1] for f in folds])
        fold_of = np.repeat(folds - folds[0], np.diff(starts)[folds])
        places = slice(starts[folds[0]], starts[folds[-1] + 1])
        unconverged = 0
        for at_penalty, solutions in zip(decisions, path, strict=True):
            at_penalty[places, problem] = solutions.decisions(fold_of, samples)
            unconverged += solutions.unconverged
        return unconverged

    def cross_validate(kernel: Kernel) -> HeldOut:
        decisions = np.empty((len(penalties), starts[-1], len(signs)))
        done = pool.map(partial(validate, kernel, decisions), tasks)
        unconverged = sum(counted(done, "two-class problems", len(tasks)))
        return HeldOut(by_class(decisions, axis=2), unconverged)

    with Pool(threads) as pool:
        yield from map(cross_validate, kernels(squared, gammas, scale, spare - keep * needed, pool))


def _batches(folds: int, problems: int, threads: int) -> list[NDArray[np.intp]]:
    """Runs of folds to solve together: as few as still give every thread some work."""
    count = max(ceil(folds / _BATCH), ceil(threads / problems))
    return np.array_split(np.arange(folds), min(count, folds))
