"""`run_study`, on made-up data in each of its forms."""

import html
import pickle
import re

import anndata
import numpy as np
import pandas as pd
import pytest

from hilbertian import HilbertianClassifier, InputError, load_model, run_study
from hilbertian.installation import ROOT

QUICK = {"baselines": ["majority"], "split": {"outer_folds": 2, "folds": 2}, "progress": False}


def taxa(samples=40, seed=0):
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"s{n}" for n in rng.permutation(samples)], name="sample")
    sick = np.arange(samples) % 2
    shares = np.exp(rng.normal(size=(samples, 30)) + np.outer(sick, np.arange(30) < 6) * 2)
    counts = rng.multinomial(5000, shares / shares.sum(axis=1, keepdims=True))
    people = pd.DataFrame({"status": np.where(sick, "case", "control")}, ids)
    return pd.DataFrame(counts, ids).add_prefix("taxon"), people


@pytest.fixture(scope="module")
def result():
    counts, people = taxa()
    return run_study(counts, metadata=people, label="status", **QUICK)


def test_it_gives_a_verdict_tables_and_a_model(result):
    assert result.answers["signal"] == "yes"
    assert repr(result) == result.verdict
    assert set(result.scores["sample"]) == set(taxa()[0].index)
    assert all(isinstance(getattr(result, name), pd.DataFrame) for name in result.tables)
    counts, people = taxa(seed=1)
    assert np.mean(result.model.predict(counts) == people["status"]) > 0.9
    with pytest.raises(AttributeError, match="Did you mean 'estimates'"):
        _ = result.estimate


@pytest.mark.parametrize("form", ["files", "one frame", "anndata", "matrix"])
def test_every_form_of_the_data_gives_the_same_figures(result, form, tmp_path):
    counts, people = taxa()
    counts.to_csv(tmp_path / "study.csv")
    people.to_csv(tmp_path / "people.csv")
    data, metadata = {
        "files": (tmp_path / "study.csv", str(tmp_path / "people.csv")),
        "one frame": (counts.join(people), None),
        "anndata": (anndata.AnnData(counts, obs=people), None),
        "matrix": (counts.to_numpy(), people),
    }[form]
    other = run_study(data, metadata=metadata, label="status", **QUICK)
    pd.testing.assert_frame_equal(other.estimates, result.estimates)


def test_a_list_of_sets_of_points():
    rng, people = np.random.default_rng(0), taxa(24)[1]
    sets = [rng.normal(row % 2, 1, (40, 3)) for row in range(24)]
    found = run_study(sets, metadata=people, label="status", **QUICK)
    assert found.model.predict([rng.normal(shift, 1, (40, 3)) for shift in (0, 1)]).tolist() == [
        "control",
        "case",
    ]


def test_a_model_refuses_the_training_samples_of_another_study(tmp_path):
    people = taxa(24)[1]
    for seed, folder in enumerate(("first", "second")):
        rng = np.random.default_rng(seed)
        sets = [rng.normal(row % 2, 1, (40, 3)) for row in range(24)]
        run_study(sets, metadata=people, label="status", **QUICK).save(tmp_path / folder)
    samples = "models/study.training-samples.h5"
    (tmp_path / "second" / samples).replace(tmp_path / "first" / samples)
    with pytest.raises(InputError, match="training-samples"):
        load_model(tmp_path / "first/models/study.h5")


def test_keys_may_be_numpy_values():
    counts, people = taxa()
    keys = QUICK | {"grid": {"C": np.logspace(0, 1, 2)}, "metrics": np.array(["hellinger"])}
    found = run_study(counts, metadata=people, label="status", **keys)
    assert set(found.cv["C"].dropna()) == {1, 10}


def test_its_model_is_the_estimators():
    (counts, people), new = taxa(), taxa(seed=1)[0]
    found = run_study(counts, metadata=people, label="status", baselines=[], progress=False)
    estimator = HilbertianClassifier().fit(counts, people["status"])
    np.testing.assert_allclose(found.model.predict_proba(new), estimator.predict_proba(new), 1e-5)


def test_it_writes_nothing_until_it_is_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts, people = taxa()
    found = run_study(counts, metadata=people, label="status", dataset="gut", **QUICK)
    assert not list(tmp_path.iterdir())

    (tmp_path / "out").mkdir()
    (tmp_path / "out/scores.csv").write_text("mine")
    pickle.loads(pickle.dumps(found)).save("out")

    found.save("out")

    assert not (tmp_path / "out/previous").exists()
    assert (tmp_path / "out/verdict.txt").read_text(encoding="utf-8") == found.verdict
    pd.testing.assert_frame_equal(pd.read_csv("out/estimates.csv"), found.estimates)
    saved = load_model("out/models/gut.h5").predict_proba(counts)
    np.testing.assert_array_equal(saved, found.model.predict_proba(counts))
    assert [path.read_text() for path in tmp_path.glob("out/kept-*/*")] == ["mine"]
    assert html.escape((tmp_path / "out/report.html").read_text("utf-8")[-2000:]) in (
        found._repr_html_()
    )


def test_a_cache_redoes_only_what_changed_or_is_damaged(result, tmp_path):
    counts, people = taxa()

    def computed(counts, **keys):
        before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*.h5")}
        found = run_study(counts, metadata=people, label="status", cache=tmp_path, **QUICK | keys)
        new = (p for p in tmp_path.glob("*/*.h5") if p.stat().st_mtime_ns != before.get(p))
        return found, {path.parent.name for path in new}

    pd.testing.assert_frame_equal(computed(counts)[0].estimates, result.estimates)
    assert computed(counts.copy())[1] == set()
    assert computed(counts, baselines=["lasso"])[1] == {"baseline", "statistics"}
    (model,) = tmp_path.glob("model/*.h5")
    model.write_bytes(model.read_bytes().replace(b"case", b"casa"))
    assert computed(counts)[1] == {"model"}
    counts.iloc[3, 4] += 1
    assert "features" in computed(counts)[1]


def test_it_shows_progress(capsys):
    counts, people = taxa()
    run_study(counts, metadata=people, label="status", **QUICK | {"progress": True})
    assert "steps" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"lable": "status"}, "Did you mean 'label'"),
        ({"label": "state"}, "Did you mean 'status'"),
        ({"label": "status", "path": "x.csv"}, "first argument"),
        ({"label": "status", "panel": 0}, "at least 1"),
        (
            {"label": pd.Series(["case", "control"])},
            "`label` has 2 values, and there are 40 samples",
        ),
        ({}, "each sample of `counts` is in"),
    ],
)
def test_bad_keys_are_named(keys, message):
    counts, people = taxa()
    with pytest.raises(InputError, match=message):
        run_study(counts, metadata=people, **keys)


def test_the_study_in_the_readme_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    counts, people = taxa()
    counts.to_csv("counts.csv")
    people.rename(columns={"status": "diagnosis"}).to_csv("samples.csv")
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]
    assert len([line for line in example.splitlines() if line]) == 5

    exec(example, {})

    assert "Is there signal? Yes" in capsys.readouterr().out
    assert (tmp_path / "results/report.html").exists()
