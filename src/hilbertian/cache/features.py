"""A data set's samples in the cache. The header holds all that planning needs to know of them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hilbertian.cache.hdf5 import load, write_facts
from hilbertian.cache.values import write_values
from hilbertian.encoders.points import CENTRES, PointSets
from hilbertian.readers.samples import Samples


def facts_of(dataset: Samples) -> dict[str, Any]:
    """Return all that a protocol and the estimates of cost may know of a data set."""
    views = [view.values for view in dataset.by_view().values()]
    sets = [each for each in views if isinstance(each, PointSets)]
    tables = [each for each in views if not isinstance(each, PointSets)]
    return {
        "samples": len(dataset.ids),
        "bins": len(dataset.bins),
        "entries": sum(int(each.nnz) for each in tables) + len(sets) * len(dataset.ids) * CENTRES,
        "point_values": sum(each.nnz for each in sets),
        "classes": len(dataset.target.classes),
        "views": list(dataset.given_views()),
        "kinds": [view.kind for view in dataset.given_views().values()],
        "cohorts": len(set(dataset.cohorts or ())),
    }


def write_dataset(file: h5py.File, dataset: Samples) -> None:
    # NumPy pads them with zeros, and no JPEG ends in one.
    photos = np.array(dataset.thumbnails) if dataset.thumbnails else None
    write_values(file, {"samples": replace(dataset, thumbnails=None), "photos": photos})
    write_facts(file, facts_of(dataset))


def load_dataset(path: Path) -> Samples:
    values = load(path, "features")
    if values["photos"] is None:
        return values["samples"]
    return replace(values["samples"], thumbnails=values["photos"].tolist())
