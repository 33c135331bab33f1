from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hilbertian.learning.kernel_machine import kernel_values
from hilbertian.learning.svm.kernel import kernels
from hilbertian.learning.svm.machine import fit_machine
from hilbertian.learning.svm.residuals import subtract_rows


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("gamma", [None, 2.0])
@pytest.mark.parametrize("penalty", [0.01, 1.0, 1e4])
def test_decisions_on_new_samples_equal_those_of_svc(
    problem, svc_decisions, classes, gamma, penalty
):
    squared, truth = problem(classes=classes)
    train, test = np.arange(110), np.arange(110, 150)
    machine = fit_machine(squared[:110, :110].copy(), truth[train], penalty, gamma, scale=0.7)
    expected = svc_decisions(squared, truth, train, test, penalty, gamma, scale=0.7)
    assert machine.unconverged == 0
    assert machine.coefficients.any(axis=0).all()
    assert_allclose(machine.decide(squared[110:, machine.support]), expected, atol=1e-4)


def test_threads_change_no_bit(problem):
    squared, truth = problem(400, classes=5)
    one, two = (fit_machine(squared, truth, 10.0, 1.0, threads=threads) for threads in (1, 2))
    assert_array_equal(one.coefficients, two.coefficients)
    assert_array_equal(one.intercepts, two.intercepts)


@given(
    samples=st.integers(2, 90),
    exponent=st.integers(-3, 4),
    gamma=st.sampled_from([None, 0.01, 1.0, 1e3]),
    definite=st.booleans(),
    seed=st.integers(0, 10**6),
)
@example(samples=29, exponent=4, gamma=None, definite=True, seed=1996)  # SMO crawls below 1e-4
def test_the_solution_meets_the_optimality_conditions(samples, exponent, gamma, definite, seed):
    """With twins, weights of 0, and distances that no Hilbert space has."""
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 4, (samples, 3))
    squared = (
        abs(points[:, None] - points).sum(axis=2) / 9 if definite else rng.random((samples,) * 2)
    )
    squared = (np.tril(squared, -1) + np.tril(squared, -1).T).astype(np.float32)
    truth = np.r_[0, 1, rng.integers(0, 2, samples - 2)]
    weights = np.r_[1, 1, rng.integers(0, 3, samples - 2)] * 1.0
    machine = fit_machine(squared, truth, 10.0**exponent, gamma, sample_weight=weights)

    signs, bounds = 2 * truth - 1, 10.0**exponent * weights
    alpha = np.zeros(samples)
    alpha[machine.support] = machine.coefficients[1] * signs[machine.support]
    margins = signs * machine.decide(squared[:, machine.support])[:, 1]
    assert machine.unconverged == 0
    assert ((alpha >= 0) & (alpha <= bounds)).all()
    assert abs(alpha @ signs) < 1e-8 * alpha.sum()
    slack = 1e-5 if exponent < 2 else 1e-3  # rounding in K counts C times
    assert (margins[alpha < bounds] > 1 - slack).all()
    assert (margins[alpha > 0] < 1 + slack).all()


def one_kernel(squared, gamma, stored_rows):
    with ThreadPoolExecutor(1) as pool:
        (kernel,) = kernels(squared, [gamma], 1.0, stored_rows * squared[0].nbytes, pool)
    return kernel


@pytest.mark.parametrize("gamma", [1e-6, 1.0, 1e30])
def test_the_compiled_kernel_is_numpys_to_the_last_bit_but_one(gamma):
    squared = np.append(0, np.geomspace(1e-20, 200, 300**2 - 1)).astype(np.float32).reshape(300, -1)
    kernel = one_kernel(squared, gamma, stored_rows=300)
    assert_allclose(kernel.stored, kernel_values(squared, gamma, 1.0), rtol=2.0**-22)


@given(folds=st.integers(1, 5), rows=st.integers(1, 30), seed=st.integers(0, 10**6))
def test_subtracting_rows_is_a_matrix_product(folds, rows, seed):
    rng = np.random.default_rng(seed)
    squared = rng.random((70, 70), np.float32)
    kernel = one_kernel(squared, None, stored_rows=35)
    members = np.sort(rng.permutation(70)[:rows]).astype(np.uint32)
    change = rng.normal(size=(folds, rows)) * (rng.random((folds, rows)) < 0.4)
    residual = rng.normal(size=(folds, 70))
    expected = residual + change @ squared[members]
    old = rng.normal(size=(folds, 70))
    new = old.copy()
    new[:, members] += change
    subtract_rows(residual, new, old, kernel)
    assert_allclose(residual, expected, atol=1e-13)


def test_distances_that_are_not_numbers_are_refused(problem):
    squared, truth = problem()
    squared[3, 5] = squared[5, 3] = np.nan
    with pytest.raises(ValueError, match="finite"):
        fit_machine(squared, truth, 1.0, None)
