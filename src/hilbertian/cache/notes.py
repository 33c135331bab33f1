"""A job's warnings, kept with its cache file so that every later run can show them too."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def noting() -> Iterator[list[str]]:
    """A list that, once the block has ended, holds its warnings to users. Save it as `notes`.

    Warnings of every kind also go to the log.
    """
    notes: list[str] = []
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            yield notes
    finally:
        for each in caught:
            warnings.showwarning(each.message, each.category, each.filename, each.lineno)
    notes += [str(each.message) for each in caught if each.category is UserWarning]
