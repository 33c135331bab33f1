"""Format `points`: a file for each sample, or one file with a row for each point."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.encoders.points import PointSets
from hilbertian.errors import InputError, listing, suggestion
from hilbertian.progress import counted
from hilbertian.readers.archives import Entry, files
from hilbertian.readers.class_folders import class_files, is_beside_the_data, read_class_folders
from hilbertian.readers.memory.objects import (
    are_named_sets,
    is_anndata,
    is_frame,
    row_ids,
    unsuited,
)
from hilbertian.readers.names import folded
from hilbertian.readers.pieces import Pieces, Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.points import harmonising
from hilbertian.readers.points.axes import check_same_axes
from hilbertian.readers.points.files import Points, points_of, read_points
from hilbertian.readers.points.sets import are_sets, check_channel_count
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.source import Source
from hilbertian.readers.tables.binning import PLAIN_TOTALS
from hilbertian.readers.tables.cells import cell_text
from hilbertian.readers.tables.columns import Columns, check_unique, left_out, matches, roles

_NO_MEASUREMENT = re.compile(
    r"|(hdr-)?time( ?\(?m?s\)?)?"
    r"|(event|cell|file|sample)s?[ .-]?(#|id|n(o|r|um(ber)?)\.?|length|count)?"
    r"|index|row|id|unnamed: 0|center|offset|residual|width"
)
_OF_MASS_ONLY = ("center", "offset", "residual", "width")


def read(source: Source, reading: Reading) -> Samples:
    assert source.path is not None
    plan = _plan(source)
    if not _is_one_file(source):
        own = replace(source, id=None)
        return read_class_folders(source, lambda found: _of_files(found, own, plan, [], reading))
    (points,) = pieces(source, reading.threads).results(reading.done)
    return _of_many_samples(points, source)


def read_object(source: Source, reading: Reading) -> Samples:
    """Read a list or a dict of sets, or an AnnData or a DataFrame with a row for each point."""
    assert source.in_memory is not None
    data = source.in_memory.data
    if is_frame(data) or is_anndata(data):
        if source.id is None:
            raise InputError(
                f"Name the column of {source.path} that has each point's sample with `id`."
            )
        return _of_many_samples(points_of(data, str(source.path), source), source)
    if are_sets(data):
        names, sets = row_ids(source, len(data)), data
    elif are_named_sets(data):
        names, sets = list(map(cell_text, data)), data.values()
    else:
        raise unsuited(source, "a list or a dict of sets of points, or a table of points")
    check_unique(names, "sample ids", source.path, "Give each sample an id of its own.")
    own = replace(source, id=None)
    found = {
        name: points_of(each, f"{source.path}, sample {name}", own)
        for name, each in zip(names, sets, strict=True)
    }
    return _aligned(found, own, replace(_plan(source), one_per_file=True), [], [])


def new_object(plan: ReadPlan, bins: list[str], data: Any) -> Samples:
    """Read an AnnData or a DataFrame of points for a model that was trained on such a table."""
    source = Source("points", Path("X"), channels=tuple(bins), obsm=plan.obsm)
    keys = replace(source, id=plan.id, covariates=tuple(plan.not_bins))
    return _aligned({"": points_of(data, "X", keys)}, source, plan, bins, [])


def _plan(source: Source) -> ReadPlan:
    dialect = {key: getattr(source, key) for key in ("header", "delimiter", "quote", "encoding")}
    return ReadPlan(
        "points",
        compensate=source.compensate,
        obsm=source.obsm,
        other_files=source.metadata_names(),
        **dialect,
    )


def _of_many_samples(points: Points, source: Source) -> Samples:
    assert source.path is not None
    for key, column in roles(source) if source.metadata is None else ():
        if matches(points.mixed, column) and isinstance(column, str):
            raise InputError(
                f"{source.path.name}: the points of one sample differ in {column!r}, so it "
                f"cannot be `{key}`. Check that `id` names the samples."
            )
    named = [str(column) for _, column in roles(source)]
    plan = replace(_plan(source), id=str(source.id), not_bins=named)
    unused = [] if source.channels else [name for name in points.mixed if name]
    reason = "they are no channels. If one has the cells' types, name it with `cell_type`"
    return _aligned({"": points}, source, plan, [], []).with_notes(
        *left_out("columns", unused, reason)
    )


def pieces(source: Source, threads: int) -> Pieces:
    assert source.path is not None
    if not _is_one_file(source):
        return _file_pieces(class_files(source), replace(source, id=None))
    if source.id is None:
        raise InputError(
            f"{source.path} is one file. Name the column that says whose point each row is with "
            "`id`, or give a folder with a file for each sample."
        )
    named = ((entry.name, entry) for entry in _data_files(source.path, source))
    return Pieces(named, lambda some: (read_points(entry, source) for entry in some))


def read_new(plan: ReadPlan, bins: list[str], path: Path, threads: int) -> Iterator[Samples]:
    dialect = {key: getattr(plan, key) for key in ("header", "delimiter", "quote", "encoding")}
    source = Source("points", path, channels=tuple(bins), obsm=plan.obsm, **dialect)
    source = replace(source, compensate=plan.compensate)
    for entry in _data_files(path, source):
        if entry.name.rpartition("/")[2] not in plan.other_files:
            yield _new_file(entry, source, plan, bins)


def _new_file(entry: Entry, source: Source, plan: ReadPlan, bins: list[str]) -> Samples:
    if plan.id is not None:
        try:
            keys = replace(source, id=plan.id, covariates=tuple(plan.not_bins))
            points = read_points(entry, keys)
            if "" not in points.sets or len(points.sets) > 1:
                return _aligned({"": points}, source, plan, bins, [])
        except InputError as error:
            if "for `id`" not in str(error):  # without that column, the file is one sample
                raise
    return _of_files([entry], source, plan, bins, Reading())


def _data_files(path: Path, source: Source) -> Iterator[Entry]:
    return (e for e in files(path) if e.name == path.name or not is_beside_the_data(e.name, source))


def _is_one_file(source: Source) -> bool:
    assert source.path is not None
    return len(list(islice(_data_files(source.path, source), 2))) == 1


def _file_pieces(
    entries: Iterable[Entry], source: Source
) -> Pieces[Entry, tuple[str, Points] | Skipped]:
    """Each file is one sample, and is skipped if it cannot be read."""

    def read_file(entry: Entry) -> tuple[str, Points] | Skipped:
        try:
            return entry.name, read_points(entry, source)
        except InputError as error:
            if isinstance(error.__cause__, ImportError):
                raise
            return Skipped(entry.name, f"unreadable: {str(error).rstrip('.')}")

    named = ((e.name, e) for e in entries if not is_beside_the_data(e.name, source))
    return Pieces(named, lambda some: map(read_file, some))


def _of_files(
    entries: Iterable[Entry], source: Source, plan: ReadPlan, bins: list[str], reading: Reading
) -> Samples:
    found, skipped = {}, []
    for result in counted(_file_pieces(entries, source).results(reading.done), "files"):
        if isinstance(result, Skipped):
            skipped.append(result)
        else:
            found[result[0]] = result[1]
    if trained := reading.trained:
        keys = ("cofactor", "range", "scales_all", "detectors")
        plan = replace(plan, **{key: getattr(trained, key) for key in keys})
    elif not bins:
        plan = harmonising.with_scale(plan, list(found.values()), source)
    found, plan = harmonising.with_markers_alike(found, plan)
    for file, points in found.items():
        found[file] = harmonising.scaled(points, plan)
    samples = _aligned(found, source, replace(plan, one_per_file=True), bins, skipped)
    detectors = {name: plan.detectors[name] for name in samples.bins if name in plan.detectors}
    notes = harmonising.what_was_done(list(found.values()), plan)
    return samples.with_plan(detectors=detectors).with_notes(*notes)


def _aligned(
    found: dict[str, Points],
    source: Source,
    plan: ReadPlan,
    bins: list[str],
    skipped: list[Skipped],
) -> Samples:
    """Over the given `bins` or `channels`, or else over the measurements that most files have."""
    channels, notes = (bins, ()) if bins else _channels(list(found.values()), source)
    sets, dropped = {}, 0
    for file, points in found.items():
        check_same_axes(points.axes, plan.axes, plan.obsm, file or source.path)
        plan = replace(plan, axes=plan.axes or points.axes)
        place = {folded(name): column for column, name in enumerate(points.channels)}
        place = {folded(d): place[folded(name)] for d, name in points.aliases.items()} | place
        if lacking := [name for name in channels if folded(name) not in place]:
            if not file:
                raise InputError(
                    f"{source.path} lacks the channels {listing(lacking)}. "
                    f"It has {listing(points.channels)}."
                )
            skipped.append(Skipped(file, f"its channels differ: it lacks {listing(lacking)}"))
            continue
        for name, values in (points.sets or {"": np.empty((0, len(points.channels)))}).items():
            values = values[:, [place[folded(channel)] for channel in channels]]
            is_whole = np.isfinite(values).all(axis=1)
            dropped += int(np.sum(~is_whole))
            if folded(name) in PLAIN_TOTALS and len(values) == 1:
                notes += left_out("rows", [name], "they sum up the others")
            elif is_whole.any() and (file or name):
                selection = points.selections.get(name)
                whole = values[is_whole].astype(np.float32)
                sets[file or name] = whole, selection[is_whole] if selection else None
            else:
                blank = listing(np.array(channels)[~np.isfinite(values).any(axis=0)].tolist())
                reason = (
                    f"each point lacks {blank or 'a value'}"
                    if len(values)
                    else "empty: it has no points"
                )
                reason = reason if file or name else "these points name no sample"
                skipped.append(Skipped(file or name or "(no id)", reason))
    about = _about(found[""]) if "" in found else _about_files(found)
    cells = {place: [values[name] for name in sets] for place, values in enumerate(about.values())}
    notes += (f"Left out {dropped:,} points that have a missing value.",) * bool(dropped)
    return Samples(
        PointSets.of_kept(sets.values(), len(channels)),
        list(sets),
        channels,
        plan,
        columns=Columns(str(source.path), list(about), cells) if about else None,
        skipped=tuple(skipped),
        notes=notes,
    )


def _about_files(found: dict[str, Points]) -> dict[str, dict[str, str]]:
    """Return what each sample's own file says of it, such as an FCS file's date and instrument."""
    names = dict.fromkeys(n for each in found.values() for n in each.about if each.about[n].get(""))
    about = {n: {f: each.about.get(n, {}).get("", "") for f, each in found.items()} for n in names}
    scales = {file: harmonising.stated_scale(points) for file, points in found.items()}
    if len(set(scales.values()) - {""}) > 1:
        about["$PnR"] = scales
    return about


def _about(points: Points) -> dict[str, dict[str, str]]:
    """What a file of many samples says of each, in words or in numbers."""
    return points.about | {
        name: {
            i: f"{np.fmax.reduce(X[:, column]):.7g}".replace("nan", "")
            for i, X in points.sets.items()
        }
        for column, name in enumerate(points.channels)
        if _describes_samples([points], name)
    }


def _channels(found: list[Points], source: Source) -> tuple[list[str], tuple[str, ...]]:
    spelt = {folded(name): name for points in reversed(found) for name in points.channels}
    uses = Counter(folded(name) for points in found for name in dict.fromkeys(points.channels))
    if source.channels:
        check_channel_count(len(source.channels), "`channels`", "Name fewer.")
        known = {folded(d): d for points in found for d in points.aliases} | spelt
        for name in (name for name in source.channels if found and folded(name) not in known):
            raise InputError(
                f"`channels` names {name!r}, which no file has. {suggestion(name, known.values())}"
            )
        listed = set(map(folded, source.channels))
        listed |= {folded(n) for p in found for d, n in p.aliases.items() if folded(d) in listed}
        unlisted = [spelt[name] for name in uses if name not in listed]
        notes = left_out("channels", unlisted, "`channels` does not list them")
        return [known.get(folded(name), name) for name in source.channels], notes
    is_mass = "event length" in uses
    others = [
        n for n in uses if _NO_MEASUREMENT.fullmatch(n) and (is_mass or n not in _OF_MASS_ONLY)
    ]
    marked = Counter(folded(name) for points in found for name in _no_markers(points))
    others += [name for name in uses if name not in others and 2 * marked[name] > uses[name]]
    # Counted before the columns' values are looked at, which takes long if there are very many.
    common = {name for name in uses if 2 * uses[name] > len(found)}.difference(others)
    check_channel_count(len(common), source.path, "Name those to use as `channels`.")
    others += [name for name in uses if name not in others and _counts_up(found, name)]
    constant = [name for name in uses if name not in others and _describes_samples(found, name)]
    rare = [name for name in uses if 2 * uses[name] <= len(found) and name not in others]
    channels = [spelt[name] for name in uses if name not in {*others, *constant, *rare}]
    if found and not spelt:
        raise InputError(f"{source.path} has no column of plain numbers, such as -1.5.")
    if found and not channels:
        raise InputError(
            f"{source.path} has no measurement that most of its samples share. Its columns are "
            f"{listing(spelt.values())}. Name those to use as `channels`."
        )
    return channels, (
        f"The {len(channels):,} channels are {listing(channels, 12)}.",
        *left_out("channels", [spelt[name] for name in others if name], "they are no measurements"),
        *left_out(
            "columns", [spelt[name] for name in constant], "they are the same within each sample"
        ),
        *left_out("channels", [spelt[name] for name in rare], "most files lack them"),
    )


def _no_markers(points: Points) -> set[str]:
    """Return the channels of an FCS file that their values or their detectors show to be none."""
    detectors = points.detectors.items()
    named = [name for name, detector in detectors if folded(detector) == "time"]
    return {points.aliases.get(name, name) for name in (*named, *points.no_markers)}


def _columns(found: list[Points], name: str) -> Iterator[np.ndarray]:
    """Its values in each set of several points."""
    for points in found:
        for place in matches(points.channels, name)[:1]:
            yield from (values[:, place] for values in points.sets.values() if len(values) > 1)


def _counts_up(found: list[Points], name: str) -> bool:
    """Whether it numbers the points, under any name."""
    rises = ((np.diff(each) > 0).all() and not (each % 1).any() for each in _columns(found, name))
    return bool(next(rises, False)) and all(rises)


def _describes_samples(found: list[Points], name: str) -> bool:
    """Whether it is one value for each sample, as an age or a coded label is."""
    given = (column[np.isfinite(column)] for column in _columns(found, name))
    spreads = (np.ptp(column) for column in given if len(column))
    return next(spreads, 1) == 0 and not any(spreads)
