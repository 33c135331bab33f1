"""The last bytes of a finished file, which HDF5 readers ignore.

A file that was cut short has lost its seal, and one that was altered fails the seal's checksum.
"""

import json
import os
import zlib
from pathlib import Path
from typing import Any, BinaryIO

_LENGTH = 256
_MARK = b"\nhilbertian "
_BLOCK = 2**20


def seal(path: Path) -> None:
    with path.open("r+b") as file:
        offset = file.seek(0, os.SEEK_END)
        values = {"offset": offset, "crc32": [_checksum(file, offset)]}
        file.write((_MARK + json.dumps(values, separators=(",", ":")).encode()).ljust(_LENGTH))


def is_sealed(path: Path) -> bool:
    """True if `path` exists, and has the length that it was written with."""
    try:
        with path.open("rb") as file:
            return bool(_read(file))
    except FileNotFoundError:
        return False


def is_altered(file: BinaryIO) -> bool:
    """Whether it fails its checksum. The first release's seals have none."""
    values = _read(file)
    return "crc32" in values and values["crc32"][0] != _checksum(file, values["offset"])


def _read(file: BinaryIO) -> dict[str, Any]:
    offset = file.seek(max(file.seek(0, os.SEEK_END) - _LENGTH, 0))
    tail = file.read()
    try:
        values = json.loads(tail.removeprefix(_MARK)) if tail.startswith(_MARK) else {}
    except ValueError:
        return {}
    return values if values.get("offset") == offset else {}


def _checksum(file: BinaryIO, length: int) -> int:
    checksum = file.seek(0)
    for start in range(0, length, _BLOCK):
        checksum = zlib.crc32(file.read(min(_BLOCK, length - start)), checksum)
    return checksum
