import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_digits, load_iris

from hilbertian.errors import InputError
from hilbertian.readers.bins.metadata_columns import find_strays
from hilbertian.readers.formats import read_dataset, read_new
from hilbertian.readers.memory import new_input
from hilbertian.readers.source import Source

N = 60
RNG = np.random.default_rng(0)
Y = np.arange(N) % 2
AGE = RNG.integers(20, 80, N)
COUNTS = pd.DataFrame(RNG.poisson(RNG.gamma(1, 40, 12), (N, 12))).add_prefix("otu")
SHARES = COUNTS.div(COUNTS.sum(axis=1), axis=0)
GENERA = COUNTS.set_axis([f"Bacteroides {letter}" for letter in "abcdefghijkl"], axis=1)
WORDS = pd.DataFrame(RNG.poisson(0.4, (N, 26)), columns=[f"wor{chr(97 + n)}" for n in range(26)])
GENES = pd.DataFrame(RNG.poisson(30, (N, 2000))).add_prefix("GENE")
RARE = RNG.poisson(0.4, N)


def strays(frame, labels=None, numeric=False, named=True):
    names = list(frame)
    found = find_strays(csr_array(frame.to_numpy(float)), names if named else None, labels, numeric)
    return [names[column] for column in found]


@pytest.mark.parametrize(
    ("bins", "added"),
    [
        (GENERA, {"age_years": AGE, "Sex": 1 + AGE % 2, "BMI": AGE // 3, "tumorStage": AGE % 4}),
        (GENERA, {"Mass (kg)": AGE + 9, "subject_no": np.arange(N) // 3, "smoker": RARE > 1}),
        (GENERA, {"ferritin": AGE / 7}),
        (SHARES, {"x": AGE, "z": RARE}),
        (SHARES.round(2), {"x": AGE / 100}),
        (100 * SHARES, {"x": AGE, "z": RARE, "w": AGE[::-1] / 9}),
        (SHARES.iloc[:, 2:], {"x": AGE}),
        (pd.DataFrame(RNG.multinomial(900, SHARES)).add_prefix("otu"), {"x": AGE}),
        (WORDS, {"age": AGE}),
        (GENES, {"Age": AGE}),
    ],
)
def test_metadata_is_found(bins, added):
    assert strays(bins.assign(**added), Y) == list(added)
    assert strays(bins, Y) == []


@pytest.mark.parametrize(
    "frame",
    [
        100 * SHARES.rename(columns={"otu1": "Na"}),
        WORDS.assign(age=RARE, sex=AGE % 2, year=RARE[::-1]),
        GENES.assign(CRP=AGE, Kit=AGE[::-1]),
        WORDS.rename(columns=lambda name: name[1:].upper()).assign(AGE=AGE, SEX=RARE),
        GENERA.assign(**{"sex determination": AGE, "Family XIII": RARE, "bacterium_ph8": AGE}),
        COUNTS.assign(Akkermansia=RARE, Other=AGE % 3),
        COUNTS.assign(otu12=AGE % 2),
        COUNTS.add_prefix("age "),
        (COUNTS.median() < COUNTS).assign(otu12=Y),
        SHARES.assign(otu0=SHARES.otu0 + 99),
    ],
)
def test_real_bins_stay(frame):
    assert strays(frame, Y) == []


def test_a_matrix_without_names():
    assert strays(SHARES.assign(x=AGE), named=False) == ["x"]
    with pytest.raises(InputError, match="'12' recodes the label"):
        strays(COUNTS.assign(x=Y), Y, named=False)


def test_toy_data_are_left_alone():
    blocks = np.repeat([[5, 0, 1], [0, 5, 1]], 30, axis=0), np.repeat([0, 1], 30)
    tiny = np.c_[COUNTS[:6], Y[:6]], Y[:6]
    for X, y in (blocks, tiny, load_iris(return_X_y=True), load_digits(return_X_y=True)):
        assert find_strays(csr_array(X), None, y) == {}


def test_rare_taxa_follow_a_label_only_by_chance():
    for seed in range(30):
        X = np.random.default_rng(seed).poisson(0.15, (10, 3000)) * np.geomspace(1, 3, 3000).round()
        names = [f"otu{n}" for n in range(3000)]
        assert find_strays(csr_array(X), names, np.arange(10) < 3) == {}
        assert find_strays(csr_array(X), names, np.arange(10), numeric=True) == {}


@pytest.mark.parametrize(
    ("labels", "column", "numeric"),
    [
        (Y, 1 - Y, False),
        (AGE % 3, np.array([7, 2, 30])[AGE % 3], False),
        (AGE % 3, AGE % 3 == 1, False),
        (AGE, 12 * AGE, True),
        (AGE, np.log(AGE), True),
        (AGE, AGE + RNG.random(N), True),
    ],
)
def test_a_column_that_recodes_the_label(labels, column, numeric):
    with pytest.raises(InputError, match="'otu12' recodes the label"):
        strays(COUNTS.assign(otu12=column), labels, numeric)


def test_one_row_that_disagrees_is_seen_in_a_large_table():
    y = np.arange(5000) % 2
    frame = pd.DataFrame(np.random.default_rng(0).poisson(9, (5000, 5))).assign(x=y)
    frame.loc[4321, "x"] = 3
    assert strays(frame, y, named=False) == []


def saved(frame, **columns):
    return frame.assign(**columns).rename("s{}".format).to_csv(index_label="sample")


@pytest.mark.parametrize("name", ["diagnosis_code", "otu12"])
def test_the_run_stops_and_its_advice_helps(table, write, name):
    content = saved(COUNTS, **{name: Y}, site=np.array(["x", "y"])[Y])
    with pytest.raises(InputError, match=f"'{name}' recodes the label.*`ignore_columns`"):
        table(content)
    assert table(content, ignore_columns=(name,)).bins == list(COUNTS)
    assert name in table(content, layout="plain").bins
    view = Source("table", write("view.csv", saved(GENERA, **{name: Y})))
    with pytest.raises(InputError, match=rf"view\.csv: the column '{name}' recodes"):
        table(saved(COUNTS, site=Y), views=(("more", view),))


def test_the_run_stops_for_a_numeric_label(table):
    with pytest.raises(InputError, match="'months' recodes the label"):
        table(saved(COUNTS, months=12 * AGE, site=AGE), task="regression")


def test_a_stray_is_named_and_is_metadata_from_then_on(table, write, predicts_itself):
    content = saved(SHARES, Total=1, x=AGE, site=Y)
    dataset = table(content, test_path=write("test.csv", "\n".join(content.split("\n")[:3])))
    assert dataset.bins == list(SHARES)
    assert "Left out 'x' as metadata" in "".join(dataset.notes)
    assert "x" in dataset.plan.not_bins
    assert dataset.obs["x"] == [str(age) for age in (*AGE, *AGE[:2])]
    predicts_itself(table(content), write("new.csv", content))


def test_a_stray_in_an_array(tmp_path, predicts_itself):
    X = np.c_[AGE, SHARES]
    np.savez(path := tmp_path / "a.npz", X=X, y=Y)
    dataset = read_dataset(Source("npz", path))
    np.testing.assert_array_equal(dataset.counts.toarray(), SHARES)
    predicts_itself(dataset, path)
    assert (new_input.read_new(dataset.plan, dataset.bins, X).counts != dataset.counts).nnz == 0
    np.savez(path, X=SHARES)
    assert (next(read_new(dataset.plan, dataset.bins, path)).counts != dataset.counts).nnz == 0
