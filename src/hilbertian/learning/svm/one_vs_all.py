"""A problem of many classes as several of two."""

import numpy as np
from numpy.typing import NDArray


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
