"""Files that appear whole or not at all, and the sweeping up after writers that were killed."""

import errno
import os
import re
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_DRAFT = re.compile(r"\..*@(?P<host>[^@]*)@(?P<pid>\d+)\.tmp")
# A writer on another host cannot be asked whether it lives.
_ABANDONED_AFTER_SECONDS = 24 * 3600

_open_drafts: set[Path] = set()


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A free name beside `path`, for a file or a folder that is removed on the way out."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:40]}@{socket.gethostname()}@{os.getpid()}.tmp")
    _open_drafts.add(draft)
    try:
        yield draft
    finally:
        _remove(draft)
        _open_drafts.discard(draft)


def abandon_drafts() -> None:
    """For a process that is about to exit without unwinding."""
    for draft in list(_open_drafts):
        _remove(draft)


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A name to write to, which becomes `path` if the block ends well."""
    with draft_of(path) as draft:
        yield draft
        draft.replace(path)


def full_disk_in(account: str) -> str | None:
    """The system's words for a full disk, if the account of an error holds them."""
    causes = map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))
    return next((cause for cause in causes if cause in account), None)


def drafts(folder: Path) -> list[Path]:
    return [path for path in folder.glob(".*.tmp") if _DRAFT.fullmatch(path.name)]


def sweep(folder: Path) -> None:
    """Remove the drafts in `folder` whose writers are dead."""
    for draft in drafts(folder):
        _, host, pid = draft.stem.rsplit("@", 2)
        with suppress(FileNotFoundError, PermissionError):
            if host == socket.gethostname():
                dead = not is_running(int(pid))
            else:
                dead = time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS
            if dead:
                _remove(draft)


def is_running(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
