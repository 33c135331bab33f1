"""A problem of many classes as several of two."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

ClassWeight = Literal["balanced"] | NDArray[np.float64] | None


def class_signs(y: NDArray[np.intp], classes: int | None = None) -> NDArray[np.float64]:
    """±1, problems × samples. Two classes are one problem, with class 1 positive."""
    classes = classes or int(y.max()) + 1
    positive = np.arange(1 if classes == 2 else 0, classes)
    return np.where(y == positive[:, None], 1.0, -1.0)


def by_class(by_problem: NDArray[np.float64], axis: int) -> NDArray[np.float64]:
    """Give class 0 of two its own entry along `axis`: the negative of class 1's."""
    if by_problem.shape[axis] > 1:
        return by_problem
    return np.concatenate([-by_problem, by_problem], axis=axis)


def training_weights(
    y: NDArray[np.intp],
    train: NDArray[np.intp],
    class_weight: ClassWeight,
    sample_weight: NDArray[np.float64] | None,
) -> NDArray[np.float64]:
    """Each sample's factor on C, which is 0 outside `train`.

    A sample has its own class's weight in every problem. "balanced" gives all classes the same
    total weight within `train`.
    """
    weights = np.bincount(train, minlength=len(y)).astype(np.float64)
    if sample_weight is not None:
        weights *= sample_weight
    if class_weight is None:
        return weights
    if isinstance(class_weight, str):
        sizes = np.bincount(y, weights)
        class_weight = sizes.sum() / np.where(sizes > 0, np.count_nonzero(sizes) * sizes, 1)
    return weights * np.asarray(class_weight)[y]
