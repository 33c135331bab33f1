"""The error that users can mend, and help in wording it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice


class InputError(ValueError):
    """Bad data or settings. The message names the place, the cause and the remedy.

    Commands show it without a traceback.
    """


class Terminated(KeyboardInterrupt):
    """A run was stopped by SIGTERM."""


@contextmanager
def reported(errors: tuple[type[Exception], ...], fault: str, remedy: str = "") -> Iterator[None]:
    """Turn a library's errors into an `InputError`, which has their cause in brackets."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        cause = str(error).partition("\n")[0].rstrip(".:") or type(error).__name__
        raise InputError(f"{fault} ({cause}). {remedy}".rstrip()) from error


def listing(names: Iterable[object], most: int = 8) -> str:
    """`'a', 'b' and 3 more`, for a message."""
    rest = iter(names)
    shown = ", ".join(repr(str(name)) for name in islice(rest, most))
    hidden = sum(1 for _ in rest)
    return f"{shown} and {hidden} more" if hidden else shown


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known name or, if none is near, all of them."""
    by_folded = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Expected one of {listing(by_folded.values(), most=40)}."
