"""What a backend learns from, and what its cross-validation gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.learning.tasks import Task

ClassWeight = Literal["balanced"] | NDArray[np.float64] | None
Indices = NDArray[np.intp]
Split = tuple[Indices, Indices]
"""The samples to train on, and those held out."""

Views = Mapping[str, Any]
"""Each view's values by its name: counts, or anything else that has a row for each sample."""

MAIN, COVARIATES = "main", "(covariates)"
ALL = "all"
"""In place of a view's name, for encoders that take all the views."""


@dataclass(frozen=True)
class Training:
    views: Views
    task: Task
    class_weight: ClassWeight = None
    sample_weight: NDArray[np.float64] | None = None

    def __getitem__(self, samples: Indices) -> "Training":
        weights = None if self.sample_weight is None else self.sample_weight[samples]
        views = {name: values[samples] for name, values in self.views.items()}
        return Training(views, self.task[samples], self.class_weight, weights)

    @property
    def counts(self) -> csr_array:
        return self.views[MAIN]

    @property
    def y(self) -> NDArray:
        return self.task.y

    @property
    def weights(self) -> NDArray[np.float64]:
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    def penalty_factors(self, train: Indices) -> NDArray[np.float64]:
        """Each sample's factor on C, with its class's, when `train` is trained on."""
        return training_weights(self.y, train, self.class_weight, self.sample_weight)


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


def held_out_samples(splits: Sequence[Split]) -> Indices:
    """Split after split."""
    return np.concatenate([held_out for _, held_out in splits])


@dataclass(frozen=True)
class HeldOut:
    """The decision values, at one λ, for samples that were not trained on."""

    decisions: NDArray[np.float64]  # penalties × held-out samples, split after split × outputs
    unconverged: int  # two-class fits that were stopped at the limit of work
