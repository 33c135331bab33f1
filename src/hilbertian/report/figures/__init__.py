"""The figures of one data set."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.keys import SELECTED
from hilbertian.evaluation.results import DatasetResults
from hilbertian.report.figures import (
    answers,
    bins,
    canvas,
    markers,
    methods,
    motifs,
    populations,
    samples,
)


def draw_figures(results: DatasetResults, comparison: Comparison) -> dict[str, dict[str, bytes]]:
    """Each figure that these results have, by name and then by the ending of its file."""
    with canvas.style():
        return saved(
            answers.figures(results.table(), comparison.estimates[SELECTED])
            | bins.figures(results)
            | {
                "markers": markers.figure(results),
                "populations": populations.figure(results),
                "motifs": motifs.figure(results),
                "map": samples.sample_map(results),
                "depth": samples.depths(results),
                "panel": methods.panel(comparison),
                "cohorts": methods.cohorts(comparison),
                "errors": methods.intervals(comparison),
                "cv": methods.cv_surface(results, comparison),
            }
        )


def saved(drawn: Mapping[str, Axes | None]) -> dict[str, dict[str, bytes]]:
    return {name: canvas.files(axes) for name, axes in drawn.items() if axes is not None}
