import numpy as np
import pytest

from hilbertian.cache.features import facts_of, load_dataset, write_dataset
from hilbertian.cache.hdf5 import create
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
    with create(tmp_path / "f.h5", "features", {}) as file:
        write_dataset(file, dataset)
    for found in (dataset, load_dataset(tmp_path / "f.h5")):
        assert found.cohorts == ["North", "North", "South"]
        assert found.covariates == {"age": ["41.5", "", "60"], "sex": ["F", "M", "F"]}
        assert found.obs["donor"] == ["d1", "d1", "d2"]
    sizes = facts_of(dataset)
    assert (sizes["classes"], sizes["cohorts"]) == (2, 2)


def test_regression_labels_are_numbers(table, reasons):
    dataset = table(STUDY, label="age", task="regression")
    assert (dataset.task, dataset.labels) == ("regression", ["41.5", "60", "33"])
    assert reasons(dataset) == {"s2": "it has no label (NA)"}
    assert facts_of(dataset)["classes"] == 0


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


def test_a_covariate_is_numbers_or_a_few_categories(table):
    def terms(ages):
        return table(study("xy" * 10, age=ages), covariates=("age",)).terms()

    clean = [20.5, *range(21, 38), 89, ""]
    np.testing.assert_array_equal(terms(["20,5", *range(21, 38), ">89", "n.d."]), terms(clean))
    with pytest.raises(InputError, match="too many"):
        terms(map(chr, range(97, 117)))


def study(labels, **columns):
    rows = zip(labels, *columns.values(), strict=True)
    body = (f"s{n}\t" + "\t".join(map(str, row)) + f"\t{n + 3}\t9\n" for n, row in enumerate(rows))
    return "\t".join(["id", "site", *columns, "u", "v"]) + "\n" + "".join(body)


@pytest.mark.parametrize("mark", ["not provided", "Unknown", "?", "missing", "TBD", "pending", "-"])
def test_a_placeholder_is_missing_unless_it_is_listed(table, mark):
    content = study(["a", "b", mark] * 2)
    dataset = table(content)
    assert dataset.labels == ["a", "b"] * 2
    assert f"{mark!r} were read as missing" in "".join(dataset.notes)
    assert table(content, classes=("a", "b", mark)).labels == ["a", "b", mark] * 2


@pytest.mark.parametrize(
    "classes",
    [
        ["+", "-"],
        ["ND", "HFD", "LFD"],
        ["Na", "K", "Ca"],
        ["healthy", "CD, ileal", "CD, colonic", "UC, colonic"],
        ["sport", "sport|golf", "sport|tennis", "news|local"],
        ["1", "1,5", "5"],
    ],
)
def test_classes_that_only_look_like_placeholders_or_lists(table, classes):
    assert table(study(classes * 2)).labels == classes * 2


@pytest.mark.parametrize("joint", [";", "|", ", "])
@pytest.mark.parametrize("labels", ["a b ab a b", "ab ac bc cd", "1 2 12"])
def test_several_labels_in_a_cell(table, joint, labels):
    content = study(map(joint.join, labels.split()))
    with pytest.raises(InputError, match=r"sample 's\d' has several labels.*Multi-label"):
        table(content)
    if "a b" in labels:
        assert table(content, classes=("a", "b")).labels == list("abab")


def test_coded_categories(table):
    numbers = range(1, 17)
    content = study("ab" * 8, kit=numbers, SeqRun=numbers, plate_no=numbers, age=numbers)
    header, _, body = content.partition("\n")
    metadata = f"{header}\n#q2:types\t\tcategorical\t\t\tnumeric\n{body}"
    counts = "id,x,y\n" + "".join(f"s{n},{n * n % 7},2\n" for n in range(16))
    dataset = table(counts, metadata, covariates=("kit",))
    assert dataset.categorical == ("kit",)
    assert np.linalg.matrix_rank(dataset.terms()) >= 15
    assert table(counts, metadata, covariates=("age",)).terms().shape[1] <= 2


@pytest.mark.parametrize("runs", [[417, 523, 998, 12] * 15, [*range(1, 21)] * 3])
def test_numbered_runs_are_categories_whatever_their_header(table, runs):
    dataset = table(study("ab" * 30, c7=runs), covariates=("c7",))
    assert dataset.terms().shape[1] == len(set(runs))


def test_a_label_given_once_for_its_rows(table):
    content = study(["a", "", "", "b", "", ""])
    with pytest.raises(InputError, match="merged cells"):
        table(content)
    assert table(content, classes=("a", "b")).ids == ["s0", "s3"]
