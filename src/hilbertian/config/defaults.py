"""The protocols: presets of choices, which a config's keys override. docs/accuracy.md says why."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from hilbertian.config.recipes import BASELINES, BOTH, RECIPES, Recipe
from hilbertian.learning.settings import LAMBDA_FACTORS, PENALTIES, Learner
from hilbertian.learning.training import MAIN

SCORINGS = {"classification": ("error", "balanced_error", "roc_auc"), "regression": ("mse",)}

# Ridge takes time n³, where the SVM takes about n².
_MOST_FOR_RIDGE = 4000
_MOST_FOR_EXACT = {"classification": 20_000, "regression": 10_000}
_MOST_FOR_EXACT_ADDITIVE = {"ridge": 1000, "svm": 5000}
_MOST_FOR_OUTER_FOLDS = 5000
_MOST_FOR_FULL_SEARCH = 1000

_SMOOTH: dict[str, Any] = {"unit": "mean", "loss": "squared"}


@dataclass(frozen=True)
class View:
    kind: str  # one of `RECIPES`
    parts: tuple[int, ...] = ()  # where histograms lie side by side, the first bin of each
    embedded: bool = False
    depth: str = "auto"  # or keep; or lenient, where a sample's length is part of its content


@dataclass(frozen=True)
class Data:
    """All that a protocol may know of a data set."""

    views: Mapping[str, View]
    task: str
    samples: int
    cohorts: int = 0
    fixed_test: bool = False
    tree: bool = False
    covariates: bool = False
    similarities: Mapping[str, str] = field(default_factory=dict)  # each one's kind, by name

    @property
    def main(self) -> View:
        return self.views[MAIN]


def paper(data: Data, given: Mapping[str, Any]) -> dict[str, Any]:
    regression, aims = data.task == "regression", given.keys() & {"specificity", "sensitivity"}
    own = [Recipe(name, transforms=BOTH) for name in ("geodesic", "chi2", "hellinger", "js", "tv")]
    learner = Learner("ridge", **_SMOOTH) if regression else Learner("svm")
    return {
        "recipes": RECIPES | dict.fromkeys(("counts", "words", "photos"), own),
        "min_prevalence": 0.0,
        "grid": {"C": PENALTIES, "lambda_factor": LAMBDA_FACTORS},
        "learner": lambda kind, additive: replace(learner, solver=_solver(data, given, "exact")),
        "tries_few": False,
        "prefers_additive": False,
        "search_again": regression,
        "every_class": not regression,
        "ensemble": len(data.views) > 1,
        "split": {"test_fraction": 0.2, "folds": 10, "repeats": 1, "seed": 0},
        "duplicates": "together",
        "scoring": "roc_auc" if aims and not regression else SCORINGS[data.task][0],
        "class_weight": None,
        "baselines": [],
        "importance": False,
        "association": False,
    }


def recommended(data: Data, given: Mapping[str, Any]) -> dict[str, Any]:
    values, solver, main = paper(data, given), _solver(data, given, "auto"), data.main
    split = values["split"] | {"folds": 5}
    grid: dict[str, Any] = {"C": (1, 3, 10, 30), "lambda_factor": (0.5, 1, 2)}
    if data.samples > _MOST_FOR_FULL_SEARCH:
        split["folds"], grid = 3, {"C": (1, 3, 10), "lambda_factor": (1, 2)}
    if data.samples <= _MOST_FOR_OUTER_FOLDS and not data.fixed_test:
        split["outer_folds"] = 5
    if main.kind == "words" and not main.embedded:
        grid = {"C": (1, 3, 10), "lambda_factor": (1,)}

    def learner(kind: str, additive: bool) -> Learner:
        # With many words and classes that lie apart, the hinge loss does better than squares.
        squares = kind != "words" and (additive or data.samples <= _MOST_FOR_RIDGE)
        name = "ridge" if squares or data.task == "regression" else "svm"
        is_large = data.samples > _MOST_FOR_EXACT_ADDITIVE[name] and given.get("solver") != "exact"
        own = "additive" if additive and (is_large or solver == "features") else solver
        return Learner(name, own, **_SMOOTH)

    recipes = dict(RECIPES)
    if solver == "features":  # whose few landmarks cannot hold a vocabulary
        recipes["words"] = [each._replace(transforms=("direct",)) for each in recipes["words"]]
        recipes["short dna"] = recipes["dna"]
    views = data.views.values()
    usual = [*BASELINES[main.kind], *["embedding_logistic"] * main.embedded]
    # Only the forest takes all the views, so no other would be a fair rival.
    baselines = ["majority", *(["random_forest"] if len(views) > 1 else usual)]
    baselines += ["covariates"] * data.covariates
    return values | {
        "recipes": recipes,
        "tree_recipes": [Recipe("unifrac"), Recipe("unweighted_unifrac")] * data.tree,
        "grid": grid,
        "learner": learner,
        "tries_few": True,
        # Elsewhere the additive members would be all that there is of some view.
        "prefers_additive": not any(v.embedded or v.kind in ("points", "photos") for v in views),
        "search_again": True,
        "every_class": False,
        "ensemble": True,
        "split": split,
        "class_weight": "balanced" if given.get("scoring") == "balanced_error" else None,
        "baselines": baselines,
        "importance": True,
        "association": True,
    }


PROTOCOLS = {"paper": paper, "recommended": recommended}
TEXTURED = (recommended,)
"""The protocols under which photos have their texture read too."""


def _solver(data: Data, given: Mapping[str, Any], default: str) -> str:
    """The data alone choose, so that every machine gives the same results."""
    own = "exact" if data.samples <= _MOST_FOR_EXACT[data.task] else "features"
    return own if (asked := given.get("solver", default)) == "auto" else asked
