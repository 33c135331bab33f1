"""Training data that would run without an error, and give a result that means nothing."""

import re

import numpy as np

from hilbertian.errors import InputError, listing
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.readers.vocabulary import suggested_by, suggests_duration, suggests_event_of

_POSITION = re.compile(r"\D{0,4}\d+[.,]\d+")  # such as 512.337 or mz512.337
_FEWEST_POSITIONS = 100  # fewer bins are no spectrum
_MOST_UNSHARED = 0.25  # of the non-zero values: on a common grid, hardly any is alone in its bin
_FEWEST_AT_END = 5  # samples with exactly the longest time, which chance does not give
_FEWEST_TIMES = 6  # different ones; fewer are the grades of a scale


def check_common_grid(dataset: Samples) -> None:
    """Refuse spectra whose bins are each sample's own positions on an axis."""
    for view in dataset.given_views().values():
        if view.traits.is_point_set or view.plan.kind != "table":
            continue
        uses = np.bincount(view.counts.indices, minlength=len(view.bins))
        lone = [view.bins[column] for column in np.flatnonzero(uses == 1)]
        positions = list(filter(_POSITION.fullmatch, lone))
        if len(positions) > max(_FEWEST_POSITIONS, _MOST_UNSHARED * view.counts.nnz):
            raise InputError(
                f"These look like raw spectra: {len(positions):,} of the {len(view.bins):,} bins "
                f"are positions that only one sample has, such as {listing(positions, 3)}. Bins "
                "are matched by name, so the samples cannot be compared. Put the spectra on one "
                "grid: align their peaks, or round the positions and add up the intensities."
            )


def check_not_censored(dataset: Samples, source: Source) -> None:
    """Refuse a regression on times, if a column beside them says which ended in an event."""
    if dataset.task != "regression" or not source.finds_events or not dataset.roles.get("label"):
        return
    label, times = dataset.roles["label"][0], dataset.target.y
    if times.min() < 0 or len(np.unique(times)) < _FEWEST_TIMES:
        return
    taken = {name for names in dataset.roles.values() for name in names}
    for name, cells in dataset.obs.items():
        if name not in taken and _marks_events(np.array(cells), times, name, label):
            raise InputError(
                f"{label!r} looks like a time to an event, and {name!r} like the column that says "
                "whether the event was seen. Regression would take the end of follow-up for the "
                f"time of the event. Set `task: survival` and `event: {name}`. If no time is "
                "censored, set `event: none`."
            )


def _marks_events(cells: np.ndarray, times: np.ndarray, name: str, label: str) -> bool:
    """Return whether a column of two values splits the times as censoring does."""
    if len(levels := set(cells.tolist()) - {""}) != 2:
        return False
    early, late = sorted((times[cells == level] for level in levels), key=np.min)
    if len(late) >= _FEWEST_AT_END and late.min() == times.max():
        return True  # follow-up ended at one time for all who had no event
    if early.max() < late.min():
        return False  # the column only says whether the label is high
    # Censoring at scattered times looks like any other column of two values, so the names decide.
    is_time = suggests_duration(label) and suggested_by(label) is None
    return is_time and suggests_event_of(name, label)
