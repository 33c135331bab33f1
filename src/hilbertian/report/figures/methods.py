"""Figures of the estimates: by method, by cohort, and over the winner's grid."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.keys import MAJORITY, SELECTED, Key
from hilbertian.evaluation.results import DatasetResults
from hilbertian.evaluation.statistics import Difference, Estimate
from hilbertian.report import listings, wording
from hilbertian.report.figures import canvas
from hilbertian.report.figures.canvas import BLUE, FAINT, GREY, INK, VERMILION

_KINDS = {
    "saved model": (BLUE, "D"),
    "winner": (INK, "D"),
    "not told apart": (GREY, "o"),
    "differs": (VERMILION, "s"),
}


def intervals(comparison: Comparison) -> Axes:
    """The saved model, the baselines, and then the methods."""
    differences: list[tuple[Key, Difference]] = [*comparison.baselines.items()]
    differences += [(method, result.difference) for method, result in listings.ranked(comparison)]
    kinds: dict[Key, str] = {SELECTED: "saved model"}
    for method, difference in differences:
        kinds[method] = "differs" if difference.is_significant else "not told apart"
    if comparison.reference != SELECTED:
        kinds[comparison.reference] = "winner"
    # Guessing errs so much more than learning that it would squash the rest against the axis.
    if kinds.get(MAJORITY) == "differs":
        del kinds[MAJORITY]
    rows = [(wording.method_name(m), kind, comparison.headlines[m]) for m, kind in kinds.items()]
    axes = _forest_plot(rows, comparison)
    axes.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=4,
        handletextpad=0,
        borderpad=0,
        columnspacing=0.8,
    )
    return axes


def cohorts(comparison: Comparison) -> Axes | None:
    rows = [
        (f"{cohort.name} (n = {cohort.samples:,})", "not told apart", estimate)
        for cohort in comparison.cohorts
        if (estimate := cohort.estimates.get(comparison.measure))
    ]
    if not rows:
        return None
    return _forest_plot(
        [*rows, ("mean", "saved model", comparison.headlines[SELECTED])], comparison
    )


def panel(comparison: Comparison) -> Axes | None:
    sizes = {
        n: e[comparison.measure] for n, e in comparison.panels.items() if comparison.measure in e
    }
    if not sizes:
        return None
    axes, (values, lows, highs) = (
        canvas.new_axes(2.9, 2.2),
        np.array([*map(astuple, sizes.values())]).T,
    )
    axes.fill_between(list(sizes), lows, highs, color=BLUE, alpha=0.15, lw=0)
    axes.plot(list(sizes), values, "o-", color=BLUE, ms=4, label="panel")
    axes.axhline(comparison.headlines[SELECTED].value, color=GREY, lw=1, ls=":", label="all bins")
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(list(sizes), [*map(str, sizes)])
    axes.set(xlabel="bins in the panel", ylabel=f"test {wording.title(comparison.measure)}")
    axes.legend()
    return axes


def _forest_plot(rows: Sequence[tuple[str, str, Estimate]], comparison: Comparison) -> Axes:
    axes = canvas.new_axes(2.8, max(1.0, 0.2 * len(rows) + 0.2))
    for kind, (colour, marker) in _KINDS.items():
        if places := [place for place, row in enumerate(rows) if row[1] == kind]:
            found = [rows[place][2] for place in places]
            axes.hlines(places, [e.low for e in found], [e.high for e in found], colour, lw=1.3)
            axes.plot([e.value for e in found], places, marker, color=colour, ms=5, label=kind)
    axes.axvline(comparison.headlines[SELECTED].value, color=BLUE, lw=0.6, ls=":")
    axes.set_yticks(range(len(rows)), [canvas.label(name, 52) for name, _, _ in rows])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=f"test {wording.title(comparison.measure)}")
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x", color=FAINT, lw=0.5)
    return axes


def cv_surface(results: DatasetResults, comparison: Comparison) -> Axes:
    """The winner's distance over C × λ, with its direct form as the first column."""
    forms = (replace(comparison.winner, transform=name) for name in ("direct", "gaussian"))
    searched = {m.transform: results.evaluations[m] for m in forms if m in results.evaluations}
    # The two forms may have different grids. A cell that one of them lacks stays empty.
    penalties = np.unique(np.concatenate([runs[0].penalties for runs in searched.values()]))
    blocks: list[NDArray] = []
    columns: list[str] = []
    chosen = set()
    for transform, runs in searched.items():
        rows, factors = penalties.searchsorted(runs[0].penalties), runs[0].lambda_factors
        chosen |= {(rows[run.chosen[0]], len(columns) + run.chosen[1]) for run in runs}
        blocks.append(np.full((len(penalties), len(factors)), np.nan))
        blocks[-1][rows] = np.mean([run.surface for run in runs], axis=0)
        columns += ["direct"] if transform == "direct" else map(wording.factor, factors)
    losses = np.hstack(blocks)
    texts = np.vectorize(wording.number, otypes=[object])(losses, results.scoring)
    texts[np.isnan(losses)] = ""

    width = max(0.4, 0.075 * max(map(len, texts.flat)))
    axes = canvas.new_axes(width * max(len(columns), 2), 0.36 * max(len(penalties), 2))
    # Colour goes by rank: the few hopeless corners would otherwise use up the whole scale.
    shown = np.array([losses[texts == text].min() for text in texts.flat])
    ranks = np.unique(shown, return_inverse=True)[1].reshape(losses.shape)
    canvas.heat_map(axes, 1 - ranks / max(ranks.max(), 1), texts, size=7)
    for row, column in sorted(chosen):
        box = Rectangle((column - 0.47, row - 0.47), 0.94, 0.94, fill=False, ec="#e69f00", lw=2)
        axes.add_patch(box)
    if len(blocks) == 2:
        axes.axvline(0.5, color="white", lw=2)
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(penalties)), [f"{penalty:g}" for penalty in penalties])
    axes.set(xlabel="" if columns == ["direct"] else "factor of λ", ylabel="C")
    return axes
