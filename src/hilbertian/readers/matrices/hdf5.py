"""Format `hdf5`: AnnData's .h5ad, or the .h5 that Cell Ranger writes."""

from dataclasses import replace
from io import BytesIO
from typing import Any

import h5py
import numpy as np
from scipy.sparse import csr_array, issparse

from hilbertian.errors import InputError, listing
from hilbertian.readers.archives import Entry
from hilbertian.readers.matrices.annotated import MAGIC, open_annotated
from hilbertian.readers.matrices.mtx import genes_only
from hilbertian.readers.memory.objects import is_anndata, unsuited
from hilbertian.readers.pieces import Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, checked_counts
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import cell_text
from hilbertian.readers.tables.columns import Columns, check_unique
from hilbertian.readers.tables.frames import texts_of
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
    may_be_raw = reads_raw and data.raw is not None and not (signed or is_layer)
    if may_be_raw and not _are_counts(values) and _are_counts(raw := _in_memory(data.raw.X)):
        values, var, notes = raw, data.raw.var, ["The counts are those of .raw, since X has none."]
    if values is None:
        raise InputError(
            f"{place} has no X. Save the counts as X, or as the layer 'counts'. If its rows are "
            "cells, set `format: points`, `id` and `obsm`."
        )
    samples = _annotated(place, data.obs, var, values, signed).with_notes(*notes)
    return _with_unique_bins(place, samples.with_plan(reads_raw=_are_counts(values)))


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
    try:
        if kind_of(data) == "anndata":
            return of_anndata(place, open_annotated(Entry(place, lambda: data)), signed, reads_raw)
        with h5py.File(BytesIO(data)) as file:
            samples = _cell_ranger(place, file, signed)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{place} is damaged, or is neither AnnData nor Cell Ranger's matrix ({error}). "
            "Save it again."
        ) from error
    return _with_unique_bins(place, samples)


def _with_unique_bins(place: str, samples: Samples) -> Samples:
    remedy = "Give each its own, as AnnData's var_names_make_unique() does."
    check_unique(samples.bins, "bin names", place, remedy)
    return samples


def _annotated(place: str, obs: Any, var: Any, values: Any, signed: bool) -> Samples:
    ids, bins = (list(map(cell_text, frame.index)) for frame in (obs, var))
    about, of_bins = _texts(obs), _texts(var)
    coded = tuple(
        name for name, dtype in zip(about, obs.dtypes, strict=True) if dtype == "category"
    )
    samples = Samples(
        checked_counts(values.astype(float), ids, bins, place, signed),
        ids,
        bins,
        ReadPlan("table", signed=signed),
        lineages=lineages_in(of_bins),
    )
    if about:
        columns = Columns(place, list(about), dict(enumerate(about.values())), categorical=coded)
        samples = replace(samples, columns=columns)
    return genes_only(samples, of_bins.get("feature_types", []))


def _texts(frame: Any) -> dict[str, list[str]]:
    return {cell_text(name): texts_of(cells) for name, cells in frame.items()}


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
    counts = checked_counts(matrix, ids, bins, place, signed)
    return genes_only(Samples(counts, ids, bins, ReadPlan("table", signed=signed)), types)
