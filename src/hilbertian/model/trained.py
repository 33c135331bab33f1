"""All that a saved model holds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.encoders.weights import Without
from hilbertian.learning.calibration import probabilities
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.training import MAIN
from hilbertian.model.membership import Membership
from hilbertian.model.novelty import Novelty
from hilbertian.model.ranges import Range
from hilbertian.model.summaries import Summaries
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples


@dataclass(frozen=True)
class View:
    plan: ReadPlan
    bins: list[str]
    seen: NDArray[np.bool_]  # the bins that some training sample fills
    novelty: Novelty | None
    summaries: Summaries | None = None


@dataclass(frozen=True)
class TrainingRun:
    """What `evaluate` needs to know of the run that saved a model."""

    dataset: str  # its name in the config
    estimates: dict[str, list[float]]  # by measure: the held-out value, and its interval's ends
    held_out: str  # what those were measured on: samples or cohorts
    chose_classes: bool  # whether samples of other classes were to be left out
    finds_subjects: bool
    not_confounders: list[str]
    merged: dict[str, str] = field(default_factory=dict)  # each label's class, from `classes`


@dataclass(frozen=True)
class Trained:
    task: str
    classes: list[str]  # empty in regression
    bins: list[str]  # of the main view
    seen: NDArray[np.bool_]  # the bins that some training sample fills
    plan: ReadPlan
    predictor: Predictor
    settings: dict[str, Any]
    novelty: Novelty | None = None  # none in format 1, or from very few subjects
    summaries: Summaries | None = None
    ranges: dict[str, Range] = field(default_factory=dict)  # of the score, and of covariates
    novelty_bins: list[str] = field(default_factory=list)  # of a panel, whose `bins` lack them
    views: dict[str, View] = field(default_factory=dict)  # the others
    roles: dict[str, list[str]] = field(default_factory=dict)  # the id, label, group, covariates
    positive: int | None = None  # of two classes
    membership: Membership | None = None  # formats 1 to 3 have neither this nor `run`
    run: TrainingRun | None = None
    rare_parts: tuple[str, ...] = ()  # "bins", "classes", "categories" or "ids" of few subjects
    tables: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # from `Task.tables`

    @property
    def threshold(self) -> tuple[str, float] | None:
        """Of two classes, the positive one and the probability above which it is the answer."""
        if len(self.classes) != 2:
            return None
        positive = 1 if self.positive is None else self.positive
        tied = -(np.zeros(2) + self.predictor.offsets)  # decisions that the offsets make equal
        chances = probabilities(tied, self.predictor.temperature)
        return self.classes[positive], float(chances[positive])

    @property
    def private_parts(self) -> tuple[str, ...]:
        """What it holds that could identify a subject. A model with none may be shared."""
        encoders = (
            each for chain in self.predictor.preparation.encoders.values() for each in chain
        )
        holds_samples = any(member.holds_samples for member in self.predictor.members)
        if holds_samples or any(encoder.private for encoder in encoders):
            return ("samples", *self.rare_parts)
        return self.rare_parts

    def in_vocabulary(self, batch: Samples) -> Samples:
        """Return new samples with those bins emptied that `min_df` left out, or would have."""
        given, changes = batch.by_view(), {}
        for name, view in self.by_view().items():
            if vocabulary := set(view.plan.vocabulary):
                others = (n for n, each in enumerate(given[name].bins) if each not in vocabulary)
                changes[name] = Without(tuple(others)).transform(given[name].counts)
        return batch.with_views(changes) if changes else batch

    def by_view(self) -> dict[str, View]:
        main = View(self.plan, self.bins, self.seen, self.novelty, self.summaries)
        return {MAIN: main, **self.views}

    def codebook(self, view: str = MAIN) -> Any:
        """Of a view of points."""
        return self.predictor.preparation.encoders[view][-1]

    def populations(self, view: str = MAIN) -> list[str]:
        """Each centre of the codebook, with the channels in which it stands out most."""
        return self.codebook(view).names(self.by_view()[view].bins)
