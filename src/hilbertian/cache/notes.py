"""A step's warnings, kept with its value so that every later run can show them too."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def recording_warnings() -> Iterator[list[str]]:
    """Give a list that, once the block has ended, holds the block's warnings to users.

    Warnings of every kind are still shown.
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
