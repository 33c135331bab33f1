"""Figures of the samples themselves."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from hilbertian.encoders.depth import depths_of
from hilbertian.evaluation.interpretation.importance import at_most
from hilbertian.evaluation.results import DatasetResults
from hilbertian.learning.training import MAIN
from hilbertian.report import listings, wording
from hilbertian.report.figures import canvas
from hilbertian.report.figures.canvas import BLUE, COLOURS, FAINT, INK, MARKERS, VERMILION


def sample_map(results: DatasetResults) -> Axes | None:
    if results.insight is None:
        return None
    points, strata = results.insight.coordinates, dict(listings.strata(results))
    axes, dots = canvas.new_axes(2.9, 2.9), canvas.dots(len(points))
    small = sorted(strata, key=lambda name: -strata[name].sum())[len(COLOURS) :]
    if small:
        rest, label = (
            np.any([*map(strata.pop, small)], 0),
            wording.counted(len(small), "other class"),
        )
        axes.plot(*points[rest].T, marker="o", color=FAINT, label=label, **dots)
    colours = COLOURS if results.task.has_classes else colormaps["viridis"](np.linspace(0.88, 0, 4))
    for (name, among), colour, marker in zip(strata.items(), colours, MARKERS, strict=False):
        # The space keeps a name that starts with an underscore in the legend.
        axes.plot(
            *points[among].T, marker=marker, c=colour, label=f" {canvas.wrapped(name, 24)}", **dots
        )
    axes.legend(
        loc="upper left", bbox_to_anchor=(1, 1), markerscale=6 / dots["ms"], handletextpad=0
    )
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xticks=[], yticks=[], xlabel="first coordinate", ylabel="second coordinate")
    return axes


def depths(results: DatasetResults) -> Axes | None:
    """Each sample's depth by its label, unless all are the same."""
    if not results.dataset.traits.has_depth:
        return None
    rows, strata = at_most(np.arange(len(results.y)), 1500), dict(listings.strata(results))
    found = depths_of(results.dataset.values[rows])
    if len(set(found[np.isfinite(found)])) < 2:
        return None
    names = sorted(sorted(strata, key=lambda name: -strata[name].sum())[:25], key=[*strata].index)
    axes, jitter = (
        canvas.new_axes(2.9, 0.3 * len(names) + 0.4),
        np.random.default_rng(0).uniform(-0.3, 0.3, len(rows)),
    )
    places = np.array([strata[name][rows] for name in names])
    shown = places.any(axis=0) & np.isfinite(found)
    axes.plot(
        found[shown],
        (places.argmax(axis=0) + jitter)[shown],
        marker="o",
        c=BLUE,
        **canvas.dots(4 * len(rows)),
    )
    medians = [np.median(found[own & shown]) if (own & shown).any() else np.nan for own in places]
    axes.plot(medians, range(len(names)), "|", c=INK, ms=16, mew=1.5)
    if thinned := [each[MAIN] for each in results.depths if MAIN in each]:
        axes.axvline(float(np.median(thinned)), color=VERMILION, lw=1, ls="--")
    canvas.logarithmic(axes, found[shown].min(), found[shown].max())
    axes.set_yticks(range(len(names)), [canvas.label(name) for name in names])
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel="depth")
    return axes
