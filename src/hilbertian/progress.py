"""How far a long loop has come, told to the logger `hilbertian` at the level INFO."""

import logging
import time
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import TypeVar

T = TypeVar("T")

LOGGER = logging.getLogger("hilbertian")
_EVERY_SECONDS = 2.0


def counted(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """`items`, with a message such as "3 of 10 folds" every few seconds. A short loop has none."""
    total, told = total or length_hint(items), time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if done != total and (now := time.monotonic()) - told >= _EVERY_SECONDS:
            LOGGER.info(f"{done:,} of {total:,} {what}" if total else f"{done:,} {what}")
            told = now
