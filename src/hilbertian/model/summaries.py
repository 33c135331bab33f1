"""A few numbers that describe one view of a sample as it was read, with their training ranges."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.encoders.depth import depths_of, is_sparse
from hilbertian.encoders.joined import Standardised
from hilbertian.encoders.points import PointSets
from hilbertian.model.novelty import fit_scaling
from hilbertian.model.ranges import Floats, Range, one_of_each
from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS
from hilbertian.readers.samples import Samples

DEPTH, FILLED, LEVEL = "depth", "filled bins", "level"

_MOST_SUBJECTS = 2000
# Where training's samples hardly differ, as after rarefaction, these differences still pass: half
# the depth, and two of Poisson's standard deviations or a fifth in the number of filled bins.
_DEPTH_MARGIN, _FILLED_MARGIN, _FILLED_MARGIN_SHARE = np.log(2), 1.0, 0.1
_AMPLE_READS = 100  # for each filled bin: more hardly change a histogram, so they are not asked for
_CHANNELS_CHANCE = 0.01  # that the level of any channel of an ordinary sample is too high


@dataclass(frozen=True)
class Summaries:
    """The depth, the number of filled bins and the level, as far as a kind of data has them."""

    ranges: dict[str, Range] = field(default_factory=dict)
    sparse: bool = False  # of counts: whether a sample's least value is a detection limit
    scaling: Standardised | None = None  # of numbers
    channels: list[str] = field(default_factory=list)  # of points

    @classmethod
    def of(cls, view: Samples, groups: Any) -> "Summaries | None":
        """Return None if the subjects are too few to hide each other."""
        values = view.values[one_of_each(groups, len(view.ids))[:_MOST_SUBJECTS]]
        if values.shape[0] < FEWEST_SUBJECTS:
            return None
        if view.traits.is_point_set:
            summaries = cls(channels=view.bins)
        elif view.plan.signed:
            summaries = cls(scaling=fit_scaling(values, None))
        else:
            summaries = cls(sparse=is_sparse(values))

        measured, ranges = summaries.measure(values), {}
        depths = measured.pop(DEPTH, None)
        if (roots := measured.pop(FILLED, None)) is not None:
            margin = max(_FILLED_MARGIN, _FILLED_MARGIN_SHARE * roots.mean())
            ranges[FILLED] = Range.of(roots, margin)
        if depths is not None and not view.traits.length_is_content:
            ample = np.inf if roots is None else np.log(_AMPLE_READS * np.mean(roots**2))
            counted = np.minimum(depths[np.isfinite(depths)], ample)
            # More reads only lessen the noise. What else they change shows in the filled bins.
            ranges[DEPTH] = Range(low=Range.of(counted, _DEPTH_MARGIN).low)
        for name, levels in measured.items():
            ranges[name] = Range.of(levels, chance=_CHANNELS_CHANCE / len(measured))
        return replace(summaries, ranges=ranges)

    def outside(self, values: Any) -> dict[str, NDArray[np.bool_]]:
        """Return, for each summary, which samples lie outside its range."""
        measured = self.measure(values)
        return {name: each.excludes(measured[name]) for name, each in self.ranges.items()}

    def measure(self, values: Any) -> dict[str, Floats]:
        """Return each summary of each sample, on a scale on which it is roughly normal."""
        if self.scaling:
            table = values[:, : len(self.scaling.means)].toarray()
            scores = np.nan_to_num((table - self.scaling.means) / self.scaling.spreads)
            filled = np.isfinite(table).sum(axis=1)
            return {FILLED: np.sqrt(filled), LEVEL: np.arcsinh(scores).mean(axis=1)}
        if not isinstance(values, PointSets):
            depths = np.log(depths_of(values, self.sparse).clip(1))
            return {FILLED: np.sqrt(np.diff(values.indptr)), DEPTH: depths}
        depths = np.log(values.sizes.clip(1))  # of the draws, so all large sets are alike
        means = np.array([points.mean(axis=0, dtype=float) for points in values])
        levels = zip(self.channels, means.T, strict=True)
        return {DEPTH: depths} | {f"{LEVEL} of {channel}": each for channel, each in levels}
