"""A fitted predictor: what the estimators hold, the workflow tests and a model file stores."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.learning.calibration import Calibration
from hilbertian.learning.distance import Distance
from hilbertian.learning.preparation import Preparation
from hilbertian.learning.training import Views

# New samples are compared with the support vectors in blocks of about this many pairs.
_PAIRS = 2**24
_MAPPED_WIDTH = 1024  # a sample's mapped features count as this many pairs


class Machine(Protocol):
    """What a solver returns."""

    @property
    def support(self) -> NDArray[np.intp] | None:
        """The training samples that it needs d² to. None if the measures are enough."""

    @property
    def unconverged(self) -> int: ...

    def decide(self, squared: Any, measures: Any, /) -> NDArray[np.float64]:
        """From new samples' d² to the support, if there is one, and their measures."""


@dataclass(frozen=True)
class Member:
    """One machine, on one distance."""

    distance: Distance
    machine: Machine
    support: csr_array | None  # the measures of the support vectors
    calibration: Calibration = field(default_factory=Calibration)

    @property
    def holds_samples(self) -> bool:
        """Whether the training samples, or their labels, could be read off it."""
        kept = self.support, getattr(self.machine, "basis", None)
        return any(each is not None for each in kept) or any(
            e.private for e in self.distance.encoders
        )

    def decide(self, views: Views, threads: int = 1) -> NDArray[np.float64]:
        """Samples × outputs. Further columns of counts are bins that training did not have."""
        new, parts = self.distance.measures(views), []
        width = _MAPPED_WIDTH if self.support is None else self.support.shape[0]
        step = max(_PAIRS // max(width, 1), 1)
        for start in range(0, max(new.shape[0], 1), step):
            block, squared = new[start : start + step], None
            if self.support is not None:
                squared = self.distance.between(block, self.support, threads)
            parts.append(self.machine.decide(squared, block))
        return self.calibration(np.concatenate(parts))


@dataclass(frozen=True)
class Predictor:
    """A weighted sum of members' decision values."""

    members: tuple[Member, ...]
    weights: tuple[float, ...] = (1.0,)
    temperature: float = 1.0  # probabilities are the softmax of the decisions over this
    offsets: Any = 0.0  # the class is that of the largest decision plus its offset
    preparation: Preparation = field(default_factory=Preparation)
    margin: float = np.nan  # half the width of a predicted number's interval

    def decide(self, views: Views, threads: int = 1, prepared: bool = False) -> NDArray[np.float64]:
        views = views if prepared else self.preparation(views)
        pairs = zip(self.weights, self.members, strict=True)
        return np.sum([weight * member.decide(views, threads) for weight, member in pairs], axis=0)
