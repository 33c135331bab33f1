"""The table of markers, as the cache holds it and the report reads it."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.interpretation.exchange import Codes, Floats
from hilbertian.evaluation.markers.populations import Population

DISCOVERY_LEVEL = 0.1
"""A bin is called a marker at this q-value or below, as is usual in screens of many features."""

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Markers:
    """Each row is a bin and an output, in order of p-value. docs/markers.md gives the method.

    A figure that does not exist is NaN, as for a bin that too few subjects have to be tested.
    """

    views: list[str]
    bins: list[str]  # by their view's own names
    outputs: Codes
    effects: Floats  # rows × (the effect, and the ends of its 95% interval)
    p_values: Floats
    q_values: Floats
    prevalences: Floats  # rows × (in the class, in the others)
    medians: Floats  # the same
    tests: int  # how many were made, and corrected for
    discoveries: int  # how many of those reach `DISCOVERY_LEVEL`
    first: Codes  # the rows of the first markers in both directions, each of another bin
    quantiles: Floats  # first × (the class or highest stratum, the others or lowest) × QUANTILES
    cohorts: tuple[str, ...]
    cohort_effects: NDArray[np.float64]  # leading rows × cohorts × (effect, low, high)
    populations: dict[str, list[Population]] = field(default_factory=dict)  # of views of points

    def for_other_class(self) -> Self:
        """Return the table of the other one of two classes, whose AUCs mirror these."""
        mirrored = [0, 2, 1]
        return replace(
            self,
            outputs=1 - self.outputs,
            effects=1 - self.effects[:, mirrored],
            prevalences=self.prevalences[:, ::-1],
            medians=self.medians[:, ::-1],
            quantiles=self.quantiles[:, ::-1],
            cohort_effects=1 - self.cohort_effects[:, :, mirrored],
        )
