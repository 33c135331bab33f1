"""A `Task` is the target of some samples, with all that depends on the target's type."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.ranks import mid_ranks
from hilbertian.learning.calibration import Calibration, fit_line

Doubles = NDArray[np.float64]
Labels = Sequence[Any] | NDArray


@dataclass(frozen=True)
class TaskMeasures:
    """These name the measure that serves each purpose. evaluation/measures.py computes them."""

    reported: tuple[str, ...]  # the rows of estimates.csv
    skill: str  # has no unit and a known value for a guess; it also scores the depth alone
    signal: str  # the loss by which a model is tested against a guess
    covariates: str  # compares the covariates with and without the model
    smooth: str  # what `Task.squared_errors` averages to
    plain: str  # is defined on any handful of samples
    within_levels: str  # the name of the model's score within a confounder's levels
    quoted: Mapping[str, str] = field(default_factory=dict)  # the verdict's, for some scorings


@dataclass(frozen=True)
class TaskWords:
    """These are the words in which messages and the report speak of a task."""

    subject: str  # "`KEY` is for …"
    label: str  # "All samples have one …"
    guess: str  # "always guessing …"
    higher: str  # what a higher decision speaks for
    lower: str  # follows "… or", for a lower one
    within_levels: str  # "the model's … within its levels"
    worst: str  # "the test samples that were … wrong"
    fitting: str = ""  # sentences for the methods paragraph, if the target needs explaining


@dataclass(frozen=True)
class LinearLoss:
    """This is what a linear model of the target minimises, in units of the target's spread."""

    # From fitted values: each sample's loss, and the total's derivative by each value
    evaluate: Callable[[Doubles], tuple[Doubles, Doubles]]
    centre: Doubles | float = 0.0
    unit: float = 1.0


@dataclass(frozen=True)
class Effect:
    """This is the effect of a score on the target, as a ratio."""

    title: str
    logarithm: float
    influence: Doubles  # of each sample on the logarithm


@dataclass(frozen=True, eq=False)
class Task(ABC):
    """A task holds the target of some samples. Decisions about them are samples × outputs.

    Other code calls a method or reads a trait, and never compares the name. The defaults here
    suit any task with one output that is fitted by least squares on `targets`.
    """

    y: NDArray  # one item for each sample
    classes: NDArray  # the name of each class number, where the task `has_classes`

    name: ClassVar[str]  # in the config and in stored models
    scorings: ClassVar[tuple[str, ...]]  # the losses that `scoring` may name; the default first
    measures: ClassVar[TaskMeasures]
    words: ClassVar[TaskWords]

    # Only classes have probabilities, thresholds, confusions, class weights and SVMs. Without
    # them the label column holds numbers, and the baselines are regressors.
    has_classes: ClassVar[bool] = False
    response_is_label: ClassVar[bool] = True  # if not, baselines fit only a stand-in for it
    has_intervals: ClassVar[bool] = False  # whether a prediction comes with `lower` and `upper`
    keys: ClassVar[tuple[str, ...]] = ()  # the config keys that suit no other task
    column_keys: ClassVar[tuple[str, ...]] = ()  # the keys that name its columns besides `label`
    most_for_exact: ClassVar[int] = 10_000  # samples; ridge factorises a matrix for each fold
    needs_clear_gain: ClassVar[bool] = True  # before an ensemble gives up being additive
    has_weak_signal: ClassVar[bool] = False  # then only additive methods are worth their cost
    no_answer: ClassVar[Any] = np.nan  # is predicted where a model has nothing to go on

    effect_name: ClassVar[str] = "rank correlation"  # what `marker_effects` gives
    no_effect: ClassVar[float] = 0.0  # the middle of that effect's range, which ends at 1

    @classmethod
    @abstractmethod
    def of(cls, labels: Labels, **columns: Labels) -> Self:
        """Parse the labels, and a further column for each of `column_keys`."""

    @classmethod  # noqa: B027
    def check_cells(cls, ids: Labels, labels: Labels, columns: Mapping[str, Labels]) -> None:
        """Refuse cells that `of` cannot take. `columns` has the further ones, by their headers."""

    def check_learnable(self) -> None:  # noqa: B027
        """Refuse a target from which no model can be learnt, for a reason of this task's own."""

    def as_text(self) -> tuple[list[str], dict[str, list[str]]]:
        """Return the labels and the further columns from which `of` gives this target."""
        # Class numbers are padded, so that they sort as the classes do.
        width = len(str(len(self.classes) - 1)) if self.has_classes else 0
        return [str(label).zfill(width) for label in self.y.tolist()], {}

    @classmethod
    def of_model(cls, classes: Sequence[str]) -> Self:
        """Return the task of a stored model, which has no samples."""
        return cls(np.empty(0), np.array(classes, str))

    def with_labels(self, labels: Labels, **columns: Labels) -> Self:
        """Parse the labels of other samples, so that this task's decisions apply to them."""
        return self.of(labels, **columns)

    def __getitem__(self, samples: NDArray) -> Self:
        return type(self)(self.y[samples], self.classes)

    # Fitting

    @abstractmethod
    def targets(self) -> Doubles:
        """Return what ridge regression fits, as samples × outputs."""

    def response(self) -> NDArray:
        """Return one value for each sample, which baselines fit and tests of association use."""
        return self.targets()[:, 0]

    def outcomes(self) -> Doubles:
        """Return what a perfect model would answer, as samples × outputs."""
        return self.targets()

    def guess(self) -> Doubles:
        """Return the best answer for a sample of which nothing is known, for each output."""
        return self.targets().mean(axis=0)

    def strata(self) -> NDArray[np.intp]:
        """Number the sets of samples that every part of a split should have its share of.

        By default they are the quartiles of the response. Equal values stay in one.
        """
        values = self.response()
        return np.unique(4 * mid_ranks(values) // len(values), return_inverse=True)[1]

    def basis(self) -> csr_array:
        """Return orthonormal columns that span the constant and the targets."""
        return csr_array(np.linalg.qr(np.column_stack([np.ones(len(self.y)), self.targets()])).Q)

    def calibrate(self, decisions: Doubles, weights: Doubles) -> Calibration:
        """Fit the map from held-out decisions to predictions, or to log odds."""
        return fit_line(decisions[:, 0], self.response(), weights)

    def linear_loss(self) -> LinearLoss:
        """Return the loss of the linear model that joins decisions and covariates."""
        targets = self.targets()
        centre, unit = targets.mean(axis=0), float(targets.std()) or 1.0
        scaled = (targets - centre) / unit

        def evaluate(fitted: Doubles) -> tuple[Doubles, Doubles]:
            return ((fitted - scaled) ** 2).sum(axis=1) / 2, fitted - scaled

        return LinearLoss(evaluate, centre, unit)

    def tables(self, held_out: Doubles, subjects: NDArray[np.intp]) -> dict[str, Doubles]:
        """Return what a model stores to interpret its decisions. `subjects` has a row of each."""
        return {}

    # Scoring

    def misses(self, predicted: NDArray) -> Doubles:
        """Return how far each of the answers of `predict` is from the truth."""
        return abs(predicted - self.response())

    def effect(self, scores: Doubles, terms: Doubles, splits: NDArray[np.intp]) -> Effect | None:
        """Estimate the effect of held-out scores beside some terms, if the task has a usual one."""
        return None

    @abstractmethod
    def loss(
        self, scoring: str, decisions: Doubles, weights: Doubles, sizes: Sequence[int]
    ) -> float:
        """Compute one of `scorings`. The samples are those of splits of these `sizes`, in turn."""

    def squared_errors(self, calibrated: Doubles) -> Doubles:
        """Return each sample's smooth loss."""
        return (calibrated[:, 0] - self.response()) ** 2

    # Markers

    def marker_targets(self) -> Doubles:
        """Return what each bin's ranks are regressed on, as samples × outputs."""
        return self.targets()

    def outer_strata(self) -> tuple[int, int]:
        """Return the two of `strata` that have the highest and the lowest mean response."""
        strata = self.strata()
        means = np.bincount(strata, self.response()) / np.bincount(strata)
        return int(means.argmax()), int(means.argmin())

    def marker_effects(
        self, ranks: csr_array, slopes: Doubles, to_correlation: Doubles
    ) -> tuple[Doubles, Doubles]:
        """Return each bin's effect, and how far that moves with its slope.

        `ranks` are samples × bins, on a scale of 0 to 1. `slopes` are theirs on one of
        `marker_targets`, beside the nuisance, and `to_correlation` makes correlations of them.
        """
        return slopes * to_correlation, to_correlation

    # Answering

    @staticmethod
    def predict(decisions: Doubles) -> NDArray:
        """Turn decisions into values, or into class numbers."""
        return decisions[..., 0]

    @staticmethod
    def probabilities(decisions: Doubles, temperature: float = 1.0) -> Doubles | None:
        """Return each class's probability, or None if there are no classes."""
        return None

    def named(self, predicted: NDArray) -> NDArray:
        """Put what `predict` gave in the labels' own terms."""
        return predicted

    @property
    def outputs(self) -> list[str | None]:
        """The name of each column of a decision. A single output has none."""
        return [None]

    def answer_columns(self, decisions: Doubles, temperature: float = 1.0) -> dict[str, Doubles]:
        """Return the columns that `hilbertian predict` writes for this task alone, by name."""
        return {}

    # Describing

    @abstractmethod
    def describe(self) -> str:
        """Say what the samples are labelled with, as in "3 classes" or "a numeric label"."""

    @abstractmethod
    def describe_answer(self) -> str:
        """Say what is predicted, as in "case or control" or "a number"."""

    def stratum_headings(self) -> list[str]:
        """Name each of `strata` without giving any sample's value."""
        return self.classes.tolist() or [f"quarter {q + 1}" for q in range(self.strata().max() + 1)]

    def stratum_names(self) -> list[str]:
        """Name each of `strata`, by default with the range of its response."""
        values, strata = self.response(), self.strata()
        names = []
        for stratum in range(strata.max() + 1):
            members = values[strata == stratum]
            low, high = f"{members.min():.4g}", f"{members.max():.4g}"
            names.append(low if low == high else f"{low} to {high}")
        return names
