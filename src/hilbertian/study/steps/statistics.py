"""The last steps of a study: testing for signal, and combining and judging all the runs."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from hilbertian import __version__
from hilbertian.cache.keys import digest
from hilbertian.config.protocol import Protocol
from hilbertian.encoders.base import encode
from hilbertian.evaluation import results
from hilbertian.evaluation.keys import (
    LARGEST_PANEL,
    SELECTED,
    WITH_COVARIATES,
    BaselineKey,
    Key,
    NamedKey,
)
from hilbertian.evaluation.markers.table import Markers
from hilbertian.evaluation.results import DatasetResults, Selected, check_classes, positive_class
from hilbertian.installation import PACKAGE
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import PANEL, Method
from hilbertian.learning.training import MAIN
from hilbertian.model.trained import Trained, TrainingRun
from hilbertian.study.step import Step, Store
from hilbertian.study.steps.data import Features, Similarity, Splits, with_structure
from hilbertian.study.steps.models import Importance, Insight, Model
from hilbertian.study.steps.searches import CV, Baseline

if TYPE_CHECKING:
    from hilbertian.evaluation.comparison import Comparison


class Signal(Step[tuple[results.Signal, Markers]]):
    """The test for signal and those of the markers, which share their terms and subjects.

    It needs none of the searches.
    """

    features: Features
    splits: Splits  # for its preparation
    distances: tuple[tuple[Distance, Similarity | None], ...]  # which learn nothing from labels
    not_confounders: tuple[str, ...]
    seed: int

    def compute(self, store: Store) -> tuple[results.Signal, Markers]:
        from hilbertian.evaluation.markers.populations import find_populations
        from hilbertian.evaluation.markers.search import find_markers
        from hilbertian.evaluation.signal.answer import SignalTest

        dataset = self.splits.prepared(store)
        test = SignalTest(
            dataset,
            dataset.target,
            [with_structure(*each, store) for each in self.distances],
            not_confounders=self.not_confounders,
            duplicates=self.splits.duplicates,
            finds_subjects=self.features.source.finds_subjects,
            seed=self.seed,
            threads=store.threads,
        )
        # Points are tested by their populations' shares, which take the place of the centres'.
        encoders: Any = store[self.splits].preparation.encoders
        populations, shares = {}, {}
        for name, view in store[self.features].given_views().items():
            if view.plan.declared_kind.is_point_set:
                *guards, codebook = encoders[name]
                sets = encode(guards, view.values)
                populations[name], shares[name] = find_populations(
                    dataset, sets, view.bins, codebook
                )
        names = {view: [each.name for each in found] for view, found in populations.items()}
        markers = find_markers(dataset.with_views(shares), test.adjustment(), names)
        return test.answer(), replace(markers, populations=populations)


class Association(Step[list[results.Association]]):
    """PERMANOVA for each distance that learns nothing from the labels."""

    features: Features
    splits: Splits  # for its preparation
    distances: dict[Method, tuple[Distance, Similarity | None]]
    seed: int

    def compute(self, store: Store) -> list[results.Association]:
        from hilbertian.evaluation.interpretation.association import associations

        distances = {name: with_structure(*each, store) for name, each in self.distances.items()}
        dataset = self.splits.prepared(store)
        return associations(dataset, distances, self.seed, store.threads)


@dataclass(frozen=True)
class Combination:
    """What comes of combining the methods' runs. Each list has an item for each repeat."""

    selected: list[Selected]
    others: dict[NamedKey, list[Selected]]
    panels: dict[int, list[Selected]]
    offsets: dict[Method, list[Any]]  # each method's own threshold
    duplicates: int


@cache
def _fingerprint_of_checks() -> str:
    modules = sorted((PACKAGE / "evaluation/checks").glob("*.py"))
    return digest([module.read_text(encoding="utf-8") for module in modules])


class Statistics(Step[tuple[Combination, "Comparison"]]):
    """Every estimate, test and check. All the other steps of a study lead to this one."""

    features: Features
    splits: tuple[Splits, ...]
    candidates: dict[Method, tuple[CV, ...]]  # each on every repeat
    baselines: dict[BaselineKey, tuple[Baseline, ...]]
    panels: dict[int, tuple[CV, ...]]  # by size
    model: Model
    insight: Insight
    importance: Importance | None
    signal: Signal
    association: Association | None
    protocol: Protocol
    positive: str | None
    not_confounders: tuple[str, ...]
    # It is quick, so any release and any change to a check has it computed again.
    release: str = __version__
    checks: str = field(default_factory=_fingerprint_of_checks)

    def compute(self, store: Store) -> tuple[Combination, "Comparison"]:
        from hilbertian.evaluation.comparison import compare

        check_classes(store[self.features], self.positive, self.protocol.threshold)
        combination = self._combine(store)
        return combination, compare(self._gather(store, combination, name=""))

    def load(self, store: Store, name: str) -> tuple[DatasetResults, "Comparison"]:
        """Return all that the tables and the report show of the data set, under that name."""
        combination, comparison = store[self]
        results = self._gather(store, combination, name)
        return replace(results, models=self.saved_models(store, name)), comparison

    def saved_models(self, store: Store, name: str) -> dict[str, Trained]:
        """Return the models by file suffix, each with its own figures from this run."""
        (_, comparison), source = store[self], self.features.source
        keys = {"": SELECTED, "+covariates": WITH_COVARIATES, ".panel": LARGEST_PANEL}
        models = {}
        for suffix, model in store[self.model].items():
            estimates = comparison.estimates[keys[suffix]]
            run = TrainingRun(
                dataset=name,
                estimates={
                    key: [each.value, each.low, each.high] for key, each in estimates.items()
                },
                held_out="cohorts" if comparison.cohorts else "samples",
                chose_classes=source.classes is not None or source.min_class_size > 1,
                finds_subjects=source.finds_subjects,
                not_confounders=list(self.not_confounders),
                merged={label: name for name, labels in source.merged for label in labels},
            )
            models[suffix] = replace(model, run=run)
        return models

    def _combine(self, store: Store) -> Combination:
        from hilbertian.evaluation.procedure import Procedure
        from hilbertian.evaluation.splits import first_copies

        dataset, protocol = store[self.features], self.protocol
        procedure = Procedure(
            dataset, protocol.ensemble, protocol.class_weight, protocol.threshold, self.positive
        )
        selected = []
        others, panels, offsets = defaultdict(list), defaultdict(list), defaultdict(list)
        for repeat, splits in enumerate(self.splits):
            folds = store[splits].folds
            runs = {method: store[cvs[repeat]] for method, cvs in self.candidates.items()}
            selected.append(procedure.select(runs, folds))
            for name, other in procedure.others(runs, selected[-1], folds).items():
                others[name].append(other)
            for method, run in runs.items():  # so that all errors are at a like threshold
                offsets[method].append(procedure.offsets(run.held_out, folds))
            for size, cvs in self.panels.items():
                panels[size].append(procedure.select({PANEL: store[cvs[repeat]]}, folds))
        if panels:
            others[LARGEST_PANEL] = panels[max(panels)]
        duplicates = len(dataset.ids) - len(set(first_copies(dataset.identifying_values)))
        return Combination(selected, dict(others), dict(panels), dict(offsets), duplicates)

    def _gather(self, store: Store, combination: Combination, name: str) -> DatasetResults:
        protocol, dataset, models = self.protocol, store[self.features], store[self.model]
        evaluations: dict[Key, list[results.Evaluation]] = {
            method: [
                replace(store[cv], offsets=offsets)
                for cv, offsets in zip(cvs, combination.offsets[method], strict=True)
            ]
            for method, cvs in self.candidates.items()
        }
        for baseline, steps in self.baselines.items():
            evaluations[baseline] = [store[step] for step in steps]
        first = {method: cvs[0] for method, cvs in self.candidates.items()}
        grams = {
            (method.similarity, method.metric): cv.gram
            for method, cv in first.items()
            if cv.gram and method.view == MAIN
        }
        tests = {pair: store[gram].schoenberg for pair, gram in grams.items()}
        noted = (step for cv in first.values() for step in (cv, cv.similarity) if step)
        notes = [*dataset.notes, *(note for step in noted for note in store.record(step).warnings)]
        insight, top_bins = store[self.insight]
        signal, markers = store[self.signal]
        sought = positive_class(dataset.target, self.positive)
        if sought and sought[0] not in markers.outputs:
            markers = markers.for_other_class()
        encoders: Any = store[self.signal.splits].preparation.encoders
        centres = {
            name: encoders[name][-1].names(view.bins)
            for name, view in dataset.given_views().items()
            if view.plan.declared_kind.is_point_set
        }
        learners = [spec.learner for spec in protocol.methods.values()]
        folds, depths = [], []
        for splits in self.splits:
            folds.append(store[splits].folds)
            depths.append(store[splits].preparation.depths)
        return DatasetResults(
            name=name,
            format=self.features.source.format,
            dataset=replace(dataset, notes=tuple(dict.fromkeys(notes))),
            scoring=protocol.scoring,
            class_weight=protocol.class_weight,
            approximate=any(learner.solver == "features" for learner in learners),
            outer_folds=protocol.outer_folds,
            folds=np.array(folds),
            duplicates=combination.duplicates,
            evaluations=evaluations,
            distance_seconds={pair: store.record(gram).seconds for pair, gram in grams.items()},
            schoenberg={pair: test for pair, test in tests.items() if test},
            insight=insight,
            selected=combination.selected,
            members=models[""].settings["members"],
            learners=list(dict.fromkeys(learner.name for learner in learners)),
            ensemble=protocol.ensemble,
            min_prevalence=protocol.min_prevalence,
            positive=self.positive,
            importance=store[self.importance] if self.importance else top_bins,
            centres=centres,
            lists_importance=protocol.importance,
            signal=signal,
            markers=markers,
            associations=store[self.association] if self.association else [],
            threshold=protocol.threshold,
            not_confounders=self.not_confounders,
            others=combination.others,
            panels=combination.panels,
            depths=depths,
            keeps_depth=protocol.keeps_depth,
            source=self.features.source,
            models=models,
        )
