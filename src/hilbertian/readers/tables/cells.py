"""A CSV, TSV, Excel, JSON Lines or Parquet file as rows of text, with no meaning given to any."""

import csv
import datetime
import json
import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import islice
from typing import Any

from hilbertian.errors import InputError, listing, reported
from hilbertian.readers.archives import check_zip, needing
from hilbertian.readers.decoding import decode, is_binary, undecodable
from hilbertian.readers.names import cleaned
from hilbertian.readers.source import Source

Row = tuple[int, list[str]]
"""A line's number, from 1, and its cells without the spaces around them."""

HEAD_ROWS = 100
_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"}
_OTHER_FORMATS = {
    re.compile(r"(?i)(\s*+%[^\r\n]*+)*+\s*+@relation\b"): "is in Weka's ARFF format, which is not "
    "read. Export it from Weka as CSV, or in LIBSVM's format if it is sparse.",
    re.compile("%%MatrixMarket"): "is a Matrix Market file. Set `format: mtx`, and give the "
    "folder that holds it with its barcodes and features.",
    re.compile("#Compressed Format"): "is one of mothur's compressed count tables, which are not "
    "read. Write it out with count.seqs(count=…, compress=f).",
}
_DELIMITERS = "\t;,|"  # the first of equals wins: a comma may be a decimal mark
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_NUMERAL = re.compile(r"[-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s*%?")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?(?=\r|\n)')
_SINGLE_QUOTED = re.compile(r"(^|\0)'.*'(\0|$)")
_JSON = re.compile(r'(?:\s*+(?://|#|```)[^\r\n]*+)*+\s*+(\[?)\s*+\{\s*+"')
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DIALECT_ADVICE = " If the table is being split wrongly, set `header`, `delimiter` and `quote`."
_QUOTE_ADVICE = " Or set `delimiter` and `quote`; `quote: ''` reads quotes as ordinary characters."


@dataclass(frozen=True)
class Cells:
    rows: Callable[[], Iterator[Row]]  # those that are not empty, from the top at each call
    delimiter: str | None  # None in a workbook
    notes: tuple[str, ...] = ()
    advice: str = ""  # ends a message, where the table may have been misread


def read_cells(place: str, data: bytes, dialect: Source, *, insist: bool = True) -> Cells:
    """Unless we `insist`, the dialect's delimiter is only one more to try."""
    if data.startswith(_WORKBOOK_MAGIC):
        return _workbook(place, data)
    if data.startswith(b"PAR1") and b"\0" in data:
        return _parquet(place, data)
    if is_binary(data, dialect.encoding):
        raise InputError(f"{place} is not a table. Save it as CSV in UTF-8, or as xlsx.")
    try:
        text = decode(data, dialect.encoding)
    except UnicodeDecodeError as error:
        raise undecodable(place, error) from error
    if start := _JSON.match(text):
        return _json_records(place, text, is_array=bool(start[1]))
    for pattern, fault in _OTHER_FORMATS.items():
        if pattern.match(text):
            raise InputError(f"{place} {fault}")
    # New input and the files that describe bins have no keys, so no message may suggest them.
    advice = _DIALECT_ADVICE if dialect.path else ""
    text = text.replace("\0", "")
    given = {"tab": "\t", "\\t": "\t", "space": " "}.get(dialect.delimiter or "", dialect.delimiter)
    quote = '"' if dialect.quote is None else dialect.quote
    if len(given or "") > 1 or len(quote) > 1:
        raise InputError("`delimiter` and `quote` are one character each, such as ';' and '\"'.")
    if hint := _EXCEL_HINT.match(text):
        given, text = given or hint[1], text[hint.end() :]
    delimiter = given if given and insist else _delimiter(text, quote, given or "")
    if delimiter == quote:
        raise InputError(f"`delimiter` and `quote` are both {quote!r}. Change one of them.")
    if dialect.quote is None and quote in text:
        try:
            _check_quotes(place, text, delimiter)
        except InputError as error:
            if delimiter != "\t":
                raise InputError(f"{error}{advice and _QUOTE_ADVICE}") from error
            quote = ""  # most programs write TSV with no quoting: a quote is just a character
    rows = partial(_split, place, text, delimiter, quote)
    if dialect.quote is None and "'" in text and _is_single_quoted(rows()):
        remedy = advice and " Or set `header`, `delimiter` and `quote` to those of the file."
        raise InputError(f"{place} seems to quote its cells with '. Save it with \".{remedy}")
    return Cells(rows, delimiter, advice=advice)


def is_numeral(cell: str) -> bool:
    return bool(_NUMERAL.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Empty, or a mark for no value, such as NA or a spreadsheet's #DIV/0!."""
    return cell in _MISSING or (cell.startswith("#") and cell.endswith(("!", "?")))


def is_worded(cells: list[str], numeric: list[int]) -> bool:
    """Whether a row has words in the columns where others have numbers."""
    if any(is_numeral(cells[column]) for column in numeric):
        return False
    return 2 * sum(not is_missing(cells[column]) for column in numeric) > len(numeric) > 1


def extent(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(cells) - i for i, cell in enumerate(reversed(cells)) if cell), 0)


def commonest(widths: list[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _split(place: str, text: str, delimiter: str, quote: str, strict: bool = True) -> Iterator[Row]:
    # A cell may hold a whole document, and `csv` has only this one limit for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    reader = csv.reader(
        (match[0] for match in _LINE.finditer(text)),
        delimiter=delimiter,
        quotechar=quote or None,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    line, strip = 1, str.strip if text.isascii() else cleaned
    try:
        for cells in reader:
            if any(cells := list(map(strip, cells))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        fault = f"a cell opens with {quote} but does not end with it"
        raise InputError(f"{place}, line {line}: {fault}. Correct it.") from error


def _check_quotes(place: str, text: str, delimiter: str) -> None:
    """Two stray quotes make one cell of the rows between them, which is valid CSV.

    So refuse a cell whose further lines are all like rows: as wide as the others and, unless tabs
    show it, with a value that their column has elsewhere, but for its digits.
    """
    shapes: defaultdict[int, set[str]] = defaultdict(set)
    suspects = []
    for row, (line, cells) in enumerate(_split(place, text, delimiter, '"')):
        if "\n" in (joined := delimiter.join(cells)) or "\r" in joined:
            inner = [part.split(delimiter) for part in re.split(r"[\r\n]+", joined)]
            if all(len(parts) == len(cells) for parts in inner):
                suspects.append((line, inner))
        elif row < HEAD_ROWS:
            for column, cell in enumerate(cells[:HEAD_ROWS]):
                shapes[column].add(re.sub(r"\d+", "0", cell))

    def is_row(cells: list[str]) -> bool:
        return any(c and re.sub(r"\d+", "0", c.strip()) in shapes[i] for i, c in enumerate(cells))

    for line, inner in suspects:
        if len(inner[0]) > 1 and (delimiter == "\t" or all(map(is_row, inner))):
            raise InputError(
                f'{place}, line {line}: a stray quote (") joins {len(inner)} rows into one. '
                "Remove it, or set `quote: '\"'` if they are one row."
            )


def _is_single_quoted(rows: Iterator[Row]) -> bool:
    quoted = [bool(_SINGLE_QUOTED.search("\0".join(row))) for _, row in islice(rows, HEAD_ROWS)]
    return sum(quoted) > max(1, len(quoted) / 2)


def _delimiter(text: str, quote: str, preferred: str) -> str:
    """The one that cuts most of the first rows into the same number of cells."""

    def agreement(delimiter: str) -> float:
        widths: list[int] = []
        with suppress(InputError):
            head = islice(_split("", text, delimiter, quote, strict=False), HEAD_ROWS)
            widths = [len(cells) for _, cells in head]
        usual = commonest([width for width in widths if width > 1])
        # R leaves the header one cell short, which must not count against the true delimiter.
        short_header = usual > 2 and widths[0] == usual - 1
        return (widths.count(usual) + short_header) / max(len(widths), 1)

    scores = {d: agreement(d) if d in text else 0 for d in preferred + _DELIMITERS if d != quote}
    best = max(scores, key=scores.__getitem__)
    if scores[best] >= 0.25:
        return best
    return " " if agreement(" ") > 0.9 else best if preferred else ","


def _workbook(place: str, data: bytes) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    damage = (CalamineError, zipfile.BadZipFile, zlib.error)
    fault = f"{place} is damaged, or is not a workbook"
    with reported(damage, fault, "Save it again as xlsx or CSV."):
        if data.startswith(b"PK"):
            data = _with_errors_as_text(place, data)
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name) for name in shown]
    filled = [sheet for sheet in sheets if sheet.height > 1] or [s for s in sheets if s.height]
    if not filled:
        raise InputError(f"{place} is empty. Check the path.")
    # The first sheet, unless it is so small that it must be a cover or a page of notes.
    largest = max(sheet.height * sheet.width for sheet in filled)
    sheet = next(s for s in filled if 4 * s.height * s.width >= largest)

    grid = [list(map(cell_text, values)) for values in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        # A merged cell speaks for all that it covers. But one that is alone in its row is a title.
        if top < len(grid) and left < len(grid[top]) and sum(map(bool, grid[top])) > 1:
            for cells in grid[top : bottom + 1]:
                cells[left : right + 1] = [grid[top][left]] * len(cells[left : right + 1])
    rows = [(line, cells) for line, cells in enumerate(grid, 1) if any(cells)].__iter__
    if len(filled) == 1:
        return Cells(rows, None)
    note = f"Read only the sheet {sheet.name!r} of a workbook with {len(filled)} sheets."
    others = listing(other.name for other in filled if other is not sheet)
    advice = f" Only the sheet {sheet.name!r} is read: to use {others}, save it as its own file."
    return Cells(rows, None, (note,), advice)


def _with_errors_as_text(place: str, data: bytes) -> bytes:
    """calamine reads a cell of the type error (`#DIV/0!`) as empty, so give it the type string."""
    book, copy = zipfile.ZipFile(BytesIO(data)), BytesIO()
    check_zip(place, book)
    sheets = [name for name in book.namelist() if name.startswith("xl/worksheets/")]
    if not any(b' t="e"' in book.read(name) for name in sheets):
        return data
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as changed:
        for name in book.namelist():
            part = book.read(name)
            changed.writestr(name, part.replace(b' t="e"', b' t="str"') if name in sheets else part)
    return copy.getvalue()


def _json_records(place: str, text: str, is_array: bool) -> Cells:
    """The keys are the columns. Those of an object within a record are columns too.

    Where such a key is also another's, its column is named as `meta.text` is.
    """
    records: dict[int, dict[tuple[str, ...], Any]] = {}
    for line, part in enumerate([text] if is_array else _LINE.findall(text), 1):
        try:
            parsed = json.loads(part) if part.strip() else []
            for number, record in enumerate(parsed if isinstance(parsed, list) else [parsed], line):
                records[number] = dict(_fields(record))
        except (ValueError, AttributeError) as error:
            raise InputError(
                f"{place}, line {line + getattr(error, 'lineno', 1) - 1}: this is not a whole JSON "
                "object. Give one object on each line, with no comments and no commas between them."
            ) from error
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    body = [(n, [cell_text(record.get(key)) for key in keys]) for n, record in records.items()]
    uses = Counter(key[-1] for key in keys)
    names = [cleaned(key[-1] if uses[key[-1]] == 1 else ".".join(key)) for key in keys]
    return Cells([(0, names), *(row for row in body if any(row[1]))].__iter__, None)


def _fields(record: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from (((key, inner), each) for inner, each in value.items())
        else:
            yield (key,), value


def _parquet(place: str, data: bytes) -> Cells:
    with needing(place, "pyarrow", extra="parquet"):
        from pyarrow import ArrowException, parquet
    fault = f"{place} is a damaged Parquet file"
    with reported((ArrowException, OSError), fault, "Save it again."):
        table = parquet.ParquetFile(BytesIO(data)).read()
    # pandas stores its index last, and ids are looked for first.
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    order = sorted(range(table.num_columns), key=lambda c: table.field(c).name not in index)
    table = _without_hidden_labels(table).select(order)

    def rows() -> Iterator[Row]:
        yield 0, [cleaned(name.replace("__index_level_0__", "")) for name in table.column_names]
        batches = table.to_batches(HEAD_ROWS)
        values = (row for b in batches for row in zip(*(c.to_pylist() for c in b), strict=True))
        body = enumerate((list(map(cell_text, row)) for row in values), 1)
        yield from (row for row in body if any(row[1]))

    return Cells(rows, None)


def _without_hidden_labels(table: Any) -> Any:
    """Empty the cells of −1 in the columns that Hugging Face's schema declares as classes."""
    from pyarrow import compute, types

    schema = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    features = schema.get("info", {}).get("features") or {}
    for place, field in enumerate(table.schema):
        if types.is_integer(field.type) and "names" in features.get(field.name, ()):
            labels = compute.if_else(compute.less(table[place], 0), None, table[place])
            table = table.set_column(place, field.name, labels)
    return table


def cell_text(value: object) -> str:
    """A lineage or several labels may be a list."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, list | tuple):
        return ";".join(map(cell_text, value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else cleaned(decode(value) if type(value) is bytes else str(value))
