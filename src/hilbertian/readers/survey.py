"""A first look at a user's data: its format, and the keys that a config for it needs."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from hilbertian.errors import InputError
from hilbertian.readers.archives import files, is_archive, single_file
from hilbertian.readers.class_folders import has_class_folders, is_about_the_data
from hilbertian.readers.dataset import Dataset
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.images import photos
from hilbertian.readers.labelling import MISSING
from hilbertian.readers.matrices import npz
from hilbertian.readers.names import folded, spelling
from hilbertian.readers.source import Column, Source
from hilbertian.readers.tables import biom
from hilbertian.readers.tables.cells import is_numeral
from hilbertian.readers.tables.columns import Columns, matches
from hilbertian.readers.tables.counts import names_the_bins
from hilbertian.readers.tables.metadata import known_ids, read_metadata
from hilbertian.readers.tables.sheets import Sheet, is_id_name, load, read_sheet
from hilbertian.readers.text.texts import TABLE_SUFFIXES

_LABEL_NAMES = {"label", "labels", "class", "category", "target", "y"}
_GROUP_NAME = re.compile(r"subject|patient|participant|donor|individual|host|author|speaker|cage")
_METADATA_NAME = re.compile(r"meta|label|map|sample|task|class|pheno|annot|design")
_SVMLIGHT_LINE = re.compile(rb"^[-+\d.,e]+[ \t]+(qid:\d+[ \t]+)?\d+:[-+\d.]", re.MULTILINE)
_WEBKB_PAGE = re.compile(r"(student|faculty|course|project)/\w+/http[:_]")


@dataclass(frozen=True)
class Survey:
    settings: dict[str, Any]  # the data set's config keys
    dataset: Dataset | None  # None where the label cannot be told
    label_candidates: list[str]
    group_candidates: list[str]


def survey(
    path: Path,
    *,
    metadata: Path | None = None,
    label: Column | None = None,
    task: str = "classification",
) -> Survey:
    path = Path(path)
    source = Source(
        _format(path), path, metadata=Path(metadata) if metadata else None, label=label, task=task
    )
    own = None
    if source.format == "table":
        sheet = read_sheet(*load(path), source)
        if _lacks_header(sheet):
            source = replace(source, header=False)
            sheet = read_sheet(*load(path), source)
        source = replace(source, text=_text_column(sheet))
        own, names = _own_columns(sheet, source), [*sheet.names, *(c[0] for _, c in sheet.rows())]
    elif source.format == "biom":
        samples = biom.read(source, 1)
        own, names = samples.columns, samples.ids
    needs_label = source.format in ("table", "biom")
    labels, groups = _candidates(own, source)
    has_label = bool(labels) if label is None else bool(own and matches(own.names, label))
    if needs_label and source.metadata is None and not has_label:
        source = replace(source, metadata=_metadata_beside(source, names))
    if source.metadata is not None:
        own = read_metadata(source)
        labels, groups = _candidates(own, source)
        is_named = any(folded(name) in _LABEL_NAMES for name in labels)
        if needs_label or is_named or not _has_classes(source):
            needs_label |= bool(labels)
        else:  # the data's own classes stay, and a column with few values may be a scene or a site
            groups = labels + groups
    if needs_label and label is None:
        named = [name for name in labels if folded(name) in _LABEL_NAMES] or labels
        source = replace(source, label=named[0] if len(named) == 1 else None)
    if source.format == "table" and not labels and source.metadata is None:
        labels = _coded_columns(sheet)
    if own and source.label is not None:
        chosen = {own.names[column] for column in matches(own.names, source.label)}
        groups = [name for name in groups if name not in chosen]
    keys = ("format", "path", "header", "metadata", "label", "task", "text")
    return Survey(
        settings={
            key: getattr(source, key)
            for key in keys
            if getattr(source, key) != getattr(Source, key, None)
        },
        dataset=None if needs_label and source.label is None else read_dataset(source),
        label_candidates=labels,
        group_candidates=groups,
    )


def _has_classes(source: Source) -> bool:
    """Whether data other than a table say by themselves which class each sample is in."""
    assert source.path is not None
    if source.format in ("images", "texts"):
        return has_class_folders(source.path)
    return source.format != "npz" or npz.has_labels(source.path)


def _format(path: Path) -> str:
    if path.is_dir() or is_archive(path):
        names = [e.name for e in islice(files(path), 2000) if not is_about_the_data(e.name)]
        if len(names) != 1:
            return _format_of_many(path, names)
    name, data = single_file(path)
    if name.lower().endswith(".npz"):
        return "npz"
    if biom.is_biom(name, data):
        return "biom"
    if PurePosixPath(name).suffix.lower() in photos.SUFFIXES:
        raise InputError(
            f"{path} is one photo. Give the folder that holds a folder for each class."
        )
    start = data[:10_000].replace(b"\0", b"")  # the ASCII of UTF-16 too
    return "svmlight" if _SVMLIGHT_LINE.search(start) else "table"


def _format_of_many(path: Path, names: list[str]) -> str:
    if not names:
        raise InputError(f"{path} holds no files. Check the path.")
    if any(re.search(r"reut2-\d+\.sgm$", name) for name in names):
        return "reuters"
    if any(map(_WEBKB_PAGE.search, names)):
        return "webkb"
    in_place = path.name == "image.orig" or all("image.orig/" in name for name in names)
    if in_place and all(re.search(r"(^|/)\d{1,3}\.jpg$", name) for name in names):
        return "corel1000"
    suffixes = [PurePosixPath(name).suffix.lower() for name in names]
    if 3 * sum(suffix in photos.SUFFIXES for suffix in suffixes) >= len(names):
        return "images"
    if not any("/" in name for name in names) and {".biom", ".qza", ".npz", *TABLE_SUFFIXES} >= set(
        suffixes
    ):
        raise InputError(f"{path} holds several tables. Give the path of the one with the counts.")
    return "texts"


def _lacks_header(sheet: Sheet) -> bool:
    """The first row has a class where the others do, and numbers or prose where they do."""
    columns = list(zip(sheet.names, sheet.head, strict=True))
    numeric = [name for name, cells in columns if all(map(is_numeral, cells))]
    has_class = any(name in cells and not is_numeral(name) for name, cells in columns if name)
    has_prose = any(len(name.split()) > 3 for name in sheet.names)
    if not all(map(is_numeral, numeric)) or any(map(is_id_name, sheet.names)):
        return False
    return has_class and (has_prose or bool(numeric))


def _coded_columns(sheet: Sheet) -> list[str]:
    """Columns at either end with only a few numbers. They may be counts, so none is chosen."""
    columns = list(zip(sheet.names, sheet.head, strict=True))
    ends = dict(columns[:3] + columns[-1:])
    return [name for name, cells in ends.items() if 1 < len(set(cells)) <= min(10, len(cells) / 4)]


def _text_column(sheet: Sheet) -> str | None:
    """The column with the most words, if they are many and counts are few."""
    head = sheet.head
    words = [sum(len(cell.split()) + len(cell) / 20 for cell in cells) for cells in head]
    numeric = sum(all(map(is_numeral, cells)) for cells in head)
    best = max(range(len(head)), key=words.__getitem__)
    cells, name = head[best], sheet.names[best]
    is_prose = words[best] >= 3 * len(cells) and not any(map(is_numeral, cells[:5]))
    is_named = folded(name) in ("text", "document", "body", "message", "review", "content")
    return name if (is_named or (is_prose and numeric < 3)) and not names_the_bins(name) else None


def _own_columns(sheet: Sheet, source: Source) -> Columns:
    """The table's columns or rows that might describe its samples."""
    worded_rows, down = {}, [sheet.names[0]]
    for _, cells in sheet.rows():
        if source.text is None and len(cells) > 4 and not any(map(is_numeral, cells[1:])):
            worded_rows[len(down)] = cells[1:]
        down.append(cells[0])
    if worded_rows or (names_the_bins(sheet.names[0]) and len(set(down)) == len(down)):
        return Columns(sheet.place, down, worded_rows)
    head = sheet.head
    kept: dict[int, list[str]] = {
        column: []
        for column, name in enumerate(sheet.names)
        if source.text is not None
        or folded(name) in _LABEL_NAMES
        or _GROUP_NAME.search(folded(name))
        or not any(map(is_numeral, head[column]))
    }
    for _, cells in sheet.rows():
        for column, values in kept.items():
            values.append(cells[column])
    return Columns(sheet.place, sheet.names, kept)


def _candidates(table: Columns | None, source: Source) -> tuple[list[str], list[str]]:
    """A label has a few values, each many times. A group has many, each a few times."""
    labels, groups = [], []
    for column, cells in table.cells.items() if table else ():
        name = table.names[column] if table else ""
        sizes = Counter(cell for cell in cells if cell not in MISSING)
        is_side = {value.casefold() for value in sizes} == {"train", "test"}
        if (
            not name
            or name == source.text
            or is_id_name(name)
            or folded(name) == "taxonomy"
            or is_side
        ):
            continue
        if source.task == "regression" and len(sizes) > 1 and all(map(is_numeral, sizes)):
            labels.append(name)
            continue
        if not 1 < len(sizes) < sizes.total():
            continue
        are_many = len(sizes) > max(sizes.total() / 4, 3) or len(sizes) > 100
        if folded(name) in _LABEL_NAMES or not (are_many or _GROUP_NAME.search(folded(name))):
            labels.append(name)
        elif _GROUP_NAME.search(folded(name)) or not all(map(is_numeral, sizes)):
            groups.append(name)
    return labels, groups


def _metadata_beside(source: Source, names: list[str]) -> Path | None:
    """The one small table in the same folder whose ids are mostly among these names."""
    assert source.path is not None
    present, stem = set(map(spelling, names)), re.split(r"[-_. ]", source.path.name)[0]
    fitting = []
    for file in _small_tables(source.path):
        if not (file.name.startswith(stem) or _METADATA_NAME.search(file.name.lower())):
            continue
        try:
            table = read_metadata(replace(source, metadata=file))
            ids = known_ids(replace(source, metadata=file))
        except InputError:
            continue
        fits = 2 * len(ids & present) > min(len(table.cells[0]), len(present))
        if fits and not names_the_bins(table.names[0]) and _candidates(table, source)[0]:
            fitting.append(file)
    fitting = [file for file in fitting if file.name.startswith(stem)] or fitting
    return fitting[0] if len(fitting) == 1 else None


def _small_tables(path: Path) -> Iterator[Path]:
    for file in sorted(path.parent.iterdir()):
        is_table = file.suffix.lower() in {".txt", *TABLE_SUFFIXES} and file.is_file()
        if is_table and file != path and file.stat().st_size < 2**24:
            yield file
