"""What the blocks and folds of one large data set cost, in CPU seconds on one thread."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from benchmarks import data
from benchmarks.measure import Row
from hilbertian import cie94_similarity
from hilbertian.cache.gram import write_gram
from hilbertian.cache.hdf5 import create
from hilbertian.evaluation.results import fold_indices, training_of
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.settings import LAMBDA_FACTORS, PENALTIES, Grid, Learner
from hilbertian.workflow.pieces import read_strips, rows_of, write_block

_PHOTOS, _BLOCKS = 50_000, 100


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        yield from _blocks(Path(name))
        yield _join(Path(name))
    yield _fold()


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started, value = process_time(), work()
    return process_time() - started, value


def _block(folder: Path, number: int, count: int) -> Any:
    return SimpleNamespace(stage="block", path=folder / f"{number}.h5", number=number, count=count)


def _blocks(folder: Path) -> Iterator[Row]:
    photos = data.corel().counts
    counts = photos[np.random.default_rng(0).integers(photos.shape[0], size=_PHOTOS)]
    distance = Distance("js", csr_array(cie94_similarity("rgb", 16, 20)))
    list(distance.strips(counts[:10], 1))
    block = _block(folder, _BLOCKS // 2, _BLOCKS)
    start, strips = _timed(lambda: distance.strips(counts, 1, rows_of(block, _PHOTOS)))
    seconds, _ = _timed(lambda: write_block(block, strips))
    share = sum(strip.size for _, strip in read_strips([block])) / (_PHOTOS**2 / 2)
    yield Row(
        f"one block of {_BLOCKS}: {_PHOTOS:,} photos, JS with CIE94",
        start + seconds,
        note=f"{start:.1f} s prepare the samples; it is {share:.2%} of the pairs, so one job "
        f"would take about {start + seconds / share:,.0f} s",
    )


def _join(folder: Path) -> Row:
    counts = data.reuters().counts
    n, distance = counts.shape[0], Distance("chi2")
    blocks = [_block(folder, number, 10) for number in range(10)]
    for block in blocks:
        write_block(block, distance.strips(counts, 1, rows_of(block, n)))

    def join() -> None:
        with create(folder / "gram.h5", "gram", {}) as file:
            write_gram(file, read_strips(blocks), data.reuters().ids)

    seconds, _ = _timed(join)
    note = f"{seconds * (_PHOTOS / n) ** 2:.0f} s at {_PHOTOS:,}, if it grows as n²"
    return Row(f"joining 10 blocks into the Gram file: {n:,} samples", seconds, note=note)


def _fold() -> Row:
    samples = training_of(data.reuters(), None)
    grid, splits = (
        Grid(PENALTIES, sorted(LAMBDA_FACTORS)),
        fold_indices(np.arange(len(samples.y)) % 10),
    )
    backend = MethodSpec(Distance("js"), Learner(), grid).backend(samples, 1)
    gammas = grid.gammas(backend.sigma)
    list(backend.cross_validate(splits[:2], grid.penalties[:2], gammas[:2]))  # loads compiled code
    (ours, part), (theirs, whole) = (
        _timed(lambda some=some: list(backend.cross_validate(some, grid.penalties, gammas)))
        for some in (splits[:1], splits)
    )
    same = all(
        np.array_equal(one.decisions, ten.decisions[:, : len(splits[0][1])])
        for one, ten in zip(part, whole, strict=True)
    )
    return Row(
        "one fold of 10: Reuters, JS, the paper's Gaussian grid",
        ours,
        "all ten in one job",
        theirs,
        note="the same decisions, to the bit" if same else "the decisions DIFFER",
        agrees=same,
    )
