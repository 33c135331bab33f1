"""How well the saved model predicts, and how it compares with the baselines and other methods."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hilbertian.evaluation import ranking
from hilbertian.evaluation.measures import MEASURES, QUOTED
from hilbertian.evaluation.results import TEST, DatasetResults, Evaluation, Method, Selected
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.statistics import (
    Difference,
    Estimate,
    difference,
    estimate,
    estimates,
    holm,
    interval,
)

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

    tables: dict[Method, Scored]  # for SELECTED and each method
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
    runs, scoring, selected = results.evaluations, results.scoring, scored(results)
    tables = {method: scored(results, runs[method]) for method in runs}
    cv_losses = {method: float(np.mean([run.cv_loss for run in runs[method]])) for method in runs}
    winner = ranking.winner(cv_losses)
    against_selected = {method: difference(tables[method], selected, scoring) for method in runs}
    baselines = _adjusted({m: test for m, test in against_selected.items() if m.is_baseline})
    if results.ensemble:
        others = {m: test for m, test in against_selected.items() if not m.is_baseline}
        differences = baselines | _adjusted(others)
    else:
        differences = _against_winner(tables, winner, against_selected, scoring)

    tables[SELECTED], measure = selected, QUOTED.get(scoring, scoring)
    losses = {m: interval(table, MEASURES[scoring].loss(table)) for m, table in tables.items()}
    signal = None
    if MAJORITY in baselines:
        signal = measure, baselines[MAJORITY]
        if measure == "error" and np.bincount(results.y).max() >= _SKEWED * len(results.y):
            by_rank = difference(tables[MAJORITY], selected, "roc_auc")
            signal = signal if np.isnan(by_rank.value) else ("roc_auc", by_rank)
    return Comparison(
        tables=tables,
        winner=winner,
        reference=SELECTED if results.ensemble else winner,
        methods={
            method: MethodResult(
                cv_error=float(np.mean([run.cv_error for run in runs[method]])),
                cv_loss=cv_losses[method],
                weight=float(np.mean([s.weights.get(method, 0) for s in results.selected])),
                test=losses[method],
                difference=differences[method],
            )
            for method in runs
        },
        selected=losses[SELECTED],
        baselines=baselines,
        measure=measure,
        headlines={method: estimate(tables[method], measure) for method in (SELECTED, *runs)},
        estimates={method: estimates(tables[method]) for method in (SELECTED, *baselines)},
        cohorts=[
            Cohort(name, len(split), estimates(split))
            for name, split in zip(selected.cohorts, selected.splits, strict=False)
        ],
        signal=signal,
    )


def scored(results: DatasetResults, runs: Sequence[Evaluation | Selected] = ()) -> Scored:
    """The table of a method's answers in each repeat: by default, those of SELECTED."""
    runs, dataset, classes = runs or results.selected, results.dataset, results.classes.tolist()
    is_test, positive = results.folds == TEST, positive_class(results)
    probabilities = [run.probabilities for run in runs if run.probabilities is not None]
    return Scored.of(
        results.y,
        is_test,
        np.concatenate([run.decision for run in runs]),
        probabilities=np.concatenate(probabilities) if len(probabilities) == len(runs) else None,
        ids=dataset.ids,
        classes=classes,
        positive=classes.index(positive[0]) if positive else 1,
        groups=None if dataset.groups is None else np.unique_inverse(dataset.groups)[1],
        cohorts=[dataset.cohorts[tested.argmax()] for tested in is_test] if dataset.cohorts else (),
    )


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


def _adjusted(family: Mapping[Method, Difference]) -> dict[Method, Difference]:
    adjusted = holm([test.p_adjusted for test in family.values()]).tolist()
    return {m: replace(family[m], p_adjusted=p) for m, p in zip(family, adjusted, strict=True)}


def _against_winner(
    tables: Mapping[Method, Scored],
    winner: Method,
    against_selected: Mapping[Method, Difference],
    scoring: str,
) -> dict[Method, Difference]:
    """One repeat trains on another's test samples, so the overall winner was chosen partly for its
    luck on them. Each repeat's own winner was not, so a difference counts only if it holds against
    those winners too."""
    tests = {m: difference(tables[m], tables[winner], scoring) for m in tables if m != winner}
    guarded = {
        method: replace(test, p_adjusted=max(test.p_value, against_selected[method].p_value))
        for method, test in tests.items()
    }
    return {winner: Difference(0.0, np.nan, np.nan)} | _adjusted(guarded)
