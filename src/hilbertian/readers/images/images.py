"""Format `images`: photos in one folder per class."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from hilbertian.readers.class_folders import class_files, data_files, read_class_folders
from hilbertian.readers.images.photos import Colours, photo_plan
from hilbertian.readers.pieces import Pieces, Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source


def read(source: Source, reading: Reading) -> Samples:
    colours = Colours(photo_plan(source))
    samples = read_class_folders(
        source, lambda found: colours.samples(colours.measure_files(found, reading))
    )
    if (depth := samples.plan.likely_depth) is None:
        return samples
    return read(replace(source, bit_depth=depth), reading).with_notes(
        f"The photos that state 16 bits fill only {depth}, and were read as having {depth}. If the "
        "camera has another depth, set `bit_depth`."
    )


def pieces(source: Source, threads: int) -> Pieces:
    return Colours(photo_plan(source)).pieces(class_files(source), threads)


def read_new(plan: ReadPlan, bins: list[str], path: Path, threads: int) -> Iterator[Samples]:
    colours = Colours(plan, thumbnails=False)
    results = colours.measure_files(data_files(path), Reading(threads))
    for first in results:
        yield colours.samples(chain([first], islice(results, 999)))
