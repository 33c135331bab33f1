"""What can be told of a data set from the sizes of its raw files, before they are read."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from hilbertian.readers.source import Source
from hilbertian.workflow.stages import Features, InputFile

PHOTOS = ("images", "corel1000")
BY_FILE = (*PHOTOS, "points", "sequences")
"""The formats whose files are read and reduced one by one."""

_BYTES_PER_SAMPLE = {"npz": 100, **dict.fromkeys(PHOTOS, 20_000)}
# Seconds for each byte. Points are quicker as FCS, and sequences slower where they are compressed.
_READING = {"points": 2e-8, "sequences": 2e-8, **dict.fromkeys(PHOTOS, 1e-7)}
_EMBEDDING_A_BYTE, _EMBEDDING_A_PHOTO = 1e-4, 0.2
_BYTES_EMBEDDED_AT_ONCE = 400_000


def guess_samples(features: Features) -> int:
    source = features.source
    file = features.files.get("metadata") or features.files.get("path")
    if file is None or file.size is None:
        return 2000 if file is None else 5000
    if file.path.is_file() and (source.metadata or source.format in ("table", "svmlight")):
        with file.path.open("rb") as lines:
            start = lines.read(2**20)
        return start.count(b"\n") * file.size // max(len(start), 1)
    return raw_bytes(features) // _BYTES_PER_SAMPLE.get(source.format, 1500)


def raw_bytes(features: Features) -> int:
    return sum(map(_bytes, features.files.values()))


def cells(features: Features) -> float:
    """About how many numbers its files hold. An npz file says so, however well it is packed."""
    found = 0.0
    for path in (file.path for file in features.files.values() if file.path.suffix == ".npz"):
        with suppress(OSError, BadZipFile), ZipFile(path) as archive:
            for member in archive.infolist():
                width = re.search(rb"'descr': '.[a-z](\d+)'", archive.open(member).read(128))
                found += member.file_size / int(width[1]) if width else 0
    return found or raw_bytes(features) / 2


def reading_seconds(features: Features) -> float:
    seconds = sum(seconds for seconds, _ in reading_loops(features))
    if (format := features.source.format) not in BY_FILE:
        seconds += cells(features) * (1.5e-7 if format == "npz" else 6e-7)
    return seconds


def reading_loops(features: Features) -> Iterator[tuple[float, int]]:
    """The seconds and the tasks of each loop that jobs can share, in the order of reading."""
    for name, source in features.source.by_view().items():
        prefix = "" if source is features.source else f"views.{name}."
        for file in filter(None, (features.files.get(prefix + k) for k in ("path", "test_path"))):
            if source.format in BY_FILE:
                yield _by_file(source, file)
            elif source.embedding:
                yield _bytes(file) * _EMBEDDING_A_BYTE, _bytes(file) // _BYTES_EMBEDDED_AT_ONCE


def _by_file(source: Source, file: InputFile) -> tuple[float, int]:
    """Each job would unpack a whole archive, which only an embedding makes worth while."""
    seconds, files = _bytes(file) * _READING[source.format], 1
    if file.path.is_dir():
        files = _count_files(file.path)
    elif source.embedding:
        files = _bytes(file) // _BYTES_PER_SAMPLE[source.format]
    return seconds + bool(source.embedding) * files * _EMBEDDING_A_PHOTO, files


def _bytes(file: InputFile) -> int:
    return file.size or (file.path.stat().st_size if file.path.is_file() else 0)


@cache
def _count_files(folder: Path) -> int:
    return sum(len(names) for _, _, names in os.walk(folder))
