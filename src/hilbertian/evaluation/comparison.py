"""How well the saved model predicts, and how it compares with the baselines and other methods."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from hilbertian.evaluation import estimates, ranking, statistics
from hilbertian.evaluation.measures import MEASURES, QUOTED, REPORTED, Loss, Predictions, pool
from hilbertian.evaluation.results import TEST, DatasetResults, Evaluation, Method, Selected
from hilbertian.evaluation.statistics import LEVEL, Estimate, Mistakes, OuterSplit
from hilbertian.learning.scoring import ERROR_RATES

SELECTED = Method("plain", "selected", "none")
"""Stands for the saved model's procedure: the ensemble, or each repeat's own winner."""

MAJORITY = Method("plain", "majority", "none")

# With a commonest class of this share, guessing makes so few mistakes that the error has no power.
_SKEWED = 0.75
_CONTROL = re.compile(
    r"(?<![a-z])(controls?|ctrl?|healthy|normal|benign|negative|neg|unaffected|untreated|placebo"
    r"|wild.?type|no|not|non)(?![a-z])|^(non.*|h|hc|n|wt|ham|absent|false|0|0\.0|-|-1|-ve)$"
)


@dataclass(frozen=True)
class Difference:
    """A paired test of one method's loss less another's."""

    value: float
    p_value: float
    p_adjusted: float

    @property
    def is_significant(self) -> bool:
        return self.p_adjusted < LEVEL


@dataclass(frozen=True)
class MethodResult:
    """Means over the repeats."""

    cv_error: float
    cv_loss: float
    weight: float  # in the saved model's procedure
    test: Estimate  # the loss that `scoring` names
    difference: Difference  # from the reference, whose own p-values are NaN


@dataclass(frozen=True)
class Cohort:
    name: str
    samples: int
    estimates: dict[str, Estimate]  # by measure


@dataclass(frozen=True)
class Comparison:
    """The statistics of one data set."""

    winner: Method  # the lowest mean CV loss
    reference: Method  # what `methods` are tested against: the winner, or SELECTED
    methods: dict[Method, MethodResult]  # in the config's order
    selected: Estimate  # the loss that `scoring` names
    baselines: dict[Method, Difference]  # from SELECTED, adjusted over the baselines alone
    measure: str  # the one to quote
    headlines: dict[Method, Estimate]  # that measure, for SELECTED and each method
    estimates: dict[Method, dict[str, Estimate]]  # for SELECTED and each baseline, by measure
    cohorts: list[Cohort]
    signal: tuple[str, Difference] | None  # a measure, and MAJORITY's loss in it less SELECTED's

    @property
    def is_defined(self) -> bool:
        """False where no test set has the two labels that an AUC or an R² needs."""
        return not np.isnan(self.headlines[SELECTED].value)

    @property
    def may_lack_signal(self) -> bool:
        """Whether it was tested against guessing, and not found to be better."""
        if self.signal is None or not self.is_defined:
            return False
        return not (self.signal[1].is_significant and self.signal[1].value > 0)


def compare(results: DatasetResults) -> Comparison:
    runs = results.evaluations
    cv_losses = {method: float(np.mean([run.cv_loss for run in runs[method]])) for method in runs}
    winner = ranking.winner(cv_losses)
    scorer = _Scorer(results, range(len(results.folds)))
    baselines = scorer.differences([m for m in runs if m.is_baseline], SELECTED)

    if results.protocol == "recommended" or results.ensemble:
        reference = SELECTED
        differences = baselines | scorer.differences(
            [m for m in runs if m not in baselines], SELECTED
        )
    else:
        reference = winner
        differences = scorer.differences_from_winner(winner)

    methods = {
        method: MethodResult(
            cv_error=float(np.mean([run.cv_error for run in runs[method]])),
            cv_loss=cv_losses[method],
            weight=float(np.mean([s.weights.get(method, 0) for s in results.selected])),
            test=scorer.loss_interval(method, results.scoring),
            difference=differences[method],
        )
        for method in runs
    }
    cohorts = []
    if names := results.dataset.cohorts:
        for repeat, folds in enumerate(results.folds):
            tested = np.flatnonzero(folds == TEST)
            found = _Scorer(results, [repeat]).estimates(SELECTED)
            cohorts.append(Cohort(names[tested[0]], len(tested), found))
    measure = QUOTED.get(results.scoring, results.scoring)
    signal = None
    if MAJORITY in baselines:
        signal = measure, baselines[MAJORITY]
        if measure == "error" and np.bincount(results.y).max() >= _SKEWED * len(results.y):
            by_rank = scorer.difference(MAJORITY, SELECTED, "roc_auc")
            signal = signal if np.isnan(by_rank.value) else ("roc_auc", by_rank)
    return Comparison(
        winner=winner,
        reference=reference,
        methods=methods,
        selected=scorer.loss_interval(SELECTED, results.scoring),
        baselines=baselines,
        measure=measure,
        headlines={method: scorer.estimate(method, measure) for method in (SELECTED, *runs)},
        estimates={method: scorer.estimates(method) for method in (SELECTED, *baselines)},
        cohorts=cohorts,
        signal=signal,
    )


def predictions(results: DatasetResults) -> dict[Method, list[Predictions]]:
    """The answers of each method, and of SELECTED, in each repeat."""
    y, positive = results.y, positive_class(results)
    labels = [y[folds == TEST] for folds in results.folds]
    place = 1 if positive is None else results.classes.tolist().index(positive[0])
    answers: dict[Method, Sequence[Evaluation | Selected]] = dict(results.evaluations)
    answers[SELECTED] = results.selected
    return {
        method: [
            Predictions(tested, run.predicted, run.decision, run.probabilities, place)
            for tested, run in zip(labels, runs, strict=True)
        ]
        for method, runs in answers.items()
    }


def positive_class(results: DatasetResults) -> tuple[str, str] | None:
    """Of two classes, the one that the curves and average precision are about, and why."""
    if results.selected[0].decision.shape[1] != 2:
        return None
    if results.positive is not None:
        return results.positive, "as the config says"
    classes = results.classes.tolist()
    cases = [name for name in classes if not _CONTROL.search(name.strip().lower())]
    if len(cases) == 1:
        return cases[0], "since the other is named like a control"
    sizes = np.bincount(results.y)
    if sizes[0] != sizes[1]:
        return classes[sizes.argmin()], "since it is the rarer one"
    return classes[1], "since it is the last in sorted order"


class _Scorer:
    """Intervals and tests over some of a data set's repeats, by the formulas that suit them.

    Error rates on one split have exact formulas. Over several, the paper's protocol takes the
    corrected t. All else works from influence values.
    """

    def __init__(self, results: DatasetResults, repeats: Sequence[int]) -> None:
        self._results, dataset = results, results.dataset
        self._predictions = {
            method: [splits[repeat] for repeat in repeats]
            for method, splits in predictions(results).items()
        }
        self._design = estimates.Design(
            is_test=results.folds[list(repeats)] == TEST,
            groups=None if dataset.groups is None else np.unique_inverse(dataset.groups)[1],
            by_cohort=dataset.cohorts is not None,
        )
        self._is_one_split = len(repeats) == 1
        self._is_paper = results.protocol == "paper" and not self._design.by_cohort
        self._splits = {name: self._outer_splits(name) for name in ERROR_RATES}
        self._loss = cache(self._compute_loss)
        self.loss_interval = cache(self._compute_interval)

    def estimates(self, method: Method) -> dict[str, Estimate]:
        """Each measure of the task that is defined here."""
        found = {name: self.estimate(method, name) for name in REPORTED[self._results.dataset.task]}
        return {name: estimate for name, estimate in found.items() if not np.isnan(estimate.value)}

    def estimate(self, method: Method, measure: str) -> Estimate:
        loss = self.loss_interval(method, measure)
        if MEASURES[measure].higher_is_better:
            return Estimate(1 - loss.value, 1 - loss.high, 1 - loss.low)
        return loss

    def _compute_interval(self, method: Method, measure: str) -> Estimate:
        if measure in ERROR_RATES and (self._is_one_split or self._is_paper):
            return statistics.error_interval(self._splits[measure], self._mistakes(method))
        return estimates.interval(self._design, self._loss(method, measure))

    def difference(self, one: Method, other: Method, measure: str) -> Difference:
        """A test that stands alone, and so needs no adjustment."""
        losses = self._loss(one, measure), self._loss(other, measure)
        if np.isnan(value := losses[0].value - losses[1].value):
            return Difference(value, 1.0, 1.0)
        p_value = estimates.paired_test(self._design, *losses)
        return Difference(value, p_value, p_value)

    def differences(self, methods: Sequence[Method], reference: Method) -> dict[Method, Difference]:
        p_values = [self._test(method, reference, self._is_one_split) for method in methods]
        return self._adjusted(methods, reference, p_values, p_values)

    def differences_from_winner(self, winner: Method) -> dict[Method, Difference]:
        """One repeat trains on another's test samples, so the overall winner was chosen partly
        for its luck on them. Each repeat's own winner was not, so a difference counts only if it
        holds against those winners too."""
        others = [method for method in self._results.evaluations if method != winner]
        by_counts = self._is_one_split or self._is_paper
        guarded = p_values = [self._test(method, winner, by_counts) for method in others]
        if any(not selected.weights.get(winner) for selected in self._results.selected):
            guarded = list(map(max, p_values, (self._test(m, SELECTED, by_counts) for m in others)))
        own = Difference(0.0, np.nan, np.nan)
        return {winner: own} | self._adjusted(others, winner, p_values, guarded)

    def _adjusted(
        self,
        methods: Sequence[Method],
        reference: Method,
        p_values: Iterable[float],
        family: Sequence[float],
    ) -> dict[Method, Difference]:
        base = self.loss_interval(reference, self._results.scoring).value
        return {
            method: Difference(
                self.loss_interval(method, self._results.scoring).value - base, p, holm
            )
            for method, p, holm in zip(
                methods, p_values, statistics.holm(family).tolist(), strict=True
            )
        }

    def _test(self, one: Method, other: Method, by_counts: bool) -> float:
        scoring = self._results.scoring
        if scoring in ERROR_RATES and by_counts:
            splits = self._splits[scoring]
            return statistics.error_test(splits, self._mistakes(one), self._mistakes(other))
        losses = self._loss(one, scoring), self._loss(other, scoring)
        return estimates.paired_test(self._design, *losses)

    def _compute_loss(self, method: Method, measure: str) -> Loss:
        splits = self._predictions[method]
        if MEASURES[measure].is_pooled and not self._design.by_cohort:
            splits = [pool(splits)]
        return MEASURES[measure].loss(splits)

    def _mistakes(self, method: Method) -> list[Mistakes]:
        return [split.predicted != split.y for split in self._predictions[method]]

    def _outer_splits(self, measure: str) -> list[OuterSplit]:
        groups, splits = self._design.groups, []
        for is_test, tested in zip(self._design.is_test, self._predictions[SELECTED], strict=True):
            strata = tested.y if measure == "balanced_error" else np.zeros_like(tested.y)
            units = None if groups is None else groups[is_test]
            splits.append(OuterSplit(np.flatnonzero(is_test), strata, units, int((~is_test).sum())))
        return splits
