"""The numbers of a sheet, however they are spelt, as a sparse matrix."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.errors import InputError
from hilbertian.readers.metadata import number
from hilbertian.readers.samples import stack_rows
from hilbertian.readers.tables.cells import Row, is_missing, is_numeral
from hilbertian.readers.tables.frames import FrameRows, emptied, widened
from hilbertian.readers.tables.sheets import Sheet


@dataclass(frozen=True)
class NumericCells:
    """As wide as the sheet, with zeros in the columns that are not numbers."""

    matrix: csr_array
    lines: list[int]
    kept: dict[int, list[str]]  # the text of the columns asked for, beside the matrix's rows
    text_columns: dict[int, list[str]]  # others, that turned out to hold no numbers
    is_filled: NDArray[np.bool_]  # for each column: has it any number?
    text_rows: list[Row]  # left out of the matrix
    blanks: int  # empty cells among the numbers, which count as 0


def read_numbers(
    sheet: Sheet,
    keep: Collection[int],
    *,
    is_text_row: Callable[[list[str]], bool] | None = None,
    remedy: str = "Correct it; if the column holds no counts, list it under `ignore_columns`.",
) -> NumericCells:
    """A column holds numbers or text. One that holds both is an error, at its first text."""
    if isinstance(sheet.rows, FrameRows) and is_text_row is None:
        return _frame_numbers(sheet, sheet.rows, keep, remedy)
    is_text_row = is_text_row or (lambda cells: False)
    width = len(sheet.names)
    active = sorted(set(range(width)).difference(keep))
    mark = _decimal_mark(sheet, active, is_text_row)
    kept: dict[int, list[str]] = {column: [] for column in keep}
    first_text: dict[int, tuple[int, str]] = {}
    texts: dict[int, list[str]] = {}
    blanks = np.zeros(width, np.intp)
    rows: list[tuple[NDArray, NDArray]] = []
    lines, text_rows = [], []
    columns = np.array(active, np.int32)
    may_lack = {
        column
        for column, top in enumerate(sheet.head if sheet.signed else ())
        if any(map(is_numeral, top)) or all(map(is_missing, top))
    }

    def mixed(column: int) -> InputError:
        line, cell = first_text[column]
        return InputError(
            f"{sheet.place}, line {line}, column {sheet.names[column] or column + 1!r}: "
            f"{cell[:60]!r} is not a number, though others in the column are. {remedy}"
        )

    for line, cells in sheet.rows():
        if is_text_row(cells):
            text_rows.append((line, cells))
            continue
        for column in first_text:
            if number(cells[column], mark) is not None:
                raise mixed(column)
        values = _plain([cells[column] for column in active]) if mark == "." else None
        if values is None:
            parsed = {column: number(cells[column], mark) for column in active}
            parsed |= {c: np.nan for c in active if c in may_lack and is_missing(cells[c])}
            for column in [column for column, value in parsed.items() if value is None]:
                if not cells[column]:
                    blanks[column] += 1
                    continue
                first_text[column] = line, cells[column]
                if blanks[column] < len(rows):
                    raise mixed(column)
                texts[column] = [""] * len(rows)
                del parsed[column]
            active = list(parsed)
            columns = np.array(active, np.int32)
            values = np.array([value or 0.0 for value in parsed.values()])
        stored = np.flatnonzero(values)
        rows.append((columns[stored], values[stored]))
        lines.append(line)
        for column, above in (*kept.items(), *texts.items()):
            above.append(cells[column])
    is_filled = np.zeros(width, bool)
    is_filled[active] = blanks[active] < len(rows)
    matrix, total = stack_rows(rows, width), int(blanks[is_filled].sum())
    return NumericCells(
        matrix, lines, kept, dict(sorted(texts.items())), is_filled, text_rows, total
    )


def _frame_numbers(
    sheet: Sheet, rows: FrameRows, keep: Collection[int], remedy: str
) -> NumericCells:
    """Take a DataFrame's numbers as they are, and parse only its other columns."""
    height, width = rows.numbers.shape
    matrix, is_filled = emptied(rows.numbers, list(keep)), np.ones(width, bool)
    blanks = np.zeros(width, np.intp)
    if not (sheet.signed or rows.missing):
        is_blank = np.isnan(matrix.data)
        blanks = np.bincount(matrix.indices[is_blank], minlength=width)
        matrix.data[is_blank] = 0
        matrix.eliminate_zeros()
    lines = list(range(rows.first_line, rows.first_line + height))
    is_filled[blanks == height] = is_filled[list(keep)] = False
    total, text_columns = int(blanks[is_filled].sum()), {}
    if worded := sorted(rows.texts.keys() - set(keep)):
        cells = map(list, zip(*(rows.texts[column] for column in worded), strict=True))
        names, body = [sheet.names[c] for c in worded], list(zip(lines, cells, strict=True))
        parsed = read_numbers(replace(sheet, names=names, rows=body.__iter__), (), remedy=remedy)
        if parsed.matrix.nnz:
            matrix = matrix + widened(parsed.matrix, worded, width)
        is_filled[worded] = parsed.is_filled
        total += parsed.blanks
        text_columns = {worded[place]: texts for place, texts in parsed.text_columns.items()}
    return NumericCells(matrix, lines, rows.columns(list(keep)), text_columns, is_filled, [], total)


def read_column(sheet: Sheet, column: int) -> tuple[NDArray, int]:
    """One column's numbers, and how many of its cells are empty and count as 0."""
    cells = sheet.column(column)
    if sheet.delimiter != ";" and (plain := _plain(cells)) is not None:
        return plain, 0
    others = [other for other in range(len(sheet.names)) if other != column]
    numbers = read_numbers(sheet, others, remedy="Correct it.")
    if numbers.text_columns:
        raise InputError(f"{sheet.place}: the column {sheet.names[column]!r} holds no numbers.")
    return numbers.matrix[:, [column]].toarray().ravel(), numbers.blanks


def column_of_numbers(cells: Sequence[str], place: str) -> list[str]:
    """Each cell as `float` reads it, or "" if it is no finite number."""

    def spelt(value: float | None) -> str:
        return "" if value is None or not math.isfinite(value) else repr(value).removesuffix(".0")

    point, comma = ([spelt(number(cell, mark)) for cell in cells] for mark in ".,")
    if point.count("") == comma.count(""):
        for cell, first, second in zip(cells, point, comma, strict=True):
            if "," in cell and first != second:
                raise InputError(
                    f"{place}: {cell} may be {first or cell} or {second or cell}. "
                    "Write the column with decimal points, and without thousands separators."
                )
    return comma if comma.count("") < point.count("") else point


def _plain(cells: list[str]) -> NDArray | None:
    """The usual row, in one call. Python would read the name 1_2 as twelve."""
    try:
        return None if "_" in "".join(cells) else np.array(cells, np.float64)
    except ValueError:
        return None


def _decimal_mark(
    sheet: Sheet, columns: list[int], is_text_row: Callable[[list[str]], bool]
) -> str:
    """Decided for the whole sheet, by the first number that can be read in only one way."""
    doubtful: dict[str, tuple[int, str]] = {}
    for line, cells in sheet.rows():
        joined = "".join(cells if columns[:1] == [0] else cells[1:])  # most rows need no more
        if ("," not in joined and "." not in joined) or is_text_row(cells):
            continue
        for cell in (cells[column] for column in columns):
            if ("," in cell or "." in cell) and is_numeral(cell):
                marks = [mark for mark in ".," if number(cell, mark) is not None]
                if len(marks) == 1:
                    return marks[0]
                if marks:
                    doubtful.setdefault("," if "," in cell else ".", (line, cell))
    # Only files with semicolons between the cells come from places that write 1.234 for 1234.
    if sheet.delimiter != ";":
        doubtful.pop(".", None)
    if doubtful and sheet.delimiter != ",":
        line, cell = min(doubtful.values())
        raise InputError(
            f"{sheet.place}, line {line}: {cell} may have three decimals or a thousands separator. "
            "Save the table without thousands separators, with more decimals, or as xlsx."
        )
    return "."
