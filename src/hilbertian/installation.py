"""Where the workflow's own files are, and how to add an optional library to this installation."""

import shlex
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel has the workflow inside the package, and a checkout has it at the top.
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]

SCHEMA = ROOT / "workflow/schemas/config.schema.yaml"
PRESETS = {"demo": ROOT / "config.yaml", "paper": ROOT / "workflow/presets/paper.yaml"}

# The libraries of each extra in pyproject.toml. A job under conda has no package metadata to ask.
EXTRAS = {
    "anndata": "anndata>=0.12",
    "biom": "biom-format>=2.1.16",
    "cluster": "snakemake-executor-plugin-cluster-generic>=1.0.9",
    "kantorovich": "pot>=0.9.5",
    "parquet": "pyarrow>=16",
    "pretrained": "sentence-transformers>=5.0 huggingface-hub>=2.8",
    "slurm": "snakemake-executor-plugin-slurm>=2.8",
}


def install_command(extra: str) -> str:
    """Return the shell command that installs an extra's library into the running Python.

    It names the library, since pip can resolve `hilbertian[extra]` only where hilbertian is
    already installed.
    """
    return shlex.join([sys.executable, "-m", "pip", "install", *EXTRAS[extra].split()])
