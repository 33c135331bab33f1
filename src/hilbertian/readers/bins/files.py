"""Files that describe bins: their coordinates, or their similarity to one another."""

from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hilbertian.errors import InputError
from hilbertian.readers.archives import in_artifact
from hilbertian.readers.decoding import decode
from hilbertian.readers.matrices.npz import opened
from hilbertian.readers.names import folded
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import is_numeral
from hilbertian.readers.tables.columns import check_unique
from hilbertian.readers.tables.identifiers import names_the_bins
from hilbertian.readers.tables.numerals import read_numbers
from hilbertian.readers.tables.sheets import Sheet, load, read_sheet

BinTable = tuple[list[str] | None, list[str] | None, NDArray | sparse.csr_array]

_VALUE_NAMES = {"similarity", "value", "weight", "score", "k"}
_REMEDY = "Correct it."


def read_bin_table(path: Path) -> BinTable:
    """The row names and the column names, where the file has them, and the numbers.

    Three columns of bin, bin and value give a sparse matrix. A pair that is listed once counts in
    both directions, and a bin that is not paired with itself gets 1.
    """
    path = Path(path)
    place, data = load(path)
    if path.suffix.lower() in (".npy", ".npz"):
        return None, None, _array(place, data)
    sheet = read_sheet(place, data, Source("table"))
    if not _has_header(sheet):
        sheet = read_sheet(place, data, Source("table", header=False))
        return _pairs(sheet) if _is_long(sheet) else _wide(sheet, has_header=False)
    return _pairs(sheet) if _is_long(sheet) else _wide(sheet, has_header=True)


def read_newick(path: Path) -> str:
    """The text of a tree, from a plain or compressed file or a QIIME 2 artifact."""
    place, data = load(Path(path))
    return decode(in_artifact(place, data, ".nwk", "Phylogeny"))


def _array(place: str, data: bytes) -> NDArray | sparse.csr_array:
    with opened(BytesIO(data), place, "numpy.save or scipy.sparse.save_npz") as arrays:
        if len(arrays) == 1:
            (loaded,) = arrays.values()
        else:
            loaded = sparse.csr_array(sparse.load_npz(BytesIO(data)))
            loaded.check_format()
        if loaded.ndim not in (1, 2) or loaded.dtype.kind not in "buif":
            raise ValueError(f"its shape is {loaded.shape} and its type {loaded.dtype}")
    return (loaded[:, None] if loaded.ndim == 1 else loaded).astype(np.float64)


def _has_header(sheet: Sheet) -> bool:
    """Bins may be named by numbers, so a header of numerals is known by its corner."""
    corner, last = sheet.names[0], sheet.names[-1]
    if not corner or not is_numeral(last) or names_the_bins(corner):
        return True
    return not is_numeral(corner) and 0 not in sheet.worded and bool(sheet.head[0])


def _is_long(sheet: Sheet) -> bool:
    if len(sheet.names) < 3:
        return False
    if sheet.names[0] and folded(sheet.names[2]) in _VALUE_NAMES:
        return len(sheet.names) == 3 or 1 in sheet.worded
    return len(sheet.names) == 3 and 1 in sheet.worded


def _naming_column(sheet: Sheet, has_header: bool) -> int | None:
    corner = sheet.names[0]
    is_square = set(sheet.head[0]) <= set(sheet.names[1:])
    if has_header and (is_square or folded(corner) in ("", "id", "name") or names_the_bins(corner)):
        return 0
    return next(iter(sheet.worded), None)


def _wide(sheet: Sheet, *, has_header: bool) -> BinTable:
    naming = _naming_column(sheet, has_header)
    numbers = read_numbers(sheet, [] if naming is None else [naming], remedy=_REMEDY)
    columns = np.flatnonzero(numbers.is_filled)
    if not columns.size:
        raise InputError(f"{sheet.place} has no column of numbers. Check its delimiter.")
    if numbers.blanks:
        line = next(line for line, cells in sheet.rows() if not all(cells[c] for c in columns))
        raise InputError(f"{sheet.place}, line {line}: a number is missing. Fill in every cell.")
    rows = None if naming is None else numbers.kept[naming]
    names = [sheet.names[column] for column in columns] if has_header else None
    for given in (rows, names):
        check_unique(given or (), "names", sheet.place, "List each bin once.")
    return rows, names, numbers.matrix[:, columns].toarray()


def _pairs(sheet: Sheet) -> BinTable:
    numbers = read_numbers(sheet, [0, 1], remedy=_REMEDY)
    if numbers.blanks or not numbers.is_filled[2]:
        raise InputError(f"{sheet.place}: each row must be a bin, a bin and a number. Correct it.")
    names = list(dict.fromkeys(numbers.kept[0] + numbers.kept[1]))
    index = {name: i for i, name in enumerate(names)}
    values = numbers.matrix[:, [2]].toarray().ravel().tolist()
    given: dict[tuple[int, int], float] = {}
    for line, a, b, value in zip(numbers.lines, *numbers.kept.values(), values, strict=True):
        if given.setdefault((index[a], index[b]), value) != value:
            raise InputError(
                f"{sheet.place}, line {line}: the pair {a!r}, {b!r} already has another value. "
                "List each pair once."
            )
    mirrored = {(b, a): value for (a, b), value in given.items()}
    full = {(i, i): 1.0 for i in range(len(names))} | mirrored | given
    where = tuple(np.array(list(full), np.int32).T)
    return names, names, sparse.csr_array((list(full.values()), where), shape=(len(names),) * 2)
