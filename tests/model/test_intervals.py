"""The 90% interval around a predicted number."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hilbertian import HilbertianRegressor, load_model, run_study
from hilbertian.cli.evaluate import evaluate
from hilbertian.cli.predict import predict
from hilbertian.model.intervals import margin_of

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.mark.parametrize("subjects", [12, 49, 50, 400])
@pytest.mark.parametrize("noise", ["normal", "laplace"])
def test_the_margin_covers_nine_in_ten(subjects, noise):
    draw = getattr(np.random.default_rng(0), noise)
    margins = np.array([margin_of(draw(size=subjects), None) for _ in range(200)])
    assert np.mean(abs(draw(size=(500, 200))) <= margins) == pytest.approx(0.9, abs=0.02)


def test_a_subject_counts_once_and_never_gives_the_margin_alone():
    residuals, groups = np.random.default_rng(0).normal(size=100), np.arange(100)
    margin = margin_of(residuals, None)
    assert margin == pytest.approx(np.sort(abs(residuals))[88:93].mean())
    often = np.append(groups, [abs(residuals).argmax()] * 300)
    assert margin_of(residuals[often], often) == pytest.approx(margin)
    assert np.isnan(margin_of(residuals, groups % 4))


def lakes(size, seed):
    rng = np.random.default_rng(seed)
    ph, depth = rng.uniform(4, 9, size), rng.uniform(1, 9, size).round(2)
    shares = np.exp(-((ph[:, None] - np.linspace(3, 10, 15)) ** 2) / 4)
    counts = [rng.multinomial(500, row / row.sum()) for row in shares]
    table = pd.DataFrame(counts, [f"lake{seed}x{n}" for n in range(size)]).add_prefix("diatom")
    about = {"ph": ph + depth / 5 + rng.normal(0, 0.2, size), "altitude": depth}
    return table.rename_axis("sample"), pd.DataFrame(about, table.index).rename_axis("sample")


def test_each_model_has_its_own_interval_whose_coverage_is_reported(tmp_path, capsys):
    (table, about), (new, truth) = lakes(150, 0), lakes(400, 1)
    keys = {"covariates": ["altitude"], "panel": 3, "baselines": ["majority"], "progress": False}
    keys |= {"split": {"outer_folds": 2}, "metrics": ["hellinger"], "group": "none"}
    result = run_study(table, metadata=about, label="ph", task="regression", **keys)
    coverage = result.estimates.query("measure == 'coverage'").set_index("method")["value"]
    assert "majority" not in coverage
    assert 0.82 < coverage["selected"] < 0.97
    assert "90% prediction intervals" in result.verdict

    result.save(tmp_path / "results")
    new.to_csv(data := tmp_path / "new.csv")
    truth.to_csv(metadata := tmp_path / "truth.csv")
    widths = {}
    for suffix in ("", "+covariates", ".panel"):
        path = tmp_path / f"results/models/study{suffix}.h5"
        capsys.readouterr()
        predict(path, data, [], metadata, 1, False, None)
        rows = pd.read_csv(io.StringIO(capsys.readouterr().out), index_col=0)
        assert list(rows)[-2:] == ["lower", "upper"]
        covered = truth["ph"].between(rows["lower"], rows["upper"]).mean()
        assert 0.82 < covered < 0.97
        widths[suffix] = (rows["upper"] - rows["lower"]).mean()
    assert widths["+covariates"] < widths[""] / 1.5

    np.testing.assert_allclose(load_model(path).predict_interval(new), rows[["lower", "upper"]])
    evaluate(path, data, [], metadata, 1, None, tmp_path / "out")
    estimates = pd.read_csv(tmp_path / "out/estimates.csv").query("measure == 'coverage'")
    assert estimates["value"].item() == pytest.approx(covered, abs=0.01)


def test_the_estimator_gives_an_interval():
    (table, about), (new, truth) = lakes(150, 0), lakes(400, 1)
    lower, upper = HilbertianRegressor().fit(table, about["ph"]).predict_interval(new).T
    assert 0.82 < truth["ph"].between(lower, upper).mean() < 0.97


def test_an_older_model_has_no_interval():
    model = load_model(FORMATS / "v2/cache/model/37e281ea51c81854690a6862.h5")
    (batch,) = model.predict_batches(FORMATS / "../inputs/new-samples.csv")
    assert np.isfinite(batch.predicted).all()
    assert np.isnan([batch.lower, batch.upper]).all()
