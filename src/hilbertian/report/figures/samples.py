"""Figures of the samples themselves."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from hilbertian.evaluation.results import DatasetResults
from hilbertian.report import findings, wording
from hilbertian.report.figures import canvas
from hilbertian.report.figures.canvas import COLOURS, FAINT, MARKERS


def sample_map(results: DatasetResults) -> Axes:
    points, strata = results.insight.coordinates, dict(findings.strata(results))
    axes, dots = canvas.new_axes(2.9, 2.9), canvas.dots(len(points))
    small = sorted(strata, key=lambda name: -strata[name].sum())[len(COLOURS) :]
    if small:
        rest, label = (
            np.any([*map(strata.pop, small)], 0),
            wording.counted(len(small), "other class"),
        )
        axes.plot(*points[rest].T, marker="o", color=FAINT, label=label, **dots)
    colours = COLOURS if len(results.classes) else colormaps["viridis"](np.linspace(0.88, 0, 4))
    for (name, among), colour, marker in zip(strata.items(), colours, MARKERS, strict=False):
        # The space keeps a name that starts with an underscore in the legend.
        axes.plot(*points[among].T, marker=marker, c=colour, label=f" {canvas.label(name)}", **dots)
    axes.legend(
        loc="upper left", bbox_to_anchor=(1, 1), markerscale=6 / dots["ms"], handletextpad=0
    )
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xticks=[], yticks=[], xlabel="first coordinate", ylabel="second coordinate")
    return axes
