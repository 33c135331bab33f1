"""The records of FASTA and FASTQ files, streamed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import islice
from typing import Any, TextIO

from hilbertian.errors import InputError, reported
from hilbertian.readers.archives import DAMAGE, Entry, streamed
from hilbertian.readers.pieces import batched

ENDING = re.compile(
    r"\.(fasta|fastq|fa|fq|fna|faa|ffn|fas|fsa|mfa|pep|seq|txt)(\.(b?gz|bz2|xz))?$", re.I
)
_NO_LETTERS = str.maketrans("", "", "-.* \t\r\n")
_TITLE = re.compile(">(.*)")
_BATCH = 2**21  # letters

Record = tuple[str, str]
"""A title and a sequence."""


def records(entry: Entry) -> Iterator[Record]:
    """Gaps of an alignment are taken out."""
    with _opened(entry) as (file, is_fasta):
        yield from _fasta(file) if is_fasta else _fastq(file)


def is_named_as_sequences(name: str) -> bool:
    return bool((ending := ENDING.search(name)) and ending[1].lower() != "txt")


def first_records(entry: Entry, count: int) -> list[Record]:
    """Return the first few records, or none if the file is no sound FASTA or FASTQ that far."""
    try:
        return list(islice(records(entry), count))
    except InputError:
        return []


def stretches(entry: Entry) -> Iterator[str]:
    """All its letters, with a newline between records, in parts that may end within a record."""
    with _opened(entry) as (file, is_fasta):
        if is_fasta:
            yield from ("\n".join(letters) for letters, _ in _blocks(file))
        else:
            yield from ("".join([f"{s}\n" for _, s in batch]) for batch in _batched(_fastq(file)))


@contextmanager
def _opened(entry: Entry) -> Iterator[tuple[TextIO, bool]]:
    """At its first record, and whether it is FASTA."""
    damage = reported((*DAMAGE, ValueError), "it is cut off or damaged")
    with damage, TextIOWrapper(streamed(entry), "utf-8-sig", "replace") as file:
        start, first = 0, file.readline()
        while first and (not first.strip() or first[0] in ";#"):
            start, first = file.tell(), file.readline()
        if first[:1] not in (">", "@"):
            raise InputError("it is not FASTA or FASTQ" if first else "the file is empty")
        file.seek(start)
        yield file, first[0] == ">"


def _blocks(file: TextIO) -> Iterator[tuple[list[str], list[str]]]:
    """Of FASTA: runs of letters, and the titles between them. Biopython would hold whole records.

    A title may start within a line, as it does where `cat` joined files with no last newline.
    """
    while block := file.read(_BATCH):
        if block.rfind(">") > block.rfind("\n"):
            block += file.readline()
        parts = _TITLE.split(block)
        yield [part.translate(_NO_LETTERS) for part in parts[::2]], parts[1::2]


def _fasta(file: TextIO) -> Iterator[Record]:
    title, parts = None, []
    for (first, *letters), titles in _blocks(file):
        parts.append(first)
        for following, start in zip(titles, letters, strict=True):
            if title is not None:
                yield title, "".join(parts)
            title, parts = following, [start]
    yield title or "", "".join(parts)


def _fastq(file: TextIO) -> Iterator[Record]:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    parser: Any = FastqGeneralIterator
    for title, sequence, _ in parser(file):
        yield title, sequence if sequence.isalpha() else sequence.translate(_NO_LETTERS)


def batches(entry: Entry) -> Iterator[list[Record]]:
    return _batched(records(entry))


def _batched(found: Iterator[Record]) -> Iterator[list[Record]]:
    return batched(found, _BATCH, lambda record: len(record[1]) + 1)
