"""The figure of the leading populations of points, each on the two channels that best show it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from hilbertian.evaluation.markers.populations import Population
from hilbertian.evaluation.results import DatasetResults
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples
from hilbertian.report import listings
from hilbertian.report.figures import canvas
from hilbertian.report.figures.canvas import BLUE, GREY, INK, VERMILION
from hilbertian.report.listings import FirstMarker

_PANELS, _COLUMNS = 6, 3
_SIDE = 1.9  # of a panel, in inches
_STEPS = (1.42, -1.9)  # from one panel to the next, across and down, in sides


def figure(results: DatasetResults) -> Axes | None:
    """Draw a panel for each population that is among the first markers."""
    known = results.markers.populations if results.markers else {}
    shown = [
        (marker, population)
        for marker in listings.first_markers(results)
        for population in known.get(marker.view, ())
        if population.name == marker.name
    ][:_PANELS]
    if not shown:
        return None
    first, views = canvas.new_axes(_SIDE, _SIDE), results.dataset.given_views()
    for place, (marker, population) in enumerate(shown):
        row, column = divmod(place, _COLUMNS)
        box = (_STEPS[0] * column, _STEPS[1] * row, 1, 1)
        axes = first.figure.add_axes(box) if place else first
        _panel(axes, population, views[marker.view], BLUE if marker.rises else VERMILION)
        axes.set_title(_title(results, marker, population), size=8, loc="left")
    return first


def _title(results: DatasetResults, marker: FirstMarker, population: Population) -> str:
    amount = "more" if marker.rises else "less"
    side = canvas.label(marker.label, 20) if marker.label else results.task.words.higher
    lines = (
        canvas.wrapped(marker.short, 36, 2),
        canvas.label(f"{amount} for {side}", 36),
        f"purity of the gate: {population.purity:.0%}",
    )
    return "\n".join(lines)


def _panel(axes: Axes, population: Population, view: Samples, colour: str) -> None:
    shades = (("#eef0f2", GREY), ("#fbe3d0" if colour == VERMILION else "#d3e8f5", colour))
    for density, ends in zip(population.densities, shades, strict=True):
        if density.any():
            colours = LinearSegmentedColormap.from_list("density", ends)
            roots = np.ma.masked_equal(np.sqrt(density.T), 0)
            axes.pcolormesh(*population.edges, roots, cmap=colours, vmin=0, rasterized=True)
    drawn = np.resize(population.gate, 2)
    ranges = population.ranges[drawn]
    corner, size = ranges[:, 0], ranges[:, 1] - ranges[:, 0]
    axes.add_patch(Rectangle((corner[0], corner[1]), size[0], size[1], fill=False, ec=INK, lw=1))
    axes.set(xlim=population.edges[0, [0, -1]], ylim=population.edges[1, [0, -1]])
    across, up = (_range(population, channel, view) for channel in drawn.tolist())
    further = (f"then {_range(population, channel, view)}" for channel in population.gate[2:])
    axes.set_xlabel("\n".join([across, *further]), size=8)
    axes.set_ylabel(up, size=8)
    for axis, edges in zip((axes.xaxis, axes.yaxis), population.edges, strict=True):
        _ticks(axis, edges[[0, -1]], view.plan)
    axes.tick_params(labelsize=7)


def _range(population: Population, channel: int, view: Samples) -> str:
    low, high = listings.gate_ends(population.ranges[channel], view.plan)
    return f"{canvas.label(view.bins[channel], 16)}: {_number(low)} to {_number(high)}"


def _ticks(axis: Axis, limits: NDArray, plan: ReadPlan) -> None:
    """Mark a few round values in the channel's own units, evenly spread on the reader's scale."""
    if plan.cofactor:
        even = plan.own_units(np.linspace(limits[0], limits[1], 7)[1::2])
        digits = 1 if np.ptp(limits) > 3 else 3  # a narrow axis needs more to tell them apart
        values = np.unique([float(f"{value:.{digits}g}") for value in even])
        places = np.arcsinh(values / plan.cofactor)
    else:
        places = values = np.asarray(MaxNLocator(4).tick_values(*limits))
    is_inside = (limits[0] <= places) & (places <= limits[1])
    axis.set_ticks(places[is_inside], [_number(value) for value in values[is_inside]])


def _number(value: float) -> str:
    return f"{value:,.8g}".replace("-", "−")
