"""Format `corel1000`: the 1000 photos of Wang, Li and Wiederhold, 100 to a class."""

import re
from collections.abc import Iterator
from dataclasses import replace

from hilbertian.errors import InputError
from hilbertian.readers.archives import Entry, entries
from hilbertian.readers.images.photos import Colours, photo_plan
from hilbertian.readers.pieces import Pieces, Reading
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source

CLASSES = (
    *("people", "beach", "buildings", "buses", "dinosaurs"),
    *("elephants", "flowers", "horses", "mountains", "food"),
)
_PHOTO = re.compile(r"(?:^|/)(\d{1,3}\.jpg)$", re.IGNORECASE)


def read(source: Source, reading: Reading) -> Samples:
    colours = Colours(photo_plan(source))
    samples = colours.samples(colours.measure_files(_photos(source), reading))
    if not samples.ids and not samples.skipped:
        raise InputError(
            f"{source.path} holds none of 0.jpg to 999.jpg, so it is not Corel-1000. "
            "For photos in class folders, use `format: images`."
        )
    numbers = [int(name.partition(".")[0]) for name in samples.ids]
    samples = replace(
        samples,
        labels=[CLASSES[number // 100] for number in numbers],
        skipped=tuple(sorted(samples.skipped, key=lambda entry: entry.sample)),
    )
    return samples[sorted(range(len(numbers)), key=numbers.__getitem__)]


def pieces(source: Source, threads: int) -> Pieces:
    return Colours(photo_plan(source)).pieces(_photos(source), threads)


def _photos(source: Source) -> Iterator[Entry]:
    assert source.path is not None
    for entry in entries(source.path):
        if match := _PHOTO.search(entry.name):
            yield replace(entry, name=match[1])
