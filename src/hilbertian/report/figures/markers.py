"""The figure of the first markers: their abundance, their effect, and that in each cohort."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hilbertian.evaluation.results import DatasetResults
from hilbertian.report import listings
from hilbertian.report.figures import canvas
from hilbertian.report.figures.canvas import BLUE, COLOURS, FAINT, GREY, INK, MARKERS, VERMILION
from hilbertian.report.listings import FirstMarker

_WIDTH, _ROW_HEIGHT = 2.1, 0.36  # of a panel, in inches
_PANEL_STEP = 1.12  # in widths of a panel
_LEGEND: dict[str, Any] = {
    "loc": "lower left",
    "bbox_to_anchor": (0, 1),
    "fontsize": 8,
    "borderaxespad": 0.2,
}


def figure(results: DatasetResults) -> Axes | None:
    """Draw a row for each of the first markers, with those that rise above those that fall."""
    shown = sorted(listings.first_markers(results), key=lambda each: not each.rises)
    if not shown:
        return None
    first = canvas.new_axes(_WIDTH, _ROW_HEIGHT * len(shown))
    panels = [first]
    for place in range(1, 3 if shown[0].cohort_effects.size else 2):
        panels.append(first.figure.add_axes((_PANEL_STEP * place, 0, 1, 1)))
    _abundances(first, results, shown)
    _effects(panels[1], results, shown)
    if len(panels) > 2:
        _cohorts(panels[2], results, shown)
    rising = sum(each.rises for each in shown)
    for axes in panels:
        axes.set(ylim=(len(shown) - 0.5, -0.5), yticks=[])
        axes.tick_params(labelsize=8)
        axes.spines.left.set_visible(False)
        if 0 < rising < len(shown):
            axes.axhline(rising - 0.5, color=FAINT, lw=1)
    has_many = len(results.outputs) > 2
    names = (f"{each.label}: {each.short}" if has_many else each.short for each in shown)
    first.set_yticks(range(len(shown)), [canvas.wrapped(name, 36, 2) for name in names])
    return first


def _abundances(axes: Axes, results: DatasetResults, shown: Sequence[FirstMarker]) -> None:
    """Draw box plots. Measurements have units of their own, so each is scaled to its range."""
    quantiles = np.array([each.quantiles for each in shown])
    if all(each.is_share for each in shown):
        quantiles = 100 * quantiles
        least = quantiles[quantiles > 0].min(initial=1)
        decades = np.arange(np.floor(np.log10(least)), np.log10(max(np.nanmax(quantiles), 1)) + 0.1)
        axes.set_xscale("symlog", linthresh=10 ** decades[0])
        ticks = [0, *10 ** decades[:: -(len(decades) // 4 + 1)]]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
        axes.set_xlabel("share of the sample, %")
    else:
        quantiles = quantiles - np.nanmin(quantiles, axis=(1, 2), keepdims=True)
        ranges = np.nanmax(quantiles, axis=(1, 2), keepdims=True)
        quantiles = quantiles / np.where(ranges > 0, ranges, 1)
        axes.set_xticks([0, 1], ["low", "high"])
        axes.set_xlabel("value, on each row’s own scale")
    colours = (VERMILION, BLUE)
    for side, colour in enumerate(colours):
        places = np.arange(len(shown)) + 0.36 * (side - 0.5)
        lowest, lower, median, upper, highest = quantiles[:, side].T
        axes.hlines(places, lowest, highest, color=colour, lw=0.8)
        axes.hlines(places, lower, upper, color=colour, lw=5)
        axes.plot(median, places, "o", ms=3.5, mfc="white", mec=colour, clip_on=False)
    handles = [Line2D([], [], color=colour, lw=5) for colour in colours]
    axes.legend(handles, [f" {canvas.label(name)}" for name in _sides(results, shown)], **_LEGEND)


def _sides(results: DatasetResults, shown: Sequence[FirstMarker]) -> list[str]:
    """Name the two sets of samples whose abundances are drawn."""
    names = results.task.stratum_headings()
    if not results.task.has_classes:
        return [names[stratum] for stratum in results.task.outer_strata()]
    if len(names) > 2:
        return ["the class", "all others"]
    return sorted(names, key=lambda name: name != shown[0].label)


def _effects(axes: Axes, results: DatasetResults, shown: Sequence[FirstMarker]) -> None:
    effects, lows, highs = np.array([each.effect for each in shown]).T
    axes.axvline(results.task.no_effect, color=GREY, lw=0.8)
    axes.hlines(range(len(shown)), lows, highs, color=INK, lw=1.2)
    axes.plot(effects, range(len(shown)), "o", color=INK, ms=4)
    axes.set_xlabel(f"{results.task.effect_name}, with its 95% interval")
    axes.locator_params(axis="x", nbins=5)


def _cohorts(axes: Axes, results: DatasetResults, shown: Sequence[FirstMarker]) -> None:
    assert results.markers
    names = results.markers.cohorts
    is_named = len(names) <= len(COLOURS)
    axes.axvline(results.task.no_effect, color=GREY, lw=0.8)
    for number, offset in enumerate(np.linspace(-0.22, 0.22, len(names))):
        axes.plot(
            [each.cohort_effects[number] for each in shown],
            np.arange(len(shown)) + offset,
            MARKERS[number] if is_named else "o",
            color=COLOURS[number] if is_named else GREY,
            ms=3.5,
            label=f" {canvas.label(names[number], 16)}",
        )
    if is_named:
        axes.legend(ncols=2, handletextpad=0, columnspacing=0.5, **_LEGEND)
    axes.set_xlabel(f"{results.task.effect_name} in each cohort")
    axes.locator_params(axis="x", nbins=5)
