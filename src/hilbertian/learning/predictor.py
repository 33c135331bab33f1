"""A fitted predictor: what the estimators hold, the workflow tests and a model file stores."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.learning.calibration import probabilities
from hilbertian.learning.distance import Distance

# New samples are compared with the support vectors in blocks of about this many pairs.
_PAIRS = 2**24


class Machine(Protocol):
    """What a solver returns."""

    @property
    def support(self) -> NDArray[np.intp] | None:
        """The training samples that it needs d² to. None if it takes histograms themselves."""

    @property
    def unconverged(self) -> int: ...

    def decide(self, values: Any, /) -> NDArray[np.float64]: ...


@dataclass(frozen=True)
class Member:
    """One machine, on one distance."""

    distance: Distance
    machine: Machine
    support: csr_array | None  # the counts of the support vectors

    @classmethod
    def of(cls, distance: Distance, machine: Machine, training: csr_array) -> "Member":
        rows = machine.support
        return cls(distance, machine, None if rows is None else training[rows])

    def decide(self, counts: csr_array, threads: int = 1) -> NDArray[np.float64]:
        """Samples × classes. The largest value wins."""
        if self.support is None:
            return self.machine.decide(counts)
        step = max(_PAIRS // max(self.support.shape[0], 1), 1)
        blocks = (counts[start : start + step] for start in range(0, counts.shape[0], step))
        return np.concatenate(
            [self.machine.decide(self.distance.between(b, self.support, threads)) for b in blocks]
        )


@dataclass(frozen=True)
class Predictor:
    """A weighted sum of members' decision values, and its calibration."""

    members: tuple[Member, ...]
    weights: tuple[float, ...] = (1.0,)
    temperature: float | None = None

    def decide(self, counts: csr_array, threads: int = 1) -> NDArray[np.float64]:
        pairs = zip(self.weights, self.members, strict=True)
        return np.sum([weight * member.decide(counts, threads) for weight, member in pairs], axis=0)

    def probabilities(self, decisions: NDArray[np.float64]) -> NDArray[np.float64]:
        assert self.temperature is not None
        return probabilities(decisions, self.temperature)
