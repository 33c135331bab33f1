"""From totals by type to views: each type's number of cells, and its mean expression."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.errors import InputError, listing, suggestion
from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS
from hilbertian.readers.cell_types.totals import UNTYPED, Totals
from hilbertian.readers.names import folded, respelt
from hilbertian.readers.plan import EXPRESSION, ReadPlan
from hilbertian.readers.points.sets import MOST_MARKERS
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.tables.columns import Columns, check_unique, left_out

# Types × genes can be a million, most of them next to never seen. Every method's time and the
# markers' correction grow with their number.
MOST_MEANS = 20_000
_LIBRARY_SIZE = 10_000  # counts are scaled to this total, as is usual for single cells

Files = Mapping[str, Totals]
"""Each file's totals, by the id of its cells that name no sample. That is empty if they must."""


def settled(files: Files, plan: ReadPlan, asked: Sequence[str]) -> tuple[ReadPlan, tuple[str, ...]]:
    """Choose the channels, their scale and the means to keep, without looking at any label."""
    channels, notes = _channels(files, asked)
    are_genes = any(len(totals.channels) > MOST_MARKERS for totals in files.values())
    plan = replace(plan, raw_counts=are_genes and all(t.is_whole for t in files.values()))
    aside = {name for names in _unused(files).values() for name in names}.difference(channels)
    plan = replace(plan, not_bins=[*plan.not_bins, str(plan.cell_type), *sorted(aside)])
    if plan.raw_counts:
        notes += (
            "The values are raw counts. Each type's are added up within a sample, scaled to "
            f"{_LIBRARY_SIZE:,}, and given as log(1 + x).",
        )
    if len(channels) <= MOST_MARKERS and not plan.raw_counts:
        plan = replace(plan, point_channels=channels)

    samples_with = Counter(name for totals in files.values() for name in totals.types)
    types = sorted(name for name in samples_with if samples_with[name] >= FEWEST_SUBJECTS)
    row_of = {name: row for row, name in enumerate(types)}
    levels = np.zeros((len(types), len(channels)))
    for totals in files.values():
        for name, means in zip(totals.types, _means(totals, channels, plan), strict=True):
            if name in row_of:
                levels[row_of[name]] += np.nan_to_num(abs(means)) / samples_with[name]
    highest = np.argsort(-levels, axis=None, kind="stable")[:MOST_MEANS]
    is_kept = np.zeros(levels.shape, bool)
    is_kept.flat[highest] = levels.flat[highest] > 0
    if channels:
        rare = sorted(samples_with.keys() - row_of.keys())
        reason = f"fewer than {FEWEST_SUBJECTS} samples have them"
        notes += left_out("mean expression of the types", rare, reason)
    if not is_kept.all():
        notes += (f"Kept the {is_kept.sum():,} highest of {is_kept.size:,} means by type.",)
    kept = ([channels[place] for place in np.flatnonzero(row)] for row in is_kept)
    return replace(plan, means={t: own for t, own in zip(types, kept, strict=True) if own}), notes


def as_samples(files: Files, plan: ReadPlan, place: str, known: Sequence[str] = ()) -> Samples:
    """Return the numbers of cells by type, with the view of expression if the plan has means.

    Types that are spelt nearly as the `known` ones are taken for those.
    """
    given = sorted({name for totals in files.values() for name in totals.types})
    spelt = dict(zip(given, respelt(given, known) if known else given, strict=True))
    column_of = {name: column for column, name in enumerate(dict.fromkeys(spelt.values()))}
    owners = [(file, name) for file, t in files.items() for name in dict.fromkeys(t.samples)]
    skipped = [Skipped("(no id)", "these cells name no sample")] * (("", "") in owners)
    owners = [owner for owner in owners if any(owner)]
    row_of = {owner: row for row, owner in enumerate(owners)}
    ids = [name or file for file, name in owners]

    channels = list(dict.fromkeys(name for own in plan.means.values() for name in own))
    bins = [f"{channel} in {name}" for name, own in plan.means.items() for channel in own]
    places = _places(plan.means, channels)
    counts, means = np.zeros((len(ids), len(column_of))), np.full((len(ids), len(bins)), np.nan)
    for file, totals in files.items():
        _check_alike(totals, channels, plan, file or place)
        groups = totals.samples, totals.types, totals.cells, _means(totals, channels, plan)
        for sample, name, cells, values in zip(*groups, strict=True):
            if (row := row_of.get((file, sample))) is None:
                continue
            counts[row, column_of[spelt[name]]] += cells
            if spelt[name] in places:
                in_view, among_channels = places[spelt[name]]
                means[row, in_view] = values[among_channels]

    names = list(dict.fromkeys(name for totals in files.values() for name in totals.about))
    about = {
        column: [files[file].about.get(name, {}).get(sample, "") for file, sample in owners]
        for column, name in enumerate(names)
    }
    notes = [f"The {len(column_of):,} types in {plan.cell_type!r} are {listing(column_of, 12)}."]
    for reason, unused in _unused(files).items():
        notes += left_out("columns", unused, reason)
    if UNTYPED in column_of:
        notes.append(f"{counts[:, column_of[UNTYPED]].sum():,.0f} cells count as {UNTYPED}.")
    if known and (new := [name for name in column_of if name not in known]):
        absent = [name for name in known if name not in column_of]
        lacks = f", and these cells have no {listing(absent)}" if absent else ""
        notes.append(f"The model never saw the type {listing(new)}{lacks}. Check the spelling.")
    expression = Samples(csr_array(means), ids, bins, ReadPlan("table", signed=True))
    return Samples(
        csr_array(counts),
        ids,
        list(column_of),
        plan,
        columns=Columns(place, names, about) if names and not plan.one_per_file else None,
        skipped=tuple(skipped),
        notes=tuple(notes),
        others={EXPRESSION: expression} if bins else {},
    )


def _channels(files: Files, asked: Sequence[str]) -> tuple[list[str], tuple[str, ...]]:
    """Return the channels that are asked for, or else those that most files have."""
    for file, totals in files.items():
        check_unique(totals.channels, "channels", file or "The file", "Give each its own name.")
    uses = Counter(name for totals in files.values() for name in totals.channels)
    if asked:
        spelt = {folded(name): name for name in uses}
        for name in asked:
            if files and folded(name) not in spelt:
                raise InputError(
                    f"`channels` names {name!r}, which no file has. {suggestion(name, uses)}"
                )
        return [name if name in uses else spelt.get(folded(name), name) for name in asked], ()
    channels = [name for name in uses if 2 * uses[name] > len(files)]
    rare = [name for name in uses if 2 * uses[name] <= len(files)]
    found = (f"The {len(channels):,} channels are {listing(channels, 12)}.",) if channels else ()
    return channels, found + left_out("channels", rare, "most files lack them")


def _unused(files: Files) -> dict[str, list[str]]:
    """Return the columns that some file leaves out, by reason."""
    found: dict[str, list[str]] = {}
    for totals in files.values():
        for reason, names in totals.unused.items():
            found[reason] = list(dict.fromkeys([*found.get(reason, ()), *names]))
    return found


def _places(
    means: Mapping[str, Sequence[str]], channels: list[str]
) -> dict[str, tuple[slice, list[int]]]:
    """Return, for each type, its columns in the view of expression and their channels' places."""
    place_of = {name: place for place, name in enumerate(channels)}
    places, first = {}, 0
    for name, own in means.items():
        places[name] = slice(first, first + len(own)), [place_of[channel] for channel in own]
        first += len(own)
    return places


def _columns_of(channels: list[str], totals: Totals) -> NDArray[np.intp]:
    """Return each channel's column in the totals, or -1 where they lack it."""
    exact = {name: place for place, name in enumerate(totals.channels)}
    loose = {folded(name): place for name, place in exact.items()}
    return np.array([exact.get(name, loose.get(folded(name), -1)) for name in channels], np.intp)


def _means(totals: Totals, channels: list[str], plan: ReadPlan) -> Iterator[NDArray[np.float64]]:
    """Yield the expression of these channels in each row of the totals. NaN is unknown."""
    columns = _columns_of(channels, totals)
    for row, sums in enumerate(totals.sums):
        known = totals.cells[row] - totals.missing[[row]].toarray().ravel()
        means = sums / np.where(known > 0, known, np.nan)
        if plan.raw_counts:
            means = np.log1p(_LIBRARY_SIZE * means / (np.nansum(means) or np.nan))
        yield np.append(means, np.nan)[columns]


def _check_alike(totals: Totals, channels: list[str], plan: ReadPlan, place: str) -> None:
    """Refuse cells that have other channels than the training data's, or another scale."""
    lacking = [channels[each] for each in np.flatnonzero(_columns_of(channels, totals) < 0)]
    if 2 * len(lacking) > len(channels):
        raise InputError(
            f"{place} lacks the channels {listing(lacking)}. "
            f"It has {listing(totals.channels) or 'none'}."
        )
    could_be_raw = plan.raw_counts or len(totals.channels) > MOST_MARKERS
    if channels and could_be_raw and totals.is_whole != plan.raw_counts:
        scales = ("normalised values", "raw counts")
        raise InputError(
            f"{place} has {scales[totals.is_whole]}, and the training data had "
            f"{scales[plan.raw_counts]}. Give all the cells on one scale."
        )
