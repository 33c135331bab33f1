"""The last bytes of a finished cache file, which HDF5 readers ignore.

A file that was cut short has lost its seal. The seal also holds a few sizes, so that the
Snakefile can check a whole cache and size its jobs without importing h5py.
"""

import json
import os
from pathlib import Path

_LENGTH = 256
_MARK = b"\nhilbertian "


def seal(path: Path, sizes: dict[str, int]) -> None:
    with path.open("ab") as file:
        facts = {"offset": file.tell(), **sizes}
        file.write((_MARK + json.dumps(facts).encode()).ljust(_LENGTH))


def read_seal(path: Path) -> dict[str, int] | None:
    """The sizes that `path` was sealed with, or None if it is missing or not whole."""
    try:
        with path.open("rb") as file:
            offset = file.seek(max(file.seek(0, os.SEEK_END) - _LENGTH, 0))
            tail = file.read()
        facts = json.loads(tail.removeprefix(_MARK)) if tail.startswith(_MARK) else {}
    except (FileNotFoundError, ValueError):
        return None
    return facts if facts.pop("offset", None) == offset else None
