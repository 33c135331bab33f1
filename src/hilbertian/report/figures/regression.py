"""Figures of a regression's held-out predictions, and the map of its labels."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from hilbertian.evaluation.comparison import SELECTED, predictions
from hilbertian.evaluation.measures import pool
from hilbertian.evaluation.results import DatasetResults
from hilbertian.report.figures import canvas
from hilbertian.report.figures.canvas import BLUE, FAINT, MARKERS
from hilbertian.report.views import view_of


def predicted(results: DatasetResults) -> Axes:
    tested = pool(predictions(results)[SELECTED])
    points = np.array([tested.y, tested.decision[:, 0]])
    axes, ends = canvas.new_axes(2.9, 2.9), [points.min(), points.max()]
    axes.plot(ends, ends, color=FAINT, lw=1)
    axes.plot(*points, marker="o", color=BLUE, **canvas.dots(len(tested.y)))
    axes.locator_params(nbins=5)
    axes.set(xlabel="observed", ylabel="predicted")
    return axes


def sample_map(results: DatasetResults) -> Axes:
    points, strata = results.insight.coordinates, list(view_of(results).strata())
    axes, dots = canvas.new_axes(2.9, 2.9), canvas.dots(len(points))
    colours = colormaps["viridis"](np.linspace(0.88, 0, len(strata)))
    for (label, members), colour, marker in zip(strata, colours, MARKERS, strict=False):
        axes.plot(*points[members].T, marker=marker, color=colour, label=label, **dots)
    return canvas.finish_map(axes, dots["ms"])
