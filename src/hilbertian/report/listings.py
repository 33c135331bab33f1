"""The lists that the page shows, each sorted and cut to length: methods, bins and samples."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.comparison import Comparison, MethodResult
from hilbertian.evaluation.interpretation.mistakes import confusion
from hilbertian.evaluation.markers.motifs import LETTERS, Motif, find_motifs
from hilbertian.evaluation.results import DatasetResults, Method
from hilbertian.evaluation.scored import Scored
from hilbertian.learning.training import MAIN
from hilbertian.readers.metadata import ColumnRole, Role
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.taxonomy import shortened

_CONFUSIONS, _MOTIFS = 8, 6  # how many are listed


@dataclass(frozen=True)
class Bin:
    column: int
    name: str  # as in the CSV files
    short: str  # for a figure
    importance: float
    direction: int
    stability: float


@dataclass(frozen=True)
class FirstMarker:
    """One of the markers that the verdict and the figure show."""

    view: str
    name: str  # as in markers.csv
    short: str  # the bin's name without its lineage, after that of a further view
    label: str | None  # the class
    rises: bool
    is_share: bool
    effect: NDArray[np.float64]  # with the ends of its interval
    quantiles: NDArray[np.float64]  # as in `Markers`
    cohort_effects: NDArray[np.float64]


def first_markers(results: DatasetResults) -> list[FirstMarker]:
    """List the first markers in both directions, by p-value. Without signal there are none."""
    markers, views = results.markers, results.dataset.given_views()
    if markers is None or (results.signal and results.signal.answer != "yes"):
        return []
    shorter = {
        name: dict(zip(view.bins, shortened(view.bins, view.lineages), strict=True))
        for name, view in views.items()
        if name in {markers.views[row] for row in markers.first}
    }
    listed = []
    for row, quantiles in zip(markers.first, markers.quantiles, strict=True):
        view, whole = markers.views[row], markers.bins[row]
        short = _short(shorter[view].get(whole, whole), whole)
        listed.append(
            FirstMarker(
                view=view,
                name=whole,
                short=short if view == MAIN else f"{view}: {short}",
                label=results.outputs[markers.outputs[row]],
                rises=bool(markers.effects[row, 0] > results.task.no_effect),
                is_share=not views[view].plan.signed,
                effect=markers.effects[row],
                quantiles=quantiles,
                cohort_effects=markers.cohort_effects[row, :, 0],
            )
        )
    return listed


def gate_ends(ends: NDArray[np.float64], plan: ReadPlan) -> tuple[float, float]:
    """Return a range in its channel's own units, rounded outwards to numbers that one can type."""
    low, high = plan.own_units(ends).tolist()
    if low == high:
        return low, high
    # Each end moves by under a hundredth of the range's width, on the reader's scale.
    steps = abs(plan.own_units(ends + (ends[1] - ends[0]) / 100) - (low, high))
    first, second = (-math.floor(math.log10(step)) for step in steps)
    return (
        round(math.floor(low * 10**first) / 10**first, first),
        round(math.ceil(high * 10**second) / 10**second, second),
    )


def motifs(results: DatasetResults) -> list[tuple[str, Motif]]:
    """List the motifs among the markers of DNA, each with the samples that have more of it."""
    markers, outputs = results.markers, results.outputs
    if markers is None or results.dataset.plan.letters != LETTERS or not first_markers(results):
        return []
    listed: list[tuple[str, Motif]] = []
    for output, rises, motif in find_motifs(markers, results.dataset):
        if not results.task.has_classes:
            listed.append((f"{'more' if rises else 'less'} for {results.task.words.higher}", motif))
        elif rises or len(outputs) == 2:
            listed.append((f"more in “{outputs[output if rises else 1 - output]}”", motif))
        if len(listed) == _MOTIFS:
            break
    return listed


def ranked(comparison: Comparison) -> list[tuple[Method, MethodResult]]:
    """List the winner, and the other methods by CV loss. Baselines are left out."""
    return sorted(
        ((key, result) for key, result in comparison.methods.items() if isinstance(key, Method)),
        key=lambda item: (item[0] != comparison.winner, item[1].cv_loss),
    )


def commonest_confusions(table: Scored) -> list[tuple[str, str, int]]:
    """List the commonest mistakes, as the true class, the predicted class and a count."""
    counts, classes = confusion(table), table.classes
    np.fill_diagonal(counts, 0)
    cells = (divmod(cell, len(classes)) for cell in _largest(counts.ravel(), _CONFUSIONS))
    return [(classes[row], classes[column], int(counts[row, column])) for row, column in cells]


def top_bins(results: DatasetResults, most: int) -> dict[str | None, list[Bin]]:
    """List the most important bins of each class."""
    names, dataset = results.bins, results.dataset
    shorter = (
        [*shortened(dataset.bins, dataset.lineages), *names[len(dataset.bins) :]]
        if not dataset.traits.is_point_set
        else names
    )
    importance = results.importance
    return {
        label: [
            Bin(b, names[b], _short(shorter[b], names[b]), *rest)
            for b, *rest in importance.ranked(row)[:most]
        ]
        for row, label in enumerate(results.outputs)
        if importance
        and (results.sought is None or results.sought[0] == row)  # one is the other reversed
    }


def _short(shorter: str, whole: str) -> str:
    """Return a bin's name without its lineage, also in a further view, but never cut off."""
    view, colon, rest = shorter.partition(": ")
    name = f"{view}: {shortened([rest])[0]}" if colon else shorter
    return whole if name.endswith("…") else name


def strata(results: DatasetResults) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Yield the name and the samples of each class, or of each quarter of the values."""
    numbers = results.task.strata()
    for number, name in enumerate(results.task.stratum_names()):
        yield name, numbers == number


def by_role(columns: Iterable[ColumnRole]) -> list[tuple[Role, str, list[str]]]:
    """List each role and reason with the names of its columns, in the order of the roles."""
    names: dict[tuple[Role, str], list[str]] = {}
    for each in sorted(columns, key=lambda each: get_args(Role).index(each.role)):
        names.setdefault((each.role, each.reason), []).append(each.column)
    return [(role, reason, sharing) for (role, reason), sharing in names.items()]


def _largest(values: NDArray, most: int) -> list[int]:
    """Return the places of the largest positive values, in falling order."""
    positive = np.flatnonzero(values > 0)
    return positive[np.argsort(-values[positive], kind="stable")[:most]].tolist()
