"""Input in memory gives what the same input gives as a file."""

import numpy as np
import pandas as pd
import pytest

from hilbertian import squared_distances
from hilbertian.errors import InputError
from hilbertian.learning.distance import Distance
from hilbertian.learning.predictor import Member, Predictor
from hilbertian.learning.svm.machine import fit_machine
from hilbertian.model.predictions import Model, Trained
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.source import Source

TEXTS = ["purr purr sleep", "bark bark sleep", "purr hiss", "bark growl"]


def trained(frame, path, **keys):
    frame.to_csv(path, header=keys.get("header", True))
    dataset = read_dataset(Source("table", path, **({"label": "site"} | keys)))
    classes, truth = np.unique(dataset.labels, return_inverse=True)
    machine = fit_machine(squared_distances(dataset.counts).astype(np.float32), truth, 10.0, None)
    support = Distance("js").measures(dataset.views)[machine.support]
    predictor = Predictor((Member(Distance("js"), machine, support),))
    seen = np.ones(len(dataset.bins), bool)
    return Model(
        Trained(
            "classification",
            classes.tolist(),
            dataset.bins,
            seen,
            dataset.plan,
            predictor,
            {},
        )
    )


def answers(model, X):
    (batch,) = model.predict_batches(X)
    return batch.samples, batch.decisions.tolist(), batch.known_mass.tolist(), batch.skipped


@pytest.fixture
def counts():
    values = np.random.default_rng(0).integers(1, 50, (8, 3))
    index = pd.Index([f"s{n}" for n in range(8)], name="sample")
    return pd.DataFrame(values, index, ["E. coli", "b", "c"])


@pytest.fixture
def model(counts, tmp_path):
    frame = counts.assign(site=["x", "y"] * 4, age=40)
    return trained(frame, tmp_path / "train.csv", ignore_columns=("age",))


@pytest.fixture
def text_model(tmp_path):
    frame = pd.DataFrame({"story": TEXTS, "site": ["cat", "dog"] * 2})
    return trained(frame, tmp_path / "train.csv", text="story", stop_words=("the",))


FRAMES = {
    "reordered": lambda frame: frame.iloc[:, ::-1],
    "a label and an ignored column": lambda frame: frame.assign(site="x", Age=33),
    "respelt": lambda frame: frame.rename(columns={"E. coli": "e._coli"}),
    "an unknown and a missing bin": lambda frame: frame.rename(columns={"c": "d"}),
    "an empty row": lambda frame: frame.mul([1, 0, 1, 1, 1, 1, 1, 1], axis="index"),
    "fractions": lambda frame: frame / 7,
    "a total": lambda frame: frame.assign(Total=frame.sum(axis=1)),
    "ids in a column": lambda frame: frame.reset_index(),
    "turned": lambda frame: frame.T,
    "turned, with bins in a column": lambda frame: frame.T.reset_index(names="taxon"),
    "nullable": lambda frame: frame.astype("Int64"),
    "sparse": lambda frame: frame.astype(pd.SparseDtype(int, 0)),
}


@pytest.mark.parametrize("way", FRAMES)
def test_a_frame_gives_what_its_file_gives(model, counts, tmp_path, way):
    frame = FRAMES[way](counts)
    frame.to_csv(tmp_path / "new.csv", index=not isinstance(frame.index, pd.RangeIndex))
    assert answers(model, frame) == answers(model, tmp_path / "new.csv")


@pytest.mark.parametrize("names", [[907, 15, 402], [2, 0, 1]])
def test_integer_names_are_names(counts, tmp_path, names):
    counts.columns = names
    model = trained(counts.assign(site=["x", "y"] * 4), tmp_path / "train.csv")
    shuffled = counts.sort_index(axis="columns")
    shuffled.columns = pd.Index(shuffled.columns.to_numpy())
    assert answers(model, shuffled) == answers(model, tmp_path / "train.csv")


def test_default_columns_go_by_position(model, counts):
    expected = model.predict_proba(counts)
    for X in (counts.to_numpy(), pd.DataFrame(counts.to_numpy())):
        np.testing.assert_array_equal(model.predict_proba(X), expected)
    assert answers(model, counts.reset_index(drop=True).iloc[[5, 2]])[0] == ["5", "2"]
    with pytest.raises(InputError, match="X has 2 columns"):
        model.predict(pd.DataFrame([[1, 2]]))


def test_a_frame_without_a_header_is_laid_out_as_the_training_table(counts, tmp_path):
    path = tmp_path / "train.csv"
    model = trained(counts.assign(site=["x", "y"] * 4), path, header=False, label=5)
    assert answers(model, pd.read_csv(path, header=None)) == answers(model, path)


def test_an_empty_row_of_a_matrix_is_listed_or_refused(model):
    X = [[1, 2, 3], [0, 0, 0]]
    samples, _, _, (skipped,) = answers(model, X)
    assert (samples, skipped.sample) == (["0"], "1")
    with pytest.raises(InputError, match="No prediction for '1'"):
        model.predict(X)


@pytest.mark.parametrize("value", [np.nan, -1])
def test_a_bad_count_is_named(model, counts, value):
    frame = counts.astype(float).reset_index()
    frame.loc[3, "b"] = value
    with pytest.raises(InputError, match=r"sample 's3' has .* in bin 'b'"):
        model.predict(frame)
    with pytest.raises(InputError, match=r"sample 's3' has .* in bin 'b'"):
        model.predict(frame.set_index("sample"))


def test_documents_in_memory(text_model, tmp_path):
    expected = answers(text_model, tmp_path / "train.csv")
    for X in (TEXTS, np.array(TEXTS), pd.Series(TEXTS), pd.DataFrame({"Story": TEXTS})):
        assert answers(text_model, X) == expected
    words = pd.DataFrame({"purr": [2], "the": [9], "sleep": [1]})
    assert answers(text_model, words) == answers(text_model, ["the purr purr sleep"])


def test_strings_that_are_not_what_they_seem(model, text_model, tmp_path):
    with pytest.raises(InputError, match=r"pass \[text\]"):
        text_model.predict("purr " * 1000)
    with pytest.raises(InputError, match="list of paths"):
        text_model.predict([str(tmp_path / "train.csv")])
    with pytest.raises(InputError, match="document 1 is None"):
        text_model.predict(["purr", None])
    with pytest.raises(InputError, match="does not exist"):
        model.predict("purr " * 1000)
    with pytest.raises(InputError, match="not trained on documents"):
        model.predict(["purr"])
