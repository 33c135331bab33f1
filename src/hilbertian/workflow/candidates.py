"""From the entries of a data set's methods to what the library evaluates and refits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hilbertian.cache.features import load_dataset
from hilbertian.cache.hdf5 import load
from hilbertian.evaluation.interpretation.importance import bin_importance
from hilbertian.evaluation.ranking import Runs, select, winner
from hilbertian.evaluation.results import TEST, Evaluation, Importance, training_of
from hilbertian.evaluation.splits import split
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.scoring import best_point
from hilbertian.learning.training import Indices
from hilbertian.readers.samples import Samples
from hilbertian.workflow.pieces import InPieces
from hilbertian.workflow.stages import CV, Entry, Piece, Selected, Similarity, Splits


@dataclass(frozen=True)
class Divided:
    """A data set under one split."""

    dataset: Samples
    folds: Indices

    @classmethod
    def make(cls, entry: Splits) -> "Divided":
        dataset = load_dataset(entry.features.path)
        keys = {key: value for key, value in entry.parameters.items() if key != "features"}
        return cls(dataset, split(dataset, **keys))

    @classmethod
    def load(cls, entry: Splits) -> "Divided":
        return cls(load_dataset(entry.features.path), load(entry.path, "splits")["folds"])

    @property
    def train(self) -> Indices:
        return np.flatnonzero(self.folds != TEST)


def load_evaluation(entry: Entry) -> Evaluation:
    return Evaluation(**load(entry.path, "cv"))


def with_structure(distance: Distance, entry: Similarity | None) -> Distance:
    return replace(distance, structure=entry and load(entry.path, "similarity")["matrix"])


def spec_of(entry: CV, pieces: Sequence[Piece] = ()) -> MethodSpec:
    parts = with_structure(entry.distance, entry.similarity), entry.spec.learner, entry.spec.grid
    return InPieces(*parts, pieces) if pieces else MethodSpec(*parts)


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
    return bin_importance(part.counts, task, scores, folds, part.groups, part.cohorts)
