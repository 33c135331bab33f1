"""From the names of metrics, representations and bin weights to the methods that they mean."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from pkgutil import resolve_name
from typing import Any

from hilbertian.config.defaults import Data, View
from hilbertian.config.recipes import BOTH, EMBEDDING, MISMATCH, RECIPES, Recipe
from hilbertian.encoders.base import Encoder
from hilbertian.encoders.depth import Thinning
from hilbertian.encoders.joined import Joined
from hilbertian.encoders.points import Codebook, EqualSizes
from hilbertian.encoders.registry import ENCODERS, REPRESENTATIONS
from hilbertian.encoders.steps import Panel, Ranks, Steps
from hilbertian.encoders.weights import Balance, Idf, Prevalence, RankRelevance, Relevance
from hilbertian.errors import InputError, suggestion
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import Method, MethodSpec
from hilbertian.learning.preparation import Preparation
from hilbertian.learning.settings import Grid, Learner
from hilbertian.learning.training import ALL, MAIN
from hilbertian.metrics.parameters import (
    TRAITS,
    Traits,
    alpha_beta_name,
    alpha_beta_named,
    check_alpha_beta,
    check_spectrum,
    traits,
)

_Metric = str | dict[str, Any]

_RESERVED = (*TRAITS, "majority", "random_forest", "selected", "mismatch", "panel")


def methods_of(values: Mapping[str, Any], data: Data) -> dict[Method, MethodSpec]:
    """Each distance under each similarity that suits it, and each transform."""
    distances, methods = _distances(values, data), {}
    similarities = {"plain": None, **data.similarities}
    for similarity, (plain, (distance, kind, transforms)) in product(
        similarities, distances.items()
    ):
        is_plain = similarity == "plain"
        if _suits(traits(distance.spec), similarities[similarity]) and (
            is_plain or plain.view == MAIN
        ):
            can_add = is_plain and distance.is_additive
            # A direct kernel that is not additive would only repeat the widest Gaussian.
            own = [t for t in transforms if can_add or t != "direct" or not values["tries_few"]]
            for transform in values.get("transforms", own or ["gaussian"]):
                method = replace(plain, similarity=similarity, transform=transform)
                methods[method] = _spec(values, distance, kind, transform, can_add)
    if values["tries_few"] and values.get("transforms") == ["direct"] and "metrics" not in values:
        # Those that ask for this want a model that holds no sample.
        additive = {m: s for m, s in methods.items() if m.similarity == "plain"}
        methods = {m: s for m, s in additive.items() if s.distance.is_additive} or methods
    if not methods:
        raise InputError(
            f"{next(iter(distances)).metric}, its only metric, needs a similarity with a ground "
            "distance (cie94, grid, coordinates or tree)."
        )
    return methods


def panels_of(values: Mapping[str, Any], data: Data) -> dict[int, MethodSpec]:
    """A linear model on the quantiles of a few bins, for several sizes up to `panel`."""
    if (largest := values.get("panel")) is None:
        return {}
    if data.main.kind not in ("counts", "words"):
        raise InputError("`panel` chooses among bins of counts or words, and these data have none.")
    sizes = [*(size for size in (1, 2, 3, 5, 10, 20, 50, 100) if size < largest), largest]
    grid, solver = (
        Grid((0.01, 0.03, 0.1, 0.3, 1.0)),
        "exact" if data.samples <= 1000 else "additive",
    )
    learner = Learner("ridge", solver, "mean", "squared")
    return {
        n: MethodSpec(Distance("euclidean", None, (Panel(size=n),)), learner, grid) for n in sizes
    }


def preparation_of(data: Data) -> Preparation:
    encoders: dict[str, tuple[Encoder, ...]] = {}
    for name, view in data.views.items():
        guards = view.depth != "keep"
        if view.kind == "points":
            encoders[name] = (EqualSizes(), Codebook()) if guards else (Codebook(),)
        elif guards and view.kind != "numbers":
            parts = (_view_name(name, recipe) for recipe in RECIPES[view.kind])
            encoders |= dict.fromkeys(parts, (Thinning(lenient=view.depth == "lenient"),))
    return Preparation(encoders)


def encoders_of(
    representation: str,
    bin_weights: str = "none",
    min_prevalence: float = 0.0,
    parts: tuple[int, ...] = (),
) -> tuple[Encoder, ...]:
    chain = [resolve_name(ENCODERS[representation])()]
    ranks = chain[0].ranks
    if bin_weights != "none":
        weights = Idf() if bin_weights == "idf" else RankRelevance() if ranks else Relevance()
        chain.insert(1 if ranks else 0, weights)
    first = [Prevalence(least=min_prevalence)] if min_prevalence else []
    return (*first, *chain, *([Balance(starts=parts)] if parts else []))


def _spec(
    values: Mapping[str, Any], distance: Distance, kind: str, transform: str, can_add: bool
) -> MethodSpec:
    penalties, factors = (
        sorted(set(map(float, values["grid"][k]))) for k in ("C", "lambda_factor")
    )
    additive = can_add and transform == "direct"
    grid = Grid(penalties, factors if transform == "gaussian" else None)
    learner = values["learner"](kind, additive)
    return MethodSpec(distance, learner, grid, additive and values["prefers_additive"])


def _view_name(view: str, recipe: Recipe) -> str:
    return f"{view}/{recipe.part}" if recipe.part else view


def _suits(metric: Traits, similarity: str | None) -> bool:
    if metric.needs == "ground_distance":
        return similarity not in (None, "matrix")
    return metric.structural or similarity is None


def _recipes(values: Mapping[str, Any], name: str, view: View) -> Iterator[tuple[Any, ...]]:
    """The protocol's own, with each key that is given in place of that part of a histogram's."""
    own = [*values["recipes"][view.kind], *[EMBEDDING] * view.embedded]
    for recipe in own + (values.get("tree_recipes", []) if name == MAIN else []):
        if recipe.representation not in REPRESENTATIONS or recipe.metric == "mismatch":
            yield recipe, MISMATCH[recipe.part] if recipe.metric == "mismatch" else recipe.metric
            continue
        keys = zip(("metrics", "representations", "bin_weights"), recipe, strict=False)
        for entry, representation, weights in product(*(values.get(k, [v]) for k, v in keys)):
            (metric, spec), representation = _metric(entry), representation.strip().lower()
            if representation not in REPRESENTATIONS:
                hint = suggestion(representation, REPRESENTATIONS)
                raise InputError(f"unknown representation {representation!r}. {hint}")
            if not traits(spec).any_measure and representation != "proportion":
                if "representations" in values:
                    continue
                representation, weights = "proportion", "none"
            if name == MAIN or not traits(spec).needs:
                yield Recipe(metric, representation, weights, *recipe[3:]), spec


def _distances(values: Mapping[str, Any], data: Data) -> dict[Method, tuple[Distance, str, Any]]:
    """By a method with no transform yet: the distance, its view's kind, and its transforms."""
    metrics: dict[str, _Metric] = {}
    distances: dict[Method, tuple[Distance, str, Any]] = {}
    for name, view in data.views.items():
        for recipe, spec in _recipes(values, name, view):
            metric = recipe.metric
            if metrics.setdefault(metric, spec) != spec and metric != "mismatch":
                raise InputError(f"two different metrics are called {metric!r}.")
            is_own = not recipe.part and view.kind != "numbers"
            least = values["min_prevalence"] * is_own
            parts = view.parts if is_own and traits(spec).any_measure else ()
            encoders = encoders_of(recipe.representation, recipe.bin_weights, least, parts)
            method = Method("plain", metric, "", *recipe[1:3])
            method = replace(method, view=_view_name(name, recipe))
            kind = "vectors" if recipe.part == "embedding" else view.kind
            distances[method] = Distance(spec, None, encoders, method.view), kind, recipe.transforms
    chains: dict[str, tuple[Encoder, ...]] = {
        name: (Steps() if view.kind == "counts" else Ranks(),)
        for name, view in data.views.items()
        if view.kind in ("counts", "numbers")
    }
    for weights, after in (
        {"none": (), "relevance": (RankRelevance(),)}.items() if len(chains) > 1 else ()
    ):
        joined = Distance("tv", None, (Joined(chains), *after), ALL)
        distances[Method("plain", "tv", "", "quantile", weights, ALL)] = joined, "counts", BOTH
    if len(data.views) == 1 and data.main.kind in ("counts", "words", "photos"):
        for entry in values.get("metrics", ()):
            metrics.setdefault(*_metric(entry))
    for name, spec in metrics.items():
        if "metrics" in values and all(name != method.metric for method in distances):
            raise InputError(
                f"{name} needs histograms of mass 1. Add `proportion` to `representations`, or "
                "take it out of `metrics`."
            )
        if traits(spec).needs == "tree" and not data.tree:
            raise InputError(f"{name} needs a tree whose tips are the bins. Name it with `tree`.")
    return distances


def _metric(entry: _Metric) -> tuple[str, _Metric]:
    """Its name in the tables, and what `metrics.registry.resolve` takes."""
    if isinstance(entry, str):
        name, known = entry.strip().lower(), TRAITS
        if parameters := alpha_beta_named(name):
            return _metric(dict(zip(("alpha", "beta"), parameters, strict=True)))
        if name not in known:
            raise InputError(f"unknown metric {entry!r}. {suggestion(name, known)}")
        return name, name
    spec = {key: value for key, value in entry.items() if key != "name"}
    if entry.get("name", "").lower() in _RESERVED:
        raise InputError(f"the name {entry['name']!r} is taken. Call your metric something else.")
    if spec.keys() == {"alpha", "beta"}:
        check_alpha_beta(spec["alpha"], spec["beta"])
        name = entry.get("name", alpha_beta_name(spec["alpha"], spec["beta"]))
        return name, {key: str(x) if math.isinf(x) else x for key, x in spec.items()}
    if entry.keys() == {"name", "frequencies", "weights"}:
        check_spectrum(spec["frequencies"], spec["weights"])
        return entry["name"], entry
    raise InputError(
        "a metric is a name, {alpha: …, beta: …}, or {name: …, frequencies: […], weights: […]}; "
        f"one has the keys {', '.join(entry)}."
    )
