"""numba's disk cache watches one file for each function, but the solver's call across files."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from numba import njit

from hilbertian.hardware import KEEP_COMPILED

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:16]

inner = partial(njit, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For what only compiled code calls."""

leaf = partial(inner, _nrt=False)
"""The same, if it makes no array. It is spared reference counts, which are slow."""


def cached(function: Callable) -> Any:
    """Compile it, and keep the code until any file of this package changes."""
    function.__qualname__ += f"_{_DIGEST}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    return njit(cache=KEEP_COMPILED, **options)(function)
