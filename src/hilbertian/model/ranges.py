"""The range that a summary of a sample, such as its depth, had in training."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import scipy
from numpy.typing import NDArray

from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS

Floats = NDArray[np.float64]

_TAIL = 0.05  # the share of subjects from whom the spread on each side is judged
_CHANCE = 0.001  # that a normal summary of an ordinary sample lies beyond one end


@dataclass(frozen=True)
class Range:
    """The values that are ordinary for a summary."""

    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def of(cls, values: Floats, margin: float = 0.0, chance: float = _CHANCE) -> "Range":
        """Return a prediction interval, from one value for each subject.

        Each side has its own spread, which is that of a normal distribution with the same mean
        in its tail, so a skewed summary gets a skewed range. It reaches at least `margin` from
        the mean. With too few finite values it has no bounds.
        """
        values = np.sort(values[np.isfinite(values)])
        if (count := len(values)) < FEWEST_SUBJECTS:
            return cls()
        size, mean = max(round(_TAIL * count), FEWEST_SUBJECTS), values.mean()
        share, normal = min(size / count, 0.5), NormalDist()
        normal_tail = normal.pdf(normal.inv_cdf(share)) / share
        tails = np.array([mean - values[:size].mean(), values[-size:].mean() - mean])
        spreads = np.maximum(tails / normal_tail, values.std(ddof=1))
        factor = scipy.special.stdtrit(count - 1, 1 - chance) * np.sqrt(1 + 1 / count)
        below, above = np.maximum(factor * spreads, max(margin, 1e-6 * abs(mean)))
        return cls(float(mean - below), float(mean + above))

    def excludes(self, values: Floats) -> NDArray[np.bool_]:
        """Return whether any value of each sample lies outside. A missing one does not."""
        outside = (values < self.low) | (values > self.high)
        return outside if outside.ndim == 1 else np.logical_or.reduce(outside, axis=1)


def one_of_each(groups: Sequence[object] | NDArray | None, count: int) -> NDArray[np.intp]:
    """Return the row of one random sample of each subject, in a random order."""
    rows = np.random.default_rng(0).permutation(count)
    if groups is None:
        return rows
    return rows[np.sort(np.unique(np.asarray(groups)[rows], return_index=True)[1])]
