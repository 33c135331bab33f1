"""Format `hdf5`: AnnData's .h5ad, or the .h5 that Cell Ranger writes."""

from dataclasses import replace
from io import BytesIO
from typing import Any

import h5py
import numpy as np
from scipy.sparse import csr_array, issparse

from hilbertian.errors import InputError, listing, reported
from hilbertian.readers.archives import Entry
from hilbertian.readers.matrices.annotated import MAGIC, open_annotated
from hilbertian.readers.matrices.mtx import genes_only
from hilbertian.readers.memory.objects import is_anndata, unsuited
from hilbertian.readers.pieces import Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, checked_counts
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import cell_text
from hilbertian.readers.tables.columns import check_unique
from hilbertian.readers.tables.frames import frame_columns
from hilbertian.readers.tables.sheets import load
from hilbertian.readers.taxonomy import lineages_in


def read(source: Source, reading: Reading) -> Samples:
    assert source.path is not None
    return parse(*load(source.path), signed=source.values == "numbers")


def read_object(source: Source, reading: Reading) -> Samples:
    assert source.in_memory is not None
    if not is_anndata(source.in_memory.data):
        raise unsuited(source, "an AnnData")
    return of_anndata(str(source.path), source.in_memory.data, source.values == "numbers")


def of_anndata(place: str, data: Any, signed: bool = False, reads_raw: bool = True) -> Samples:
    """Return the rows of an AnnData as samples.

    Normalising overwrites X, so Scanpy's users keep the counts in a layer or in `raw`.
    """
    is_layer = "counts" in data.layers and not signed
    values, var = _in_memory(data.layers["counts"] if is_layer else data.X), data.var
    notes = ["The counts are those of the layer 'counts', and not X."] if is_layer else []
    if reads_raw and not (signed or is_layer or _are_counts(values)):
        # Recent versions of anndata list X among the layers, as None.
        named = [name for name in data.layers if name and "count" in name.lower()]
        others = {f"the layer {name!r}": (data.layers[name], var) for name in named}
        others |= {} if data.raw is None else {".raw": (data.raw.X, data.raw.var)}
        for name, (stored, variables) in others.items():
            if _are_counts(counts := _in_memory(stored)):
                values, var = counts, variables
                notes = [f"The counts are those of {name}, since X has none."]
                break
    if values is None:
        raise InputError(
            f"{place} has no X. Save the counts as X, or as the layer 'counts'. If its rows are "
            "cells, set `format: points`, `id` and `obsm`."
        )
    ids, bins = (list(map(cell_text, frame.index)) for frame in (data.obs, var))
    features = frame_columns(place, var)
    about = dict(zip(features.names, features.cells.values(), strict=True))
    samples = _samples(place, values.astype(float), ids, about, bins, signed)
    if len(data.obs.columns):
        samples = replace(samples, columns=frame_columns(place, data.obs))
    return samples.with_notes(*notes).with_plan(reads_raw=_are_counts(values))


def _in_memory(matrix: Any) -> Any:
    if isinstance(matrix, h5py.Dataset):
        return matrix[:]
    return matrix.to_memory() if hasattr(matrix, "to_memory") else matrix


def _are_counts(matrix: Any) -> bool:
    if matrix is None:
        return False
    values = matrix.data if issparse(matrix) else np.asarray(matrix)
    return bool((values >= 0).all() and not (values % 1).any())


def kind_of(data: bytes) -> str | None:
    """`biom`, `anndata` or `other` for an HDF5 file, even a damaged one."""
    if not data.startswith(MAGIC):
        return None
    try:
        with h5py.File(BytesIO(data)) as file:
            return "biom" if "observation" in file else "anndata" if "obs" in file else "other"
    except OSError:
        return "other"


def parse(place: str, data: bytes, signed: bool = False, reads_raw: bool = True) -> Samples:
    fault = f"{place} is damaged, or is neither AnnData nor Cell Ranger's matrix"
    with reported((OSError, ValueError, LookupError, TypeError), fault, "Save it again."):
        if kind_of(data) == "anndata":
            return of_anndata(place, open_annotated(Entry(place, lambda: data)), signed, reads_raw)
        with h5py.File(BytesIO(data)) as file:
            return _cell_ranger(place, file, signed)


def _samples(
    place: str,
    values: Any,
    ids: list[str],
    about: dict[str, list[str]],
    bins: list[str],
    signed: bool,
) -> Samples:
    """Return the samples of either kind of file. `about` is what it says of each bin."""
    counts = checked_counts(values, ids, bins, place, signed)
    plan = ReadPlan("table", signed=signed)
    samples = Samples(counts, ids, bins, plan, lineages=lineages_in(about))
    samples = genes_only(samples, about.get("feature_types", []))
    remedy = "Give each its own, as AnnData's var_names_make_unique() does."
    check_unique(samples.bins, "bin names", place, remedy)
    return samples


def _cell_ranger(place: str, file: h5py.File, signed: bool) -> Samples:
    """Since version 3, one group `matrix`; before, a group for each genome. A column is a cell."""
    groups = [item for item in file.values() if isinstance(item, h5py.Group) and "indptr" in item]
    if len(groups) != 1:
        raise InputError(
            f"{place} is an HDF5 file, but not AnnData, BIOM or one matrix of Cell Ranger's: it "
            f"holds {listing(file) or 'nothing'}. Save the counts as .h5ad, or as a table."
        )
    (group,) = groups
    features = "features/id" if "features" in group else "genes"
    ids, bins, types = (
        list(map(cell_text, group[name][:].tolist())) if name in group else []
        for name in ("barcodes", features, "features/feature_type")
    )
    parts = tuple(group[name][:] for name in ("data", "indices", "indptr"))
    matrix = csr_array(parts, shape=(len(ids), len(bins)))
    matrix.check_format()
    return _samples(place, matrix, ids, {"feature_types": types}, bins, signed)
