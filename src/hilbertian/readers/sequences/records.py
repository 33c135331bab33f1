"""The records of FASTA and FASTQ files, streamed."""

import re
from collections.abc import Iterator
from io import TextIOWrapper
from typing import Any

from hilbertian.errors import InputError
from hilbertian.readers.archives import DAMAGE, Entry, streamed

ENDING = re.compile(
    r"\.(fasta|fastq|fa|fq|fna|faa|ffn|fas|fsa|mfa|pep|seq|txt)(\.(gz|bz2|xz))?$", re.I
)
_GAPS = str.maketrans("", "", "-.*")
_BATCH = 2**21  # letters

Record = tuple[str, str]
"""An id and a sequence."""


def records(entry: Entry) -> Iterator[Record]:
    """Gaps of an alignment are taken out."""
    from Bio.SeqIO.FastaIO import SimpleFastaParser
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    try:
        with TextIOWrapper(streamed(entry), "utf-8-sig", "replace") as file:
            start, first = 0, file.readline()
            while first and (not first.strip() or first[0] in ";#"):
                start, first = file.tell(), file.readline()
            if first[:1] not in (">", "@"):
                raise InputError("it is not FASTA or FASTQ" if first else "the file is empty")
            file.seek(start)
            parser: Any = SimpleFastaParser if first[0] == ">" else FastqGeneralIterator
            for title, sequence, *_ in parser(file):
                name = title.split(maxsplit=1)[0] if title.strip() else ""
                yield name, sequence if sequence.isalpha() else sequence.translate(_GAPS)
    except InputError:
        raise
    except (*DAMAGE, ValueError) as error:
        raise InputError(f"it is cut off or damaged ({str(error).rstrip('.')})") from error


def batches(entry: Entry) -> Iterator[list[Record]]:
    batch, size = [], 0
    for record in records(entry):
        batch.append(record)
        if (size := size + len(record[1]) + 1) >= _BATCH:
            yield batch
            batch, size = [], 0
    yield from [batch] * bool(batch)
