"""The protocols: presets of choices, which a config's keys override. docs/accuracy.md says why."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from hilbertian.kinds import KINDS, Kind, Recipe
from hilbertian.kinds.kind import BOTH, DIRECT
from hilbertian.learning.settings import LAMBDA_FACTORS, PENALTIES, Grid, Learner
from hilbertian.learning.tasks import TASKS, Task
from hilbertian.learning.training import MAIN

# These are numbers of samples. Ridge takes time n³, where the SVM takes about n².
_MOST_FOR_RIDGE = 4000
_MOST_FOR_EXACT_ADDITIVE = {"ridge": 1000, "svm": 5000}
_MOST_FOR_OUTER_FOLDS = 5000
_MOST_FOR_FULL_SEARCH = 1000

_SMOOTH: dict[str, Any] = {"unit": "mean", "loss": "squared"}
_STEADY_GRIDS = {
    "direct": Grid((0.3, 1.0, 3.0, 10.0), usual_penalty=0.3),
    "gaussian": Grid((3.0, 10.0, 30.0), (1.0, 2.0), usual_penalty=3.0),
}
_PAPER_RECIPES = tuple(
    Recipe(metric, transforms=BOTH) for metric in ("geodesic", "chi2", "hellinger", "js", "tv")
)
_TREE_RECIPES = (Recipe("unifrac"), Recipe("unweighted_unifrac"))


@dataclass(frozen=True)
class View:
    """This is all that a protocol may know of one view of a data set."""

    kind: str  # a name in `KINDS`
    parts: tuple[int, ...] = ()  # where histograms lie side by side, the first bin of each
    embedded: bool = False
    depth: str = "auto"  # as `Kind.depth_guard` gives it

    @property
    def traits(self) -> Kind:
        return KINDS[self.kind]


@dataclass(frozen=True)
class Data:
    """This is all that a protocol may know of a data set."""

    views: Mapping[str, View]
    task: str  # a name in `TASKS`
    samples: int
    cohorts: int = 0
    fixed_test: bool = False
    tree: bool = False
    covariates: bool = False
    similarities: Mapping[str, str] = field(default_factory=dict)  # each one's kind, by name

    @property
    def main(self) -> View:
        return self.views[MAIN]

    @property
    def task_type(self) -> type[Task]:
        return TASKS[self.task]


def paper(data: Data, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the paper's choices: five metrics and an SVM, on one split."""
    task = data.task_type
    sets_threshold = task.has_classes and bool(given.keys() & {"specificity", "sensitivity"})
    learner = Learner("svm") if task.has_classes else Learner("ridge", **_SMOOTH)
    learner = replace(learner, solver=_solver(data, given, "exact"))
    return {
        "recipes": {
            name: _PAPER_RECIPES if kind.is_one_histogram else kind.recipes
            for name, kind in KINDS.items()
        },
        "tree_recipes": (),
        "min_prevalence": 0.0,
        "grid": {"C": PENALTIES, "lambda_factor": LAMBDA_FACTORS},
        "grids": {},
        "learner": lambda prefers_hinge_loss, additive: learner,
        "tries_few": False,
        "prefers_additive": False,
        "search_again": not task.has_classes,
        "every_class": task.has_classes,
        "ensemble": len(data.views) > 1,
        "split": {"test_fraction": 0.2, "folds": 10, "repeats": 1, "seed": 0},
        "duplicates": "together",
        "scoring": "roc_auc" if sets_threshold else task.scorings[0],
        "class_weight": None,
        "baselines": [],
        "importance": False,
        "association": False,
    }


def recommended(data: Data, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the choices that suit the kind and the size of the data."""
    values, solver = paper(data, given), _solver(data, given, "auto")
    split = values["split"] | {"folds": 5}
    grid: dict[str, Any] = {"C": (1, 3, 10, 30), "lambda_factor": (0.5, 1, 2)}
    if data.samples > _MOST_FOR_FULL_SEARCH:
        split["folds"], grid = 3, {"C": (1, 3, 10), "lambda_factor": (1, 2)}
    if data.samples <= _MOST_FOR_OUTER_FOLDS and not data.fixed_test:
        split["outer_folds"] = 5
    if data.main.traits.grid and not data.main.embedded:
        grid = dict(data.main.traits.grid)
    # On a hundred noisy labels, a free search costs more than it finds.
    is_steady = (
        data.samples <= _MOST_FOR_FULL_SEARCH
        and (data.task_type.has_classes or data.task_type.has_weak_signal)
        and all(view.traits.has_usual_penalty for view in data.views.values())
        and "grid" not in given
    )

    def learner(prefers_hinge_loss: bool, additive: bool) -> Learner:
        suits_ridge = not prefers_hinge_loss and (additive or data.samples <= _MOST_FOR_RIDGE)
        name = "svm" if data.task_type.has_classes and not suits_ridge else "ridge"
        is_large = data.samples > _MOST_FOR_EXACT_ADDITIVE[name] and given.get("solver") != "exact"
        if additive and (is_large or solver == "features"):
            return Learner(name, "additive", **_SMOOTH)
        return Learner(name, solver, **_SMOOTH)

    def recipes(kind: Kind) -> tuple[Recipe, ...]:
        direct = [r._replace(transforms=DIRECT) for r in kind.recipes if "direct" in r.transforms]
        if direct and kind.prefers_additive and data.task_type.has_weak_signal:
            return kind.weak_signal_recipes or tuple(direct)
        if solver == "features" and kind.approximate_recipes:
            return kind.approximate_recipes
        return kind.recipes

    return values | {
        "recipes": {name: recipes(kind) for name, kind in KINDS.items()},
        "tree_recipes": _TREE_RECIPES if data.tree else (),
        "grid": grid,
        "grids": _STEADY_GRIDS if is_steady else {},  # by transform, in place of `grid`
        "learner": learner,
        "tries_few": True,
        # Elsewhere the additive members would be all that there is of some view.
        "prefers_additive": all(
            view.traits.prefers_additive and not view.embedded for view in data.views.values()
        ),
        "search_again": True,
        "every_class": False,
        "ensemble": True,
        "split": split,
        "class_weight": "balanced" if given.get("scoring") == "balanced_error" else None,
        "baselines": _usual_baselines(data),
        "importance": True,
        "association": True,
    }


def _usual_baselines(data: Data) -> list[str]:
    baselines = ["majority"]
    if len(data.views) > 1:
        # Only the forest takes all the views, so no other would be a fair rival.
        baselines.append("random_forest")
    else:
        baselines += data.main.traits.baselines
        if data.main.embedded:
            baselines.append("embedding_logistic")
    if data.covariates and data.task_type.response_is_label:  # else `Stack` models them alone
        baselines.append("covariates")
    return baselines


PROTOCOLS = {"paper": paper, "recommended": recommended}
TEXTURED = (recommended,)
"""The protocols under which photos have their texture read too."""
FINDING_COHORTS = (recommended,)
"""The protocols that hold out the metadata's cohorts, unless the config sets the test parts."""


def _solver(data: Data, given: Mapping[str, Any], default: str) -> str:
    """Name the solver. Only the data choose it, so that every machine gives the same results."""
    asked = given.get("solver", default)
    if asked != "auto":
        return asked
    return "exact" if data.samples <= data.task_type.most_for_exact else "features"
