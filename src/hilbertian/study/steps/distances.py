"""The steps that compute squared distances: a whole Gram matrix, or a block of one."""

import math
from collections.abc import Iterable
from pathlib import Path

import h5py

from hilbertian.cache import hdf5
from hilbertian.cache.gram import GramMatrix, Strips, write_gram
from hilbertian.learning.distance import Distance
from hilbertian.study.step import Part, PartCount, Step, Store
from hilbertian.study.steps.data import Features, Similarity, with_structure


class Gram(Step[GramMatrix]):
    """d² for every pair of samples, under a distance that learns nothing from them."""

    features: Features
    similarity: Similarity | None
    distance: Distance

    def parts(self, count: PartCount) -> list[Part]:
        return [*Block.cut(self, count(Block))]

    def strips(self, store: Store, block: "Block | None" = None) -> Strips:
        """Compute the strips of one block or, by default, of the whole matrix."""
        dataset = store[self.features]
        distance = with_structure(self.distance, self.similarity, store)
        rows = block.rows(len(dataset.ids)) if block else None
        return distance.strips(distance.measures(dataset.views), store.threads, rows)

    def compute(self, store: Store) -> GramMatrix:
        samples = len(store[self.features].ids)
        return GramMatrix.in_memory(self._all_strips(store), samples, self._needs_test(store))

    def write(self, file: h5py.File, store: Store) -> None:
        """The matrix goes to the file a strip at a time, and is never in memory as a whole."""
        hdf5.write_attributes(file, {"metric": self.distance.spec})
        write_gram(file, self._all_strips(store), store[self.features].ids, self._needs_test(store))

    def read(self, path: Path) -> GramMatrix:
        return GramMatrix.in_file(path)

    def _all_strips(self, store: Store) -> Strips:
        blocks = store.parts_of(self, Block)
        return joined(blocks, store) if blocks else self.strips(store)

    def _needs_test(self, store: Store) -> bool:
        return not with_structure(self.distance, self.similarity, store).metric.traits.hilbertian


class Block(Part[Strips]):
    """Some rows of d²: of a Gram matrix, or among the samples that a search trains on."""

    def rows(self, samples: int) -> range:
        """Blocks have equal shares of the lower triangle, so the later ones have fewer rows."""
        edges = (self.number, self.number + 1)
        return range(*(math.isqrt(samples**2 * edge // self.count) for edge in edges))

    def compute(self, store: Store) -> Strips:
        return list(self.whole.strips(store, self))

    def write(self, file: h5py.File, store: Store) -> None:
        for start, strip in self.whole.strips(store, self):
            file[str(start)] = strip

    def read(self, path: Path) -> Strips:
        with hdf5.opened(path, self.stage) as file:
            for start in sorted(map(int, file)):
                yield start, file[str(start)][()]


def joined(blocks: Iterable[Block], store: Store) -> Strips:
    return (strip for block in blocks for strip in store[block])
