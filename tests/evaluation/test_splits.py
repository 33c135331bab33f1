from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from hilbertian.errors import InputError
from hilbertian.evaluation.results import TEST
from hilbertian.evaluation.splits import _deal, first_copies, split
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples


def dataset(labels, counts=None, **others):
    n = len(labels)
    counts = np.c_[np.ones(n), np.arange(1, n + 1)] if counts is None else counts
    ids, labels = list(map(str, range(n))), list(map(str, labels))
    return Samples(csr_array(counts), ids, ["a", "b"], ReadPlan("npz"), labels, **others)


def folds_of(data, folds=3, seed=0, repeat=0, duplicates="together", **options):
    return split(data, folds=folds, seed=seed, repeat=repeat, duplicates=duplicates, **options)


@given(st.lists(st.integers(8, 60), min_size=2, max_size=5), st.integers(2, 6), st.integers(0, 99))
def test_every_part_has_its_share_of_every_class(sizes, folds, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    assigned = folds_of(dataset(labels), folds, seed)
    for label, size in enumerate(sizes):
        test, *others = np.bincount(assigned[labels == label] - TEST)
        assert abs(test - 0.2 * size) <= 0.5
        assert len(others) == folds
        assert np.ptp(others) <= 1
    assert np.ptp(np.bincount(assigned[assigned != TEST])) <= 1


@given(st.integers(0, 999))
def test_groups_and_duplicates_never_straddle_parts(seed):
    rng = np.random.default_rng(seed)
    counts = np.c_[np.ones(150), np.arange(1, 151)]
    copies = rng.choice(150, (10, 2), replace=False)
    counts[copies[:, 0]] = 3 * counts[copies[:, 1]]
    groups = rng.integers(50, size=150).astype(str)
    assigned = folds_of(dataset(rng.integers(3, size=150), counts, groups=list(groups)), seed=seed)
    assert all(len(set(assigned[groups == group])) == 1 for group in groups)
    assert (assigned[copies[:, 0]] == assigned[copies[:, 1]]).all()
    assert 0.1 < np.mean(assigned == TEST) < 0.3


@given(st.lists(st.integers(1, 4), min_size=2, max_size=5), st.integers(0, 99))
def test_units_are_dealt_as_the_rule_of_apportionment_deals_them_one_by_one(portions, seed):
    rng = np.random.default_rng(seed)
    y, units = rng.permutation(60) % 3, np.unique(rng.integers(0, 90, 60), return_inverse=True)[1]
    shares, sizes = np.array(portions) / sum(portions), np.bincount(units)
    held, expected = np.zeros((len(portions), 3), int), np.empty(60, int)

    def rank(part):
        added = int(((held[part] + counts) ** 2 - held[part] ** 2).sum())
        return Fraction(added, portions[part]), held[part].sum() / shares[part]

    order = np.random.default_rng(seed).permutation(len(sizes))
    for unit in sorted(order, key=lambda unit: y[units == unit][0] if sizes[unit] == 1 else -1):
        counts = np.bincount(y[units == unit], minlength=3)
        expected[units == unit] = part = min(range(len(portions)), key=rank)
        held[part] += counts
    assert _deal(units, y, shares, np.random.default_rng(seed)).tolist() == expected.tolist()


def test_repeats_differ_even_when_no_two_groups_are_the_same_size():
    groups = np.repeat(np.arange(15), np.arange(2, 17))
    data = dataset(np.arange(len(groups)) % 2, groups=list(groups.astype(str)))
    assert len({(folds_of(data, repeat=r) == TEST).tobytes() for r in range(5)}) == 5
    assert (folds_of(data) == folds_of(data)).all()


def test_outer_folds_test_every_sample_once():
    data = dataset(np.arange(53) % 3)
    tested = sum(folds_of(data, repeat=r, outer_folds=4) == TEST for r in range(4))
    assert (tested == 1).all()


def test_duplicates_are_multiples_and_can_be_ignored():
    counts = np.array([[0.1, 0.2], [1, 3], [0.3, 0.6], [2, 0], [5, 0]])
    assert first_copies(csr_array(counts)).tolist() == [0, 1, 0, 3, 3]
    alike = dataset(np.arange(30) % 2, np.c_[np.ones(30), np.arange(30) % 2 + 1])
    assert set(folds_of(alike, duplicates="ignore")) == {TEST, 0, 1, 2}
    with pytest.raises(InputError, match="identical histograms"):
        folds_of(alike)


def test_a_fixed_test_part_is_kept():
    is_test = np.arange(40) >= 25
    assert ((folds_of(dataset(np.arange(40) % 2, is_test=list(is_test))) == TEST) == is_test).all()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (dataset([0] * 20), "single class, '0'"),
        (dataset([0] * 20 + [1] * 5), r"'1' has 4 sample.*folds: 4"),
        (dataset([0] * 20 + [1]), r"'1' has 1 sample.*\. Leave small classes out"),
        (dataset([0, 1] * 20, groups=list("aabbccdd") * 5), r"3 group\(s\): '.', .*folds: 3"),
        (dataset([0, 1] * 2, groups=list("abbc"), is_test=[0, 0, 1, 1]), "groups 'b' lie in both"),
        (dataset([0, 1] * 2, is_test=[0] * 4), "no sample in the test part"),
    ],
)
def test_folds_that_cannot_work_are_explained(data, message):
    with pytest.raises(InputError, match=message):
        folds_of(data, folds=5)


def test_a_smooth_loss_needs_only_two_training_of_a_class_to_train_on():
    data = dataset([0] * 40 + [1] * 3)
    for repeat in range(5):
        assigned = folds_of(data, 5, repeat=repeat, outer_folds=5, every_class=False)
        assert assigned.max() == 4
        assert len(set(assigned[40:])) == 3
    with pytest.raises(InputError, match="class '1' has 1 sample"):
        folds_of(dataset([0] * 40 + [1]), 5, every_class=False)


def test_regression_spreads_the_values_over_the_parts():
    values = np.random.default_rng(0).lognormal(size=100)
    assigned = folds_of(dataset(values, task="regression"), 4, every_class=False)
    assert np.bincount(assigned[values > np.quantile(values, 0.75)] - TEST)[0] == 5
    assert np.bincount(assigned - TEST).tolist() == [20] * 5


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"cohorts": ["a", "b"] * 10}, "cohort 'a' has only one class"),
        ({"cohorts": ["a"] * 20}, "Every sample is of the cohort 'a'"),
        ({"cohorts": ["a"] * 10 + ["b"] * 10, "groups": list("0123456789" * 2)}, "both the cohort"),
    ],
)
def test_cohorts_that_cannot_be_held_out_are_explained(columns, message):
    with pytest.raises(InputError, match=message):
        folds_of(dataset([0, 1] * 10, **columns))
