"""What a backend learns from, and what its cross-validation gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.learning.one_vs_all import ClassWeight

Indices = NDArray[np.intp]
Split = tuple[Indices, Indices]
"""The samples to train on, and those held out."""


@dataclass(frozen=True)
class Training:
    counts: csr_array  # samples × bins
    y: NDArray  # each sample's class number
    class_weight: ClassWeight = None
    sample_weight: NDArray[np.float64] | None = None

    @property
    def weights(self) -> NDArray[np.float64]:
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    def held_out(self, splits: Sequence[Split]) -> tuple[NDArray, NDArray[np.float64]]:
        """The labels and weights of the held-out samples, split after split."""
        order = np.concatenate([held_out for _, held_out in splits])
        return self.y[order], self.weights[order]


@dataclass(frozen=True)
class HeldOut:
    """The decision values, at one λ, for samples that were not trained on."""

    decisions: NDArray[np.float64]  # penalties × held-out samples, split after split × classes
    unconverged: int  # two-class fits that were stopped at the limit of work
