"""Format `reuters`: the ModApte documents of Reuters-21578 with just one of five topics."""

import re
from collections.abc import Iterator
from dataclasses import replace

from hilbertian.errors import InputError
from hilbertian.readers.archives import contents, entries
from hilbertian.readers.pieces import Pieces, Reading
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import Columns
from hilbertian.readers.text.words import (
    Document,
    count_words,
    embedding_pieces,
    text_plan,
    without_markup,
)

TOPICS = {"earn", "acq", "money-fx", "grain", "crude"}
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
_TOPIC = re.compile(r"<D>([^<]*)</D>")


def read(source: Source, reading: Reading) -> Samples:
    labels, sides = [], []

    def documents() -> Iterator[Document]:
        for document, topic, side in _chosen(source):
            labels.append(topic)
            sides.append(side)
            yield document

    samples = count_words(documents(), text_plan(source), reading)
    if not samples.ids:
        raise InputError(
            f"{source.path} holds no stories in reut2-*.sgm files, so it is not Reuters-21578. "
            "For documents in class folders, use `format: texts`."
        )
    samples = replace(samples, labels=labels, columns=Columns("Reuters", ["split"], {0: sides}))
    return samples[sorted(range(len(labels)), key=lambda row: int(samples.ids[row]))]


def pieces(source: Source, threads: int) -> Pieces:
    return embedding_pieces((text for (_, text), _, _ in _chosen(source)), text_plan(source))


def _chosen(source: Source) -> Iterator[tuple[Document, str, str]]:
    """Yield each document that is used, with its topic and its side of the split."""
    for story in _stories(source):
        attributes = dict(_ATTRIBUTE.findall(story.partition(">")[0]))
        if attributes.get("TOPICS") != "YES" or attributes.get("LEWISSPLIT") == "NOT-USED":
            continue
        topics = TOPICS.intersection(_TOPIC.findall(_element(story, "TOPICS")))
        if len(topics) == 1:
            document = attributes["NEWID"], without_markup(_element(story, "TEXT"))
            yield document, topics.pop(), attributes["LEWISSPLIT"].lower()


def _stories(source: Source) -> Iterator[str]:
    assert source.path is not None
    for entry in entries(source.path):
        if entry.name.lower().endswith(".sgm"):
            # The collection is in Latin-1 throughout.
            yield from contents(entry).decode("latin-1").split("<REUTERS")[1:]


def _element(story: str, tag: str) -> str:
    return story.partition(f"<{tag}")[2].partition(">")[2].partition(f"</{tag}>")[0]
