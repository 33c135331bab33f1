"""A table that describes the samples, joined to them by id."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from hilbertian.errors import InputError, listing
from hilbertian.readers.memory.objects import is_frame
from hilbertian.readers.names import (
    folded,
    ids_within,
    loose_forms,
    paired,
    spelling,
    spelling_in_r,
)
from hilbertian.readers.registry import FORMATS
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Column, Source
from hilbertian.readers.tables.cells import is_numeral
from hilbertian.readers.tables.columns import Columns, Table, check_unique, matches, position, roles
from hilbertian.readers.tables.sheets import frame_sheet, is_id_name, load, read_sheet


@dataclass(frozen=True)
class Known:
    """Names from the metadata or from a model, which tell what a table's rows and columns are."""

    ids: Collection[str] = ()  # the `spelling` of all that may be an id in the metadata
    columns: Collection[str] = ()  # the metadata's, as `_column_form` spells them
    roles: Sequence[Column] = ()  # the columns of the label, the group and the like
    bins: Collection[str] = ()  # a model's


def read_metadata(source: Source) -> Columns:
    """Beside a table, `header` and `delimiter` speak of that table first."""
    assert source.metadata is not None
    if source.in_memory and (frame := source.in_memory.metadata) is not None:
        if not is_frame(frame):
            raise InputError(
                f"{source.metadata} is of the type {type(frame).__name__}. Give a path, or a "
                "DataFrame with the samples' ids as its index."
            )
        return frame_sheet(str(source.metadata), frame, with_index=True).columns()
    is_only_table = source.format != "table"
    dialect = source if is_only_table else replace(source, header=None)
    expected = [source.id, *(column for _, column in roles(source))]
    place, data = load(source.metadata)
    return read_sheet(
        place, data, dialect, insist=is_only_table, expected=expected, pad=True
    ).columns()


def known_names(source: Source) -> Known:
    """What the metadata, if there is any, says of the table that it describes."""
    columns = [column for _, column in roles(source)]
    if source.joins:
        return Known(set(map(spelling, source.joins[0])), set(map(_column_form, source.joins[1])))
    if source.metadata is None:
        return Known(roles=columns)
    table = read_metadata(source)
    # Metadata without a header has a value there, which some bin may be called by chance.
    names = {
        number: name
        for number, name in enumerate(table.names, 1)
        if name and not is_numeral(name) and name not in table.cells[number - 1]
    }
    # A number counts the metadata's columns, so it gives way to that column's name.
    name_of: dict[Column, str] = {place + 1: names.get(place + 1, "") for place in table.cells}
    return Known(
        ids={spelling(cell) for c in _id_columns(table, source) for cell in table.cells[c] if cell},
        columns=() if source.metadata == source.path else set(map(_column_form, names.values())),
        roles=[name for column in columns if (name := name_of.get(column, column))],
    )


def metadata_ids(source: Source) -> list[str]:
    """Return the id of each row of the metadata, in order."""
    table = read_metadata(source)
    is_indexed = source.in_memory is not None and source.in_memory.metadata is not None
    return table.cells[0 if is_indexed and source.id is None else _id_columns(table, source)[0]]


def id_lists(source: Source) -> list[list[str]]:
    """Return the cells of each column of the metadata that may hold the ids."""
    table = read_metadata(source)
    if isinstance(source.label, int):  # then the first row may be a sample, and not a header
        return [[*table.cells[c], table.names[c]] for c in _id_columns(table, source)]
    return [table.cells[column] for column in _id_columns(table, source)]


def _id_columns(table: Columns, source: Source) -> list[int]:
    """The columns that may hold the ids, the likeliest first."""
    if source.id is not None and (source.format != "table" or matches(table.names, source.id)):
        return [position(table, source.id, "id")]
    named = [i for i, name in enumerate(table.names) if is_id_name(name)]
    distinct = [
        i
        for i, cells in table.cells.items()
        if len(set(cells)) == len(cells) and not all(map(is_numeral, cells))
    ]
    return list(dict.fromkeys([*named, 0, *distinct]))


def describing(table: Table, source: Source, known: Known) -> set[int]:
    """Where a table's own columns have the label, the group and the like, which are never bins."""
    if source.metadata is None:
        return {position(table, column, key) for key, column in roles(source)}
    return {place for column in known.roles for place in matches(table.names, column)}


def check_upright(source: Source, known: Known, names: Sequence[str]) -> None:
    """SIAMCAT's file of labels, for one, has the samples' ids in its header."""
    shared = [names[place] for place in sorted(also_in_metadata(names, known))]
    if len(shared) > max(3, len(known.columns) / 2) and not {*map(spelling, names)} & {*known.ids}:
        raise InputError(
            f"{source.metadata} has its samples in columns: its header has {listing(shared, 3)}. "
            "Transpose it, so that each sample has a row with its id and its label, below a header."
        )


def also_in_metadata(names: Sequence[str], known: Known) -> set[int]:
    """Where a table's own `names` are those of the metadata's columns, such as age."""
    return {i for i, name in enumerate(names) if _column_form(name) in known.columns}


def _column_form(name: str) -> str:
    return folded(spelling_in_r(name))


def joined(samples: Samples, source: Source) -> tuple[Samples, Columns, list[str]]:
    """The samples that the metadata has, its row for each, and its ids that match no sample."""
    table = read_metadata(source)
    own = samples.columns.names if samples.columns else []
    if source.id is not None and not matches(own, source.id):
        position(table, source.id, "id")
    names = samples.ids + [entry.sample for entry in samples.skipped]
    has_files = FORMATS[source.format].file_is_sample or samples.plan.one_per_file
    forms = (*_FORMS, *_FILE_FORMS) if has_files else _FORMS

    def matched(way: tuple[int, Callable[[str], str]]) -> int:
        return len(_pairs(names, [table.names[way[0]], *table.cells[way[0]]], way[1]))

    columns = _id_columns(table, source)
    column, form = way = max(((column, form) for column in columns for form in forms), key=matched)
    if not matched(way):
        loose = [(c, form) for c in columns for form in loose_forms(samples.ids, table.cells[c])]
        if has_files or samples.plan.kind == "sequences":
            loose += [(c, _id_within(names, table.cells[c])) for c in columns]
        column, form = max(loose, key=matched)
    if isinstance(source.label, int) and form(table.names[column]) in set(map(form, names)):
        cells = {i: [name, *table.cells[i]] for i, name in enumerate(table.names)}
        table = replace(table, cells=cells)  # the first row was a sample, and not a header
    table = _without_repeats(table, column)
    ids = table.cells[column]
    row_of = _pairs(names, ids, form)
    if names and not row_of:
        check_upright(source, known_names(source), names)
        turn = " If the samples are the other axis, set `orientation`."
        raise InputError(
            f"No id in {table.place} ({listing(ids, 3)}) is that of a sample in {source.path} "
            f"({listing(names, 3)}). Use the same ids in both, or name their column with `id`."
            + (turn if samples.plan.orientation else "")
            + table.advice
        )
    absent = [row for row, name in enumerate(samples.ids) if name not in row_of]
    samples = samples.without(dict.fromkeys(absent, "it has no label: it is not in the metadata"))
    if respelt := [name for name in samples.ids if ids[row_of[name]] != name]:
        samples = samples.with_notes(
            f"{len(respelt)} ids are spelt differently in the metadata, and were matched all the "
            f"same: {respelt[0]!r} is {ids[row_of[respelt[0]]]!r} there."
        )
    samples = replace(samples, roles=samples.roles | {"id": [table.names[column]]})
    used = set(row_of.values())
    unused = [name for row, name in enumerate(ids) if row not in used]
    return samples, table.take([row_of[name] for name in samples.ids]), unused


def places_among(names: list[str], ids: list[str]) -> dict[str, int]:
    """Each name's place among `ids`, however the two are spelt."""
    found = max((_pairs(names, ids, form) for form in (*_FORMS, *_FILE_FORMS)), key=len)
    return found or max((_pairs(names, ids, form) for form in loose_forms(names, ids)), key=len)


def _id_within(names: list[str], ids: list[str]) -> Callable[[str], str]:
    found = ids_within(names, ids)
    return lambda name: found.get(name, name)


def _last_parts(count: int) -> Callable[[str], str]:
    return lambda name: "/".join(spelling(name).replace("\\", "/").split("/")[-count:])


def _stem(name: str) -> str:
    file = PurePosixPath(_last_parts(1)(name))
    return file.stem if file.suffix[1:].isalpha() else file.name


# From the strictest: a looser form is used only where it matches more samples.
_FORMS: tuple[Callable[[str], str], ...] = (str, spelling, spelling_in_r)
_FILE_FORMS = (_last_parts(3), _last_parts(2), _last_parts(1), _stem)


def _pairs(names: list[str], ids: list[str], form: Callable[[str], str]) -> dict[str, int]:
    """Each sample's row among `ids`."""
    rows = paired(names, ids, form)
    return {name: row for name, row in rows.items() if _same_folder(name, ids[row])}


def _same_folder(*paths: str) -> bool:
    """As far as both name it: `1.jpg` may be `cats/1.jpg`, but `dogs/1.jpg` is not."""
    folders = (path.casefold().replace("\\", "/").split("/")[-2::-1] for path in paths)
    return all(a == b or "." in (a, b) for a, b in zip(*folders, strict=False))


def _without_repeats(table: Columns, column: int) -> Columns:
    """A row typed twice is harmless. Two rows that disagree about a sample are not."""
    rows = zip(*table.cells.values(), strict=True)
    table = table.take(
        list({cells: row for row, cells in enumerate(rows) if cells[column]}.values())
    )
    check_unique(table.cells[column], "sample ids", table.place, "Keep one row for each sample.")
    return table
