"""Tables with one count in each row: of a sample and a bin, or of a bin in one sample's file."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array

from hilbertian.errors import InputError, listing
from hilbertian.readers.names import folded, spelling
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, checked_counts
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import Row, is_numeral
from hilbertian.readers.tables.columns import left_out, matches, position
from hilbertian.readers.tables.identifiers import (
    bin_columns,
    bin_names,
    describes_bins,
    names_the_bins,
    row_number_columns,
)
from hilbertian.readers.tables.metadata import Known, describing
from hilbertian.readers.tables.numerals import column_of_numbers, read_column
from hilbertian.readers.tables.sheets import Sheet, is_id_name
from hilbertian.readers.taxonomy import lineages_in

# By preference: reads go before shares that were worked out from them.
_VALUE_NAMES = (
    re.compile(r"(new est |num ?|read |raw |est |estimated |expected )?(counts?|reads)"),
    re.compile(r"(rel(ative)? )?abundance|intensity|freq(uency)?|value|n|metaphlan\d? analysis"),
)
_MOST_COLUMNS = 30  # a wider table is long only if its layout or its keys say so


def value_column(names: Sequence[str]) -> int | None:
    """The one column whose name says that it holds counts."""
    for pattern in _VALUE_NAMES:
        if found := [i for i, name in enumerate(names) if pattern.fullmatch(folded(name))]:
            return found[0] if len(found) == 1 else None
    return None


def long_keys(sheet: Sheet, source: Source, known: Known, *, guess: bool) -> Source | None:
    """The keys that read the sheet as a long table, if it is one.

    Unless we may `guess`, the samples' column must be known by its name or by the ids in it.
    """
    is_given = source.value is not None or source.layout == "long"
    if not is_given and len(sheet.names) > _MOST_COLUMNS:
        return None
    ids, taken = known.ids, set(row_number_columns(sheet))
    for name in (*known.roles, *source.ignore_columns):
        taken.update(matches(sheet.names, name))
    free = [column for column in range(len(sheet.names)) if column not in taken]
    numeric = [column for column in sheet.numeric if column not in taken]
    cells = sheet.columns().cells
    given = matches(sheet.names, source.id) if source.id is not None else []
    named = [c for c in free if is_id_name(sheet.names[c])]
    joining = [
        c for c in free if 2 * sum(spelling(v) in ids for v in set(cells[c])) > len(set(cells[c]))
    ]
    if not (is_given or given) and any(len(set(cells[c])) == len(cells[c]) for c in joining):
        return None  # each row is a sample of the metadata, whatever the counts resemble
    others = [c for c in free if c not in numeric and not names_the_bins(sheet.names[c])]
    unnamed = others[:1] if guess and len(numeric) == 1 else []
    for sample in given or [*named, *joining, *unnamed]:
        samples = len(set(cells[sample]))
        if not is_given and 1.5 * samples > len(cells[sample]):
            continue
        pairs = {c: len(set(zip(cells[sample], cells[c], strict=True))) for c in free}
        varying = [column for column in free if pairs[column] > samples]
        bins = [position(sheet, name, "bin_columns") for name in source.bin_columns]
        bins = bins or [c for c in varying if names_the_bins(sheet.names[c])]
        rows = len(cells[sample])
        recurring = [c for c in varying if pairs[c] == rows >= 1.5 * len(set(cells[c]))]
        recurring = [column for column in recurring if column != value_column(sheet.names)]
        bins = bins or (recurring if len(recurring) == 1 else [])
        values = [column for column in numeric if column in varying and column not in bins]
        value = values[0] if len(values) == 1 else value_column(sheet.names)
        if source.value is not None:
            value = position(sheet, source.value, "value")
        elif value not in numeric or len(values) > 4:
            continue
        distinct = [c for c in varying if c != value and pairs[c] == rows]
        if not source.bin_columns:
            ranked = sorted(distinct, key=lambda c: (c not in bins, c in numeric))
            worded = [column for column in varying if column not in numeric]
            bins = (ranked or bins or (worded if len(worded) == len(values) == 1 else []))[:1]
        if bins and value is not None:
            columns = tuple(column + 1 for column in bins)
            return replace(source, id=sample + 1, bin_columns=columns, value=value + 1)
    if is_given:
        raise InputError(
            f"{sheet.place}: a long table has a column each of samples, bins and counts. Name "
            f"them with `id`, `bin_columns` and `value`. It has {listing(sheet.names)}."
        )
    return None


def samples_in_long(sheet: Sheet, source: Source, known: Known) -> Samples:
    """Columns that are the same within each sample describe the samples."""
    assert source.id is not None
    assert source.value is not None
    sample, value = position(sheet, source.id, "id"), position(sheet, source.value, "value")
    naming = [position(sheet, column, "bin_columns") for column in source.bin_columns]
    cells = sheet.columns().cells
    ids = cells[sample]
    samples = _samples(sheet, ids, bin_names(sheet, naming), naming, value)
    own, described = {}, describing(sheet, source, known)
    for column, texts in cells.items():
        text_of = dict(zip(ids, texts, strict=True))
        pairs = {(name, folded(text).rstrip(".")) for name, text in {*zip(ids, texts, strict=True)}}
        if len(pairs) == len(text_of) and column != value:
            own[column] = [text_of[name] for name in samples.ids]
        elif column in described:
            clash = Counter(name for name, _ in sorted(pairs)).most_common(1)[0][0]
            raise InputError(
                f"{sheet.place}: the rows of sample {clash!r} disagree in the column "
                f"{sheet.names[column]!r}. Give each sample one value there."
            )
    unused = [n for c, n in enumerate(sheet.names) if n and c not in (*own, *naming, value)]
    reason = f"the counts are in {sheet.names[value]!r}"
    samples = replace(samples, columns=sheet.holding(own))
    return samples.with_notes(*left_out("columns", unused, reason)).with_plan(
        id=sheet.names[sample], not_bins=[sheet.names[c] for c in own if c != sample]
    )


def one_sample(sheet: Sheet, source: Source, name: str) -> Samples:
    """A file that holds the counts of one sample, with this id."""
    taken = {place for name in source.ignore_columns for place in matches(sheet.names, name)}
    if is_one_row(sheet) and source.value is None:
        sheet, taken = _turned(sheet, [c for c in sheet.numeric if c not in taken]), set()
    naming = bin_columns(sheet, source)
    if not source.bin_columns and value_column(sheet.names) in set(naming) & set(sheet.numeric):
        naming = sheet.worded[:1] or naming  # the counts come first
    taken.update(naming, row_number_columns(sheet))
    numeric = [column for column in sheet.numeric if column not in taken]
    counted = [column for column in numeric if not describes_bins(sheet.names[column])] or numeric
    value = counted[0] if len(counted) == 1 else value_column(sheet.names)
    if source.value is not None:
        value = position(sheet, source.value, "value")
    if value is None:
        raise InputError(
            f"{sheet.place} has {len(numeric)} columns of numbers beside its bins' names. Name "
            f"the counts as `value`, or give their number. It has {listing(sheet.names)}."
        )
    bins = bin_names(sheet, naming)
    if all(map(is_numeral, bins)) and not all(map(str.isdecimal, bins)):
        bins = column_of_numbers(bins, sheet.place)  # 600.0 in one file is 600 in the next
    samples = _samples(sheet, [name] * len(bins), bins, naming, value)
    unused = [sheet.names[column] for column in numeric if column != value]
    return samples.with_notes(
        *left_out("columns", unused, f"the counts are in {sheet.names[value]!r}")
    )


def is_one_row(sheet: Sheet) -> bool:
    """Whether one sample's file has its counts side by side."""
    return len(sheet.numeric) > 2 and len(sheet.head[0]) == 1


def _turned(sheet: Sheet, columns: list[int]) -> Sheet:
    def rows() -> Iterator[Row]:
        return ((2, [sheet.names[column], sheet.head[column][0]]) for column in columns)

    return replace(sheet, names=["bin", "count"], rows=rows)


def _samples(
    sheet: Sheet, ids: list[str], bins: list[str], naming: list[int], value: int
) -> Samples:
    if not ids:
        raise InputError(f"{sheet.place} has no rows below its header.{sheet.advice}")
    first: dict[tuple[str, str], int] = {}
    for row, pair in enumerate(zip(ids, bins, strict=True)):
        if (first.setdefault(pair, row) != row and sheet.signed) or not pair[0]:
            line = [line for line, _ in sheet.rows()][row]
            fault = (
                f"sample {pair[0]!r} has the bin {pair[1]!r} again. Give each sample and bin one "
                "row. If several columns name a bin together, list them under `bin_columns`."
                if pair[0]
                else "this row names no sample. If it is a total or a header row, remove it."
            )
            raise InputError(f"{sheet.place}, line {line}: {fault}")
    row_of, column_of = ({name: i for i, name in enumerate(dict.fromkeys(n))} for n in (ids, bins))
    places = [row_of[name] for name in ids], [column_of[name] for name in bins]
    values, blanks = read_column(sheet, value)
    matrix = coo_array((values, tuple(np.array(places, np.int32))))
    if sheet.signed:  # a pair that has no row is missing
        matrix = np.full(matrix.shape, np.nan)
        matrix[places] = values
    counts = checked_counts(matrix, [*row_of], [*column_of], sheet.place, sheet.signed)
    beside = {sheet.names[c]: cells for c, cells in sheet.columns().cells.items() if c != value}
    lineage_of = dict(zip(bins, lineages_in(beside) or (), strict=False))
    lineages = [lineage_of[name] for name in column_of] if lineage_of else None
    plan = ReadPlan("table", signed=sheet.signed, value=sheet.names[value], width=len(sheet.names))
    notes = sheet.notes + (("Empty cells were read as 0.",) if blanks else ())
    if len(first) < len(ids):
        notes += (
            "Rows with the same sample and bin were added up. If several columns name a bin "
            "together, list them under `bin_columns`.",
        )
    samples = Samples(counts, list(row_of), list(column_of), plan, lineages=lineages, notes=notes)
    return samples.with_plan(bin_columns=[sheet.names[column] for column in naming])
