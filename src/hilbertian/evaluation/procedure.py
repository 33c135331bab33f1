"""From the methods' searches on one split, to answers: the same for each test and for the model."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hilbertian.encoders.covariates import Design
from hilbertian.encoders.depth import depths_of
from hilbertian.evaluation.keys import (
    COVARIATES_ALONE,
    DEPTH_ALONE,
    MAJORITY,
    WITH_COVARIATES,
    NamedKey,
    ViewKey,
)
from hilbertian.evaluation.ranking import Runs, select
from hilbertian.evaluation.results import (
    TEST,
    Evaluation,
    Selected,
    positive_class,
    training_of,
)
from hilbertian.learning.method import Method
from hilbertian.learning.settings import ClassWeight
from hilbertian.learning.stacking import Stack
from hilbertian.learning.threshold import Threshold
from hilbertian.learning.training import ALL, Indices, Training
from hilbertian.model.intervals import margin_of
from hilbertian.readers.samples import Samples


@dataclass(frozen=True)
class Procedure:
    """Each step learns from the training part of the `folds` that it is given, and no more."""

    dataset: Samples
    ensemble: bool
    class_weight: ClassWeight
    threshold: Threshold
    positive: str | None

    @cached_property
    def training(self) -> Training:
        return training_of(self.dataset, self.class_weight)

    def select(self, runs: Runs, folds: Indices) -> Selected:
        return self._with_answer_rules(select(runs, self.training, folds, self.ensemble), folds)

    def with_covariates(self, selected: Selected, folds: Indices) -> tuple[Stack, Selected]:
        return self._stacked(self.dataset.design, self.dataset.covariate_cells, selected, folds)

    def others(self, runs: Runs, selected: Selected, folds: Indices) -> dict[NamedKey, Selected]:
        """Return what is set beside `selected`: each view, the covariates, depth and a guess."""
        others: dict[NamedKey, Selected] = {}
        by_view: dict[str, dict[Method, Evaluation]] = defaultdict(dict)
        for method, run in runs.items():
            by_view[method.view.partition("/")[0]][method] = run
        for view, view_runs in by_view.items():
            if view != ALL and len(by_view) > 1:
                others[ViewKey(view)] = self.select(view_runs, folds)
        blind = replace(selected, decision=0 * selected.decision, held_out=0 * selected.held_out)
        if self.dataset.covariates:
            others[WITH_COVARIATES] = self.with_covariates(selected, folds)[1]
            others[COVARIATES_ALONE] = self.with_covariates(blind, folds)[1]
        if self._depths is not None:
            others[DEPTH_ALONE] = self._stacked(Design(), self._depths, blind, folds)[1]
        others[MAJORITY] = self._guess(blind, folds)
        return others

    @cached_property
    def _depths(self) -> Any:
        """Return the logarithm of each view's depths as text, or None unless some vary."""
        views = list(self.dataset.given_views().values())
        logs = [np.log(depths_of(view.values)) for view in views if view.traits.has_depth]
        logs = [each for each in logs if len(set(each[np.isfinite(each)])) > 1]
        return np.where(np.isfinite(logs), np.round(logs, 4).astype(str), "").T if logs else None

    def _guess(self, blind: Selected, folds: Indices) -> Selected:
        task = self.training.task[np.flatnonzero(folds != TEST)]
        decision = blind.decision + task.guess()
        return Selected({}, decision, decision if task.has_classes else None, blind.held_out)

    def _stacked(
        self, design: Design, cells: Any, selected: Selected, folds: Indices
    ) -> tuple[Stack, Selected]:
        train, test, task = np.flatnonzero(folds != TEST), folds == TEST, self.training.task
        factors = self.training.penalty_factors(train)[train]
        stack = Stack.fit(design, cells[train], selected.held_out, task[train], factors)
        decision, held_out = (
            stack(cells[test], selected.decision),
            stack(cells[train], selected.held_out),
        )
        stacked = Selected(selected.ensemble, decision, task.probabilities(decision), held_out)
        return stack, self._with_answer_rules(stacked, folds)

    def offsets(self, held_out: Any, folds: Indices) -> Any:
        task = self.training.task
        positive, _ = positive_class(task, self.positive) or (1, "")
        return self.threshold.offsets(held_out, task[np.flatnonzero(folds != TEST)], positive)

    def _with_answer_rules(self, selected: Selected, folds: Indices) -> Selected:
        """Add what the held-out decisions settle: a threshold, or the margin of an interval."""
        selected = replace(selected, offsets=self.offsets(selected.held_out, folds))
        task, train, groups = self.training.task, folds != TEST, self.dataset.groups
        if not task.has_intervals:
            return selected
        residuals = task.y[train] - task.predict(selected.held_out)
        subjects = None if groups is None else np.array(groups)[train]
        return replace(selected, margin=margin_of(residuals, subjects))
