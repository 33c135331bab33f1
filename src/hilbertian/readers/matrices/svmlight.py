"""Format `svmlight`: LIBSVM's sparse text.

A bin's name is its index as the file writes it. So a model's bins record the training file's base
and width, and no later file's base is ever guessed.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path

from scipy.sparse import csr_array

from hilbertian.errors import InputError
from hilbertian.readers.archives import contents
from hilbertian.readers.bins.metadata_columns import set_aside
from hilbertian.readers.class_folders import data_files
from hilbertian.readers.decoding import decode
from hilbertian.readers.matrices.npz import label_text, numbered
from hilbertian.readers.pieces import Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, in_file
from hilbertian.readers.source import Source
from hilbertian.readers.tables.sheets import load

MAX_INDEX = 2**24


def read(source: Source, reading: Reading) -> Samples:
    assert source.path is not None
    samples, labels = _parse(*load(source.path))
    for row, several in enumerate(labels):
        if len(several) > 1:
            raise InputError(
                f"{source.path}: sample {row} has {len(several)} labels, and multi-label data are "
                "not supported. Keep one."
            )
    return samples


def read_new(plan: ReadPlan, bins: list[str], path: Path, threads: int) -> Iterator[Samples]:
    for entry in data_files(path):
        samples = set_aside(_parse(entry.name, contents(entry))[0], plan.strays)
        yield in_file(samples, entry.name, path)


def _parse(place: str, data: bytes) -> tuple[Samples, list[tuple[float, ...]]]:
    lines = decode(data).encode().splitlines(keepends=False)
    try:
        counts, labels = _load(lines)
    except (ValueError, OverflowError) as error:
        line = _first_bad_line(lines)
        raise InputError(
            f"{place}, line {line + 1}: cannot read {lines[line][:40].decode(errors='replace')!r} "
            f"({error}). Write a numeric label, then index:value pairs with no index twice."
        ) from error
    if counts.shape[1] > MAX_INDEX + 1:
        raise InputError(
            f"{place} uses the index {counts.shape[1] - 1:,}, past the limit of {MAX_INDEX:,}. "
            "Number the bins that are in use consecutively."
        )
    base = 0 if (counts.indices == 0).any() else 1
    samples = numbered(counts[:, base:], place, first_bin=base)
    texts = [";".join(map(label_text, several)) for several in labels]
    return replace(samples, plan=ReadPlan("svmlight"), labels=texts), labels


def _load(lines: list[bytes]) -> tuple[csr_array, list[tuple[float, ...]]]:
    from sklearn.datasets import load_svmlight_file

    # With `multilabel`, a line may have no label, as new input does.
    load = partial(load_svmlight_file, zero_based=True, multilabel=True)
    try:
        counts, labels = load(BytesIO(b"\n".join(lines)))
    except ValueError:  # sorting takes longer than loading, and few files need it
        counts, labels = load(BytesIO(b"\n".join(map(_in_order, lines))))
    return csr_array(counts), labels


def _in_order(line: bytes) -> bytes:
    """The loader wants rising indices, and not every program writes them so."""

    def index(word: bytes) -> int:
        number, colon, _ = word.partition(b":")
        return int(number) if colon and number.isdigit() else -1

    return b" ".join(sorted(line.partition(b"#")[0].split(), key=index))


def _first_bad_line(lines: list[bytes]) -> int:
    """By bisection, as the loader does not say."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _load(lines[low:middle])
            low = middle
        except (ValueError, OverflowError):
            high = middle
    return low
