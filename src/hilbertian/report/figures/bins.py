"""Figures of the bins that matter: their importance and their curves."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from matplotlib.axes import Axes
from scipy.sparse import csr_array, hstack

from hilbertian.evaluation.interpretation.importance import at_most
from hilbertian.evaluation.results import DatasetResults
from hilbertian.learning.training import MAIN
from hilbertian.report import listings
from hilbertian.report.figures import canvas
from hilbertian.report.figures.canvas import BLUE, FAINT, VERMILION
from hilbertian.report.listings import Bin

Marker = tuple[str | None, Bin]
"""A class, and a bin that matters for it."""

_BARS, _CURVES, _POINTS, _SAMPLES = 15, 6, 12, 8


def figures(results: DatasetResults) -> dict[str, Axes | None]:
    listed = [
        [(label, each) for each in own] for label, own in listings.top_bins(results, _BARS).items()
    ]
    markers = [marker for rank in zip_longest(*listed) for marker in rank if marker][:_BARS]
    if not markers:
        return {}
    model, kind = results.models.get(""), results.dataset.traits
    drawn: dict[str, Axes | None] = {"bins": bars(markers, len(listed) > 1)}
    if kind.is_point_set:
        return drawn
    shown = [marker for marker in markers if marker[1].column < len(results.dataset.bins)][:_CURVES]
    has_curves = model and shown and kind.has_curves
    return drawn | {"curves": curves(results, shown) if has_curves else None}


def bars(markers: Sequence[Marker], names_classes: bool) -> Axes:
    names = [_name(marker, names_classes, 44) for marker in markers]
    height = 0.2 + 0.12 * max(name.count("\n") for name in names)
    axes, places = canvas.new_axes(2.2, height * len(markers) + 0.2), range(len(markers))
    sizes = [each.importance * each.direction for _, each in markers]
    axes.barh(places, sizes, color=[BLUE if size > 0 else VERMILION for size in sizes])
    axes.set_yticks(places, names, size=8)
    axes.set(ylim=(len(markers) - 0.4, -0.6), xlabel="importance, with its direction")
    axes.locator_params(axis="x", nbins=4)
    return axes


def curves(results: DatasetResults, markers: Sequence[Marker]) -> Axes:
    """The score of a few samples as one bin of theirs is varied, less that at its least value."""
    dataset, predictor = results.dataset, results.models[""].predictor
    rows = at_most(np.arange(len(dataset.ids)), _SAMPLES)
    views = predictor.preparation(dataset[rows.repeat(_POINTS + 1)].views)
    first, signed = canvas.new_axes(1.7, 1.0), dataset.plan.signed
    totals = np.ones(len(dataset.ids)) if signed else dataset.counts.sum(axis=1)
    for place, (label, each) in enumerate(markers):
        known = dataset.counts[:, [each.column]].toarray().ravel() / totals
        known = known[np.isfinite(known) if signed else known > 0].clip(
            max=np.inf if signed else 0.999
        )
        grid = np.quantile(known, np.linspace(0.03, 0.97, _POINTS))
        values, own = np.tile(np.append(grid[0] * signed, grid), len(rows)), views[MAIN]
        now = own[:, [each.column]].toarray().ravel()
        wanted = values if signed else values / (1 - values) * (own.sum(axis=1) - now)
        column = csr_array(wanted[:, None])
        varied = csr_array(hstack([own[:, : each.column], column, own[:, each.column + 1 :]]))
        scores = predictor.decide({**views, MAIN: varied}, prepared=True)
        scores = scores - scores.mean(axis=1, keepdims=True) * (scores.shape[1] > 1)
        curve = scores[:, results.outputs.index(label)].reshape(len(rows), -1).mean(axis=0)
        axes = (
            first
            if not place
            else first.figure.add_axes((1.4 * (place % 2), -1.85 * (place // 2), 1, 1))
        )
        axes.axhline(0, color=FAINT, lw=1)
        axes.plot(
            grid if signed else 100 * grid, curve[1:] - curve[0], "o-", color=BLUE, lw=1.3, ms=2.5
        )
        if not signed:
            canvas.logarithmic(axes, 100 * grid[0], 100 * grid[-1])
        axes.set_title(_name((label, each), len(results.outputs) > 2, 30), size=8)
        axes.locator_params(axis="y", nbins=3)
        axes.tick_params(labelsize=7)
        if not place % 2:
            axes.set_ylabel("change in score", size=8)
        if place >= len(markers) - 2:
            axes.set_xlabel("value" if signed else "share of the sample, %")
    return first


def _name(marker: Marker, with_class: bool, width: int) -> str:
    label, each = marker
    return canvas.wrapped(f"{label}: {each.short}" if with_class else each.short, width)
