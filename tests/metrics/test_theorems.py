"""The paper's theorems as properties of the library, and the claims of docs/metrics.md."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.integrate import quad

from hilbertian import AlphaBeta, Spectral, check_hilbertian, gram, squared_distances

ROUNDING = 1e-10

# Small counts give ties, empty bins and equal rows; the floats give extreme ratios.
counts = arrays(
    float,
    st.tuples(st.integers(3, 12), st.integers(2, 6)),
    elements=st.integers(0, 4).map(float) | st.floats(1e-6, 1e3),
    fill=st.nothing(),
).map(lambda X: X + (X.sum(axis=1, keepdims=True) == 0))

COVARIANT = [
    "chi2",
    "hellinger",
    "js",
    "tv",
    AlphaBeta(2, 1),
    AlphaBeta(2, 2),
    AlphaBeta(30, 0.5),
    AlphaBeta(np.inf, 2),
    Spectral([0.3, 2.0], [0.2, 0.05]),
]


def each(metrics):
    return pytest.mark.parametrize("metric", metrics, ids=lambda m: getattr(m, "name", m))


briefly = settings(max_examples=12)


def with_first_bin_split(X, share):
    return np.column_stack([share * X[:, 0], (1 - share) * X[:, 0], X[:, 1:]])


@each([*COVARIANT, "euclidean", "geodesic"])
@briefly
@given(X=counts)
def test_metric_axioms(metric, X):
    d = np.sqrt(squared_distances(X, metric=metric))
    P = X / X.sum(axis=1, keepdims=True)
    apart = np.abs(P[:, None] - P).max(axis=2)
    assert (d[apart == 0] == 0).all()
    assert (d[apart > 1e-9] > 0).all()
    np.testing.assert_allclose(squared_distances(X[::-1], X, metric)[::-1], d.T**2, atol=ROUNDING)
    assert (d[:, None, :] <= d[:, :, None] + d[None, :, :] + 1e-7).all()


@each([*COVARIANT, "euclidean"])
@briefly
@given(X=counts)
def test_theorem_1_minus_d2_is_conditionally_positive_definite(metric, X):
    centring = np.eye(len(X)) - 1 / len(X)
    squared = squared_distances(X, metric=metric)
    assert np.linalg.eigvalsh(-centring @ squared @ centring)[0] > -ROUNDING


@each(COVARIANT)
@briefly
@given(X=counts, gamma=st.floats(0.01, 100))
def test_the_gaussian_transform_is_positive_definite(metric, X, gamma):
    kernel = np.exp(-gamma * squared_distances(X, metric=metric))
    assert np.linalg.eigvalsh(kernel)[0] > -gamma * ROUNDING


@each([*COVARIANT, "euclidean"])
def test_schoenbergs_test_passes_what_the_theorems_guarantee(metric):
    X = np.random.default_rng(0).dirichlet([0.5] * 3, 300)
    assert check_hilbertian(squared_distances(X, metric=metric)).is_hilbertian


def test_the_geodesic_distance_is_not_hilbertian():
    X = np.random.default_rng(0).dirichlet([0.5] * 3, 300)
    result = check_hilbertian(squared_distances(X, metric="geodesic"))
    assert not result.is_hilbertian
    assert result.min_eigenvalue / result.max_eigenvalue == pytest.approx(-0.03, abs=0.005)


@each([*COVARIANT, "geodesic"])
@briefly
@given(X=counts, share=st.floats(0.01, 0.99))
def test_proposition_1_splitting_a_bin_changes_nothing(metric, X, share):
    split = squared_distances(with_first_bin_split(X, share), metric=metric)
    np.testing.assert_allclose(split, squared_distances(X, metric=metric), atol=ROUNDING)


def test_the_euclidean_distance_changes_when_a_bin_is_split():
    whole, split = np.eye(2), with_first_bin_split(np.eye(2), 0.5)
    assert squared_distances(whole, metric="euclidean")[0, 1] == pytest.approx(2)
    assert squared_distances(split, metric="euclidean")[0, 1] == pytest.approx(1.5)


def sech(x):
    return 2 * np.exp(-x) / (1 + np.exp(-2 * x))


DENSITIES = {
    "chi2": lambda f: 2 * sech(np.pi * f),
    "js": lambda f: sech(np.pi * f) / (1 + 4 * f**2),
    "tv": lambda f: 2 / np.pi / (1 + 4 * f**2),
}


@each(DENSITIES)
@given(log_odds=st.floats(0.05, 12))
def test_theorem_2_spectral_densities(metric, log_odds):
    x = 1 / (1 + np.exp(-log_odds))
    y = 1 - x
    mass = quad(DENSITIES[metric], 0, np.inf)[0]
    wave = quad(DENSITIES[metric], 0, np.inf, weight="cos", wvar=log_odds)[0]
    each_bin = (x + y) * mass - 2 * np.sqrt(x * y) * wave
    assert squared_distances([[x, y]], [[y, x]], metric) == pytest.approx(2 * each_bin, abs=1e-6)


@given(X=counts)
def test_theorem_2_atoms_that_sample_a_measure_give_its_metric(X):
    frequencies = 0.05 * (np.arange(200) + 0.5)
    sampled = Spectral(frequencies, 0.05 * DENSITIES["chi2"](frequencies))
    for spectral, name in (sampled, "chi2"), (Spectral([0], [0.25]), "hellinger"):
        np.testing.assert_allclose(
            squared_distances(X, metric=spectral), squared_distances(X, metric=name), atol=1e-9
        )


@pytest.mark.parametrize(
    ("alpha", "beta", "name"), [(1, 0.5, "hellinger"), (1, 1, "js"), (np.inf, 1, "tv")]
)
@briefly
@given(X=counts)
def test_theorem_3_special_cases(alpha, beta, name, X):
    family = squared_distances(X, metric=AlphaBeta(alpha, beta))
    np.testing.assert_allclose(family, squared_distances(X, metric=name), atol=ROUNDING)


@given(alpha=st.floats(1, 100), beta=st.floats(0.5, 100))
def test_theorem_3_holds_over_its_whole_range(alpha, beta):
    X = np.random.default_rng(0).dirichlet([0.5] * 2, 60)
    assert check_hilbertian(squared_distances(X, metric=AlphaBeta(alpha, beta))).is_hilbertian


@each([*COVARIANT, "euclidean"])
@briefly
@given(X=counts, seed=st.integers(0, 2**16))
def test_theorem_4_a_definite_similarity_gives_a_definite_kernel(metric, X, seed):
    factor = np.random.default_rng(seed).uniform(-1, 1, (X.shape[1], 3))
    similarity = factor @ factor.T
    kernel = gram(X, metric=metric, similarity=similarity)
    assert np.linalg.eigvalsh(kernel)[0] > -1e-8
    induced = kernel.diagonal() + kernel.diagonal()[:, None] - 2 * kernel
    structural = squared_distances(X, metric=metric, similarity=similarity)
    np.testing.assert_allclose(structural, induced, atol=1e-8)


@each([*COVARIANT, "euclidean"])
@briefly
@given(X=counts)
def test_theorem_4_the_identity_gives_the_plain_metric(metric, X):
    structural = squared_distances(X, metric=metric, similarity=np.eye(X.shape[1]))
    np.testing.assert_allclose(structural, squared_distances(X, metric=metric), atol=1e-9)


@given(X=counts, alpha=st.floats(1, 50), beta=st.floats(0.5, 1))
def test_the_corrected_bounds(X, alpha, beta):
    hellinger, chi2, tv, family = (
        squared_distances(X, metric=metric)
        for metric in ("hellinger", "chi2", "tv", AlphaBeta(alpha, beta))
    )
    for chain in (
        [hellinger, family, tv, 2 * np.sqrt(hellinger)],
        [4 * hellinger, chi2, 8 * hellinger],
        [2 * tv**2, chi2, 2 * tv],
    ):
        assert np.diff(chain, axis=0).min() > -ROUNDING


def test_the_bounds_as_printed_are_false():
    hellinger, tv, family = (
        squared_distances([[1, 0]], [[0, 1]], metric)[0, 0]
        for metric in ("hellinger", "tv", AlphaBeta(np.inf, 2))
    )
    assert tv > np.sqrt(hellinger) / 2
    assert family > tv


def test_the_conversions_in_the_docs():
    page = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text(encoding="utf-8")
    names = {"P": np.random.default_rng(0).dirichlet([0.5] * 8, 10)}
    exec(re.search(r"```python\n(.*?)```", page.split("## Other libraries")[1], re.S)[1], names)
    rows = re.findall(r"^\| `((?:squared_distances|gram)\(P.*?)` \| `(.*?)` \|$", page, re.M)
    assert len(rows) == 11
    for ours, theirs in rows:
        np.testing.assert_allclose(eval(ours, names), eval(theirs, names), atol=1e-12, err_msg=ours)
