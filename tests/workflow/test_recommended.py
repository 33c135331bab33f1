"""`protocol: recommended`, from files to predictions."""

import io

import numpy as np
import pandas as pd
import pytest

from hilbertian import HilbertianClassifier, HilbertianRegressor, load_model

BINS = [f"t{number}" for number in range(16)]
TABLE = {"format": "table", "path": "counts.csv", "metadata": "samples.csv"}
LEAN = {"baselines": [], "importance": False, "association": False}


@pytest.fixture(scope="module")
def study(new_project):
    project, rng = new_project(), np.random.default_rng(0)
    ids, sick = [f"s{number}" for number in range(60)], np.arange(60) % 2
    counts = rng.lognormal(np.linspace(0, 5, 16), 1, (60, 16)).round() * (
        rng.random((60, 16)) < 0.7
    )
    counts[:, 0] = 4 * (rng.random(60) < np.where(sick, 0.85, 0.1))
    counts[:45, 1] = 0  # a bin that only the fixed test part fills
    project.counts = pd.DataFrame(counts, ids, BINS).rename_axis("sample")
    project.samples = pd.DataFrame(index=project.counts.index).assign(
        status=np.where(sick, "sick", "well"),
        changed=np.where(sick ^ (np.arange(60) >= 45), "sick", "well"),
        dose=counts[:, 0] + rng.normal(size=60),
        age=rng.integers(20, 80, 60),
        site=np.repeat(["x", "y", "z"], 20),
        part=["train"] * 45 + ["test"] * 15,
    )
    project.counts.to_csv(project.folder / "counts.csv")
    project.samples.to_csv(project.folder / "samples.csv")
    (project.folder / "tree.nwk").write_text(
        f"(({':1,'.join(BINS[:8])}:1):1,{':2,'.join(BINS[8:])}:2);"
    )
    fixed = TABLE | LEAN | {"holdout": "part"}
    cohorts = {"cohort": "site", "covariates": ["age"], "tree": "tree.nwk", "positive": "sick"}
    mixed = {"representations": ["root", "quantile"], "bin_weights": ["idf"], "min_prevalence": 0.1}
    mixed |= {"protocol": "paper", "metrics": ["js"], "ensemble": True, "split": {"folds": 3}}
    datasets = {
        "fixed": fixed | {"label": "status"},
        "changed": fixed | {"label": "changed"},
        "dose": fixed | {"label": "dose", "task": "regression", "baselines": ["majority", "lasso"]},
        "mixed": fixed | mixed | {"label": "status", "grid": {"C": [1, 10], "lambda_factor": [1]}},
        "cohorts": TABLE
        | cohorts
        | {"label": "status", "scoring": "roc_auc", "baselines": ["majority", "covariates"]},
    }
    project.values = {"protocol": "recommended", "datasets": datasets}
    project.screen = project.configure().run().screen
    project.read = lambda name, dataset: pd.read_csv(project.results / name).query(
        f"dataset == '{dataset}'"
    )
    return project


def scores(study, dataset, column="probability"):
    return study.read("scores.csv", dataset).pivot(index="sample", columns="class", values=column)


@pytest.mark.parametrize("dataset", ["fixed", "mixed"])
def test_a_saved_ensemble_predicts_as_it_did_in_evaluation(study, dataset):
    expected, model = scores(study, dataset), load_model(study.results / f"models/{dataset}.h5")
    assert len(model.settings["members"]) > 1
    new = study.counts.loc[expected.index].iloc[:, ::-1]
    # The test's distances were rounded to float32, and an additive member needs none.
    np.testing.assert_allclose(model.predict_proba(new), expected, atol=1e-5)


def test_changing_held_out_labels_changes_no_prediction(study):
    pd.testing.assert_frame_equal(
        scores(study, "fixed", "score"), scores(study, "changed", "score")
    )
    errors = [study.read("estimates.csv", name)["value"].iloc[0] for name in ("fixed", "changed")]
    assert errors[0] == pytest.approx(1 - errors[1])


def test_the_estimators_are_the_workflows_models(study):
    X, labels = study.counts, study.samples[:45]
    classifier = HilbertianClassifier().fit(X[:45], labels["status"])
    saved = load_model(study.results / "models/fixed.h5")
    np.testing.assert_allclose(classifier.predict_proba(X), saved.predict_proba(X), rtol=1e-9)
    regressor = HilbertianRegressor().fit(X[:45], labels["dose"])
    saved = load_model(study.results / "models/dose.h5")
    np.testing.assert_allclose(regressor.predict(X), saved.predict(X), rtol=1e-9)


def test_regression_predicts_numbers_and_beats_the_mean(study):
    done = study.call("predict", study.results / "models/dose.h5", study.folder / "counts.csv")
    table = pd.read_csv(io.StringIO(done.stdout), index_col="sample")
    assert list(table) == ["predicted", "known_mass", "unlike", "unlike_in", "lower", "upper"]
    tested = study.read("scores.csv", "dose").set_index("sample")["score"]
    np.testing.assert_allclose(table.loc[tested.index, "predicted"], tested, atol=1e-5)
    r2 = study.read("estimates.csv", "dose").query("measure == 'r2'").set_index("method")["value"]
    assert r2["selected"] > 0.5 > r2["majority"]


def test_each_cohort_is_held_out_and_the_planted_bin_is_found(study):
    tested = study.read("splits.csv", "cohorts").query("fold == 'test'")
    sites = study.samples.loc[tested["sample"], "site"]
    assert set(zip(tested["repeat"], sites, strict=True)) == {(0, "x"), (1, "y"), (2, "z")}
    first = study.read("importance.csv", "cohorts").query("rank == 1").set_index("class")
    assert first[["bin", "direction"]].to_numpy().tolist() == [["t0", 1], ["t0", -1]]
    assert {"unifrac", "omnibus"} <= set(study.read("association.csv", "cohorts")["metric"])
    assert "add to the covariates?" in study.screen
    assert load_model(study.results / "models/cohorts.h5").settings["n_train"] == 60


def test_foreign_samples_get_a_warning_and_the_studys_own_do_not(study):
    study.counts.set_axis(BINS[::-1], axis="columns").to_csv(study.folder / "foreign.csv")
    model = study.results / "models/fixed.h5"
    assert "unlike" not in study.call("predict", model, study.folder / "counts.csv").stderr
    done = study.call("predict", model, study.folder / "foreign.csv", "--details")
    assert "unlike" in done.stderr
    assert pd.read_csv(io.StringIO(done.stdout))["novelty"].median() > 1
