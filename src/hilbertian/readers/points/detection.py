"""Whether data are sets of points, and which columns then name the samples and the cells' types."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from hilbertian.errors import InputError
from hilbertian.readers.archives import DAMAGE, Entry, contents, streamed
from hilbertian.readers.class_folders import data_files
from hilbertian.readers.matrices.annotated import is_annotated, open_annotated
from hilbertian.readers.memory.objects import is_anndata
from hilbertian.readers.names import folded
from hilbertian.readers.points.fcs import SIGNATURE
from hilbertian.readers.points.sets import MOST_MARKERS
from hilbertian.readers.points.tables import points_sheet
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import HEAD_ROWS, is_numeral
from hilbertian.readers.tables.columns import matches
from hilbertian.readers.tables.frames import texts_of
from hilbertian.readers.tables.layouts import recognised
from hilbertian.readers.tables.long import value_column
from hilbertian.readers.tables.metadata import read_metadata
from hilbertian.readers.tables.sheets import Sheet, frame_sheet
from hilbertian.readers.vocabulary import suggested_by

# Clusters are not sought: they were fitted to these very samples, so new cells have none.
_TYPE_WORD = r"(pheno)?type|annot\w*|population|lineage|subset|classification"
# Other things have types too, such as samples, genes and atoms.
_TYPE = re.compile(
    rf"cell.*({_TYPE_WORD})|({_TYPE_WORD}).*cell|^(predicted|final|major|minor)?.?({_TYPE_WORD})"
)
_OF_POINT = re.compile("cell|event|point|barcode|object")  # in the name of a column that names one
_SAMPLE = re.compile(r"sample|orig.ident|^id$")
_SET = re.compile(rf"{_SAMPLE.pattern}|donor|patient|subject|individual|bag|set|file|mouse")
_FEWEST_SAMPLES = 6  # fewer values are those of a class or a batch
_FEWEST_REPEATS = 3  # of a type in a sample, on average. A long table names each bin once.
# The rows that a sample has on average: at the least; in an AnnData; if they are called cells; and
# if nothing else shows that they are points. Fewer are more likely a subject's visits.
_FEWEST_ROWS, _FEWEST_ANNOTATED, _FEWEST_CELLS, _FEWEST_UNNAMED = 1.5, 10, 20, 100


class _Table(NamedTuple):
    """The columns of a sheet or a DataFrame, each of which is read when it is asked for."""

    names: list[str]
    column: Callable[[int], Sequence[str]]

    @classmethod
    def of(cls, frame: Any) -> "_Table":
        levels = [frame.index.get_level_values(name) for name in frame.index.names if name]
        columns = [*(cells for _, cells in frame.items()), *levels]
        return cls([str(each.name) for each in columns], cache(lambda n: texts_of(columns[n])))

    def named(self, pattern: re.Pattern) -> list[int]:
        return [place for place, name in enumerate(self.names) if pattern.search(folded(name))]

    def distinct(self, *places: int) -> int:
        return len(set(zip(*map(self.column, places), strict=True)))

    def repeats(self, *places: int) -> float:
        """Return how many rows have each combination of these columns' values, on average."""
        return len(self.column(places[0])) / max(self.distinct(*places), 1)


def as_points(source: Source, insist: bool) -> Source | None:
    """Return the source with the keys that read it as points, or None unless we `insist`."""
    source = replace(source, format="points")

    def first(count: int) -> Iterable[Entry]:
        assert source.path is not None
        return islice(data_files(source.path, source.metadata_names()), count)

    if any(map(_is_fcs, first(50))):
        return source
    try:
        if (count := len(list(first(_FEWEST_SAMPLES)))) == 1:
            return next(_one_file(entry, source, insist) for entry in first(1))
        if not insist and (
            count < _FEWEST_SAMPLES or sum(_is_one_set(e, source) for e in first(5)) < 4
        ):
            return None
    except InputError:
        if insist:
            raise
        return None
    types = (_types_of_one_set(entry, source) for entry in first(5))
    return replace(source, cell_type=next(filter(None, types), None))


def object_as_points(data: Any, source: Source, insist: bool) -> Source | None:
    """Do the same for an AnnData or a DataFrame. Only `id` or cell types show points there."""
    source = replace(source, format="points")
    found = _with_columns(_Table.of(data.obs if is_anndata(data) else data), source)
    found = found or (source if insist else None)
    if found and is_anndata(data) and found.cell_type is None:
        return replace(found, obsm=found.obsm or _usual_obsm(data))
    if found and not (insist or is_anndata(data)):
        head = frame_sheet("The DataFrame", data.head(HEAD_ROWS), with_index=False)
        return found if _may_be_points(head, source) else None
    return found


def _one_file(entry: Entry, source: Source, insist: bool) -> Source | None:
    if is_annotated(entry):
        data = open_annotated(entry)
        if (found := object_as_points(data, source, insist=False)) is None:
            table, least = _Table.of(data.obs), _FEWEST_ROWS if insist else _FEWEST_ANNOTATED
            name = _set_column(table, range(len(data.obs.columns)), source, least)
            return (
                object_as_points(data, replace(source, id=name), True) if name or insist else None
            )
        return found
    return _one_table(points_sheet(entry.name, contents(entry), source), source, insist)


def _one_table(sheet: Sheet, source: Source, insist: bool) -> Source | None:
    table = _Table(sheet.names, sheet.column)
    if not (insist or _may_be_points(sheet, source)):
        return None
    top = [cell for column in sheet.numeric for cell in sheet.head[column]]
    signs = sum(cell.startswith(("-", "−")) and is_numeral(cell) for cell in top)
    is_signed = signs > len(top) / 50
    is_fractional = sum(any("." in cell for cell in sheet.head[c]) for c in sheet.numeric) > 1
    are_measured = insist or (len(sheet.numeric) > 1 and (is_signed or is_fractional))
    if are_measured and source.id is None:
        source = replace(source, id=_shared_with_metadata(table, source))
    found = _with_columns(table, source)
    if found and (insist or found.cell_type or len(sheet.numeric) > 1):
        return found
    if not are_measured:
        return None
    places = sorted({*sheet.worded, *table.named(_SET)})
    if insist:
        return replace(source, id=_set_column(table, places, source, _FEWEST_ROWS))
    naming = {*places, *matches(sheet.names, source.label or "label")}
    naming -= set(table.named(_OF_POINT))
    sheet.columns(naming)  # in one pass
    if any(table.repeats(place) == 1 for place in naming):
        return None  # each row has a name, so it is a sample
    # Counts are never negative. Without such a sign, only many rows for each id show points.
    name = _set_column(table, places, source, 2 if is_signed else _FEWEST_UNNAMED)
    return replace(source, id=name) if name else None


def _with_columns(table: _Table, source: Source) -> Source | None:
    """Return the source with its columns, if its rows are cells with types or share their `id`."""
    given = [] if source.id is None else matches(table.names, source.id)[:1]
    types = _type_columns(table, source)
    is_free = source.id is None and source.cell_type is None
    if types and is_free and any(table.repeats(p) == 1 for p in table.named(re.compile("sample"))):
        return None  # each row is a sample
    if types and source.id is None:
        # These go before a name such as `patientImage_id`, which is only of a part of a sample.
        subjects = [p for p, name in enumerate(table.names) if suggested_by(name) == "subject"]
        for places in ({*table.named(_SAMPLE), *subjects}, {*table.named(_SET)}):
            given = given or _finest(table, sorted(places.difference(types)), source, _FEWEST_CELLS)
    if not given or table.repeats(sample := given[0]) < _FEWEST_ROWS:
        return None

    def is_type(place: int) -> bool:
        """A type recurs within a sample and among samples, and a sample has several."""
        is_of_cells = source.id is not None or "cell" in folded(table.names[place])
        pairs = table.distinct(sample, place)
        return (
            table.repeats(sample) >= (_FEWEST_CELLS if is_of_cells else _FEWEST_UNNAMED)
            and pairs > 1.5 * max(table.distinct(sample), table.distinct(place))
            and table.repeats(sample, place) >= _FEWEST_REPEATS
        )

    cell_type = _likeliest(table, [place for place in types if source.cell_type or is_type(place)])
    if cell_type is None and source.id is None:
        return None
    return replace(source, id=table.names[sample], cell_type=cell_type)


def _shared_with_metadata(table: _Table, source: Source) -> str | None:
    """Return a column that has many rows for each of the metadata's, under the same name."""
    if source.metadata is None:
        return None
    described = read_metadata(source)
    ids = [
        described.names[c] for c, cells in described.cells.items() if len({*cells}) == len(cells)
    ]
    places = (place for name in filter(None, ids) for place in matches(table.names, name))
    return next((table.names[p] for p in _finest(table, places, source, _FEWEST_CELLS)), None)


def _set_column(table: _Table, places: Iterable[int], source: Source, least: float) -> str | None:
    """Return the column of samples. One that is not named so must at least go with the label."""
    found = _finest(table, table.named(_SET), source, least)
    if not found and source.label and matches(table.names, source.label):
        found = _finest(table, places, source, least)
    return table.names[found[0]] if found else None


def _finest(table: _Table, places: Iterable[int], source: Source, least: float) -> list[int]:
    """Return the columns that cut the rows into samples with one label each, the finest first."""
    label = matches(table.names, source.label)[:1] if source.label else []
    fitting = [
        place
        for place in places
        if place not in label
        and table.repeats(place) >= least
        and _FEWEST_SAMPLES <= table.distinct(place) == table.distinct(place, *label)
    ]
    return sorted(fitting, key=table.repeats)


def _type_columns(table: _Table, source: Source) -> list[int]:
    if source.cell_type is not None:
        return matches(table.names, source.cell_type)
    label = matches(table.names, source.label) if source.label else []
    types = [place for place in table.named(_TYPE) if place not in label]
    # In a cloud of points in space, the coordinates are the data, whatever the points' types.
    is_cloud = "z" in map(folded, table.names)
    return [place for place in types if not is_cloud or "cell" in folded(table.names[place])]


def _likeliest(table: _Table, types: list[int]) -> str | None:
    """Prefer a column whose name speaks of cells, and then the finest division."""
    ranked = sorted(types, key=lambda p: ("cell" not in folded(table.names[p]), table.repeats(p)))
    return table.names[ranked[0]] if ranked else None


def _types_of_one_set(entry: Entry, source: Source) -> str | None:
    """Return the column of cell types in one sample's file, if it has one."""
    try:
        if is_annotated(entry):
            table = _Table.of(open_annotated(entry).obs)
        else:
            sheet = points_sheet(entry.name, contents(entry), source)
            table = _Table(sheet.names, sheet.column)
        types = [p for p in _type_columns(table, source) if table.repeats(p) >= _FEWEST_REPEATS]
        return _likeliest(table, [place for place in types if table.distinct(place) > 1])
    except InputError:
        return None


def _usual_obsm(data: Any) -> str | None:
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
    """Return whether a file has rows of measurements. One sample's counts have a name in each."""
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


def _may_be_points(sheet: Sheet, source: Source) -> bool:
    """Return whether the rows are neither a tool's counts, a long table's, nor documents."""
    texts = (set(sheet.head[place]) for place in sheet.worded)
    spaced = (sum(cell.count(" ") > 1 for cell in distinct) for distinct in texts)
    has_prose = any(count > len(sheet.head[0]) / 2 for count in spaced)
    is_long = value_column(sheet.names) is not None or source.layout == "long"
    return not (is_long or has_prose or recognised(sheet.names))


def _rises(cells: Sequence[str]) -> bool:
    """Return whether a column only rises or only falls, as a spectrum's grid does."""
    values = np.array([float(cell) for cell in cells if re.fullmatch(r"[-+]?[\d]+\.?\d*", cell)])
    return len(values) > 10 and abs(np.sign(np.diff(values)).mean()) == 1
