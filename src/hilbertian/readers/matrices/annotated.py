"""Opening an AnnData file, whatever its name or its age."""

import warnings
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any

import h5py

from hilbertian.errors import reported
from hilbertian.readers.archives import DAMAGE, Entry, contents, needing, streamed

MAGIC = b"\x89HDF\r\n\x1a\n"


def is_annotated(entry: Entry) -> bool:
    """Whether a file is HDF5 with `obs`. One that cannot be opened is judged by its name."""
    try:
        with streamed(entry) as stream:
            if stream.read(len(MAGIC)) == MAGIC:
                with h5py.File(_seekable(entry)) as file:
                    return "obs" in file
    except DAMAGE:
        pass
    return entry.name.lower().endswith(".h5ad")


def open_annotated(entry: Entry) -> Any:
    """Return an AnnData whose matrices stay in the file until they are sliced.

    `uns` and the graphs are not read, so nothing that another program put there can fail.
    """
    with needing(entry.name, "anndata", extra="anndata"):
        from anndata import AnnData, read_h5ad
        from anndata.io import read_elem, sparse_dataset

    def matrix(element: Any) -> Any:
        return sparse_dataset(element) if isinstance(element, h5py.Group) else element

    # anndata's error for an unknown element has no public class, and it warns of older files.
    fault = f"{entry.name} is cut off or damaged, or needs a newer anndata"
    with reported((Exception,), fault), warnings.catch_warnings(action="ignore"):
        file = h5py.File(stored := _seekable(entry))
        if isinstance(file["obs"], h5py.Dataset):  # before 0.7, the categories were in `uns`
            return read_h5ad(stored)
        parts = {k: read_elem(file[k]) for k in ("obs", "var", "obsm", "varm") if k in file}
        if "raw/X" in file:
            parts["raw"] = {"X": matrix(file["raw/X"]), "var": read_elem(file["raw/var"])}
        layers = {name: matrix(layer) for name, layer in file.get("layers", {}).items()}
        X = file.get("X")
        is_null = X is not None and X.attrs.get("encoding-type") == "null"
        return AnnData(None if is_null else matrix(X), layers=layers, **parts)


def _seekable(entry: Entry) -> Path | BytesIO:
    """Return the path of a plain file, which is then never held whole, or else its bytes."""
    if entry.path:
        with streamed(entry) as stream:
            if isinstance(stream, BufferedReader):
                return entry.path
    return BytesIO(contents(entry))
