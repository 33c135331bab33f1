"""Sets of points that are in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hilbertian.encoders.points import PointSets
from hilbertian.errors import InputError, listing
from hilbertian.pairwise.histograms import check_array_like

MOST_MARKERS = 200  # no cytometry panel has more, so more channels are genes
MOST_CHANNELS = 2000  # points are held dense, so a sample's memory grows with its channels


def check_channel_count(count: int, place: object, remedy: str) -> None:
    """Refuse training data that have too many channels."""
    if count > MOST_CHANNELS:
        raise InputError(
            f"{place} has {count:,} channels, and the limit is {MOST_CHANNELS:,}. {remedy}"
        )


def are_sets(X: Any) -> bool:
    is_list = isinstance(X, Sequence | np.ndarray) or (
        getattr(X, "ndim", 0) == 1 and hasattr(X, "iloc")
    )
    if not is_list or len(X) == 0:
        return False
    check_array_like(first := next(iter(X)), "X")
    return np.ndim(first) == 2


def as_sets(X: Any, channels: int | None, names: Sequence[str] = ()) -> PointSets:
    """DataFrames are put in the order of `names`. Their default columns, 0, 1, 2…, are no names."""
    if not are_sets(X):
        raise InputError("X must be a list with a 2-D array for each sample: points × channels.")
    sets = []
    for place, each in enumerate(X):
        own = list(getattr(each, "columns", ()))
        if names and own != [*range(len(own))]:
            if lacking := [name for name in names if name not in own]:
                raise InputError(f"In X, sample {place} lacks the channels {listing(lacking)}.")
            each = each[list(names)]
        try:
            points = np.asarray(each, np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"In X, sample {place} must hold only numbers: {error}") from None
        if not channels:
            channels = points.shape[-1]
            check_channel_count(channels, "X", "Keep some, or give their principal components.")
        if points.ndim != 2 or points.shape[1] != channels or not points.size:
            raise InputError(
                f"In X, sample {place} has the shape {points.shape}. Each needs at least one point "
                f"(a row), and {channels} channels (columns)."
            )
        if not np.isfinite(points).all():
            raise InputError(
                f"In X, sample {place} has a NaN or an infinite value. Drop that point."
            )
        sets.append(points)
    return PointSets.of(sets, channels or 0)
