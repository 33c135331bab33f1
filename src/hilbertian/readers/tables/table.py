"""Format `table`: counts or documents, in CSV, TSV or xlsx; in one file or in several."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.errors import InputError, listing
from hilbertian.readers.archives import Entry, contents, files
from hilbertian.readers.class_folders import (
    is_beside_the_data,
    read_class_folders,
    split_files,
    with_split,
)
from hilbertian.readers.dataset import Preprocessing, Skipped
from hilbertian.readers.matrices import mtx
from hilbertian.readers.names import folded
from hilbertian.readers.samples import Samples, concatenated, in_file
from hilbertian.readers.source import Source
from hilbertian.readers.tables import biom
from hilbertian.readers.tables.binning import model_names, new_bins
from hilbertian.readers.tables.columns import left_out, matches, position
from hilbertian.readers.tables.counts import (
    counts_sheet,
    holds_one_sample,
    lacks_header,
    model_keys,
    read_counts,
    read_one_sample,
)
from hilbertian.readers.tables.identifiers import check_can_join, id_columns, row_ids
from hilbertian.readers.tables.layouts import PLAIN
from hilbertian.readers.tables.metadata import Known, describing, known_names
from hilbertian.readers.tables.sheets import Sheet, check_header, read_sheet
from hilbertian.readers.text.words import count_words, text_options

_DIALECT = ("header", "delimiter", "quote", "encoding")
_LOG = re.compile(r"((?<!\.tax)\.summary|\.log)$")  # featureCounts' summary, but not mothur's
# Emu and HUMAnN write these beside a sample's table, with the same header.
_SECOND_OUTPUT = re.compile("rel-abundance-threshold|pathcoverage")


def read(source: Source, threads: int) -> Samples:
    assert source.path is not None
    names = [entry.name for entry in islice(table_files(source.path, source), 5)]
    if not names:
        raise InputError(f"{source.path} holds no table. Check the path.")
    if len(names) == 1:
        return next(
            _table(str(source.path), contents(e), source) for e in table_files(source.path, source)
        )
    if not (sides := split_files(names)):
        return read_class_folders(source, partial(_sample_files, source))
    inner = replace(source, holdout=None) if source.holdout == "split" else source
    parts = {
        entry.name: in_file(
            _table(f"{source.path}/{entry.name}", contents(entry), inner),
            entry.name.rpartition("/")[2],
            source.path,
        )
        for entry in table_files(source.path, source)
    }
    order = sorted(parts, key=lambda name: (sides[name] == "test", name))
    samples = concatenated(parts[name] for name in order)
    return with_split(samples, [sides[name] for name in order for _ in parts[name].ids], source)


def read_new(
    preprocessing: Preprocessing, bins: list[str], path: Path, size: int, threads: int
) -> Iterator[Samples]:
    model = _model(preprocessing.options)
    if mtx.is_mtx(path):
        yield new_bins(mtx.parse(path), model, bins)
        return
    for entry in table_files(path, Source("table")):
        if entry.name.rpartition("/")[2] in model.get("other_files", ()):
            continue
        try:
            yield _new_file(entry, path, model, bins)
        except InputError as error:
            if not model.get("one_per_file") or entry.name == path.name:
                raise
            yield replace(concatenated([]), skipped=(Skipped(entry.name, f"unreadable: {error}"),))


def count(source: Source) -> int:
    assert source.path is not None
    if source.text is None:
        return len(read(source, 1).ids)
    sheets = (read_sheet(e.name, contents(e), source) for e in table_files(source.path, source))
    return sum(1 for sheet in sheets for _ in sheet.rows())


def table_files(path: Path, source: Source) -> Iterator[Entry]:
    """The files of `path`, but for its metadata, a README, and the logs that tools leave."""
    return (e for e in files(path) if e.name == path.name or _is_table_file(e.name, source))


def new_counts(
    sheet: Sheet, options: dict[str, Any], bins: list[str], orientation: str | None
) -> Samples:
    """A table for a model with these `bins`, which show its `orientation` if that is None."""
    model = _model(options)
    keys = model_keys(sheet, model)
    if keys.value is None:
        keys = replace(keys, orientation=orientation)
    known = Known(bins=model_names(model, bins))
    return new_bins(read_counts(sheet, keys, known, model), model, bins)


def new_documents(place: str, data: bytes, options: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The ids and texts in a table that is laid out as the training table was."""
    return documents_in(_new_sheet(place, data, options, [options["text"]]), options)


def documents_in(sheet: Sheet, options: dict[str, Any]) -> Iterator[tuple[str, str]]:
    text = position(sheet.names, options["text"], "text", sheet)
    taken = {text, *(i for name in options["not_bins"] for i in matches(sheet.names, name))}
    given = options["id"] if options["id"] and matches(sheet.names, options["id"]) else None
    numbering = id_columns(sheet, given, taken)
    for row, (_, cells) in enumerate(sheet.rows()):
        yield cells[numbering[0]] if numbering else str(row), cells[text]


def named_by_order(sheet: Sheet, options: dict[str, Any], needed: list[str]) -> Sheet:
    """New input for a model whose training table had no header."""
    unlabelled = [name for name in options["columns"] if name not in options["not_bins"]]
    for names in (options["columns"], unlabelled, needed):
        if len(names) == len(sheet.names):
            return replace(sheet, names=names)
    raise InputError(
        f"{sheet.place} has {len(sheet.names)} columns. The training table had no header, so give "
        f"its {len(options['columns'])} columns in their order, or the {len(unlabelled)} that are "
        "left without those that describe the samples."
    )


def _model(options: dict[str, Any]) -> dict[str, Any]:
    """A version 1 model has no layout: it knew no tool's, and reads its input as it did."""
    return {"layout": PLAIN} | options


def _is_table_file(name: str, source: Source) -> bool:
    return not (is_beside_the_data(name, source) or _LOG.search(name))


def _table(place: str, data: bytes, source: Source) -> Samples:
    if biom.is_biom(place, data):
        raise InputError(f"{place} is a BIOM file, not a table of text. Set `format: biom`.")
    if source.text is not None:
        return _documents(read_sheet(place, data, source, expected=[source.text]), source)
    sheet, known = counts_sheet(place, data, source), known_names(source)
    samples = read_counts(sheet, source, known)
    # New input may have a label's column, though the training table left that to its metadata.
    named = [column for column in known.roles if isinstance(column, str)]
    not_bins = list(dict.fromkeys([*samples.preprocessing.options["not_bins"], *named]))
    return samples.with_options(not_bins=not_bins, **_dialect(sheet, source))


def _sample_files(source: Source, entries: Iterable[Entry]) -> Samples:
    """One file for each sample. A file that cannot be read is listed, as a photo is."""
    if source.text is not None:
        raise InputError(f"{source.path} holds several files. Give the path of one table.")
    skipped = []
    logs: list[str] = []
    kinds: dict[tuple[str, ...], str] = {}

    def parts() -> Iterator[Samples]:
        for entry in entries:
            if not _is_table_file(entry.name, source):
                logs.extend(filter(_LOG.search, [entry.name]))
                continue
            try:
                sample = read_one_sample(entry.name, contents(entry), source)
            except InputError as error:
                skipped.append(Skipped(entry.name, f"unreadable: {error}"))
                continue
            naming = sample.preprocessing.options["bin_columns"]
            if not naming[0].startswith("column "):
                second = _SECOND_OUTPUT.findall(entry.name)
                kinds.setdefault((*map(folded, naming), *second), entry.name)
            yield sample

    samples = concatenated(parts())
    samples = samples.noting(*left_out("files", sorted(logs), "they are logs"))
    if len(skipped) >= len(samples.ids):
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
        samples = samples.noting(
            "Warning: most bins are in one file only. Bins are matched by name, so spectra must "
            "be on one grid: round or resample them."
        )
    return replace(samples, skipped=tuple(skipped)).with_options(
        other_files=source.metadata_names(), **_dialect_in(vars(source))
    )


def _new_file(entry: Entry, path: Path, model: dict[str, Any], bins: list[str]) -> Samples:
    data = contents(entry)
    if biom.is_biom(entry.name, data):
        return new_bins(biom.parse(entry.name, data), model, bins)
    sheet = _new_sheet(entry.name, data, model, bins)
    if holds_one_sample(sheet, model, bins):
        return new_bins(_new_sample(entry.name, data, sheet, model), model, bins)
    orientation = model.get("orientation") if "columns" in model else None
    return in_file(new_counts(sheet, model, bins, orientation), entry.name, path)


def _new_sample(place: str, data: bytes, sheet: Sheet, model: dict[str, Any]) -> Samples:
    """The training files' columns are used again, if this file is laid out as they were."""
    source = Source("table", layout=model_keys(sheet, model).layout, **_dialect_in(model))
    if len(sheet.names) == model.get("width"):
        names = [*sheet.names, *(f"column {number + 1}" for number in range(len(sheet.names)))]
        if all(name in names for name in (model["value"], *model["bin_columns"])):
            keys = replace(source, value=model["value"], bin_columns=tuple(model["bin_columns"]))
            is_numbered = model["value"].startswith("column ")
            source = source if is_numbered and not lacks_header(sheet) else keys
    return read_one_sample(place, data, source, insist=False, has_keys=False)


def _dialect(sheet: Sheet, source: Source) -> dict[str, Any]:
    """Without a header, only their order tells new input's columns apart."""
    names = {"columns": sheet.names} if source.header is False else {}
    return _dialect_in(vars(source)) | names


def _dialect_in(options: dict[str, Any]) -> dict[str, Any]:
    return {key: options[key] for key in _DIALECT if key in options}


def _documents(sheet: Sheet, source: Source) -> Samples:
    assert source.text is not None
    text = position(sheet.names, source.text, "text", sheet)
    known = known_names(source)
    taken = describing(sheet.names, source, known, sheet)
    if source.metadata is None:
        check_header(sheet, source)
    numbering = id_columns(sheet, source.id, {text, *taken}, known.ids)
    check_can_join(sheet, source, numbering)
    own = sheet.columns()
    texts = own.cells[text]
    names = row_ids(own.cells[numbering[0]] if numbering else None, len(texts))
    names = [name or f"row {row}" for row, name in enumerate(names)]
    table = _dialect(sheet, source) | {
        "text": sheet.names[text],
        "separator": sheet.delimiter,
        "id": sheet.names[numbering[0]] if numbering else None,
        "not_bins": [sheet.names[column] for column in sorted(taken)],
    }
    samples = count_words(zip(names, texts, strict=True), text_options(source) | {"table": table})
    own = replace(own, cells={c: v for c, v in own.cells.items() if c != text or c in taken})
    return replace(samples, columns=own, notes=sheet.notes)


def _new_sheet(place: str, data: bytes, options: dict[str, Any], needed: list[str]) -> Sheet:
    source = Source("table", **_dialect_in(options))
    if "text" in options:
        read = partial(read_sheet, place, data, expected=[options["text"]], has_keys=False)
        sheet = read(replace(source, delimiter="\t"))
        if sheet.names != [options["text"]]:  # else one column, whose commas are part of the text
            sheet = read(source)
    else:
        source = replace(source, layout=PLAIN if options["layout"] == PLAIN else None)
        sheet = counts_sheet(place, data, source, insist=False, has_keys=False)
    if "columns" not in options or options.get("orientation") == "columns":
        return sheet
    return named_by_order(sheet, options, needed)
