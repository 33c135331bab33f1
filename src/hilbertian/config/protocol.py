"""How a data set's methods are compared: a protocol's defaults, under the keys that are given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import reduce
from typing import Any

from hilbertian.config import defaults
from hilbertian.config.defaults import Data
from hilbertian.config.methods import methods_of
from hilbertian.errors import InputError
from hilbertian.learning.method import Method, MethodSpec
from hilbertian.learning.settings import Learner


@dataclass(frozen=True)
class Protocol:
    methods: dict[Method, MethodSpec]  # in the order of the table
    min_prevalence: float
    learner: Learner
    ensemble: bool
    search_again: bool  # for a saved winner, on all samples; else it takes the repeats' best point
    test_fraction: float
    folds: int
    every_class: bool  # whether every fold must hold every class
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
    values |= split | {
        "methods": methods_of(values, data),
        "repeats": split.get("outer_folds", split["repeats"]),
        "outer_folds": "outer_folds" in split,
        "baselines": list(dict.fromkeys(values["baselines"])),
    }
    return Protocol(**{field.name: values[field.name] for field in fields(Protocol)})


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
