"""The additive solver against kernel ridge, and its table against the kernel machine."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from hilbertian.config.methods import encoders_of
from hilbertian.learning.additive import ridge
from hilbertian.learning.additive.machine import as_additive
from hilbertian.learning.distance import Distance
from hilbertian.learning.linear.conjugate_gradients import shifted_solutions
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.settings import Grid, Learner
from hilbertian.learning.tasks import Classification, Regression
from hilbertian.learning.training import Training

DISTANCES = [
    ("tv", "quantile", "none"),
    ("tv", "quantile", "relevance"),
    ("aitchison", "proportion", "none"),
    ("hellinger", "proportion", "idf"),
    ("euclidean", "quantile", "none"),
]


@pytest.mark.parametrize("outputs", [0, 2, 3])
@pytest.mark.parametrize("names", DISTANCES, ids=" ".join)
def test_both_solvers_and_the_table_give_one_function(counts, monkeypatch, names, outputs):
    monkeypatch.setattr(ridge, "_TOLERANCE", 1e-9)
    X, y = counts(90, outputs or 3)
    task = Classification.of(y[:60]) if outputs else Regression.of(y[:60])
    training, new = Training({"main": csr_array(1.0 * X[:60])}, task), {"main": csr_array(1.0 * X)}
    distance = Distance(names[0], encoders=encoders_of(*names[1:]))
    exact, quick = (
        MethodSpec(distance, Learner("ridge", solver, "mean", "squared"), Grid([3.0]))
        .backend(training, 1)
        .fit(3.0, None)
        for solver in ("exact", "additive")
    )
    table = as_additive(exact)
    assert (exact.holds_samples, table.holds_samples, quick.holds_samples) == (True, False, False)
    for member in (table, quick):
        np.testing.assert_allclose(member.decide(new), exact.decide(new), atol=2e-4)
        terms = member.machine.contributions(member.distance.measures(new)[[70]])
        np.testing.assert_allclose(terms.sum(0) + member.machine.baseline, member.decide(new)[70])


@pytest.mark.parametrize("classes", [2, 3])
def test_threads_change_no_bit_and_tasks_only_the_last(monkeypatch, classes):
    y = np.arange(2000) % classes
    X = np.random.default_rng(0).poisson(3 + np.eye(6)[y])
    training = Training({"main": csr_array(1.0 * X)}, Classification.of(y))
    distance = Distance("tv", encoders=encoders_of("quantile"))
    spec = MethodSpec(distance, Learner("ridge", "additive", "mean", "squared"), Grid([3.0]))
    monkeypatch.setattr(ridge, "_TOLERANCE", 1e-9)
    whole = spec.backend(training, 1).fit(3.0, None).machine.curves
    monkeypatch.setattr(ridge, "_TASK", 1)
    one, two = (spec.backend(training, n).fit(3.0, None).machine.curves for n in (1, 2))
    np.testing.assert_array_equal(one, two)
    np.testing.assert_allclose(one, whole, atol=1e-6)


@given(st.integers(0, 1000), st.lists(st.floats(0.1, 100), min_size=1, max_size=4))
def test_one_run_of_conjugate_gradients_solves_every_shift(seed, shifts):
    rng = np.random.default_rng(seed)
    root, sides = rng.normal(size=(20, 12)), rng.normal(size=(20, 3)) * [1, 1e6, 0]
    A = root @ root.T
    solutions, converged = shifted_solutions(A.__matmul__, sides, shifts, 1e-3)
    assert converged
    for x, shift in zip(solutions, shifts, strict=True):
        left = np.linalg.norm(A @ x + shift * x - sides, axis=0)
        assert (left <= 1.1e-3 * np.linalg.norm(sides, axis=0)).all()
