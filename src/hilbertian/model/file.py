"""A model as one self-contained HDF5 file. docs/models.md gives the format."""

import os
from pathlib import Path
from typing import Any

import h5py

from hilbertian.cache.hdf5 import DamagedFileError, create, opened, read_values, write_values
from hilbertian.errors import InputError
from hilbertian.learning.calibration import Calibration
from hilbertian.learning.distance import Distance
from hilbertian.learning.kernel_machine import KernelMachine
from hilbertian.learning.predictor import Member, Predictor
from hilbertian.model.novelty import Novelty
from hilbertian.model.predictions import Model, Trained
from hilbertian.readers.dataset import Preprocessing
from hilbertian.representations.representation import Representation

Values = dict[str, Any]


def save_model(path: Path, model: Trained) -> None:
    description = {
        "task": model.task,
        "classes": model.classes,
        "bins": model.bins,
        "seen": model.seen,
        "recipe": vars(model.preprocessing),
        "temperature": model.predictor.temperature,
        "weights": model.predictor.weights,
        "settings": model.settings,
    }
    with create(path, "model", model.settings) as file:
        write_values(file.create_group("model"), description)
        if model.novelty:
            write_values(file.create_group("novelty"), vars(model.novelty))
        for number, member in enumerate(model.predictor.members):
            distance = member.distance
            parts = {
                "distance": {
                    "metric": distance.spec,
                    "structure": distance.structure,
                    "support": member.support,
                },
                "representation": vars(distance.representation),
                "machine": vars(member.machine),
                "calibration": vars(member.calibration),
            }
            for name, values in parts.items():
                write_values(file.create_group(f"members/{number}/{name}"), values)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model from a run's `results/models/`. It needs neither the cache nor the data."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no model file {path}. A run leaves them in results/models/.")
    try:
        with opened(path, "model") as file:
            return Model(_trained(file))
    except DamagedFileError as error:
        raise InputError(f"{error} Copy the model again, or run its workflow again.") from None


def _trained(file: h5py.File) -> Trained:
    values = read_values(file["model"])
    if "members" in file:
        groups = [file[f"members/{number}"] for number in range(len(values["weights"]))]
        members = [
            _member(**{part: read_values(group[part]) for part in group}) for group in groups
        ]
    else:  # format version 1 has one SVM, on proportions
        members = [_member(values, {}, read_values(file["machine"]), {})]
        values |= {"task": "classification", "weights": [1.0]}
    return Trained(
        task=values["task"],
        classes=values["classes"],
        bins=values["bins"],
        seen=values["seen"],
        preprocessing=Preprocessing(**values["recipe"]),
        predictor=Predictor(tuple(members), tuple(values["weights"]), values["temperature"]),
        settings=values["settings"],
        novelty=Novelty(**read_values(file["novelty"])) if "novelty" in file else None,
    )


def _member(
    distance: Values, representation: Values, machine: Values, calibration: Values
) -> Member:
    kind: Any = KernelMachine
    if "frequencies" in machine:
        from hilbertian.learning.linear.machine import LinearMachine

        kind = LinearMachine
    return Member(
        Distance(distance["metric"], distance["structure"], Representation(**representation)),
        kind(**machine),
        distance["support"],
        Calibration(**calibration),
    )
