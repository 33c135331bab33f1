"""How a data set's methods are compared: a protocol's defaults, under the keys that are given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

from hilbertian.config import defaults
from hilbertian.config.defaults import Data
from hilbertian.errors import InputError, suggestion
from hilbertian.learning.settings import Grid, Learner
from hilbertian.metrics.parameters import (
    TRAITS,
    alpha_beta_name,
    alpha_beta_named,
    check_alpha_beta,
    check_spectrum,
    traits,
)

MetricSpec = str | dict[str, Any]

_RESERVED = (*TRAITS, "majority", "random_forest", "selected")


class DistanceName(NamedTuple):
    metric: str
    representation: str
    bin_weights: str


@dataclass(frozen=True)
class Protocol:
    name: str  # paper or recommended
    metrics: dict[str, MetricSpec]  # by the name in the tables
    distances: list[DistanceName]
    min_prevalence: float
    grids: dict[str, Grid]  # by transform
    learner: Learner
    ensemble: bool
    test_fraction: float
    folds: int
    repeats: int  # with outer folds or cohorts, their number
    outer_folds: bool
    seed: int
    duplicates: str
    scoring: str
    class_weight: str | None
    baselines: list[str]
    importance: bool
    association: bool


def make_protocol(given: Sequence[Mapping[str, Any]], data: Data) -> Protocol:
    """Each of `given` overrides those before it."""
    keys = {key: value for level in given for key, value in level.items()}
    name = keys.get("protocol", "paper")
    values = reduce(_overridden, given, defaults.PROTOCOLS[name](data, keys))
    split = values["split"] | ({"outer_folds": data.cohorts, "repeats": 1} if data.cohorts else {})
    if "outer_folds" in split and split["repeats"] > 1:
        raise InputError("each of `outer_folds` is a repeat already. Remove `repeats`.")
    _check_task(values, data)
    metrics, distances = _distances(values, data)
    penalties, factors = (
        sorted(set(map(float, values["grid"][k]))) for k in ("C", "lambda_factor")
    )
    return Protocol(
        name=name,
        metrics=metrics,
        distances=distances,
        min_prevalence=values["min_prevalence"],
        grids={
            t: Grid(penalties, factors if t == "gaussian" else None) for t in values["transforms"]
        },
        learner=values["learner"],
        ensemble=values["ensemble"],
        test_fraction=split["test_fraction"],
        folds=split["folds"],
        repeats=split.get("outer_folds", split["repeats"]),
        outer_folds="outer_folds" in split,
        seed=split["seed"],
        duplicates=values["duplicates"],
        scoring=values["scoring"],
        class_weight=values["class_weight"],
        baselines=list(dict.fromkeys(values["baselines"])),
        importance=values["importance"],
        association=values["association"],
    )


def _overridden(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    split, own_split = dict(base["split"]), own.get("split", {})
    if "outer_folds" in own_split:
        split["repeats"] = 1
    elif own_split.keys() & {"repeats", "test_fraction"}:
        split.pop("outer_folds", None)
    return {**base, **own, "grid": base["grid"] | own.get("grid", {}), "split": split | own_split}


def _check_task(values: Mapping[str, Any], data: Data) -> None:
    if values["scoring"] not in (suited := defaults.SCORINGS[data.task]):
        raise InputError(
            f"`scoring: {values['scoring']}` does not suit `task: {data.task}`. "
            f"Give this data set `scoring: {suited[0]}`."
        )
    if data.task == "regression" and values["class_weight"]:
        raise InputError("regression has no classes. Give this data set `class_weight: null`.")
    if "covariates" in values["baselines"] and not data.covariates:
        raise InputError("the baseline `covariates` needs columns, such as `covariates: [age]`.")


def _distances(
    values: Mapping[str, Any], data: Data
) -> tuple[dict[str, MetricSpec], list[DistanceName]]:
    """The protocol's own, with each key that is given in place of that part of them."""
    metrics: dict[str, MetricSpec] = {}
    distances: dict[DistanceName, None] = {}
    for metric, representation, weights in values["distances"]:
        for entry, *rest in product(
            values.get("metrics", [metric]),
            values.get("representations", [representation]),
            values.get("bin_weights", [weights]),
        ):
            name, spec = _metric(entry)
            if metrics.setdefault(name, spec) != spec:
                raise InputError(f"two different metrics are called {name!r}.")
            if traits(spec).any_measure or rest[0] == "proportion":
                distances[DistanceName(name, *rest)] = None
            elif "representations" not in values:
                distances[DistanceName(name, "proportion", "none")] = None
    for name in metrics.keys() - {distance.metric for distance in distances}:
        if "metrics" in values:
            raise InputError(
                f"{name} needs histograms of mass 1. Add `proportion` to `representations`, or "
                "take it out of `metrics`."
            )
    for name, spec in metrics.items():
        if traits(spec).needs == "tree" and not data.tree:
            raise InputError(f"{name} needs a tree whose tips are the bins. Name it with `tree`.")
    return metrics, list(distances)


def _metric(entry: MetricSpec) -> tuple[str, MetricSpec]:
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
