"""Format `texts`: documents in one folder per class."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from hilbertian.readers.archives import Entry, contents, files
from hilbertian.readers.class_folders import count_files, is_about_the_data, read_class_folders
from hilbertian.readers.dataset import Preprocessing, Skipped
from hilbertian.readers.decoding import decode, is_binary, undecodable
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.readers.text.words import Document, count_words, page_text, text_options

TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".ods"}
_PAGE_SUFFIXES = {".html", ".htm", ".xhtml"}
# How PDF, Word (new and old), RTF and the commonest pictures and archives begin.
_NOT_TEXT = (
    *(b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"),
    *(b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"\x1f\x8b"),
)


def read(source: Source, threads: int) -> Samples:
    options = text_options(source)
    samples = read_class_folders(
        source, lambda found: count_words((_document(entry, options) for entry in found), options)
    )
    tables = sum(PurePosixPath(name.lower()).suffix in TABLE_SUFFIXES for name in samples.ids)
    if 2 * tables <= len(samples.ids):
        return samples
    return samples.noting(
        "Warning: most files are tables, and were read as prose, without their numbers. "
        "For one table of counts for each sample, set `format: table`."
    )


def read_new(
    preprocessing: Preprocessing, bins: list[str], path: Path, size: int, threads: int
) -> Iterator[Samples]:
    documents = _new_documents(path, preprocessing.options)
    while batch := list(islice(documents, size)):
        yield count_words(batch, preprocessing.options)


def count(source: Source) -> int:
    assert source.path is not None
    return count_files(source.path)


def _document(entry: Entry, options: dict[str, Any]) -> Document | Skipped:
    try:
        data = entry.read()
    except OSError as error:
        return Skipped(entry.name, f"unreadable: {error.strerror}")
    is_page = options.get("html") or PurePosixPath(entry.name).suffix.lower() in _PAGE_SUFFIXES
    try:
        text = decode(
            data, options["encoding"], is_html=bool(is_page) and options.get("version") == 2
        )
    except UnicodeDecodeError as error:
        if not data.startswith(_NOT_TEXT):
            return Skipped(entry.name, f"unreadable: {undecodable(entry.name, error)}")
    if data.startswith(_NOT_TEXT) or is_binary(text):
        return Skipped(entry.name, "not plain text or HTML: convert it to text")
    return entry.name, page_text(text) if is_page else text


def _new_documents(path: Path, options: dict[str, Any]) -> Iterator[Document | Skipped]:
    """A model trained on a table of documents takes such tables too."""
    table = options.get("table")
    for entry in files(path):
        suffixes = PurePosixPath(entry.name.lower()).suffixes
        if table and (TABLE_SUFFIXES.intersection(suffixes) or _starts_as(entry, table)):
            from hilbertian.readers.tables.table import new_documents

            prefix = "" if entry.name == path.name else f"{entry.name}/"
            rows: Iterable[Document] = new_documents(entry.name, contents(entry), table)
            yield from ((prefix + name, text) for name, text in rows)
        elif entry.name == path.name or not is_about_the_data(entry.name):
            yield _document(entry, options)


def _starts_as(entry: Entry, table: dict[str, Any]) -> bool:
    """Tables are often saved as .txt: the first line of one is cut as the training table's was."""
    try:
        first = decode(contents(entry), table["encoding"]).partition("\n")[0]
    except UnicodeDecodeError as error:
        raise undecodable(entry.name, error) from error
    cells = [cell.strip("\"' \r") for cell in first.split(table["separator"] or "\t")]
    if table["header"] is False:
        return table["separator"] not in (",", " ") and len(cells) == len(table["columns"])
    return table["text"] in cells
