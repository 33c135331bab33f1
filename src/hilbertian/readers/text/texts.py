"""Format `texts`: documents in one folder per class."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path, PurePosixPath

from hilbertian.readers.archives import Entry, contents
from hilbertian.readers.class_folders import (
    class_files,
    data_files,
    read_class_folders,
    table_files,
    table_parts,
)
from hilbertian.readers.decoding import decode, is_binary, undecodable
from hilbertian.readers.pieces import Pieces, Reading, batched
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.source import Source
from hilbertian.readers.text.words import (
    Document,
    count_words,
    embedding_pieces,
    page_text,
    text_plan,
)

TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".ods"}
TABLE_SUFFIXES |= {".jsonl", ".ndjson", ".json", ".parquet", ".pq"}
_PAGE_SUFFIXES = {".html", ".htm", ".xhtml"}


def read(source: Source, reading: Reading) -> Samples:
    plan = text_plan(source)
    samples = read_class_folders(
        source,
        lambda found: count_words((_document(entry, plan) for entry in found), plan, reading),
    )
    tables = sum(PurePosixPath(name.lower()).suffix in TABLE_SUFFIXES for name in samples.ids)
    if 2 * tables <= len(samples.ids):
        return samples
    return samples.with_warnings(
        "most files are tables, and were read as prose, without their numbers. "
        "For one table of counts for each sample, set `format: table`."
    )


def pieces(source: Source, threads: int) -> Pieces:
    plan = text_plan(source)
    documents = (_document(entry, plan) for entry in class_files(source))
    return embedding_pieces((each[1] for each in documents if not isinstance(each, Skipped)), plan)


def read_new(plan: ReadPlan, bins: list[str], path: Path, threads: int) -> Iterator[Samples]:
    """A model trained on a table of documents takes such tables too."""
    are_parts = plan.text is not None and len(table_parts(path, Source("table"))) > 1
    found = table_files(path, Source("table")) if are_parts else data_files(path)
    for are_tables, entries in groupby(found, lambda entry: _is_table(entry, plan)):
        if are_tables:
            from hilbertian.readers.tables.table import new_documents

            yield from (new_documents(e.name, contents(e), plan, path) for e in entries)
        else:
            documents = batched((_document(entry, plan) for entry in entries), 1000)
            yield from (count_words(batch, plan) for batch in documents)


def _document(entry: Entry, plan: ReadPlan) -> Document | Skipped:
    try:
        data = entry.read()
    except OSError as error:
        return Skipped(entry.name, f"unreadable: {error.strerror}")
    if is_binary(data, plan.encoding):
        return Skipped(entry.name, "not plain text or HTML: convert it to text")
    is_page = plan.html or PurePosixPath(entry.name).suffix.lower() in _PAGE_SUFFIXES
    try:
        text = decode(data, plan.encoding, is_html=is_page and plan.cleans_text)
    except UnicodeDecodeError as error:
        return Skipped(entry.name, f"unreadable: {undecodable(entry.name, error)}")
    return entry.name, page_text(text) if is_page else text


def _is_table(entry: Entry, plan: ReadPlan) -> bool:
    """Tables are often saved as .txt: the first line of one is cut as the training table's was."""
    if plan.text is None or TABLE_SUFFIXES.intersection(PurePosixPath(entry.name.lower()).suffixes):
        return plan.text is not None
    if is_binary(data := contents(entry), plan.encoding):
        return False
    try:
        first = decode(data, plan.encoding).partition("\n")[0]
    except UnicodeDecodeError as error:
        raise undecodable(entry.name, error) from error
    cells = [cell.strip("\"' \r") for cell in first.split(plan.separator or "\t")]
    if plan.header is False:
        return plan.separator not in (",", " ") and len(cells) == len(plan.columns)
    return plan.text in cells
