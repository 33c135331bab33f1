"""One table or AnnData of cells, added up by sample and type. A matrix is read in blocks."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array, vstack

from hilbertian.engines.layout import with_values
from hilbertian.errors import InputError
from hilbertian.readers.archives import Entry, contents
from hilbertian.readers.matrices.annotated import is_annotated, open_annotated
from hilbertian.readers.memory.objects import is_anndata
from hilbertian.readers.names import cleaned, folded
from hilbertian.readers.points.files import points_sheet
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import cell_text, is_missing
from hilbertian.readers.tables.columns import Columns, matches, position, roles
from hilbertian.readers.tables.frames import texts_of
from hilbertian.readers.tables.numerals import read_numbers
from hilbertian.readers.tables.sheets import Sheet, frame_sheet

UNTYPED = "(no type)"

_BLOCK = 2**22  # values of a matrix at a time
_ROWS = 20_000  # of a table at a time
_MOST_ZEROS = 0.1  # of a coordinate's values. Genes such as DDX3X and DDX3Y have far more.

Block = tuple[slice, slice, Any]
"""Some rows and columns of the matrix of cells × channels, and their values."""


@dataclass(frozen=True)
class Totals:
    """Each row is the cells of one type in one sample."""

    samples: list[str]  # empty text where the file is one sample, or the cells name none
    types: list[str]
    cells: NDArray[np.intp]  # how many there are
    channels: list[str]
    sums: NDArray[np.float64]  # rows × channels
    missing: csr_array  # rows × channels: how many of the cells have no value
    is_whole: bool  # whether every value could be a count
    about: dict[str, dict[str, str]]  # the columns that describe samples: each one's value, by id
    unused: dict[str, list[str]]  # the columns that were left out, by reason


def file_totals(entry: Entry, source: Source, may_lack_id: bool = False) -> Totals:
    """Add up a file's cells. With `may_lack_id`, a file without that column is one sample."""
    if is_annotated(entry):
        return _of_anndata(entry.name, open_annotated(entry), source, may_lack_id)
    return _of_sheet(points_sheet(entry.name, contents(entry), source), source, may_lack_id)


def object_totals(data: Any, place: str, source: Source) -> Totals:
    """Add up the cells of an AnnData or a DataFrame."""
    if is_anndata(data):
        return _of_anndata(place, data, source, False)
    with_index = source.id is not None and source.id in data.index.names
    sheet = frame_sheet(place, data, with_index=with_index, signed=True)
    return _of_sheet(sheet, source, False)


def _of_anndata(place: str, data: Any, source: Source, may_lack_id: bool) -> Totals:
    texts = (texts_of(column) for _, column in data.obs.items())
    table = Columns(place, list(map(cell_text, data.obs.columns)), dict(enumerate(texts)))
    if data.X is None:
        return _added_up(table, [], (), source, may_lack_id)
    try:
        genes = list(map(cell_text, data.var_names))
        return _added_up(table, genes, _blocks(data.X, data.shape), source, may_lack_id)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{place}: X is damaged, or holds no numbers ({error}).") from error


def _blocks(X: Any, shape: tuple[int, int]) -> Iterator[Block]:
    """Yield a matrix in parts. A sparse one is cut along the axis by which it is stored."""
    if hasattr(X, "group"):  # it is in a file, and anndata's own slicing fails with recent SciPy
        data, indices, starts = X.group["data"], X.group["indices"], X.group["indptr"][:]
    elif hasattr(X, "indptr"):
        data, indices, starts = X.data, X.indices, X.indptr
    else:
        step = max(_BLOCK // max(shape[1], 1), 1)
        for first in range(0, shape[0], step):
            yield slice(first, first + step), slice(None), X[first : first + step]
        return
    is_by_gene = X.format == "csc"
    cuts = starts.searchsorted(range(_BLOCK, starts[-1], _BLOCK))
    for first, last in pairwise(sorted({0, *cuts.tolist(), len(starts) - 1})):
        stored, lines = slice(starts[first], starts[last]), slice(first, last)
        parts = data[stored], indices[stored], starts[first : last + 1] - starts[first]
        block = csr_array(parts, shape=(last - first, shape[0 if is_by_gene else 1]))
        block.check_format()
        yield (slice(None), lines, block.T) if is_by_gene else (lines, slice(None), block)


def _of_sheet(sheet: Sheet, source: Source, may_lack_id: bool) -> Totals:
    """Tell a table's measurements from its other numbers, unless `channels` names them."""
    keys = [source.id, source.cell_type, *(column for _, column in roles(source))]
    named = {place for key in keys if key is not None for place in matches(sheet.names, key)}
    numeric = [place for place in sheet.numeric if place not in named]
    texts = sorted(set(range(len(sheet.names))).difference(numeric))
    ids = _sample_ids(sheet.columns(texts), source, may_lack_id)
    if not ids:
        raise InputError(f"{sheet.place} has no cells.")
    parts = (read_numbers(chunk, texts, remedy="Correct it.") for chunk in sheet.chunks(_ROWS))
    X = csc_array(vstack([part.matrix for part in parts]))

    wanted = set(map(folded, source.channels))
    codes = np.unique_inverse(ids).inverse_indices
    order = codes.argsort(kind="stable")
    is_same_sample = np.diff(codes[order]) == 0
    axes = _axes([sheet.names[place] for place in numeric])
    channels, constant, coordinates, numbering = [], [], [], []
    for place in numeric:
        name, values = sheet.names[place], X[:, [place]].toarray().ravel()[order]
        is_known = np.isfinite(values)
        steps = np.diff(values[is_known])[np.diff(codes[order][is_known]) == 0]
        is_whole = not (values[is_known] % 1).any()
        if folded(name) in wanted:
            channels.append(place)
        elif values.any() and is_same_sample.any() and not steps.any():
            constant.append(place)
        elif name in axes and np.mean(values == 0) <= _MOST_ZEROS:
            coordinates.append(name)
        elif is_whole and (_names_an_id(name) or (len(steps) and (steps > 0).all())):
            numbering.append(name)
        else:
            channels.append(place)
    totals = _added_up(
        sheet.columns(texts + constant),
        [sheet.names[place] for place in channels],
        _blocks(X[:, channels], (len(ids), len(channels))),
        source,
        may_lack_id,
    )
    unused = {"they are coordinates": coordinates, "they number cells or images": numbering}
    return replace(totals, unused=totals.unused | unused)


def _axes(names: Collection[str]) -> set[str]:
    """Return the names that differ only in an x, a y and perhaps a z, as coordinates do."""
    spelt = {name.lower(): name for name in names}
    found: set[str] = set()
    for name in spelt:
        for place in (place for place, letter in enumerate(name) if letter == "x"):
            x, y, z = (spelt.get(name[:place] + axis + name[place + 1 :]) for axis in "xyz")
            if y:
                found.update(filter(None, (x, y, z)))
    return found


def _names_an_id(name: str) -> bool:
    return folded(name).split(" ")[-1] == "id"


def _sample_ids(table: Columns, source: Source, may_lack_id: bool) -> list[str]:
    if source.id is None or (may_lack_id and not matches(table.names, source.id)):
        return [""] * len(next(iter(table.cells.values()), ()))
    return list(map(cleaned, table.cells[position(table, source.id, "id")]))


def _added_up(
    table: Columns, channels: list[str], blocks: Iterable[Block], source: Source, may_lack_id: bool
) -> Totals:
    assert source.cell_type is not None
    type_column = position(table, source.cell_type, "cell_type")
    ids = _sample_ids(table, source, may_lack_id)
    types = (UNTYPED if is_missing(t) else t for t in map(cleaned, table.cells[type_column]))
    row_of: dict[tuple[str, str], int] = {}
    rows = np.array([row_of.setdefault(p, len(row_of)) for p in zip(ids, types, strict=True)], int)
    shape = len(row_of), len(channels)
    members = csc_array((np.ones(len(rows)), rows, np.arange(len(rows) + 1)), (shape[0], len(rows)))

    sums, missing, is_whole = np.zeros(shape), csr_array(shape), True
    for cells, columns, block in blocks:
        values = csr_array(block, dtype=float)
        is_known = np.isfinite(values.data)
        known = np.where(is_known, values.data, 0)
        is_whole = is_whole and bool((known == np.abs(np.rint(known))).all())
        own = csr_array(members[:, cells])
        added = (own @ with_values(values, known)).tocoo()
        sums[:, columns][added.coords] += added.data
        if not is_known.all():
            gaps = (own @ with_values(values, 1.0 * ~is_known)).tocoo()
            missing += csr_array((gaps.data, (gaps.row, gaps.col + (columns.start or 0))), shape)

    about, varying = {}, []
    for place, column in table.cells.items():
        value_of = dict(zip(ids, column, strict=True))
        if place == type_column:
            continue
        if all(value_of[name] == cell for name, cell in zip(ids, column, strict=True)):
            about[table.names[place]] = value_of
        else:
            varying.append(table.names[place])
    for key, name in roles(source) if source.metadata is None and not may_lack_id else ():
        if isinstance(name, str) and matches([*varying, table.names[type_column]], name):
            raise InputError(
                f"{table.place}: the cells of one sample differ in {name!r}, so it cannot be "
                f"`{key}`. Check that `id` names the samples."
            )
    return Totals(
        samples=[sample for sample, _ in row_of],
        types=[name for _, name in row_of],
        cells=np.bincount(rows, minlength=shape[0]),
        channels=channels,
        sums=sums,
        missing=missing,
        is_whole=is_whole,
        about=about,
        unused={"they differ within a sample": [name for name in varying if name]},
    )
