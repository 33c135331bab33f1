"""Which method wins on a data set, which cannot be told apart from it, and the error to quote."""

from dataclasses import dataclass

import numpy as np

from hilbertian.evaluation.ranking import winner
from hilbertian.evaluation.results import TEST, DatasetResults, Evaluation, Method
from hilbertian.evaluation.statistics import (
    LEVEL,
    Estimate,
    HeldOut,
    Mistakes,
    estimate,
    holm,
    p_value,
)


@dataclass(frozen=True)
class Standing:
    """A method beside its data set's winner. The winner's own p-values are NaN."""

    cv_error: float
    test: Estimate
    difference: float  # its test error less the winner's
    p_value: float
    p_adjusted: float

    @property
    def differs(self) -> bool:
        return self.p_adjusted < LEVEL


@dataclass(frozen=True)
class Comparison:
    """The methods of one data set. Errors are means over the repeats, measured by `scoring`."""

    winner: Method
    standings: dict[Method, Standing]  # in the config's order
    repeat_winners: list[Method]
    selected: Estimate  # the test error of each repeat's own winner: the one to quote


def compare(results: DatasetResults) -> Comparison:
    """Choose the winner by CV error, and test every other method against it."""
    parts, y = held_out(results), results.y
    mistakes: dict[Method, list[Mistakes]] = {
        method: [run.predicted != y[part.samples] for run, part in zip(runs, parts, strict=True)]
        for method, runs in results.evaluations.items()
    }
    cv_errors = {m: [run.cv_error for run in runs] for m, runs in results.evaluations.items()}
    mean_cv_errors = {method: float(np.mean(errors)) for method, errors in cv_errors.items()}
    best = winner(mean_cv_errors)

    # One repeat trains on another's test samples, so the overall winner was chosen partly for its
    # luck on them. Each repeat's own winner was not: it gives the error to quote, and a
    # difference counts only if it holds against those winners too.
    repeat_winners = [
        winner({method: errors[repeat] for method, errors in cv_errors.items()})
        for repeat in range(len(parts))
    ]
    selected = [mistakes[method][repeat] for repeat, method in enumerate(repeat_winners)]
    raw = {m: p_value(parts, mistakes[m], mistakes[best]) for m in mistakes if m != best}
    guarded = list(raw.values())
    if set(repeat_winners) != {best}:
        guarded = [max(p, p_value(parts, mistakes[m], selected)) for m, p in raw.items()]
    adjusted = dict(zip(raw, holm(guarded).tolist(), strict=True))

    tests = {method: estimate(parts, wrong) for method, wrong in mistakes.items()}
    standings = {
        method: Standing(
            cv_error=mean_cv_errors[method],
            test=test,
            difference=test.error - tests[best].error,
            p_value=raw.get(method, np.nan),
            p_adjusted=adjusted.get(method, np.nan),
        )
        for method, test in tests.items()
    }
    return Comparison(best, standings, repeat_winners, estimate(parts, selected))


def held_out(results: DatasetResults) -> list[HeldOut]:
    """The test part of each repeat."""
    y, names = results.y, results.dataset.groups
    strata = y if results.scoring == "balanced_error" else np.zeros_like(y)
    groups = None if names is None else np.unique(names, return_inverse=True)[1]
    parts = []
    for folds in results.folds:
        test = np.flatnonzero(folds == TEST)
        test_groups = None if groups is None else groups[test]
        parts.append(HeldOut(test, strata[test], test_groups, len(folds) - len(test)))
    return parts


def falling_edges(evaluation: Evaluation) -> list[tuple[str, str]]:
    """The edges of the grid where the chosen point lies with the CV error still falling.

    Each is a key of the config's `grid`, and `smallest` or `largest`.
    """
    edges = []
    for axis, key in enumerate(("C", "lambda_factor")):
        # The other parameter is free, so a ridge that only runs along the edge does not count.
        profile = evaluation.cv_errors.min(axis=1 - axis)
        if len(profile) == 1:
            continue
        for end, at, inside in (("smallest", 0, 1), ("largest", len(profile) - 1, -2)):
            if evaluation.chosen[axis] == at and profile[at] < profile[inside] - 1e-12:
                edges.append((key, end))
    return edges
