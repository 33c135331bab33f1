"""The test of added value, where the taxa reflect a covariate and perhaps the label too.

The model is ridge regression on log proportions, really trained in five outer folds. Run with `-s`
to see the rates, and with HILBERTIAN_STUDIES for more studies.
"""

import os

import numpy as np
import pytest
from scipy import special, stats

from hilbertian.encoders.covariates import Design
from hilbertian.evaluation.checks.added import added_signal
from hilbertian.evaluation.scored import Scored
from hilbertian.learning.tasks import Regression

STUDIES = int(os.environ.get("HILBERTIAN_STUDIES", 50))
SAMPLES, TAXA = 150, 30


# Each design gives the covariate's cells, its effects on the label and on the taxa, and the groups.


def age(rng):
    years = rng.normal(size=SAMPLES)
    return years, 2 * years, years, None


def age_that_bends(rng):
    years = rng.normal(size=SAMPLES)
    return years, 2 * years.clip(0) ** 2 - 1, 2 * years.clip(0), None


def age_that_levels_off(rng):
    years = rng.normal(size=SAMPLES)
    return years, 3 * np.tanh(2 * years), 2 * np.tanh(2 * years), None


def sixteen_runs(rng):
    run, effects = rng.integers(16, size=SAMPLES), rng.normal(size=16)
    return np.char.add("run ", run.astype(str)), 2 * effects[run], effects[run], None


def age_of_patients_with_three_visits(rng):
    patient = np.arange(SAMPLES) // 3
    years = rng.normal(size=SAMPLES)[patient]
    return years, 2 * years, years, patient


def findings(design, numeric, effect=0.0, adjusts=True):
    rng, count = np.random.default_rng(0), 0
    for _ in range(STUDIES):
        cells, on_label, on_taxa, groups = design(rng)
        units = np.arange(SAMPLES) if groups is None else groups
        y = on_label + special.logit(rng.random(SAMPLES))[units]
        y = y if numeric else (y > 0).astype(int)
        own, shared = rng.normal(size=(2, SAMPLES, TAXA))
        logs = (own + shared[units]) / np.sqrt(2)
        logs[:, :8] += on_taxa[:, None]
        logs[:, 8:16] += effect * stats.zscore(y)[:, None]
        X = np.log(rng.poisson(20 * np.exp(logs)) + 0.5)
        X -= X.mean(axis=1, keepdims=True)
        is_test, scores = units % 5 == np.arange(5)[:, None], []
        for tested in is_test:
            train = X[~tested] - X[~tested].mean(axis=0)
            weights = np.linalg.solve(train.T @ train + 50 * np.eye(TAXA), train.T @ y[~tested])
            scores.append(X[tested] @ weights)
        decision = np.outer(np.concatenate(scores), [1] if numeric else [-1, 1])
        target = {"task": Regression} if numeric else {"classes": "ab"}
        table = Scored.of(y, is_test, decision, groups=groups, **target)
        cells = cells.astype(str)[:, None]
        terms = Design().fit(cells).transform(cells).toarray() if adjusts else None
        count += added_signal(table, None, terms).p_value < 0.05
    return count


@pytest.mark.parametrize("numeric", [False, True], ids=["classes", "numbers"])
@pytest.mark.parametrize(
    "design",
    [age, age_that_bends, age_that_levels_off, sixteen_runs, age_of_patients_with_three_visits],
)
def test_taxa_that_only_reflect_a_covariate_add_nothing(design, numeric):
    false, true = findings(design, numeric), findings(design, numeric, effect=0.7)
    print(f"\n{design.__name__}: level {false / STUDIES:.1%}, power {true / STUDIES:.0%}")
    assert false <= stats.binom.isf(0.001, STUDIES, 0.05)
    assert true >= 0.7 * STUDIES


def test_those_taxa_do_predict_the_label_where_the_covariate_is_not_known():
    assert findings(age, numeric=False, adjusts=False) > 0.9 * STUDIES


def test_a_label_that_its_levels_fix_cannot_be_tested():
    y = np.arange(40) % 2
    table = Scored.of(y, np.ones((1, 40)), np.eye(2)[y], classes="ab")
    assert added_signal(table).p_value < 0.001
    assert added_signal(table, levels=y).p_value == 1
