"""What the blocks and folds of one large data set cost, in CPU seconds on one thread."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.measure import Row
from hilbertian.cache.features import write_dataset
from hilbertian.cache.hdf5 import create
from hilbertian.evaluation.results import fold_indices, training_of
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.settings import LAMBDA_FACTORS, PENALTIES, Grid, Learner
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.study.steps.data import Features, Similarity
from hilbertian.study.steps.distances import Block, Gram
from hilbertian.study.store import CacheStore

_PHOTOS, _BLOCKS = 50_000, 100


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        yield from _blocks(Path(name))
        yield _join(Path(name))
    yield _fold()


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started, value = process_time(), work()
    return process_time() - started, value


def _stored(samples: Samples, folder: Path) -> tuple[Features, CacheStore]:
    features, store = Features("", Source("npz"), {}), CacheStore(folder)
    with create(store.path(features), features.stage, {}) as file:
        write_dataset(file, samples)
    return features, store


def _blocks(folder: Path) -> Iterator[Row]:
    photos = data.corel()
    drawn = photos[np.random.default_rng(0).integers(len(photos.ids), size=_PHOTOS)]
    features, store = _stored(replace(drawn, thumbnails=None), folder / "photos")
    colours = Similarity("", features, {"kind": "cie94", "radius": 20}, None)
    store.run([colours])
    gram = Gram("", features, colours, Distance("js"))
    block = Block.cut(gram, _BLOCKS)[_BLOCKS // 2]
    list(gram.strips(store, Block("", gram, 0, _PHOTOS**2)))  # loads the compiled code
    start, _ = _timed(lambda: gram.strips(store, block))
    seconds, _ = _timed(lambda: store.run([block]))
    share = sum(strip.size for _, strip in store[block]) / (_PHOTOS**2 / 2)
    yield Row(
        f"one block of {_BLOCKS}: {_PHOTOS:,} photos, JS with CIE94",
        seconds,
        note=f"{start:.1f} s prepare the samples; it is {share:.2%} of the pairs, so one job "
        f"would take about {start + (seconds - start) / share:,.0f} s",
    )


def _join(folder: Path) -> Row:
    features, store = _stored(data.reuters(), folder / "reuters")
    gram, n = Gram("", features, None, Distance("chi2")), len(data.reuters().ids)
    store.run(blocks := Block.cut(gram, 10))
    store.parts = blocks
    seconds, _ = _timed(lambda: store.run([gram]))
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
