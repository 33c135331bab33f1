"""The figures of one data set, as SVG."""

import io
import warnings
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.results import DatasetResults, Method
from hilbertian.report import escape, findings, scores, wording

# Okabe and Ito's palette without its yellow, then three of Tol's. Shape repeats what colour says.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#222222"),
    *("#882255", "#999933", "#332288"),
)
_BLUE, _VERMILION, _INK, _GREY, _FAINT = "#0072b2", "#d55e00", "#222222", "#66707a", "#d5dae0"
_MARKERS = "o^sDvPX<>p"
_MOST_NAMED, _MOST_NUMBERED = 30, 12

_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.edgecolor": _GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a name is a $
    "svg.fonttype": "none",  # text stays text, in any script that the viewer has a font for
    "svg.hashsalt": "hilbertian",
}


def draw_figures(results: DatasetResults, comparison: Comparison) -> dict[str, str]:
    """The SVG of each figure, by name. Only two classes have a `roc`."""
    best = comparison.winner
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does")
        figures = {
            "errors": _errors(results, comparison),
            "cv": _cv_surface(results, best),
            "confusion": _confusion(results, best),
            "map": _sample_map(results),
        }
        if curves := findings.roc_curves(results, best):
            figures["roc"] = _roc(results, curves)
        return {name: _svg(axes) for name, axes in figures.items()}


def _axes(width: float, height: float) -> Axes:
    """Axes of this size, in inches. The figure grows around them to hold the labels."""
    return FigureCanvasSVG(Figure(figsize=(width, height), dpi=72)).figure.add_axes((0, 0, 1, 1))


def _svg(axes: Axes) -> str:
    file, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure is not None
    metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    # `bbox_inches="tight"` would draw the figure twice.
    box = figure.get_tightbbox().padded(0.1)
    figure.savefig(file, format="svg", dpi=200, bbox_inches=box, metadata=metadata)
    return file.getvalue()


def _label(name: str, most: int = 24) -> str:
    """Cut in the middle: long names, such as lineages, often differ only at the end."""
    name = escape.printable(name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"


def _errors(results: DatasetResults, comparison: Comparison) -> Axes:
    # Guessing errs so much more than learning that it would squash the rest against the axis.
    ranked = [
        (method, standing)
        for method, standing in findings.ranked(comparison)
        if not (method == findings.MAJORITY and standing.differs)
    ]
    axes = _axes(3.4, max(1.0, 0.2 * len(ranked) + 0.2))
    kinds = [
        "winner" if method == comparison.winner else "differs" if standing.differs else "tied"
        for method, standing in ranked
    ]
    for kind, label, colour, marker in (
        ("winner", "winner", _BLUE, "D"),
        ("tied", "not told apart", _GREY, "o"),
        ("differs", "differs", _VERMILION, "s"),
    ):
        rows = [row for row, found in enumerate(kinds) if found == kind]
        tests = [ranked[row][1].test for row in rows]
        if tests:
            axes.hlines(rows, [t.low for t in tests], [t.high for t in tests], colour, lw=1.3)
            axes.plot([t.error for t in tests], rows, marker, color=colour, ms=5, label=label)
    axes.axvline(comparison.standings[comparison.winner].test.error, color=_BLUE, lw=0.6, ls=":")
    axes.set_yticks(range(len(ranked)), [_label(wording.method_name(m), 34) for m, _ in ranked])
    axes.set(ylim=(len(ranked) - 0.4, -0.6), xlabel=f"test {wording.error_name(results)}")
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x", color=_FAINT, lw=0.5)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, handletextpad=0, borderpad=0)
    return axes


def _cv_surface(results: DatasetResults, best: Method) -> Axes:
    """The winner's distance over C × λ, with its direct form as the first column."""
    blocks: list[NDArray] = []
    columns: list[str] = []
    chosen = set()
    for transform in ("direct", "gaussian"):
        if runs := results.evaluations.get(Method(best.similarity, best.metric, transform)):
            chosen |= {(run.chosen[0], len(columns) + run.chosen[1]) for run in runs}
            blocks.append(np.mean([run.cv_errors for run in runs], axis=0))
            factors = runs[0].lambda_factors
            columns += ["direct"] if transform == "direct" else map(wording.factor, factors)
    errors, penalties = np.hstack(blocks), results.evaluations[best][0].penalties

    axes = _axes(0.4 * max(len(columns), 2), 0.36 * max(len(penalties), 2))
    # Colour goes by rank: the few hopeless corners would otherwise use up the whole scale.
    ranks = np.unique(errors.round(3), return_inverse=True)[1].reshape(errors.shape)
    shades = 1 - ranks / max(ranks.max(), 1)
    _heat_map(axes, shades, np.char.mod("%.3f", errors), size=7)
    for row, column in sorted(chosen):
        box = Rectangle((column - 0.47, row - 0.47), 0.94, 0.94, fill=False, ec="#e69f00", lw=2)
        axes.add_patch(box)
    if len(blocks) == 2:
        axes.axvline(0.5, color="white", lw=2)
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(penalties)), [f"{penalty:g}" for penalty in penalties])
    axes.set(xlabel="" if columns == ["direct"] else "factor of λ", ylabel="C")
    return axes


def _confusion(results: DatasetResults, best: Method) -> Axes:
    counts = findings.confusion(results, best)
    n_classes = len(counts)
    side = float(np.clip(0.34 * n_classes, 2.2, 4.2))
    axes = _axes(side, side)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    numbers = np.where(counts > 0, counts.astype(str), "") if n_classes <= _MOST_NUMBERED else None
    # The square root keeps a rare confusion visible beside the diagonal.
    _heat_map(axes, np.sqrt(shares), numbers, size=10 if n_classes <= 4 else 8)
    named = range(0, n_classes, 1 if n_classes <= _MOST_NAMED else -(-n_classes // 20))
    names = [_label(name) for name in results.classes[named].tolist()]
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = 0.08 * max(map(len, names)) * len(names) > side
    axes.set_xticks(named, names, **(slant if is_crowded else {}))
    axes.set_yticks(named, names)
    axes.set(xlabel="predicted", ylabel="true class")
    return axes


def _heat_map(axes: Axes, shades: NDArray, texts: NDArray | None, size: float) -> None:
    axes.imshow(shades, cmap="Blues", vmin=0, vmax=1.1, aspect="auto", interpolation="none")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    for (row, column), text in np.ndenumerate([] if texts is None else texts):
        if text:
            colour = "white" if shades[row, column] > 0.65 else _INK
            axes.text(
                column, row, text, ha="center", va="center", size=size, c=colour, in_layout=False
            )


def _roc(results: DatasetResults, curves: list[tuple[NDArray, NDArray]]) -> Axes:
    axes = _axes(2.6, 2.6)
    axes.plot([0, 1], [0, 1], color=_FAINT, lw=1)
    for false, true in curves:
        axes.plot(false, true, color=_BLUE, lw=1.5, alpha=max(0.25, len(curves) ** -0.5))
    area = np.mean([scores.area_under(*curve) for curve in curves])
    axes.text(1, 0.02, f"{'mean ' * (len(curves) > 1)}AUC {area:.3f}", ha="right")
    axes.set(
        xlabel="false positive rate", ylabel=f"true positive rate ({_label(results.classes[1])})"
    )
    return axes


def _sample_map(results: DatasetResults) -> Axes:
    points, y, classes = results.insight.coordinates, results.y, results.classes
    axes = _axes(3.5, 3.3)
    coloured = np.sort(np.argsort(-np.bincount(y), kind="stable")[: len(_COLOURS)])
    size = float(np.clip(110 / np.sqrt(len(points)), 1.8, 5))
    dots: dict[str, Any] = {
        "ls": "",
        "ms": size,
        "mew": 0,
        "alpha": 0.7,
        "rasterized": len(points) > 1500,
    }
    rest = ~np.isin(y, coloured)
    if rest.any():
        others = wording.counted(len(classes) - len(coloured), "other class")
        axes.plot(*points[rest].T, marker="o", color=_FAINT, label=others, **dots)
    for c, colour, marker in zip(coloured, _COLOURS, _MARKERS, strict=False):
        # The space keeps a name that starts with an underscore in the legend.
        label = f" {_label(classes[c])}"
        axes.plot(*points[y == c].T, marker=marker, color=colour, label=label, **dots)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xticks=[], yticks=[], xlabel="first coordinate", ylabel="second coordinate")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), markerscale=6 / size, handletextpad=0)
    return axes
