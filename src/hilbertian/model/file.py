"""A model as an HDF5 file that holds no training sample. docs/models.md gives the format."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from hilbertian.cache.hdf5 import DamagedFileError, load, opened, save
from hilbertian.cache.values import read_values
from hilbertian.errors import InputError
from hilbertian.model.migration import migrated
from hilbertian.model.predictions import Model
from hilbertian.model.trained import Trained

SAMPLES_ENDING = ".training-samples.h5"
_PRIVATE = ("distance", "machine", "support")
_ABSENT: Any = None


def save_models(folder: Path, name: str, models: dict[str, Trained], key: str) -> None:
    """Each under `name` and its own ending. Members that need samples go into one further file.

    `key` ties that file to the models.
    """
    for ending, model in models.items():
        members, private = list(model.predictor.members), {}
        for place, member in enumerate(members):
            if member.holds_samples:
                private[place] = {part: getattr(member, part) for part in _PRIVATE}
                members[place] = replace(member, **dict.fromkeys(_PRIVATE, _ABSENT))
        if private and not ending:
            save(
                folder / f"{name}{SAMPLES_ENDING}", "samples", {}, {"key": key, "members": private}
            )
        values: dict[str, Any] = {"model": _with_members(model, members)}
        values["samples"] = {"file": f"{name}{SAMPLES_ENDING}", "key": key} if private else None
        save(folder / f"{name}{ending}.h5", "model", model.settings, values)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model from a run's `results/models/`. It needs neither the cache nor the data."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no model file {path}. A run leaves them in results/models/.")
    if path.name.endswith(SAMPLES_ENDING):
        model = path.name.removesuffix(SAMPLES_ENDING) + ".h5"
        raise InputError(f"{path} only holds a model's training samples. Give the model, {model}.")
    try:
        with opened(path, "model") as file:
            old = file.attrs["format_version"] < 3
            values: Any = {"model": migrated(file)} if old else read_values(file)
        samples = values.get("samples")
        return Model(_completed(values["model"], path, **samples) if samples else values["model"])
    except DamagedFileError as error:
        raise InputError(f"{error} Copy the model again, or run its workflow again.") from None


def _completed(model: Trained, path: Path, file: str, key: str) -> Trained:
    places = path.with_suffix(SAMPLES_ENDING), path.with_name(Path(file).name)
    if (beside := next(filter(Path.is_file, places), None)) is None:
        raise InputError(
            f"{path} needs its training samples, and {file} is missing. Put that file beside it. "
            "It holds those samples and their labels, so share it only as you would the data. For "
            "a model that needs none, train with `protocol: recommended` and "
            "`transforms: [direct]`."
        )
    samples = load(beside, "samples")
    if samples["key"] != key:
        raise InputError(f"{beside} belongs to another model than {path}. Copy both from one run.")
    members = enumerate(model.predictor.members)
    return _with_members(model, [replace(m, **samples["members"].get(n, {})) for n, m in members])


def _with_members(model: Trained, members: list) -> Trained:
    return replace(model, predictor=replace(model.predictor, members=tuple(members)))
