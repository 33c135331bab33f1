"""Turn the names of metrics, representations and bin weights into the methods that they mean."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from pkgutil import resolve_name
from typing import Any, NamedTuple

from hilbertian.config.defaults import Data, View
from hilbertian.encoders.base import Encoder
from hilbertian.encoders.joined import Joined
from hilbertian.encoders.registry import ENCODERS, REPRESENTATIONS
from hilbertian.encoders.steps import Panel
from hilbertian.encoders.weights import Balance, Idf, Prevalence, RankRelevance, Relevance
from hilbertian.errors import InputError, suggestion
from hilbertian.kinds.kind import BOTH, Recipe
from hilbertian.kinds.registry import EMBEDDING, MISMATCH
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

# Above this many samples, ridge is quicker on a panel's few features than on a Gram matrix.
_MOST_FOR_EXACT_PANEL = 1000


class _Candidate(NamedTuple):
    """A candidate is a distance that has yet to be given a similarity and a transform."""

    distance: Distance
    transforms: tuple[str, ...]
    prefers_hinge_loss: bool = False


def methods_of(values: Mapping[str, Any], data: Data) -> dict[Method, MethodSpec]:
    """Return each distance under each similarity that suits it, and under each transform."""
    candidates, methods = _candidates(values, data), {}
    similarities = {"plain": None, **data.similarities}
    for similarity, (plain, candidate) in product(similarities, candidates.items()):
        is_plain = similarity == "plain"
        if not _suits(traits(candidate.distance.spec), similarities[similarity]):
            continue
        if not is_plain and plain.view != MAIN:
            continue
        can_add = is_plain and candidate.distance.is_additive
        transforms = list(candidate.transforms)
        if values["tries_few"] and not can_add:
            # A direct kernel that is not additive would only repeat the widest Gaussian.
            transforms = [name for name in transforms if name != "direct"] or ["gaussian"]
        for transform in values.get("transforms", transforms):
            method = replace(plain, similarity=similarity, transform=transform)
            methods[method] = _spec(values, candidate, transform, can_add)
    if values["tries_few"] and values.get("transforms") == ["direct"] and "metrics" not in values:
        # Those that ask for this want a model that holds no sample.
        additive = {m: s for m, s in methods.items() if m.similarity == "plain"}
        methods = {m: s for m, s in additive.items() if s.distance.is_additive} or methods
    if not methods:
        raise InputError(
            f"{next(iter(candidates)).metric}, its only metric, needs a similarity with a ground "
            "distance (cie94, grid, coordinates or tree)."
        )
    return methods


def panels_of(values: Mapping[str, Any], data: Data) -> dict[int, MethodSpec]:
    """Return linear models on the quantiles of a few bins, for several sizes up to `panel`."""
    if (largest := values.get("panel")) is None:
        return {}
    if not data.main.traits.has_panel:
        raise InputError("`panel` chooses among bins of counts or words, and these data have none.")
    sizes = [*(size for size in (1, 2, 3, 5, 10, 20, 50, 100) if size < largest), largest]
    grid = Grid((0.01, 0.03, 0.1, 0.3, 1.0))
    solver = "exact" if data.samples <= _MOST_FOR_EXACT_PANEL else "additive"
    learner = Learner("ridge", solver, "mean", "squared")
    return {
        n: MethodSpec(Distance("euclidean", None, (Panel(size=n),)), learner, grid) for n in sizes
    }


def preparation_of(data: Data) -> Preparation:
    """Return the encoders that are fitted once for each split, before any method."""
    encoders: dict[str, tuple[Encoder, ...]] = {}
    for name, view in data.views.items():
        encoders |= view.traits.preparation(name, view.depth)
    return Preparation(encoders)


def encoders_of(
    representation: str,
    bin_weights: str = "none",
    min_prevalence: float = 0.0,
    parts: tuple[int, ...] = (),
) -> tuple[Encoder, ...]:
    """Return the encoders that turn a view into the measures that a metric compares."""
    chain = [resolve_name(ENCODERS[representation])()]
    ranks = chain[0].ranks
    if bin_weights != "none":
        weights = Idf() if bin_weights == "idf" else RankRelevance() if ranks else Relevance()
        chain.insert(1 if ranks else 0, weights)
    if min_prevalence:
        chain.insert(0, Prevalence(least=min_prevalence))
    if parts:
        chain.append(Balance(starts=parts))
    return tuple(chain)


def _spec(
    values: Mapping[str, Any], candidate: _Candidate, transform: str, can_add: bool
) -> MethodSpec:
    penalties, factors = (
        sorted(set(map(float, values["grid"][k]))) for k in ("C", "lambda_factor")
    )
    additive = can_add and transform == "direct"
    grid = Grid(penalties, factors if transform == "gaussian" else None)
    grid = values["grids"].get(transform, grid)
    learner = values["learner"](candidate.prefers_hinge_loss, additive)
    return MethodSpec(candidate.distance, learner, grid, additive and values["prefers_additive"])


def _suits(metric: Traits, similarity: str | None) -> bool:
    if metric.needs == "ground_distance":
        return similarity not in (None, "matrix")
    return metric.structural or similarity is None


def _recipes(values: Mapping[str, Any], name: str, view: View) -> Iterator[tuple[Recipe, _Metric]]:
    """Yield a view's recipes with their metrics. Given keys override a histogram's recipes."""
    recipes = list(values["recipes"][view.kind])
    if view.embedded:
        recipes.append(EMBEDDING)
    if name == MAIN:
        recipes += values["tree_recipes"]
    for recipe in recipes:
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


def _joined_candidates(data: Data) -> dict[Method, _Candidate]:
    """Return the distances over several views' bins side by side, if several can be joined."""
    chains: dict[str, tuple[Encoder, ...]] = {
        name: (view.traits.joined_by,)
        for name, view in data.views.items()
        if view.traits.joined_by is not None
    }
    if len(chains) < 2:
        return {}
    weightings = {"none": (), "relevance": (RankRelevance(),)}
    return {
        Method("plain", "tv", "", "quantile", weights, ALL): _Candidate(
            Distance("tv", None, (Joined(chains), *encoders), ALL), BOTH
        )
        for weights, encoders in weightings.items()
    }


def _candidates(values: Mapping[str, Any], data: Data) -> dict[Method, _Candidate]:
    """Return every view's distances, each keyed by a method that has no transform yet."""
    metrics: dict[str, _Metric] = {}
    candidates: dict[Method, _Candidate] = {}
    for name, view in data.views.items():
        for recipe, spec in _recipes(values, name, view):
            metric = recipe.metric
            if metrics.setdefault(metric, spec) != spec and metric != "mismatch":
                raise InputError(f"two different metrics are called {metric!r}.")
            reads_counts = not recipe.part and view.traits.has_depth
            prevalence = values["min_prevalence"] if reads_counts else 0.0
            parts = view.parts if reads_counts and traits(spec).any_measure else ()
            encoders = encoders_of(recipe.representation, recipe.bin_weights, prevalence, parts)
            method = Method(
                "plain", metric, "", recipe.representation, recipe.bin_weights, recipe.view_of(name)
            )
            candidates[method] = _Candidate(
                Distance(spec, None, encoders, method.view),
                recipe.transforms,
                view.traits.prefers_hinge_loss and recipe.part != EMBEDDING.part,
            )
    candidates |= _joined_candidates(data)
    if len(data.views) == 1 and data.main.traits.is_one_histogram:
        for entry in values.get("metrics", ()):
            metrics.setdefault(*_metric(entry))
    for name, spec in metrics.items():
        if "metrics" in values and all(name != method.metric for method in candidates):
            raise InputError(
                f"{name} needs histograms of mass 1. Add `proportion` to `representations`, or "
                "take it out of `metrics`."
            )
        if traits(spec).needs == "tree" and not data.tree:
            raise InputError(f"{name} needs a tree whose tips are the bins. Name it with `tree`.")
    return candidates


def _metric(entry: _Metric) -> tuple[str, _Metric]:
    """Return a metric's name in the tables, and what `metrics.registry.resolve` takes."""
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
