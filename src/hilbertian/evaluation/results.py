"""What a finished experiment holds: the input of the statistics, the tables and the report."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.errors import InputError, listing, suggestion
from hilbertian.evaluation.interpretation.exchange import codes_of
from hilbertian.evaluation.keys import SELECTED, Key, NamedKey
from hilbertian.evaluation.markers.table import Markers
from hilbertian.evaluation.scored import Scored
from hilbertian.learning.ensemble import Ensemble
from hilbertian.learning.method import Method
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.settings import ClassWeight
from hilbertian.learning.tasks import Task
from hilbertian.learning.threshold import Threshold
from hilbertian.learning.training import MAIN, Training
from hilbertian.model.trained import Trained
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source

TEST = -1
"""The fold number of a test sample."""

_CONTROL = re.compile(
    r"(?<![a-z])(controls?|ctrl?|healthy|normal|benign|negative|neg|unaffected|untreated|placebo"
    r"|wild.?type|no|not|non)(?![a-z])|^(non.*|h|hc|n|wt|ham|absent|false|0|0\.0|-|-1|-ve)$"
)


def task_of(dataset: Samples) -> Task:
    return dataset.target


def training_of(dataset: Samples, class_weight: ClassWeight) -> Training:
    if isinstance(class_weight, tuple):
        return Training(dataset.views, task_of(dataset), np.array(class_weight))
    return Training(dataset.views, task_of(dataset), "balanced" if class_weight else None)


def positive_class(task: Task, given: str | None) -> tuple[int, str] | None:
    """Return which of two classes is sought, and why."""
    if len(classes := task.classes.tolist()) != 2:
        return None
    if given is not None:
        return classes.index(given), "as the config says"
    cases = [c for c, name in enumerate(classes) if not _CONTROL.search(str(name).strip().lower())]
    if len(cases) == 1:
        return cases[0], "since the other is named like a control"
    sizes = np.bincount(task.y)
    if sizes[0] != sizes[1]:
        counts = f"{sizes.min():,} of the {sizes.sum():,} samples that were used"
        return int(sizes.argmin()), f"since it is the rarer one, with {counts}"
    return 1, "since it is the last in sorted order"


def check_classes(dataset: Samples, positive: str | None, threshold: Threshold) -> None:
    """Refuse a positive class or a threshold that these samples' classes do not allow."""
    if threshold.level and len(classes := sorted(set(dataset.labels))) != 2:
        raise InputError(
            f"`{threshold.aim}` is for two classes, and there are {len(classes)}: "
            f"{listing(classes)}. Choose two with `classes`, or remove it."
        )
    needed = math.ceil(1.25 * threshold.level / (1 - threshold.level)) if threshold.level else 0
    if needed and positive in (None, *classes):
        sought, _ = positive_class(task_of(dataset), positive) or (1, "")
        kept = classes[sought if threshold.aim == "sensitivity" else 1 - sought]
        if (size := dataset.labels.count(kept)) < needed:
            raise InputError(
                f"a {threshold.aim} of {threshold.level:g} takes at least {needed} samples of "
                f"{kept!r} to set, and there are {size}. Give a lower `{threshold.aim}`."
            )
    if positive is not None and positive not in dataset.labels:
        raise InputError(
            f"`positive` names {positive!r}, which is not one of the classes. "
            + suggestion(positive, sorted(set(dataset.labels)))
        )


def fold_indices(folds: NDArray[np.intp]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Return each fold's training and held-out samples. TEST samples are in neither."""
    return [
        (np.flatnonzero((folds != fold) & (folds != TEST)), np.flatnonzero(folds == fold))
        for fold in range(folds.max() + 1)
    ]


@dataclass(frozen=True)
class Evaluation:
    """One method on one split: its cross-validation, and its refit's answers on the test part.

    Classes are numbered in sorted order of their names. Test samples keep the data set's order.
    In regression, `decision` has one column, which is the prediction.
    """

    penalties: NDArray[np.float64]  # the grid of C, ascending; [nan] for a baseline
    lambda_factors: NDArray[np.float64]  # ascending; [nan] unless gaussian
    cv_errors: NDArray[np.float64]  # penalties × lambda_factors, measured by `scoring`
    chosen: tuple[int, int]  # the winning point of cv_errors
    gamma: float  # λ; nan unless gaussian
    scale: float  # the factor of d²; nan for a baseline
    decision: NDArray[np.float64]  # test samples × classes; the largest wins
    unconverged: int  # how many fits stopped at the solver's iteration limit
    seconds: float  # wall time of the cross-validation and refit
    # What selection minimised, where that is a smooth loss and not `cv_errors`. The same shape.
    cv_losses: NDArray[np.float64] | None = None
    held_out: Any = None  # training samples × classes, at the chosen point; a baseline has none
    probabilities: NDArray[np.float64] | None = None  # test samples × classes; None in regression
    preferred: bool = False
    offsets: Any = 0.0  # as in `Selected`
    predictor: Predictor | None = None  # the refit, where the saved model may need it

    @property
    def surface(self) -> NDArray[np.float64]:
        """What selection minimised, over the grid."""
        return self.cv_errors if self.cv_losses is None else self.cv_losses

    @property
    def cv_error(self) -> float:
        return float(self.cv_errors[self.chosen])

    @property
    def cv_loss(self) -> float:
        """What methods are ranked by."""
        return float(self.surface[self.chosen])


@dataclass(frozen=True)
class Selected:
    """What the saved model's procedure does on one split: the ensemble, or that split's winner."""

    ensemble: Ensemble
    decision: NDArray[np.float64]
    probabilities: NDArray[np.float64] | None
    held_out: NDArray[np.float64]  # for the training samples, in their order
    offsets: Any = 0.0  # the class is that of the largest decision plus its offset
    is_calibrated: bool = True  # else the one member's temperature gives the probabilities
    margin: float = math.nan  # half the width of a predicted number's interval

    @property
    def weights(self) -> dict[Method, float]:
        return {method: weight for method, (weight, _) in self.ensemble.items()}


@dataclass(frozen=True)
class Importance:
    """How much each bin matters. Each array is classes × bins, and regression has one row."""

    importance: csr_array  # at least 0; bins with 0 are not listed
    direction: csr_array  # 1 where more of the bin speaks for the class, else −1
    stability: csr_array  # the share of splits in which the bin is among the top

    def ranked(self, row: int) -> list[tuple[Any, ...]]:
        """List the column, importance, direction and stability of a class's important bins."""
        columns = np.sort(self.importance[[row]].nonzero()[1])
        if not len(columns):
            return []
        figures = (each[np.full(len(columns), row), columns] for each in vars(self).values())
        listed = zip(*(each.tolist() for each in (columns, *figures)), strict=True)
        return sorted(listed, key=lambda entry: -entry[1])

    def rows(self, classes: Sequence[Any], bins: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
        """Yield the class, bin, rank, importance, direction and stability of each such bin."""
        for row, name in enumerate(classes):
            for rank, (column, *figures) in enumerate(self.ranked(row), 1):
                yield name, bins[column], rank, *figures


@dataclass(frozen=True)
class Association:
    """PERMANOVA for one distance. The omnibus test has the metric `omnibus`, and no R²."""

    similarity: str
    metric: str
    representation: str
    r2: float
    p_value: float
    view: str = MAIN


@dataclass(frozen=True)
class Signal:
    """The answer to "Is there signal?". docs/signal.md gives the test."""

    # It is `confounded` where the classes differ, but not beyond what the nuisance columns tell.
    answer: Literal["yes", "confounded", "not clearly"]
    p_value: float
    p_unadjusted: float
    adjusted_for: tuple[str, ...] = ()  # the columns, the cohort and covariates first
    confounded_by: tuple[str, ...] = ()  # the fewest of them that account for the difference
    samples: int = 0  # that the test could draw on
    units: int = 0  # the known subjects among those


@dataclass(frozen=True)
class Insight:
    """The winning method, looked at closely on the first split."""

    coordinates: NDArray[np.float64]  # samples × 2: classical MDS of the winner's distances
    twin: NDArray[np.intp]  # for each test sample, its near twin in the training part, or -1


@dataclass(frozen=True)
class DatasetResults:
    """Everything that was learnt about one data set."""

    name: str
    format: str
    dataset: Samples
    scoring: str  # error or balanced_error
    class_weight: ClassWeight
    approximate: bool  # `solver: features`
    outer_folds: bool  # the repeats are the folds of one partition, not independent splits
    folds: NDArray[np.intp]  # repeats × samples: the fold, or TEST
    duplicates: int  # samples whose histogram equals an earlier one's
    evaluations: dict[Key, list[Evaluation]]  # of methods, then baselines; one for each repeat
    distance_seconds: dict[tuple[str, str], float]  # by (similarity, metric)
    # Schoenberg's test, by (similarity, metric), for metrics with no guarantee:
    # whether it passed, and the least eigenvalue as a share of the largest.
    schoenberg: dict[tuple[str, str], tuple[bool, float]]
    insight: Insight | None
    selected: list[Selected] = field(default_factory=list)  # one for each repeat
    members: list[dict[str, Any]] = field(
        default_factory=list
    )  # the saved model's, as it lists them
    learners: Sequence[str] = ("svm",)  # or ridge
    ensemble: bool = False
    min_prevalence: float = 0.0
    positive: str | None = None  # the config's key, if it was given
    importance: Importance | None = None
    centres: dict[str, list[str]] = field(default_factory=dict)  # its bins, in views of points
    lists_importance: bool = False  # in a file of its own
    signal: Signal | None = None
    markers: Markers | None = None  # of two classes, for the one that is sought
    associations: list[Association] = field(default_factory=list)
    threshold: Threshold = field(default_factory=Threshold)
    not_confounders: tuple[str, ...] = ()
    # Further procedures, each with an answer for each repeat
    others: dict[NamedKey, list[Selected]] = field(default_factory=dict)
    panels: dict[int, list[Selected]] = field(default_factory=dict)  # by size
    depths: list[dict[str, int]] = field(default_factory=list)  # each repeat's, by thinned view
    keeps_depth: bool = False
    source: Source | None = None  # the keys that read and chose the samples
    models: dict[str, Trained] = field(default_factory=dict)  # by what their file's name adds

    @cached_property
    def task(self) -> Task:
        return task_of(self.dataset)

    @property
    def methods(self) -> list[Method]:
        """The methods that were tried, in the config's order and without the baselines."""
        return [key for key in self.evaluations if isinstance(key, Method)]

    @property
    def member_weights(self) -> dict[Method, float]:
        """The methods that make up the saved model, the heaviest first, with their weights."""
        names = [each.name for each in fields(Method)]
        members = sorted(self.members, key=lambda member: -member["weight"])
        return {Method(*(each[name] for name in names)): each["weight"] for each in members}

    @property
    def classes(self) -> NDArray[np.str_]:
        return self.task.classes

    @cached_property
    def sought(self) -> tuple[int, str] | None:
        return positive_class(self.task, self.positive)

    @cached_property
    def bins(self) -> list[str]:
        """The bins of `importance`, view by view. Those of sets of points are centres."""
        names = []
        for name, view in self.dataset.given_views().items():
            bins = self.centres.get(name, view.bins)
            names += bins if name == MAIN else [f"{name}: {each}" for each in bins]
        return names

    @property
    def outputs(self) -> list[str | None]:
        """The name of each column of a decision."""
        return self.task.outputs

    @property
    def y(self) -> NDArray:
        """The class number of each sample or, in regression, its value."""
        return self.task.y

    def table(self, key: Key = SELECTED) -> Scored:
        """Return the answers of a method or a procedure on the test samples of every repeat."""
        if key == SELECTED:
            return self.table_of(self.selected)
        if isinstance(key, Method) or key in self.evaluations:
            return self.table_of(self.evaluations[key])
        return self.table_of(self.others[key])

    def table_of(self, runs: Sequence[Evaluation | Selected]) -> Scored:
        """Join the answers of one run for each repeat into a table."""
        dataset, is_test = self.dataset, self.folds == TEST
        probabilities = [run.probabilities for run in runs if run.probabilities is not None]
        has_probabilities = len(probabilities) == len(runs)
        margins = [run.margin if isinstance(run, Selected) else math.nan for run in runs]
        cohorts = dataset.cohorts
        return Scored.of(
            self.y,
            is_test,
            np.concatenate([run.decision for run in runs]),
            probabilities=np.concatenate(probabilities) if has_probabilities else None,
            offsets=np.concatenate([0 * run.decision + run.offsets for run in runs]),
            margins=np.repeat(margins, is_test.sum(axis=1)) if np.isfinite(margins).all() else None,
            ids=dataset.ids,
            task=type(self.task),
            classes=self.classes.tolist(),
            positive=self.sought[0] if self.sought else 1,
            groups=None if dataset.groups is None else codes_of(dataset.groups),
            cohorts=[cohorts[tested.argmax()] for tested in is_test] if cohorts else (),
        )
