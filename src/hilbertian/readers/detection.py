"""Which format a path holds."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath
from random import Random

from hilbertian.errors import InputError, listing
from hilbertian.readers.archives import Entry, contents, files
from hilbertian.readers.class_folders import (
    comes_split,
    data_files,
    has_tools_tables,
    table_files,
    table_parts,
)
from hilbertian.readers.decoding import decode, is_binary
from hilbertian.readers.images import photos
from hilbertian.readers.matrices import hdf5, mtx
from hilbertian.readers.names import folded
from hilbertian.readers.points.detection import as_points
from hilbertian.readers.registry import FORMATS
from hilbertian.readers.sequences.detection import as_sequences
from hilbertian.readers.source import Source
from hilbertian.readers.tables import biom
from hilbertian.readers.tables.cells import is_numeral
from hilbertian.readers.tables.counts import counts_sheet
from hilbertian.readers.tables.identifiers import names_the_bins
from hilbertian.readers.tables.layouts import layout_of
from hilbertian.readers.tables.sheets import Sheet, is_id_name
from hilbertian.readers.taxonomy import are_lineages
from hilbertian.readers.text.texts import TABLE_SUFFIXES

_SVMLIGHT_LINE = re.compile(rb"^[-+\d.,e]+[ \t]+(qid:\d+[ \t]+)?\d+:[-+\d.]", re.MULTILINE)
_MOST_NUMBERS = 8  # columns of them, in one sample's file
_WORD = re.compile(r"\W*[^\W\d_]+(['’.-][^\W\d_]+)*\W*")
_SETTING = re.compile(r"""\s*(##|[\w .$-]{1,40}=|"[^"]+"\s*:|</?\w[^>]*>\s*$)""")
_DOCUMENTS = {".html", ".htm", ".xhtml", ".pdf", ".doc", ".docx", ".rtf", ".odt"}
_NEVER_PROSE = {".log", ".json", ".jsonl", ".yaml", ".yml", ".ini", ".cfg", ".toml"}
_LOOKED_AT = 40  # files, spread over the folder
_WEBKB_PAGE = re.compile(r"(student|faculty|course|project)/\w+/http[:_]")


def detected(source: Source, format: str | None) -> Source:
    """Return the source with its path's format, unless that is given, and with its own split."""
    assert source.path is not None
    special = None if format == "table" else as_sequences(source, format == "sequences")
    if not special and format != "table":
        special = as_points(source, format == "points")
    found = special or replace(source, format=format or find_format(source))
    if FORMATS[found.format].has_class_folders and comes_split(source.path):
        return replace(found, holdout="split")
    return found


def with_header_and_text(source: Source) -> tuple[Source, Sheet]:
    """Return a table's source with the keys `header` and `text` as they seem, and its sheet."""
    assert source.path is not None
    name, data = next((e.name, contents(e)) for e in table_files(source.path, source))
    place = str(source.path) if name == source.path.name else f"{source.path}/{name}"
    sheet = counts_sheet(place, data, source)
    if layout_of(sheet, source):
        return source, sheet
    if _lacks_header(sheet):
        source = replace(source, header=False)
        sheet = counts_sheet(place, data, source)
    return replace(source, text=text_column(sheet)), sheet


def find_format(source: Source) -> str:
    path = source.path
    assert path is not None
    names = [entry.name for entry in islice(data_files(path, source.metadata_names()), 2000)]
    if len(names) != 1:
        return _format_of_many(source, names)
    name, data = next((e.name, contents(e)) for e in files(path) if e.name == names[0])
    if name.lower().endswith(".npz"):
        return "npz"
    if biom.is_biom(name, data):
        return "biom"
    if hdf5.kind_of(data):
        return "hdf5"
    if PurePosixPath(name).suffix.lower() in photos.SUFFIXES:
        raise InputError(
            f"{path} is one photo. Give the folder that holds a folder for each class."
        )
    start = data[:10_000].replace(b"\0", b"")  # the ASCII of UTF-16 too
    return "svmlight" if _SVMLIGHT_LINE.search(start) and start[:4] != b"PAR1" else "table"


def text_column(sheet: Sheet) -> str | None:
    """The column with the most words, if they are many and counts are few."""
    head = sheet.head
    words = [sum(len(cell.split()) + len(cell) / 20 for cell in cells) for cells in head]
    numeric = sum(all(map(is_numeral, cells)) for cells in head)
    best = max(range(len(head)), key=words.__getitem__)
    cells, name = head[best], sheet.names[best]
    is_prose = words[best] >= 3 * len(cells) and not any(map(is_numeral, cells[:5]))
    is_named = folded(name) in ("text", "document", "body", "message", "review", "content")
    names_bins = names_the_bins(name) or are_lineages(cells)
    return name if (is_named or (is_prose and numeric < 3)) and not names_bins else None


def _lacks_header(sheet: Sheet) -> bool:
    """The first row has a class where the others do, and numbers or prose where they do."""
    columns = list(zip(sheet.names, sheet.head, strict=True))
    numeric = [name for name, cells in columns if all(map(is_numeral, cells))]
    has_class = any(name in cells and not is_numeral(name) for name, cells in columns if name)
    has_prose = any(len(name.split()) > 3 for name in sheet.names)
    if not all(map(is_numeral, numeric)) or any(map(is_id_name, sheet.names)):
        return False
    return has_class and (has_prose or bool(numeric))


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
    if has_tools_tables(names):
        return "table"
    if 3 * sum(suffix in photos.SUFFIXES for suffix in suffixes) >= len(names):
        return "images"
    if mtx.is_mtx(path):
        return "mtx"
    if suffixes.count(".h5") > 2:
        raise InputError(
            f"{path} holds several .h5 files, as 10x writes one for each sample. Merge them into "
            "one .h5ad with a column that names each cell's sample, or give each sample's folder "
            "`filtered_feature_bc_matrix`."
        )
    if table_parts(path, source):
        return "table"
    return _tables_or_prose(source, path, names)


def _tables_or_prose(source: Source, path: Path, names: list[str]) -> str:
    """Reading as prose drops every number, so it is never what is left when nothing else fits."""
    sheets = {entry.name: _as_table(entry) for entry in islice(table_files(path, source), 10)}
    numbers = {name: (len(s.numeric), len(s.head[0])) for name, s in sheets.items() if s}
    samples = [
        n
        for n, (columns, rows) in numbers.items()
        if 0 < columns <= _MOST_NUMBERS or columns > rows == 1
    ]
    alike = Counter(name.rpartition("/")[2] for name in samples)  # each in its sample's folder
    if len(names) > 3 and (
        len(samples) >= max(1, 0.8 * len(sheets)) or len(samples) > len(alike) == 1
    ):
        return "table"
    are_tables = len(numbers) == len(sheets) and any(columns for columns, _ in numbers.values())
    tables = {".biom", ".qza", ".npz", ".h5", ".h5ad", ".parquet", ".jsonl", *TABLE_SUFFIXES}
    is_flat = len({name.rpartition("/")[0] for name in names}) == 1
    if are_tables or (is_flat and all(PurePosixPath(n.lower()).suffix in tables for n in names)):
        raise InputError(
            f"{path} holds several tables: {listing(names, 4)}. Give the path of the one with the "
            "counts, and that of the labels as --metadata. If it is an archive, unpack it first."
        )
    # A fixed step could meet the same file in every sample's folder.
    chosen = set(Random(0).sample(names, min(len(names), _LOOKED_AT)))
    met = islice((entry for entry in files(path) if entry.name in chosen), len(chosen))
    others = [entry.name for entry in met if not _is_prose(entry)]
    if 2 * len(others) >= len(chosen):
        raise InputError(
            f"{path} holds neither photos, documents nor a table of counts for each sample: it "
            f"has files such as {listing(others, 3)}. Export each sample as a table of bins and "
            "counts, such as masses and intensities, in CSV. If the files are documents after "
            "all, set `format: texts`."
        )
    return "texts"


def _is_prose(entry: Entry) -> bool:
    suffix = PurePosixPath(entry.name).suffix.lower()
    if suffix in _DOCUMENTS | _NEVER_PROSE:
        return suffix in _DOCUMENTS
    try:
        data = entry.read()
    except OSError:
        return False
    if is_binary(data):
        return False
    text = decode(data)[:10_000]
    if re.search(r"(?i)<(html|body|p)\b", text):
        return True
    if _are_settings(text):
        return False
    # Other scripts may have no spaces, and marks within their words.
    words = [
        len(word) < 40 and bool(_WORD.fullmatch(word))
        if word.isascii()
        else any(map(str.isalpha, word))
        for word in text.split()
    ]
    return 2 * sum(words) > len(words) or not words


def _are_settings(text: str) -> bool:
    lines = [line for line in text.splitlines() if line.strip()]
    return 2 * sum(bool(_SETTING.match(line)) for line in lines) > len(lines)


def _as_table(entry: Entry) -> Sheet | None:
    """None for any other file."""
    try:
        sheet = counts_sheet(entry.name, data := contents(entry), Source("table"))
        is_table = len(sheet.names) > 1 and sheet.head[0]
        return sheet if is_table and not (sheet.delimiter and _are_settings(decode(data))) else None
    except InputError:
        return None
