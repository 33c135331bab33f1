"""An object in memory gives the samples of the same data saved as a file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from hilbertian import HilbertianFeatures, HilbertianSVC
from hilbertian.errors import InputError
from hilbertian.readers.formats import format_keys, read_dataset
from hilbertian.readers.memory.new_input import read_new
from hilbertian.readers.source import Source
from hilbertian.readers.tables.frames import FrameRows

RNG = np.random.default_rng(0)
IDS = [f"s{n:02}" for n in range(12)]
COUNTS = pd.DataFrame(RNG.poisson(3, (12, 6)), IDS, [f"otu{n}" for n in range(6)])
METADATA = pd.DataFrame({"site": ["gut", "skin"] * 6, "age": [np.nan, *np.arange(11) + 0.5]}, IDS)
SETS = [RNG.normal(size=(30, 3)).round(3) for _ in IDS]
CELLS = pd.DataFrame(np.vstack(SETS), columns=["CD3", "CD4", "CD8"]).assign(
    donor=np.repeat(IDS, 30), site=np.repeat(METADATA["site"].to_numpy(), 30)
)
TEXTS = METADATA.assign(text=[f'the {"quick " * n}fox, "and" a dog' for n in range(12)])


def read(data, metadata=None, **keys):
    keys = {"label": "site"} | keys
    given = {"path": data} | ({} if metadata is None else {"metadata": metadata})
    objects = {key: value for key, value in given.items() if not isinstance(value, Path)}
    paths = given | {key: Path(key) for key in objects}
    return read_dataset(Source(**paths, **keys, **format_keys(data, keys)), objects=objects)


def saved(frame, path, **options):
    frame.to_csv(path, **options)
    return path


def annotated(counts, obs, **parts):
    anndata = pytest.importorskip("anndata")
    with pd.option_context("future.infer_string", False):  # anndata cannot write Arrow's strings
        var = pd.DataFrame(index=list(counts.columns))
        obs = pd.DataFrame(obs.to_dict("list"), list(obs.index))
        return anndata.AnnData(csr_array(counts.to_numpy(float)), obs, var, **parts)


def write_h5ad(data, path):
    with pd.option_context("future.infer_string", False):
        data.write_h5ad(path)


@pytest.mark.parametrize(
    ("frame", "keys"),
    [
        (COUNTS.join(METADATA["site"]), {}),
        (COUNTS.join(METADATA), {"covariates": ("age",)}),
        (COUNTS.mask(COUNTS == 2).join(METADATA["site"]), {}),
        ((COUNTS - 2.5).mask(COUNTS == 2).join(METADATA["site"]), {"values": "numbers"}),
        (COUNTS.astype({"otu1": str, "otu2": "Int64"}).join(METADATA["site"]).assign(kit="a"), {}),
        (COUNTS.astype(pd.SparseDtype(int, 0)).join(METADATA["site"]), {}),
        (COUNTS.join(METADATA["site"]).set_axis(2**60 + np.arange(12)).rename_axis("id"), {}),
        (TEXTS, {}),
    ],
)
def test_a_frame_is_read_as_its_file(tmp_path, same_samples, frame, keys):
    expected = read(saved(frame, tmp_path / "a.csv"), **keys)
    same_samples(read(frame, **keys), expected.with_plan(separator=None))  # a frame has no commas


def test_a_frame_without_an_index_keeps_long_ids(tmp_path, same_samples):
    frame = COUNTS.join(METADATA["site"]).set_axis(2**60 + np.arange(12)).reset_index(names="id")
    same_samples(read(frame), read(saved(frame, tmp_path / "a.csv", index=False)))


@pytest.mark.parametrize("counts", [COUNTS, COUNTS.T])
def test_metadata_is_joined_by_its_index(tmp_path, same_samples, counts):
    metadata = METADATA[:0:-1]
    files = saved(counts, tmp_path / "a.csv"), saved(metadata, tmp_path / "b.csv")
    for given in ((counts, metadata), (files[0], metadata), (counts, files[1])):
        same_samples(read(*given), read(*files))


def test_only_the_top_of_a_large_frame_becomes_text(monkeypatch):
    text, calls = FrameRows._text, []
    monkeypatch.setattr(FrameRows, "_text", lambda *args: calls.append(1) or text(*args))
    frame = pd.DataFrame(RNG.poisson(9, (4000, 100))).add_prefix("otu").assign(site=[*"ab"] * 2000)
    assert read(frame).counts.sum() == frame.iloc[:, :-1].to_numpy().sum()
    assert len(calls) < frame.size / 10


def test_an_anndata_is_read_as_its_file(tmp_path, same_samples):
    data = annotated(np.log1p(COUNTS), METADATA, layers={"counts": COUNTS.to_numpy()})
    write_h5ad(data, tmp_path / "a.h5ad")
    same_samples(dataset := read(data), read(tmp_path / "a.h5ad"))
    new = read_new(dataset.plan, dataset.bins, data[:, ::-1])
    assert new.ids == IDS
    np.testing.assert_array_equal(new.counts.toarray(), COUNTS)


def test_a_layer_of_counts_under_another_name_goes_before_a_normalised_x():
    layers = {"logcounts": np.log1p(COUNTS.to_numpy()), "raw_counts": COUNTS.to_numpy()}
    dataset = read(annotated(np.log1p(COUNTS), METADATA, layers=layers))
    np.testing.assert_array_equal(dataset.counts.toarray(), COUNTS)


def test_cells_are_read_as_their_file(tmp_path, same_samples):
    expected = read(saved(CELLS, tmp_path / "a.csv", index=False), id="donor")
    same_samples(read(CELLS, id="donor"), expected)
    data = annotated(CELLS.iloc[:, :3], CELLS.iloc[:, 3:].rename(index=str))
    write_h5ad(data, tmp_path / "a.h5ad")
    same_samples(read(data, id="donor"), read(tmp_path / "a.h5ad", id="donor"))
    for cells in (CELLS, data):
        assert read_new(expected.plan, expected.bins, cells).ids == IDS


def test_sets_are_read_as_a_folder_of_them(tmp_path, same_samples):
    (folder := tmp_path / "sets").mkdir()
    names = [f"{name}.npy" for name in IDS]
    for name, points in zip(names, SETS, strict=True):
        np.save(folder / name, points)
    metadata = METADATA.set_axis(names)
    for sets in (SETS, dict(zip(names, SETS, strict=True)), [*map(pd.DataFrame, SETS)]):
        same_samples(read(sets, metadata), read(folder, metadata))


@pytest.mark.parametrize("keys", [{}, {"values": "numbers"}])
def test_a_matrix_is_in_the_order_of_the_metadata(keys):
    dataset = read(csr_array(COUNTS.to_numpy()), METADATA[::-1], **keys)
    assert (dataset.ids, dataset.labels[0]) == (IDS[::-1], "skin")
    np.testing.assert_array_equal(dataset.counts.toarray(), COUNTS)
    with pytest.raises(InputError, match="12 samples, and the metadata has 11 rows"):
        read(COUNTS.to_numpy(), METADATA[1:], **keys)


def test_views_and_a_test_part_may_be_objects():
    objects = {
        "path": COUNTS[:8],
        "metadata": METADATA[:8],
        "test_path": COUNTS[8:],
        "test_metadata": METADATA[8:],
    }
    source = Source("table", label="site", **{key: Path(key) for key in objects})
    views = ("named", Source("table", Path("named"))), ("plain", Source("npz", Path("plain")))
    objects |= {"views.named.path": COUNTS[::-1], "views.plain.path": COUNTS.to_numpy()}
    dataset = read_dataset(replace(source, views=views), objects=objects)
    assert (dataset.ids, sum(dataset.is_test), len(dataset.others)) == (IDS, 4, 2)
    for view in dataset.by_view().values():
        np.testing.assert_array_equal(view.counts.toarray(), COUNTS)


def test_only_unsaid_keys_are_given():
    assert format_keys(TEXTS, {}) == {"format": "table", "text": "text"}
    assert format_keys(TEXTS, {"format": "table", "text": "site"}) == {}
    with pytest.raises(InputError, match="type set cannot be read"):
        format_keys({1}, {})
    with pytest.raises(InputError, match="the format images takes a path"):
        read(COUNTS, METADATA, format="images")


def test_estimators_take_an_anndata_and_refuse_a_list_of_them():
    data, y = annotated(COUNTS, METADATA), METADATA["site"]
    model = HilbertianSVC().fit(data, y)
    assert list(model.feature_names_in_) == list(COUNTS)
    expected = HilbertianSVC().fit(COUNTS, y).decision_function(COUNTS)
    np.testing.assert_allclose(model.decision_function(data), expected)
    features = HilbertianFeatures().fit(data).transform(data).toarray()
    np.testing.assert_allclose(features, HilbertianFeatures().fit_transform(COUNTS))
    with pytest.raises(InputError, match="type AnnData"):
        model.fit([data, data], [0, 1])
