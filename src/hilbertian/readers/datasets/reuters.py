"""Format `reuters`: the ModApte documents of Reuters-21578 with just one of five topics."""

import re
from collections.abc import Iterator
from dataclasses import replace

from hilbertian.errors import InputError
from hilbertian.readers.archives import contents, entries
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import Columns
from hilbertian.readers.text.words import Document, count_words, text_plan, without_markup

TOPICS = {"earn", "acq", "money-fx", "grain", "crude"}
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
_TOPIC = re.compile(r"<D>([^<]*)</D>")


def read(source: Source, threads: int) -> Samples:
    labels, sides = [], []

    def documents() -> Iterator[Document]:
        for story in _stories(source):
            attributes = dict(_ATTRIBUTE.findall(story.partition(">")[0]))
            if attributes.get("TOPICS") != "YES" or attributes.get("LEWISSPLIT") == "NOT-USED":
                continue
            topics = TOPICS.intersection(_TOPIC.findall(_element(story, "TOPICS")))
            if len(topics) == 1:
                labels.append(topics.pop())
                sides.append(attributes["LEWISSPLIT"].lower())
                yield attributes["NEWID"], without_markup(_element(story, "TEXT"))

    samples = count_words(documents(), text_plan(source))
    if not samples.ids:
        raise InputError(
            f"{source.path} holds no stories in reut2-*.sgm files, so it is not Reuters-21578. "
            "For documents in class folders, use `format: texts`."
        )
    samples = replace(samples, labels=labels, columns=Columns("Reuters", ["split"], {0: sides}))
    return samples[sorted(range(len(labels)), key=lambda row: int(samples.ids[row]))]


def _stories(source: Source) -> Iterator[str]:
    assert source.path is not None
    for entry in entries(source.path):
        if entry.name.lower().endswith(".sgm"):
            # The collection is in Latin-1 throughout.
            yield from contents(entry).decode("latin-1").split("<REUTERS")[1:]


def _element(story: str, tag: str) -> str:
    return story.partition(f"<{tag}")[2].partition(">")[2].partition(f"</{tag}>")[0]
