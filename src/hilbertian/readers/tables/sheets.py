"""The table within a file's rows: its header and its body, without titles and comments."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, Self

from hilbertian.errors import InputError
from hilbertian.readers.archives import single_file
from hilbertian.readers.names import folded
from hilbertian.readers.source import Column, Source
from hilbertian.readers.tables.cells import (
    HEAD_ROWS,
    Row,
    cell_text,
    commonest,
    extent,
    is_missing,
    is_numeral,
    is_worded,
    read_cells,
)
from hilbertian.readers.tables.columns import Columns, Table, matches
from hilbertian.readers.tables.frames import FrameRows, texts_of

_ID_NAME = re.compile(
    r"#?((sample|specimen|document|doc)[ .-]?(id|name|accession)|sample|id|file ?name)s?"
)
_TITLE_ROWS = 20  # at most, above a header


@dataclass(frozen=True)
class Sheet(Table):
    rows: Callable[[], Iterator[Row]]  # the body, from the top at each call; a cell for each name
    delimiter: str | None
    notes: tuple[str, ...] = ()
    signed: bool = False  # whether its numbers may be negative or missing
    above: Sequence[Row] = ()  # the rows down to the header, and that too
    _held: dict[int, list[str]] = field(default_factory=dict, init=False)

    @cached_property
    def head(self) -> list[tuple[str, ...]]:
        """The top of each column."""
        top = [cells for _, cells in islice(self.rows(), HEAD_ROWS)]
        return list(zip(*top, strict=True)) or [() for _ in self.names]

    @cached_property
    def numeric(self) -> list[int]:
        """The columns whose top is mostly numbers."""
        return [column for column, lead in enumerate(self._numerals_lead) if lead > 0]

    @cached_property
    def worded(self) -> list[int]:
        """The columns whose top is mostly other text."""
        return [column for column, lead in enumerate(self._numerals_lead) if lead < 0]

    @cached_property
    def _numerals_lead(self) -> list[int]:
        texts = self.rows.texts if isinstance(self.rows, FrameRows) else range(len(self.names))
        return [
            2 * sum(map(is_numeral, cells)) - sum(map(bool, cells))
            if place in texts
            else any(cells)
            for place, cells in enumerate(self.head)
        ]

    def column(self, place: int) -> list[str]:
        if place not in self._held:  # ids and names are asked for together, so read them together
            self._hold({place, *range(len(self.names))[:4], *self.worded})
        return self._held[place]

    def columns(self, places: Collection[int] | None = None) -> Columns:
        chosen = range(len(self.names)) if places is None else sorted(places)
        self._hold(set(chosen))
        return self.holding({column: self._held[column] for column in chosen})

    def holding(self, cells: dict[int, list[str]]) -> Columns:
        own = Columns(self.place, self.names, cells)
        return replace(own, advice=self.advice, categorical=self.categorical)

    def chunks(self, size: int) -> Iterator[Self]:
        """Yield the same table with `size` of its rows at a time."""
        if isinstance(self.rows, FrameRows):
            yield from (replace(self, rows=rows) for rows in self.rows.chunks(size))
            return
        rows = self.rows()
        while chunk := list(islice(rows, size)):
            yield replace(self, rows=chunk.__iter__)

    def _hold(self, places: set[int]) -> None:
        if isinstance(self.rows, FrameRows):
            self._held.update(self.rows.columns(sorted(places - self._held.keys())))
            return
        columns: dict[int, list[str]] = {place: [] for place in places - self._held.keys()}
        once: dict[str, str] = {}  # a long table repeats its names, which need be held only once
        for _, cells in self.rows() if columns else ():
            for place, column in columns.items():
                column.append(once.setdefault(cells[place], cells[place]))
        self._held.update(columns)


def load(path: Path) -> tuple[str, bytes]:
    """What to call a table's file in messages, and its bytes."""
    return str(path), single_file(path)[1]


def frame_sheet(place: str, frame: Any, *, with_index: bool, signed: bool = False) -> Sheet:
    """Return a DataFrame as the table that it would be if it were saved and read again."""
    if frame.columns.nlevels > 1:
        raise InputError(f"{place} has several levels of column names. Keep one of them.")
    if not len(frame):
        raise InputError(f"{place} has no rows.")
    names = [cell_text(name) for name in frame.columns]
    dtypes = list(frame.dtypes)
    coded = tuple(n for n, dtype in zip(names, dtypes, strict=True) if dtype.name == "category")
    rows = FrameRows.of(frame, [dtype.kind in "iuf" for dtype in dtypes])
    for level in reversed(range(frame.index.nlevels if with_index else 0)):
        ids = frame.index.get_level_values(level)
        names, rows = [cell_text(ids.name), *names], rows.with_first_column(texts_of(ids))
    return Sheet(place, names, rows, None, signed=signed, categorical=coded)


def read_sheet(
    place: str,
    data: bytes,
    dialect: Source,
    *,
    insist: bool = True,
    expected: Sequence[Column | None] = (),
    is_header: Callable[[list[str]], bool] = lambda cells: False,
    pad: bool = False,
) -> Sheet:
    """The header is the row that `is_header` knows, or that has an `expected` name.

    With `pad`, the table describes samples: its rows may end early, and QIIME 2's rules hold.
    """
    file = read_cells(place, data, dialect, insist=insist)
    # A tool may list its samples above the header, a line for each.
    listed = sum(1 for _ in takewhile(lambda row: _is_short_comment(row[1]), file.rows()))
    head = list(islice(file.rows(), listed + HEAD_ROWS))
    if not head:
        raise InputError(f"{place} is empty. Check the path.")
    has_header = dialect.header is not False
    near = range(max(listed - 1, 0), min(listed + _TITLE_ROWS, len(head)) if has_header else 0)
    known = next((index for index in near if is_header(head[index][1])), None)
    width = commonest([extent(cells) for _, cells in head[known:] if not _is_remark(cells)] or [1])
    named = [name for name in expected if isinstance(name, str)]
    top = _first_row(head, width, has_header, named) if known is None else known
    first = head[top][1]
    usual = width
    margin = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in head[top:])
    if not has_header:
        width = max(width, min(len(cells) for _, cells in head[top:]))
        names = [f"column {number + 1}" for number in range(width - margin)]
    elif len(first) == width - 1:  # R writes no name above the row names
        names = ["", *first][margin:]
    else:
        width = max(width, extent(first))
        names = (first + [""] * width)[margin:width]
    # A tool may leave off the empty cells at a row's end.
    least = 0 if pad else width if known is None else usual

    body = [cells for _, cells in head[top + has_header :]]
    types = next((cells for cells in body if cells[0].lower() == "#q2:types"), [])
    coded = tuple(n for n, kind in zip(names, types, strict=False) if kind.lower() == "categorical")
    # QIIME 2's comments start with #. Where most rows do, those are their ids.
    hashed = sum(cells[0][:1] == "#" and cells[0][:4] != "#q2:" for cells in body)
    is_qiime = pad and file.delimiter == "\t" and is_id_name(first[0]) and 2 * hashed < len(body)
    # A document in the last column may run over into cells that the header leaves unnamed.
    prose = sum(" " in cells[width - 1] for cells in body if cells[width:])
    may_spill = len(first) > width and 2 * prose > len(body)

    def rows() -> Iterator[Row]:
        for line, cells in islice(file.rows(), top + has_header, None):
            is_comment = (width > 1 and _is_comment(cells)) or (is_qiime and cells[0][:1] == "#")
            if is_comment or (has_header and cells == first):
                continue
            if may_spill and any(cells[width:]):
                cells = [*cells[: width - 1], ", ".join(filter(None, cells[width - 1 :]))]
            if len(cells) < least or any(cells[width:]) or any(cells[:margin]):
                raise InputError(
                    f"{place}, line {line}: this row has {extent(cells)} cells, but the table has "
                    f"{width} columns. Correct the row.{file.advice}"
                )
            yield line, cells[margin:width] + [""] * (width - len(cells))

    notes = file.notes
    if any(width == 1 or not _is_remark(cells) for _, cells in head[:top] if cells[0][:1] != "#"):
        notes += (f"The table starts at line {head[top][0]}: what is above was taken for a title.",)
    above = [(line, cells[margin:width]) for line, cells in head[: top + has_header]]
    sheet = Sheet(place, names, rows, file.delimiter, notes, dialect.values == "numbers", above)
    return replace(sheet, advice=file.advice, categorical=coded)


def without_extra_headers(sheet: Sheet) -> Sheet:
    """Rows of types or units, below the header, have words above the columns of numbers."""
    top = [cells for _, cells in islice(sheet.rows(), 5)]
    numeric = [column for column, cell in enumerate(top[-1] if top else ()) if is_numeral(cell)]
    extra = len(list(takewhile(lambda cells: is_worded(cells, numeric), top)))
    if not extra:
        return sheet
    lines = ", ".join(str(line) for line, _ in islice(sheet.rows(), extra))
    note = f"Left out line {lines}: further header rows, with words above the numbers."
    return replace(
        sheet, rows=lambda: islice(sheet.rows(), extra, None), notes=(*sheet.notes, note)
    )


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(folded(name)))


def _is_comment(cells: list[str]) -> bool:
    """An id, a colour or a document may start with # too."""
    if cells[0].lower().startswith("#q2:"):
        return True
    return cells[0].startswith("#" if len(cells) == 1 else "# ") and not any(cells[1:])


def _is_short_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and extent(cells) <= 2


def _is_remark(cells: list[str]) -> bool:
    return not any(cells[1:]) or (sum(map(bool, cells)) == 1 and not cells[-1])


def _first_row(head: list[Row], width: int, has_header: bool, expected: list[str]) -> int:
    """The header or, without one, the first sample: above it are titles and comments."""
    top = _first_full_row(head, width, has_header)
    for index, (_, cells) in enumerate(head[:-1][:_TITLE_ROWS] if has_header else ()):
        is_wide = width == 1 or (extent(cells) >= width - 1 and not _is_remark(cells))
        found = [column for name in expected for column in matches(cells, name)]
        # A sample may have a value that equals a column's name. It has numbers too, or recurs.
        recurs = any(r != cells and r[c : c + 1] == [cells[c]] for _, r in head for c in found)
        if is_wide and found and (index <= top or not (recurs or any(map(is_numeral, cells)))):
            return index
    return top


def _is_banner(cells: list[str], following: list[str], last: list[str]) -> bool:
    """A row of groups above the header repeats itself over the numbers. The header does not."""
    numeric = [column for column, cell in enumerate(last) if is_numeral(cell)]
    if not numeric or min(len(cells), len(following)) <= numeric[-1]:
        return False
    if len(numeric) < 3:  # too few to repeat, but it has gaps where the header has none
        words = {cell for cell in following if not (is_missing(cell) or is_numeral(cell))}
        return "" in cells[1 : numeric[-1]] and len(words) == len(last)
    names = {following[column] for column in numeric}
    is_header = len(names) == len(numeric) and not any(map(is_numeral, names))
    return is_header and len({cells[column] for column in numeric}) < len(numeric)


def _first_full_row(head: list[Row], width: int, has_header: bool) -> int:
    for index, (line, cells) in enumerate(head[:-1]):
        if width > 1 and _is_remark(cells):
            continue
        next_line, following = head[index + 1]
        if has_header and _is_banner(cells, following, head[-1][1]):
            continue
        if not has_header or extent(cells) >= width:
            return index
        is_set_apart = next_line > line + 1 or following[0].startswith("#")
        if extent(cells) == width - 1 and not is_set_apart:
            return index
    return 0
