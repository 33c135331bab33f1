"""Format `images`: photos in one folder per class."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from hilbertian.readers.archives import files
from hilbertian.readers.class_folders import count_files, is_about_the_data, read_class_folders
from hilbertian.readers.dataset import Preprocessing
from hilbertian.readers.images.photos import Colours
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source


def read(source: Source, threads: int) -> Samples:
    colours = Colours(source)
    return read_class_folders(
        source, lambda found: colours.samples(colours.measure_files(found, threads))
    )


def read_new(
    preprocessing: Preprocessing, bins: list[str], path: Path, size: int, threads: int
) -> Iterator[Samples]:
    # A version 1 model took all deep photos to have 16 bits.
    options: dict[str, Any] = {"bit_depth": 16} | preprocessing.options
    options.pop("likely_depth", None)
    colours = Colours(Source("images", **options), thumbnails=False)
    found = (entry for entry in files(path) if not is_about_the_data(entry.name))
    results = colours.measure_files(found, threads)
    while batch := list(islice(results, size)):
        yield colours.samples(batch)


def count(source: Source) -> int:
    assert source.path is not None
    return count_files(source.path)
