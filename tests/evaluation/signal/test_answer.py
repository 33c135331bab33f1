"""The answer to "Is there signal?", on data in memory. benchmarks/traps.py measures its errors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array

from hilbertian.evaluation.signal import units as blocking
from hilbertian.evaluation.signal.answer import signal_of
from hilbertian.evaluation.signal.nuisance import LabelModel, choose_terms, terms_of
from hilbertian.evaluation.signal.units import by_likeness
from hilbertian.learning.distance import Distance
from hilbertian.learning.tasks import Classification, Regression
from hilbertian.readers.metadata import ColumnRole, Variable
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples

DISTANCES = [Distance("hellinger"), Distance("aitchison")]


def study(y, follows=(), seed=0, groups=None, size=1.0, **columns):
    """Taxa with an effect of each level of each array in `follows`."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(3, 1, (len(y), 40))
    for levels in follows:
        logs += rng.normal(0, size, (levels.max() + 1, 40))[levels]
    return Samples(
        csr_array(np.exp(logs)),
        [f"s{row}" for row in range(len(y))],
        [f"t{column}" for column in range(40)],
        ReadPlan("table"),
        [str(value) for value in y],
        task="regression" if y.dtype.kind == "f" else "classification",
        groups=None if groups is None else [str(group) for group in groups],
        obs={name: [str(value) for value in column] for name, column in columns.items()},
        column_roles=tuple(ColumnRole(name, "nuisance", "") for name in columns),
    )


def signal(dataset, **keys):
    return signal_of(dataset, dataset.target, DISTANCES, **keys)


def numbers(values):
    return Variable([str(value) for value in values], "number", values)


def like(y, rng, share=0.8):
    return y ^ (rng.random(len(y)) > share)


def test_it_holds_its_level_under_two_batches_at_once():
    answers, y = [], np.arange(48) % 2
    for seed in range(40):
        rng = np.random.default_rng(seed)
        kit, site = like(y, rng), like(y, rng)
        answers.append(signal(study(y, [kit, site], seed, kit=kit, site=site)).answer)
    assert answers.count("yes") <= stats.binom.ppf(0.99, 40, 0.05)
    assert answers.count("confounded") > 30


def test_samples_that_lack_the_batch_do_not_pass_its_effect_on():
    answers, y = [], np.arange(80) % 2
    for seed in range(20):
        rng = np.random.default_rng(seed)
        kit = like(y, rng, 0.9)
        cells = np.where(rng.random(len(y)) < 0.3, "", np.array(["a", "b"])[kit])
        answers.append(signal(study(y, [kit], seed, kit=cells)).answer)
    assert answers.count("yes") <= stats.binom.ppf(0.99, 20, 0.05)


def test_a_cohort_that_never_recorded_the_batch_stays_in_the_test():
    row = np.arange(120)
    y, cohorts = row % 2, row // 80
    is_blank = (cohorts == 1) | (row < 6)
    kit = np.where(is_blank, "", np.array(["a", "b"])[like(y, np.random.default_rng(0), 0.9)])
    (terms,) = choose_terms({"kit": Variable(kit.tolist())}, (), study(y).target, row, cohorts)
    assert np.flatnonzero(terms.unknown).tolist() == list(range(6))


def test_it_names_the_fewest_columns_that_account_for_the_difference():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    kit, diet = like(y, rng, 0.85), like(y, rng, 0.75)
    dataset = study(y, [kit], kit=kit, diet=diet, shoe=rng.normal(size=120))
    found = signal(dataset)
    assert (found.answer, found.confounded_by) == ("confounded", ("kit",))
    assert found.adjusted_for[:2] == ("kit", "diet")
    assert found.p_unadjusted <= 0.05 < found.p_value
    assert signal(dataset, not_confounders=["kit"]).answer == "yes"


def test_a_real_signal_survives_a_batch():
    y = np.arange(60) % 2
    kit = like(y, np.random.default_rng(0))
    assert signal(study(y, [kit, y], kit=kit)).answer == "yes"


@pytest.mark.parametrize("column", [lambda y: y, lambda y: 20 + 40 * y + np.arange(len(y)) / 4])
def test_a_column_that_gives_the_label_leaves_nothing(column):
    y = np.arange(40) % 2
    found = signal(study(y, [y], tube=column(y)))
    assert (found.answer, found.p_value) == ("confounded", 1)


@pytest.mark.parametrize(("classes", "samples"), [(2, 16), (4, 20), (10, 60)])
def test_few_samples_of_distinct_classes_are_enough(classes, samples):
    y = np.arange(samples) % classes
    assert signal(study(y, [y], size=2)).answer == "yes"


def test_a_number_is_tested_too():
    steps = np.arange(60) % 6
    assert signal(study(1.0 * (steps // 2), [steps // 2])).answer == "yes"
    assert signal(study(np.random.default_rng(1).normal(size=60), [steps])).answer == "not clearly"


def test_subjects_do_not_vouch_for_themselves_named_or_not():
    subject, yes = np.arange(80) // 4, {"named": 0, "found": 0, "denied": 0}
    for seed in range(12):
        y = np.random.default_rng(seed).permutation(20)[subject] % 2
        named, unnamed = (study(y, [subject], seed, groups, 1.5) for groups in (subject, None))
        yes["named"] += signal(named).answer == "yes"
        yes["found"] += signal(unnamed).answer == "yes"
        yes["denied"] += signal(unnamed, finds_subjects=False).answer == "yes"
    assert max(yes["named"], yes["found"]) <= 2
    assert yes["denied"] == 12


@pytest.mark.parametrize("bins", [10, 80])
def test_no_strangers_are_joined_where_nothing_suggests_subjects(bins):
    points = np.random.default_rng(0).normal(size=(130, bins))
    squared = ((points[:, None] - points) ** 2).sum(axis=2)
    assert len(set(by_likeness([squared], classes=2))) == len(points)


def test_scores_are_tested_beyond_the_nuisance_too():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    kit, noise = like(y, rng), rng.normal(size=200)
    dataset = study(y, kit=kit)
    answers = [
        signal(dataset, scores=np.outer(score, [-1, 1])).answer
        for score in (y + noise, 3 * kit + noise, noise, noise - y)
    ]
    assert answers == ["yes", "confounded", "not clearly", "not clearly"]


def test_a_large_study_is_tested_in_blocks_and_its_few_cases_are_not_missed(monkeypatch):
    monkeypatch.setattr(blocking, "BLOCK", 50)
    monkeypatch.setattr(blocking, "MOST_SAMPLES", 200)
    y = 1 * (np.arange(3000) % 200 == 0)
    assert (signal(study(y, [y])).answer, signal(study(y)).answer) == ("yes", "not clearly")
    assert signal(study(y)).samples == 200


@given(st.integers(1, 3000), st.integers(1, 300), st.integers(1, 5))
def test_blocks_hold_whole_units_and_stay_small(samples, unit_size, classes):
    units = np.arange(samples) // unit_size
    blocks = blocking.blocks_of(units, units % classes, seed=0)
    held = [set(units[rows].tolist()) for rows in blocks]
    assert sum(map(len, held)) == len(set().union(*held)) == units.max() + 1
    assert max(map(len, blocks)) <= 2 * blocking.BLOCK + unit_size


@pytest.mark.parametrize("samples", [40, 80, 400])
def test_columns_of_noise_go_with_the_label_no_more_often_than_chance(samples):
    task = Classification.of(np.arange(samples) % 2)
    model, rng = LabelModel(task, np.arange(samples)), np.random.default_rng(0)
    noise = (numbers(rng.normal(size=samples)) for _ in range(200))
    p_values = np.array([model.test(terms_of("c", column, task))[1] for column in noise])
    assert np.sum(p_values < 0.05) <= stats.binom.ppf(0.99, 200, 0.05)


def test_a_categorys_test_is_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    levels, task = rng.integers(4, size=50), Regression.of(rng.normal(size=50))
    terms = terms_of("c", Variable([str(level) for level in levels]), task)
    expected = stats.f_oneway(*(task.y[levels == level] for level in range(4))).pvalue
    assert LabelModel(task, np.arange(50)).test(terms)[1] == pytest.approx(expected)


def test_one_of_near_duplicates_enters_and_noise_takes_few_terms():
    rng, y = np.random.default_rng(0), np.arange(64) % 2
    reads = np.exp(rng.normal(y, 0.7))
    columns = {"reads": reads, "bases": 100 * reads} | {n: rng.normal(size=64) for n in range(200)}
    nuisance = {str(name): numbers(v) for name, v in columns.items()}
    chosen = [
        each.columns[0] for each in choose_terms(nuisance, [], Classification.of(y), np.arange(64))
    ]
    assert len({"reads", "bases"} & set(chosen)) == 1
    assert len(chosen) < 10  # where a fixed level of 0.25 would let in about fifty
