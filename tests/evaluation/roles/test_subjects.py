from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from hilbertian.evaluation.roles.groups import with_subjects
from hilbertian.evaluation.roles.subjects import find_subjects
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source

BINS = 80


def dataset(counts, labels, **columns):
    return Samples(
        csr_array(counts, dtype=float),
        ids=text(range(counts.shape[0])),
        bins=text(range(counts.shape[1])),
        labels=text(labels),
        plan=ReadPlan("table"),
        obs={name: text(cells) for name, cells in columns.items()},
    )


def column_of(data):
    found = find_subjects(data)
    return found and found.column


def text(values):
    return list(map(str, values))


def study(seed, subjects=40, visits=3, own=1.0):
    """The label, sex, age, site and cohort all shape the samples; the subject by `own`."""
    random = np.random.default_rng(seed)
    subject = random.permutation(np.repeat(np.arange(subjects), visits))
    n = len(subject)
    y, age = subject % 2, random.integers(20, 50, n)
    columns = {
        name: random.integers(0, k, n) for name, k in [("sex", 2), ("site", 3), ("cohort", 7)]
    }
    logs = own * random.normal(size=(subjects, BINS))[subject] + random.normal(0, 0.7, (n, BINS))
    for codes in (y, *columns.values()):
        logs += random.normal(0, 0.6, (7, BINS))[codes]
    logs += (age[:, None] - 35) / 8 * random.normal(size=BINS)
    columns |= {"age": age, "shuffled": random.permutation(subject), "c7": subject}
    return dataset(random.poisson(5 * np.exp(logs)), y, **columns)


@pytest.mark.parametrize("seed", range(5))
def test_the_subject_is_named_and_nothing_else_is(seed):
    assert column_of(study(seed)) == "c7"
    assert column_of(study(seed, own=0)) is None


@pytest.mark.parametrize(("subjects", "visits"), [(8, 20), (10_000, 2)])
def test_few_subjects_or_very_many(subjects, visits):
    assert column_of(study(0, subjects, visits, own=1.5)) == "c7"


def test_what_the_groups_keep_together_is_not_named():
    data = study(0)
    families = [str(int(subject) // 2) for subject in data.obs["c7"]]
    assert column_of(replace(data, groups=data.obs["c7"])) is None
    assert column_of(replace(data, groups=families)) is None
    assert column_of(replace(data, groups=data.ids)) == "c7"


def test_missing_values_are_no_subject_and_hide_none():
    data = study(0, own=1.5)
    some = [cell if int(cell) < 15 else "" for cell in data.obs["c7"]]
    assert column_of(replace(data, obs={"a": [""] * 120, "b": some})) == "b"


def test_closeness_that_a_numeric_label_explains_is_no_subject():
    data = study(0, own=0)
    assert column_of(replace(data, task="regression", labels=data.obs["age"])) is None
    data = study(0)
    assert column_of(replace(data, task="regression", labels=data.obs["age"])) == "c7"


def test_the_patients_of_a_paired_study(real_data):
    table, labels = (
        pd.read_csv(real_data / f"microbiome/kostic-{name}.txt", sep="\t", index_col=0)
        for name in ("otutable", "labels")
    )
    counts, patients = table[labels.index].T.to_numpy(), labels["ControlVar"]
    shuffled = patients.sample(frac=1, random_state=0)
    assert column_of(dataset(counts, labels["Var"], a=shuffled, b=patients)) == "b"
    assert column_of(dataset(counts, labels["Var"], a=shuffled)) is None


@pytest.mark.parametrize("has_column", [True, False])
def test_a_tissues_code_in_some_of_the_ids_joins_no_patients(real_data, has_column):
    table, labels = (real_data / f"microbiome/kostic-{name}.txt" for name in ("otutable", "labels"))
    data = read_dataset(Source("table", table, metadata=labels, label="Var"))
    groups = with_subjects(data if has_column else replace(data, obs={})).groups
    assert max(Counter(groups).values()) <= 4
    assert len(set(zip(groups, data.obs["ControlVar"], strict=True))) < 100  # of 86 pairs


def test_one_subject_may_have_many_of_the_samples():
    random, subject = (
        np.random.default_rng(0),
        np.repeat(range(25), [30, 12, 12, 12, 12] + [1] * 20),
    )
    logs = random.normal(size=(25, BINS))[subject] + random.normal(0, 0.5, (98, BINS))
    data = dataset(random.poisson(5 * np.exp(logs)), np.isin(subject, [0, 1, *range(5, 15)]))
    ids = [f"P{each:02}_T{row}" for row, each in enumerate(subject)]
    assert len(set(find_subjects(replace(data, ids=ids)).values)) == 25


def test_runs_that_cross_the_subjects_do_not_chain_them():
    data, random = study(0), np.random.default_rng(1)
    runs = random.permutation(np.arange(120) % 12)
    counts = data.counts.toarray() * np.exp(random.normal(0, 1, (12, BINS)))[runs]
    data = dataset(counts.round(), data.labels, run=runs)
    assert column_of(data) == "run"
    assert column_of(replace(data, groups=study(0).obs["c7"])) is None
    assert column_of(replace(study(0), groups=text(runs))) == "c7"  # which would leak the label


def test_a_subject_that_is_only_in_the_ids_is_found():
    data = study(0)
    subjects = [f"P{int(subject):03}" for subject in data.obs["c7"]]
    ids = [f"{name}_v{subjects[:row].count(name)}" for row, name in enumerate(subjects)]
    found = find_subjects(replace(data, ids=ids, obs={}))
    assert (found.column, found.values) == (None, subjects)
    assert find_subjects(replace(data, ids=sorted(ids), obs={})) is None
