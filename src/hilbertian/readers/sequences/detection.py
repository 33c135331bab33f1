"""Whether a path holds sequences."""

import re
from dataclasses import replace
from itertools import islice, pairwise

from hilbertian.errors import InputError
from hilbertian.readers.archives import Entry, files
from hilbertian.readers.class_folders import is_beside_the_data
from hilbertian.readers.sequences.records import records
from hilbertian.readers.source import Source


def as_sequences(source: Source, insist: bool) -> Source | None:
    """With the keys that read it as sequences. Unless we `insist`, None if it has none."""
    assert source.path is not None
    entries = (entry for entry in files(source.path) if not is_beside_the_data(entry.name, source))
    votes = [_has_sequences(entry) for entry in islice(entries, 10)]
    if not insist and (not any(votes) or 3 * sum(votes) < len(votes)):
        return None
    from hilbertian.readers.sequences.sequences import what_is_a_sample

    found = replace(source, format="sequences")
    return replace(found, sample=what_is_a_sample(found))


def _has_sequences(entry: Entry) -> bool:
    """A quoted e-mail starts with > too, and a dump of k-mers has counts for its titles."""
    try:
        first = list(islice(records(entry), 20))
    except InputError:
        return False
    counts = [int(name) for name, letters in first if name.isdecimal() and len(letters) < 65]
    is_dump = (
        len(counts) == len(first)
        and len({len(letters) for _, letters in first}) == 1
        and not all(a < b for a, b in pairwise(counts))  # as the numbers of reads do
    )
    return (
        bool(first)
        and not is_dump
        and 2 * sum(bool(re.fullmatch("[A-Z]+|[A-Za-z]{30,}|[acgtun]+", s)) for _, s in first)
        > len(first)
    )
