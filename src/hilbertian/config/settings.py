"""What a config asks for: defaults filled in, overrides applied, and paths made absolute."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from hilbertian.config.file import checked, schema
from hilbertian.errors import InputError, suggestion
from hilbertian.learning.grids import LAMBDA_FACTORS, PENALTIES
from hilbertian.metrics.parameters import (
    TRAITS,
    Traits,
    alpha_beta_name,
    alpha_beta_named,
    check_alpha_beta,
    check_spectrum,
    traits,
)
from hilbertian.readers.source import PATH_KEYS, Source, check_keys
from hilbertian.similarities.limits import DEFAULT_RADIUS

MetricSpec = str | dict[str, Any]

# For each kind of similarity: the keys that it needs, and those that it may have besides.
_SIMILARITY_KEYS = {
    "cie94": (set(), {"radius"}),
    "grid": ({"shape", "radius"}, set()),
    "coordinates": ({"path", "radius"}, set()),
    "matrix": ({"path"}, set()),
    "tree": ({"path", "radius"}, set()),
}
_RESERVED = (*TRAITS, "majority", "random_forest", "selected")


@dataclass(frozen=True)
class Protocol:
    """How a data set's methods are compared."""

    metrics: dict[str, MetricSpec]  # by the name in the tables
    transforms: list[str]
    penalties: list[float]  # ascending
    lambda_factors: list[float]  # ascending
    test_fraction: float
    folds: int
    repeats: int  # with outer folds, their number
    outer_folds: bool
    seed: int
    duplicates: str
    scoring: str
    class_weight: str | None
    baselines: list[str]
    solver: str


@dataclass(frozen=True)
class DatasetConfig:
    """One entry of `datasets`."""

    name: str
    source: Source  # its path is None where the data come from `url`
    url: str | None
    sha256: str | None
    similarities: dict[str, dict[str, Any]]
    protocol: Protocol
    adaptive: bool = False  # whether its protocol depends on its features

    def protocol_for(self, facts: Mapping[str, int]) -> Protocol:
        """The protocol of an adaptive data set, from the facts in the seal of its features."""
        return self.protocol

    def distances(self) -> list[tuple[str, str]]:
        """The (similarity, metric) pairs that exist, in the order of the table."""
        return [
            (similarity, name)
            for similarity, settings in {"plain": {"kind": None}, **self.similarities}.items()
            for name, metric in self.protocol.metrics.items()
            if _suits(traits(metric), settings["kind"])
        ]


def _suits(metric: Traits, similarity: str | None) -> bool:
    if metric.needs == "ground_distance":
        return similarity not in (None, "matrix")
    return metric.structural or similarity is None


@dataclass(frozen=True)
class Config:
    studies: list[DatasetConfig]
    results: Path
    cache: Path
    values: dict[str, Any]  # as the user gave them, with the defaults: for the provenance


def parse_config(given: Mapping[str, Any], folder: Path) -> Config:
    """Check `given` whole, before any job runs. Relative paths start at `folder`."""
    rules = schema()["properties"]
    defaults = {key: rule["default"] for key, rule in rules.items() if "default" in rule}
    defaults["grid"] = {"C": list(PENALTIES), "lambda_factor": list(LAMBDA_FACTORS)}
    values = _overridden(defaults, checked(given))
    studies = []
    for name, entry in values["datasets"].items():
        try:
            studies.append(_study(name, entry, values, folder))
        except InputError as error:
            raise InputError(f"In the config, data set {name!r}: {error}") from None
    results = _path(values["results"], folder)
    cache = _path(values["cache"], folder) if "cache" in values else results / "cache"
    return Config(studies, results, cache, values)


def _overridden(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    split, own_split = dict(base["split"]), own.get("split", {})
    if "outer_folds" in own_split:
        split["repeats"] = 1
    elif own_split.keys() & {"repeats", "test_fraction"}:
        split.pop("outer_folds", None)
    return {**base, **own, "grid": base["grid"] | own.get("grid", {}), "split": split | own_split}


def _path(text: str, folder: Path) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(text)))  # noqa: PTH111


def _study(name: str, entry: dict[str, Any], top: Mapping[str, Any], folder: Path) -> DatasetConfig:
    if not name or "/" in name or not name.isprintable() or len(name.encode()) > 200:
        raise InputError("its name must suit a file: no `/`, and 200 bytes at most.")
    check_keys(entry["format"], entry)
    if len(entry.keys() & {"path", "url", "name"}) != 1 or (
        entry["format"] == "builtin" and "name" not in entry
    ):
        wanted = "`name` alone" if entry["format"] == "builtin" else "either `path` or `url`"
        raise InputError(f"say where the data are, with {wanted}.")
    if "sha256" in entry and "url" not in entry:
        raise InputError("`sha256` checks a download, so it needs `url`.")

    protocol = _protocol(_overridden(top, entry))
    fixed = sorted(entry.keys() & {"holdout", "test_path"})
    if fixed and protocol.repeats > 1:
        raise InputError(
            f"`{fixed[0]}` fixes the test part, so there can be only one repeat and no outer "
            "folds. Give this data set `split: {repeats: 1}`."
        )
    similarities = {
        title: _similarity(title, settings, entry, folder)
        for title, settings in entry.get("similarities", {}).items()
    }
    sha256 = entry["sha256"].lower() if "sha256" in entry else None
    study = DatasetConfig(
        name, _source(entry, folder), entry.get("url"), sha256, similarities, protocol
    )
    if not study.distances():
        raise InputError(
            f"{next(iter(protocol.metrics))}, its only metric, needs a similarity with a ground "
            "distance (cie94, grid, coordinates or tree)."
        )
    return study


def _source(entry: Mapping[str, Any], folder: Path) -> Source:
    values = {field.name: entry[field.name] for field in fields(Source) if field.name in entry}
    for key, value in values.items():
        if key in PATH_KEYS:
            values[key] = _path(value, folder)
        elif key == "where":
            values[key] = tuple(
                (int(column) if column.isdecimal() else column, tuple(allowed))
                for column, allowed in value.items()
            )
        elif key == "delimiter" and len(value) > 1:
            values[key] = value.lower()
        elif isinstance(value, list):
            values[key] = tuple(value)
    return Source(**values)


def _protocol(values: Mapping[str, Any]) -> Protocol:
    split = values["split"]
    if "outer_folds" in split and split["repeats"] > 1:
        raise InputError("each of `outer_folds` is a repeat already. Remove `repeats`.")
    metrics: dict[str, MetricSpec] = {}
    for name, spec in map(_metric, values["metrics"]):
        if metrics.setdefault(name, spec) != spec:
            raise InputError(f"two different metrics are called {name!r}.")
    return Protocol(
        metrics=metrics,
        transforms=list(dict.fromkeys(values["transforms"])),
        penalties=sorted(set(map(float, values["grid"]["C"]))),
        lambda_factors=sorted(set(map(float, values["grid"]["lambda_factor"]))),
        test_fraction=split["test_fraction"],
        folds=split["folds"],
        repeats=split.get("outer_folds", split["repeats"]),
        outer_folds="outer_folds" in split,
        seed=split["seed"],
        duplicates=values["duplicates"],
        scoring=values["scoring"],
        class_weight=values["class_weight"],
        baselines=list(dict.fromkeys(values["baselines"])),
        solver=values["solver"],
    )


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


def _similarity(
    name: str, settings: Mapping[str, Any], entry: Mapping[str, Any], folder: Path
) -> dict[str, Any]:
    kind = settings["kind"]
    needed, optional = _SIMILARITY_KEYS[kind]
    if name.lower() in ("plain", ""):
        raise InputError("`plain` names the rows without a similarity. Choose another name.")
    if missing := sorted(needed - settings.keys()):
        raise InputError(f"the similarity {name!r}, of kind {kind}, needs `{missing[0]}`.")
    if extra := sorted(settings.keys() - needed - optional - {"kind", "repair"}):
        raise InputError(f"the similarity {name!r}, of kind {kind}, takes no `{extra[0]}`.")
    if kind == "cie94":
        if entry.get("name", entry["format"]) not in ("images", "corel1000", "photo_tiles"):
            raise InputError(f"the similarity {name!r} compares colours, and these are not photos.")
        return {"radius": DEFAULT_RADIUS, **settings}
    return {k: _path(value, folder) if k == "path" else value for k, value in settings.items()}
