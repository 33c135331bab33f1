"""Which columns of a table of cells have their types and their samples."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from hilbertian.readers.names import folded
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import matches
from hilbertian.readers.vocabulary import suggested_by

# Clusters are not sought: they were fitted to these very samples, so new cells have none.
_TYPE = re.compile(r"(?<!geno)(?<!clono)(?<!iso)type|annot|population|lineage|subset")
_SAMPLE = re.compile(r"sample|orig.ident|^id$")
_OF_SUBJECT = re.compile(r"donor|patient|subject")  # also in the name of a part, such as an image
_FEWEST_SAMPLES = 6  # fewer values are those of a class or a batch
# A sample has so many rows on average, and the larger number where nothing else says that they are
# cells. Fewer are more likely a subject's visits.
_FEWEST_CELLS, _FEWEST_UNNAMED_CELLS = 20, 100
_FEWEST_REPEATS = 3  # of a type in a sample, on average. A long table names each bin once.

Reader = Callable[[int], Sequence[str]]
"""Gives the cells of the column at a position."""


def with_cell_type(source: Source, names: Sequence[str], read: Reader) -> Source | None:
    """Return the source with `id` and `cell_type`, if each row is a cell with a type."""
    if not (candidates := _type_candidates(source, names)):
        return None
    samples = (read(place) for place, name in enumerate(names) if "sample" in folded(name))
    if not (source.id or source.cell_type) and any(len(set(each)) == len(each) for each in samples):
        return None  # each row is a sample
    id_column = _sample_column(source, names, read, candidates)
    if id_column is None:
        return None
    ids = read(id_column)
    are_many = source.id is not None or len(ids) >= _FEWEST_UNNAMED_CELLS * len(set(ids))

    def is_type(place: int) -> bool:
        """A type recurs within a sample and among samples, and a sample has several."""
        if not (are_many or "cell" in folded(names[place])):
            return False
        cells = read(place)
        pairs = len(set(zip(ids, cells, strict=True)))
        is_shared = pairs > 1.5 * max(len(set(ids)), len(set(cells)))
        return is_shared and len(ids) >= _FEWEST_REPEATS * pairs

    fitting = [place for place in candidates if source.cell_type or is_type(place)]
    if (best := _likeliest(fitting, names, read)) is None:
        return None
    return replace(source, format="points", id=names[id_column], cell_type=names[best])


def type_in_one_sample(source: Source, names: Sequence[str], read: Reader) -> str | None:
    """Return the column of types in a file that is one sample, if it has one."""
    fitting = [
        place
        for place in _type_candidates(source, names)
        if 1 < len(set(read(place))) <= len(read(place)) / _FEWEST_REPEATS
    ]
    best = _likeliest(fitting, names, read)
    return None if best is None else names[best]


def _type_candidates(source: Source, names: Sequence[str]) -> list[int]:
    if source.cell_type is not None:
        return matches(names, source.cell_type)
    label = matches(names, source.label) if source.label else []
    return [n for n, name in enumerate(names) if _TYPE.search(folded(name)) and n not in label]


def _likeliest(places: Sequence[int], names: Sequence[str], read: Reader) -> int | None:
    """Prefer a column whose name speaks of cells, and then the finest division."""
    return max(places, key=lambda n: ("cell" in folded(names[n]), len(set(read(n)))), default=None)


def _sample_column(
    source: Source, names: Sequence[str], read: Reader, types: Collection[int]
) -> int | None:
    """Return the finest column that names samples of many cells, each with one label."""

    def is_plain(place: int) -> bool:
        return bool(_SAMPLE.search(folded(names[place]))) or suggested_by(names[place]) == "subject"

    if source.id is not None:
        given = matches(names, source.id)
    else:
        given = [
            place
            for place, name in enumerate(names)
            if place not in types and (is_plain(place) or _OF_SUBJECT.search(folded(name)))
        ]
    labels = matches(names, source.label)[:1] if source.label else []
    sizes = {place: len(set(read(place))) for place in given if place not in labels}
    fitting = [
        place
        for place, size in sizes.items()
        if _FEWEST_SAMPLES <= size <= len(read(place)) / _FEWEST_CELLS
        and all(len(set(zip(read(place), read(n), strict=True))) == size for n in labels)
    ]
    return max(fitting, key=lambda place: (is_plain(place), sizes[place]), default=None)
