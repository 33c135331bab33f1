"""The paper's data sets, from the folder that HILBERTIAN_DATA names."""

import os
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.readers.formats import read_dataset
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source


def archive(name: str) -> Path:
    if not os.environ.get("HILBERTIAN_DATA"):
        raise SystemExit(f"Set HILBERTIAN_DATA to a folder that holds {name}.")
    return Path(os.environ["HILBERTIAN_DATA"], name).resolve()


@contextmanager
def unpacked(*names: str) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        for name in names:
            with tarfile.open(archive(name)) as files:
                files.extractall(folder, filter="data")
        yield Path(folder)


@cache
def reuters(min_df: int = 2) -> Samples:
    return read_dataset(Source("reuters", archive("reuters21578.tar.gz"), min_df=min_df))


@cache
def webkb(min_df: int = 2) -> Samples:
    return read_dataset(Source("webkb", archive("webkb-data.gtar.gz"), min_df=min_df))


@cache
def corel(space: str = "rgb") -> Samples:
    return read_dataset(Source("corel1000", archive("test1.tar"), space=space))


def drawn_documents(samples: int, seed: int = 0) -> tuple[csr_array, NDArray[np.intp]]:
    """Reuters' documents drawn with replacement, each losing a tenth of its words to differ."""
    rng, dataset = np.random.default_rng(seed), reuters(min_df=1)
    drawn = rng.integers(len(dataset.ids), size=samples)
    counts = dataset.counts[drawn]
    counts.data = rng.binomial(counts.data.astype(int), 0.9).astype(float)
    counts.eliminate_zeros()
    counts.indices, counts.indptr = counts.indices.astype(np.int32), counts.indptr.astype(np.int32)
    return counts, np.unique(dataset.labels, return_inverse=True)[1][drawn]


def write_documents(path: Path, samples: int) -> None:
    """`drawn_documents` as a table of labels and text, made in parts to need little memory."""
    dataset = reuters(min_df=1)
    words, classes = np.array(dataset.bins, object), np.unique(dataset.labels)
    with path.open("w", encoding="utf-8") as file:
        file.write("topic\ttext\n")
        for start in range(0, samples, 10_000):
            counts, y = drawn_documents(min(samples - start, 10_000), seed=start)
            tokens = words[counts.indices].repeat(counts.data.astype(int))
            texts = np.split(tokens, counts.sum(axis=1).astype(int).cumsum()[:-1])
            for label, text in zip(classes[y], texts, strict=True):
                file.write(f"{label}\t{' '.join(text.tolist())}\n")


def hashed_documents(samples: int, bins: int, classes: int) -> tuple[csr_array, NDArray[np.intp]]:
    """Sixty words each, hashed into `bins`: a third from their class's own 50, the rest by Zipf."""
    rng, y = np.random.default_rng(0), np.arange(samples) % classes
    own = 50 * y[:, None] + rng.integers(50, size=(samples, 20))
    words = np.hstack([own, 50 * classes + rng.zipf(1.1, (samples, 40)) % 2**31])
    columns = (words * 2654435761 % bins).astype(np.int32).ravel()
    rows = np.arange(samples, dtype=np.int32).repeat(60)
    return csr_array((np.ones(len(rows)), (rows, columns)), (samples, bins)), y


def as_samples(
    counts: csr_array, y: np.ndarray, numeric: bool = False, groups: np.ndarray | None = None
) -> Samples:
    """Label a matrix. Class numbers are padded, so that their texts sort as they do."""
    return Samples(
        counts,
        ids=[str(row) for row in range(len(y))],
        bins=[str(column) for column in range(counts.shape[1])],
        plan=ReadPlan("npz"),
        labels=[str(value) if numeric else f"{value:04}" for value in y.tolist()],
        task="regression" if numeric else "classification",
        groups=None if groups is None else [str(group) for group in groups],
    )
