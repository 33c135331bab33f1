"""The figures of one data set, as SVG."""

from hilbertian.evaluation.comparison import SELECTED, Comparison
from hilbertian.evaluation.results import DatasetResults
from hilbertian.report.figures import answers, canvas, methods, samples


def draw_figures(results: DatasetResults, comparison: Comparison) -> dict[str, str]:
    """The SVG of each figure that these results have, by name."""
    with canvas.style():
        drawn = answers.figures(comparison.tables[SELECTED]) | {
            "map": samples.sample_map(results),
            "cohorts": methods.cohorts(comparison),
            "errors": methods.intervals(comparison),
            "cv": methods.cv_surface(results, comparison),
        }
        return {name: canvas.svg(axes) for name, axes in drawn.items() if axes is not None}
