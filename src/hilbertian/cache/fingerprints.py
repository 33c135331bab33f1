"""Hashes of the contents of local data, remembered so that unchanged files are read once."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hilbertian.cache.atomic import atomically

# A file system's clock is coarse: a file that changed just now may change again unseen.
_SETTLED_NANOSECONDS = 2 * 10**9


class Fingerprints:
    """SHA-256 of files and folders. A file is known by its size, both its times and its inode."""

    def __init__(self, memory: Path | None = None) -> None:
        """`memory` is a file in which the hashes outlast this process."""
        self._memory = memory
        self._known: dict[str, list] = {}
        self._used: dict[str, list] = {}
        with suppress(FileNotFoundError, ValueError):
            self._known = json.loads(memory.read_bytes()) if memory else {}

    def of(self, path: Path) -> tuple[str, int]:
        """The hash, and the size in bytes."""
        if not path.is_dir():
            return self._of_file(str(path))
        digest, total = hashlib.sha256(), 0
        for file in _files(str(path), frozenset()):
            try:
                content, size = ("", 0) if file.endswith("/") else self._of_file(file)
            except OSError:  # the reader will list it as unreadable
                content, size = "unreadable", 0
            digest.update(os.fsencode(f"{file.removeprefix(str(path))}\0{content}"))
            total += size
        return digest.hexdigest(), total

    def remember(self) -> None:
        if self._memory and self._used != self._known:
            with atomically(self._memory) as draft:
                draft.write_text(json.dumps(self._used))

    def _of_file(self, path: str) -> tuple[str, int]:
        status = os.stat(path)  # noqa: PTH116 (a Path for each of 100,000 files is slow)
        state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        entry = self._used.get(path) or self._known.get(path)
        if entry is None or entry[:-1] != state:
            settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS
            with Path(path).open("rb") as file:
                entry = [*state, hashlib.file_digest(file, "sha256").hexdigest()]
            if not settled:
                return entry[-1], status.st_size
        self._used[path] = entry
        return entry[-1], status.st_size


def _files(folder: str, above: frozenset[str]) -> Iterator[str]:
    """What a reader can see, in order: nothing hidden, and links followed but not loops."""
    real = os.path.realpath(folder)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir() and os.path.realpath(entry.path) not in above | {real}:
            yield entry.path + "/"  # an empty class folder gets a warning, so it counts too
            yield from _files(entry.path, above | {real})
        elif entry.is_file():
            yield entry.path
