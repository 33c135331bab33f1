import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from hilbertian.evaluation.results import Method
from hilbertian.report import scores
from hilbertian.report.tables import write_tables

METHOD = ["dataset", "similarity", "metric", "transform"]


@pytest.fixture(scope="module")
def outcomes(make_outcome):
    return [
        make_outcome("three", repeats=3, similarities=["plain", "grid"], baselines=["majority"]),
        make_outcome(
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
def folder(outcomes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    write_tables(outcomes, folder)
    return folder


def read(path):
    text = dict.fromkeys(["label", "predicted", "fold"], str)
    return pd.read_csv(path, dtype=text)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("cv", "dataset,similarity,metric,transform,repeat,C,lambda_factor,cv_error"),
        ("splits", "dataset,repeat,sample,label,fold"),
        ("predictions", "dataset,similarity,metric,transform,repeat,sample,label,predicted"),
        ("skipped", "dataset,sample,reason"),
        (
            "comparisons",
            "dataset,similarity,metric,transform,winner,test_error,ci_low,ci_high,difference,"
            "p_value,p_adjusted",
        ),
        (
            "summary",
            "dataset,similarity,metric,transform,repeat,C,lambda_factor,lambda,scale,scoring,"
            "cv_error,test_error,n_train,n_test,balanced_error,macro_f1,roc_auc,approximate,"
            "unconverged,is_hilbertian,min_eigenvalue",
        ),
    ],
)
def test_columns_keep_to_the_contract(folder, name, columns):
    assert list(read(folder / f"{name}.csv")) == columns.split(",")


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


def test_roc_auc_equals_scikit_learns_with_ties():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=80)
    score = rng.integers(5, size=80) + truth
    decision = np.column_stack([-score, score])
    assert scores.roc_auc(truth, decision) == pytest.approx(metrics.roc_auc_score(truth, score))
    assert np.isnan(scores.roc_auc(np.ones(80, int), decision))


def test_times_do_not_reach_the_tables(outcomes, folder, tmp_path):
    def slowed(outcome):
        runs = {m: [replace(r, seconds=99) for r in rs] for m, rs in outcome.evaluations.items()}
        return replace(outcome, evaluations=runs, distance_seconds={})

    write_tables([slowed(outcome) for outcome in outcomes], tmp_path)
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {
        p.name: p.read_bytes() for p in folder.iterdir()
    }


def test_tables_need_no_heavy_library():
    code = "import sys, hilbertian.report.tables; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas", "sklearn", "numba", "scipy.stats"} & set(loaded)


def test_the_papers_figures_stand_beside_ours_only_for_its_data(make_outcome, folder, tmp_path):
    assert not (folder / "paper.md").exists()
    corel = make_outcome(photos=True, format="corel1000", similarities=["plain", "cie94"])
    write_tables([corel, make_outcome("news", format="reuters"), make_outcome("mine")], tmp_path)
    text = (tmp_path / "paper.md").read_text()
    rows = [line for line in text.splitlines() if line.startswith("|")][2:]
    js = [row.split("|")[7].split()[1] for row in rows]
    assert js == ["(0.196)", "(0.146)", "(0.150)", "(0.146)", "(0.014)", "(0.015)"]
    assert "stands in for the paper’s Corel14" in text


def test_awkward_names_stay_text(make_outcome, awkward_names, tmp_path):
    write_tables([make_outcome("=name", classes=awkward_names, prefix="@\r")], tmp_path)
    splits = read(tmp_path / "splits.csv")
    assert set(splits.dataset) == {"'=name"}
    assert splits["sample"][0] == "'@\rsample0"
    assert set(splits.label) > {"'=SUM(A1)", *awkward_names[1:6]}


def verdict(outcome, folder):
    write_tables([outcome], folder)
    return (folder / "verdict.txt").read_text()


def altered(outcome, method, **changes):
    runs = [replace(run, **changes) for run in outcome.evaluations[method]]
    return replace(outcome, evaluations=outcome.evaluations | {method: runs})


JS = Method("plain", "js", "direct")


@pytest.fixture
def quiet(make_outcome):
    outcome = make_outcome(metrics=["js", "tv"], transforms=["direct"], baselines=["majority"])
    no_twins = replace(outcome.insight, twin=np.full(30, -1))
    outcome = altered(outcome, JS, cv_errors=abs(np.arange(7.0) - 3)[:, None] / 10)
    return replace(outcome, insight=no_twins)


def test_the_verdict_names_the_winner_the_error_and_the_ties(quiet, tmp_path):
    text = verdict(quiet, tmp_path)
    row = read(tmp_path / "comparisons.csv").iloc[-1]
    assert "data: The winner by cross-validation is js direct." in text
    assert f"{row.test_error:.3f} (95% interval {row.ci_low:.3f} to {row.ci_high:.3f}" in text
    assert "Significantly worse: majority. It cannot be told apart from tv direct." in text
    assert "Skipped 1 sample;" in text
    assert "2 duplicates" in text
    assert "Warning" not in text


def test_the_verdict_warns(quiet, tmp_path):
    falling = altered(quiet, JS, cv_errors=np.arange(7.0)[::-1, None] / 10, chosen=(6, 0))
    guessing = altered(quiet, JS, predicted=np.zeros(30, int))
    right = quiet.evaluations[JS][0].predicted == np.arange(30) % 3
    twins = replace(quiet.insight, twin=np.where(right, 3, -1))
    for outcome, words in [
        (falling, "the largest C, for js direct (the winner). Add larger values to grid.C"),
        (guessing, "no better than always guessing"),
        (guessing, "Significantly better on the test samples: tv direct"),
        (altered(quiet, JS, unconverged=3), "3 fits stopped at the solver’s iteration limit"),
        (replace(quiet, schoenberg={("plain", "tv"): (False, -0.03)}), "tv fails Schoenberg"),
        (replace(quiet, approximate=True), "results are approximate"),
        (replace(quiet, insight=twins), f"{right.mean():.0%} of the test samples have a near twin"),
    ]:
        assert words in verdict(outcome, tmp_path)
