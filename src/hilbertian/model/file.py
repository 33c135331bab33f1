"""A model as an HDF5 file that names nobody. docs/models.md gives the format."""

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


def save_models(folder: Path, name: str, models: dict[str, Trained], key: str) -> None:
    """Save each model under `name` and its own ending.

    A model with any private part goes whole into one further file, since its other parts are
    fitted beside that one. Its own file then has only its settings, and `key` ties the two.
    """
    private = {ending: model for ending, model in models.items() if model.private_parts}
    file = f"{name}{SAMPLES_ENDING}"
    if private:
        save(folder / file, "samples", {}, {"key": key, "models": list(private.items())})
    for ending, model in models.items():
        values: dict[str, Any] = {"model": model, "samples": None}
        if ending in private:
            values = {"model": None, "samples": {"file": file, "key": key, "ending": ending}}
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


def _completed(model: Trained, path: Path, file: str, key: str, ending: str = "") -> Trained:
    places = path.with_suffix(SAMPLES_ENDING), path.with_name(Path(file).name)
    if (beside := next(filter(Path.is_file, places), None)) is None:
        raise InputError(
            f"{path} needs its training samples, and {file} is missing. Put that file beside it. "
            "It holds what could identify a subject, so share it only as you would the data. For a "
            "model that needs none, train with `protocol: recommended`, `transforms: [direct]` "
            "and, for words or counts, `min_df: 5`."
        )
    samples = load(beside, "samples")
    if samples["key"] != key:
        raise InputError(f"{beside} belongs to another model than {path}. Copy both from one run.")
    if "models" in samples:
        return dict(samples["models"])[ending]
    # Format 3 kept only some parts of some members there.
    members = enumerate(model.predictor.members)
    completed = tuple(replace(m, **samples["members"].get(n, {})) for n, m in members)
    return replace(model, predictor=replace(model.predictor, members=completed))
