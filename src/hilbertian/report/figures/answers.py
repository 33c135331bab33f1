"""Figures of a model's answers on samples that it did not train on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from hilbertian.evaluation.interpretation import mistakes
from hilbertian.evaluation.measures import threshold_counts
from hilbertian.evaluation.scored import Floats, Scored, Side
from hilbertian.evaluation.statistics import Estimate
from hilbertian.learning.tasks import Survival
from hilbertian.report import wording
from hilbertian.report.figures import canvas
from hilbertian.report.figures.canvas import BLUE, FAINT
from hilbertian.report.figures.survival import kaplan_meier

Curve = tuple[Floats, Floats]

_MOST_NAMED, _MOST_NUMBERED, _MOST_CURVES = 30, 12, 20
_RATES = np.linspace(0, 1, 401)


def figures(table: Scored, estimates: Mapping[str, Estimate]) -> dict[str, Axes | None]:
    if table.task is Survival:
        return {"kaplan-meier": kaplan_meier(table)}
    if not table.task.has_classes:
        return {"predicted": predicted(table)}
    splits = table.splits if len(table.classes) == 2 else []
    sides = [side for split in splits for side in split.one_vs_rest().values()]
    return {
        "roc": roc(sides, estimates) if sides else None,
        "precision-recall": precision_recall(sides, estimates) if sides else None,
        "calibration": None if table.probabilities is None else calibration(table),
        "confusion": confusion(table),
    }


def predicted(table: Scored) -> Axes:
    points = np.array([table.target.response(), table.predicted])
    axes, ends = canvas.new_axes(2.9, 2.9), [points.min(), points.max()]
    axes.plot(ends, ends, color=FAINT, lw=1)
    axes.plot(*points, marker="o", color=BLUE, **canvas.dots(len(table)))
    axes.locator_params(nbins=5)
    axes.set(xlabel="observed", ylabel="predicted")
    return axes


def roc_curve(is_positive: NDArray[np.bool_], scores: Floats) -> Curve:
    """False and true positive rates."""
    _, true, false = threshold_counts(is_positive, scores)
    return np.append(0, false) / false[-1], np.append(0, true) / true[-1]


def roc(sides: Sequence[Side], estimates: Mapping[str, Estimate]) -> Axes:
    curves = [roc_curve(*side) for side in sides]
    mean = np.mean([np.interp(_RATES, *curve) for curve in curves], axis=0)
    axes = _curves(estimates, curves, (np.append(0, _RATES), np.append(0, mean)), "roc_auc")
    axes.plot([0, 1], [0, 1], color=FAINT, lw=1, zorder=0)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    return axes


def precision_recall(sides: Sequence[Side], estimates: Mapping[str, Estimate]) -> Axes:
    curves, sampled = [], []
    for side in sides:
        _, true, false = threshold_counts(*side)
        recall, precision = true / true[-1], true / (true + false)
        # Steps, whose area is the average precision: a straight line would overstate it.
        curves.append((np.append(0, recall).repeat(2)[1:-1], precision.repeat(2)))
        sampled.append(precision[np.searchsorted(recall, _RATES.clip(1e-9))])
    axes = _curves(estimates, curves, (_RATES, np.mean(sampled, axis=0)), "average_precision")
    axes.axhline(float(np.mean([side[0].mean() for side in sides])), color=FAINT, lw=1, zorder=0)
    axes.set(xlabel="recall", ylabel="precision")
    return axes


def calibration(table: Scored) -> Axes:
    axes = _unit_square()
    axes.plot([0, 1], [0, 1], color=FAINT, lw=1)
    axes.plot(*calibration_points(table), "o-", color=BLUE, lw=1.2, ms=4)
    if len(table.classes) == 2:
        axes.set(xlabel="predicted probability", ylabel="share that are positive")
    else:
        axes.set(xlabel="probability of the answer", ylabel="share that are right")
    return axes


def calibration_points(table: Scored) -> Curve:
    """The mean probability and how often it came true, in bins with equal numbers of tests."""
    assert table.probabilities is not None
    claims = table.positive if len(table.classes) == 2 else table.predicted
    stated = table.probabilities[np.arange(len(table.y)), claims]
    count = int(np.clip(len(set(table.sample)) // 20, 3, 10))
    edges = np.quantile(stated, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, stated), return_inverse=True)[1]
    sizes = np.bincount(bins)
    return np.bincount(bins, stated) / sizes, np.bincount(bins, table.y == claims) / sizes


def confusion(table: Scored) -> Axes:
    counts = mistakes.confusion(table)
    n_classes = len(counts)
    side = float(np.clip(0.34 * n_classes, 2.0, 4.2))
    axes = canvas.new_axes(side, side)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    numbers = np.where(counts > 0, counts.astype(str), "") if n_classes <= _MOST_NUMBERED else None
    # The square root keeps a rare confusion visible beside the diagonal.
    canvas.heat_map(axes, np.sqrt(shares), numbers, size=10 if n_classes <= 4 else 8)
    named = range(0, n_classes, 1 if n_classes <= _MOST_NAMED else -(-n_classes // 20))
    lines = 3 if n_classes <= 4 else 2 if n_classes <= _MOST_NUMBERED else 1
    names = [canvas.wrapped(table.classes[c], 24, lines) for c in named]
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = 0.08 * max(map(len, names)) * len(names) > side
    axes.set_xticks(named, names, **(slant if is_crowded else {}))
    axes.set_yticks(named, names)
    axes.set(xlabel="predicted", ylabel="true class")
    return axes


def _unit_square() -> Axes:
    axes, ticks = canvas.new_axes(2.2, 2.2), [0, 0.5, 1]
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=ticks, yticks=ticks)
    return axes


def _curves(
    estimates: Mapping[str, Estimate], curves: Sequence[Curve], mean: Curve, measure: str
) -> Axes:
    """The mean curve over those of the first splits, with its area."""
    axes = _unit_square()
    if len(curves) > 1:
        lines = [np.column_stack(curve) for curve in curves[:_MOST_CURVES]]
        axes.add_collection(LineCollection(lines, color=BLUE, lw=0.7, alpha=0.25))
    axes.plot(*(mean if len(curves) > 1 else curves[0]), color=BLUE, lw=1.8)
    area = estimates[measure].value
    axes.text(1, 0.02, f"{wording.title(measure)} {area:.3f}", ha="right")
    return axes
