"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TextIO

import numpy as np

from hilbertian.readers.names import is_formula


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    # A file name that is not UTF-8 reaches us with lone surrogates in it.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv_writer(file, header)(rows)


def csv_writer(file: TextIO, header: Iterable[str]) -> Callable[[Iterable[Iterable[object]]], None]:
    """It streams rows to a file. Numbers keep full precision; None and NaN are empty cells."""
    writer = csv.writer(_UnixLines(file), lineterminator="\r\n")
    writer.writerow(map(_cell, header))
    return lambda rows: writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, str):
        # Most text starts with a letter or a digit, and that test is far quicker.
        return value if value[:1].isalnum() or not is_formula(value) else f"'{value}"
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return None if value != value else value


class _UnixLines:
    """Ends rows with LF. Told to do that itself, `csv` before 3.13 leaves a CR unquoted."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, row: str) -> int:
        return self._file.write(row.removesuffix("\r\n") + "\n")
