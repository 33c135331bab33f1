import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbertian import AlphaBeta, check_hilbertian, squared_distances
from hilbertian.errors import InputError
from hilbertian.metrics.registry import resolve

PARAMETERS = [
    (1, 0.5),
    (1, 1),
    (2, 1),
    (2, 2),
    (1.049, 1),
    (1.051, 1),
    (1 + 1e-9, 1),
    (1, 1 - 1e-9),
    (7 + 1e-9, 7),
    (1000, 0.5),
    (1000, 999),
    (1000, 1000),
    (1000 + 1e-9, 1000),
    (1e12, 3),
    (math.inf, 0.5),
    (math.inf, 1),
    (math.inf, 1000),
    (1, -1),
    (3, -2.5),
    (1000, -1000),
    (math.inf, -1),
    (2, -math.inf),
]


@mpmath.workdps(80)
def textbook(alpha, beta, x, y):
    alpha, beta, x, y = map(mpmath.mpf, (alpha, beta, x, y))

    def mean(order):
        if order < 0 and not x * y:
            return 0
        return ((x**order + y**order) / 2) ** (1 / order)

    if x == y:
        return 0.0
    if mpmath.isinf(alpha):
        return float(abs(beta) * (max(x, y) - mean(beta)))
    if mpmath.isinf(beta):
        return float(alpha * (mean(alpha) - min(x, y)))
    if alpha == beta:
        shares = (mass**beta / (x**beta + y**beta) for mass in (x, y))
        return float(mean(beta) * sum(u * mpmath.log(2 * u) for u in shares if u))
    return float(abs(alpha * beta) / (alpha - beta) * (mean(alpha) - mean(beta)))


@pytest.mark.parametrize(("alpha", "beta"), PARAMETERS)
def test_the_formula_matches_mpmath(alpha, beta):
    ys = [0, 5e-324, 1e-200, *(0.3 / (1 + np.geomspace(1e-15, 1e20, 60)))]
    expected = [textbook(alpha, beta, 0.3, y) for y in ys]
    np.testing.assert_allclose(AlphaBeta(alpha, beta).scalar(0.3, ys), expected, rtol=1e-12)


@given(
    beta=st.floats(0.5, 1e4),
    excess=st.floats(-12, 4),
    x=st.floats(1e-12, 1),
    spread=st.floats(-12, 12),
)
def test_the_formula_matches_mpmath_for_any_parameters(beta, excess, x, spread):
    alpha, y = max(beta, 1) * (1 + 10**excess), x / (1 + 10**spread)
    expected = textbook(alpha, beta, x, y)
    assert AlphaBeta(alpha, beta).scalar(x, y) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(("alpha", "beta"), PARAMETERS)
def test_distances_match_mpmath_from_near_equal_rows_to_far_ones(alpha, beta):
    # Each row sums to 2^50, so scaling it to mass 1 is exact.
    shifts = np.append(0, np.geomspace(1, 2**48, 70).round())
    counts = np.column_stack([2**48 - shifts, 3 * 2**48 + shifts])
    P = counts / 2**50
    expected = [sum(textbook(alpha, beta, *pair) for pair in zip(P[0], p, strict=True)) for p in P]
    found = squared_distances(counts, metric=AlphaBeta(alpha, beta))[0]
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "alpha", "beta"), [("hellinger", 1, 0.5), ("js", 1, 1), ("tv", math.inf, 1)]
)
def test_the_named_members(name, alpha, beta):
    x = np.array([0, 1e-9, 0.1, 0.11, 1])
    expected = resolve(name).scalar(x[:, None], x)
    np.testing.assert_allclose(AlphaBeta(alpha, beta).scalar(x[:, None], x), expected, rtol=1e-12)


def test_the_parameters_may_be_swapped():
    assert AlphaBeta(0.5, 2) == AlphaBeta(2, 0.5)


def test_names():
    assert AlphaBeta(2, 1).name == "alpha2_beta1"
    assert AlphaBeta(math.inf, 0.5).name == "alphainf_beta0.5"
    assert AlphaBeta(1 + 1e-9, 1).name != AlphaBeta(1, 1).name


@pytest.mark.parametrize(
    "given",
    [
        (0.9, 0.5),
        (2, 0.4),
        (1, -0.9),
        (1, 0),
        (-1, -2),
        (math.inf, -math.inf),
        (math.inf, math.inf),
        (math.nan, 1),
        (2, math.nan),
        ("a", 1),
    ],
)
def test_parameters_outside_the_theorem_are_refused_with_the_range(given):
    with pytest.raises(InputError, match=r"must lie in \[1, inf\].*at least 0\.5"):
        AlphaBeta(*given)


@pytest.mark.parametrize(("alpha", "beta"), [pair for pair in PARAMETERS if pair[1] < 0])
def test_a_negative_beta_runs_on_the_engines_and_is_hilbertian(alpha, beta):
    random, metric = np.random.default_rng(0), AlphaBeta(alpha, beta)
    P = random.dirichlet([0.3] * 3, 150) * (random.random((150, 3)) < [0.8, 0.8, 1])
    P /= P.sum(axis=1, keepdims=True)
    found = squared_distances(P, metric=metric)
    np.testing.assert_allclose(found, metric.scalar(P[:, None], P).sum(axis=2), atol=1e-11)
    assert check_hilbertian(found).is_hilbertian
    assert resolve(metric.name) == resolve(metric.spec()) == metric


def test_one_and_minus_one_is_a_quarter_of_chi_square():
    np.testing.assert_allclose(
        4 * AlphaBeta(1, -1).scalar(0.3, [0, 0.1, 2]), resolve("chi2").scalar(0.3, [0, 0.1, 2])
    )
