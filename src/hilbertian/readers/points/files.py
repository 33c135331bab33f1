"""One file of points: FCS, NumPy, AnnData or a table."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from io import BytesIO
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.encoders.outliers import Selection, drawn_rows, select
from hilbertian.errors import InputError, listing, suggestion
from hilbertian.readers.archives import Entry, contents
from hilbertian.readers.matrices.annotated import is_annotated, open_annotated
from hilbertian.readers.matrices.npz import opened
from hilbertian.readers.memory.objects import (
    is_anndata,
    is_frame,
)
from hilbertian.readers.points import cytometry, fcs
from hilbertian.readers.points.axes import Axes, axes_of
from hilbertian.readers.points.sets import check_channel_count
from hilbertian.readers.source import Column, Source
from hilbertian.readers.tables.cells import is_numeral
from hilbertian.readers.tables.columns import matches, position, roles
from hilbertian.readers.tables.numerals import read_numbers
from hilbertian.readers.tables.sheets import Sheet, frame_sheet, read_sheet

_ROWS = 20_000  # of a table, at a time


@dataclass(frozen=True)
class Points:
    channels: list[str]
    sets: dict[str, NDArray]  # by id; a file of one sample has only the id ""
    about: dict[str, dict[str, str]] = field(default_factory=dict)  # each column's value, by id
    mixed: list[str] = field(default_factory=list)  # columns that vary within a sample
    aliases: dict[str, str] = field(default_factory=dict)  # a channel, by its detector's name
    cofactor: float | None = None  # of the arcsinh scale that suits it, where it needs one
    axes: Axes = field(default_factory=dict)  # of an embedding
    selections: dict[str, Selection | None] = field(default_factory=dict)  # of reduced sets, by id
    # Only of an FCS file
    detectors: dict[str, str] = field(default_factory=dict)  # by channel
    no_markers: list[str] = field(default_factory=list)  # clocks, barcodes and beads
    range: float | None = None  # the top of its instrument's scale
    is_transformed: bool = False
    done: list[str] = field(default_factory=list)  # in words that follow "the file was"


def read_points(entry: Entry, source: Source) -> Points:
    """With the key `id`, the file holds several samples."""
    if is_annotated(entry):
        return _annotated(open_annotated(entry), entry.name, source)
    if not (data := contents(entry)).strip():
        raise InputError("the file is empty")
    if fcs.SIGNATURE.match(data) or entry.name.lower().endswith((".fcs", ".lmd")):
        return _cytometry(data, source)
    if data.startswith(b"\x93NUMPY"):
        with opened(BytesIO(data), entry.name, "numpy.save") as arrays:
            if (X := arrays["X"]).ndim != 2 or X.dtype.kind not in "buif":
                raise ValueError("it is not a matrix of numbers, with a row for each point")
        return _numbered(X)
    return _tabled(points_sheet(entry.name, data, source), source)


def points_of(data: Any, place: str, source: Source) -> Points:
    """Return the points of an AnnData, a DataFrame or a matrix in memory."""
    if is_anndata(data):
        return _annotated(data, place, source)
    if is_frame(data):
        if not len(data):
            return Points([str(name) for name in data.columns], {})
        with_index = source.id is not None and source.id in data.index.names
        return _tabled(frame_sheet(place, data, with_index=with_index, signed=True), source)
    X = data.toarray() if hasattr(data, "toarray") else np.asarray(data)
    if X.ndim != 2 or X.dtype.kind not in "buif":
        raise InputError(f"{place} is not a matrix of numbers, with a row for each point.")
    return _numbered(X)


def _numbered(X: NDArray) -> Points:
    kept, selection = select(X)
    return Points(list(map(str, range(X.shape[1]))), {"": kept}, selections={"": selection})


def points_sheet(place: str, data: bytes, source: Source) -> Sheet:
    keys = replace(source, values="numbers")
    sheet = read_sheet(place, data, keys, expected=[source.id])
    if (
        source.header is None
        and all(map(is_numeral, sheet.names))
        and not all(map(str.isdecimal, sheet.names))
    ):
        return read_sheet(place, data, replace(keys, header=False))
    return sheet


def _cytometry(data: bytes, source: Source) -> Points:
    """Return an FCS file's compensated events, which are still on a linear scale."""
    keywords, events = fcs.read_fcs(data)
    detectors, markers = (fcs.of_each_channel(keywords, letter) for letter in "NS")
    names = cytometry.channel_names(detectors, markers)
    no_markers = list(compress(names, cytometry.are_no_markers(events, detectors, markers)))
    drawn = drawn_rows(events)
    done = [cytometry.compensate(events, keywords, source.compensate)]
    if keywords.get("NEXTDATA", "").strip("0"):
        done.append("read without the data sets after the first: export each as a file to use them")
    cofactor, top = cytometry.usual_scale(events, keywords)
    is_transformed = cytometry.is_transformed(keywords)
    scaled = events if is_transformed else np.arcsinh(events / cofactor, dtype=np.float32)
    events, selection = select(events, drawn, scaled)
    about = {f"${key}": {"": keywords.get(key, "")} for key in ("DATE", "CYT")}
    return Points(
        names,
        {"": events},
        about,
        aliases=dict(zip(detectors, names, strict=True)),
        cofactor=cofactor,
        selections={"": selection},
        detectors=dict(zip(names, detectors, strict=True)),
        no_markers=no_markers,
        range=top,
        is_transformed=is_transformed,
        done=list(filter(None, done)),
    )


def _tabled(sheet: Sheet, source: Source) -> Points:
    given = [] if source.id is None else [position(sheet, source.id, "id")]
    named = {place for _, column in roles(source) for place in matches(sheet.names, column)}
    channels = [c for c in sheet.numeric if c not in {*given, *named}]
    described = [c for c in range(len(sheet.names)) if c not in channels]
    parts: dict[str, list[NDArray]] = defaultdict(list)
    about: dict[int, dict[str, str]] = {c: {} for c in described if given}
    mixed = []
    for chunk in sheet.chunks(_ROWS):
        numbers = read_numbers(chunk, described, remedy="Correct it.")
        X = numbers.matrix[:, channels].toarray().astype(np.float32)
        ids = numbers.kept[given[0]] if given else [""] * len(X)
        for name, own in _rows_by_id(ids).items():
            parts[name].append(X[own])
        for column, values in list(about.items()):
            cells = zip(ids, numbers.kept[column], strict=True)
            if any(values.setdefault(name, cell) != cell for name, cell in cells):
                mixed.append(sheet.names[column])
                del about[column]
    sets, selections = {}, {}
    for name, pieces in parts.items():
        sets[name], selections[name] = select(np.concatenate(pieces))
    about_names = {sheet.names[column]: values for column, values in about.items()}
    names = [sheet.names[column] for column in channels]
    return Points(names, sets, about_names, mixed, selections=selections)


def _annotated(data: Any, file: str, source: Source) -> Points:
    obs, about, mixed = data.obs.astype(object).where(data.obs.notna(), "").astype(str), {}, []
    ids = [""] * len(obs) if source.id is None else obs[_column(obs, source.id, file)].tolist()
    if source.obsm and source.obsm not in data.obsm:
        raise InputError(
            f"{file} has no obsm {source.obsm!r}. {suggestion(source.obsm, data.obsm)}"
        )
    X = np.asarray(data.obsm[source.obsm]) if source.obsm else data.X
    if X is None:
        raise InputError(f"{file} has no X. Set `obsm` to one of {listing(data.obsm) or 'none'}.")
    channels = (
        [f"{source.obsm}_{n + 1}" for n in range(X.shape[1])] if source.obsm else [*data.var_names]
    )
    places = sorted({place for name in source.channels for place in matches(channels, name)})
    places = places or [*range(len(channels))]
    embeddings = listing(data.obsm) or "none"
    remedy = f"Name some as `channels`, or an embedding as `obsm`. It has {embeddings}."
    check_channel_count(len(places), file, remedy)
    if hasattr(X, "to_memory"):  # indexing a sparse matrix on disk fails with recent SciPy
        X = X.to_memory()
    sets, selections, rows_of = {}, {}, _rows_by_id(ids)
    for name, rows in rows_of.items():
        own = X[rows][:, places]
        own = np.asarray(own.toarray() if hasattr(own, "toarray") else own, np.float32)
        sets[name], selections[name] = select(own, drawn_rows(rows))
    for column, cells in obs.items() if source.id is not None else ():
        if (cells.groupby(ids).nunique() > 1).any():
            mixed.append(column)
        else:
            about[column] = {name: cells.iloc[rows[0]] for name, rows in rows_of.items()}
    axes = axes_of(data, X) if source.obsm else {}
    names = [channels[place] for place in places]
    return Points(names, sets, about, mixed, axes=axes, selections=selections)


def _column(obs: Any, column: Column, place: str) -> str:
    if not (found := matches([*obs], column)):
        raise InputError(
            f"{place} has no column {column!r} for `id`. {suggestion(str(column), obs)}"
        )
    return obs.columns[found[0]]


def _rows_by_id(ids: list[str]) -> dict[str, NDArray[np.intp]]:
    """In the order in which they first come."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(ids))}
    codes = np.array([numbers[name] for name in ids], np.intp)
    parts = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(zip(numbers, parts, strict=False))
