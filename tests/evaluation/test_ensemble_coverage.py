"""Coverage and false findings for the real ensemble, on simulated counts.

The saved model's true figures are measured on many new samples. One baseline is the same ensemble
on a second table with as much signal, and one is guessing. Run with `-s` to see the rates.
"""

import os
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from hilbertian import HilbertianClassifier
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.statistics import difference, estimate

STUDIES = int(os.environ.get("HILBERTIAN_STUDIES", 0))
SAMPLES, BINS = 100, 40


def counts(rng, y, signal):
    """Log-normal abundances, from common to rare. Every fifth bin differs between the classes."""
    shift = np.outer(y, signal * (np.arange(BINS) % 5 == 2))
    abundances = rng.lognormal(np.linspace(2, -3, BINS) + shift)
    return rng.multinomial(500, abundances / abundances.sum(axis=1, keepdims=True))


def held_out(X, y, is_test):
    chances = [
        HilbertianClassifier("counts").fit(X[~tested], y[~tested]).predict_proba(X[tested])
        for tested in is_test
    ]
    return Scored.of(y, is_test, np.concatenate(chances))


def study(rng, signal):
    """Whether the error's and the AUC's intervals missed, and each baseline was told apart."""
    y, new_y = rng.integers(2, size=SAMPLES), np.arange(2000) % 2
    is_test = y.argsort(kind="stable").argsort() % 5 == np.arange(5)[:, None]
    X = counts(rng, y, signal)
    chances = HilbertianClassifier("counts").fit(X, y).predict_proba(counts(rng, new_y, signal))
    truths = {
        "error": np.mean(chances.argmax(axis=1) != new_y),
        "roc_auc": roc_auc_score(new_y, chances[:, 1]),
    }
    ours = held_out(X, y, is_test)
    if signal:
        theirs = held_out(counts(rng, y, signal), y, is_test)
    else:
        theirs = replace(ours, decision=np.tile(np.bincount(y) / len(y), (len(y), 1)))
    misses, findings = [], []
    for measure, truth in truths.items():
        found = estimate(ours, measure)
        misses.append(not found.low <= truth <= found.high)
        findings.append(difference(ours, theirs, measure).p_value < 0.05)
    return [*misses, *findings, truths["error"]]


@pytest.mark.slow
@pytest.mark.parametrize("signal", [0, 0.7] if STUDIES else [0])
def test_the_ensembles_intervals_cover_and_its_tests_keep_their_level(signal):
    rng, studies = np.random.default_rng(0), STUDIES or 4
    *events, error = np.sum([study(rng, signal) for _ in range(studies)], axis=0).tolist()
    print(f"\nsignal {signal}; true error {error / studies:.2f}; of {studies}: {events}", end="")
    assert (stats.binom.sf(np.array(events) - 1, studies, [0.07, 0.07, 0.05, 0.05]) > 0.001).all()
