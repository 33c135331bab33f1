"""What an earlier release stored still opens and gives the same answers, and is never misread."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hilbertian import load_model, run_study
from hilbertian.cli.predict import predict
from hilbertian.config.file import read_config

HERE = Path(__file__).parent

# Each model, by the table of what it predicted when it was written
MODELS = {
    "v1/exact.csv": "cache/model/f907e5eea82dbd92697d72a1.h5",
    "v1/linear.csv": "cache/model/b06d788019e3d3900ba48dec.h5",
    "v2/ensemble.csv": "cache/model/7988511b456d7a5592aa9506.h5",
    "v2/landmarks.csv": "cache/model/380734e7dbf4d04bca31ac77.h5",
    "v2/linear.csv": "cache/model/c13393e31e889cfcc9473853.h5",
    "v2/regression.csv": "cache/model/37e281ea51c81854690a6862.h5",
}


@pytest.mark.parametrize("table", MODELS)
def test_the_models_predict_as_they_did(table):
    then = pd.read_csv(HERE / table)
    model = load_model((HERE / table).parent / MODELS[table])
    (now,) = model.predict_batches(HERE / "../inputs/new-samples.csv")
    assert now.predicted.tolist() == pytest.approx(then["predicted"].tolist(), abs=1e-4)
    np.testing.assert_allclose(now.known_mass, then["known_mass"])
    if probabilities := [column for column in then if column.startswith("p_")]:
        np.testing.assert_allclose(now.probabilities, then[probabilities], atol=1e-5)
    if "novelty" in then:
        np.testing.assert_allclose(now.novelty, then["novelty"], atol=1e-5)


@pytest.mark.parametrize("path", sorted(HERE.glob("v3/*.csv")), ids=lambda path: path.stem)
def test_the_models_of_version_3_predict_as_they_did(path):
    inputs, then = HERE / "v3/inputs", pd.read_csv(path)
    views = {name: inputs / f"{name}.csv" for name in ("numbers", "points")}
    (now,) = load_model(path.with_suffix(".h5")).predict_batches(
        inputs / ("sequences.fasta" if path.stem == "sequences" else "counts.csv"),
        views=views if path.stem == "views" else None,
        metadata=inputs / "metadata.csv",
    )
    assert now.predicted.tolist() == then["predicted"].tolist()
    assert now.unlike.filled(False).tolist() == then["unlike"].tolist()
    assert now.unlike.mask.tolist() == then["novelty"].isna().tolist()  # a panel checked nothing
    np.testing.assert_allclose(now.probabilities, then[["p_case", "p_control"]], atol=1e-4)
    np.testing.assert_allclose(now.novelty, then["novelty"], atol=1e-4)


@pytest.mark.parametrize("path", sorted(HERE.glob("v4/*.csv")), ids=lambda path: path.stem)
def test_the_models_of_version_4_predict_as_they_did(path, capsys):
    inputs = HERE / "v4/inputs"
    data = inputs / (path.name if (inputs / path.name).exists() else "counts.csv")
    time = 200.0 if path.stem == "survival" else None
    predict(path.with_suffix(".h5"), data, [], inputs / "metadata.csv", 1, True, None, time)
    then, now = pd.read_csv(path), pd.read_csv(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(now[then.columns], then, atol=1e-4)


@pytest.mark.parametrize("folder", [HERE / "v1", HERE / "v2"])
def test_an_older_cache_changes_no_result(folder, tmp_path):
    values = read_config(folder / "config.yaml")
    keys = {key: values[key] for key in ("grid", "split", "baselines")} | values["datasets"][
        "linear"
    ]
    path, keys["protocol"] = folder / keys.pop("path"), "paper"
    cache = shutil.copytree(folder / "cache", tmp_path / "cache")
    old = {file: file.read_bytes() for file in cache.rglob("*.h5")}

    cached, fresh = run_study(path, cache=cache, **keys), run_study(path, **keys)

    pd.testing.assert_frame_equal(cached.summary, fresh.summary)
    assert old == {file: file.read_bytes() for file in old}
