"""Format `points`: a file for each sample, or one file with a row for each point."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from hilbertian.errors import InputError
from hilbertian.progress import counted
from hilbertian.readers.archives import Entry
from hilbertian.readers.class_folders import (
    class_files,
    data_files,
    is_beside_the_data,
    read_class_folders,
)
from hilbertian.readers.memory.objects import (
    are_named_sets,
    is_anndata,
    is_frame,
    row_ids,
    unsuited,
)
from hilbertian.readers.pieces import Pieces, Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.points.joining import as_samples, settled
from hilbertian.readers.points.reduction import Points, reduced
from hilbertian.readers.points.sets import are_sets, as_sets
from hilbertian.readers.points.tables import open_file, open_object
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.source import Source, dialect_of
from hilbertian.readers.tables.cells import cell_text
from hilbertian.readers.tables.columns import check_unique

File = tuple[str, Points] | Skipped
"""A file's name with what is kept of it, or why it could not be read."""


def read(source: Source, reading: Reading) -> Samples:
    if _is_one_file(source):
        return _joined(_of_one_file(source).results(reading.done), source, reading.trained)
    note = "`id` is not used, since each file is one sample. To keep some together, set `group`."
    notes = [note] if source.id is not None and source.metadata is None else []
    source = replace(source, id=None)

    def of_files(entries: Iterable[Entry]) -> Samples:
        results = _pieces(entries, source).results(reading.done)
        return _joined(counted(results, "files"), source, reading.trained)

    return read_class_folders(source, of_files).with_notes(*notes)


def read_object(source: Source, reading: Reading) -> Samples:
    """Read a list or a dict of sets, or an AnnData or a DataFrame with a row for each point."""
    assert source.in_memory is not None
    data = source.in_memory.data
    if is_frame(data) or is_anndata(data):
        _require_id(source, "")
        found = [(str(source.path), reduced(open_object(str(source.path), data, source), source))]
        return _joined(found, source, reading.trained)
    if not (are_sets(data) or are_named_sets(data)):
        raise unsuited(source, "a list or a dict of sets of points, or a table of points")
    source = replace(source, id=None)
    names = row_ids(source, len(data)) if are_sets(data) else None
    return _joined(_of_sets(data, names, source), source, reading.trained)


def pieces(source: Source, threads: int) -> Pieces[Entry, File]:
    if _is_one_file(source):
        return _of_one_file(source)
    return _pieces(class_files(source), replace(source, id=None))


def read_new(plan: ReadPlan, bins: list[str], path: Path, threads: int) -> Iterator[Samples]:
    source = _source_for(plan, bins, path)
    for entry in data_files(path, plan.other_files):
        yield _new([_read_file(entry, source, may_lack_id=True)], plan, bins)


def new_object(plan: ReadPlan, bins: list[str], data: Any) -> Samples:
    """Read new input that is in memory. Plain sets are taken as they are, on the model's scale."""
    source = _source_for(plan, bins, Path("X"))
    if plan.id is not None and (is_frame(data) or is_anndata(data)):
        return _new([("X", reduced(open_object("X", data, source), source))], plan, bins)
    if plan.cell_type is None:
        sets = as_sets(list(data.values()) if are_named_sets(data) else data, len(bins), bins)
        return Samples(sets, _new_names(data), bins, plan)
    if not (are_sets(data) or are_named_sets(data)):
        raise InputError(f"This model takes a path or DataFrames of cells with {plan.cell_type!r}.")
    return _new(_of_sets(data, _new_names(data), replace(source, id=None)), plan, bins)


def _new_names(sets: Any) -> list[str]:
    return list(map(str, sets if are_named_sets(sets) else range(len(sets))))


def _joined(files: Iterable[File], source: Source, trained: ReadPlan | None) -> Samples:
    """Return a training part, which settles the plan, or a test part, which follows it."""
    found, skipped = _sorted_out(files)
    plan, notes = (trained, ()) if trained else settled(found, source)
    plan = replace(plan, one_per_file=source.id is None)
    samples = as_samples(found, plan, list(plan.means) if trained else ())
    return replace(samples, skipped=(*skipped, *samples.skipped), notes=(*notes, *samples.notes))


def _new(files: Iterable[File], plan: ReadPlan, bins: list[str]) -> Samples:
    found, skipped = _sorted_out(files)
    plan = replace(plan, point_channels=_point_channels(plan, bins))
    samples = as_samples(found, plan, bins)
    return replace(samples, skipped=(*skipped, *samples.skipped))


def _sorted_out(files: Iterable[File]) -> tuple[dict[str, Points], list[Skipped]]:
    files = list(files)
    found = dict(each for each in files if not isinstance(each, Skipped))
    return found, [each for each in files if isinstance(each, Skipped)]


def _source_for(plan: ReadPlan, bins: list[str], path: Path) -> Source:
    """Return the keys that read new input. Columns that had a role in training stay text."""
    return Source(
        "points",
        path,
        id=plan.id,
        covariates=tuple(plan.not_bins),
        channels=tuple(_point_channels(plan, bins)),
        obsm=plan.obsm,
        compensate=plan.compensate,
        cell_type=plan.cell_type,
        mean_depth=plan.mean_depth,
        **dialect_of(plan),
    )


def _point_channels(plan: ReadPlan, bins: list[str]) -> Sequence[str]:
    return bins if plan.cell_type is None else plan.point_channels


def _pieces(entries: Iterable[Entry], source: Source) -> Pieces[Entry, File]:
    named = ((e.name, e) for e in entries if source.id or not is_beside_the_data(e.name, source))
    return Pieces(named, lambda some: (_read_file(entry, source) for entry in some))


def _of_one_file(source: Source) -> Pieces[Entry, File]:
    assert source.path is not None
    _require_id(source, ", or give a folder with a file for each sample")
    return _pieces(data_files(source.path, source.metadata_names()), source)


def _read_file(entry: Entry, source: Source, *, may_lack_id: bool = False) -> File:
    """Skip a file that cannot be read, unless it should hold all the samples."""
    try:
        return entry.name, reduced(open_file(entry, source), source, may_lack_id=may_lack_id)
    except InputError as error:
        holds_all = source.id is not None and (not may_lack_id or entry.path == source.path)
        if holds_all or isinstance(error.__cause__, ImportError):
            raise
        return Skipped(entry.name, f"unreadable: {str(error).rstrip('.')}")


def _of_sets(data: Any, names: list[str] | None, source: Source) -> Iterator[File]:
    """Read a list of sets with these `names`, or a dict, whose keys are the default names."""
    names = names or list(map(cell_text, data))
    check_unique(names, "sample ids", source.path, "Give each sample an id of its own.")
    for name, each in zip(names, data if are_sets(data) else data.values(), strict=True):
        yield name, reduced(open_object(f"{source.path}, sample {name}", each, source), source)


def _is_one_file(source: Source) -> bool:
    assert source.path is not None
    return len(list(islice(data_files(source.path, source.metadata_names()), 2))) == 1


def _require_id(source: Source, other_remedy: str) -> None:
    if source.id is None:
        raise InputError(
            f"{source.path} is one table. Name the column that says whose point each row is with "
            f"`id`{other_remedy}."
        )
