"""A model as one self-contained HDF5 file. docs/models.md gives the format."""

import os
from pathlib import Path
from typing import Any

from hilbertian.cache.hdf5 import DamagedFileError, create, opened, read_values, write_values
from hilbertian.errors import InputError
from hilbertian.learning.distance import Distance
from hilbertian.learning.predictor import Member, Predictor
from hilbertian.learning.svm.machine import KernelMachine
from hilbertian.model.predictions import Model, Trained
from hilbertian.readers.dataset import Preprocessing


def save_model(path: Path, model: Trained) -> None:
    (member,) = model.predictor.members
    description = {
        "classes": model.classes,
        "bins": model.bins,
        "seen": model.seen,
        "recipe": vars(model.preprocessing),
        "temperature": model.predictor.temperature,
        "settings": model.settings,
        "metric": member.distance.spec,
        "structure": member.distance.structure,
        "support": member.support,
    }
    with create(path, "model", model.settings) as file:
        write_values(file.create_group("model"), description)
        write_values(file.create_group("machine"), vars(member.machine))


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model from a run's `results/models/`. It needs neither the cache nor the data."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no model file {path}. A run leaves them in results/models/.")
    try:
        with opened(path, "model") as file:
            return Model(_trained(read_values(file["model"]), read_values(file["machine"])))
    except DamagedFileError as error:
        raise InputError(f"{error} Copy the model again, or run its workflow again.") from None


def _trained(values: dict[str, Any], machine: dict[str, Any]) -> Trained:
    kind: Any = KernelMachine
    if values["support"] is None:
        from hilbertian.learning.linear.learner import LinearMachine

        kind = LinearMachine
    distance = Distance(values["metric"], values["structure"])
    member = Member(distance, kind(**machine), values["support"])
    return Trained(
        classes=values["classes"],
        bins=values["bins"],
        seen=values["seen"],
        preprocessing=Preprocessing(**values["recipe"]),
        predictor=Predictor((member,), temperature=values["temperature"]),
        settings=values["settings"],
    )
