"""How a column says whether each sample's event was seen."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.errors import InputError, listing

_SEEN = "true t yes y event dead deceased died death relapse relapsed recurred progressed"
_CENSORED = "false f no n censored alive living"
_WORDS = dict.fromkeys(_SEEN.split(), True) | dict.fromkeys(_CENSORED.split(), False)
_CODE = re.compile(r"([01])([.,]0+)?(:.*)?")  # cBioPortal writes 1:DECEASED
_ADVICE = "Write 1 where the event was seen, and 0 where follow-up ended without it."


def meaning_of(cell: Any) -> bool | None:
    """Return whether a cell says that the event was seen, or None if it does not say."""
    text = str(cell).strip().casefold()
    return code[1] == "1" if (code := _CODE.fullmatch(text)) else _WORDS.get(text)


def parse_events(cells: Iterable[Any], header: str = "event") -> NDArray[np.bool_]:
    """Read a column of events. What could be read either way is refused, and never guessed."""
    texts = [str(cell) for cell in cells]
    meanings = {text: meaning_of(text) for text in sorted(set(texts))}
    column = f"The event column {header!r}"
    if None in meanings.values() and len(meanings) > 2:
        raise InputError(
            f"{column} has {len(meanings)} values, {listing(meanings)}, but an event is either "
            f"seen or not. {_ADVICE} A competing event counts as 0."
        )
    if None in meanings.values():
        raise InputError(
            f"{column} has {listing(meanings)}, which do not say which is the event. {_ADVICE}"
        )
    is_worded = any(text.strip().casefold() in ("censored", "alive", "living") for text in meanings)
    if "cens" in header.casefold() and not is_worded:
        raise InputError(
            f"{column} may mark either the censored samples or the events. {_ADVICE} Then give "
            "the column a name such as `event`."
        )
    return np.array([meanings[text] for text in texts], bool)
