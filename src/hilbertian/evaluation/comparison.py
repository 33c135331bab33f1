"""How well the saved model predicts, and how it compares with the baselines and other methods."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from hilbertian.evaluation import ranking
from hilbertian.evaluation.checks.added import Added, added_signal
from hilbertian.evaluation.checks.confounders import Confounder, confounders
from hilbertian.evaluation.interpretation.exchange import codes_of
from hilbertian.evaluation.keys import (
    MAJORITY,
    SELECTED,
    WITH_COVARIATES,
    BaselineKey,
    Key,
    NamedKey,
)
from hilbertian.evaluation.measures import MEASURES, QUOTED
from hilbertian.evaluation.results import DatasetResults, Method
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
from hilbertian.readers.samples import Samples

# With a commonest class of this share, guessing makes so few mistakes that the error has no power.
_SKEWED = 0.75

_Key = TypeVar("_Key", bound=Key)


@dataclass(frozen=True)
class MethodResult:
    """Means over the repeats."""

    cv_error: float
    cv_loss: float
    test: Estimate  # the loss that `scoring` names
    difference: Difference  # from the reference, whose own p-values are NaN
    splits: list[tuple[float, ...]]  # as `split_figures` gives them


@dataclass(frozen=True)
class Cohort:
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
    signal: tuple[str, Difference] | None  # a measure, and MAJORITY's loss in it less SELECTED's
    others: dict[NamedKey, Difference]  # each of `DatasetResults.others`, from SELECTED
    panels: dict[int, dict[str, Estimate]]  # by size and measure
    confounders: list[Confounder]
    added: Added | None  # to the covariates

    @property
    def is_defined(self) -> bool:
        """False where no test set has the two labels that an AUC or an R² needs."""
        return not np.isnan(self.headlines[SELECTED].value)

    @property
    def may_lack_signal(self) -> bool:
        """Whether it was tested against guessing, and not found to be better on its own merits."""
        if self.signal is None or not self.is_defined:
            return False
        is_better = self.signal[1].is_significant and self.signal[1].value > 0
        return not is_better or any(each.blocks for each in self.confounders)


Compared = Sequence[tuple[DatasetResults, Comparison]]
"""Each data set of a run, with its statistics."""


def compare_all(datasets: Sequence[DatasetResults]) -> Compared:
    """Pair each data set's results with its statistics."""
    return [(results, compare(results)) for results in datasets]


def compare(results: DatasetResults) -> Comparison:
    """Compute all the statistics of a data set, and judge them."""
    runs, scoring, selected = results.evaluations, results.scoring, results.table()
    tables: dict[Key, Scored] = {key: results.table(key) for key in runs}
    cv_losses: dict[Key, float] = {
        key: float(np.mean([run.cv_loss for run in runs[key]])) for key in runs
    }
    winner = ranking.winner({method: cv_losses[method] for method in results.methods})
    against_selected: dict[Key, Difference] = {
        method: difference(tables[method], selected, scoring) for method in runs
    }
    baselines = _adjusted(
        {m: test for m, test in against_selected.items() if isinstance(m, BaselineKey)}
    )
    if results.ensemble:
        others = {m: test for m, test in against_selected.items() if isinstance(m, Method)}
        differences: dict[Key, Difference] = dict([*baselines.items(), *_adjusted(others).items()])
    else:
        differences = _against_winner(tables, winner, against_selected, scoring)

    tables[SELECTED], measure = selected, QUOTED.get(scoring, scoring)
    losses = {m: interval(table, MEASURES[scoring].loss(table)) for m, table in tables.items()}
    further = {method: results.table(method) for method in results.others if method not in runs}
    tables.update(further.items())
    dataset = results.dataset
    named: list[NamedKey] = [SELECTED, *baselines, *further]
    return Comparison(
        winner=winner,
        reference=SELECTED if results.ensemble else winner,
        methods={
            method: MethodResult(
                cv_error=float(np.mean([run.cv_error for run in runs[method]])),
                cv_loss=cv_losses[method],
                test=losses[method],
                difference=differences[method],
                splits=[split_figures(split, scoring) for split in tables[method].splits],
            )
            for method in runs
        },
        selected=losses[SELECTED],
        baselines=baselines,
        measure=measure,
        headlines={method: estimate(tables[method], measure) for method in (SELECTED, *runs)},
        estimates={key: estimates(tables[key]) for key in named},
        cohorts=[
            Cohort(name, len(split), estimates(split))
            for name, split in zip(selected.cohorts, selected.splits, strict=False)
        ],
        signal=signal(selected, tables[MAJORITY], scoring) if MAJORITY in tables else None,
        others={method: difference(table, selected, scoring) for method, table in further.items()},
        panels={size: estimates(results.table_of(runs)) for size, runs in results.panels.items()},
        confounders=confounders(dataset, selected, results.not_confounders),
        added=added_signal(selected, _cohorts(dataset), dataset.terms())
        if WITH_COVARIATES in tables
        else None,
    )


def signal(model: Scored, guess: Scored, scoring: str) -> tuple[str, Difference]:
    """A measure, and how much worse guessing is in it.

    Few groups can make the guess itself unlucky, so the scores must also go with the label.
    """
    name = QUOTED.get(scoring, scoring)
    found = name, difference(guess, model, scoring)
    if name == "error" and np.bincount(model.y).max() >= _SKEWED * len(model):
        by_rank = difference(guess, model, "roc_auc")
        found = found if np.isnan(by_rank.value) else ("roc_auc", by_rank)
    p_value = max(found[1].p_value, added_signal(model).p_value if found[1].value > 0 else 0)
    return found[0], Difference(found[1].value, p_value, p_value)


def _cohorts(dataset: Samples) -> Any:
    return None if dataset.cohorts is None else codes_of(dataset.cohorts)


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
    """One repeat trains on another's test samples, so the overall winner was chosen partly for its
    luck on them. Each repeat's own winner was not, so a difference counts only if it holds against
    those winners too."""
    tests = {m: difference(tables[m], tables[winner], scoring) for m in tables if m != winner}
    guarded = {
        method: replace(test, p_adjusted=max(test.p_value, against_selected[method].p_value))
        for method, test in tests.items()
    }
    return {winner: Difference(0.0, np.nan, np.nan)} | _adjusted(guarded)


def split_figures(split: Scored, scoring: str) -> tuple[float, ...]:
    """Return one split's error (in regression, squared), balanced error, macro F1 and AUC."""
    if not split.classes:
        return MEASURES["mse"].loss(split).value, np.nan, np.nan, np.nan
    error, balanced = (MEASURES[name].loss(split).value for name in ("error", "balanced_error"))
    has_auc = len(split.classes) == 2 or scoring == "roc_auc"
    # Macro F1 is over the classes that occur, as a label or as a prediction.
    occurrences = np.bincount(np.concatenate([split.y, split.predicted]))
    hits = np.bincount(split.y[split.y == split.predicted], minlength=len(occurrences))
    f1 = float(np.mean(2 * hits[occurrences > 0] / occurrences[occurrences > 0]))
    return error, balanced, f1, 1 - MEASURES["roc_auc"].loss(split).value if has_auc else np.nan
