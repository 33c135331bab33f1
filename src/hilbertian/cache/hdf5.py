"""Versioned HDF5 files. Nothing is pickled.

Every array has a checksum, and so has HDF5's own bookkeeping, so damage is an error, not data.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from hilbertian.cache.atomic import atomically
from hilbertian.cache.seal import is_altered, seal
from hilbertian.cache.values import read_values, write_values
from hilbertian.cache.versions import installed
from hilbertian.errors import InputError

FORMAT_VERSION = 4


class DamagedFileError(InputError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is damaged, or was not written by hilbertian ({cause}).")
        self.path = path


@contextmanager
def create(path: Path, content: str, parameters: Mapping[str, Any]) -> Iterator[h5py.File]:
    """Give a new file that appears at `path`, sealed, if the block ends well."""
    with atomically(path) as draft:
        # Locks fail on some network file systems, and a file that is written once needs none.
        # A chunk cache would put writes off until a dataset closes, where h5py cannot raise.
        with h5py.File(draft, "w", libver=("v110", "v110"), locking=False, rdcc_nbytes=0) as file:
            file.attrs["format_version"] = FORMAT_VERSION
            file.attrs["content"] = content
            file.attrs["versions"] = json.dumps(installed())
            write_attributes(file, parameters)
            yield file
        seal(draft)


def write_attributes(file: h5py.File, values: Mapping[str, Any]) -> None:
    """Write numbers and single words as they are, and all else as JSON."""
    for name, value in values.items():
        plain = isinstance(value, int | float) or str(value).isidentifier()
        file.attrs[name] = value if plain and value is not None else json.dumps(value)


def write_facts(file: h5py.File, facts: Mapping[str, Any]) -> None:
    """Write a little JSON into the file's header, where HDF5's own checksum covers it."""
    file.attrs["facts"] = np.bytes_(json.dumps(facts))


def read_facts(path: Path) -> dict[str, Any] | None:
    """Read those facts without the rest of the file. Return None if the header is damaged."""
    with suppress(OSError, KeyError, RuntimeError), h5py.File(path, locking=False) as file:
        return json.loads(file.attrs["facts"])
    return None


@contextmanager
def opened(path: Path, content: str) -> Iterator[h5py.File]:
    """The file, for reading. What h5py raises inside the block counts as damage."""
    # Through a file object, HDF5 neither locks it nor minds how the process has it open elsewhere.
    with path.open("rb") as stream, _blaming(path):
        # A Gram file is read many times, and its chunks have checksums of their own.
        if (content != "gram" and is_altered(stream)) or not _heap_is_sound(stream):
            raise DamagedFileError(path, "it fails its checksum")
        with h5py.File(stream, "r") as file:
            version = int(file.attrs["format_version"])
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this hilbertian reads up to "
                    f"version {FORMAT_VERSION}. Upgrade hilbertian to open a newer format."
                )
            if file.attrs["content"] != content:
                raise InputError(f"{path} is a {file.attrs['content']} file, not a {content}.")
            yield file


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, KeyError, OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise DamagedFileError(path, error) from error


def _heap_is_sound(stream: BinaryIO) -> bool:
    """Walk the global heap, which holds the text attributes, near the start of the file.

    It is the one structure that HDF5 keeps no checksum for, and a wrong size in it can make HDF5
    loop for ever. Each object has a header of 16 bytes, with its index and its size.
    """
    stream.seek(0)
    if (place := stream.read(2**16).find(b"GCOL")) < 0:
        return True
    stream.seek(place + 8)
    left = int.from_bytes(stream.read(8), "little") - 16
    while left >= 16:
        header = stream.read(16)
        index, size = int.from_bytes(header[:2], "little"), int.from_bytes(header[8:], "little")
        length = 16 + -(-size // 8) * 8 if index else size  # object 0 is the free space
        if not 16 <= length <= left:
            return False
        stream.seek(length - 16, os.SEEK_CUR)
        left -= length
    return True


def save(
    path: Path, content: str, parameters: Mapping[str, Any], values: Mapping[str, Any]
) -> None:
    with create(path, content, parameters) as file:
        write_values(file, values)


def attributes(path: Path, content: str) -> dict[str, Any]:
    with opened(path, content) as file:
        return dict(file.attrs)


def load(path: Path, content: str) -> dict[str, Any]:
    with opened(path, content) as file:
        return read_values(file)


def read_versions(path: Path) -> str:
    """What the file was computed with, as JSON. It reads the header alone."""
    with _blaming(path), h5py.File(path, locking=False) as file:
        return file.attrs.get("versions", "{}")
