"""The interval around a predicted number, from the residuals of held-out samples."""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS

COVERAGE = 0.9
"""The share of new samples whose label the interval is to hold."""

_FEWEST_FOR_QUANTILE = round(FEWEST_SUBJECTS / (1 - COVERAGE))  # so that five lie beyond it


def margin_of(residuals: NDArray[np.float64], groups: Sequence[str] | NDArray | None) -> float:
    """Return half the interval's width, or NaN if there are too few subjects.

    Each subject counts once. The margin is the conformal quantile of the absolute residuals, as a
    mean over the five subjects nearest to it, so that it is no one's own value. Few subjects show
    too little of the tail, and get Student's interval on the root mean square.
    """
    subjects = np.arange(len(residuals)) if groups is None else np.unique_inverse(groups)[1]
    sizes = np.bincount(subjects)
    if (count := len(sizes)) < FEWEST_SUBJECTS:
        return np.nan
    errors, weights = abs(residuals), 1 / sizes[subjects]
    if count < _FEWEST_FOR_QUANTILE:
        spread = np.sqrt(np.average(errors**2, weights=weights))
        return float(scipy.special.stdtrit(count - 1, (1 + COVERAGE) / 2) * spread)
    order = np.argsort(errors, kind="stable")
    ranks = weights[order].cumsum()
    by_nearness = order[np.argsort(abs(ranks - COVERAGE * (count + 1)), kind="stable")]
    first_of_each = np.sort(np.unique(subjects[by_nearness], return_index=True)[1])
    return float(errors[by_nearness[first_of_each[:FEWEST_SUBJECTS]]].mean())


def bounds(predicted: NDArray[np.float64], margin: float) -> NDArray[np.float64]:
    """Return the lower and the upper bound of each prediction, as samples × 2."""
    return predicted[:, None] + [-margin, margin]
