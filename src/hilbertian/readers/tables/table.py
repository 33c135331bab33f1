"""Format `table`: counts or documents, in CSV, TSV or xlsx; in one file or in several."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.errors import InputError, listing
from hilbertian.pairwise.histograms import as_sparse
from hilbertian.readers.archives import Entry, contents
from hilbertian.readers.class_folders import (
    as_folders,
    read_class_folders,
    sample_id,
    split_files,
    table_files,
    table_parts,
    with_split,
)
from hilbertian.readers.matrices import hdf5, mtx
from hilbertian.readers.memory.objects import (
    has_default_index,
    is_frame,
    is_matrix,
    row_ids,
    unsuited,
)
from hilbertian.readers.names import comparable, folded
from hilbertian.readers.pieces import Pieces, Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, Skipped, concatenated, in_file
from hilbertian.readers.source import Source, dialect_of
from hilbertian.readers.tables import biom
from hilbertian.readers.tables.binning import model_names, new_bins
from hilbertian.readers.tables.columns import matches, position
from hilbertian.readers.tables.counts import (
    counts_sheet,
    holds_one_sample,
    lacks_header,
    model_keys,
    read_counts,
    read_one_sample,
)
from hilbertian.readers.tables.identifiers import id_columns, sample_columns
from hilbertian.readers.tables.layouts import PLAIN
from hilbertian.readers.tables.levels import over_common_names
from hilbertian.readers.tables.metadata import Known, check_upright, describing, known_names
from hilbertian.readers.tables.sheets import Sheet, frame_sheet, read_sheet
from hilbertian.readers.text.words import count_words, embedding_pieces, text_plan


def read(source: Source, reading: Reading) -> Samples:
    assert source.path is not None
    if not (sides := table_parts(source.path, source)):
        if not any(table_files(source.path, source)):
            raise InputError(f"{source.path} holds no table. Check the path.")
        return read_class_folders(source, partial(_sample_files, source))
    tables = ((entry.name, contents(entry)) for entry in table_files(source.path, source))
    if len(sides) == 1:
        return _table(str(source.path), next(tables)[1], source, reading)
    inner = replace(source, holdout=None) if source.holdout == "split" else source
    parts = {name: _table(f"{source.path}/{name}", data, inner, reading) for name, data in tables}
    folder = os.path.commonpath(list(parts))
    parts = {n: in_file(parts[n], n.removeprefix(f"{folder}/"), source.path) for n in parts}
    if unlabelled := _unlabelled_parts(parts, source):
        sides = dict.fromkeys(parts, "train") | split_files(parts.keys() - unlabelled)
    for name in unlabelled:
        rows = range(len(parts[name].ids))
        parts[name] = parts[name].without(dict.fromkeys(rows, "it has no label, like all its part"))
    order = sorted(parts, key=lambda name: (name in unlabelled, sides[name] == "test", name))
    samples = concatenated(over_common_names(parts[name] for name in order))
    return with_split(samples, [sides[name] for name in order for _ in parts[name].ids], source)


def _unlabelled_parts(parts: dict[str, Samples], source: Source) -> set[str]:
    """Return the parts whose labels are all empty, or all a −1 that no other part has."""
    if source.label is None or source.metadata is not None:
        return set()
    labels = {}
    for name, part in parts.items():
        if part.columns is None or not (places := matches(part.columns.names, source.label)):
            return set()
        labels[name] = set(map(comparable, part.columns.cells[places[0]]))
    hidden = {name for name in parts if labels[name] <= {"", "-1"}}
    shown = {label for name in parts.keys() - hidden for label in labels[name]}
    if "-1" in shown or len(shown - {""}) < 2:  # −1 is a class, as it is beside +1
        return {name for name in hidden if shown and "-1" not in labels[name]}
    return hidden


def read_object(source: Source, reading: Reading) -> Samples:
    """Read a DataFrame, whose index has the ids unless it only numbers the rows; or a matrix."""
    assert source.in_memory is not None
    if is_matrix(frame := source.in_memory.data):
        from pandas import DataFrame

        values = as_sparse(frame, str(source.path))
        frame = DataFrame.sparse.from_spmatrix(values, index=row_ids(source, values.shape[0]))
        frame.index.name = "sample"
    if not is_frame(frame):
        raise unsuited(source, "a DataFrame")
    with_index = bool(source.metadata or source.joins) or not has_default_index(frame)
    signed = source.values == "numbers"
    sheet = frame_sheet(str(source.path), frame, with_index=with_index, signed=signed)
    if source.id is None and frame.index.name is not None:
        source = replace(source, id=sheet.names[0])
    return _counts(sheet, source) if source.text is None else _documents(sheet, source, reading)


def pieces(source: Source, threads: int) -> Pieces:
    """Only documents to embed are costly. Each file's are batched apart, as they are read."""
    assert source.path is not None
    path, plan = source.path, text_plan(source)

    def batches() -> Iterator[tuple[str, list[str]]]:
        if source.text is None or not plan.embedding:
            return
        for entry in table_files(path, source):
            sheet = read_sheet(entry.name, contents(entry), source, expected=[source.text])
            texts = sheet.column(position(sheet, source.text, "text"))
            yield from embedding_pieces(texts, plan).inputs

    return replace(embedding_pieces((), plan), inputs=batches())


def read_new(plan: ReadPlan, bins: list[str], path: Path, threads: int) -> Iterator[Samples]:
    if mtx.is_mtx(path):
        samples = mtx.summed(path) if plan.sums_cells else mtx.parse(path)
        yield new_bins(samples, plan, bins)
        return
    for entry in table_files(path, Source("table"), plan.file_name):
        if entry.name.rpartition("/")[2] in plan.other_files:
            continue
        try:
            yield _new_file(entry, path, plan, bins)
        except InputError as error:
            if not plan.one_per_file or entry.name == path.name:
                raise
            yield replace(concatenated([]), skipped=(Skipped(entry.name, f"unreadable: {error}"),))


def new_counts(sheet: Sheet, plan: ReadPlan, bins: list[str], orientation: str | None) -> Samples:
    """A table for a model with these `bins`, which show its `orientation` if that is None."""
    keys = model_keys(sheet, plan)
    if keys.value is None:
        keys = replace(keys, orientation=orientation)
    known = Known(bins=model_names(plan, bins))
    return new_bins(read_counts(sheet, keys, known, plan), plan, bins)


def new_documents(place: str, data: bytes, plan: ReadPlan, path: Path) -> Samples:
    """The documents in a table that is laid out as the training table was."""
    samples = documents_in(_new_sheet(place, data, plan, [str(plan.text)]), plan)
    prefix = "" if place == path.name else f"{place}/"
    return replace(samples, ids=[prefix + name for name in samples.ids])


def documents_in(sheet: Sheet, plan: ReadPlan) -> Samples:
    text = position(sheet, str(plan.text), "text")
    taken = {text, *(i for name in plan.not_bins for i in matches(sheet.names, name))}
    given = plan.id if plan.id and matches(sheet.names, plan.id) else None
    return _counted(sheet, plan, text, id_columns(sheet, given, taken), Reading())


def _counted(
    sheet: Sheet, plan: ReadPlan, text: int, numbering: list[int], reading: Reading
) -> Samples:
    own = sheet.columns()
    texts = own.cells[text] if sheet.names[text] in plan.not_bins else own.cells.pop(text)
    names = own.cells[numbering[0]] if numbering else map(str, range(len(texts)))
    ids = [name or f"row {row}" for row, name in enumerate(names)]
    samples = count_words(zip(ids, texts, strict=True), plan, reading)
    return replace(samples, columns=own, notes=sheet.notes)


def named_by_order(sheet: Sheet, plan: ReadPlan, needed: list[str]) -> Sheet:
    """New input for a model whose training table had no header."""
    unlabelled = [name for name in plan.columns if name not in plan.not_bins]
    for names in (plan.columns, unlabelled, needed):
        if len(names) == len(sheet.names):
            return replace(sheet, names=list(names))
    raise InputError(
        f"{sheet.place} has {len(sheet.names)} columns. The training table had no header, so give "
        f"its {len(plan.columns)} columns in their order, or the {len(unlabelled)} that are "
        "left without those that describe the samples."
    )


def _table(place: str, data: bytes, source: Source, reading: Reading) -> Samples:
    if other := "biom" if biom.is_biom(place, data) else hdf5.kind_of(data) and "hdf5":
        raise InputError(f"{place} is {other.upper()}, not a table of text. Set `format: {other}`.")
    if source.text is not None:
        return _documents(read_sheet(place, data, source, expected=[source.text]), source, reading)
    return _counts(counts_sheet(place, data, source), source)


def _counts(sheet: Sheet, source: Source) -> Samples:
    known = known_names(source)
    check_upright(source, known, [*sheet.names, *sheet.head[0]])
    samples = read_counts(sheet, source, known)
    # New input may have a label's column, though the training table left that to its metadata.
    named = [column for column in known.roles if isinstance(column, str)]
    not_bins = list(dict.fromkeys([*samples.plan.not_bins, *named]))
    return samples.with_plan(not_bins=not_bins, **_dialect(sheet, source))


def _sample_files(source: Source, entries: Iterable[Entry]) -> Samples:
    """One file for each sample. A file that cannot be read is listed, as a photo is."""
    if source.text is not None:
        raise InputError(f"{source.path} holds several files. Give the path of one table.")
    assert source.path is not None
    tables = {entry.name for entry in table_files(source.path, source)}
    skipped, others = [], []
    kinds: dict[tuple[str, ...], str] = {}
    headings: Counter[str | int | None] = Counter()  # of the files' columns of counts

    def parts() -> Iterator[Samples]:
        for entry in entries:
            if entry.name not in tables:
                others.append(entry.name)
                continue
            try:
                sample = read_one_sample(entry.name, contents(entry), source)
            except InputError as error:
                skipped.append(Skipped(entry.name, f"unreadable: {error}"))
                continue
            if not sample.plan.bin_columns[0].startswith("column "):
                kinds.setdefault(tuple(map(folded, sample.plan.bin_columns)), entry.name)
            headings[sample.plan.value] += 1
            yield sample

    samples = concatenated(parts())
    samples = as_folders(replace(samples, skipped=tuple(skipped)), others, source)
    if len(samples.skipped) >= len(samples.ids):
        raise InputError(
            f"{source.path} should hold one table for each sample, but {len(skipped)} of its "
            f"files are {skipped[0].reason if skipped else 'missing.'}"
        )
    if len(kinds) > 1:
        raise InputError(
            f"{source.path} holds tables of several kinds, such as {listing(kinds.values(), 3)}. "
            "Keep one file for each sample, all of one kind."
        )
    in_one_file = np.count_nonzero(np.bincount(samples.counts.indices) == 1)
    if 2 * in_one_file > samples.counts.nnz > 50:
        samples = samples.with_warnings(
            "most bins are in one file only. Bins are matched by name, so check that all "
            "the files name them alike."
        )
    if 2 * headings[samples.plan.value] <= headings.total():
        # Many tools head the counts by the sample's name, which a model must not keep.
        samples = samples.with_plan(value=source.value if isinstance(source.value, int) else None)
    return samples.with_plan(other_files=source.metadata_names(), **dialect_of(source))


def _new_file(entry: Entry, path: Path, plan: ReadPlan, bins: list[str]) -> Samples:
    data = contents(entry)
    if plan.text:
        return new_documents(entry.name, data, plan, path)
    if biom.is_biom(entry.name, data):
        return new_bins(biom.parse(entry.name, data), plan, bins)
    if hdf5.kind_of(data):
        return new_bins(hdf5.parse(entry.name, data, plan.signed, plan.reads_raw), plan, bins)
    sheet = _new_sheet(entry.name, data, plan, bins)
    if holds_one_sample(sheet, plan, bins):
        sample = _new_sample(entry.name, data, sheet, plan)
        return new_bins(replace(sample, ids=[sample_id(entry.name, path, plan)]), plan, bins)
    orientation = plan.orientation if plan.columns else None
    return in_file(new_counts(sheet, plan, bins, orientation), entry.name, path)


def _new_sample(place: str, data: bytes, sheet: Sheet, plan: ReadPlan) -> Samples:
    """The training files' columns are used again, if this file is laid out as they were."""
    source = Source("table", layout=model_keys(sheet, plan).layout, **dialect_of(plan))
    if len(sheet.names) == plan.width:
        names = [*sheet.names, *(f"column {number + 1}" for number in range(len(sheet.names)))]
        has_value = isinstance(plan.value, int) or plan.value in names
        if has_value and all(name in names for name in plan.bin_columns):
            keys = replace(source, value=plan.value, bin_columns=tuple(plan.bin_columns))
            is_numbered = str(plan.value).startswith("column ")
            source = source if is_numbered and not lacks_header(sheet) else keys
    return read_one_sample(place, data, source, insist=False)


def _dialect(sheet: Sheet, source: Source) -> dict[str, Any]:
    """Without a header, only their order tells new input's columns apart."""
    names = {"columns": sheet.names} if source.header is False else {}
    return dialect_of(source) | names


def _documents(sheet: Sheet, source: Source, reading: Reading) -> Samples:
    assert source.text is not None
    text = position(sheet, source.text, "text")
    known = known_names(source)
    taken = describing(sheet, source, known)
    numbering = sample_columns(sheet, source, {text, *taken}, known.ids)
    plan = replace(
        text_plan(source),
        text=sheet.names[text],
        separator=sheet.delimiter,
        id=sheet.names[numbering[0]] if numbering else None,
        not_bins=[sheet.names[column] for column in sorted(taken)],
        **_dialect(sheet, source),
    )
    return _counted(sheet, plan, text, numbering, reading)


def _new_sheet(place: str, data: bytes, plan: ReadPlan, needed: list[str]) -> Sheet:
    source = Source("table", values="numbers" if plan.signed else "counts", **dialect_of(plan))
    if plan.text:
        read = partial(read_sheet, place, data, expected=[plan.text])
        sheet = read(replace(source, delimiter="\t"))
        if not plan.columns and not matches(sheet.names, plan.text):
            sheet = read(source)
        elif plan.columns and len(sheet.names) == 1:
            with suppress(InputError):  # lines of texts alone have no one number of commas
                split = read(replace(source, delimiter=plan.separator))
                sheet = split if len(split.columns().cells) <= len(plan.columns) else sheet
    else:
        source = replace(source, layout=PLAIN if plan.layout == PLAIN else None)
        sheet = counts_sheet(place, data, source, insist=False)
    if not plan.columns or plan.orientation == "columns":
        return sheet
    return named_by_order(sheet, plan, needed)
