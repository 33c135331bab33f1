"""Figures of a classifier's held-out answers, and the map of its classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from hilbertian.evaluation.comparison import SELECTED, predictions
from hilbertian.evaluation.measures import MEASURES, Floats, pool, threshold_counts
from hilbertian.evaluation.results import DatasetResults
from hilbertian.report import findings, wording
from hilbertian.report.figures import canvas
from hilbertian.report.figures.canvas import BLUE, COLOURS, FAINT, MARKERS
from hilbertian.report.views import roc_curve

Curve = tuple[Floats, Floats]

_MOST_NAMED, _MOST_NUMBERED, _MOST_CURVES = 30, 12, 20
_RATES = np.linspace(0, 1, 401)


def roc(results: DatasetResults) -> Axes | None:
    if not (curves := [roc_curve(*side) for side in _two_sides(results)]):
        return None
    mean = np.mean([np.interp(_RATES, *curve) for curve in curves], axis=0)
    axes = _curves(results, curves, (np.append(0, _RATES), np.append(0, mean)), "roc_auc")
    axes.plot([0, 1], [0, 1], color=FAINT, lw=1, zorder=0)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    return axes


def precision_recall(results: DatasetResults) -> Axes | None:
    if not (sides := _two_sides(results)):
        return None
    curves, sampled = [], []
    for side in sides:
        _, true, false = threshold_counts(*side)
        recall, precision = true / true[-1], true / (true + false)
        # Steps, whose area is the average precision: a straight line would overstate it.
        curves.append((np.append(0, recall).repeat(2)[1:-1], precision.repeat(2)))
        sampled.append(precision[np.searchsorted(recall, _RATES.clip(1e-9))])
    axes = _curves(results, curves, (_RATES, np.mean(sampled, axis=0)), "average_precision")
    axes.axhline(float(np.mean([side[0].mean() for side in sides])), color=FAINT, lw=1, zorder=0)
    axes.set(xlabel="recall", ylabel="precision")
    return axes


def calibration(results: DatasetResults) -> Axes | None:
    if (points := calibration_points(results)) is None:
        return None
    axes = _unit_square()
    axes.plot([0, 1], [0, 1], color=FAINT, lw=1)
    axes.plot(*points, "o-", color=BLUE, lw=1.2, ms=4)
    if len(results.classes) == 2:
        axes.set(xlabel="predicted probability", ylabel="share that are positive")
    else:
        axes.set(xlabel="probability of the answer", ylabel="share that are right")
    return axes


def calibration_points(results: DatasetResults) -> Curve | None:
    """The mean probability and how often it came true, in bins with equal numbers of tests."""
    tested = pool(predictions(results)[SELECTED])
    if tested.probabilities is None:
        return None
    claims = tested.positive if len(results.classes) == 2 else tested.predicted
    stated = tested.probabilities[np.arange(len(tested.y)), claims]
    count = int(np.clip(min(len(stated), results.folds.shape[1]) // 20, 3, 10))
    edges = np.quantile(stated, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, stated), return_inverse=True)[1]
    sizes = np.bincount(bins)
    return np.bincount(bins, stated) / sizes, np.bincount(bins, tested.y == claims) / sizes


def confusion(results: DatasetResults) -> Axes:
    counts = findings.confusion(results)
    n_classes = len(counts)
    side = float(np.clip(0.34 * n_classes, 2.0, 4.2))
    axes = canvas.new_axes(side, side)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    numbers = np.where(counts > 0, counts.astype(str), "") if n_classes <= _MOST_NUMBERED else None
    # The square root keeps a rare confusion visible beside the diagonal.
    canvas.heat_map(axes, np.sqrt(shares), numbers, size=10 if n_classes <= 4 else 8)
    named = range(0, n_classes, 1 if n_classes <= _MOST_NAMED else -(-n_classes // 20))
    names = [canvas.label(name) for name in results.classes[named].tolist()]
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = 0.08 * max(map(len, names)) * len(names) > side
    axes.set_xticks(named, names, **(slant if is_crowded else {}))
    axes.set_yticks(named, names)
    axes.set(xlabel="predicted", ylabel="true class")
    return axes


def sample_map(results: DatasetResults) -> Axes:
    points, y, classes = results.insight.coordinates, results.y, results.classes
    axes, dots = canvas.new_axes(2.9, 2.9), canvas.dots(len(points))
    coloured = np.sort(np.argsort(-np.bincount(y), kind="stable")[: len(COLOURS)])
    rest = ~np.isin(y, coloured)
    if rest.any():
        others = wording.counted(len(classes) - len(coloured), "other class")
        axes.plot(*points[rest].T, marker="o", color=FAINT, label=others, **dots)
    for c, colour, marker in zip(coloured, COLOURS, MARKERS, strict=False):
        # The space keeps a name that starts with an underscore in the legend.
        label = f" {canvas.label(classes[c])}"
        axes.plot(*points[y == c].T, marker=marker, color=colour, label=label, **dots)
    return canvas.finish_map(axes, dots["ms"])


def _two_sides(results: DatasetResults) -> list[tuple[NDArray[np.bool_], Floats]]:
    """Of two classes: the positive samples and the scores, in each split that tests both."""
    splits = predictions(results)[SELECTED] if len(results.classes) == 2 else []
    return [side for split in splits for side in split.one_vs_rest().values()]


def _unit_square() -> Axes:
    axes, ticks = canvas.new_axes(2.2, 2.2), [0, 0.5, 1]
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=ticks, yticks=ticks)
    return axes


def _curves(results: DatasetResults, curves: Sequence[Curve], mean: Curve, measure: str) -> Axes:
    """The mean curve over those of the first splits, with its area."""
    axes = _unit_square()
    if len(curves) > 1:
        lines = [np.column_stack(curve) for curve in curves[:_MOST_CURVES]]
        axes.add_collection(LineCollection(lines, color=BLUE, lw=0.7, alpha=0.25))
    axes.plot(*(mean if len(curves) > 1 else curves[0]), color=BLUE, lw=1.8)
    area = 1 - MEASURES[measure].loss(predictions(results)[SELECTED]).value
    axes.text(1, 0.02, f"{wording.title(measure)} {area:.3f}", ha="right")
    return axes
