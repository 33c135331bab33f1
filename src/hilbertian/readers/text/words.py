"""A document's word counts."""

import html
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
import regex

from hilbertian.errors import InputError
from hilbertian.readers.dataset import Preprocessing, Skipped
from hilbertian.readers.samples import Samples, stack_rows
from hilbertian.readers.source import Source
from hilbertian.similarities.spelling import INVISIBLE

Document = tuple[str, str]
"""An id and a text."""

# Marks count as letters after the first: they are the vowels of Hindi, Thai and many more.
_WORD = r"\p{L}[\p{L}\p{M}]+"
# In the scripts that write no spaces, a zero-width space parts the words.
_INVISIBLE = regex.compile(
    rf"[{INVISIBLE}](?<![\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]\u200b)"
)
_HTTP_HEADER = re.compile(r"\A(?:HTTP/|[\w -]+:).*\n(?:.*\S.*\n)*?[ \t\r]*\n")
# No branch can pass the start of another like it, so the time is linear in broken pages too.
_MARKUP = re.compile(
    r"<(script|style)\b(?:[^<]++|<(?!/?\1))*+</\1\s*>|<!--(?:(?!<!--|-->).)*+-->|<[^<>]*+>",
    re.DOTALL | re.IGNORECASE,
)


def text_options(source: Source) -> dict[str, Any]:
    """How documents are read. The stop list is spelt out, since libraries' lists change."""
    stop_words: Iterable[str] = source.stop_words or ()
    if isinstance(stop_words, str):
        if stop_words.lower() != "english":
            raise InputError(f"`stop_words` is {stop_words!r}. Give `english`, or a list of words.")
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        stop_words = ENGLISH_STOP_WORDS
    return {
        "token_pattern": source.token_pattern or _WORD,
        "stop_words": sorted({_lowered(word) for word in stop_words}),
        "encoding": source.encoding,
        "version": 2,  # version 1 sees invisible characters, and no page's charset
    }


def count_words(documents: Iterable[Document | Skipped], options: dict[str, Any]) -> Samples:
    """One bin for each word met, in alphabetical order."""
    pattern = _compiled(options["token_pattern"])
    dropped = {"", *options["stop_words"], *options.get("rare_words", ())}
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    ids, rows, skipped = [], [], []
    for document in documents:
        if isinstance(document, Skipped):
            skipped.append(document)
            continue
        ids.append(document[0])
        text = document[1]
        if options.get("version") == 2 and not text.isascii():
            text = _INVISIBLE.sub("", text)
        words = Counter(pattern.findall(_lowered(text)))
        columns = np.fromiter(map(numbers.__getitem__, words), np.int32, len(words))
        rows.append((columns, np.fromiter(words.values(), np.int32, len(words))))
    bins = sorted(numbers.keys() - dropped)
    counts = stack_rows(rows, len(numbers))[:, np.array([numbers[b] for b in bins], np.intp)]
    counts.sort_indices()
    return Samples(counts, ids, bins, Preprocessing("texts", options), skipped=tuple(skipped))


def without_markup(text: str) -> str:
    """What a reader of an HTML or SGML page sees."""
    return html.unescape(_MARKUP.sub(" ", text))


def page_text(page: str) -> str:
    """The same, of a page that may have been saved with its HTTP header."""
    header = _HTTP_HEADER.match(page)
    return without_markup(
        page[header.end() :] if header and "<html" not in header[0].lower() else page
    )


def _lowered(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def _compiled(token_pattern: str) -> regex.Pattern:
    try:
        pattern = regex.compile(token_pattern)
    except regex.error as error:
        raise InputError(
            f"`token_pattern` is not a regular expression: {error}. Put it in single quotes."
        ) from error
    if pattern.groups > 1:
        raise InputError("`token_pattern` has more than one group. Write the others as (?:…).")
    return pattern
