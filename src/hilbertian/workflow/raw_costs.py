"""What can be told of a data set from the sizes of its raw files, before they are read."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from hilbertian.readers.archives import is_archive
from hilbertian.readers.pretrained.tasks import LETTERS_IN_A_TASK, LETTERS_READ
from hilbertian.readers.registry import FORMATS
from hilbertian.readers.source import Source
from hilbertian.study.steps.data import Features, InputFile

_LINES = (".csv", ".tsv", ".txt", ".jsonl")
_EMBEDDING_A_BYTE, _EMBEDDING_A_PHOTO = 1e-4, 0.2


def guess_samples(features: Features) -> int:
    source = features.source
    file = features.files.get("metadata") or features.files.get("path")
    if file is None or file.size is None:
        return 2000 if file is None else 5000
    if file.path.is_file() and (source.metadata or FORMATS[source.format].line_is_sample):
        key = "metadata" if source.metadata else "path"
        listed = (each for name, each in features.files.items() if name.partition(".")[0] == key)
        return sum(_count_lines(each) for each in listed if each.path.is_file())
    return sum(map(_bytes, features.files.values())) // FORMATS[source.format].bytes_per_sample


def reading_mb(features: Features) -> int:
    """Beside the libraries'. What is read file by file is reduced as it comes."""
    reduced = sum(
        _bytes(file) for source, file in _parts(features) if FORMATS[source.format].is_read_by_file
    )
    return min(reduced // 10**6, 4000) + math.ceil(36 * _cells(features) / 1e6)


def reading_seconds(features: Features) -> float:
    for_a_cell = 1.5e-7 if features.source.format == "npz" else 6e-7
    return sum(seconds for seconds, _ in reading_loops(features)) + for_a_cell * _cells(features)


def reading_loops(features: Features) -> Iterator[tuple[float, int]]:
    """Give the seconds and the tasks of the work on each file or folder that jobs can share.

    An archive is one task: nothing tells how many files it has, and each job would unpack it all.
    """
    for source, file in _parts(features):
        size, is_folder, is_packed = _bytes(file), file.path.is_dir(), is_archive(file.path)
        count = size // FORMATS[source.format].bytes_per_sample
        if FORMATS[source.format].is_read_by_file:
            count = _count_files(file.path) if is_folder else count
            embedding = bool(source.embedding) * count * _EMBEDDING_A_PHOTO
            yield (
                size * FORMATS[source.format].seconds_per_byte + embedding,
                count if is_folder else 1,
            )
        elif source.embedding:
            if is_folder or (size and file.path.suffix.lower() in _LINES):
                count = _count_files(file.path) if is_folder else _count_lines(file)
            letters = min(size, count * LETTERS_READ)
            yield letters * _EMBEDDING_A_BYTE, 1 if is_packed else letters // LETTERS_IN_A_TASK


def _parts(features: Features) -> Iterator[tuple[Source, InputFile]]:
    """The training and test parts of each view."""
    for name, source in features.source.by_view().items():
        prefix = "" if source is features.source else f"views.{name}."
        for key, file in features.files.items():
            if re.fullmatch(re.escape(prefix) + r"(test_path|path(\.\d+)?)", key):
                yield source, file


def _cells(features: Features) -> float:
    """About how many numbers are read whole. An npz file says so, however well it is packed."""
    files = [
        file for source, file in _parts(features) if not FORMATS[source.format].is_read_by_file
    ]
    found = 0.0
    for path in (file.path for file in files if file.path.suffix == ".npz"):
        with suppress(OSError, BadZipFile), ZipFile(path) as archive:
            for member in archive.infolist():
                width = re.search(rb"'descr': '.[a-z](\d+)'", archive.open(member).read(128))
                found += member.file_size / int(width[1]) if width else 0
    return found or sum(map(_bytes, files)) / 2


def _count_lines(file: InputFile) -> int:
    with file.path.open("rb") as lines:
        start = lines.read(2**20)
    return start.count(b"\n") * _bytes(file) // max(len(start), 1)


def _bytes(file: InputFile) -> int:
    return file.size or (file.path.stat().st_size if file.path.is_file() else 0)


@cache
def _count_files(folder: Path) -> int:
    return sum(len(names) for _, _, names in os.walk(folder))
