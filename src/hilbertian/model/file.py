"""A model as one self-contained HDF5 file. docs/models.md gives the format."""

import os
from pathlib import Path
from typing import Any

from hilbertian.cache.hdf5 import DamagedFileError, create, opened, read_values, write_values
from hilbertian.errors import InputError
from hilbertian.learning.distance import Classifier, Distance
from hilbertian.learning.svm.machine import Machine
from hilbertian.model.predictions import Model, Trained
from hilbertian.readers.dataset import Preprocessing


def save_model(path: Path, model: Trained) -> None:
    classifier = model.classifier
    description = {
        "classes": model.classes,
        "bins": model.bins,
        "seen": model.seen,
        "recipe": vars(model.preprocessing),
        "temperature": model.temperature,
        "settings": model.settings,
        "metric": classifier.distance.spec,
        "structure": classifier.distance.structure,
        "support": classifier.support,
    }
    with create(path, "model", model.settings) as file:
        write_values(file.create_group("model"), description)
        write_values(file.create_group("machine"), vars(classifier.machine))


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
    kind: Any = Machine
    if values["support"] is None:
        from hilbertian.learning.linear.learner import LinearMachine

        kind = LinearMachine
    distance = Distance(values["metric"], values["structure"])
    return Trained(
        classes=values["classes"],
        bins=values["bins"],
        seen=values["seen"],
        preprocessing=Preprocessing(**values["recipe"]),
        classifier=Classifier(distance, kind(**machine), values["support"]),
        temperature=values["temperature"],
        settings=values["settings"],
    )
