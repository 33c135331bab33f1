"""Classification and regression: all that learning has to know of the labels."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.learning.calibration import Calibration, fit_line, fit_logistic, probabilities

Doubles = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Task(ABC):
    """The labels of some samples. Decisions about them are samples × outputs."""

    y: NDArray
    classes: NDArray  # the name of each class number; empty in regression

    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def of(cls, labels: Sequence[Any] | NDArray) -> "Task": ...

    def __getitem__(self, samples: NDArray) -> "Task":
        return type(self)(self.y[samples], self.classes)

    @abstractmethod
    def targets(self) -> Doubles:
        """What ridge regression fits: samples × outputs."""

    @abstractmethod
    def strata(self) -> NDArray[np.intp]:
        """Numbers for the kinds of sample that every part of a split should have its share of."""

    @abstractmethod
    def basis(self) -> csr_array:
        """Orthonormal columns that span the constant and the targets."""

    @abstractmethod
    def calibrate(self, decisions: Doubles, weights: Doubles) -> Calibration:
        """From held-out decisions to log odds, or to predictions."""

    @abstractmethod
    def squared_errors(self, calibrated: Doubles) -> Doubles:
        """Each sample's smooth loss."""

    @staticmethod
    @abstractmethod
    def predict(decisions: Doubles) -> NDArray:
        """Class numbers, or values."""

    @staticmethod
    def probabilities(decisions: Doubles, temperature: float = 1.0) -> Doubles | None:
        return None


class Classification(Task):
    name = "classification"

    @classmethod
    def of(cls, labels: Sequence[Any] | NDArray) -> Task:
        classes, y = np.unique(labels, return_inverse=True)
        return cls(y, classes)

    def targets(self) -> Doubles:
        return np.where(self._indicators(), 1.0, -1.0)

    def strata(self) -> NDArray[np.intp]:
        return self.y

    def basis(self) -> csr_array:
        _, present, sizes = np.unique(self.y, return_inverse=True, return_counts=True)
        return csr_array((sizes[present] ** -0.5, (np.arange(len(present)), present)))

    def calibrate(self, decisions: Doubles, weights: Doubles) -> Calibration:
        return fit_logistic(decisions, self._indicators(), weights)

    def squared_errors(self, calibrated: Doubles) -> Doubles:
        """Brier's score, which is halved for two classes."""
        squares = (self.probabilities(calibrated) - self._indicators()) ** 2
        return squares.mean(axis=1) if len(self.classes) == 2 else squares.sum(axis=1)

    @staticmethod
    def predict(decisions: Doubles) -> NDArray:
        return decisions.argmax(axis=-1)

    @staticmethod
    def probabilities(decisions: Doubles, temperature: float = 1.0) -> Doubles:
        return probabilities(decisions, temperature)

    def _indicators(self) -> NDArray[np.bool_]:
        return self.y[:, None] == np.arange(len(self.classes))


class Regression(Task):
    name = "regression"

    @classmethod
    def of(cls, labels: Sequence[Any] | NDArray) -> Task:
        return cls(np.array(labels, np.float64), np.array([], str))

    def targets(self) -> Doubles:
        return self.y[:, None]

    def strata(self) -> NDArray[np.intp]:
        """Quartiles. Equal values stay in one."""
        ordered = np.sort(self.y)
        ranks = ordered.searchsorted(self.y, "left") + ordered.searchsorted(self.y, "right")
        return np.unique(2 * ranks // len(self.y), return_inverse=True)[1]

    def basis(self) -> csr_array:
        return csr_array(np.linalg.qr(np.column_stack([np.ones(len(self.y)), self.y])).Q)

    def calibrate(self, decisions: Doubles, weights: Doubles) -> Calibration:
        return fit_line(decisions[:, 0], self.y, weights)

    def squared_errors(self, calibrated: Doubles) -> Doubles:
        return (calibrated[:, 0] - self.y) ** 2

    @staticmethod
    def predict(decisions: Doubles) -> NDArray:
        return decisions[..., 0]


TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression)}
