"""A sheet of counts, whose samples are its rows or its columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hilbertian.errors import InputError, listing
from hilbertian.readers.dataset import Preprocessing
from hilbertian.readers.names import folded, spelling, spelling_in_r
from hilbertian.readers.samples import Samples, checked_counts
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import is_numeral
from hilbertian.readers.tables.columns import Columns, check_unique, matches, position
from hilbertian.readers.tables.identifiers import check_can_join, id_columns, row_ids
from hilbertian.readers.tables.metadata import describing
from hilbertian.readers.tables.numerals import Numbers, read_numbers
from hilbertian.readers.tables.sheets import Sheet, check_header, headerless, is_id_name
from hilbertian.readers.taxonomy import lineages_in, shortened

_NAMES_THE_BINS = re.compile(
    r"#?(otu|asv|feature|gene|taxon|taxa|taxonomy|clade|species|genus|bin|word|term)"
    r"[ .-]?(id|name)?"
)
_NAMES_THEIR_IDS = re.compile(r"#?((otu|asv|feature|gene)[ .-]?id|otu|asv)")
_TOTALS = {"total", "totals", "sum", "grand total"}


def names_the_bins(name: str) -> bool:
    return bool(_NAMES_THE_BINS.fullmatch(folded(name)))


def bin_column(sheet: Sheet) -> int:
    """The column that names the bins, if the samples are columns."""
    named = (i for i, name in enumerate(sheet.names) if _NAMES_THEIR_IDS.fullmatch(folded(name)))
    return next(named, 0)


def row_names(sheet: Sheet) -> list[str]:
    """What the header would be, were the sheet turned so that its samples were rows."""
    column = bin_column(sheet)
    return [sheet.names[column], *(cells[column] for _, cells in sheet.rows())]


def orientation(sheet: Sheet, source: Source, ids: Collection[str], bins: Collection[str]) -> str:
    """How the samples lie, from where the known ids or bins are, or else the label."""
    if source.orientation is not None:
        return source.orientation
    across, (corner, *down) = sheet.names[1:], row_names(sheet)

    def known(names: list[str], among: Collection[str]) -> int:
        return len({spelling(name) for name in names}.intersection(among))

    for_rows = known(down, ids) + known(across, bins)
    for_columns = known(across, ids) + known(down, bins)
    if ids and not (for_rows or for_columns):
        mangled = set(map(spelling_in_r, ids))
        for_rows, for_columns = (
            len(mangled.intersection(map(spelling_in_r, names))) for names in (down, across)
        )
    # Samples and bins may both be numbered from 1. Then the corner's name goes before any lead.
    if for_rows and for_columns:
        if names_the_bins(corner) or is_id_name(corner):
            return "rows" if is_id_name(corner) else "columns"
        if max(for_rows, for_columns) <= 2 * min(for_rows, for_columns):
            raise InputError(
                f"{sheet.place}: the samples could be its rows or its columns, as both have "
                "names that fit. Set `orientation`, or write `sample` or `bin` in the first cell."
            )
    if for_rows or for_columns:
        return "rows" if for_rows > for_columns else "columns"
    if isinstance(source.label, str) and not ids:
        if matches(sheet.names, source.label):
            return "rows"
        if matches(down, source.label):
            return "columns"
    return "columns" if names_the_bins(corner) and not isinstance(source.label, int) else "rows"


def samples_in_rows(
    sheet: Sheet, source: Source, ids: Collection[str], bins: Collection[str] = ()
) -> Samples:
    """`ids` are the metadata's, if there is any. `bins` are a model's, if the input is new."""
    taken = {position(sheet.names, c, "ignore_columns", sheet) for c in source.ignore_columns}
    taken |= describing(sheet.names, source, sheet)
    if source.metadata is None:
        check_header(sheet, source)
    known_bins = {column for column, name in enumerate(sheet.names) if name in bins}
    numbering = id_columns(sheet, source.id, taken | known_bins, ids)
    check_can_join(sheet, source, numbering)
    if numbering and source.header is None and spelling(sheet.names[numbering[0]]) in ids:
        raise headerless(sheet)
    numbers = read_numbers(sheet, sorted({*taken, *numbering}))
    columns = _number_columns(sheet, numbers)
    names = row_ids(numbers.kept[numbering[0]] if numbering else None, len(numbers.lines))
    samples = _samples(
        sheet,
        numbers.matrix[:, columns],
        [name or f"line {line}" for name, line in zip(names, numbers.lines, strict=True)],
        [sheet.names[column] for column in columns],
        Columns(sheet.place, sheet.names, numbers.kept | numbers.text_columns, sheet.advice),
        sheet.names[numbering[0]] if numbering else None,
    )
    worded = [sheet.names[column] for column in numbers.text_columns]
    _check_bins_are_numbers(sheet, worded, bins)
    return _described(samples, numbers, "columns", worded)


def samples_in_columns(sheet: Sheet, source: Source, bins: Collection[str] = ()) -> Samples:
    """One column names the bins, and any rows that describe the samples."""
    down, naming = row_names(sheet), bin_column(sheet)
    ignored, described = {0, naming} if not sheet.names[0] else {naming}, set()
    for column in source.ignore_columns:
        if found := matches(sheet.names, column):
            ignored.update(found)
        else:
            described.add(down[position(down, column, "ignore_columns", sheet)])
    described.update(down[row] for row in describing(down, source, sheet))
    if source.id is not None and source.metadata is None and matches(down, source.id) != [0]:
        raise InputError(
            f"{sheet.place} has its samples in columns, so their ids are its header. Remove `id`."
        )

    def is_text_row(cells: list[str]) -> bool:
        if cells[naming] in described:
            return True
        has_numbers = any(is_numeral(cell) for i, cell in enumerate(cells) if i != naming)
        return not has_numbers and sum(map(bool, cells)) - 1 > len(cells) / 2

    numbers = read_numbers(sheet, sorted(ignored), is_text_row=is_text_row)
    columns = _number_columns(sheet, numbers)
    if "" in numbers.kept[naming]:
        line = numbers.lines[numbers.kept[naming].index("")]
        raise InputError(f"{sheet.place}, line {line}: this bin has no name. Name or remove it.")
    ids = [sheet.names[column] for column in columns]
    texts = {
        down.index(row[naming], 1): [row[column] for column in columns] for row in numbers.text_rows
    }
    own = Columns(sheet.place, down, {0: ids} | texts, sheet.advice)
    samples = _samples(sheet, numbers.matrix[:, columns].T, ids, numbers.kept[naming], own, None)
    beside = {
        sheet.names[c]: cells
        for c, cells in (numbers.kept | numbers.text_columns).items()
        if c != naming
    }
    if lineages := lineages_in(beside):
        lineage_of = dict(zip(numbers.kept[naming], lineages, strict=True))
        samples = replace(samples, lineages=[lineage_of[name] for name in samples.bins])
    worded = [row[naming] for row in numbers.text_rows if row[naming] not in described]
    _check_bins_are_numbers(sheet, worded, bins)
    return _described(
        samples, numbers, "rows", worded + [sheet.names[c] for c in numbers.text_columns]
    )


def _number_columns(sheet: Sheet, numbers: Numbers) -> list[int]:
    others = {*numbers.kept, *numbers.text_columns}
    columns = [column for column in range(len(sheet.names)) if column not in others]
    for column in columns:
        if numbers.is_filled[column] and not sheet.names[column]:
            raise InputError(
                f"{sheet.place}: column {column + 1} has numbers but no name in the header. "
                "Name it, or list its number under `ignore_columns`."
            )
    if not numbers.lines:
        raise InputError(f"{sheet.place} has no rows below its header.{sheet.advice}")
    if not numbers.is_filled.any():
        raise InputError(
            f"{sheet.place} has no column of counts among {listing(sheet.names)}. "
            f"If it holds documents, name their column with `text`.{sheet.advice}"
        )
    return [column for column in columns if sheet.names[column]]


def _samples(
    sheet: Sheet,
    matrix: csr_array,
    ids: list[str],
    bins: list[str],
    own: Columns,
    id_name: str | None,
) -> Samples:
    check_unique(bins, "bin names", sheet.place, "Rename them, or add their counts together.")
    counts = checked_counts(matrix, ids, bins, sheet.place)
    not_bins = [own.names[column] for column in own.cells if own.names[column] != id_name]
    samples = Samples(counts, ids, bins, Preprocessing("table", {}), columns=own, notes=sheet.notes)
    if (total := _total(counts, bins)) is not None:
        others = [column for column in range(len(bins)) if column != total]
        samples = replace(samples, counts=counts[:, others], bins=[bins[i] for i in others])
        samples = samples.noting(f"{bins[total]!r} is the sum of the other bins, and is not a bin.")
        not_bins.append(bins[total])
    if (total := _total(counts.T, ids)) is not None:
        samples = samples.without({total: "it is the sum of the other samples"})
    return replace(
        samples, preprocessing=Preprocessing("table", {"id": id_name, "not_bins": not_bins})
    )


def _total(counts: csr_array, names: list[str]) -> int | None:
    """The column that is called a total, and is the sum of the others."""
    for column, name in enumerate(names):
        if folded(name) in _TOTALS and np.allclose(
            2 * counts[:, [column]].toarray().ravel(), counts.sum(axis=1), rtol=1e-3
        ):
            return column
    return None


def _check_bins_are_numbers(sheet: Sheet, worded: Sequence[str], bins: Collection[str]) -> None:
    if spoilt := [name for name in worded if name in bins]:
        raise InputError(f"{sheet.place}: the bins {listing(spoilt)} hold text. Give counts there.")


def _described(samples: Samples, numbers: Numbers, lying: str, worded: list[str]) -> Samples:
    bins = shortened(samples.bins, samples.lineages)
    shown = listing(bins, 40) if len(bins) <= 40 else f"{listing(bins[:8])} … {listing(bins[-8:])}"
    advice = "`ignore_columns` drops any that is not a count."
    notes = [f"{len(bins):,} {lying} became bins: {shown}. {advice}"]
    if worded:
        notes.append(f"Not used, as they hold text: {listing(worded)}.")
    if numbers.blanks:
        notes.append(f"{numbers.blanks:,} empty cells were read as 0.")
    return samples.noting(*notes)
