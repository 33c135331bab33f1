"""Cross-validation and the final fit of an SVM, in time and memory linear in the samples."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.kernel_machine import KernelMachine
from hilbertian.learning.linear.descent import Rows, solve_c_path
from hilbertian.learning.linear.embedding import Embedding
from hilbertian.learning.linear.machine import LinearMachine
from hilbertian.learning.linear.nystroem import linear_factors
from hilbertian.learning.svm.one_vs_all import by_class, class_signs
from hilbertian.learning.training import ClassWeight, HeldOut, Split, training_weights
from hilbertian.progress import counted
from hilbertian.threads import Pool

CV_TOLERANCE, REFIT_TOLERANCE = 1e-2, 1e-3


def held_out_decisions(
    embedding: Embedding,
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

    The result does not depend on `threads`, to the bit.
    """
    signs = class_signs(y, classes)
    starts = np.cumsum([0, *(len(held_out) for _, held_out in splits)])

    def validate(rows: Rows, decisions: NDArray, task: tuple[int, int]) -> int:
        problem, fold = task
        train, held_out = splits[fold]
        weights = training_weights(y, train, class_weight, sample_weight)
        path = solve_c_path(rows, signs[problem], weights, penalties, CV_TOLERANCE)
        unconverged = 0
        for at_penalty, plane in zip(decisions, path, strict=True):
            at_penalty[starts[fold] : starts[fold + 1], problem] = plane.decisions[held_out]
            unconverged += not plane.converged
        return unconverged

    def cross_validate(gamma: float | None) -> HeldOut:
        rows, _ = embedding.rows(gamma, scale, threads)
        decisions = np.empty((len(penalties), starts[-1], len(signs)))
        tasks = list(product(range(len(signs)), range(len(splits))))
        with Pool(threads) as pool:
            done = pool.map(partial(validate, rows, decisions), tasks)
            unconverged = sum(counted(done, "paths of C", len(tasks)))
        return HeldOut(by_class(decisions, axis=2), unconverged)

    return map(cross_validate, gammas)


def fit_approximate(
    embedding: Embedding,
    y: NDArray[np.intp],
    penalty: float,
    gamma: float | None,
    *,
    scale: float = 1.0,
    classes: int | None = None,
    class_weight: ClassWeight = None,
    sample_weight: NDArray[np.float64] | None = None,
    threads: int = 1,
) -> LinearMachine | KernelMachine:
    """Train on all samples. The machine's support, if it has any, is the landmarks."""
    weights = training_weights(y, np.arange(len(y)), class_weight, sample_weight)
    problems, mapped = class_signs(y, classes), embedding.mapped
    rows, projection = embedding.rows(gamma, scale, threads)
    dense = rows.features.dense.shape[1]
    # Normals that would outgrow the data are kept as sums of the samples.
    as_sums = mapped and len(mapped.bins) * len(problems) > mapped.measures.nnz + len(y)

    def separate(signs: NDArray[np.float64]) -> tuple[NDArray[np.float64], bool]:
        (plane,) = solve_c_path(rows, signs, weights, [penalty], REFIT_TOLERANCE)
        linear = plane.coefficients if as_sums else plane.normal[dense:]
        return np.concatenate([[plane.intercept], plane.normal[:dense], linear]), plane.converged

    with Pool(threads) as pool:
        done = counted(pool.map(separate, problems), "final fits", len(problems))
        columns, converged = zip(*done, strict=True)
    solution, unconverged = by_class(np.column_stack(columns), axis=1), converged.count(False)
    intercepts, normals = solution[0], solution[1 + dense :]
    support = support_norms = coefficients = None
    if projection:
        support = embedding.landmarks
        coefficients, intercepts = projection.on_landmarks(solution[1 : 1 + dense], intercepts)
        if not mapped:
            return KernelMachine(support, coefficients, intercepts, gamma, scale, unconverged)
        support_norms = mapped.norms[support]
    assert mapped
    if as_sums:
        normals *= linear_factors(mapped.norms, gamma, scale)[:, None]
    return LinearMachine(
        mapped.map.frequencies,
        mapped.map.weights,
        mapped.map.power,
        normals,
        intercepts,
        unconverged,
        bins=mapped.bins,
        basis=mapped.measures if as_sums else None,
        gamma=gamma,
        scale=scale,
        support=support,
        support_norms=support_norms,
        coefficients=coefficients,
    )
