"""The views of cells with types: each type's number of cells, and its mean expression."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.encoders.depth import Thinning
from hilbertian.errors import listing
from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS
from hilbertian.readers.names import respelt
from hilbertian.readers.plan import EXPRESSION, ReadPlan
from hilbertian.readers.points.cell_types import LIBRARY_SIZE, UNTYPED, CellTypes, usual_spellings
from hilbertian.readers.samples import Samples
from hilbertian.readers.tables.columns import left_out

# Types × genes can be a million, most of them next to never seen. Every method's time and the
# markers' correction grow with their number.
MOST_MEANS = 20_000


def with_means(
    plan: ReadPlan, files: Sequence[CellTypes], channels: list[str]
) -> tuple[ReadPlan, tuple[str, ...]]:
    """Choose the means to keep, without looking at any label. Also return the notes on that."""
    spelt = usual_spellings(name for each in files for name in each.names)
    samples_with = Counter(spelt[name] for each in files for name in each.names)
    types = sorted(name for name in samples_with if samples_with[name] >= FEWEST_SUBJECTS)
    row_of = {name: row for row, name in enumerate(types)}
    levels = np.zeros((len(types), len(channels)))
    for each in files:
        places = np.array(each.channels.places(channels), np.intp)
        for name, means in zip(map(spelt.__getitem__, each.names), each.means, strict=True):
            if name in row_of:
                levels[row_of[name]] += np.nan_to_num(abs(_at(means, places))) / samples_with[name]
    highest = np.argsort(-levels, axis=None, kind="stable")[:MOST_MEANS]
    is_kept = np.zeros(levels.shape, bool)
    is_kept.flat[highest] = levels.flat[highest] > 0

    rare = sorted(samples_with.keys() - row_of.keys()) if channels else []
    reason = f"fewer than {FEWEST_SUBJECTS} samples have them"
    notes = left_out("mean expression of the types", rare, reason)
    if not is_kept.all():
        notes += (f"Kept the {is_kept.sum():,} highest of {is_kept.size:,} means by type.",)
    if raw_counts := 2 * sum(each.are_counts for each in files) > len(files):
        notes += (
            "The values are raw counts. Each type's are added up within a sample, scaled to "
            f"{LIBRARY_SIZE:,}, and given as log(1 + x).",
        )
    if plan.mean_depth:
        notes += (
            "The number of cells goes with the label, so the means by type are of a random draw "
            f"of {plan.mean_depth:,} of each sample's cells. `depth: keep` uses them all.",
        )
    kept = ([channels[place] for place in np.flatnonzero(row)] for row in is_kept)
    means_of = {name: names for name, names in zip(types, kept, strict=True) if names}
    return replace(plan, means=means_of, raw_counts=raw_counts), notes


def depth_of_means(dataset: Samples) -> int:
    """Return the number of cells to which means by type must be cut, or 0 if they need not be.

    A mean of fewer cells is noisier and more often missing. So if the numbers of cells go with the
    label, the means give it away, and they cannot be thinned later as counts can.
    """
    if not dataset.plan.means or len(set(dataset.labels)) < 2:
        return 0
    rows = dataset.trainable
    return Thinning().fit(dataset.counts[rows], dataset.target[rows]).depth


def type_views(
    files: Mapping[str, CellTypes],
    row_of: Mapping[tuple[str, str], int],
    samples: Samples,
    known: Sequence[str],
) -> Samples:
    """Give the samples their numbers of cells by type, and their view of expression.

    `row_of` has each sample's row, by its file and its id there. Types that are spelt nearly as
    the `known` ones are taken for those.
    """
    plan = samples.plan
    groups = [
        (file, group, row_of[file, sample], name)
        for file, each in files.items()
        for group, (sample, name) in enumerate(zip(each.samples, each.names, strict=True))
        if (file, sample) in row_of
    ]
    spelt = usual_spellings(name for *_, name in groups)
    given = sorted(set(spelt.values()))
    as_known = dict(zip(given, respelt(given, known or list(plan.means)), strict=True))
    column_of = {name: column for column, name in enumerate(dict.fromkeys(as_known.values()))}
    channels = plan.mean_channels
    ends = accumulate(map(len, plan.means.values()))
    parts = {
        t: slice(end - len(plan.means[t]), end) for t, end in zip(plan.means, ends, strict=True)
    }

    counts = np.zeros((len(row_of), len(column_of)))
    means = np.full((len(row_of), len(channels)), np.nan)
    places = {f: np.array(each.channels.places(channels), np.intp) for f, each in files.items()}
    for file, group, row, written in groups:
        name = as_known[spelt[written]]
        counts[row, column_of[name]] += files[file].cells[group]
        if part := parts.get(name):
            means[row, part] = _at(files[file].means[group], places[file][part])

    notes = [f"The {len(column_of):,} types in {plan.cell_type!r} are {listing(column_of, 12)}."]
    if UNTYPED in column_of:
        notes.append(f"{counts[:, column_of[UNTYPED]].sum():,.0f} cells count as {UNTYPED}.")
    if known and (new := [name for name in column_of if name not in known]):
        absent = [name for name in known if name not in column_of]
        lacks = f", and these cells have no {listing(absent)}" if absent else ""
        notes.append(f"The model never saw the type {listing(new)}{lacks}. Check the spelling.")
    bins = [f"{channel} in {name}" for name, names in plan.means.items() for channel in names]
    expression = Samples(csr_array(means), samples.ids, bins, ReadPlan("table", signed=True))
    others = {EXPRESSION: expression} if bins else {}
    typed = replace(samples, values=csr_array(counts), bins=list(column_of), others=others)
    return typed.with_notes(*notes)


def _at(means: NDArray[np.float64], places: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return the means at these places, with NaN at −1."""
    return np.append(means, np.nan)[places]


def misfit(cells: CellTypes, plan: ReadPlan) -> str:
    """Say why cells do not suit the plan, if they have other channels or another scale."""
    channels = plan.mean_channels
    places = cells.channels.places(channels)
    lacking = [name for name, place in zip(channels, places, strict=True) if place < 0]
    if 2 * len(lacking) > len(channels):
        return f"its channels differ: it lacks {listing(dict.fromkeys(lacking))}"
    if channels and cells.are_counts != plan.raw_counts:
        scales = ("normalised values or few genes", "raw counts")
        return (
            f"its scale differs: it has {scales[cells.are_counts]}, and the training data had "
            f"{scales[plan.raw_counts]}"
        )
    return ""
