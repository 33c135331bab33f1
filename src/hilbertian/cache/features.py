"""A data set's histograms, in the cache."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import astuple
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.cache.hdf5 import load, save
from hilbertian.readers.dataset import Dataset, Preprocessing, Skipped, looks_like_words


def save_dataset(path: Path, dataset: Dataset, parameters: Mapping[str, Any]) -> None:
    values = vars(dataset) | {
        "recipe": vars(dataset.preprocessing),
        "skipped": [astuple(skipped) for skipped in dataset.skipped],
    }
    del values["preprocessing"]
    if dataset.thumbnails is not None:
        values["thumbnails"] = np.frombuffer(b"".join(dataset.thumbnails), np.uint8)
        values["thumbnail_ends"] = np.cumsum([0, *map(len, dataset.thumbnails)])
    samples, bins = dataset.counts.shape
    sizes = {"samples": samples, "bins": bins, "entries": int(dataset.counts.nnz)}
    classes = Counter(dataset.labels if dataset.task == "classification" else ())
    sizes |= {
        "classes": len(classes),
        "words": int(looks_like_words(dataset.counts)),
        "cohorts": len(set(dataset.cohorts or ())),
    }
    save(path, "features", parameters, values, **sizes)


def load_dataset(path: Path) -> Dataset:
    values = load(path, "features")
    values["preprocessing"] = Preprocessing(**values.pop("recipe"))
    values["skipped"] = tuple(Skipped(*skipped) for skipped in values["skipped"])
    values["notes"] = tuple(values["notes"])
    if values["thumbnails"] is not None:
        joined, ends = values["thumbnails"], values.pop("thumbnail_ends")
        values["thumbnails"] = [joined[a:b].tobytes() for a, b in pairwise(ends)]
    return Dataset(**values)
