"""How well the saved model predicts, and how it compares with the baselines and other methods."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TypeVar

import numpy as np

from hilbertian.evaluation import checks, ranking
from hilbertian.evaluation.answers import (
    Answer,
    answer_baseline,
    answer_covariates,
    answer_signal,
    answer_views,
)
from hilbertian.evaluation.checks.added import Added, added_signal, with_effect
from hilbertian.evaluation.checks.confounders import Confounder, confounders
from hilbertian.evaluation.checks.finding import Finding
from hilbertian.evaluation.interpretation.exchange import codes_of
from hilbertian.evaluation.interpretation.mistakes import Mistake, Twins, near_twins, worst_mistakes
from hilbertian.evaluation.keys import (
    COVARIATES_ALONE,
    MAJORITY,
    SELECTED,
    WITH_COVARIATES,
    BaselineKey,
    Key,
    NamedKey,
    ViewKey,
)
from hilbertian.evaluation.measures import MEASURES, QUOTED
from hilbertian.evaluation.results import DatasetResults, Method, Signal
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

_Key = TypeVar("_Key", bound=Key)


@dataclass(frozen=True)
class MethodResult:
    """One method's figures. All but `splits` are means over the repeats."""

    cv_error: float
    cv_loss: float
    test: Estimate  # the loss that `scoring` names
    difference: Difference  # from the reference, whose own p-values are NaN
    splits: list[tuple[float, ...]]  # as `split_figures` gives them


@dataclass(frozen=True)
class Cohort:
    """The saved model's figures on one held-out cohort."""

    name: str
    samples: int
    estimates: dict[str, Estimate]  # by measure


@dataclass(frozen=True)
class Comparison:
    """The statistics of one data set. It is small and can be cached: it holds no scores."""

    winner: Method  # the lowest mean CV loss
    reference: Key  # what `methods` are tested against: the winner, or SELECTED
    methods: dict[Key, MethodResult]  # and baselines, in the config's order
    selected: Estimate  # the loss that `scoring` names
    baselines: dict[BaselineKey, Difference]  # from SELECTED, adjusted over the baselines alone
    measure: str  # the one to quote
    headlines: dict[Key, Estimate]  # that measure, for SELECTED and each method
    estimates: dict[NamedKey, dict[str, Estimate]]  # by measure
    cohorts: list[Cohort]
    signal: Signal | None
    others: dict[NamedKey, Difference]  # each of `DatasetResults.others`, from SELECTED
    panels: dict[int, dict[str, Estimate]]  # by size and measure
    confounders: list[Confounder]
    added: Added | None  # to the covariates
    mistakes: list[Mistake]  # the worst of SELECTED
    twins: Twins | None
    answers: list[Answer] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def is_defined(self) -> bool:
        """False where no test set has the two labels that an AUC or an R² needs."""
        return not np.isnan(self.headlines[SELECTED].value)

    @property
    def views(self) -> dict[ViewKey, Difference]:
        """Each view alone, as its difference from SELECTED."""
        return {key: test for key, test in self.others.items() if isinstance(key, ViewKey)}


Check = Callable[[DatasetResults, Comparison], Iterable[Finding]]
"""A function named `check_…` in any module of `evaluation/checks/`."""

Compared = Sequence[tuple[DatasetResults, Comparison]]
"""Each data set of a run, with its statistics."""


def compare_all(datasets: Sequence[DatasetResults]) -> Compared:
    """Pair each data set's results with its statistics."""
    return [(results, compare(results)) for results in datasets]


def compare(results: DatasetResults) -> Comparison:
    """Compute all the statistics of a data set, answer its questions and run every check."""
    comparison = _statistics(results)
    comparison = replace(comparison, answers=list(_answers(results, comparison)))
    findings = [finding for check in all_checks() for finding in check(results, comparison)]
    return replace(comparison, findings=findings)


def all_checks() -> Iterator[Check]:
    """Find the checks by their names, so that a new one needs no registering."""
    for entry in pkgutil.iter_modules(checks.__path__, f"{checks.__name__}."):
        for name, function in inspect.getmembers(import_module(entry.name), inspect.isfunction):
            if name.startswith("check_") and function.__module__ == entry.name:
                yield function


def _statistics(results: DatasetResults) -> Comparison:
    dataset, runs, scoring = results.dataset, results.evaluations, results.scoring
    measure = QUOTED.get(scoring, scoring)
    selected = results.table()
    tables = {key: results.table(key) for key in runs}
    others = {key: results.table(key) for key in results.others if key not in runs}

    cv_losses = {key: float(np.mean([run.cv_loss for run in runs[key]])) for key in runs}
    winner = ranking.winner({method: cv_losses[method] for method in results.methods})
    against_selected = {key: difference(tables[key], selected, scoring) for key in runs}
    baselines = _adjusted(
        {key: test for key, test in against_selected.items() if isinstance(key, BaselineKey)}
    )
    differences: dict[Key, Difference]
    if results.ensemble:
        members = _adjusted({method: against_selected[method] for method in results.methods})
        differences = dict([*baselines.items(), *members.items()])
    else:
        differences = _against_winner(tables, winner, against_selected, scoring)

    named: dict[NamedKey, Scored] = {SELECTED: selected}
    named.update((baseline, tables[baseline]) for baseline in baselines)
    named.update(others)
    headlines: dict[Key, Estimate] = {SELECTED: estimate(selected, measure)}
    headlines.update((key, estimate(table, measure)) for key, table in tables.items())
    added = None
    if WITH_COVARIATES in others:
        cohorts = None if dataset.cohorts is None else codes_of(dataset.cohorts)
        terms = dataset.terms()
        added = with_effect(added_signal(selected, cohorts, terms), selected, terms)

    return Comparison(
        winner=winner,
        reference=SELECTED if results.ensemble else winner,
        methods={
            key: MethodResult(
                cv_error=float(np.mean([run.cv_error for run in runs[key]])),
                cv_loss=cv_losses[key],
                test=interval(table, MEASURES[scoring].loss(table)),
                difference=differences[key],
                splits=[split_figures(split, scoring) for split in table.splits],
            )
            for key, table in tables.items()
        },
        selected=interval(selected, MEASURES[scoring].loss(selected)),
        baselines=baselines,
        measure=measure,
        headlines=headlines,
        estimates={key: estimates(table) for key, table in named.items()},
        cohorts=[
            Cohort(name, len(split), estimates(split))
            for name, split in zip(selected.cohorts, selected.splits, strict=False)
        ],
        signal=results.signal,
        others={key: difference(table, selected, scoring) for key, table in others.items()},
        panels={size: estimates(results.table_of(panel)) for size, panel in results.panels.items()},
        confounders=confounders(dataset, selected, results.signal, results.not_confounders)
        if results.signal
        else [],
        added=added,
        mistakes=worst_mistakes(selected),
        twins=near_twins(selected, results.insight.twin, scoring) if results.insight else None,
    )


def _answers(results: DatasetResults, comparison: Comparison) -> Iterator[Answer]:
    """Answer each question that these statistics allow."""
    if comparison.signal:
        yield answer_signal(comparison.signal)
    if comparison.is_defined:
        for baseline, test in comparison.baselines.items():
            if baseline not in (MAJORITY, COVARIATES_ALONE):  # each has a question of its own
                yield answer_baseline(baseline, test, comparison.signal)

    measure = covariates_measure(results)
    both = comparison.estimates.get(WITH_COVARIATES, {}).get(measure)
    alone = comparison.estimates.get(COVARIATES_ALONE, {}).get(measure)
    if comparison.added and both and alone:
        lowers_loss = (both.value < alone.value) != MEASURES[measure].higher_is_better
        yield answer_covariates(comparison.added, lowers_loss, comparison.signal)

    if comparison.views and comparison.is_defined:
        yield answer_views(comparison.views.values(), comparison.signal)


def covariates_measure(results: DatasetResults) -> str:
    """Return the measure in which the measurements must add to the covariates."""
    return results.task.measures.covariates


def _adjusted(family: Mapping[_Key, Difference]) -> dict[_Key, Difference]:
    """Apply Holm's adjustment over a family of tests."""
    adjusted = holm([test.p_adjusted for test in family.values()]).tolist()
    return {m: replace(family[m], p_adjusted=p) for m, p in zip(family, adjusted, strict=True)}


def _against_winner(
    tables: Mapping[Key, Scored],
    winner: Method,
    against_selected: Mapping[Key, Difference],
    scoring: str,
) -> dict[Key, Difference]:
    """Test each method against the overall winner.

    One repeat trains on another's test samples, so the overall winner was chosen partly for its
    luck on them. Each repeat's own winner was not, so a difference counts only if it holds against
    those winners too.
    """
    tests = {m: difference(tables[m], tables[winner], scoring) for m in tables if m != winner}
    guarded = {
        method: replace(test, p_adjusted=max(test.p_value, against_selected[method].p_value))
        for method, test in tests.items()
    }
    return {winner: Difference(0.0, np.nan, np.nan)} | _adjusted(guarded)


def split_figures(split: Scored, scoring: str) -> tuple[float, ...]:
    """Return one split's error (or else its `scoring`), balanced error, macro F1 and AUC."""
    if not split.task.has_classes:
        return MEASURES[scoring].loss(split).value, np.nan, np.nan, np.nan
    error, balanced = (MEASURES[name].loss(split).value for name in ("error", "balanced_error"))
    has_auc = len(split.classes) == 2 or scoring == "roc_auc"
    # Macro F1 is over the classes that occur, as a label or as a prediction.
    occurrences = np.bincount(np.concatenate([split.y, split.predicted]))
    hits = np.bincount(split.y[split.y == split.predicted], minlength=len(occurrences))
    f1 = float(np.mean(2 * hits[occurrences > 0] / occurrences[occurrences > 0]))
    return error, balanced, f1, 1 - MEASURES["roc_auc"].loss(split).value if has_auc else np.nan
