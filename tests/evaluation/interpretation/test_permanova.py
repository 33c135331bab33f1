"""PERMANOVA against scikit-bio and least squares, and its level in simulated studies.

Run with `-s` to see the rates, and with HILBERTIAN_STUDIES=600 for those of the docs.
"""

import os
from collections import Counter

import numpy as np
import pytest
from scipy import special, stats
from scipy.spatial.distance import cdist
from skbio import DistanceMatrix
from skbio.stats import distance

from hilbertian.encoders.covariates import Design
from hilbertian.evaluation.interpretation.permanova import (
    MAX_CLASSES,
    MAX_SAMPLES,
    permanova,
    subsample,
)

STUDIES = int(os.environ.get("HILBERTIAN_STUDIES", 60))
FEATURES = 12


def squared(points):
    return cdist(points, points, "sqeuclidean")


def text(values):
    return ["" if np.isnan(value) else str(value) for value in values]


def terms(*columns):
    cells = np.array(columns).T
    return Design().fit(cells).transform(cells).toarray()


def test_the_plain_case_agrees_with_scikit_bio():
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 40)
    d2 = cdist(*[random.normal(size=(40, 5)) + 0.2 * y[:, None]] * 2, "cityblock")
    theirs = distance.permanova(DistanceMatrix(np.sqrt(d2)), y, permutations=4999, seed=0)
    ours = permanova([d2], y, permutations=4999)
    (r2,) = ours.r2
    assert r2 / 2 / ((1 - r2) / 37) == pytest.approx(theirs["test statistic"])
    assert 0.01 < theirs["p-value"] < 0.9
    assert ours.omnibus_p == ours.p_values[0] == pytest.approx(theirs["p-value"], abs=0.025)


def test_r2_is_what_a_number_adds_to_a_least_squares_fit_of_cohorts_and_covariates():
    random = np.random.default_rng(0)
    age, cohort, sex = (
        random.normal(50, 9, 50),
        random.integers(0, 2, 50),
        random.integers(0, 3, 50),
    )
    y = age + random.normal(0, 9, 50)
    points = random.normal(size=(50, 3)) + np.column_stack([y / 9, age / 9, cohort + sex])
    age[:4] = np.nan
    covariates = terms(text(age), [("f", "m", "")[s] for s in sex], [""] * 50)
    found = permanova(
        [squared(points)], text(y), numeric=True, cohorts=cohort, covariates=covariates
    )

    def left(*columns):
        return np.linalg.lstsq(np.column_stack([np.ones(50), *columns]), points)[1].sum()

    knots = np.nanmean(age) + np.nanstd(age) * np.array([-1.4, 1.4]) / 3
    bends = [np.fmax(age - knot, 0) for knot in knots]
    nuisance = cohort, sex == 1, sex == 2, np.nan_to_num(age), np.isnan(age), *bends
    assert found.r2[0] == pytest.approx((left(*nuisance) - left(*nuisance, y)) / left())
    assert found.p_values[0] == 0.001


@pytest.mark.parametrize(
    ("groups", "exact"),
    [([0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3], 2 / 6), ([0, 1, 2, 3, 4, 5] * 2, 2 / 64)],
    ids=["whole groups", "within groups"],
)
def test_a_perfect_split_has_the_p_value_that_the_groups_allow(groups, exact):
    y = np.repeat([0, 1], 6)
    points = 9 * y[:, None] + np.random.default_rng(0).normal(size=(12, 2))
    found = permanova([squared(points)], y, groups=groups, permutations=9999)
    assert found.omnibus_p == pytest.approx(exact, rel=0.15)


def test_the_omnibus_test_pays_for_different_distances_and_not_for_repeated_ones():
    random = np.random.default_rng(0)
    y = np.arange(60) % 2
    first, *noise = map(squared, random.normal(size=(4, 60, 3)))
    first = first + squared(0.6 * y[:, None])
    alone = permanova([first], y).omnibus_p
    assert permanova([first, 1e-12 * first], y).omnibus_p == alone
    assert 2 * alone < permanova([first, *noise], y).omnibus_p <= 4 * alone


def test_where_nothing_can_be_tested_nothing_is_found():
    y = np.arange(20) % 2
    d2 = squared(y[:, None] + np.random.default_rng(0).normal(0, 0.1, (20, 2)))
    for found in permanova([d2], y, cohorts=y), permanova([0 * d2], y), permanova([d2], 0 * y):
        assert (found.r2[0], found.omnibus_p) == (0, 1)


def test_a_subsample_is_seeded_and_keeps_groups_whole():
    random = np.random.default_rng(0)
    groups = random.permutation(np.repeat(np.arange(900), random.integers(1, 9, 900)))
    rows = subsample(groups % 2, groups=groups)
    assert MAX_SAMPLES - 8 < len(rows) <= MAX_SAMPLES
    assert rows.tolist() == np.flatnonzero(np.isin(groups, groups[rows])).tolist()
    assert rows.tolist() == subsample(groups % 2, groups=groups).tolist()
    assert rows.tolist() != subsample(groups % 2, groups=groups, seed=1).tolist()
    assert len(subsample(groups, numeric=True)) == MAX_SAMPLES


def test_a_subsample_thins_huge_groups_and_keeps_the_largest_classes():
    groups = np.arange(8000) % 4
    assert Counter(groups[subsample(groups, groups=groups)]) == dict.fromkeys(range(4), 250)
    y = np.repeat(np.arange(30), np.arange(1, 31))
    assert set(y[subsample(y)]) == set(range(30 - MAX_CLASSES, 30))


# Each design gives labels, samples that do not depend on them, and what the test is told.


def plain(random):
    return random.integers(0, 2, 60), noise(random, 60), {}


def whole_groups(random):
    return grouped(random, random.integers(1, 7, 20), np.arange(20) % 2)


def larger_groups_of_cases(random):
    y = np.arange(24) < 6
    return grouped(random, np.where(y, random.integers(4, 9, 24), random.integers(1, 3, 24)), y)


def cases_sampled_twice_in_many_dimensions(random):
    y = np.arange(60) < 10
    groups = np.repeat(np.arange(60), 1 + y)
    points = random.normal(size=(70, 200)) + random.normal(size=(60, 200))[groups]
    return y[groups], points, {"groups": groups}


def within_groups(random):
    _, points, told = grouped(random, np.full(20, 3), np.zeros(20))
    return np.arange(60) % 3 == 0, points, told


def both_kinds_of_group(random):
    y, points, told = grouped(random, random.integers(2, 5, 20), np.arange(20) % 2)
    return np.where(told["groups"] < 8, np.arange(len(y)) % 2, y), points, told


def confounding_cohorts(random):
    cohort = np.arange(60) % 3
    points = noise(random, 60) * (1 + cohort[:, None]) + 2 * noise(random, 3)[cohort]
    return random.random(60) < 0.15 + 0.3 * cohort, points, {"cohorts": cohort}


def confounding_age(random, effect=np.positive):
    age = random.normal(size=80)
    y = random.random(80) < special.expit(2 * age - 1)
    points = noise(random, 80) + effect(age)[:, None] * noise(random, 1)
    return y, points, {"covariates": terms(text(age))}


def confounding_age_not_linear(random):
    return confounding_age(random, lambda age: 2 * np.tanh(age) + np.maximum(age, 0))


def confounding_category_with_gaps(random):
    kind = random.integers(0, 3, 80)
    points = noise(random, 80) * (1 + kind[:, None]) + noise(random, 3)[kind]
    told = {"covariates": terms([("plants", "meat", "")[k] for k in kind])}
    return random.random(80) < 0.1 + 0.2 * kind, points, told


def a_number_with_groups_and_a_confounder(random):
    age = random.normal(size=30)
    y, points, told = grouped(random, random.integers(1, 5, 30), age + random.normal(size=30))
    age = age[told["groups"]]
    told |= {"numeric": True, "covariates": terms(text(age))}
    return y, points + age[:, None] * noise(random, 1), told


def grouped(random, sizes, labels):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    points = noise(random, len(groups)) + noise(random, len(sizes))[groups]
    return labels[groups], points, {"groups": groups}


def noise(random, n):
    return random.normal(size=(n, FEATURES))


def rejections(design, effect=0.0, tell=True):
    random, count = np.random.default_rng(0), 0
    for seed in range(STUDIES):
        y, points, told = design(random)
        points[:, :4] += effect * y[:, None]
        told = told if tell else {"numeric": "numeric" in told}
        matrices = map(squared, (points, points[:, :4], np.tanh(points[:, 4:])))
        count += permanova(matrices, y, **told, permutations=199, seed=seed).omnibus_p <= 0.05
    return count


@pytest.mark.parametrize(
    "design",
    [
        plain,
        whole_groups,
        larger_groups_of_cases,
        cases_sampled_twice_in_many_dimensions,
        within_groups,
        both_kinds_of_group,
        confounding_cohorts,
        confounding_age,
        confounding_age_not_linear,
        confounding_category_with_gaps,
        a_number_with_groups_and_a_confounder,
    ],
)
def test_the_omnibus_test_holds_its_level_and_finds_an_effect(design):
    false, true = rejections(design), rejections(design, effect=1.0)
    print(f"\n{design.__name__}: level {false / STUDIES:.1%}, power {true / STUDIES:.0%}")
    assert false <= stats.binom.isf(0.001, STUDIES, 0.05)
    assert true >= 0.2 * STUDIES


@pytest.mark.parametrize("design", [whole_groups, confounding_cohorts, confounding_age])
def test_those_studies_do_mislead_a_test_that_is_not_told_of_the_design(design):
    false = rejections(design, tell=False)
    print(f"\n{design.__name__}, not told: level {false / STUDIES:.1%}")
    assert false > 0.5 * STUDIES
