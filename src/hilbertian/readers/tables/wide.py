"""A sheet of counts, whose samples are its rows or its columns."""

from collections.abc import Collection
from dataclasses import replace

from hilbertian.errors import InputError, listing
from hilbertian.readers.names import loose_forms, spelling
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, checked_counts
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import is_numeral, is_worded
from hilbertian.readers.tables.columns import check_unique, left_out, matches, position
from hilbertian.readers.tables.identifiers import (
    bin_columns,
    bin_names,
    describes_bins,
    names_the_bins,
    row_number_columns,
    sample_columns,
)
from hilbertian.readers.tables.layouts import PLAIN
from hilbertian.readers.tables.metadata import Known, also_in_metadata, describing
from hilbertian.readers.tables.numerals import NumericCells, read_numbers
from hilbertian.readers.tables.sheets import Sheet, is_id_name, without_extra_headers
from hilbertian.readers.taxonomy import are_lineages, lineages_in

_SHARED = "the metadata has them too"


def row_names(sheet: Sheet, source: Source) -> list[str]:
    """What the header would be, were the sheet turned so that its samples were rows."""
    naming = bin_columns(sheet, source)
    return [sheet.names[naming[0]], *bin_names(sheet, naming)]


def find_orientation(sheet: Sheet, source: Source, known: Known, usual: str | None) -> str:
    """From where the known ids or bins are, or else the label. A model has a `usual` one."""
    if source.orientation is not None:
        return source.orientation
    ids, bins = known.ids, set(map(spelling, known.bins))
    across, (corner, *down) = sheet.names[1:], row_names(sheet, source)

    def loosely_known(names: list[str]) -> int:
        return max(len({*map(f, names)} & {*map(f, ids)}) for f in loose_forms(names, list(ids)))

    votes = {
        "rows": _known(down, ids) + _known(across, bins),
        "columns": _known(across, ids) + _known(down, bins),
    }
    if ids and not any(votes.values()):
        counted = [sheet.names[column] for column in sheet.numeric if column]
        votes = {"rows": loosely_known(down), "columns": loosely_known(counted)}
    fewest, most = sorted(votes.values())
    # Samples and bins may both be numbered from 1. Then the corner's name goes before any lead.
    if fewest:
        if names_the_bins(corner) or is_id_name(corner):
            by_corner = "rows" if is_id_name(corner) else "columns"
            if not (usual and votes[usual] >= len(bins)):
                return by_corner
        if usual and votes[usual] == most:
            return usual
        if most <= 2 * fewest:
            raise InputError(
                f"{sheet.place}: the samples could be its rows or its columns, as both have "
                "names that fit. Set `orientation`, or write `sample` or `bin` in the first cell."
            )
    if most:
        return max(votes, key=votes.__getitem__)
    if isinstance(source.label, str) and not ids:
        if matches(sheet.names, source.label):
            return "rows"
        if matches(down, source.label):
            return "columns"
    if isinstance(source.label, int) or are_lineages(across):
        return "rows"
    if names_the_bins(corner) or are_lineages(down) or source.bin_columns:
        return "columns"
    return usual or "rows"


def samples_in_rows(sheet: Sheet, source: Source, known: Known) -> Samples:
    taken = {position(sheet, column, "ignore_columns") for column in source.ignore_columns}
    taken |= describing(sheet, source, known)
    sheet = without_extra_headers(sheet)
    known_bins = {column for column, name in enumerate(sheet.names) if name in known.bins}
    numbering = sample_columns(sheet, source, taken | known_bins, known.ids)
    shared = sorted(also_in_metadata(sheet.names, known) - taken - set(numbering))
    numbers = read_numbers(sheet, sorted({*taken, *numbering, *shared}))
    columns = _number_columns(sheet, numbers)
    names = numbers.kept[numbering[0]] if numbering else map(str, range(len(numbers.lines)))
    ids = [name or f"line {line}" for name, line in zip(names, numbers.lines, strict=True)]
    own = sheet.holding(numbers.kept | numbers.text_columns)
    plan = ReadPlan(
        "table",
        id=sheet.names[numbering[0]] if numbering else None,
        not_bins=[sheet.names[column] for column in own.cells if [column] != numbering[:1]],
    )
    bins = [sheet.names[column] for column in columns]
    samples = Samples(numbers.matrix[:, columns], ids, bins, plan, columns=own)
    return _checked(
        samples, sheet, numbers, known, _headings(sheet, numbers.text_columns)
    ).with_notes(
        *left_out("columns", _headings(sheet, numbering[1:]), "they number or name the rows"),
        *left_out("columns", _headings(sheet, shared), _SHARED),
    )


def samples_in_columns(sheet: Sheet, source: Source, known: Known) -> Samples:
    """Some columns name the bins, and any rows that describe the samples."""
    ids = known.ids
    naming, down = bin_columns(sheet, source), row_names(sheet, source)
    ignored, described = set(naming), set()
    turned = replace(sheet, names=down)
    for column in source.ignore_columns:
        if found := matches(sheet.names, column):
            ignored.update(found)
        else:
            described.add(down[position(turned, column, "ignore_columns")])
    described.update(down[row] for row in describing(turned, source, known))
    shared = [down[row] for row in sorted(also_in_metadata(down, known)) if row]
    shared = [name for name in shared if name not in described]
    described.update(shared)
    if source.id is not None and source.metadata is None and matches(down, source.id) != [0]:
        raise InputError(
            f"{sheet.place} has its samples in columns, so their ids are its header. Remove `id`."
        )
    about = {0} if not sheet.names[0] else set()
    if source.layout != PLAIN:
        about.update(column for column in row_number_columns(sheet) if column < naming[0])
        about.update(
            column
            for column, name in enumerate(sheet.names)
            if describes_bins(name) and spelling(name) not in ids
        )
    about -= ignored
    ignored |= about

    def is_text_row(cells: list[str]) -> bool:
        return cells[naming[0]] in described or is_worded(cells, numeric)

    numeric = [
        c for c, top in enumerate(sheet.head) if c not in ignored and any(map(is_numeral, top))
    ]
    numbers = read_numbers(sheet, sorted(ignored), is_text_row=is_text_row)
    columns = _number_columns(sheet, numbers)
    lines = sorted([*numbers.lines, *(line for line, _ in numbers.text_rows)])
    name_at = dict(zip(lines, down[1:], strict=True))
    names = [name_at[line] for line in numbers.lines]
    sample_ids = [sheet.names[column] for column in columns]
    place = {name: row for row, name in enumerate(down) if row}
    texts = {place[name_at[line]]: [row[c] for c in columns] for line, row in numbers.text_rows}
    for row, cells in texts.items():  # MetaPhlAn 2 has the files' names above the samples'
        if is_id_name(down[row]) and _known(cells, ids) > _known(sample_ids, ids):
            sample_ids = cells
            described.add(down[row])
    worded = [down[row] for row in texts if down[row] not in described]
    beside = {sheet.names[c]: cells for c, cells in (numbers.kept | numbers.text_columns).items()}
    plan = ReadPlan(
        "table",
        not_bins=[down[row] for row in texts],
        bin_columns=[sheet.names[column] for column in naming],
        not_samples=[sheet.names[column] for column in sorted(ignored - set(naming))],
    )
    own, matrix = turned.holding({0: sample_ids} | texts), numbers.matrix[:, columns].T
    samples = Samples(matrix, sample_ids, names, plan, columns=own, lineages=lineages_in(beside))
    return _checked(samples, sheet, numbers, known, worded).with_notes(
        *left_out("columns", _headings(sheet, sorted(about)), "they are no samples"),
        *left_out("columns", _headings(sheet, numbers.text_columns), "they hold text"),
        *left_out("rows", shared, _SHARED),
    )


def _known(names: list[str], among: Collection[str]) -> int:
    return len({spelling(name) for name in names}.intersection(among))


def _headings(sheet: Sheet, columns: Collection[int]) -> list[str]:
    return [sheet.names[column] or f"column {column + 1}" for column in columns]


def _number_columns(sheet: Sheet, numbers: NumericCells) -> list[int]:
    others = {*numbers.kept, *numbers.text_columns}
    columns = [column for column in range(len(sheet.names)) if column not in others]
    for column in columns:
        if numbers.is_filled[column] and not sheet.names[column]:
            raise InputError(
                f"{sheet.place}: column {column + 1} has numbers but no name in the header. "
                "Name it; if it holds no counts, list its number under `ignore_columns`."
            )
    if not numbers.lines:
        raise InputError(f"{sheet.place} has no rows below its header.{sheet.advice}")
    if not numbers.is_filled.any():
        raise InputError(
            f"{sheet.place} has no column of counts among {listing(sheet.names)}; those that the "
            f"metadata has too are none. If it holds documents, name their column with `text`."
            + sheet.advice
        )
    return [column for column in columns if sheet.names[column]]


def _checked(
    samples: Samples, sheet: Sheet, numbers: NumericCells, known: Known, worded: list[str]
) -> Samples:
    """`worded` are the columns or rows that hold text, though nothing said so."""
    if spoilt := [name for name in worded if name in known.bins]:
        raise InputError(f"{sheet.place}: the bins {listing(spoilt)} hold text. Give counts there.")
    remedy = "Rename them, or add their counts together."
    if samples.plan.id is None:
        remedy += " If several columns name a bin together, list them under `bin_columns`."
    check_unique(filter(None, samples.bins), "bin names", sheet.place, remedy)
    counts = checked_counts(samples.values, samples.ids, samples.bins, sheet.place, sheet.signed)
    blanks = (f"{numbers.blanks:,} empty cells were read as 0.",) if numbers.blanks else ()
    axis = "rows" if samples.plan.bin_columns else "columns"
    notes = (*sheet.notes, *blanks, *left_out(axis, worded, "they hold text"))
    return replace(samples, values=counts, notes=notes).with_plan(signed=sheet.signed)
