"""Whether a path holds sequences."""

import re
from dataclasses import replace
from itertools import islice, pairwise

from hilbertian.errors import InputError
from hilbertian.readers.archives import Entry, files
from hilbertian.readers.class_folders import data_files
from hilbertian.readers.sequences.records import Record, first_records, is_named_as_sequences
from hilbertian.readers.source import Source


def as_sequences(source: Source, insist: bool) -> Source | None:
    """With the keys that read it as sequences. Unless we `insist`, None if it has none."""
    if not (insist or _holds_sequences(source)):
        return None
    from hilbertian.readers.sequences.sequences import what_is_a_sample

    found = replace(source, format="sequences")
    return replace(found, sample=what_is_a_sample(found))


def _holds_sequences(source: Source) -> bool:
    """Return whether a third of the files that are tried have sequences."""
    assert source.path is not None
    names = [e.name for e in islice(data_files(source.path, source.metadata_names()), 2000)]
    named = list(filter(is_named_as_sequences, names))
    # A sequencer leaves several reports and checksums for each file of reads.
    tried = set((named if 5 * len(named) >= len(names) else names)[:10])
    entries = islice((entry for entry in files(source.path) if entry.name in tried), len(tried))
    votes = list(map(_has_sequences, entries))
    return any(votes) and 3 * sum(votes) >= len(votes)


def _has_sequences(entry: Entry) -> bool:
    """Whether a file starts as FASTA or FASTQ does. A quoted e-mail starts with > too."""
    first = first_records(entry, 20)
    _check_no_kmer_dump(entry.name, first)
    plain = sum(bool(re.fullmatch("[A-Z]+|[A-Za-z]{30,}|[acgtun]+", s)) for _, s in first)
    return 2 * plain > len(first)


def _check_no_kmer_dump(name: str, first: list[Record]) -> None:
    """Jellyfish writes a k-mer's count where FASTA has a title. Numbered reads count up."""
    counts = [int(title) for title, letters in first if title.isdecimal() and len(letters) < 65]
    are_kmers = len(counts) == len(first) and len({len(letters) for _, letters in first}) == 1
    if are_kmers and not all(a < b for a, b in pairwise(counts)):
        raise InputError(
            f"{name} holds counts of k-mers in FASTA's form. Write them as a table of k-mers and "
            "counts, with: jellyfish dump -c. If they are sequences, set `format: sequences`."
        )
