"""Format `webkb`: the pages of four classes in the 4 Universities data set."""

from collections.abc import Iterator
from dataclasses import replace

from hilbertian.errors import InputError
from hilbertian.readers.archives import contents, entries
from hilbertian.readers.decoding import decode
from hilbertian.readers.pieces import Pieces, Reading
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import Columns
from hilbertian.readers.text.words import (
    Document,
    count_words,
    embedding_pieces,
    page_text,
    text_plan,
)

CLASSES = {"student", "faculty", "course", "project"}


def read(source: Source, reading: Reading) -> Samples:
    samples = count_words(_pages(source), replace(text_plan(source), html=True), reading)
    if not samples.ids:
        raise InputError(
            f"{source.path} holds no pages such as student/UNIVERSITY/PAGE, so it is not WebKB. "
            "For documents in class folders, use `format: texts`."
        )
    samples = samples[sorted(range(len(samples.ids)), key=samples.ids.__getitem__)]
    parts = [name.split("/") for name in samples.ids]
    return replace(
        samples,
        labels=[label for label, _, _ in parts],
        columns=Columns("WebKB", ["university"], {0: [university for _, university, _ in parts]}),
    )


def pieces(source: Source, threads: int) -> Pieces:
    return embedding_pieces((text for _, text in _pages(source)), text_plan(source))


def _pages(source: Source) -> Iterator[Document]:
    assert source.path is not None
    classes = CLASSES.union(source.listed_labels)
    for entry in entries(source.path):
        parts = entry.name.split("/")[-3:]
        if not entry.is_folder and len(parts) == 3 and parts[0] in classes:
            yield "/".join(parts), page_text(decode(contents(entry), is_html=True))
