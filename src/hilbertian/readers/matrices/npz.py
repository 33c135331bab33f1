"""Format `npz`: the arrays `X` (samples × bins) and `y`."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.errors import InputError, listing
from hilbertian.pairwise.histograms import as_sparse
from hilbertian.readers.archives import MAX_UNPACKED_BYTES, check_size, contents, files
from hilbertian.readers.bins.metadata_columns import set_aside
from hilbertian.readers.decoding import decode
from hilbertian.readers.memory.objects import is_matrix, row_ids, unsuited
from hilbertian.readers.names import cleaned
from hilbertian.readers.pieces import Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, checked_counts, in_file
from hilbertian.readers.source import Source

_WRITER = "numpy.savez(path, X=X, y=numpy.asarray(y, dtype=str))"


def read(source: Source, reading: Reading) -> Samples:
    assert source.path is not None
    with opened(source.path, source.path) as arrays:
        samples = _unlabelled(_array(arrays, "X", source.path), source.path)
        if not source.needs_classes:
            return samples
        y = _array(arrays, "y", source.path)
    if y.shape not in ((len(samples.ids),), (len(samples.ids), 1)):
        raise InputError(
            f"{source.path}: y has the shape {y.shape}, but X has {len(samples.ids)} rows. "
            "Save one label for each row."
        )
    return replace(samples, labels=[label_text(value) for value in y.ravel().tolist()])


def read_object(source: Source, reading: Reading) -> Samples:
    """Read a dense or sparse matrix, whose rows are in the order of the metadata's."""
    assert source.in_memory is not None
    if not is_matrix(source.in_memory.data):
        raise unsuited(source, "a matrix of samples × bins")
    samples = numbered(as_sparse(source.in_memory.data, str(source.path)), source.path)
    return replace(samples, ids=row_ids(source, len(samples.ids)))


def read_new(plan: ReadPlan, bins: list[str], path: Path, threads: int) -> Iterator[Samples]:
    for entry in files(path):
        with opened(BytesIO(contents(entry)), entry.name) as arrays:
            samples = _unlabelled(np.atleast_2d(_array(arrays, "X", entry.name)), entry.name)
            y = []
            with suppress(ValueError):  # labels that were pickled are no reason not to predict
                y = np.ravel(arrays.get("y", arrays.get("Y", ()))).tolist()
        if len(y) == len(samples.ids):
            samples = replace(samples, labels=list(map(label_text, y)))
        if len(samples.bins) == len(bins) + len(plan.strays):
            samples = set_aside(samples, plan.strays)
        if len(samples.bins) != len(bins):
            raise InputError(
                f"{entry.name}: X has {len(samples.bins)} bins, but the model was trained on "
                f"{len(bins)}. Save it with the same columns."
            )
        yield in_file(replace(samples, bins=bins), entry.name, path)


def has_labels(path: Path) -> bool:
    with opened(path, path) as arrays:
        return "y" in arrays or "Y" in arrays


def numbered(counts: Any, place: object, first_bin: int = 0) -> Samples:
    """Samples whose ids are their row numbers, from 0, and whose bins are numbered too."""
    ids = [str(row) for row in range(counts.shape[0])]
    bins = [str(first_bin + column) for column in range(counts.shape[1])]
    return Samples(checked_counts(counts, ids, bins, place), ids, bins, ReadPlan("npz"))


def label_text(value: object) -> str:
    """1.0 is the class `1`, and NaN is no class."""
    if isinstance(value, float):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return cleaned(decode(value) if isinstance(value, bytes) else str(value))


@contextmanager
def opened(file: Path | BytesIO, place: object, writer: str = _WRITER) -> Iterator[Any]:
    try:
        with file.open("rb") if isinstance(file, Path) else file as stream:
            loaded = np.load(stream, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                yield {"X": loaded}
                return
            size = sum(member.file_size for member in loaded.zip.infolist())
            check_size(place, size, MAX_UNPACKED_BYTES)
            yield loaded
    except InputError:
        raise
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = "it is not plain arrays of numbers or text" if "pickle" in str(error) else error
        raise InputError(f"Cannot read {place}: {cause}. Save it with {writer}.") from error


def _array(arrays: Any, name: str, place: object) -> NDArray:
    for key in (name, name.swapcase()):
        if key in arrays:
            return arrays[key]
    raise InputError(
        f"{place} has no array {name!r}, only {listing(arrays)}. "
        "Save it with numpy.savez(path, X=X, y=y)."
    )


def _unlabelled(X: NDArray, place: object) -> Samples:
    if X.ndim != 2 or X.dtype.kind not in "buif":
        raise InputError(
            f"{place}: X has the shape {X.shape} and the type {X.dtype}. "
            "Save real numbers, one row for each sample and one column for each bin."
        )
    return numbered(X.astype(np.float32) if X.dtype == np.float16 else X, place)
