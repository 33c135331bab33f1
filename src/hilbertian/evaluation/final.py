"""From the methods that cross-validation chose for a data set, to the model that is saved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.evaluation.interpretation import importance
from hilbertian.evaluation.results import Evaluation, Importance, fold_indices
from hilbertian.evaluation.selection import cached_gram
from hilbertian.evaluation.splits import inner_folds, ties_of
from hilbertian.learning.ensemble import Fit, search_all
from hilbertian.learning.method import Method, MethodSpec
from hilbertian.learning.scoring import best_point
from hilbertian.learning.training import Indices, Split, Training
from hilbertian.model.novelty import Novelty
from hilbertian.model.predictions import Trained
from hilbertian.readers.dataset import Dataset


@dataclass(frozen=True)
class Evaluated:
    method: Method
    spec: MethodSpec
    gram: Path | None
    runs: list[Evaluation]  # one for each repeat

    def at_best(self) -> "Evaluated":
        """With a grid of one point: that of the lowest CV loss, as a mean over the repeats."""
        losses = [run.cv_errors if run.cv_losses is None else run.cv_losses for run in self.runs]
        return replace(self, spec=self.spec.at(best_point(np.mean(losses, axis=0))))


@dataclass(frozen=True)
class Chosen:
    """The winner or, for an ensemble, every method, with the data that they learn from."""

    methods: Sequence[Evaluated]
    ensemble: bool
    dataset: Dataset
    samples: Training
    scoring: str
    seed: int
    duplicates: str
    folds: int

    @property
    def trainable(self) -> Indices:
        """All samples but those of a fixed test part."""
        return np.flatnonzero(~np.array(self.dataset.is_test or [False] * len(self.samples.y)))

    def new_splits(self, train: Indices, folds: int) -> list[Split]:
        groups = self.dataset.groups and np.array(self.dataset.groups)[train]
        ties = ties_of(self.samples.counts[train], groups, self.duplicates)
        return fold_indices(inner_folds(self.samples.task[train], ties, folds, self.seed))

    def fit(self, train: Indices, splits: Sequence[Split], threads: int) -> Fit:
        return search_all(
            [each.spec for each in self.methods],
            self.samples[train],
            splits,
            self.scoring,
            self.ensemble,
            threads,
            lambda number: cached_gram(self.methods[number].gram, train),
        )

    def at_best(self) -> "Chosen":
        return replace(self, methods=[each.at_best() for each in self.methods])


def refit(chosen: Chosen, folds: Indices, search_again: bool, threads: int) -> Trained:
    """With `search_again`, the search runs once more, on all the samples, as an estimator's does.

    Otherwise the winner keeps the best point of the repeats, and calibrates it on `folds`.
    """
    train, dataset, learner = chosen.trainable, chosen.dataset, chosen.methods[0].spec.learner
    if search_again:
        fit = chosen.fit(train, chosen.new_splits(train, chosen.folds), threads)
    else:
        fit = chosen.at_best().fit(train, fold_indices(folds[train]), threads)
    members: list[dict[str, Any]] = [
        vars(chosen.methods[number].method) | settings for number, settings in fit.settings.items()
    ]
    settings = (
        members[0] if len(members) == 1 else dict.fromkeys(members[0]) | {"metric": "ensemble"}
    )
    return Trained(
        task=dataset.task,
        classes=chosen.samples.task.classes.tolist(),
        bins=dataset.bins,
        seen=dataset.counts[train].sum(axis=0) > 0,
        preprocessing=dataset.preprocessing,
        predictor=fit.predictor,
        novelty=Novelty.fit(
            dataset.counts[train],
            *(c and np.array(c)[train] for c in (dataset.groups, dataset.cohorts)),
        ),
        settings={name: value for name, value in settings.items() if name != "weight"}
        | {
            "class_weight": chosen.samples.class_weight,
            "approximate": learner.solver == "features",
            "n_train": len(train),
            "learner": learner.name,
            "members": members,
        },
    )


def important_bins(chosen: Chosen, threads: int) -> Importance:
    """Over the cohorts where there are at least three, and else over five folds."""
    rows = chosen.trainable[importance.subsample(chosen.samples.task[chosen.trainable])]
    splits = chosen.new_splits(rows, 5)
    fit = chosen.at_best().fit(rows, splits, threads)
    names, cohorts = np.unique(chosen.dataset.cohorts or [], return_inverse=True)
    if len(names) >= 3:
        splits = fold_indices(np.unique(cohorts[rows], return_inverse=True)[1])
    return importance.of_fit(fit, chosen.samples[rows], splits, threads)
