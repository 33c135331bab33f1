"""The last bytes of a finished file, which HDF5 readers ignore.

A file that was cut short has lost its seal, and one that was altered fails the seal's checksum.
The seal also holds a few facts, so that the Snakefile can plan without importing h5py.
"""

import json
import os
import zlib
from pathlib import Path
from typing import Any, BinaryIO

_LENGTH = 256
_MARK = b"\nhilbertian "
_BLOCK = 2**20


def seal(path: Path, facts: dict[str, int]) -> None:
    with path.open("r+b") as file:
        offset = file.seek(0, os.SEEK_END)
        values = {"offset": offset, **facts, "crc32": [_checksum(file, offset), _of_facts(facts)]}
        text = _MARK + json.dumps(values, separators=(",", ":")).encode()
        assert len(text) <= _LENGTH
        file.write(text.ljust(_LENGTH))


def read_seal(path: Path) -> dict[str, int] | None:
    """The facts that `path` was sealed with, or None if it is missing or not whole."""
    try:
        with path.open("rb") as file:
            facts = _read(file)
    except FileNotFoundError:
        return None
    checksums = facts.pop("crc32", None)
    if facts.pop("offset", None) is None or (checksums and checksums[-1] != _of_facts(facts)):
        return None
    return facts


def is_altered(file: BinaryIO) -> bool:
    """Whether it fails its checksum. The first release's seals have none."""
    facts = _read(file)
    return "crc32" in facts and facts["crc32"][0] != _checksum(file, facts["offset"])


def _read(file: BinaryIO) -> dict[str, Any]:
    offset = file.seek(max(file.seek(0, os.SEEK_END) - _LENGTH, 0))
    tail = file.read()
    try:
        facts = json.loads(tail.removeprefix(_MARK)) if tail.startswith(_MARK) else {}
    except ValueError:
        return {}
    return facts if facts.get("offset") == offset else {}


def _checksum(file: BinaryIO, length: int) -> int:
    checksum = file.seek(0)
    for start in range(0, length, _BLOCK):
        checksum = zlib.crc32(file.read(min(_BLOCK, length - start)), checksum)
    return checksum


def _of_facts(facts: dict[str, int]) -> int:
    return zlib.crc32(json.dumps(facts).encode())
