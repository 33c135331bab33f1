"""JSON Lines, Parquet, AnnData and Cell Ranger's .h5, each as its own library writes it."""

import gzip
import sys

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_matrix, csr_matrix

from hilbertian.errors import InputError
from hilbertian.installation import EXTRAS
from hilbertian.readers.formats import read_dataset, read_new
from hilbertian.readers.source import Source

WRITERS = {
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.json": lambda frame, path: frame.to_json(path, orient="records", indent=1),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "index.parquet": lambda f, path: f.set_index("sample").rename_axis(None).to_parquet(path),
}


@pytest.fixture
def frame(inputs):
    return pd.read_csv(inputs / "counts.csv", dtype={"sample": str})


@pytest.mark.parametrize("name", WRITERS)
def test_counts_metadata_and_documents(
    frame, tmp_path, write, init, clean, facts, predicts_itself, name
):
    path = tmp_path / name
    WRITERS[name](frame, path)
    dataset, source, _ = init(path)
    assert (source.format, facts(dataset)) == ("table", facts(clean))
    predicts_itself(clean, path)

    WRITERS[name](frame[["sample", "site"]][::-1], path)
    counts = write("counts.csv", frame.drop(columns="site").to_csv(index=False))
    assert facts(init(counts, path)[0]) == facts(clean)

    texts = [f'the "{site}",\nof {"x" * n}\u2028café' for n, site in enumerate(frame.site, 2)]
    WRITERS[name](frame[["sample", "site"]].assign(text=texts), path)
    dataset, _, _ = init(path)
    assert (dataset.ids, dataset.labels) == (clean.ids, clean.labels)
    assert dataset.counts.sum(axis=1).tolist() == [5] * 24
    predicts_itself(dataset, path)


def test_records_may_nest_their_counts_and_omit_zeros(table):
    lines = '{"id": "a", "site": 1, "n": {"u": 2}}\r\r{"id": "b", "site": 0, "n": {"v": 1.234}}'
    dataset = table(lines)
    assert (dataset.labels, dataset.counts.toarray().tolist()) == (["1", "0"], [[2, 0], [0, 1.234]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"site": "x", "a": 1}\n{"site": "y", "a"', "line 2: this is not a whole JSON object"),
        ('{"site": "x", "a": 1}\n7\n', "line 2: this is not a whole JSON object"),
        ("".join(f'{{"site": {s}, "a": 1}}\n' for s in ("[1]", "[2]", "[1, 2]")), "Multi-label"),
        ('// by hand\r{"site": "x", "a": 1}\r', "line 1: .* no comments"),
        (b"PAR1" + bytes(40), "damaged Parquet"),
    ],
)
def test_faulty_records(table, content, message):
    with pytest.raises(InputError, match=message):
        table(content)


@pytest.fixture
def annotated(frame):
    def index(names):
        return pd.Index(list(names), dtype=object)

    obs = pd.DataFrame({"age": [np.nan, *range(23)]}, index(frame["sample"]))
    obs["site"] = pd.Categorical(frame.site.tolist(), index(["soil", "gut"]))
    obs["kit"] = pd.Categorical(range(24))
    counts = frame.iloc[:, 2:]
    return anndata.AnnData(counts.to_numpy("f4"), obs, pd.DataFrame(index=index(counts)))


@pytest.mark.parametrize("stored", [np.asarray, csr_matrix, csc_matrix])
def test_anndata(annotated, tmp_path, init, clean, facts, predicts_itself, stored):
    annotated.X = stored(annotated.X)
    annotated.write_h5ad(path := tmp_path / "a.h5ad")
    dataset, _, _ = init(path)
    assert facts(dataset) == facts(clean)
    assert (dataset.obs["age"][:2], "kit" in dataset.categorical) == (["", "0"], True)
    predicts_itself(clean, path)
    assert "site" in next(read_new(clean.plan, clean.bins, path)).columns.names


def test_anndata_that_was_scaled(annotated, tmp_path, init, clean, facts):
    counts, annotated.X = annotated.X.copy(), annotated.X - 5
    annotated.write_h5ad(path := tmp_path / "a.h5ad")
    with pytest.raises(InputError, match="`values: numbers`"):
        init(path)
    dataset = read_dataset(Source("hdf5", path, label="site", values="numbers"))
    np.testing.assert_array_equal(dataset.values.toarray(), counts - 5)
    annotated.layers["counts"] = counts
    annotated.write_h5ad(path)
    assert facts(init(path)[0]) == facts(clean)


@pytest.mark.parametrize("version", [2, 3])
def test_cell_ranger(frame, tmp_path, write, init, clean, facts, predicts_itself, version):
    genes = frame.iloc[:, 2:].assign(**({"CD3": 9} if version == 3 else {}))
    matrix = csc_matrix(genes.T)
    with h5py.File(path := tmp_path / "filtered.h5", "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        group.update(
            {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
        )
        group["barcodes"] = np.array(clean.ids, "S")
        group["features/id" if version == 3 else "genes"] = np.array(list(genes), "S")
        if version == 3:
            group["features/feature_type"] = [b"Gene Expression"] * 6 + [b"Antibody Capture"]
    metadata = write("m.csv", frame[["sample", "site"]].to_csv(index=False))
    assert facts(init(path, metadata)[0]) == facts(clean)
    predicts_itself(clean, write("new.h5.gz", gzip.compress(path.read_bytes())))
    with pytest.raises(InputError, match="is damaged"):
        init(write("cut.h5", path.read_bytes()[:2000]), metadata)


def test_another_hdf5_file_is_named(tmp_path, init):
    with h5py.File(path := tmp_path / "cells.loom", "w") as file:
        file["matrix"] = [1]
    with pytest.raises(InputError, match="not AnnData, BIOM or one matrix"):
        init(path)


def test_a_missing_library_is_named(frame, annotated, tmp_path, init, monkeypatch):
    frame.to_parquet(tmp_path / "a.parquet")
    annotated.write_h5ad(tmp_path / "a.h5ad")
    cases = [("a.h5ad", "anndata.io", "anndata"), ("a.parquet", "pyarrow", "parquet")]
    for name, module, extra in cases:
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(InputError, match=f"pip install '{EXTRAS[extra]}'"):
            init(tmp_path / name)
