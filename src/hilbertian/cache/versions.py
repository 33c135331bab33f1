"""The versions of the software that computes an entry."""

import platform
from functools import cache
from importlib import metadata

from hilbertian import __version__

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
    "anndata",
    "biopython",
    "torch",
    "transformers",
    "sentence-transformers",
)


@cache
def installed() -> dict[str, str]:
    versions = {"hilbertian": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        for found in metadata.distributions(name=name):
            versions.setdefault(name, found.version)
    return versions
