"""Every reader of points keeps the outlying ones of a large set."""

import numpy as np
import pandas as pd
import pytest
from flowio import create_fcs

from hilbertian.readers.formats import read_unlabelled
from hilbertian.readers.memory.new_input import read_new
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.source import Source


@pytest.mark.parametrize("ending", ["fcs", "npy", "csv"])
def test_a_large_file_keeps_its_size_and_each_outlying_point(tmp_path, ending):
    rng = np.random.default_rng(0)
    for name in "ab":
        points, path = rng.normal(1000, 50, (30_000, 3)), tmp_path / f"{name}.{ending}"
        points[::3750, 1] += 5000
        if ending == "fcs":
            with path.open("wb") as file:
                create_fcs(file, points.ravel().tolist(), ["CD3", "CD4", "CD8"])
        elif ending == "npy":
            np.save(path, points)
        else:
            pd.DataFrame(points, columns=["CD3", "CD4", "CD8"]).to_csv(path, index=False)
    sets = read_unlabelled(Source("points", tmp_path, label="given elsewhere")).values
    assert sets.totals.tolist() == [30_000] * 2
    for points, selection in sets.kept():
        is_planted = points[:, 1] > (points[:, 1].min() + points[:, 1].max()) / 2
        assert len(points) <= 10_300
        assert selection.weights[is_planted].tolist() == [1] * 8


def test_a_column_that_is_no_measurement_makes_no_point_outlying(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 2)), columns=["a", "b"])
    table["Event_length"] = np.where(np.arange(30_000) % 100, 20, 150)
    for name in "ab":
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    sets = read_unlabelled(Source("points", tmp_path, label="given elsewhere")).values
    points, selection = next(sets.kept())
    assert np.linalg.norm(points[selection.is_outlying], axis=1).min() > 2


def test_a_set_gets_the_same_draw_wherever_it_lies_in_an_anndata():
    anndata = pytest.importorskip("anndata")
    X = np.random.default_rng(0).normal(size=(24_000, 3)).astype(np.float32)
    data = anndata.AnnData(X, {"donor": ["a"] * 12_000 + ["b"] * 12_000})
    plan, bins = ReadPlan("points", id="donor"), ["0", "1", "2"]
    whole, alone = (read_new(plan, bins, each).values for each in (data, data[12_000:].copy()))
    np.testing.assert_array_equal([*whole][1:], [*alone])
