import subprocess
import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from hilbertian.evaluation.comparison import compare_all
from hilbertian.report.page import write_report
from hilbertian.report.tables import write_tables

METHOD = ["dataset", "similarity", "metric", "transform"]


@pytest.fixture(scope="module")
def datasets(make_results):
    return [
        make_results("three", repeats=3, similarities=["plain", "grid"], baselines=["majority"]),
        make_results(
            "two",
            classes=["-1", "+1"],
            n=101,
            metrics=["geodesic", "alpha2_beta1"],
            transforms=["direct"],
            scoring="balanced_error",
            schoenberg={("plain", "geodesic"): (False, -0.03)},
        ),
    ]


@pytest.fixture(scope="module")
def folder(datasets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    write_tables(compare_all(datasets), folder)
    return folder


def read(path):
    text = dict.fromkeys(["label", "predicted", "fold"], str)
    return pd.read_csv(path, dtype=text)


@pytest.fixture(scope="module")
def mixed(make_results, make_recommended, tmp_path_factory):
    """Data sets of every protocol and task, in one run."""
    folder = tmp_path_factory.mktemp("mixed")
    datasets = [
        make_recommended("gut", cohorts=True),
        make_recommended("sites", classes="abc"),
        make_recommended("age", classes=()),
        make_results("old", metrics=["js"]),
    ]
    write_tables(compare_all(datasets), folder)
    return folder


NAMED, VARIANT = ",".join(METHOD), "representation,bin_weights"
COLUMNS = {
    "cv": f"{NAMED},repeat,C,lambda_factor,cv_error,{VARIANT},cv_loss,view",
    "splits": "dataset,repeat,sample,label,fold",
    "predictions": f"{NAMED},repeat,sample,label,predicted,{VARIANT},view",
    "skipped": "dataset,sample,reason",
    "roles": "dataset,column,role,reason",
    "comparisons": f"{NAMED},winner,test_error,ci_low,ci_high,difference,p_value,p_adjusted,"
    f"{VARIANT},p_selected,view",
    "summary": f"{NAMED},repeat,C,lambda_factor,lambda,scale,scoring,cv_error,test_error,n_train,"
    "n_test,balanced_error,macro_f1,roc_auc,approximate,unconverged,is_hilbertian,min_eigenvalue,"
    f"{VARIANT},cv_loss,view",
    "confounders": "dataset,column,association,p_value,measure,within,p_within,finding,"
    "gives_label_in",
    "signal": "dataset,answer,p_value,p_unadjusted,adjusted_for,confounded_by",
    "markers": "dataset,view,bin,class,effect,ci_low,ci_high,p_value,q_value,prevalence,"
    "prevalence_other,median,median_other",
    "estimates": "dataset,method,measure,value,ci_low,ci_high",
    "scores": "dataset,repeat,sample,label,class,score,probability",
}
OPTIONAL = {
    "markers-cohorts": "dataset,view,bin,class,cohort,effect,ci_low,ci_high",
    "cohorts": "dataset,cohort,n,measure,value,ci_low,ci_high",
    "importance": "dataset,class,bin,rank,importance,direction,stability",
    "association": "dataset,similarity,metric,representation,r2,p_value,view",
    "ensemble": f"{NAMED},repeat,weight,{VARIANT},view",
}


def test_files_and_columns_keep_to_the_contract(folder, mixed):
    for written, expected in ((folder, COLUMNS), (mixed, COLUMNS | OPTIONAL)):
        assert {path.stem: ",".join(read(path)) for path in written.glob("*.csv")} == expected


def test_estimates_follow_from_the_scores(mixed):
    scores = pd.read_csv(mixed / "scores.csv", dtype={"label": str})
    estimates = read(mixed / "estimates.csv").set_index(["dataset", "method", "measure"])
    assert estimates.value.between(estimates.ci_low, estimates.ci_high).all()

    def mean(rows, by, score, column="score"):
        parts = [part for _, part in rows.groupby(by)]
        return np.mean([score(part.label == part["class"], part[column]) for part in parts])

    cancer = scores.query("dataset == 'gut' and `class` == 'cancer'")
    sites, age = scores.query("dataset == 'sites'"), scores.query("dataset == 'age'")
    expected = {
        ("gut", "brier"): mean(cancer, "repeat", metrics.brier_score_loss, "probability"),
        ("gut", "roc_auc"): mean(cancer, "repeat", metrics.roc_auc_score, "probability"),
        ("gut", "average_precision"): mean(
            cancer, "repeat", metrics.average_precision_score, "probability"
        ),
        ("sites", "roc_auc"): mean(sites, ["repeat", "class"], metrics.roc_auc_score),
        ("age", "r2"): metrics.r2_score(age.label.astype(float), age.score),
        ("age", "rmse"): metrics.root_mean_squared_error(age.label.astype(float), age.score),
    }
    found = {
        (name, measure): estimates.value[name, "selected", measure] for name, measure in expected
    }
    assert found == pytest.approx(expected)
    assert age[["class", "probability"]].isna().all(axis=None)
    assert ("old", "selected", "brier") not in estimates.index


def test_the_estimate_over_cohorts_is_the_mean_of_theirs(mixed):
    cohorts = read(mixed / "cohorts.csv")
    estimates = read(mixed / "estimates.csv").query("dataset == 'gut' and method == 'selected'")
    # Calibration is one regression over all the cohorts.
    cohorts, estimates = (t[~t.measure.str.startswith("calibration")] for t in (cohorts, estimates))
    means = cohorts.groupby("measure", sort=False).value.mean()
    assert means.to_dict() == pytest.approx(
        dict(zip(estimates.measure, estimates.value, strict=True))
    )
    assert set(zip(cohorts.cohort, cohorts.n, strict=True)) == {
        (f"study {i}", 30) for i in range(5)
    }


def test_recommended_compares_losses_with_the_ensembles(mixed):
    rows = read(mixed / "comparisons.csv").query("dataset == 'gut'")
    auc = read(mixed / "estimates.csv").query("dataset == 'gut' and measure == 'roc_auc'")
    losses = rows.set_index("metric").test_error
    np.testing.assert_allclose(losses[auc.method], 1 - auc.value)
    np.testing.assert_allclose(rows.difference, losses - losses["selected"])
    summary = read(mixed / "summary.csv").query("dataset == 'gut' and transform != 'none'")
    key = ["metric", "representation", "bin_weights"]
    assert tuple(rows[rows.winner][key].iloc[0]) == summary.groupby(key).cv_loss.mean().idxmin()
    weights = read(mixed / "ensemble.csv").groupby(["dataset", "repeat"]).weight.sum()
    np.testing.assert_allclose(weights, np.ones(15))


def test_a_regressions_summary_follows_from_its_predictions(mixed):
    query = "dataset == 'age' and metric == 'aitchison' and repeat == 2"
    found = read(mixed / "predictions.csv").query(query)[["label", "predicted"]].astype(float)
    (test_error,) = read(mixed / "summary.csv").query(query).test_error
    assert test_error == pytest.approx(metrics.mean_squared_error(found.label, found.predicted))


def test_bins_are_ranked_within_each_class_under_their_full_names(mixed, make_recommended):
    results = make_recommended()
    rows = read(mixed / "importance.csv").query("dataset == 'gut' and `class` == 'control'")
    columns = [results.dataset.bins.index(name) for name in rows["bin"]]
    assert list(rows["rank"]) == list(range(1, results.importance.importance[[1]].nnz + 1))
    assert rows.importance.is_monotonic_decreasing
    for name, values in vars(results.importance).items():
        np.testing.assert_allclose(rows[name], values.toarray()[1, columns])


def test_the_summary_follows_from_the_other_files(folder):
    key = [*METHOD, "repeat"]
    predictions = read(folder / "predictions.csv").groupby(key)
    grids, splits = read(folder / "cv.csv").groupby(key), read(folder / "splits.csv")
    summary = read(folder / "summary.csv").set_index(key)
    assert len(summary) == 21 * 3 + 2
    for index, row in summary.iloc[::4].iterrows():
        found = predictions.get_group(index)
        pair = found.label, found.predicted
        assert row.test_error == pytest.approx(np.mean(found.label != found.predicted), 1e-14)
        assert row.balanced_error == pytest.approx(1 - metrics.balanced_accuracy_score(*pair))
        assert row.macro_f1 == pytest.approx(metrics.f1_score(*pair, average="macro"))
        split = splits[(splits.dataset == index[0]) & (splits.repeat == index[-1])]
        assert list(split["sample"][split.fold == "test"]) == list(found["sample"])
        assert (row.n_train, row.n_test) == (len(split) - len(found), len(found))
        point = ["C", "lambda_factor", "cv_error"]
        best = grids.get_group(index).nsmallest(1, "cv_error")
        np.testing.assert_array_equal(row[point].astype(float), best[point].iloc[0])


def test_cells_that_do_not_apply_are_empty(folder):
    summary = read(folder / "summary.csv")
    assert summary["lambda"].notna().equals(summary["transform"] == "gaussian")
    assert summary.C.isna().equals(summary.metric == "majority")
    assert summary.roc_auc.notna().equals(summary.dataset == "two")
    tested = summary.dropna(subset="is_hilbertian")[["metric", "is_hilbertian", "min_eigenvalue"]]
    assert tested.to_numpy().tolist() == [["geodesic", False, -0.03]]


def test_comparisons_follow_from_the_summary(folder):
    summary = read(folder / "summary.csv").query("dataset == 'three'")
    rows = read(folder / "comparisons.csv").query("dataset == 'three'").set_index(METHOD)
    candidates = summary[summary["transform"] != "none"]
    best = candidates.groupby(METHOD).cv_error.mean().idxmin()
    assert list(rows.index[rows.winner]) == [best]
    expected = summary.groupby(METHOD, sort=False).test_error.mean().tolist()
    expected.append(summary.test_error[candidates.groupby("repeat").cv_error.idxmin()].mean())
    assert rows.index[-1] == ("three", "plain", "selected", "none")
    np.testing.assert_allclose(rows.test_error, expected)
    np.testing.assert_allclose(rows.difference, rows.test_error - rows.test_error[best], atol=1e-15)
    assert rows.test_error.between(rows.ci_low, rows.ci_high).all()


def test_the_summarys_auc_is_the_estimates(folder):
    rows = read(folder / "summary.csv").query("dataset == 'two'")
    (auc,) = read(folder / "estimates.csv").query("dataset == 'two' and measure == 'roc_auc'").value
    assert rows.roc_auc[rows.cv_error.idxmin()] == pytest.approx(auc)


def test_times_do_not_reach_the_tables(datasets, folder, tmp_path):
    def slowed(results):
        runs = {m: [replace(r, seconds=99) for r in rs] for m, rs in results.evaluations.items()}
        return replace(results, evaluations=runs, distance_seconds={})

    write_tables(compare_all([slowed(results) for results in datasets]), tmp_path)
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {
        p.name: p.read_bytes() for p in folder.iterdir()
    }


def test_tables_need_no_heavy_library():
    code = "import sys, hilbertian.report.tables; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas", "sklearn", "numba", "scipy.stats"} & set(loaded)


def test_the_papers_figures_stand_beside_ours_only_for_its_data(make_results, folder, tmp_path):
    assert not (folder / "paper.md").exists()
    corel = make_results(photos=True, format="corel1000", similarities=["plain", "cie94"])
    write_tables(
        compare_all([corel, make_results("news", format="reuters"), make_results("mine")]), tmp_path
    )
    text = (tmp_path / "paper.md").read_text()
    rows = [line for line in text.splitlines() if line.startswith("|")][2:]
    js = [row.split("|")[7].split()[1] for row in rows]
    assert js == ["(0.196)", "(0.146)", "(0.150)", "(0.146)", "(0.014)", "(0.015)"]
    assert "stands in for the paper’s Corel14" in text


def test_awkward_names_stay_text(make_results, awkward_names, tmp_path):
    write_tables(
        compare_all([make_results("=name", classes=awkward_names, prefix="@\r")]), tmp_path
    )
    splits = read(tmp_path / "splits.csv")
    assert set(splits.dataset) == {"'=name"}
    assert splits["sample"][0] == "'@\rsample0"
    assert set(splits.label) > {"'=SUM(A1)", *awkward_names[1:6]}


def with_labels(results, labels, **changes):
    return replace(results, dataset=replace(results.dataset, labels=labels, **changes))


def test_degenerate_test_sets_give_no_number_that_they_cannot(make_recommended, tmp_path):
    numbers, classes = make_recommended("flat", ()), make_recommended("apart", cohorts=True)
    fold = classes.folds.argmin(axis=0)
    many = make_recommended("lacking", "abc", cohorts=True)
    datasets = [
        with_labels(numbers, ["2"] * 150),
        with_labels(classes, ["ab"[f % 2] for f in fold]),
        with_labels(many, ["abc"[i % (2 if f else 3)] for i, f in enumerate(many.folds.argmin(0))]),
        with_labels(replace(numbers, name="one"), numbers.dataset.labels, groups=["g"] * 150),
    ]
    with warnings.catch_warnings(action="error"):
        write_tables(compare_all(datasets), tmp_path)
        write_report(compare_all(datasets), {}, tmp_path)
    rows = read(tmp_path / "estimates.csv").query("method == 'selected'")
    measures = rows.groupby("dataset").measure.agg(set)
    assert measures["flat"] == {"mae", "rmse"}
    assert measures["apart"] >= {"error", "balanced_error", "brier", "sensitivity"}
    assert not measures["apart"] & {"roc_auc", "average_precision"}
    assert "roc_auc" in measures["lacking"]
    assert rows.query("dataset == 'one' and measure == 'mae'").ci_high.item() == np.inf
    assert "Its AUC is undefined" in (tmp_path / "verdict.txt").read_text()
