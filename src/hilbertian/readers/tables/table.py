"""Format `table`: counts or documents, in CSV, TSV or xlsx."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hilbertian.errors import InputError
from hilbertian.readers.archives import contents, files
from hilbertian.readers.class_folders import is_about_the_data
from hilbertian.readers.dataset import Preprocessing
from hilbertian.readers.names import folded, respelt, spelling
from hilbertian.readers.samples import Samples, in_file
from hilbertian.readers.source import Source
from hilbertian.readers.tables import biom
from hilbertian.readers.tables.columns import matches, position
from hilbertian.readers.tables.counts import (
    orientation,
    row_names,
    samples_in_columns,
    samples_in_rows,
)
from hilbertian.readers.tables.identifiers import check_can_join, id_columns, row_ids
from hilbertian.readers.tables.levels import at_level
from hilbertian.readers.tables.metadata import describing, known_ids, role_names
from hilbertian.readers.tables.sheets import Sheet, check_header, load, read_sheet
from hilbertian.readers.text.words import count_words, text_options

_LAYOUT = ("header", "delimiter", "quote", "encoding")
_NEVER_BINS = ("not_bins", "stop_words", "rare_words")  # among a preprocessing's options


def read(source: Source, threads: int) -> Samples:
    sheet, ids = _sheet(source), known_ids(source)
    if source.text is not None:
        return _documents(sheet, source, ids)
    lying = orientation(sheet, source, ids, ())
    if lying == "rows":
        samples = samples_in_rows(sheet, source, ids)
    else:
        samples = samples_in_columns(sheet, source)
    options = samples.preprocessing.options | _layout(sheet, source) | {"orientation": lying}
    # New input may have a label's column, though the training table left that to its metadata.
    named = [column for column in role_names(source) if isinstance(column, str)]
    options["not_bins"] = list(dict.fromkeys([*samples.preprocessing.options["not_bins"], *named]))
    return replace(samples, preprocessing=Preprocessing("table", options))


def read_new(
    preprocessing: Preprocessing, bins: list[str], path: Path, size: int, threads: int
) -> Iterator[Samples]:
    for entry in files(path):
        if is_about_the_data(entry.name):
            continue
        data = contents(entry)
        if biom.is_biom(entry.name, data):
            samples = at_level(biom.parse(entry.name, data), preprocessing.options, bins)
            yield replace(samples, bins=respelt(samples.bins, bins))
        else:
            sheet = _new_sheet(entry.name, data, preprocessing.options, bins)
            lying = (
                preprocessing.options.get("orientation")
                if "columns" in preprocessing.options
                else None
            )
            yield in_file(new_counts(sheet, preprocessing.options, bins, lying), entry.name, path)


def new_documents(place: str, data: bytes, options: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The ids and texts in a table that is laid out as the training table was."""
    return documents_in(_new_sheet(place, data, options, [options["text"]]), options)


def documents_in(sheet: Sheet, options: dict[str, Any]) -> Iterator[tuple[str, str]]:
    text = position(sheet.names, options["text"], "text", sheet)
    taken = {text, *(i for name in options["not_bins"] for i in matches(sheet.names, name))}
    numbering = id_columns(sheet, _new_id(sheet, options), taken)
    for row, (_, cells) in enumerate(sheet.rows()):
        yield cells[numbering[0]] if numbering else str(row), cells[text]


def count(source: Source) -> int:
    sheet = _sheet(source)
    if source.text is None and orientation(sheet, source, known_ids(source), ()) == "columns":
        return len(sheet.names)
    return sum(1 for _ in sheet.rows())


def _sheet(source: Source) -> Sheet:
    assert source.path is not None
    place, data = load(source.path)
    if biom.is_biom(source.path.name, data):
        raise InputError(f"{place} is a BIOM file, not a table of text. Set `format: biom`.")
    return read_sheet(place, data, source, expected=[source.text])


def _layout(sheet: Sheet, source: Source) -> dict[str, Any]:
    """Without a header, only their order tells new input's columns apart."""
    names = {"columns": sheet.names} if source.header is False else {}
    return {key: getattr(source, key) for key in _LAYOUT} | names


def _documents(sheet: Sheet, source: Source, ids: set[str]) -> Samples:
    assert source.text is not None
    text = position(sheet.names, source.text, "text", sheet)
    taken = describing(sheet.names, source, sheet)
    if source.metadata is None:
        check_header(sheet, source)
    numbering = id_columns(sheet, source.id, {text, *taken}, ids)
    check_can_join(sheet, source, numbering)
    own = sheet.columns()
    names = row_ids(own.cells[numbering[0]] if numbering else None, len(own.cells[text]))
    names = [name or f"row {row}" for row, name in enumerate(names)]
    table = _layout(sheet, source) | {
        "text": sheet.names[text],
        "separator": sheet.delimiter,
        "id": sheet.names[numbering[0]] if numbering else None,
        "not_bins": [sheet.names[column] for column in sorted(taken)],
    }
    options = text_options(source) | {"table": table}
    samples = count_words(zip(names, own.cells[text], strict=True), options)
    return replace(samples, columns=own, notes=sheet.notes)


def _new_sheet(place: str, data: bytes, options: dict[str, Any], needed: list[str]) -> Sheet:
    layout = Source("table", **{key: options[key] for key in _LAYOUT if key in options})
    expected = [options.get("text")]
    read = partial(read_sheet, place, data, expected=expected, has_keys=False)
    if "text" in options:
        sheet = read(replace(layout, delimiter="\t"))
        if sheet.names == expected:  # one column, whose commas are part of the text
            return sheet
    sheet = read(layout, insist="text" in options)
    if "columns" not in options or options.get("orientation") == "columns":
        return sheet
    return named_by_order(sheet, options, needed)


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


def _new_id(sheet: Sheet, options: dict[str, Any]) -> str | None:
    name = options.get("id")
    return name if name and matches(sheet.names, name) else None


def new_counts(
    sheet: Sheet, options: dict[str, Any], bins: list[str], lying: str | None
) -> Samples:
    """A table for a model with these `bins`. If `lying` is None, they show how its samples lie."""
    known = {*bins, *(name for names in options.get("members", {}).values() for name in names)}
    lying = orientation(sheet, Source("table", orientation=lying), (), set(map(spelling, known)))
    names = sheet.names if lying == "rows" else row_names(sheet)[1:]
    dropped = (name for key in _NEVER_BINS for name in options.get(key, ()))
    not_bins = {folded(name) for name in dropped if name}
    ignored = tuple(name for name in names if folded(name) in not_bins and name not in known)
    source = Source("table", ignore_columns=ignored, header=True)
    if lying == "rows":
        samples = samples_in_rows(sheet, replace(source, id=_new_id(sheet, options)), (), known)
    else:
        samples = samples_in_columns(sheet, source, known)
    samples = at_level(samples, options, bins)
    return replace(samples, bins=respelt(samples.bins, bins))
