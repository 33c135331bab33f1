"""What a set of results was made from, and with."""

import math
import platform
from importlib import metadata
from typing import Any

from hilbertian import __version__
from hilbertian.cache.keys import ALGORITHM_VERSIONS

_LIBRARIES = (
    "snakemake",
    "numpy",
    "scipy",
    "numba",
    "scikit-learn",
    "scikit-image",
    "pillow",
    "colormath",
    "h5py",
    "pandas",
    "pot",
    "biom-format",
)


def provenance(key: str, config: dict[str, Any], data: dict[str, Any]) -> dict[str, Any]:
    versions = {"hilbertian": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        for installed in metadata.distributions(name=name):
            versions.setdefault(name, installed.version)
    return {
        "key": key,
        "config": _strict(config),
        "versions": versions,
        "algorithms": ALGORITHM_VERSIONS,
        "data": data,
        "platform": platform.platform(),
    }


def _strict(value: Any) -> Any:
    """JSON has no infinity, which α may be."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return "inf" if value == math.inf else value
