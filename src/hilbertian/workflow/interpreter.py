"""The shell words that start a job's Python."""

import os
import shlex
import socket
import sys
from contextlib import suppress
from pathlib import Path

from hilbertian.cache.keys import digest
from hilbertian.installation import PACKAGE

# Threads come from the engines' own pools. A threaded BLAS would add to them, and would make
# the last bits of a result depend on the number of cores.
_BLAS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def python_command(state: Path, *, conda: bool, on_node: bool) -> str:
    """It ends in `exec`, so that the job is Snakemake's own child and can tell when that dies."""
    variables = dict.fromkeys(_BLAS, "1")
    # numba keeps compiled code beside the source or else under home, and fails without both.
    # It also takes no lock, so nodes with unlike processors could mix up each other's code.
    if on_node or not (os.access(PACKAGE, os.W_OK) or os.access(Path.home(), os.W_OK)):
        own = state / "numba" / socket.gethostname()
        variables["NUMBA_CACHE_DIR"] = os.environ.get("NUMBA_CACHE_DIR", str(own))
    if conda:
        variables["PYTHONPATH"] = os.path.relpath(_package_alone(state))
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
    return f"{settings} exec {'python -s' if conda else shlex.quote(sys.executable)} -P"


def _package_alone(state: Path) -> Path:
    """A folder with just this package. Its site-packages would shadow conda's libraries."""
    folder = state / f"import-{digest(str(PACKAGE))}"
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / PACKAGE.name).symlink_to(PACKAGE)
    return folder
