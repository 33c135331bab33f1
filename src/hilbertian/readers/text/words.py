"""A document's word counts."""

import hashlib
import html
import re
import string
import unicodedata
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import count, pairwise

import numpy as np
import regex
from scipy.sparse import csr_array, vstack

from hilbertian.errors import InputError
from hilbertian.progress import counted
from hilbertian.readers.pieces import Pieces, Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.pretrained.hub import with_embedding
from hilbertian.readers.pretrained.tasks import in_tasks
from hilbertian.readers.pretrained.vectors import Embedded, as_view, embedded, remembered
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.source import Source
from hilbertian.similarities.spelling import INVISIBLE

Document = tuple[str, str]
"""An id and a text."""

# Marks count as letters after the first: they are the vowels of Hindi, Thai and many more.
_WORD = r"\p{L}[\p{L}\p{M}]+"
_ASCII_LETTERS = "".join(c.lower() if c.isalpha() else " " for c in map(chr, range(128)))
_BATCH = 2**20  # words that are counted at a time
_SPACELESS = regex.compile(
    r"(?:[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\p{M}*)+"
)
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


def text_plan(source: Source) -> ReadPlan:
    stop_words: Iterable[str] = source.stop_words or ()
    if isinstance(stop_words, str):
        if stop_words.lower() != "english":
            raise InputError(f"`stop_words` is {stop_words!r}. Give `english`, or a list of words.")
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        stop_words = ENGLISH_STOP_WORDS
    words, pattern = sorted(set(map(_lowered, stop_words))), source.token_pattern or _WORD
    plan = ReadPlan("texts", encoding=source.encoding, token_pattern=pattern, stop_words=words)
    return with_embedding(plan, source.embedding)


def embedding_pieces(texts: Iterable[str], plan: ReadPlan) -> Pieces[list[str], Embedded]:
    """Each batch of texts is a piece, named by its content. Without an embedding there are none."""

    def name(batch: list[str]) -> str:
        content = "\n".join(batch).encode(errors="replace")
        return f"texts {hashlib.sha256(content).hexdigest()}"

    batches = in_tasks(" ".join(text.split()) for text in texts) if plan.embedding else iter(())
    named = ((name(batch), batch) for batch in batches)
    return Pieces(named, lambda some: (embedded(batch, plan) for batch in some))


def count_words(
    documents: Iterable[Document | Skipped], plan: ReadPlan, reading: Reading | None = None
) -> Samples:
    """One bin for each word met, in alphabetical order."""
    words_in = _tokeniser(plan)
    dropped = {"", *plan.stop_words, *plan.rare_words}
    if plan.token_pattern == _WORD:
        dropped.update(string.ascii_lowercase)
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    ids, skipped, batches, vectors = [], [], [], []
    columns, starts = array("i"), array("i", [0])

    def count_batch() -> None:
        shape = len(starts) - 1, len(numbers)
        batch = csr_array((np.ones(len(columns)), np.array(columns), np.array(starts)), shape)
        batch.sum_duplicates()
        batches.append(batch.copy())  # without the room that the duplicates took
        del columns[:], starts[1:]

    def texts() -> Iterator[str]:
        """Each is counted as it passes."""
        for document in counted(documents, "documents"):
            if isinstance(document, Skipped):
                skipped.append(document)
                continue
            ids.append(document[0])
            columns.extend(map(numbers.__getitem__, words_in(document[1])))
            starts.append(len(columns))
            if len(columns) >= _BATCH:
                count_batch()
            yield document[1]

    if plan.embedding:
        for part in embedding_pieces(texts(), plan).results(reading.done if reading else {}):
            vectors += remembered([part])
    else:
        deque(texts(), maxlen=0)
    count_batch()
    bins = sorted(numbers.keys() - dropped)
    order = np.array([numbers[b] for b in bins], np.intp)
    for place, batch in enumerate(batches):
        batch.resize((batch.shape[0], len(numbers)))
        batches[place] = batch[:, order].sorted_indices()
    counts = vstack(batches, format="csr")
    others = as_view(vectors, ids, plan)
    return Samples(counts, ids, bins, plan, skipped=tuple(skipped), others=others)


def _tokeniser(plan: ReadPlan) -> Callable[[str], list[str]]:
    """By the default pattern, ASCII is split the quick way, which also yields single letters."""
    pattern, is_default = _compiled(plan.token_pattern), plan.token_pattern == _WORD

    def words_in(text: str) -> list[str]:
        if is_default and text.isascii():
            return text.translate(_ASCII_LETTERS).split()
        if plan.cleans_text and not text.isascii():
            text = _INVISIBLE.sub("", text)
        if not (is_default and plan.splits_scripts):
            return pattern.findall(_lowered(text))
        # Scripts without spaces give their characters, and each pair of neighbours.
        words = pattern.findall(_SPACELESS.sub(" ", text := _lowered(text)))
        for run in _SPACELESS.findall(text):
            signs = regex.findall(r"\X", run)
            words += [*signs, *map("".join, pairwise(signs))]
        return words

    return words_in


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
