"""Reading finished work back from the cache."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hilbertian.cache.hdf5 import load
from hilbertian.evaluation.results import (
    Evaluation,
)


def load_folds(path: Path) -> NDArray[np.intp]:
    return load(path, "splits")["folds"]


def load_evaluation(path: Path, held_out: bool = False) -> Evaluation:
    """Only an ensemble needs the `held_out` decisions, which are most of the file."""
    values = load(path, "cv")
    if not held_out:
        values["held_out"] = None
    return Evaluation(**values)
