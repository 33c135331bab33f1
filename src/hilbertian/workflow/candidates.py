"""From the entries of a data set's methods to what the library evaluates and refits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.cache.features import load_dataset
from hilbertian.cache.hdf5 import load, save
from hilbertian.evaluation.baselines import evaluate_baseline
from hilbertian.evaluation.interpretation.importance import bin_importance
from hilbertian.evaluation.ranking import Runs, select, winner
from hilbertian.evaluation.results import TEST, Evaluation, Importance, training_of
from hilbertian.evaluation.selection import evaluate
from hilbertian.evaluation.splits import split
from hilbertian.hardware import require_memory
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.preparation import Preparation
from hilbertian.learning.scoring import best_point
from hilbertian.learning.training import Indices, Training
from hilbertian.readers.samples import Samples
from hilbertian.workflow.pieces import InPieces
from hilbertian.workflow.stages import (
    CV,
    Baseline,
    Entry,
    Model,
    Piece,
    Selected,
    Similarity,
    Splits,
    path_of,
)


@dataclass(frozen=True)
class Divided:
    """A data set under one split, after the preparation that was fitted on its training part."""

    dataset: Samples
    folds: Indices
    preparation: Preparation
    changes: dict[str, Any]  # the views that it made

    @classmethod
    def make(cls, entry: Splits, dataset: Samples) -> "Divided":
        keys = entry.parameters.keys() - {"features", "preparation"}
        folds = split(dataset, **{key: getattr(entry, key) for key in keys})
        preparation = entry.preparation.fit(
            training_of(dataset, None)[np.flatnonzero(folds != TEST)]
        )
        changes = preparation.changes(dataset.views)
        return cls(dataset.with_views(changes), folds, preparation, changes)

    @classmethod
    def load(cls, entry: Splits) -> "Divided":
        folds, preparation, changes = load(entry.path, "splits").values()
        return cls(features_of(entry).with_views(changes), folds, preparation, changes)

    def save(self, entry: Splits) -> None:
        values = {"folds": self.folds, "preparation": self.preparation, "views": self.changes}
        save(entry.path, "splits", entry.parameters | {"depths": self.preparation.depths}, values)

    def gram(self, entry: CV) -> Path | None:
        """The Gram file is of the samples as they were read."""
        return None if entry.distance.view in self.changes else path_of(entry.gram)

    @property
    def train(self) -> Indices:
        return np.flatnonzero(self.folds != TEST)


def features_of(entry: Any) -> Samples:
    return _features(entry.features.path)


_features = lru_cache(1)(load_dataset)  # a job's entries are of one data set


def load_evaluation(entry: Entry) -> Evaluation:
    return Evaluation(**load(entry.path, "cv"))


def with_structure(distance: Distance, entry: Similarity | None) -> Distance:
    return replace(distance, structure=entry and load(entry.path, "similarity")["matrix"])


def spec_of(entry: CV, pieces: Sequence[Piece] = ()) -> MethodSpec:
    spec = replace(entry.spec, distance=with_structure(entry.distance, entry.similarity))
    return InPieces(**vars(spec), pieces=pieces) if pieces else spec


@dataclass(frozen=True)
class Search:
    """That of a CV entry or, for the model of a single winner, the winner's on all the samples."""

    entry: CV
    spec: MethodSpec
    divided: Divided

    @classmethod
    def of(cls, whole: CV | Model, pieces: Sequence[Piece]) -> "Search":
        if isinstance(whole, CV):
            return cls(whole, spec_of(whole, pieces), Divided.load(whole.splits))
        _, best, point = choose(whole)
        spec = spec_of(best, pieces)
        divided = Divided.make(replace(whole.splits, repeat=None), features_of(whole))
        return cls(best, spec if whole.search_again else spec.at(point), divided)

    @property
    def training(self) -> Training:
        return training_of(self.divided.dataset, self.entry.class_weight)

    def run(self, threads: int) -> Evaluation:
        if (learner := self.spec.learner).solver == "exact":
            remedy = "Set `solver: features`, which needs no n × n matrix."
            require_memory(len(self.divided.train), learner.name == "ridge", remedy)
        gram, folds = self.divided.gram(self.entry), self.divided.folds
        return evaluate(self.spec, gram, self.training, folds, self.entry.scoring, threads)


def run_baseline(entry: Baseline, threads: int) -> Evaluation:
    keys = "baseline", "scoring", "class_weight", "seed", "min_prevalence"
    divided, settings = Divided.load(entry.splits), {key: getattr(entry, key) for key in keys}
    return evaluate_baseline(divided.dataset, divided.folds, threads=threads, **settings)


def choose(entry: Selected) -> tuple[Runs, CV, tuple[int, int]]:
    """The first search of every method for an ensemble, and else of the winner alone.

    Also the winner's entry and its best grid point, both by the mean CV loss over the repeats.
    """
    runs = {method: list(map(load_evaluation, cv)) for method, cv in entry.candidates.items()}
    best = winner({m: float(np.mean([run.cv_loss for run in runs[m]])) for m in runs})
    point = best_point(np.mean([run.surface for run in runs[best]], axis=0))
    first = {method: runs[method][0] for method in runs if entry.ensemble or method == best}
    return first, entry.candidates[best][0], point


def important_bins(entry: Selected, runs: Runs, divided: Divided) -> Importance:
    training = training_of(divided.dataset, entry.searches[0].class_weight)
    scores = select(runs, training, divided.folds, entry.ensemble).held_out
    part, task = divided.dataset[divided.train], training.task[divided.train]
    folds = divided.folds[divided.train]
    views = list(part.given_views().values())
    tables = [(view.values, view.plan.signed) for view in views]
    return bin_importance(tables, task, scores, folds, part.groups, part.cohorts)
