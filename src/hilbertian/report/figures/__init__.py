"""The figures of one data set, as SVG."""

from collections.abc import Callable

from matplotlib.axes import Axes

from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.results import DatasetResults
from hilbertian.report.figures import canvas, classification, methods, regression

_SHARED = {"cohorts": methods.cohorts, "errors": methods.intervals, "cv": methods.cv_surface}
_BY_TASK: dict[str, dict[str, Callable[[DatasetResults], Axes | None]]] = {
    "classification": {
        "roc": classification.roc,
        "precision-recall": classification.precision_recall,
        "calibration": classification.calibration,
        "confusion": classification.confusion,
        "map": classification.sample_map,
    },
    "regression": {"predicted": regression.predicted, "map": regression.sample_map},
}


def draw_figures(results: DatasetResults, comparison: Comparison) -> dict[str, str]:
    """The SVG of each figure that these results have, by name."""
    with canvas.style():
        drawn = {name: draw(results, comparison) for name, draw in _SHARED.items()}
        drawn |= {name: draw(results) for name, draw in _BY_TASK[results.dataset.task].items()}
        return {name: canvas.svg(axes) for name, axes in drawn.items() if axes is not None}
