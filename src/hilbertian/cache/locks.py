"""Locks that the kernel releases when their holder dies, so that none is ever stale."""

import errno
import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hilbertian.errors import InputError


def is_locked(folder: Path) -> bool:
    with suppress(OSError), (folder / ".lock").open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@contextmanager
def locked(folder: Path, *, wait: bool) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            holder = os.read(lock, 200).decode().strip() or "just started"
            raise InputError(
                f"Another run ({holder}) is still running, and holds the lock on {folder}. "
                "Wait for it to end or stop it; the lock then clears itself."
            ) from None
        except OSError as error:
            # Some cluster file systems are mounted without locks. Writes are atomic all the same.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
        if not wait:
            holder = f"process {os.getpid()} on {socket.gethostname()}"
            with suppress(OSError):  # pruning must work on a full disk
                os.write(lock, holder.ljust(200).encode())
        yield
    finally:
        os.close(lock)
