"""Whether two files' embeddings, such as their principal components, have the same axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.errors import InputError

Axes = Mapping[str, Sequence[float]]
"""Signatures of an embedding's axes, the surest first. Each has a number for each axis."""

_CENTRED = 1e-4  # in standard deviations: a mean so near 0 comes only of a fit to these very points
_TOLERANCE = 1e-3  # of a signature, which allows for single precision


def axes_of(data: Any, embedding: NDArray) -> Axes:
    """Return what an AnnData shows of the axes of one of its embeddings."""
    axes = {}
    for name in sorted(data.varm):
        if data.varm[name].shape[1:] == embedding.shape[1:]:
            # Cubes keep the sign of an axis, and their sum ignores the order of the genes.
            axes[f"varm {name}"] = np.nansum(np.asarray(data.varm[name], float) ** 3, 0).tolist()
    spreads = embedding.std(axis=0, dtype=float)
    if (abs(embedding.mean(axis=0, dtype=float)) <= _CENTRED * spreads).all():
        axes["spreads"] = spreads.tolist()
    return axes


def check_same_axes(axes: Axes, expected: Axes, obsm: str | None, place: object) -> None:
    """Refuse an embedding that was fitted apart from the training data's."""
    name = next((name for name in expected if name in axes), None)
    if name is None:
        return
    given, known = np.array(axes[name]), np.array(expected[name])
    width = min(len(given), len(known))
    if not np.allclose(given[:width], known[:width], 0, _TOLERANCE * abs(known).max()):
        raise InputError(
            f"{place} has its own {obsm}, on other axes than the training data's (they differ in "
            f"their {name}), so its coordinates mean something else. Project its cells onto the "
            "training data's axes, and keep those loadings in `varm`, or none."
        )
