"""Format `images`: photos in one folder per class."""

from collections.abc import Iterator
from pathlib import Path

from hilbertian.readers.archives import files
from hilbertian.readers.class_folders import in_batches, is_about_the_data, read_class_folders
from hilbertian.readers.images.photos import Colours, photo_plan
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source


def read(source: Source, threads: int) -> Samples:
    colours = Colours(photo_plan(source))
    return read_class_folders(
        source, lambda found: colours.samples(colours.measure_files(found, threads))
    )


def read_new(plan: ReadPlan, bins: list[str], path: Path, threads: int) -> Iterator[Samples]:
    colours = Colours(plan, thumbnails=False)
    found = (entry for entry in files(path) if not is_about_the_data(entry.name))
    return map(colours.samples, in_batches(colours.measure_files(found, threads)))
