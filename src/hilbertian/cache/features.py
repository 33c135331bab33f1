"""A data set's samples, in the cache. Its seal holds all that planning needs to know of them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.cache.hdf5 import load, save
from hilbertian.kinds import KINDS
from hilbertian.readers.samples import Samples


def save_dataset(path: Path, dataset: Samples, parameters: Mapping[str, Any]) -> None:
    views = list(dataset.given_views().values())
    facts: dict[str, Any] = {
        "samples": len(dataset.ids),
        "bins": len(dataset.bins),
        "entries": sum(int(view.values.nnz) for view in dataset.by_view().values()),
        "classes": len(dataset.target.classes),
        "kinds": "".join(str([*KINDS].index(view.kind)) for view in views),
        "cohorts": len(set(dataset.cohorts or ())),
    }
    # NumPy pads them with zeros, and no JPEG ends in one.
    photos = np.array(dataset.thumbnails) if dataset.thumbnails else None
    values = {"samples": replace(dataset, thumbnails=None), "photos": photos}
    save(path, "features", parameters, values, **facts)


def load_dataset(path: Path) -> Samples:
    samples, photos = load(path, "features").values()
    return samples if photos is None else replace(samples, thumbnails=photos.tolist())
