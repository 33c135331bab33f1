"""Which column of a table holds the samples' ids, and so must never become a bin."""

import re
from collections.abc import Collection, Sequence

from hilbertian.errors import InputError
from hilbertian.readers.names import folded, spelling
from hilbertian.readers.source import Column, Source
from hilbertian.readers.tables.cells import is_numeral
from hilbertian.readers.tables.columns import matches, position
from hilbertian.readers.tables.sheets import Sheet, is_id_name

_NAMES_A_ROW = re.compile(
    r"(.*[ .-])?(id|name|no\.?|nr\.?|number|index|row|run|barcode|accession|file|#)"
    r"|(subject|patient|participant|specimen)(id)?|unnamed: 0|"
)


def id_columns(
    sheet: Sheet, given: Column | None, taken: Collection[int], known: Collection[str] = ()
) -> list[int]:
    """The column of ids first, if there is one, then any other that only numbers the rows.

    `taken` columns have another use. `known` ids, from the metadata, are in their `spelling`.
    """
    head = sheet.head
    free = [column for column in range(len(sheet.names)) if column not in taken]
    found = [c for c in free if is_id_name(sheet.names[c]) and (c == 0 or _varies(head[c]))]
    if 0 in free and _identifies(sheet.names[0], head[0]):
        found.append(0)
    if given is not None and (not known or matches(sheet.names, given)):
        found.insert(0, position(sheet.names, given, "id", sheet))
    elif known:
        # Counts may equal numeric ids by chance, so a column of numbers needs more to go on.
        options = found + [c for c in free if c == 0 or not any(map(is_numeral, head[c]))]
        shared = {c: len({spelling(cell) for cell in head[c]}.intersection(known)) for c in options}
        best = max(options, key=shared.__getitem__, default=None)
        if best is not None and shared[best] and (best in found or _varies(head[best], 0.9)):
            found.insert(0, best)
    return list(dict.fromkeys(found))


def check_can_join(sheet: Sheet, source: Source, numbering: list[int]) -> None:
    if source.metadata is not None and not numbering:
        raise InputError(
            f"{sheet.place} has no column of the ids in {source.metadata}, so the two cannot be "
            "joined. Add one, or name it with `id`; if the samples are columns, set `orientation`."
            + sheet.advice
        )


def row_ids(cells: list[str] | None, rows: int) -> list[str]:
    """Without a column of ids, a sample's id is its row number, from 0."""
    return [str(row) for row in range(rows)] if cells is None else cells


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
    if not all(cell.isdecimal() and len(cell) < 20 for cell in filled):
        return False
    start = int(filled[0])
    counts_up = len(filled) >= 5 and all(int(c) == start + i for i, c in enumerate(filled))
    return counts_up or any(len(cell) > 1 and cell[0] == "0" for cell in filled)
