import io
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from scipy.sparse import csr_array
from scipy.special import softmax

from hilbertian.evaluation.keys import MAJORITY, BaselineKey
from hilbertian.evaluation.markers.search import find_markers
from hilbertian.evaluation.ranking import select
from hilbertian.evaluation.results import (
    TEST,
    Association,
    DatasetResults,
    Evaluation,
    Importance,
    Insight,
    Method,
    Selected,
    Signal,
)
from hilbertian.evaluation.signal.answer import Adjustment
from hilbertian.readers.metadata import ColumnRole
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, Skipped

METRICS = ("geodesic", "chi2", "hellinger", "js", "tv")
PENALTIES = 10.0 ** np.arange(-2, 5)
FACTORS = np.array([1 / 10, 1 / 7, 1 / 5, 1 / 4, 1 / 3, 2 / 5, 1 / 2, 2 / 3, 1, 2])
NO_GRID = np.array([np.nan])
MEMBERS = (
    Method("plain", "hellinger", "gaussian", "root"),
    Method("plain", "tv", "gaussian", "quantile"),
    Method("plain", "tv", "gaussian", "quantile", "relevance"),
    Method("plain", "aitchison", "gaussian"),
)


def _thumbnail(colour):
    file = io.BytesIO()
    Image.new("RGB", (96, 64), tuple(colour)).save(file, "JPEG")
    return file.getvalue()


def _evaluation(rng, method, y, n_classes):
    """Noisy decision values, and a bowl of CV errors whose bottom is inside the grid.

    One class stands for a regression.
    """
    signal = y[:, None] if n_classes == 1 else (1 + np.log(n_classes)) * np.eye(n_classes)[y]
    decision = signal + rng.normal(size=signal.shape)
    if method == MAJORITY:
        decision[:] = np.arange(n_classes) == 0
    penalties = NO_GRID if isinstance(method, BaselineKey) else PENALTIES
    factors = FACTORS if isinstance(method, Method) and method.transform == "gaussian" else NO_GRID
    row, column = len(penalties) // 2, len(factors) // 2
    rows, columns = np.indices((len(penalties), len(factors)))
    return Evaluation(
        penalties=penalties,
        lambda_factors=factors,
        cv_errors=rng.uniform(0.1, 0.2) + 0.02 * (rows - row) ** 2 + 0.004 * abs(columns - column),
        chosen=(row, column),
        gamma=factors[column] / 0.7,
        scale=np.nan if isinstance(method, BaselineKey) else 1.0,
        decision=decision,
        unconverged=0,
        seconds=rng.uniform(0.1, 9),
    )


def _winners(evaluations):
    """Each repeat's own."""
    evaluations = {key: runs for key, runs in evaluations.items() if isinstance(key, Method)}
    repeats = zip(*evaluations.values(), strict=True)
    return [
        select(dict(zip(evaluations, runs, strict=True)), None, None, False) for runs in repeats
    ]


def _markers(results):
    """The real table, for a copy of the data in which the first bin follows the label."""
    dataset, rows = results.dataset, np.arange(len(results.y))
    counts = dataset.counts.toarray()
    counts[:, 0] *= 1 + 3 * (results.task.strata() == (1 if results.task.has_classes else 3))
    adjustment = Adjustment(rows, np.empty((len(rows), 0)), rows)
    return find_markers(replace(dataset, values=csr_array(counts)), adjustment)


def _results(
    name="data",
    classes=("a", "b", "c"),
    n=150,
    repeats=1,
    metrics=METRICS,
    transforms=("direct", "gaussian"),
    similarities=("plain",),
    methods=None,
    baselines=(),
    photos=False,
    prefix="",
    **changes,
):
    rng, width = np.random.default_rng(0), max(len(classes), 1)
    y = np.arange(n) % width if classes else rng.normal(1, 2, n).round(2)
    strata = np.arange(n) % width
    folds = np.array([(np.arange(n) // width + r) % 5 - 1 for r in range(repeats)])
    colours = rng.integers(256, size=(30, 3)).tolist()
    dataset = Samples(
        values=csr_array(rng.poisson(3 + strata[:, None] % 3, (n, 30)) + 1.0),
        ids=[f"{prefix}sample{i}" for i in range(n)],
        bins=[
            f"#{bytes(colour).hex()} ({i},0,0)" if photos else f"{prefix}bin{i}"
            for i, colour in enumerate(colours)
        ],
        labels=[sorted(classes)[c] for c in y] if classes else [str(value) for value in y],
        plan=ReadPlan("images", space="lab") if photos else ReadPlan("table"),
        thumbnails=[_thumbnail(colours[i % 30]) for i in range(n)] if photos else None,
        skipped=(Skipped(f"{prefix}lost", "empty"),),
        task="classification" if classes else "regression",
    )
    methods = methods or [Method(*cell) for cell in product(similarities, metrics, transforms)]
    evaluations = {
        method: [_evaluation(rng, method, y[f == TEST], width) for f in folds]
        for method in [*methods, *(BaselineKey(baseline) for baseline in baselines)]
    }
    twin = np.full(np.count_nonzero(folds[0] == TEST), -1)
    twin[::4] = np.flatnonzero(folds[0] != TEST)[: len(twin[::4])]
    centres, shape = rng.normal(scale=3, size=(width, 2)), (width, 30)
    figures = rng.normal(0.5, size=shape).clip(0), rng.choice([-1, 1], shape), rng.random(shape)
    results = DatasetResults(
        name=name,
        format="images" if photos else "table",
        dataset=dataset,
        scoring="error" if classes else "mse",
        class_weight=None,
        approximate=False,
        outer_folds=False,
        folds=folds,
        duplicates=2,
        evaluations=evaluations,
        distance_seconds=dict.fromkeys(product(similarities, metrics), 0.4),
        schoenberg={},
        insight=Insight(
            coordinates=centres[strata] + rng.normal(size=(n, 2)),
            twin=twin,
        ),
        selected=_winners(evaluations),
        signal=Signal("yes", 0.001, 0.001, samples=n, units=n),
        importance=Importance(*(csr_array(each * (figures[0] > 0)) for each in figures)),
    )
    results = replace(results, markers=_markers(results))
    members = [vars(method) | {"weight": 1.0} for method in results.selected[0].weights]
    return replace(results, **{"members": members} | changes)


def _recommended(name="gut", classes=("cancer", "control"), cohorts=False, **changes):
    baselines = ["majority", "random_forest", "covariates"]
    results = _results(name, classes, repeats=5, methods=MEMBERS, baselines=baselines)
    rng = np.random.default_rng(1)
    selected = []
    for repeat in range(5):
        weights = dict(zip(MEMBERS, rng.dirichlet([9, 7, 5, 3]).tolist(), strict=True))
        decision = sum(w * results.evaluations[m][repeat].decision for m, w in weights.items())
        chances = softmax(3 * decision, axis=1) if classes else None
        selected.append(
            Selected({m: (w, None) for m, w in weights.items()}, decision, chances, None)
        )
    dataset = replace(
        results.dataset,
        bins=[f"k__Bacteria|g__Genus{i}|s__Genus{i}_species" for i in range(30)],
        roles={"covariates": ["age", "sex"], "label": ["diagnosis"]},
        obs={"age": ["50"] * 150, "sex": ["f"] * 150},
        column_roles=tuple(
            ColumnRole(name, "covariate", "`covariates` names it") for name in ("age", "sex")
        ),
        cohorts=[f"study {r}" for r in results.folds.argmin(axis=0)] if cohorts else None,
    )
    settings = {
        "dataset": dataset,
        # The loss ranks the methods in the opposite order to the error.
        "evaluations": {
            method: [replace(run, cv_losses=run.cv_errors + 1 - 2 * run.cv_error) for run in runs]
            for method, runs in results.evaluations.items()
        },
        "selected": selected,
        "scoring": "roc_auc" if classes else "mse",
        "lists_importance": True,
        "members": [vars(method) | {"weight": weight} for method, weight in weights.items()],
        "associations": [
            Association("plain", "hellinger", "root", 0.021, 0.03),
            Association("plain", "tv", "quantile", 0.034, 0.002),
            Association("plain", "omnibus", "", np.nan, 0.004),
        ],
    }
    protocol = {
        "learners": ["ridge"],
        "ensemble": True,
        "outer_folds": True,
    }
    markers = _markers(replace(results, dataset=dataset))
    return replace(results, **{"markers": markers} | settings | protocol | changes)


@pytest.fixture(scope="session")
def make_results():
    """Builds `DatasetResults` from seeded noise, with no learner behind them."""
    return _results


@pytest.fixture(scope="session")
def make_recommended():
    """The same for an ensemble on five outer folds. With no classes, it is a regression."""
    return _recommended


@pytest.fixture(scope="session")
def altered():
    """Results with one method's evaluations changed, and the winners chosen again."""

    def alter(results, method, **changes):
        own = [replace(run, **changes) for run in results.evaluations[method]]
        runs = results.evaluations | {method: own}
        return replace(results, evaluations=runs, selected=_winners(runs))

    return alter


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


_EMPTY_COLUMNS = """tables => tables.flatMap(table => {
    const headings = [...table.rows[0].cells]
    const rows = [...table.tBodies[0].rows].filter(row => row.cells.length == headings.length)
    return headings.filter((_, c) => rows.every(row => !row.cells[c].textContent.trim()))
}).map(heading => heading.textContent)"""


@pytest.fixture(scope="module")
def visit():
    """Opens a folder's report in Chromium, and checks what must hold for every one."""

    def opened(folder):
        address, requests, errors = (folder / "report.html").as_uri(), [], []
        page = browser.new_page(viewport={"width": 320, "height": 800}, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(address)
        assert errors == []
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        for width in (320, 768, 1200):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("section").first.get_attribute("id") == "verdict"
        assert page.eval_on_selector_all("table", _EMPTY_COLUMNS) == []
        return page

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--no-sandbox"])
        yield opened
