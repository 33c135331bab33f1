"""From the names of metrics, representations and bin weights to the methods that they mean."""

import math
from collections.abc import Mapping
from itertools import product
from pkgutil import resolve_name
from typing import Any

from hilbertian.config.defaults import Data
from hilbertian.encoders.base import Encoder
from hilbertian.encoders.registry import REPRESENTATIONS
from hilbertian.encoders.weights import Balance, Idf, Prevalence, RankRelevance, Relevance
from hilbertian.errors import InputError, suggestion
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import Method, MethodSpec
from hilbertian.learning.settings import Grid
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

_RESERVED = (*TRAITS, "majority", "random_forest", "selected")


def methods_of(values: Mapping[str, Any], data: Data) -> dict[Method, MethodSpec]:
    """Each distance under each similarity that suits it, and each transform."""
    distances, methods = _distances(values, data), {}
    penalties, factors = (
        sorted(set(map(float, values["grid"][key]))) for key in ("C", "lambda_factor")
    )
    similarities = {"plain": None, **data.similarities}
    for similarity, names, transform in product(similarities, distances, values["transforms"]):
        if _suits(traits(distances[names].spec), similarities[similarity]):
            grid = Grid(penalties, factors if transform == "gaussian" else None)
            method = Method(similarity, names[0], transform, *names[1:])
            methods[method] = MethodSpec(distances[names], values["learner"], grid)
    if not methods:
        raise InputError(
            f"{next(iter(distances))[0]}, its only metric, needs a similarity with a ground "
            "distance (cie94, grid, coordinates or tree)."
        )
    return methods


def encoders_of(
    representation: str,
    bin_weights: str = "none",
    min_prevalence: float = 0.0,
    parts: tuple[int, ...] = (),
) -> tuple[Encoder, ...]:
    if representation not in REPRESENTATIONS:
        hint = suggestion(representation, REPRESENTATIONS)
        raise InputError(f"unknown representation {representation!r}. {hint}")
    chain = [resolve_name(REPRESENTATIONS[representation])()]
    ranks = chain[0].ranks
    if bin_weights != "none":
        weights = Idf() if bin_weights == "idf" else RankRelevance() if ranks else Relevance()
        chain.insert(1 if ranks else 0, weights)
    first = [Prevalence(least=min_prevalence)] if min_prevalence else []
    return (*first, *chain, *([Balance(starts=parts)] if parts else []))


def _suits(metric: Traits, similarity: str | None) -> bool:
    if metric.needs == "ground_distance":
        return similarity not in (None, "matrix")
    return metric.structural or similarity is None


def _distances(values: Mapping[str, Any], data: Data) -> dict[tuple[str, str, str], Distance]:
    """The protocol's own, with each key that is given in place of that part of them."""
    metrics: dict[str, _Metric] = {}
    distances = {}
    for own in values["distances"]:
        keys = zip(("metrics", "representations", "bin_weights"), own, strict=True)
        for entry, representation, weights in product(*(values.get(k, [v]) for k, v in keys)):
            (name, spec), representation = _metric(entry), representation.strip().lower()
            if metrics.setdefault(name, spec) != spec:
                raise InputError(f"two different metrics are called {name!r}.")
            if not traits(spec).any_measure and representation != "proportion":
                if "representations" in values:
                    continue
                representation, weights = "proportion", "none"
            parts = data.parts if traits(spec).any_measure else ()
            encoders = encoders_of(representation, weights, values["min_prevalence"], parts)
            distances[name, representation, weights] = Distance(spec, encoders=encoders)
    for name, spec in metrics.items():
        if "metrics" in values and all(name != metric for metric, _, _ in distances):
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
