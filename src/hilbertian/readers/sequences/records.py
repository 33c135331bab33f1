"""The records of FASTA and FASTQ files, streamed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import Any, TextIO

from hilbertian.errors import InputError
from hilbertian.readers.archives import DAMAGE, Entry, streamed

ENDING = re.compile(
    r"\.(fasta|fastq|fa|fq|fna|faa|ffn|fas|fsa|mfa|pep|seq|txt)(\.(gz|bz2|xz))?$", re.I
)
_NO_LETTERS = str.maketrans("", "", "-.* \t\r\n")
_TITLE = re.compile(">.*")
_BATCH = 2**21  # letters

Record = tuple[str, str]
"""An id and a sequence."""


def records(entry: Entry) -> Iterator[Record]:
    """Gaps of an alignment are taken out."""
    with _opened(entry) as (file, is_fasta):
        yield from _parsed(file, is_fasta)


def stretches(entry: Entry) -> Iterator[str]:
    """All its letters, with a newline between records, in parts that may end within a record."""
    with _opened(entry) as (file, is_fasta):
        if not is_fasta:
            for batch in _batched(_parsed(file, is_fasta)):
                yield "".join([f"{sequence}\n" for _, sequence in batch])
        while is_fasta and (block := file.read(_BATCH)):
            if block.rfind(">") > block.rfind("\n"):
                block += file.readline()
            yield "\n".join(part.translate(_NO_LETTERS) for part in _TITLE.split(block))


@contextmanager
def _opened(entry: Entry) -> Iterator[tuple[TextIO, bool]]:
    """At its first record, and whether it is FASTA."""
    try:
        with TextIOWrapper(streamed(entry), "utf-8-sig", "replace") as file:
            start, first = 0, file.readline()
            while first and (not first.strip() or first[0] in ";#"):
                start, first = file.tell(), file.readline()
            if first[:1] not in (">", "@"):
                raise InputError("it is not FASTA or FASTQ" if first else "the file is empty")
            file.seek(start)
            yield file, first[0] == ">"
    except InputError:
        raise
    except (*DAMAGE, ValueError) as error:
        raise InputError(f"it is cut off or damaged ({str(error).rstrip('.')})") from error


def _parsed(file: TextIO, is_fasta: bool) -> Iterator[Record]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    parser: Any = SimpleFastaParser if is_fasta else FastqGeneralIterator
    for title, sequence, *_ in parser(file):
        name = title.split(maxsplit=1)[0] if title.strip() else ""
        yield name, sequence if sequence.isalpha() else sequence.translate(_NO_LETTERS)


def batches(entry: Entry) -> Iterator[list[Record]]:
    return _batched(records(entry))


def _batched(found: Iterator[Record]) -> Iterator[list[Record]]:
    batch, size = [], 0
    for record in found:
        batch.append(record)
        if (size := size + len(record[1]) + 1) >= _BATCH:
            yield batch
            batch, size = [], 0
    yield from [batch] * bool(batch)
