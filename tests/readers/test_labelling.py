import pytest

from hilbertian.cache.features import load_dataset, save_dataset
from hilbertian.cache.seal import read_seal
from hilbertian.errors import InputError

STUDY = """id;site;study;age;sex;donor;tube;a;b
s1;x;North;41,5;F;d1;t1;1;2
s2;y;north;NA;M;d1;t2;3;4
s3;x;South;60;F;d2;t3;5;6
s4;x;;33;M;d3;t4;7;8
"""


def test_cohorts_covariates_and_other_columns(table, reasons, tmp_path):
    dataset = table(STUDY, cohort="study", covariates=("Age", 5))
    assert dataset.bins == ["a", "b"]
    assert reasons(dataset) == {"s4": "it has no cohort"}
    save_dataset(tmp_path / "f.h5", dataset, {})
    for found in (dataset, load_dataset(tmp_path / "f.h5")):
        assert found.cohorts == ["North", "North", "South"]
        assert found.covariates == {"age": ["41.5", "", "60"], "sex": ["F", "M", "F"]}
        assert found.obs["donor"] == ["d1", "d1", "d2"]
    sizes = read_seal(tmp_path / "f.h5")
    assert (sizes["classes"], sizes["cohorts"]) == (2, 2)


def test_regression_labels_are_numbers(table, reasons, tmp_path):
    dataset = table(STUDY, label="age", task="regression")
    assert (dataset.task, dataset.labels) == ("regression", ["41.5", "60", "33"])
    assert reasons(dataset) == {"s2": "it has no label (NA)"}
    save_dataset(tmp_path / "f.h5", dataset, {})
    assert read_seal(tmp_path / "f.h5")["classes"] == 0


@pytest.mark.parametrize(
    ("label", "message"),
    [("<5", "'s2' has the label '<5'"), ("inf", "not a finite number"), ("1,234", "1234 or 1.234")],
)
def test_a_label_that_is_no_number(table, label, message):
    with pytest.raises(InputError, match=message):
        table(f"id;site;a\ns1;3;1\ns2;{label};2\n", task="regression")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"covariates": ("agee",)}, "no column 'agee' for `covariates`. Did you mean 'age'"),
        ({"covariates": ("site",), "ignore_columns": ("age",)}, "which is the label"),
        ({"cohort": "study", "holdout": "sex"}, "both fix the test part"),
        ({"task": "regression", "min_class_size": 2}, "is for classes"),
    ],
)
def test_keys_that_cannot_work(table, keys, message):
    with pytest.raises(InputError, match=message):
        table(STUDY, **keys)


@pytest.mark.parametrize(
    ("ages", "message"),
    [([*range(20, 39), ">89"], "numbers, but also '>89'"), (map(chr, range(97, 117)), "too many")],
)
def test_a_covariate_is_numbers_or_a_few_categories(table, ages, message):
    rows = "".join(f"s{n},{'xy'[n % 2]},{age},{n + 1},2\n" for n, age in enumerate(ages))
    with pytest.raises(InputError, match=message):
        table("id,site,age,a,b\n" + rows, covariates=("age",))
