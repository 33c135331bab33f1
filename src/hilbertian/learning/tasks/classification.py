"""Classification predicts one of several classes."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.learning.calibration import Calibration, fit_logistic, probabilities
from hilbertian.learning.scoring import ERROR_RATES, auc_loss, error_rate
from hilbertian.learning.tasks.base import (
    Doubles,
    Labels,
    LinearLoss,
    Task,
    TaskMeasures,
    TaskWords,
)


class Classification(Task):
    """`y` holds each sample's class number. There is an output for each class; the largest wins."""

    name = "classification"
    scorings = (*ERROR_RATES, "roc_auc")
    measures = TaskMeasures(
        reported=("error", "balanced_error", "roc_auc", "average_precision", "brier"),
        skill="roc_auc",
        signal="roc_auc",
        covariates="brier",
        smooth="brier",
        plain="error",
        within_levels="roc_auc",
    )
    words = TaskWords(
        subject="classes",
        label="class",
        guess="the commonest class",
        higher="the class",
        lower="against it",
        within_levels="AUC",
        worst="most surely",
    )
    has_classes = True
    keys = ("classes", "min_class_size", "positive", "class_weight")
    most_for_exact = 20_000  # the SVM needs only the Gram matrix
    no_answer = ""
    effect_name = "AUC"
    no_effect = 0.5

    @classmethod
    def of(cls, labels: Labels, **columns: Labels) -> Self:
        classes, y = np.unique(labels, return_inverse=True)
        return cls(y, classes)

    def with_labels(self, labels: Labels, **columns: Labels) -> Self:
        numbers = {name: number for number, name in enumerate(self.classes.tolist())}
        return type(self)(np.array([numbers[label] for label in labels], np.intp), self.classes)

    def targets(self) -> Doubles:
        return np.where(self._indicators(), 1.0, -1.0)

    def response(self) -> NDArray[np.intp]:
        return self.y

    def outcomes(self) -> Doubles:
        return self._indicators().astype(np.float64)

    def guess(self) -> Doubles:
        """Return each class's share of the samples."""
        return (self.targets().mean(axis=0) + 1) / 2

    def strata(self) -> NDArray[np.intp]:
        return self.y

    def basis(self) -> csr_array:
        _, present, sizes = np.unique(self.y, return_inverse=True, return_counts=True)
        return csr_array((sizes[present] ** -0.5, (np.arange(len(present)), present)))

    def calibrate(self, decisions: Doubles, weights: Doubles) -> Calibration:
        return fit_logistic(decisions, self._indicators(), weights)

    def linear_loss(self) -> LinearLoss:
        outcomes = np.asfortranarray(self.outcomes())  # for sums along rows

        def evaluate(fitted: Doubles) -> tuple[Doubles, Doubles]:
            chances = self.probabilities(fitted)
            return -(outcomes * np.log(chances.clip(1e-300))).sum(axis=1), chances - outcomes

        return LinearLoss(evaluate)

    def loss(
        self, scoring: str, decisions: Doubles, weights: Doubles, sizes: Sequence[int]
    ) -> float:
        if scoring == "roc_auc":
            return auc_loss(self.y, decisions, sizes)
        return float(error_rate(self.y, self.predict(decisions), scoring, weights))

    def squared_errors(self, calibrated: Doubles) -> Doubles:
        """Return each sample's Brier score, which is halved for two classes."""
        squares = (self.probabilities(calibrated) - self._indicators()) ** 2
        return squares.mean(axis=1) if len(self.classes) == 2 else squares.sum(axis=1)

    def marker_targets(self) -> Doubles:
        return self.outcomes()

    def marker_effects(
        self, ranks: csr_array, slopes: Doubles, to_correlation: Doubles
    ) -> tuple[Doubles, Doubles]:
        """The AUC exceeds a half by the difference in mean rank between a class and the rest."""
        return self.no_effect + slopes, np.ones(len(slopes))

    @staticmethod
    def predict(decisions: Doubles) -> NDArray:
        return decisions.argmax(axis=-1)

    @staticmethod
    def probabilities(decisions: Doubles, temperature: float = 1.0) -> Doubles:
        return probabilities(decisions, temperature)

    def named(self, predicted: NDArray) -> NDArray:
        return self.classes[predicted]

    @property
    def outputs(self) -> list[str | None]:
        return self.classes.tolist()

    def answer_columns(self, decisions: Doubles, temperature: float = 1.0) -> dict[str, Doubles]:
        chances = self.probabilities(decisions, temperature)
        return {f"p_{name}": column for name, column in zip(self.classes, chances.T, strict=True)}

    def describe(self) -> str:
        count = len(self.classes)
        return "1 class" if count == 1 else f"{count:,} classes"

    def describe_answer(self) -> str:
        return " or ".join(self.classes.tolist()) if len(self.classes) == 2 else self.describe()

    def stratum_names(self) -> list[str]:
        return [str(name) for name in self.classes]

    def _indicators(self) -> NDArray[np.bool_]:
        return self.y[:, None] == np.arange(len(self.classes))
