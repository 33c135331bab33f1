"""The recommended protocol's intervals and tests, on simulated studies with a known truth.

The model is ridge regression on Gaussian features, so its true error, AUC and R² have closed
forms. One baseline has other features with as much signal, and one has half as much. Run with
`-s` to see the rates, and with HILBERTIAN_STUDIES for all the settings of docs/statistics.md.
"""

import os
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from scipy import special, stats

from hilbertian.evaluation.comparison import compare
from hilbertian.evaluation.keys import SELECTED, BaselineKey
from hilbertian.evaluation.measures import MEASURES
from hilbertian.evaluation.results import TEST, DatasetResults, Evaluation, Method, Selected
from hilbertian.evaluation.statistics import wilson
from hilbertian.readers.samples import Samples

STUDIES = int(os.environ.get("HILBERTIAN_STUDIES", 40))
MODEL = Method("plain", "js", "direct")
EQUAL, WEAKER = BaselineKey("equal"), BaselineKey("weaker")


@dataclass(frozen=True)
class Setting:
    n: int = 150
    features: int = 30
    signal: float = 1.0  # the slope of the first feature on the targets
    repeats: int = 0  # none: 5 outer folds
    group_size: int = 1
    minority: float = 0.5
    cohort_spread: float | None = None  # of the signal, over 5 cohorts
    new_cohorts: bool = False  # the truth is the mean over all such cohorts, which is not promised


SETTINGS = {
    "5 outer folds": Setting(),
    "no signal": Setting(signal=0),
    "3 repeats": Setting(repeats=3),
    "groups of 5": Setting(group_size=5),
}
if "HILBERTIAN_STUDIES" in os.environ:
    SETTINGS |= {
        "60 samples": Setting(n=60),
        "300 features": Setting(features=300, signal=1.5),
        "strong signal": Setting(signal=1.7),
        "classes 1:4": Setting(minority=0.2),
        "one split": Setting(repeats=1),
        "10 repeats": Setting(repeats=10),
        "5 like cohorts": Setting(n=300, cohort_spread=0),
        "5 unlike cohorts": Setting(n=300, cohort_spread=0.3),
        "new cohorts": Setting(n=300, cohort_spread=0.3, new_cohorts=True),
    }


def ridge(features, targets, penalty):
    centre, mean = features.mean(axis=0), targets.mean()
    centred = features - centre
    dual = np.linalg.solve(centred @ centred.T + penalty * np.eye(len(centred)), targets - mean)
    return centred.T @ dual, mean - centre @ centred.T @ dual


class Classification:
    name, scoring = "classification", "roc_auc"

    def draw(self, rng, setting, noise):
        """The labels, the targets of the ridge, and the strata."""
        y = (rng.random(len(noise) // setting.group_size) < setting.minority).astype(int)
        y = y.repeat(setting.group_size)
        return y, 2.0 * y - 1, y

    def answers(self, scores):
        return (scores > 0).astype(int), np.column_stack([-scores, scores])

    def truth(self, weights, offset, signal, setting):
        margins = (signal * weights[0] + np.array([offset, -offset])) / np.linalg.norm(weights)
        return {
            "error": special.ndtr(-margins) @ [setting.minority, 1 - setting.minority],
            "roc_auc": special.ndtr(margins.sum() / np.sqrt(2)),
        }


class Regression:
    name, scoring = "regression", "mse"

    def draw(self, rng, setting, noise):
        return noise, noise, np.zeros(len(noise))

    def answers(self, scores):
        return scores, scores[:, None]

    def truth(self, weights, offset, signal, setting):
        return {"r2": 1 - (1 - signal * weights[0]) ** 2 - weights @ weights - offset**2}


TASKS = {"classification": Classification(), "regression": Regression()}


def held_out(rng, setting, strata):
    """Splits × samples. Fifths are stratified, and keep groups whole."""

    def fifths():
        units = strata[:: setting.group_size]
        places = np.lexsort((rng.random(len(units)), units)).argsort()
        return (places % 5).repeat(setting.group_size)

    if setting.repeats:
        return np.array([fifths() == 0 for _ in range(setting.repeats)])
    return fifths() == np.arange(5)[:, None]


def study(rng, task, setting):
    """One data set's results, and the saved model's true measures."""
    groups = np.arange(setting.n) // setting.group_size

    def noise(*shape):
        """Half of it is common to a group."""
        own, common = rng.normal(size=(2, setting.n, *shape))
        return (own + common[groups]) / np.sqrt(2)

    y, targets, strata = task.draw(rng, setting, noise())
    is_test, signals = held_out(rng, setting, strata), np.full(5, setting.signal)
    signals = signals * rng.normal(1, setting.cohort_spread or 0, 5)
    signal = signals[is_test.argmax(axis=0) % 5]
    evaluations, penalty = {}, setting.features / max(setting.signal, 0.3) ** 2
    for method, share in ((WEAKER, 0.5), (EQUAL, 1), (MODEL, 1)):
        features = noise(setting.features)
        features[:, 0] += share * signal * targets
        evaluations[method] = []
        for tested in is_test:
            weights, offset = ridge(features[~tested], targets[~tested], penalty)
            answers = task.answers(features[tested] @ weights + offset)
            evaluations[method].append(
                Evaluation(None, None, np.zeros((1, 1)), (0, 0), 1, 1, answers[1], 0, 0)
            )
    if len(is_test) > 1:  # one split's interval is about the model that was tested
        weights, offset = ridge(features, targets, penalty)
    if setting.new_cohorts:
        quantiles = special.ndtri(np.linspace(0.01, 0.99, 50))
        signals = setting.signal * (1 + setting.cohort_spread * quantiles)
    truths = [task.truth(weights, offset, signal, setting) for signal in signals]

    dataset = Samples(
        *(None, range(len(y)), [], None, y.astype(str)),
        groups=groups if setting.group_size > 1 else None,
        task=task.name,
        cohorts=None if setting.cohort_spread is None else is_test.argmax(axis=0).tolist(),
    )
    results = DatasetResults(
        *("simulated", "npz", dataset, task.scoring, None, False, not setting.repeats),
        *(np.where(is_test, TEST, 0), 0, evaluations, {}, {}, None),
        selected=[Selected({}, run.decision, None, None) for run in evaluations[MODEL]],
        ensemble=True,
    )
    return results, {name: np.mean([truth[name] for truth in truths]) for name in truths[0]}


def plain_width(results, measure, value):
    """That of Wilson's interval, or of the t interval of independent samples or groups."""
    tested = results.table()
    units, count = tested.units, len(set(tested.units))
    if tested.groups is None and measure == "error":
        return np.ptp(wilson(value, count))
    loss = MEASURES[measure].loss(tested)
    variance = (np.bincount(units, loss.influence) ** 2).sum() * count / (count - 1)
    return 2 * special.stdtrit(count - 1, 0.975) * np.sqrt(variance)


@dataclass(frozen=True)
class Rates:
    coverage: dict  # by measure
    width: dict  # over the plain width
    false_findings: float
    power: float


@cache
def simulate(task, name):
    rng, rows, tests = np.random.default_rng(0), {}, []
    for _ in range(STUDIES):
        results, truths = study(rng, TASKS[task], SETTINGS[name])
        comparison = compare(results)
        for measure, truth in truths.items():
            found = comparison.estimates[SELECTED][measure]
            plain = plain_width(results, measure, found.value)
            row = found.low <= truth <= found.high, found.high - found.low, plain
            rows.setdefault(measure, []).append(row)
        equal, weaker = comparison.baselines[EQUAL], comparison.baselines[WEAKER]
        tests.append((equal.p_value < 0.05, weaker.p_value < 0.05 and weaker.value > 0))
    means = {measure: np.mean(found, axis=0).tolist() for measure, found in rows.items()}
    rates = Rates(
        {measure: round(covered, 3) for measure, (covered, _, _) in means.items()},
        {measure: round(width / plain, 2) for measure, (_, width, plain) in means.items()},
        *np.mean(tests, axis=0).tolist(),
    )
    print(f"\n{task}; {name}; of {STUDIES}: {rates}", end="")
    return rates


def is_within(level, rates):
    """Whether a true rate of `level` would give so many more often than once in a thousand runs,
    in each setting and in all together."""
    counts = [(rate * STUDIES, STUDIES) for rate in rates]
    counts.append(np.sum(counts, axis=0))
    return all(stats.binom.sf(round(count) - 1, n, level) > 0.001 for count, n in counts)


MEASURED = [("classification", "error"), ("classification", "roc_auc"), ("regression", "r2")]


@pytest.mark.parametrize(("task", "measure"), MEASURED)
def test_intervals_cover_the_saved_models_true_figure(task, measure):
    promised = [name for name, setting in SETTINGS.items() if not setting.new_cohorts]
    assert is_within(0.07, [1 - simulate(task, name).coverage[measure] for name in promised])


@pytest.mark.parametrize(("task", "measure"), MEASURED)
@pytest.mark.parametrize("name", ["5 outer folds", "3 repeats", "groups of 5"])
def test_intervals_are_narrow(task, measure, name):
    assert simulate(task, name).width[measure] <= 1.5


@pytest.mark.parametrize("task", TASKS)
def test_an_equally_good_baseline_is_seldom_told_apart(task):
    assert is_within(0.05, [simulate(task, name).false_findings for name in SETTINGS])


@pytest.mark.parametrize("task", TASKS)
def test_a_weaker_baseline_is_mostly_told_apart(task):
    assert simulate(task, "5 outer folds").power > 0.5
