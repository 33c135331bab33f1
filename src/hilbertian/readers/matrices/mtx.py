"""Format `mtx`: a Matrix Market file beside its barcodes and features, as Cell Ranger writes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from itertools import islice
from pathlib import Path

from scipy.sparse import csr_array

from hilbertian.errors import InputError, listing, reported
from hilbertian.readers.archives import contents, files
from hilbertian.readers.class_folders import read_class_folders
from hilbertian.readers.pieces import Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, checked_counts, concatenated
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import read_cells
from hilbertian.readers.tables.columns import check_unique, left_out

_PARTS = {
    "matrix.mtx": re.compile(r"(matrix)?\.mtx(\.\w+)?$"),
    "barcodes.tsv": re.compile(r"barcodes\.[tc]sv(\.\w+)?$"),
    "features.tsv": re.compile(r"(features|genes)\.[tc]sv(\.\w+)?$"),
}
_CELL_RANGER = re.compile(r"(outs/)?(sample_)?(filtered|raw)_(feature|gene)_bc_matri.*")
_EXPRESSION = "Gene Expression"
_LOOKED_AT = 20  # files, among which a folder of matrices has its first


def read(source: Source, reading: Reading) -> Samples:
    assert source.path is not None
    if _is_matrix(source.path.name):  # the cache would not notice a change to the other two
        raise InputError(f"{source.path} is one of three files. Give their folder as `path`.")
    if is_single(path := source.path):
        return parse(path)
    return read_class_folders(source, lambda _: summed(path))


def is_mtx(path: Path) -> bool:
    return any(_is_matrix(entry.name) for entry in islice(files(path), _LOOKED_AT))


def is_single(path: Path) -> bool:
    """Whether a folder has one matrix, whose cells are then the samples."""
    return sum(_is_matrix(entry.name) for entry in files(path)) <= 1


def folder_of(path: Path) -> Path:
    return path.parent if _is_matrix(path.name) else path


def parse(path: Path) -> Samples:
    """Return the cells of the one matrix in a folder."""
    found = list(islice(_triples(folder_of(path)), 2))
    if len(found) > 1:
        raise InputError(f"{path} holds several 10x matrices. Give the folder of one.")
    return _cells(found[0][1])


def summed(path: Path) -> Samples:
    """Return a sample for each matrix in a folder, with the sum of its cells' counts."""
    parts = {}
    for prefix, found in _triples(folder_of(path)):
        cells = _cells(found)
        parts[prefix] = replace(cells, values=csr_array(cells.counts.sum(axis=0)[None]))
    ids = [_CELL_RANGER.sub("", prefix).rstrip("/_.-") or path.resolve().name for prefix in parts]
    check_unique(ids, "samples", path, "Keep one matrix for each, such as the filtered one.")
    samples = concatenated(replace(p, ids=[i]) for i, p in zip(ids, parts.values(), strict=True))
    return samples.with_plan(one_per_file=True, sums_cells=True).with_notes(
        "Each 10x matrix is one sample, whose cells were added up. To learn from the cells "
        "themselves, merge them into one .h5ad with a column that names each cell's sample."
    )


def _cells(found: dict[str, tuple[str, bytes]]) -> Samples:
    from scipy.io import mminfo, mmread

    ids = [cells[0] for cells in _rows(*found["barcodes.tsv"])]
    features = _rows(*found["features.tsv"])
    bins, (place, data) = [cells[0] for cells in features], found["matrix.mtx"]
    check_unique(bins, "features", found["features.tsv"][0], "List each id once.")
    fault = f"{place} is not a whole Matrix Market file"
    with reported((ValueError, OverflowError), fault, "Export it again."):
        height, width, entries, *_ = mminfo(BytesIO(data))
        if (height, width) not in ((len(bins), len(ids)), (len(ids), len(bins))):
            raise InputError(
                f"{place} is {height:,} × {width:,}, but there are {len(bins):,} features and "
                f"{len(ids):,} barcodes. Use the three files of one run, without header rows."
            )
        if entries > len(data):
            raise ValueError("it is cut short")
        matrix = mmread(BytesIO(data))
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


def _triples(path: Path) -> Iterator[tuple[str, dict[str, tuple[str, bytes]]]]:
    """Yield each matrix's folder or prefix, and the place and the bytes of its three files."""
    names = [entry.name for entry in files(path)]
    prefixes = [_PARTS["matrix.mtx"].sub("", name) for name in names if _is_matrix(name)]
    wanted = {}
    for prefix in prefixes if len(prefixes) > 1 else [""]:
        for part, pattern in _PARTS.items():
            own = [name for name in names if name.startswith(prefix) and pattern.search(name)]
            if len(prefixes) > 1:
                own = [name for name in own if pattern.sub("", name) == prefix]
            if len(own) != 1:
                raise InputError(
                    f"{path}/{prefix} should hold one file such as {part}, and has "
                    f"{listing(own, 3) or 'none'}. Give each matrix its barcodes, and its "
                    "features or genes."
                )
            wanted[own[0]] = prefix, part
    found: dict[str, dict[str, tuple[str, bytes]]] = defaultdict(dict)
    for entry in files(path):
        if entry.name in wanted:
            prefix, part = wanted[entry.name]
            found[prefix][part] = f"{path}/{entry.name}", contents(entry)
            if len(found[prefix]) == len(_PARTS):
                yield prefix, found.pop(prefix)


def _rows(place: str, data: bytes) -> list[list[str]]:
    dialect = Source("table", delimiter="\t")
    return [cells for _, cells in read_cells(place, data, dialect, insist=False).rows()]
