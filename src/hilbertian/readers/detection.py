"""Which format a path holds."""

import re
from itertools import islice
from pathlib import PurePosixPath

from hilbertian.errors import InputError, listing
from hilbertian.readers.archives import Entry, contents, files
from hilbertian.readers.class_folders import is_beside_the_data, split_files
from hilbertian.readers.images import photos
from hilbertian.readers.matrices import mtx
from hilbertian.readers.source import Source
from hilbertian.readers.tables import biom
from hilbertian.readers.tables.counts import counts_sheet
from hilbertian.readers.tables.sheets import Sheet
from hilbertian.readers.tables.table import table_files
from hilbertian.readers.text.texts import TABLE_SUFFIXES

_SVMLIGHT_LINE = re.compile(rb"^[-+\d.,e]+[ \t]+(qid:\d+[ \t]+)?\d+:[-+\d.]", re.MULTILINE)
_MOST_NUMBERS = 8  # columns of them, in one sample's file
_WEBKB_PAGE = re.compile(r"(student|faculty|course|project)/\w+/http[:_]")


def find_format(source: Source) -> str:
    path = source.path
    assert path is not None
    listed = [entry.name for entry in islice(files(path), 2000)]
    names = [name for name in listed if name == path.name or not is_beside_the_data(name, source)]
    if len(names) != 1:
        return _format_of_many(source, names)
    name, data = next((e.name, contents(e)) for e in files(path) if e.name == names[0])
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


def _format_of_many(source: Source, names: list[str]) -> str:
    path = source.path
    assert path is not None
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
    if len(names) <= 20 and mtx.is_mtx(path):
        return "mtx"
    if split_files(names):
        return "table"
    sheets = [_as_table(entry) for entry in islice(table_files(path, source), 10)]
    numbers = [(len(sheet.numeric), len(sheet.head[0])) for sheet in sheets if sheet]
    samples = sum(0 < columns <= _MOST_NUMBERS or columns > rows == 1 for columns, rows in numbers)
    if len(names) > 3 and samples >= max(1, 0.8 * len(sheets)):
        return "table"
    are_tables = all(sheets) and any(columns for columns, _ in numbers)
    tables = {".biom", ".qza", ".npz", *TABLE_SUFFIXES}
    is_flat = len({name.rpartition("/")[0] for name in names}) == 1
    if (is_flat and tables.issuperset(suffixes)) or are_tables:
        raise InputError(
            f"{path} holds several tables: {listing(names, 4)}. Give the path of the one with the "
            "counts, and that of the labels as --metadata. If it is an archive, unpack it first."
        )
    return "texts"


def _as_table(entry: Entry) -> Sheet | None:
    """None for prose."""
    try:
        sheet = counts_sheet(entry.name, contents(entry), Source("table"))
        return sheet if len(sheet.names) > 1 and sheet.head[0] else None
    except InputError:
        return None
