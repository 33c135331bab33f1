"""Format `points` with the key `cell_type`. The main view counts each sample's cells by type."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from hilbertian.errors import InputError
from hilbertian.progress import counted
from hilbertian.readers.archives import Entry, files
from hilbertian.readers.assembly.views import with_view
from hilbertian.readers.cell_types.totals import Totals, file_totals, object_totals
from hilbertian.readers.cell_types.views import Files, as_samples, settled
from hilbertian.readers.class_folders import is_beside_the_data, read_class_folders
from hilbertian.readers.memory.objects import is_anndata, is_frame, unsuited
from hilbertian.readers.pieces import Reading
from hilbertian.readers.plan import CELLS, ReadPlan
from hilbertian.readers.points import points
from hilbertian.readers.samples import Samples, Skipped, concatenated
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import roles

_DIALECT = ("header", "delimiter", "quote", "encoding")


def read_cells(source: Source, reading: Reading) -> Samples:
    """Read a path or an object. A test part takes its columns from the training part's plan."""
    assert source.path is not None
    path, data = source.path, source.in_memory and source.in_memory.data
    if trained := reading.trained:
        reading = replace(reading, trained=_of_points(trained))
        source = replace(source, channels=_channels_of(trained))
    read_points: Callable[[Source, Reading], Samples] = points.read
    if data is not None:
        if not (is_frame(data) or is_anndata(data)):
            raise unsuited(source, "a DataFrame or an AnnData with a row for each cell")
        _require_id(source)
        samples = _of_totals({"": object_totals(data, str(path), source)}, source, trained)
        read_points = points.read_object
    elif len(list(islice(_data_files(path, source), 2))) == 1:
        _require_id(source)
        totals = [file_totals(entry, source) for entry in _data_files(path, source)]
        samples = _of_totals({"": totals[0]}, source, trained)
    else:
        own = replace(source, id=None)
        samples = read_class_folders(source, lambda found: _of_files(found, own, trained))
    if not (source.obsm or samples.plan.point_channels) or not samples.ids:
        return samples.with_plan(point_channels=())
    channels = () if source.obsm and not trained else tuple(samples.plan.point_channels)
    cells = read_points(replace(source, cell_type=None, channels=channels), reading)
    samples = samples.with_plan(point_channels=cells.bins, axes=cells.plan.axes)
    return with_view(samples, CELLS, cells)


def read_new(plan: ReadPlan, bins: list[str], path: Path, threads: int) -> Iterator[Samples]:
    """Read new files as the training data were. One without the column of ids is one sample."""
    source = _source_of(plan, path)
    found = {
        entry.name: file_totals(entry, source, may_lack_id=True)
        for entry in _data_files(path, source)
        if entry.name.rpartition("/")[2] not in plan.other_files
    }
    samples = as_samples(found, plan, str(path), bins)
    if plan.point_channels and samples.ids:
        cells = points.read_new(_of_points(plan), list(plan.point_channels), path, threads)
        samples = with_view(samples, CELLS, concatenated(cells))
    yield samples


def new_object(plan: ReadPlan, bins: list[str], data: Any) -> Samples:
    """Read a new AnnData or DataFrame of cells, as `read_new` does a file."""
    if plan.id is None or not (is_frame(data) or is_anndata(data)):
        tables = ", or a DataFrame or an AnnData," if plan.id else ""
        raise InputError(f"This model takes a path{tables} of cells with {plan.cell_type!r}.")
    source = replace(_source_of(plan, Path("X")), covariates=())
    samples = as_samples({"": object_totals(data, "X", source)}, plan, "X", bins)
    if plan.point_channels:
        cells = points.new_object(_of_points(plan), list(plan.point_channels), data)
        samples = with_view(samples, CELLS, cells)
    return samples.reindex_bins(bins)


def _of_files(entries: Iterable[Entry], source: Source, trained: ReadPlan | None) -> Samples:
    """Read each file as one sample, and skip it if it cannot be read."""
    found: dict[str, Totals] = {}
    skipped = []
    for entry in counted((e for e in entries if not is_beside_the_data(e.name, source)), "files"):
        try:
            found[entry.name] = file_totals(entry, source)
        except InputError as error:
            if isinstance(error.__cause__, ImportError):
                raise
            skipped.append(Skipped(entry.name, f"unreadable: {str(error).rstrip('.')}"))
    return replace(_of_totals(found, source, trained), skipped=tuple(skipped))


def _of_totals(found: Files, source: Source, trained: ReadPlan | None) -> Samples:
    if trained:
        return as_samples(found, trained, str(source.path), list(trained.means))
    plan = ReadPlan(
        "points",
        cell_type=source.cell_type,
        obsm=source.obsm,
        id=None if source.id is None else str(source.id),
        one_per_file=source.id is None,
        not_bins=[str(column) for _, column in roles(source)],
        other_files=source.metadata_names(),
        **{key: getattr(source, key) for key in _DIALECT},
    )
    plan, notes = settled(found, plan, source.channels)
    return as_samples(found, plan, str(source.path)).with_notes(*notes)


def _source_of(plan: ReadPlan, path: Path) -> Source:
    """Return the keys that read new input. Columns that had a role in training stay text."""
    return Source(
        "points",
        path,
        id=plan.id,
        cell_type=plan.cell_type,
        channels=_channels_of(plan),
        covariates=tuple(plan.not_bins),
        **{key: getattr(plan, key) for key in _DIALECT},
    )


def _channels_of(plan: ReadPlan) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for own in plan.means.values() for name in own))


def _of_points(plan: ReadPlan) -> ReadPlan:
    """Return the plan by which the same input is read as sets of points."""
    return replace(plan, cell_type=None, means={}, point_channels=())


def _data_files(path: Path, source: Source) -> Iterator[Entry]:
    return (e for e in files(path) if e.name == path.name or not is_beside_the_data(e.name, source))


def _require_id(source: Source) -> None:
    if source.id is None:
        raise InputError(f"Name the column of {source.path} that has each cell's sample with `id`.")
