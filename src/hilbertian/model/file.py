"""A model as one self-contained HDF5 file. docs/models.md gives the format."""

import os
from pathlib import Path

from hilbertian.cache.hdf5 import DamagedFileError, opened, save
from hilbertian.cache.values import read_values
from hilbertian.errors import InputError
from hilbertian.model.migration import migrated
from hilbertian.model.predictions import Model, Trained


def save_model(path: Path, model: Trained) -> None:
    save(path, "model", model.settings, {"model": model})


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model from a run's `results/models/`. It needs neither the cache nor the data."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no model file {path}. A run leaves them in results/models/.")
    try:
        with opened(path, "model") as file:
            old = file.attrs["format_version"] < 3
            return Model(migrated(file) if old else read_values(file)["model"])
    except DamagedFileError as error:
        raise InputError(f"{error} Copy the model again, or run its workflow again.") from None
