"""A run, redone from splits.csv with the textbook's formulas and scikit-learn's SVC."""

import h5py
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import xlogy
from sklearn.svm import SVC

from hilbertian import HilbertianSVC, load_model

PENALTIES, FACTORS = [0.1, 10, 1000], [0.25, 2]
POINTS = np.indices((3, 3)).reshape(2, -1).T
NEAR = np.maximum(1 - cdist(POINTS, POINTS) / 2, 0) ** 2


def js(p, q):
    mean = np.where(p + q > 0, (p + q) / 2, 1)
    return (xlogy(p, p / mean) + xlogy(q, q / mean)) / 2


def textbook(P, similarity, metric):
    """d², the greatest plain d², and σ."""
    if metric == "geodesic":
        cosine = np.minimum(np.sqrt(P) @ np.sqrt(P).T, 1)
        return np.arccos(cosine) ** 2, np.pi**2 / 4, np.pi / 4
    if similarity == "plain":
        squared = js(P[:, None], P[None]).sum(axis=2)
    else:
        p, q = P[:, None, :, None], P[None, :, None, :]
        K = (NEAR * (js(p, 0 * p) + js(q, 0 * q) - js(p, q)) / 2).sum(axis=(2, 3))
        squared = np.diag(K)[:, None] + np.diag(K) - 2 * K
    return squared, np.log(2), np.sqrt(np.log(2)) / 2


def one_vs_all(K, y, train, new, C):
    svms = [
        SVC(C=C, kernel="precomputed", tol=1e-6).fit(K[np.ix_(train, train)], y[train] == c)
        for c in np.unique(y)
    ]
    return np.argmax([svm.decision_function(K[np.ix_(new, train)]) for svm in svms], axis=0)


@pytest.fixture(scope="module")
def run(new_project):
    project = new_project()
    project.X, project.y = project.write_toy("toy.npz", samples=150)
    similarities = {"near": {"kind": "grid", "shape": [3, 3], "radius": 2}}
    project.configure(
        datasets={"toy": {"format": "npz", "path": "toy.npz", "similarities": similarities}},
        metrics=["geodesic", "js"],
        transforms=["direct", "gaussian"],
        grid={"C": PENALTIES, "lambda_factor": FACTORS},
        split={"folds": 5},
        baselines=["majority"],
    ).run()
    fold_of = {int(row["sample"]): row["fold"] for row in project.rows("splits.csv")}
    project.folds = np.array([fold_of[sample] for sample in range(len(project.y))])
    return project


def of_method(rows, summary):
    keys = ("similarity", "metric", "transform")
    return [row for row in rows if all(row[key] == summary[key] for key in keys)]


def svm_rows(run):
    rows = [row for row in run.rows("summary.csv") if row["transform"] != "none"]
    assert len(rows) == 6  # geodesic has no structural form
    return rows


def test_cv_errors_and_predictions_are_scikit_learns(run):
    P, y, folds = run.X / run.X.sum(axis=1, keepdims=True), run.y, run.folds
    train, test = np.flatnonzero(folds != "test"), np.flatnonzero(folds == "test")
    for summary in svm_rows(run):
        squared, greatest, sigma = textbook(P, summary["similarity"], summary["metric"])
        largest = squared[np.ix_(train, train)].max()
        scale = 1 if summary["similarity"] == "plain" else greatest / largest
        assert float(summary["scale"]) == pytest.approx(scale)

        def kernel(row, squared=scale * squared, sigma=sigma):
            if not row["lambda_factor"]:
                return -squared
            return np.expm1(-float(row["lambda_factor"]) / sigma * squared)

        points = of_method(run.rows("cv.csv"), summary)
        assert len(points) == len(PENALTIES) * (len(FACTORS) if summary["lambda"] else 1)
        for point in points:
            if summary["metric"] == "geodesic" and float(point["C"]) > 10:
                continue  # indefinite, so two solvers may stop at different local optima
            wrong = 0
            for fold in set(folds[train]):
                held, rest = train[folds[train] == fold], train[folds[train] != fold]
                wrong += sum(one_vs_all(kernel(point), y, rest, held, float(point["C"])) != y[held])
            assert float(point["cv_error"]) * len(train) == pytest.approx(wrong, abs=2), point

        def rank(row):
            return float(row["cv_error"]), float(row["C"]), float(row["lambda_factor"] or 0)

        assert rank(summary) == min(map(rank, points))
        expected = one_vs_all(kernel(summary), y, train, test, float(summary["C"]))
        found = of_method(run.rows("predictions.csv"), summary)
        assert [(int(r["sample"]), int(r["predicted"])) for r in found] == list(
            zip(test, expected, strict=True)
        )
        assert float(summary["test_error"]) == pytest.approx(np.mean(expected != y[test]))


def test_a_row_of_the_summary_gives_the_estimator_that_reproduces_it(run):
    is_test = run.folds == "test"
    for row in svm_rows(run):
        estimator = HilbertianSVC(
            row["metric"],
            C=float(row["C"]),
            gamma=float(row["lambda"]) if row["lambda"] else None,
            scale=float(row["scale"]),
            similarity=None if row["similarity"] == "plain" else NEAR,
        ).fit(run.X[~is_test], run.y[~is_test])
        found = [int(r["predicted"]) for r in of_method(run.rows("predictions.csv"), row)]
        assert found == estimator.predict(run.X[is_test]).tolist()


def test_the_model_is_the_winner_refitted_on_all_samples(run):
    model = load_model(run.results / "models/toy.h5")
    settings = model.settings
    (winner,) = [row for row in run.rows("comparisons.csv") if row["winner"] == "true"]
    assert of_method([settings], winner)
    estimator = HilbertianSVC(
        settings["metric"],
        **{key: settings[key] for key in ("C", "gamma", "scale")},
        similarity=None if settings["similarity"] == "plain" else NEAR,
    ).fit(run.X, run.y)
    new, _ = run.write_toy("new.npz", seed=7)
    (batch,) = model.predict_batches(run.folder / "new.npz")
    np.testing.assert_allclose(batch.decisions, estimator.decision_function(new), atol=1e-4)
    assert model.predict(new).tolist() == estimator.predict(new).astype(str).tolist()


def test_gram_files_hold_the_distances_and_the_ids(run):
    P = run.X / run.X.sum(axis=1, keepdims=True)
    matches = 0
    for path in run.cache.glob("gram/*.h5"):
        with h5py.File(path) as file:
            assert file.attrs["format_version"] == 4
            assert file["sample_ids"].asstr()[()].tolist() == [str(n) for n in range(len(P))]
            assert ("is_hilbertian" in file.attrs) == (file.attrs["metric"] == "geodesic")
            expected = textbook(P, "plain", "js")[0]
            matches += np.allclose(file["squared_distances"], expected, rtol=0, atol=1e-13)
    assert matches == 1
