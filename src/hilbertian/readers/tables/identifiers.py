"""Which columns of a table name its samples or its bins, or only number its rows."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise, takewhile

from hilbertian.errors import InputError
from hilbertian.readers.names import folded, spelling
from hilbertian.readers.source import Column, Source
from hilbertian.readers.tables.cells import is_numeral
from hilbertian.readers.tables.columns import matches, position
from hilbertian.readers.tables.layouts import PLAIN
from hilbertian.readers.tables.sheets import Sheet, is_id_name
from hilbertian.readers.taxonomy import lineages_in, rank_named

_NAMES_A_ROW = re.compile(
    r"(.*[ .-])?(id|name|no\.?|nr\.?|number|index|row|run|barcode|accession|file|#)"
    r"|(subject|patient|participant|specimen)(id)?|unnamed: 0|"
)
# What pandas, R and readr call the row numbers that they once saved.
_ROW_NUMBERS = re.compile(
    r"|unnamed: 0(\.\d+)?|x(\.\d+)?|\.\.\.\d|index|(index )?level 0|row( ?(id|nr|number|names?))?"
)
_NAMES_THE_BINS = re.compile(
    r"#?(otu|asv|feature|gene|taxon|taxa|taxonomy|tax|clade|species|genus|bin|word|term)"
    r"[ .-]?(id|name)?|mutation ?type"
)
_NAMES_THEIR_IDS = re.compile(r"#?((otu|asv|feature|gene)[ .-]?id|otu|asv)")
_DESCRIBES_BINS = re.compile(
    r"(gene |effective ?)?length|start|end|(ncbi )?tax(on|onomy)? ?id|entrez( ?gene)?( ?id)?"
    r"|confidence|prevalence|mean|average|median|sd|stdev|unnamed: 0(\.\d+)?"
)


def describes_bins(name: str) -> bool:
    """Where bins are rows, a column of this name holds no counts."""
    return bool(_DESCRIBES_BINS.fullmatch(folded(name)))


def names_the_bins(name: str) -> bool:
    return bool(_NAMES_THE_BINS.fullmatch(folded(name)))


def is_usual_heading(name: str) -> bool:
    """Whether it heads row numbers or facts about bins, or only numbers a column."""
    is_numbering = _ROW_NUMBERS.fullmatch(folded(name)) or re.fullmatch(r"column \d+", name)
    return bool(is_numbering) or describes_bins(name) or names_the_bins(name)


def columns_of_bin_ids(sheet: Sheet) -> list[int]:
    return [i for i, name in enumerate(sheet.names) if _NAMES_THEIR_IDS.fullmatch(folded(name))]


def row_number_columns(sheet: Sheet) -> list[int]:
    """The first columns, as long as they are named as row numbers are and hold distinct ones."""

    def numbers_rows(column: int) -> bool:
        name, cells = folded(sheet.names[column]), sheet.head[column]
        if not _ROW_NUMBERS.fullmatch(name) or not _are_whole(cells):
            return False
        rises = all(int(a) < int(b) for a, b in pairwise(cells))
        return (rises and len(cells) > 4) or (name[:1] != "x" and len(set(cells)) == len(cells))

    return list(takewhile(numbers_rows, range(len(sheet.names) - 1)))


def bin_columns(sheet: Sheet, source: Source) -> list[int]:
    """The columns that name the bins, if these are rows: as many as it takes to tell them apart."""
    if source.bin_columns:
        return [position(sheet, name, "bin_columns") for name in source.bin_columns]
    named = columns_of_bin_ids(sheet)
    if named or source.layout == PLAIN:
        return named[:1] or [0]

    worded = set(sheet.worded)
    start = len(row_number_columns(sheet))
    if start and max(map(int, sheet.head[0]), default=0) > 10 * len(sheet.column(0)) + 100:
        return [0]  # ids such as Greengenes', and not row numbers
    if start and not (start in worded or names_the_bins(sheet.names[start])):
        return [start - 1]
    naming = [start, *takewhile(worded.__contains__, range(start + 1, len(sheet.names)))]
    for end in range(1, len(naming) + 1):
        names = list(filter(None, bin_names(sheet, naming[:end])))
        if len(set(names)) == len(names):
            return naming[:end]
    return [0]


def bin_names(sheet: Sheet, naming: Sequence[int]) -> list[str]:
    """Several columns are joined; those of ranks, into a lineage."""
    ranks = {n: sheet.column(c) for c, n in enumerate(sheet.names) if rank_named(n) is not None}
    lineages = lineages_in(ranks) if all(sheet.names[c] in ranks for c in naming) else None
    if len(naming) > 1 and lineages:
        return lineages
    rows = zip(*map(sheet.column, naming), strict=True)
    names = [" ".join(filter(None, cells)) for cells in rows]
    # A taxon that is not classified as far as this rank has a lineage but no name.
    return [name or lineage for name, lineage in zip(names, lineages or names, strict=True)]


def id_columns(
    sheet: Sheet, given: Column | None, taken: Collection[int], known: Collection[str] = ()
) -> list[int]:
    """The column of ids first, if there is one, then any other that only numbers the rows.

    `taken` columns have another use. `known` ids, from the metadata, are in their `spelling`.
    """
    head = sheet.head
    free = [column for column in range(len(sheet.names)) if column not in taken]
    found = [c for c in free if is_id_name(sheet.names[c]) and (c == 0 or _varies(head[c]))]
    numbers = [column for column in row_number_columns(sheet) if column in free]
    first = max(numbers, default=-1) + 1
    if first in free and _identifies(sheet.names[first], head[first]):
        found.append(first)
    named = [c for c in free if sheet.names[c] and _ROW_NUMBERS.fullmatch(folded(sheet.names[c]))]
    found += numbers + [c for c in named if _counts_up(head[c]) or ":" in sheet.names[c]]
    if given is not None and (not known or matches(sheet.names, given)):
        found.insert(0, position(sheet, given, "id"))
    elif known:
        # Counts may equal numeric ids by chance, so a column of numbers needs more to go on.
        options = found + [c for c in free if c == 0 or not any(map(is_numeral, head[c]))]
        shared = {c: len({spelling(cell) for cell in head[c]}.intersection(known)) for c in options}
        best = max(options, key=shared.__getitem__, default=None)
        if best is not None and shared[best] and (best in found or _varies(head[best], 0.9)):
            found.insert(0, best)
    return list(dict.fromkeys(found))


def sample_columns(
    sheet: Sheet, source: Source, taken: Collection[int], known: Collection[str]
) -> list[int]:
    """The `id_columns`. A class or a known id in the header shows that it is a sample."""
    numbering = id_columns(sheet, source.id, taken, known)
    is_own = isinstance(source.label, int) and source.metadata is None
    label = matches(sheet.names, source.label or 0) if is_own else []
    has_class = any(sheet.names[c] and sheet.names[c] in sheet.head[c] for c in label)
    has_id = bool(numbering) and spelling(sheet.names[numbering[0]]) in known
    if source.header is None and (has_id or has_class):
        raise InputError(
            f"{sheet.place} seems to have no header: its first row looks like a sample. "
            "Set `header: false`, and `delimiter` and `quote` if they are unusual."
        )
    if source.metadata is not None and not numbering:
        raise InputError(
            f"{sheet.place} has no column of the ids in {source.metadata}, so the two cannot be "
            "joined. Add one, or name it with `id`; if the samples are columns, set `orientation`."
            + sheet.advice
        )
    return numbering


def _varies(cells: Sequence[str], share: float = 0.5) -> bool:
    return len(set(cells)) > share * len(cells)


def _identifies(name: str, cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    if not filled or not _varies(filled):
        return False
    if _NAMES_A_ROW.fullmatch(folded(name)) or re.search(r"[a-z]I[Dd]$", name):
        return True
    if sum(map(is_numeral, filled)) < len(filled) / 2:
        return True
    has_zeros = any(len(cell) > 1 and cell[0] == "0" for cell in filled)
    return _counts_up(filled) or (has_zeros and _are_whole(filled))


def _are_whole(cells: Sequence[str]) -> bool:
    return all(cell.isdecimal() and len(cell) < 20 for cell in cells)


def _counts_up(cells: Sequence[str]) -> bool:
    is_enough = len(cells) >= 5 and _are_whole(cells)
    return is_enough and all(int(b) == int(a) + 1 for a, b in pairwise(cells))
