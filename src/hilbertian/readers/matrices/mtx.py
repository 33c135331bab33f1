"""Format `mtx`: a Matrix Market file beside its barcodes and features, as Cell Ranger writes."""

import re
from collections import defaultdict
from io import BytesIO
from itertools import islice
from pathlib import Path

from hilbertian.errors import InputError, listing
from hilbertian.readers.archives import contents, files
from hilbertian.readers.pieces import Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, checked_counts
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import read_cells
from hilbertian.readers.tables.columns import check_unique, left_out

_PARTS = {
    "matrix.mtx": re.compile(r"\.mtx(\.\w+)?$"),
    "barcodes.tsv": re.compile(r"barcodes\.[tc]sv(\.\w+)?$"),
    "features.tsv": re.compile(r"(features|genes)\.[tc]sv(\.\w+)?$"),
}
_EXPRESSION = "Gene Expression"


def read(source: Source, reading: Reading) -> Samples:
    assert source.path is not None
    if _is_matrix(source.path.name):  # the cache would not notice a change to the other two
        raise InputError(f"{source.path} is one of three files. Give their folder as `path`.")
    return parse(source.path)


def is_mtx(path: Path) -> bool:
    return any(_is_matrix(entry.name) for entry in islice(files(path), 20))


def folder_of(path: Path) -> Path:
    return path.parent if _is_matrix(path.name) else path


def parse(path: Path) -> Samples:
    from scipy.io import mminfo, mmread

    found = _three_files(folder_of(path))
    ids = [cells[0] for cells in _rows(*found["barcodes.tsv"])]
    features = _rows(*found["features.tsv"])
    bins, (place, data) = [cells[0] for cells in features], found["matrix.mtx"]
    check_unique(bins, "features", found["features.tsv"][0], "List each id once.")
    try:
        height, width, entries, *_ = mminfo(BytesIO(data))
        if (height, width) not in ((len(bins), len(ids)), (len(ids), len(bins))):
            raise InputError(
                f"{place} is {height:,} × {width:,}, but there are {len(bins):,} features and "
                f"{len(ids):,} barcodes. Use the three files of one run, without header rows."
            )
        if entries > len(data):
            raise ValueError("it is cut short")
        matrix = mmread(BytesIO(data))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{place} is not a whole Matrix Market file ({error}). Export it again."
        ) from error
    counts = checked_counts(matrix.T if height == len(bins) else matrix, ids, bins, place)
    samples = Samples(counts, ids, bins, ReadPlan("table"))
    return genes_only(samples, [cells[2] if len(cells) > 2 else _EXPRESSION for cells in features])


def genes_only(samples: Samples, types: list[str]) -> Samples:
    """Cell Ranger lists antibodies and guides among the genes, with the type of each."""
    if _EXPRESSION not in types:
        return samples
    others = sorted(set(types) - {_EXPRESSION})
    return samples.with_bins([i for i, kind in enumerate(types) if kind == _EXPRESSION]).with_notes(
        *left_out("features of the types", others, "they come from other libraries than the genes")
    )


def _is_matrix(name: str) -> bool:
    return bool(_PARTS["matrix.mtx"].search(name))


def _three_files(path: Path) -> dict[str, tuple[str, bytes]]:
    found: dict[str, list[tuple[str, bytes]]] = defaultdict(list)
    for entry in files(path):
        for part, pattern in _PARTS.items():
            if pattern.search(entry.name):
                found[part].append(
                    (f"{path}/{entry.name}", b"" if found[part] else contents(entry))
                )
    for part in _PARTS:
        if len(found[part]) != 1:
            held = listing((name for name, _ in found[part]), 3) or "none"
            raise InputError(
                f"{path} should hold one file such as {part}, and has {held}. Give a folder with "
                "one matrix, its barcodes, and its features or genes."
            )
    return {part: named[0] for part, named in found.items()}


def _rows(place: str, data: bytes) -> list[list[str]]:
    dialect = Source("table", delimiter="\t")
    return [cells for _, cells in read_cells(place, data, dialect, insist=False).rows()]
