"""Measures of a test part besides its error. NumPy alone: scikit-learn is slow to import."""

import numpy as np
from numpy.typing import NDArray


def confusion(y: NDArray[np.intp], predicted: NDArray[np.intp], n_classes: int) -> NDArray:
    """Counts, with a row for each true class and a column for each predicted one."""
    cells = np.bincount(y * n_classes + predicted, minlength=n_classes**2)
    return cells.reshape(n_classes, n_classes)


def macro_f1(y: NDArray[np.intp], predicted: NDArray[np.intp]) -> float:
    """The mean F1 of the classes that occur, as a label or as a prediction."""
    occurrences = np.bincount(np.concatenate([y, predicted]))
    hits = np.bincount(y[y == predicted], minlength=len(occurrences))
    return float(np.mean(2 * hits[occurrences > 0] / occurrences[occurrences > 0]))


def roc_curve(y: NDArray[np.intp], decision: NDArray) -> tuple[NDArray, NDArray] | None:
    """False and true positive rates for class 1. None unless there are two classes, both tested."""
    if decision.shape[1] != 2 or np.ptp(y) == 0:
        return None
    rank = np.unique(decision[:, 0] - decision[:, 1], return_inverse=True)[1]
    false, true = (np.append(0, np.bincount(rank, y == c).cumsum()) for c in (0, 1))
    return false / false[-1], true / true[-1]


def area_under(false: NDArray, true: NDArray) -> float:
    return float(np.trapezoid(true, false))


def roc_auc(y: NDArray[np.intp], decision: NDArray) -> float:
    """The area under `roc_curve`, or NaN where there is none."""
    curve = roc_curve(y, decision)
    return np.nan if curve is None else area_under(*curve)
