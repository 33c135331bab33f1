import io
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from PIL import Image
from scipy.sparse import csr_array

from hilbertian.evaluation.results import TEST, DatasetResults, Evaluation, Insight, Method
from hilbertian.readers.dataset import Dataset, Preprocessing, Skipped

METRICS = ("geodesic", "chi2", "hellinger", "js", "tv")
PENALTIES = 10.0 ** np.arange(-2, 5)
FACTORS = np.array([1 / 10, 1 / 7, 1 / 5, 1 / 4, 1 / 3, 2 / 5, 1 / 2, 2 / 3, 1, 2])
NO_GRID = np.array([np.nan])


def _thumbnail(colour):
    file = io.BytesIO()
    Image.new("RGB", (96, 64), tuple(colour)).save(file, "JPEG")
    return file.getvalue()


def _evaluation(rng, method, truth, n_classes):
    """Noisy decision values, and a bowl of CV errors whose bottom is inside the grid."""
    decision = rng.normal(size=(len(truth), n_classes))
    if method.metric == "majority":
        decision[:] = np.arange(n_classes) == 0
    else:
        decision[np.arange(len(truth)), truth] += 1 + np.log(n_classes)
    penalties = NO_GRID if method.is_baseline else PENALTIES
    factors = FACTORS if method.transform == "gaussian" else NO_GRID
    row, column = len(penalties) // 2, len(factors) // 2
    rows, columns = np.indices((len(penalties), len(factors)))
    return Evaluation(
        penalties=penalties,
        lambda_factors=factors,
        cv_errors=rng.uniform(0.1, 0.2) + 0.02 * (rows - row) ** 2 + 0.004 * abs(columns - column),
        chosen=(row, column),
        gamma=factors[column] / 0.7,
        scale=np.nan if method.is_baseline else 1.0,
        predicted=decision.argmax(axis=1),
        decision=decision,
        unconverged=0,
        seconds=rng.uniform(0.1, 9),
    )


def _outcome(
    name="data",
    classes=("a", "b", "c"),
    n=150,
    repeats=1,
    metrics=METRICS,
    transforms=("direct", "gaussian"),
    similarities=("plain",),
    baselines=(),
    photos=False,
    prefix="",
    **changes,
):
    rng = np.random.default_rng(0)
    truth = np.arange(n) % len(classes)
    folds = np.array([(np.arange(n) // len(classes) + r) % 5 - 1 for r in range(repeats)])
    colours = rng.integers(256, size=(30, 3)).tolist()
    dataset = Dataset(
        counts=csr_array(rng.poisson(3 + truth[:, None] % 3, (n, 30)) + 1.0),
        ids=[f"{prefix}sample{i}" for i in range(n)],
        bins=[
            f"#{bytes(colour).hex()} ({i},0,0)" if photos else f"{prefix}bin{i}"
            for i, colour in enumerate(colours)
        ],
        labels=[sorted(classes)[c] for c in truth],
        preprocessing=Preprocessing("images", {"space": "lab", "bins": 16})
        if photos
        else Preprocessing("table", {}),
        thumbnails=[_thumbnail(colours[i % 30]) for i in range(n)] if photos else None,
        skipped=(Skipped(f"{prefix}lost", "empty"),),
    )
    methods = [Method(*cell) for cell in product(similarities, metrics, transforms)]
    methods += [Method("plain", baseline, "none") for baseline in baselines]
    twin = np.full(np.count_nonzero(folds[0] == TEST), -1)
    twin[::4] = np.flatnonzero(folds[0] != TEST)[: len(twin[::4])]
    centres = rng.normal(scale=3, size=(len(classes), 2))
    outcome = DatasetResults(
        name=name,
        format="images" if photos else "table",
        dataset=dataset,
        scoring="error",
        class_weight=None,
        approximate=False,
        outer_folds=False,
        folds=folds,
        duplicates=2,
        evaluations={
            method: [_evaluation(rng, method, truth[f == TEST], len(classes)) for f in folds]
            for method in methods
        },
        distance_seconds=dict.fromkeys(product(similarities, metrics), 0.4),
        schoenberg={},
        insight=Insight(
            coordinates=centres[truth] + rng.normal(size=(n, 2)),
            influence=rng.normal(scale=0.02, size=(len(classes), 30)),
            twin=twin,
        ),
    )
    return replace(outcome, **changes)


@pytest.fixture(scope="session")
def make_outcome():
    """Builds an `DatasetResults` from seeded noise, with no SVM behind it."""
    return _outcome


@pytest.fixture(scope="session")
def awkward_names():
    return [
        "=SUM(A1)",
        "<img src=x onerror=alert(1)><b>bold</b>",
        "50% & $x_1$ #2 {a} ~^ \\input{b}",
        "a|b *c* _d_ `e` [f](g) &amp;",
        '[Crohn\'s] "ileum" -- ?`',
        "Ärger façon Łódź ąð αλΩ 日本語 🙂",
        "../up/and\rdown\n\x00\udce9",
        "{{ 7 * 7 }}",
    ]
