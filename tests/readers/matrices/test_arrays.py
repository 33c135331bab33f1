"""The formats npz, svmlight and biom, and the builtin digits."""

import sys
import zipfile

import biom
import h5py
import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_digits

from hilbertian.errors import InputError
from hilbertian.readers.formats import count_samples, read_dataset
from hilbertian.readers.source import Source

X = np.array([[1, 0, 2], [0, 3, 0], [4, 5, 0]])


@pytest.fixture
def npz(tmp_path):
    def npz(name="a.npz", **arrays):
        np.savez(tmp_path / name, **arrays)
        return tmp_path / name

    return npz


@pytest.mark.parametrize(
    "y", [[1, 2, 1], [1.0, 2.0, 1.0], [b"1", b"2", b"1"], [["1"], ["2"], ["1"]]]
)
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float64])
def test_npz(npz, facts, y, dtype):
    source = Source("npz", npz(X=X.astype(dtype), y=y))
    assert facts(read_dataset(source)) == (list("012"), list("012"), list("121"), X.tolist())
    assert count_samples(source) == 3


def test_npz_ids_are_row_numbers_even_after_a_gap(npz, reasons):
    dataset = read_dataset(Source("npz", npz(X=X * [[1], [0], [1]], y=[np.nan, 1, 2])))
    assert (dataset.ids, list(reasons(dataset))) == (["2"], ["0", "1"])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"data": X, "y": [1, 2, 1]}, "no array 'X', only 'data', 'y'"),
        ({"X": X, "y": [1, 2]}, "one label for each row"),
        ({"X": X[0], "y": [1, 2, 1]}, r"shape \(3,\)"),
        ({"X": -X, "y": [1, 2, 1]}, "sample '0' has -1 in bin '0'"),
        ({"X": X, "y": np.array([1, None, 1])}, "not plain arrays"),
    ],
)
def test_bad_npz(npz, arrays, message):
    with pytest.raises(InputError, match=message):
        read_dataset(Source("npz", npz(**arrays)))


def test_later_npz_files_must_be_as_wide(npz, predict):
    train, narrow = npz(X=X, y=[1, 2, 1]), npz("b.npz", X=X[:, :2], y=[1, 2, 1])
    dataset = read_dataset(Source("npz", train))
    assert predict(dataset, npz("c.npz", X=X[2])) == {"0": ([4, 5, 0], 0)}
    with pytest.raises(InputError, match="2 bins"):
        predict(dataset, narrow)
    with pytest.raises(InputError, match="2 bins"):
        read_dataset(Source("npz", train, test_path=narrow))


@pytest.mark.parametrize("base", [0, 1])
def test_svmlight_remembers_its_base_and_width(tmp_path, write, predict, base):
    path = tmp_path / "train.svm"
    dump_svmlight_file(X, [1, -1, 1], str(path), zero_based=not base, comment="made for a test")
    dataset = read_dataset(Source("svmlight", path))
    assert (dataset.counts.toarray().tolist(), dataset.labels) == (X.tolist(), ["1", "-1", "1"])
    # Alone, a file without its first bin would be taken to count from 1.
    narrow, wide = write("narrow", f"1 {base + 1}:7\n"), write("wide", f"{base}:1 {base + 8}:2\n")
    assert predict(dataset, narrow) == {"0": ([0, 7, 0], 0)}
    assert predict(dataset, wide) == {"0": ([1, 0, 0], 2)}
    both = read_dataset(Source("svmlight", path, test_path=narrow))
    assert (both.ids[3], both.counts.toarray()[3].tolist()) == ("test/0", [0, 7, 0])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 3:1 2:1 3:4", "line 3"),
        ("spam 1:1", "line 3"),
        ("1 1:many", "line 3"),
        ("1 99999999999:1", "line 3"),
        ("1 1:-2", "sample '2' has -2 in bin '1'"),
        ("1,2 1:1", "2 labels"),
        ("1 2000000000:1", "past the limit"),
    ],
)
def test_bad_svmlight(write, line, message):
    with pytest.raises(InputError, match=message):
        read_dataset(Source("svmlight", write("a.svm", f"1 1:1\n2 2:1\n{line}\n1 1:1\n")))


@pytest.fixture(params=["json", "hdf5", "qza"])
def biom_file(request, tmp_path, clean):
    sites = [{"site": label} for label in clean.labels]
    table = biom.Table(clean.counts.toarray().T, clean.bins, clean.ids, sample_metadata=sites)
    path = tmp_path / "table.biom"
    if request.param == "json":
        path.write_text(table.to_json("a test"))
        return path
    with h5py.File(path, "w") as file:
        table.to_hdf5(file, "a test")
    if request.param == "hdf5":
        return path
    with zipfile.ZipFile(tmp_path / "table.qza", "w") as artifact:
        artifact.writestr("uuid/metadata.yaml", "type: FeatureTable[Frequency]")
        artifact.write(path, "uuid/data/feature-table.biom")
    return tmp_path / "table.qza"


def test_biom_equals_the_table(biom_file, inputs, clean, facts, predict):
    for metadata in (None, inputs / "otu-metadata.tsv"):
        dataset = read_dataset(Source("biom", biom_file, metadata=metadata, label="site"))
        assert facts(dataset) == facts(clean)
    assert predict(dataset, inputs / "counts.csv") == predict(clean, biom_file)


def test_damaged_biom(biom_file):
    biom_file.write_bytes(biom_file.read_bytes()[:900])
    with pytest.raises(InputError, match="is damaged"):
        read_dataset(Source("biom", biom_file, label="site"))


def test_biom_names_its_extra(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "biom.exception", None)
    with pytest.raises(InputError, match=r"pip install 'biom-format>="):
        read_dataset(Source("biom", write("a.biom", "{}"), label="site"))


def test_digits_are_row_major():
    source = Source("builtin", name="digits")
    dataset = read_dataset(source)
    np.testing.assert_array_equal(dataset.counts.toarray().reshape(-1, 8, 8), load_digits().images)
    assert count_samples(source) == len(dataset.ids)
