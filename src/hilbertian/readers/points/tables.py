"""Opening a file or an object of points: FCS, NumPy, AnnData or a table."""

import sys
from dataclasses import dataclass, field, replace
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse, vstack

from hilbertian.errors import InputError, listing, suggestion
from hilbertian.readers.archives import Entry, contents
from hilbertian.readers.matrices.annotated import is_annotated, open_annotated
from hilbertian.readers.matrices.npz import opened
from hilbertian.readers.memory.objects import is_anndata, is_frame
from hilbertian.readers.points import cytometry, fcs
from hilbertian.readers.points.axes import Axes, axes_of
from hilbertian.readers.points.channels import Channels
from hilbertian.readers.points.sets import MOST_MARKERS, check_channel_count
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import cell_text, is_numeral
from hilbertian.readers.tables.columns import Columns, matches, roles
from hilbertian.readers.tables.frames import frame_columns
from hilbertian.readers.tables.numerals import read_numbers
from hilbertian.readers.tables.sheets import Sheet, frame_sheet, read_sheet

_CHUNK = 500_000  # cells of a table that are held as text at a time


@dataclass(frozen=True)
class PointTable:
    """Its columns and its matrices all have a row for each point."""

    columns: Columns  # those that hold text, or that a key names
    channels: Channels
    values: NDArray | csr_array
    variables: tuple[list[str], Any] | None = None  # all of an AnnData's, and their matrix
    axes: Axes = field(default_factory=dict)  # of an embedding
    acquisition: cytometry.Acquisition | None = None  # of an FCS file
    uncompensated: NDArray | None = None  # its events, which seed a large set's draw


def open_file(entry: Entry, source: Source) -> PointTable:
    """Open a file of any of the four kinds, which its content tells apart."""
    if is_annotated(entry):
        return _of_anndata(entry.name, open_annotated(entry), source)
    if not (data := contents(entry)).strip():
        raise InputError(f"{entry.name} is empty.")
    if fcs.SIGNATURE.match(data) or entry.name.lower().endswith((".fcs", ".lmd")):
        return _of_fcs(entry.name, data, source)
    if data.startswith(b"\x93NUMPY"):
        with opened(BytesIO(data), entry.name, "numpy.save") as arrays:
            return _of_matrix(entry.name, arrays["X"])
    return _of_sheet(points_sheet(entry.name, data, source), source)


def open_object(place: str, data: Any, source: Source) -> PointTable:
    """Open an AnnData, a DataFrame or a matrix, as its file would be."""
    if is_anndata(data):
        return _of_anndata(place, data, source)
    if not is_frame(data):
        return _of_matrix(place, data.toarray() if issparse(data) else np.asarray(data))
    if not len(data):
        return _of_matrix(place, np.empty(data.shape), list(map(cell_text, data.columns)))
    with_index = source.id is not None and source.id in data.index.names
    return _of_sheet(frame_sheet(place, data, with_index=with_index, signed=True), source)


def points_sheet(place: str, data: bytes, source: Source) -> Sheet:
    """Return a table of points. A first row of fractions is a point, and no header."""
    keys = replace(source, values="numbers")
    sheet = read_sheet(place, data, keys, expected=[source.id])
    is_point = all(map(is_numeral, sheet.names)) and not all(map(str.isdecimal, sheet.names))
    if is_point and source.header is None:
        return read_sheet(place, data, replace(keys, header=False))
    return sheet


def _of_matrix(place: str, X: NDArray, names: list[str] | None = None) -> PointTable:
    if X.ndim != 2 or X.dtype.kind not in "buif":
        raise InputError(f"{place} is not a matrix of numbers, with a row for each point.")
    channels = Channels.of(names or list(map(str, range(X.shape[1]))))
    return PointTable(Columns(place, [], {}), channels, X)


def _of_fcs(place: str, data: bytes, source: Source) -> PointTable:
    """Return the compensated events, which are still on a linear scale."""
    keywords, measured = fcs.read_fcs(data)
    events = measured.copy(order="F")
    acquisition = cytometry.processed(events, keywords, source.compensate)
    channels = cytometry.channels_of(keywords)
    return PointTable(
        Columns(place, [], {}), channels, events, acquisition=acquisition, uncompensated=measured
    )


def _of_sheet(sheet: Sheet, source: Source) -> PointTable:
    keys = [source.id, source.cell_type, *(column for _, column in roles(source))]
    named = {place for key in keys if key is not None for place in matches(sheet.names, key)}
    numeric = [place for place in sheet.numeric if place not in named]
    worded = sorted(set(range(len(sheet.names))).difference(numeric))
    blocks = [csr_array((0, len(numeric)))]
    texts: dict[int, list[str]] = {place: [] for place in worded}
    for chunk in sheet.chunks(_CHUNK // len(sheet.names) + 1):
        numbers = read_numbers(chunk, worded, remedy="Correct it.")
        blocks.append(numbers.matrix[:, numeric])
        for place in worded:
            texts[place] += map(sys.intern, numbers.kept[place])
    X = vstack(blocks, format="csr")
    channels = Channels.of([sheet.names[place] for place in numeric])
    return PointTable(sheet.holding(texts), channels, X)


def _of_anndata(place: str, data: Any, source: Source) -> PointTable:
    """Load the embedding that `obsm` names, or else those variables that are kept as points."""
    genes = [] if data.X is None else list(map(cell_text, data.var_names))
    axes: Axes = {}
    values: Any = np.empty((data.n_obs, 0))
    embeddings = listing(data.obsm) or "none"
    if source.obsm:
        if source.obsm not in data.obsm:
            hint = suggestion(source.obsm, data.obsm)
            raise InputError(f"{place} has no obsm {source.obsm!r}. {hint}")
        values = np.asarray(data.obsm[source.obsm])
        axes = axes_of(data, values)
        channels = Channels.of([f"{source.obsm}_{n + 1}" for n in range(values.shape[1])])
    elif data.X is None and source.cell_type is None:
        raise InputError(f"{place} has no X. Set `obsm` to one of {embeddings}.")
    else:
        channels = Channels.of(genes)
        channels = channels[places := channels.worth_keeping(source)]
        remedy = f"Name some as `channels`, or an embedding as `obsm`. It has {embeddings}."
        check_channel_count(len(places), place, remedy)
        if places:  # indexing a sparse matrix on disk fails with recent SciPy
            X = data.X.to_memory() if hasattr(data.X, "to_memory") else data.X
            values = (csr_array(X) if issparse(X) else X)[:, places]
    # Normalising overwrites X, and does not even out the cells' depths as adding up counts does.
    has_layer = len(genes) > MOST_MARKERS and "counts" in data.layers
    variables = genes, data.layers["counts"] if has_layer else data.X
    return PointTable(frame_columns(place, data.obs), channels, values, variables, axes)
