"""From what is kept of each file to samples over the same channels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from hilbertian.encoders.points import Kept, PointSets
from hilbertian.errors import InputError, listing
from hilbertian.readers.names import folded
from hilbertian.readers.plan import CELLS, ReadPlan
from hilbertian.readers.points import harmonising
from hilbertian.readers.points.axes import check_same_axes
from hilbertian.readers.points.channels import chosen
from hilbertian.readers.points.reduction import Points
from hilbertian.readers.points.sets import MOST_MARKERS, check_channel_count
from hilbertian.readers.points.type_views import misfit, type_views, with_means
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.source import Source, dialect_of
from hilbertian.readers.tables.binning import PLAIN_TOTALS
from hilbertian.readers.tables.columns import Columns, left_out, matches, roles

Files = Mapping[str, Points]
Owner = tuple[str, str]
"""A sample, as its file and its id there."""


def settled(files: Files, source: Source) -> tuple[ReadPlan, tuple[str, ...]]:
    """Return the plan that suits the training files, and the notes on it."""
    plan = ReadPlan(
        "points",
        id=None if source.id is None else str(source.id),
        not_bins=[str(column) for _, column in roles(source)],
        other_files=source.metadata_names(),
        obsm=source.obsm,
        axes=next((points.axes for points in files.values() if points.axes), {}),
        compensate=source.compensate,
        cell_type=source.cell_type,
        mean_depth=source.mean_depth or 0,
        **dialect_of(source),
    )
    plan = harmonising.with_conventions(plan, list(files.values()), source)
    found = [harmonising.respelt(points, plan) for points in files.values()]
    types = [points.types for points in found if points.types]
    channels, unused = chosen([each.channels for each in types or found], source.channels)
    notes: tuple[str, ...] = ()
    if channels:
        notes += (f"The {len(channels):,} channels are {listing(channels, 12)}.",)
    if source.cell_type is not None:
        plan, type_notes = with_means(plan, types, channels)
        notes += type_notes
        if source.obsm:
            channels, _ = chosen([points.channels for points in found], ())
        elif plan.raw_counts or not any(0 < len(p.channels.names) <= MOST_MARKERS for p in found):
            channels = []
    elif found:
        _check_channels(channels, list(unused), source)

    mixed = [name for points in found for name in points.mixed if name]
    _check_roles(mixed, source)
    hint = ". If one has the cells' types, name it with `cell_type`" if not types else ""
    texts = [
        name for name in mixed if source.cell_type is None or not matches([name], source.cell_type)
    ]
    unused |= dict.fromkeys(texts, f"they differ within a sample, and are no channels{hint}")
    for reason in dict.fromkeys(unused.values()):
        notes += left_out("columns", [n for n in unused if n and unused[n] == reason], reason)
    detectors = {name: plan.detectors[name] for name in channels if name in plan.detectors}
    named = [*unused, str(source.cell_type)] if types else list(unused)
    return replace(plan, point_channels=channels, detectors=detectors, unused=named), notes


def as_samples(files: Files, plan: ReadPlan, known_types: Sequence[str]) -> Samples:
    """Return the files' samples as the plan reads them."""
    files = {file: harmonising.respelt(points, plan) for file, points in files.items()}
    owners, skipped, totals = [], [], []
    for file, points in list(files.items()):
        check_same_axes(points.axes, plan.axes, plan.obsm, file)
        if fault := _fault(points, plan):
            if not points.is_one_sample:
                present = listing((points.types or points).channels.names)
                raise InputError(f"{file} cannot be used, as {fault}. It has {present or 'none'}.")
            skipped.append(Skipped(file, fault))
            del files[file]
            continue
        for name, (values, _) in points.sets.items():
            if folded(name) in PLAIN_TOTALS and len(values) == 1:
                totals.append(name)
            elif name or points.is_one_sample:
                owners.append((file, name))
            else:
                skipped.append(Skipped("(no id)", "these points name no sample"))
    ids = [name or file for file, name in owners]
    sets, reasons, notes = _sets(files, owners, plan)
    notes += left_out("rows", totals, "they sum up the others")
    notes += harmonising.what_was_done(list(files.values()), plan)
    samples = Samples(
        sets, ids, list(plan.point_channels), plan, columns=_about(files, owners, plan)
    )
    samples = replace(samples, skipped=tuple(skipped), notes=notes)
    if plan.cell_type is not None:
        types = {file: points.types for file, points in files.items() if points.types}
        row_of = {owner: row for row, owner in enumerate(owners)}
        as_points = replace(plan, cell_type=None, means={})
        cells = {CELLS: Samples(sets, ids, samples.bins, as_points)} if samples.bins else {}
        samples = type_views(types, row_of, samples, known_types)
        samples = replace(samples, others=samples.others | cells)
    return samples.without(reasons)


def _fault(points: Points, plan: ReadPlan) -> str:
    """Say why a file cannot be read as the plan says, if it cannot."""
    if not any(len(values) for values, _ in points.sets.values()):
        return "empty: it has no points"
    places = zip(plan.point_channels, points.channels.places(plan.point_channels), strict=True)
    if lacking := listing(name for name, place in places if place < 0):
        return f"its channels differ: it lacks {lacking}"
    return misfit(points.types, plan) if points.types else ""


def _sets(
    files: Files, owners: list[Owner], plan: ReadPlan
) -> tuple[PointSets, dict[int, str], tuple[str, ...]]:
    """Return each sample's points over the plan's channels, why some have none, and a note."""
    channels = np.array(plan.point_channels, str)
    places = {f: np.array(p.channels.places(plan.point_channels), int) for f, p in files.items()}
    sets: list[Kept] = [(np.empty((0, len(channels))), None)] * len(owners)
    reasons, dropped, has_gaps = {}, 0, np.zeros(len(channels), bool)
    for row, (file, name) in enumerate(owners if len(channels) else ()):
        values, selection = files[file].sets[name]
        values = harmonising.scaled(values[:, places[file]], files[file].acquisition, plan)
        is_known = np.isfinite(values)
        is_whole = is_known.all(axis=1)
        has_gaps |= ~is_known.all(axis=0)
        dropped += int(np.sum(~is_whole))
        sets[row] = values[is_whole], selection[is_whole] if selection else None
        if not is_whole.any():
            blank = listing(channels[~is_known.any(axis=0)])
            reasons[row] = f"each point lacks {blank or 'a value'}"
    note = (
        f"Left out {dropped:,} points that have a missing value, in {listing(channels[has_gaps])}."
    )
    return PointSets.of_kept(sets, len(channels)), reasons, (note,) if dropped else ()


def _about(files: Files, owners: list[Owner], plan: ReadPlan) -> Columns | None:
    """Return what the files say of their samples, such as an age or an FCS file's date."""
    said = {file: dict(points.about) for file, points in files.items()}
    for file, keywords in harmonising.keywords_to_check(files).items():
        said[file] |= {keyword: {"": value} for keyword, value in keywords.items()}
    varying = {*plan.point_channels, *plan.mean_channels}
    varying.update(name for points in files.values() for name in points.mixed)
    columns = {
        name: [said[file].get(name, {}).get(own, "") for file, own in owners]
        for name in dict.fromkeys(chain(*said.values()))
        if name not in varying
    }
    columns = {n: cells for n, cells in columns.items() if {*cells} != {"0"} or n in plan.not_bins}
    if not columns:
        return None
    return Columns(next(iter(files)), list(columns), dict(enumerate(columns.values())))


def _check_channels(channels: list[str], unused: list[str], source: Source) -> None:
    check_channel_count(len(channels), source.path, "Name those to use as `channels`.")
    if not (channels or unused):
        raise InputError(f"{source.path} has no column of plain numbers, such as -1.5.")
    if not channels:
        raise InputError(
            f"{source.path} has no measurement that most of its samples share. Its columns are "
            f"{listing(unused)}. Name those to use as `channels`."
        )


def _check_roles(mixed: list[str], source: Source) -> None:
    """Refuse a label, a group or the like that has several values in one sample."""
    for key, column in roles(source) if source.metadata is None else ():
        if isinstance(column, str) and matches(mixed, column):
            raise InputError(
                f"{source.path}: the points of one sample differ in {column!r}, so it cannot be "
                f"`{key}`. Check that `id` names the samples."
            )
