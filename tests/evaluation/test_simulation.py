"""The verdict's promises, checked on simulated studies in which the truth is known.

Each method is a nearest-centroid classifier on its own block of Gaussian features, really trained
and cross-validated. Blocks with the same signal make equally good methods, and a fitted
classifier's true error has a closed form. Run with `-s` to see the rates.
"""

import os
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from scipy import special, stats

from hilbertian.evaluation.comparison import compare
from hilbertian.evaluation.ranking import select
from hilbertian.evaluation.results import TEST, DatasetResults, Evaluation, Method
from hilbertian.evaluation.statistics import holm
from hilbertian.readers.samples import Samples

STUDIES = int(os.environ.get("HILBERTIAN_STUDIES", 30))
FEATURES, FOLDS = 4, 4
NO_GRID = np.array([np.nan])


@dataclass(frozen=True)
class Design:
    repeats: int = 1
    outer_folds: bool = False
    group_size: int = 1
    minority: float = 0.5  # a smaller share is scored by the balanced error
    signal: float = 1.0  # the best possible error is Φ(−signal)
    n: int = 300


ALL_DESIGNS = DESIGNS = {
    "one split": Design(),
    "2 repeats": Design(repeats=2),
    "5 repeats": Design(repeats=5),
    "10 repeats": Design(repeats=10),
    "5 outer folds": Design(repeats=5, outer_folds=True),
    "groups, one split": Design(group_size=5),
    "groups, 5 repeats": Design(repeats=5, group_size=5),
    "skewed, one split": Design(minority=0.2),
    "skewed, 5 repeats": Design(repeats=5, minority=0.2),
    "rare errors, one split": Design(signal=2.4),
    "rare errors, 5 repeats": Design(repeats=5, signal=2.4),
}
if "HILBERTIAN_STUDIES" not in os.environ:
    QUICK = "one split", "groups, one split", "5 outer folds", "skewed, 5 repeats"
    DESIGNS = {name: DESIGNS[name] for name in QUICK}


def split(rng, design, unit_truth):
    """Stratified folds of whole groups, repeats × samples, with a fifth of them to test."""
    folds = np.empty((design.repeats, len(unit_truth)), int)
    for repeat in range(design.repeats):
        if repeat == 0 or not design.outer_folds:
            order = np.lexsort((rng.random(len(unit_truth)), unit_truth))
        folds[repeat, order] = (np.arange(len(order)) + repeat) % (FOLDS + 1) + TEST
    return folds.repeat(design.group_size, axis=1)


def fit(features, truth):
    """Each method's hyperplane, midway between the class means."""
    zero, one = features[truth == 0].mean(axis=0), features[truth == 1].mean(axis=0)
    return one - zero, ((zero - one) * (zero + one)).sum(axis=-1) / 2


def predict(features, weights, offsets):
    return (np.einsum("smf,mf->sm", features, weights) + offsets > 0).astype(int)


def winners(evaluations):
    """Each repeat's own."""
    repeats = zip(*evaluations.values(), strict=True)
    return [
        select(dict(zip(evaluations, runs, strict=True)), None, None, False) for runs in repeats
    ]


def study(rng, design, signals, shuffled=False):
    """The comparison of one simulated data set, and the true error of the repeats' winners."""
    units = design.n // design.group_size
    unit_truth = (np.arange(units) < design.minority * units).astype(int)
    truth, signals = unit_truth.repeat(design.group_size), np.array(signals)
    # Half of the noise is common to a group.
    shape = (len(signals), FEATURES)
    common = rng.normal(size=(units, *shape)).repeat(design.group_size, axis=0)
    features = (common + rng.normal(size=(design.n, *shape))) / np.sqrt(2)
    source = rng.permutation(unit_truth).repeat(design.group_size) if shuffled else truth
    features[:, :, 0] += np.outer(2 * source - 1, signals)

    folds = split(rng, design, unit_truth)
    evaluations = {Method("plain", f"m{m}", "direct"): [] for m in range(len(signals))}
    true_errors = []
    for fold in folds:
        train, test = fold != TEST, fold == TEST
        wrong = np.zeros((design.n, len(signals)))
        for k in range(FOLDS):
            rest, held = train & (fold != k), fold == k
            answers = predict(features[held], *fit(features[rest], truth[rest]))
            wrong[held] = answers != truth[held, None]
        cv_errors = np.mean([wrong[train & (truth == c)].mean(axis=0) for c in (0, 1)], axis=0)
        weights, offsets = fit(features[train], truth[train])
        answers = predict(features[test], weights, offsets)
        for m, runs in enumerate(evaluations.values()):
            errors, decision = cv_errors[m].reshape(1, 1), answers[:, m, None] == [0, 1]
            runs.append(
                Evaluation(NO_GRID, NO_GRID, errors, (0, 0), np.nan, 1, 1.0 * decision, 0, 0)
            )
        margins = weights[:, 0] * signals + np.outer([-1, 1], offsets)
        true_errors.append(special.ndtr(-margins / np.linalg.norm(weights, axis=1)).mean(axis=0))

    groups = np.arange(design.n) // design.group_size if design.group_size > 1 else None
    results = DatasetResults(
        name="simulated",
        format="npz",
        dataset=Samples(None, range(design.n), [], None, truth.astype(str), groups=groups),
        scoring="error" if design.minority == 0.5 else "balanced_error",
        class_weight=None,
        approximate=False,
        outer_folds=design.outer_folds,
        folds=folds,
        duplicates=0,
        evaluations=evaluations,
        distance_seconds={},
        schoenberg={},
        insight=None,
        selected=winners(evaluations),
    )
    weights = [[chosen.weights.get(m, 0) for m in evaluations] for chosen in results.selected]
    true_error = np.sum(np.multiply(weights, true_errors)) / len(folds)
    return compare(results), 0.5 if shuffled else true_error


@dataclass(frozen=True)
class Counts:
    """In how many studies each thing happened."""

    declared: int  # some method was said to differ from the winner
    unguarded: int  # some would have been by Holm's adjustment of the p-values alone
    above: int  # the true error lay above the quoted interval
    below: int
    last_flagged: int  # the last method was said to be worse than the winner


@cache
def simulate(name, scenario):
    design, rng = ALL_DESIGNS[name], np.random.default_rng(0)
    signals = {
        "shuffled labels": [design.signal] * 18,
        "18 equal methods": [design.signal] * 18,
        "2 equal methods": [design.signal] * 2,
        "a useless method": [design.signal, design.signal, 0],
    }[scenario]
    events = []
    for _ in range(STUDIES):
        comparison, true_error = study(rng, design, signals, scenario == "shuffled labels")
        tests = [result.difference for result in comparison.methods.values()]
        events.append(
            (
                any(test.is_significant for test in tests),
                holm([s.p_value for s in tests if not np.isnan(s.p_value)]).min() < 0.05,
                true_error > comparison.selected.high,
                true_error < comparison.selected.low,
                tests[-1].is_significant and tests[-1].value > 0,
            )
        )
    counts = Counts(*np.sum(events, axis=0).tolist())
    print(f"\n{name}; {scenario}; of {STUDIES}: {counts}", end="")
    return counts


def is_within_level(count, studies):
    """Whether a rate of 5% would give so many more often than once in a thousand runs."""
    return stats.binom.sf(count - 1, studies, 0.05) > 0.001


NULLS = ("shuffled labels", "18 equal methods", "2 equal methods")
# One design has too few studies to expose a rate of 9%; a family of them has enough.
FAMILIES = {
    "one split": [name for name, design in DESIGNS.items() if design.repeats == 1],
    "repeats": [name for name, design in DESIGNS.items() if design.repeats > 1],
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("scenario", NULLS)
def test_false_alarms_keep_to_the_level(family, scenario):
    alarms = {name: simulate(name, scenario).declared for name in FAMILIES[family]}
    assert all(is_within_level(count, STUDIES) for count in alarms.values()), alarms
    assert is_within_level(sum(alarms.values()), STUDIES * len(alarms)), alarms


@pytest.mark.slow
def test_testing_against_the_overall_winner_alone_would_not():
    counts = simulate("10 repeats", "shuffled labels")
    assert counts.unguarded > max(0.05 * STUDIES, counts.declared)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("scenario", NULLS)
def test_the_quoted_interval_covers_the_true_error(family, scenario):
    misses = {}
    for name in FAMILIES[family]:
        counts = simulate(name, scenario)
        # With about one mistake expected, Wilson's lower limit is known to be too high too
        # often. That errs against the user's method, and docs/statistics.md gives the rate.
        is_wilsons_dip = name == "rare errors, one split" and scenario != "shuffled labels"
        misses[name] = counts.above + (0 if is_wilsons_dip else counts.below)
    assert all(is_within_level(count, STUDIES) for count in misses.values()), misses
    assert is_within_level(sum(misses.values()), STUDIES * len(misses)), misses


POWER = dict.fromkeys(["one split", "5 repeats", "10 repeats", "5 outer folds"], 0.8)
POWER |= dict.fromkeys(["groups, 5 repeats", "skewed, 5 repeats"], 0.5)


@pytest.mark.parametrize("name", [name for name in DESIGNS if name in POWER])
def test_a_clearly_worse_method_is_flagged(name):
    assert simulate(name, "a useless method").last_flagged >= POWER[name] * STUDIES
