"""The protocols: presets of choices, which a config's keys override. docs/accuracy.md says why."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hilbertian.learning.settings import LAMBDA_FACTORS, PENALTIES, Learner

SCORINGS = {"classification": ("error", "balanced_error", "roc_auc"), "regression": ("mse",)}

# Ridge takes time n³, where the SVM takes about n².
_MOST_FOR_RIDGE = 4000
_MOST_FOR_EXACT = {"classification": 20_000, "regression": 10_000}
_MOST_FOR_OUTER_FOLDS = 5000
_MOST_FOR_FULL_SEARCH = 1000

_SMOOTH = {"unit": "mean", "loss": "squared"}

# Metric, representation and bin weights
_DISTANCES = {
    "counts": [
        ("tv", "quantile", "none"),
        ("tv", "quantile", "relevance"),
        ("aitchison", "proportion", "none"),
        ("chi2", "proportion", "none"),
    ],
    "words": [("hellinger", "proportion", "relevance"), ("hellinger", "proportion", "idf")],
    "photos": [("chi2", "root", "none"), ("tv", "quantile", "none")],
}
_BASELINES = {
    "counts": ["majority", "random_forest", "lasso"],
    "words": ["majority", "tfidf_svm"],
    "photos": ["majority", "random_forest"],
}


@dataclass(frozen=True)
class Data:
    """All that a protocol may know of a data set."""

    kind: str  # counts, words or photos
    task: str
    samples: int
    cohorts: int = 0
    fixed_test: bool = False
    tree: bool = False
    covariates: bool = False
    similarities: Mapping[str, str] = field(default_factory=dict)  # each one's kind, by name
    parts: tuple[int, ...] = ()  # where histograms lie side by side, the first bin of each


def paper(data: Data, given: Mapping[str, Any]) -> dict[str, Any]:
    regression = data.task == "regression"
    metrics = ("geodesic", "chi2", "hellinger", "js", "tv")
    solver = _solver(data, given.get("solver", "exact"))
    return {
        "distances": [(metric, "proportion", "none") for metric in metrics],
        "min_prevalence": 0.0,
        "transforms": ["direct", "gaussian"],
        "grid": {"C": PENALTIES, "lambda_factor": LAMBDA_FACTORS},
        "learner": Learner("ridge", solver, **_SMOOTH) if regression else Learner("svm", solver),
        "search_again": regression,
        "every_class": not regression,
        "ensemble": False,
        "split": {"test_fraction": 0.2, "folds": 10, "repeats": 1, "seed": 0},
        "duplicates": "together",
        "scoring": SCORINGS[data.task][0],
        "class_weight": None,
        "baselines": [],
        "importance": False,
        "association": False,
    }


def recommended(data: Data, given: Mapping[str, Any]) -> dict[str, Any]:
    values, solver = paper(data, given), _solver(data, given.get("solver", "auto"))
    # With many words and classes that lie apart, the hinge loss does better than squares.
    ridge = data.task == "regression" or (data.kind != "words" and data.samples <= _MOST_FOR_RIDGE)
    split, grid = (
        values["split"] | {"folds": 5},
        {"C": (1, 3, 10, 30), "lambda_factor": (0.5, 1, 2)},
    )
    if data.samples > _MOST_FOR_FULL_SEARCH:
        split["folds"], grid = 3, {"C": (1, 3, 10), "lambda_factor": (1, 2)}
    if data.samples <= _MOST_FOR_OUTER_FOLDS and not data.fixed_test:
        split["outer_folds"] = 5
    if data.kind == "words":
        grid = {"C": (1, 3, 10), "lambda_factor": (1,)}
    trees = [(name, "proportion", "none") for name in ("unifrac", "unweighted_unifrac")]
    return values | {
        "distances": _DISTANCES[data.kind] + (trees if data.tree else []),
        # Nyström's few landmarks cannot hold a vocabulary, and the direct kernel needs none.
        "transforms": ["direct" if (data.kind, solver) == ("words", "features") else "gaussian"],
        "grid": grid,
        "learner": Learner("ridge" if ridge else "svm", solver, **_SMOOTH),
        "search_again": True,
        "every_class": False,
        "ensemble": True,
        "split": split,
        "class_weight": "balanced" if given.get("scoring") == "balanced_error" else None,
        "baselines": _BASELINES[data.kind] + (["covariates"] if data.covariates else []),
        "importance": True,
        "association": True,
    }


PROTOCOLS = {"paper": paper, "recommended": recommended}


def _solver(data: Data, asked: str) -> str:
    """The data alone choose, so that every machine gives the same results."""
    own = "exact" if data.samples <= _MOST_FOR_EXACT[data.task] else "features"
    return own if asked == "auto" else asked
