"""The steps that work on whichever methods cross-validation selects."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import h5py
import numpy as np

from hilbertian.cache import hdf5
from hilbertian.cache.values import write_values
from hilbertian.evaluation import results
from hilbertian.evaluation.final import fit_final_models, on_its_panel
from hilbertian.evaluation.procedure import Procedure
from hilbertian.evaluation.ranking import Runs, select, winner
from hilbertian.evaluation.results import training_of
from hilbertian.learning.method import PANEL, Method
from hilbertian.learning.scoring import best_point
from hilbertian.learning.threshold import Threshold
from hilbertian.model.membership import Membership
from hilbertian.model.privacy import with_rare_parts
from hilbertian.model.trained import Trained
from hilbertian.study.step import Part, PartCount, Step, Store
from hilbertian.study.steps.data import Features, Split, Splits
from hilbertian.study.steps.searches import CV, Fold, Search

T = TypeVar("T")


@dataclass(frozen=True)
class Choice:
    """What has the lowest CV loss, as a mean over the repeats."""

    best: CV  # on the first repeat
    point: tuple[int, int]  # of its grid
    runs: Runs  # on the first repeat: of every method for an ensemble, and else of the best


class Selection(Step[T]):
    """A step that starts from the searches of all the candidates."""

    features: Features
    splits: Splits
    candidates: dict[Method, tuple[CV, ...]]  # each on `splits`, and then on any further repeats
    ensemble: bool

    @property
    def searches(self) -> list[CV]:
        """Each candidate's search on the first repeat."""
        return [repeats[0] for repeats in self.candidates.values()]

    def choose(self, store: Store) -> Choice:
        runs = {method: [store[cv] for cv in cvs] for method, cvs in self.candidates.items()}
        best = winner({m: float(np.mean([run.cv_loss for run in runs[m]])) for m in runs})
        point = best_point(np.mean([run.surface for run in runs[best]], axis=0))
        first = {method: runs[method][0] for method in runs if self.ensemble or method == best}
        return Choice(self.candidates[best][0], point, first)

    def important_bins(self, store: Store, runs: Runs) -> results.Importance:
        from hilbertian.evaluation.interpretation.importance import bin_importance

        dataset, split = self.splits.prepared(store), store[self.splits]
        training = training_of(dataset, self.searches[0].class_weight)
        scores = select(runs, training, split.folds, self.ensemble).held_out
        part, task = dataset[split.train], training.task[split.train]
        tables = [(view.values, view.plan.signed) for view in part.given_views().values()]
        folds = split.folds[split.train]
        return bin_importance(tables, task, scores, folds, part.groups, part.cohorts)


class Model(Selection[dict[str, Trained]]):
    """The models to save, keyed by file suffix: the ensemble, or the winner refitted."""

    search_again: bool  # whether a winner's whole grid is searched on all the samples
    threshold: Threshold
    positive: str | None
    panel: CV | None

    def parts(self, count: PartCount) -> list[Part]:
        return [*Fold.cut(self, min(count(Fold), self.splits.folds))]

    def search(self, store: Store, choice: Choice | None = None) -> Search:
        """Gather what a single winner needs to be fitted on all the samples."""
        choice = choice or self.choose(store)
        search = choice.best.search(store, replace(self.splits, repeat=None).compute(store))
        return search if self.search_again else replace(search, spec=search.spec.at(choice.point))

    def compute(self, store: Store) -> dict[str, Trained]:
        choice = self.choose(store)
        if self.ensemble:
            return self._fit(store, store[self.splits], choice.best, choice.runs)
        search = self.search(store, choice)
        runs = dict.fromkeys(choice.runs, search.run(self, store))
        return self._fit(store, search.split, choice.best, runs)

    def _fit(self, store: Store, split: Split, best: CV, runs: Runs) -> dict[str, Trained]:
        given = store[self.features]
        dataset = given.with_views(split.views)
        procedure = Procedure(
            dataset, self.ensemble, best.class_weight, self.threshold, self.positive
        )
        settings = {
            "class_weight": best.class_weight,
            "approximate": best.spec.learner.solver == "features",
            "learner": best.spec.learner.name,
        }
        models = fit_final_models(
            procedure, runs, split.folds, split.preparation, given, **settings
        )
        unprepared = given[split.train]
        # An estimator's bins may have no names, and its model is never given to `evaluate`.
        membership = Membership.of(unprepared) if unprepared.bins else None
        models = {suffix: replace(each, membership=membership) for suffix, each in models.items()}
        if self.panel:
            runs = {PANEL: store[self.panel]}
            panel = fit_final_models(
                procedure, runs, split.folds, split.preparation, given, **settings
            )
            small = on_its_panel(panel[""])
            models[".panel"] = replace(small, membership=Membership.of(unprepared, small.bins))
        whole = store[self.features]  # a fixed test part also gives a model the names of bins
        return {suffix: with_rare_parts(model, whole) for suffix, model in models.items()}

    def write(self, file: h5py.File, store: Store) -> None:
        """The entry is itself a model file, which holds the training samples that it needs."""
        models = self.compute(store)
        write_values(file, {"model": models.pop(""), "others": models})

    def read(self, path: Path) -> dict[str, Trained]:
        values = hdf5.load(path, self.stage)
        return {"": values["model"], **values["others"]}


class Insight(Selection[tuple[results.Insight, results.Importance | None]]):
    """A map of the samples under the winner's distance, their near twins, and the top bins."""

    with_bins: bool = True  # false where `Importance` finds them

    def compute(self, store: Store) -> tuple[results.Insight, results.Importance | None]:
        from hilbertian.evaluation.interpretation.insight import examine

        choice = self.choose(store)
        search = choice.best.search(store)
        folds = search.split.folds
        seen = examine(search.spec, search.gram, search.samples, folds, store.threads)
        bins = self.important_bins(store, choice.runs) if self.with_bins else None
        return results.Insight(*seen), bins


class Importance(Selection[results.Importance]):
    """The bins that carry the signal that the winner or the ensemble found."""

    def compute(self, store: Store) -> results.Importance:
        return self.important_bins(store, self.choose(store).runs)
