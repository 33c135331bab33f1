"""How a data set's methods are compared: a protocol's defaults, under the keys that are given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import reduce
from typing import Any

from hilbertian.config import defaults
from hilbertian.config.defaults import Data
from hilbertian.config.methods import methods_of, panels_of, preparation_of
from hilbertian.errors import InputError
from hilbertian.learning.method import Method, MethodSpec
from hilbertian.learning.preparation import Preparation
from hilbertian.learning.settings import ClassWeight
from hilbertian.learning.threshold import Threshold


@dataclass(frozen=True)
class Protocol:
    methods: dict[Method, MethodSpec]  # in the order of the table
    min_prevalence: float
    panels: dict[int, MethodSpec]  # by size, ascending
    preparation: Preparation
    keeps_depth: bool
    threshold: Threshold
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
    class_weight: ClassWeight
    baselines: list[str]
    importance: bool
    association: bool


def make_protocol(given: Sequence[Mapping[str, Any]], data: Data) -> Protocol:
    """Fill in the protocol's defaults for `data`. Each of `given` overrides those before it."""
    keys = {key: value for level in given for key, value in level.items()}
    name = keys.get("protocol", "paper")
    values = reduce(_overridden, given, defaults.PROTOCOLS[name](data, keys))
    split = values["split"] | ({"outer_folds": data.cohorts, "repeats": 1} if data.cohorts else {})
    if "outer_folds" in split and split["repeats"] > 1:
        raise InputError("each of `outer_folds` is a repeat already. Remove `repeats`.")
    _check_task(values, data)
    _check_baselines(values["baselines"], data)
    values |= split | {
        "methods": methods_of(values, data),
        "panels": panels_of(values, data),
        "preparation": preparation_of(data),
        "keeps_depth": data.main.depth == "keep",
        "threshold": _threshold(values, data),
        "repeats": split.get("outer_folds", split["repeats"]),
        "outer_folds": "outer_folds" in split,
        "baselines": list(dict.fromkeys(values["baselines"])),
    }
    return Protocol(**{field.name: values[field.name] for field in fields(Protocol)})


def _threshold(values: Mapping[str, Any], data: Data) -> Threshold:
    aims = [key for key in ("specificity", "sensitivity") if key in values]
    if len(aims) > 1:
        raise InputError("one threshold sets `specificity` or `sensitivity`. Keep one of them.")
    if aims and not data.task_type.has_classes:
        raise InputError(f"`{aims[0]}` is for two classes, and {data.task} has none. Remove it.")
    if aims:
        return Threshold(aims[0], values[aims[0]])
    return Threshold("balanced" if values["scoring"] == "roc_auc" else "likeliest")


def _overridden(base: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """Lay `keys` over `base`. One way to split the samples takes the place of another."""
    split, given_split = dict(base["split"]), keys.get("split", {})
    if "outer_folds" in given_split:
        split["repeats"] = 1
    elif given_split.keys() & {"repeats", "test_fraction"}:
        split.pop("outer_folds", None)
    grid = base["grid"] | keys.get("grid", {})
    return {**base, **keys, "grid": grid, "split": split | given_split}


def _check_task(values: Mapping[str, Any], data: Data) -> None:
    if values["scoring"] not in (suited := data.task_type.scorings):
        raise InputError(
            f"`scoring: {values['scoring']}` does not suit `task: {data.task}`. "
            f"Give this data set `scoring: {suited[0]}`."
        )
    if values["class_weight"] and not data.task_type.has_classes:
        raise InputError(f"{data.task} has no classes. Give this data set `class_weight: null`.")


def _check_baselines(baselines: Sequence[str], data: Data) -> None:
    if "covariates" in baselines and not data.covariates:
        raise InputError("the baseline `covariates` needs columns, such as `covariates: [age]`.")
    lacking: dict[str, str] = {}
    if not data.main.traits.is_point_set:
        lacking |= dict.fromkeys(("cluster_forest", "summary_forest"), "`format: points`")
    if not data.main.traits.has_depth:
        lacking |= dict.fromkeys(("lasso", "tfidf_svm", "kmer_svm"), "counts")
    if not data.main.embedded:
        lacking["embedding_logistic"] = "`embedding`"
    for name in baselines:
        if name in lacking:
            raise InputError(f"the baseline `{name}` needs {lacking[name]}. Remove it.")
