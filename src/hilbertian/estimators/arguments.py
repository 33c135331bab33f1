"""Checks of what users pass to the estimators."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight

from hilbertian.errors import InputError
from hilbertian.learning.training import ClassWeight


def positive_number(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a finite number above 0, not {value!r}.")
    return float(value)


def ascending_grid(values: Any, name: str, default: tuple[float, ...]) -> list[float]:
    values = default if values is None else values
    if np.ndim(values) != 1 or not len(values):
        raise InputError(f"{name} must be a list of values, such as [0.1, 1], not {values!r}.")
    return sorted({positive_number(value, f"Each of {name}") for value in values})


def sample_weights(sample_weight: Any, samples: int) -> NDArray[np.float64]:
    if sample_weight is None or isinstance(sample_weight, Real):
        sample_weight = np.full(samples, 1.0 if sample_weight is None else sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (samples,):
        raise InputError(f"sample_weight has the shape {weights.shape}. Expected {(samples,)}.")
    if weights.min() < 0:
        raise InputError(
            f"sample_weight is {weights.min():g} at sample {weights.argmin()}. "
            "Weights must be at least 0."
        )
    return weights


def class_weights(class_weight: Any, classes: NDArray) -> ClassWeight:
    """None or "balanced" as it is, and a mapping from labels as an array by class number."""
    if class_weight is None:
        return None
    if isinstance(class_weight, str) and class_weight == "balanced":
        return "balanced"
    if not isinstance(class_weight, Mapping):
        raise InputError(
            "class_weight must be None, 'balanced' or a dict from labels to weights, "
            f"not {class_weight!r}."
        )
    weights = compute_class_weight(dict(class_weight), classes=classes, y=classes)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"Class weights must be finite and at least 0, not {class_weight!r}.")
    return weights
