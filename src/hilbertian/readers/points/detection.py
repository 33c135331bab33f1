"""Whether a path holds sets of points, and which columns then name the samples and their labels."""

import re
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from hilbertian.errors import InputError
from hilbertian.readers.archives import DAMAGE, Entry, contents, files, streamed
from hilbertian.readers.cell_types.detection import type_in_one_sample, with_cell_type
from hilbertian.readers.class_folders import is_beside_the_data
from hilbertian.readers.matrices.annotated import is_annotated, open_annotated
from hilbertian.readers.names import folded
from hilbertian.readers.points.fcs import SIGNATURE
from hilbertian.readers.points.files import points_sheet
from hilbertian.readers.points.sets import MOST_MARKERS
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import is_numeral
from hilbertian.readers.tables.columns import matches
from hilbertian.readers.tables.long import value_column
from hilbertian.readers.tables.sheets import Sheet

_SAMPLE = re.compile(
    r".*(sample|donor|patient|subject|individual|bag|set|orig.ident|file|mouse).*|id"
)
_LEAST_SAMPLES, _ROWS = 6, 50_000


def as_points(source: Source, insist: bool) -> Source | None:
    """The source with the keys that read it as points. Unless we `insist`, None if it has none."""
    assert source.path is not None
    found = replace(source, format="points")
    listed = [
        e.name for e in islice(files(source.path), 50) if not is_beside_the_data(e.name, source)
    ]
    if any(_is_fcs(entry) for entry in islice(files(source.path), 50) if entry.name in listed):
        return found
    entries = (entry for entry in files(source.path) if entry.name in listed)
    try:
        if len(listed) == 1:
            return next((_one_file(entry, found, insist) for entry in entries), None)
        votes = [_is_one_set(entry, source) for entry in islice(entries, 5)]
    except InputError:
        if insist:
            raise
        return None
    if not (insist or (len(listed) >= _LEAST_SAMPLES and sum(votes) >= 4)):
        return None
    firsts = islice((entry for entry in files(source.path) if entry.name in listed), 5)
    return replace(
        found, cell_type=next(filter(None, (_type_column(e, found) for e in firsts)), None)
    )


def _type_column(entry: Entry, source: Source) -> str | None:
    """Return the column of cell types in one sample's file, if it has one."""
    try:
        if is_annotated(entry):
            obs = open_annotated(entry).obs
            return type_in_one_sample(source, [*obs], lambda place: obs.iloc[:, place].tolist())
        sheet = points_sheet(entry.name, contents(entry), source)
        return type_in_one_sample(source, sheet.names, sheet.column)
    except InputError:
        return None


def usual_obsm(data: Any) -> str | None:
    """Return the principal components of an AnnData whose variables are genes, if it has them.

    Without X, it is the widest embedding, since the narrow ones are only for drawing.
    """
    if data.X is None:
        return max(data.obsm, key=lambda key: data.obsm[key].shape[-1], default=None)
    if data.n_vars <= MOST_MARKERS:
        return None
    return next((key for key in data.obsm if "pca" in key.lower()), None)


def _is_fcs(entry: Entry) -> bool:
    """Return whether a file starts as FCS does, or is named so and may be a damaged one."""
    try:
        with streamed(entry) as stream:
            return bool(SIGNATURE.match(stream.read(7))) or entry.name.lower().endswith(".fcs")
    except DAMAGE:
        return False


def _is_one_set(entry: Entry, source: Source) -> bool:
    """Rows of measurements, where a table of one sample's counts has a name in each row."""
    if entry.name.lower().endswith(".npy") or is_annotated(entry):
        return True
    try:
        sheet = points_sheet(entry.name, contents(entry), source)
    except InputError:
        return False
    measured = [c for c in sheet.numeric if not _rises(sheet.head[c])]
    has_names = any(len(set(sheet.head[c])) == len(sheet.head[c]) for c in sheet.worded)
    is_counts = value_column(sheet.names) is not None or (has_names and len(measured) < 5)
    is_fractional = sum(any("." in cell or "," in cell for cell in sheet.head[c]) for c in measured)
    # Whole numbers are measurements if no column could name a bin: all but a clock repeat values.
    repeats = all(len(set(sheet.head[c])) < len(sheet.head[c]) for c in measured[:1])
    has_grid = 0 not in measured and folded(sheet.names[0]) != "time"
    is_digitised = len(measured) > 2 and repeats and not (sheet.worded or has_grid)
    return (
        len(sheet.head[0]) > 1
        and (is_fractional >= 2 or is_digitised)
        and not is_counts
        and not (has_names and is_fractional < 5)
    )


def _may_be_cells(sheet: Sheet) -> bool:
    """Whether the rows are neither the counts of a long table nor documents."""
    texts = (set(sheet.head[place]) for place in sheet.worded)
    spaced = (sum(" " in cell for cell in distinct) for distinct in texts)
    has_prose = any(count > len(sheet.head[0]) / 2 for count in spaced)
    return value_column(sheet.names) is None and not has_prose


def _rises(cells: Any) -> bool:
    """As a spectrum's grid or the rows' numbers do."""
    values = np.array([float(cell) for cell in cells if re.fullmatch(r"[-+]?[\d]+\.?\d*", cell)])
    return len(values) > 10 and abs(np.sign(np.diff(values)).mean()) == 1


def _one_file(entry: Entry, source: Source, insist: bool) -> Source | None:
    if is_annotated(entry):
        data = open_annotated(entry)
        columns = {name: cells.astype(str).tolist() for name, cells in data.obs.items()}
        if typed := with_cell_type(source, [*columns], [*columns.values()].__getitem__):
            return typed
        is_plain, least = True, 10
        source = replace(source, obsm=source.obsm or usual_obsm(data))
    else:
        sheet = points_sheet(entry.name, contents(entry), source)
        if (insist or _may_be_cells(sheet)) and (
            typed := with_cell_type(source, sheet.names, sheet.column)
        ):
            return typed
        if len(sheet.numeric) < 2 or (not insist and value_column(sheet.names) is not None):
            return None
        top = [cell for c in sheet.numeric for cell in sheet.head[c]]
        # Counts are never negative. Without such a sign, only many rows for each id show points.
        is_signed = sum(cell.startswith("-") and is_numeral(cell) for cell in top) > len(top) / 50
        is_plain, least = (
            is_signed or sum("." in cell for cell in top) > len(top) / 2,
            2 if is_signed else 100,
        )
        if not (is_plain or insist):
            return None
        places = [
            c
            for c, name in enumerate(sheet.names)
            if c in sheet.worded or _SAMPLE.fullmatch(folded(name))
        ]
        places += matches(sheet.names, source.label or "label")
        columns = {sheet.names[c]: cells for c, cells in sheet.columns(places).cells.items()}
        if not insist and any(
            len(set(c)) == len(c) and not re.search("cell|event|point|barcode", folded(n))
            for n, c in columns.items()
        ):
            return None  # each row has a name, so it is a sample
    label = next(
        (columns[[*columns][place]] for place in matches([*columns], source.label or "")), None
    )
    sizes = {name: len(set(cells)) for name, cells in columns.items()}
    ids = [
        name
        for name, cells in columns.items()
        if _LEAST_SAMPLES <= sizes[name] <= len(cells) / (1.5 if insist else least)
        and (
            cells is not label
            and (
                len(set(zip(cells, label, strict=True))) == sizes[name]
                if label
                else _SAMPLE.fullmatch(folded(name))
            )
        )
    ]
    best = max(
        ids, key=lambda name: (bool(_SAMPLE.fullmatch(folded(name))), sizes[name]), default=None
    )
    return replace(source, id=best) if best or insist else None
